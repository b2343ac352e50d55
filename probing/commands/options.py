"""The options that `probe` and `study` share."""

import argparse
from pathlib import Path

from probing import analyses
from probing.analyses.subject import Settings
from probing.probes import DEFAULT_L2, checked_grid
from probing.width import REDUCTIONS


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def numbers(text: str) -> list[float]:
    return [float(name) for name in names(text)]


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def add_probe_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="where results go")
    add("--suite", help="semeval, tacred, auto, or a Jsonnet file (default: the corpus's own)")
    add("--tasks", type=names, metavar="A,B",
        help="task names, patterns, all (the suite and patterns), or none")  # fmt: skip
    add("--analyses", type=names, default=",".join(analyses.DEFAULT), metavar="A,B",
        help=f"out of intervals, {', '.join(analyses.ANALYSES)}; or all, or none")  # fmt: skip
    add("--l2", type=numbers, default=",".join(f"{each:g}" for each in DEFAULT_L2), metavar="A,B",
        help="the penalties that dev chooses from")  # fmt: skip
    add("--width", type=count, metavar="N", help="reduce every source to N columns first")
    add("--reduction", choices=REDUCTIONS, default=REDUCTIONS[0], help="how --width reduces")
    add("--unmasked", action="store_true", help="show masked models the real argument words")


def settings_from(args: argparse.Namespace, seed: int = 0) -> Settings:
    return Settings(
        analyses=analyses.choose(args.analyses),
        l2=checked_grid(args.l2),
        width=args.width,
        reduction=args.reduction,
        seed=seed,
    )


def probe_arguments(args: argparse.Namespace) -> list[str]:
    """These options again, as a study hands them to each job's `allennlp probe`."""
    settings = settings_from(args)
    options = {
        "suite": args.suite,
        "tasks": args.tasks and ",".join(args.tasks),
        "analyses": ",".join(settings.analyses) or "none",
        "l2": ",".join(map(repr, settings.l2)),
        "width": settings.width,
        "reduction": settings.reduction,
    }
    given = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return given + ["--unmasked"] * args.unmasked
