"""Defines `relex probe` and the flags of `allennlp probe`, which is the same command."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

import probing
from probing.commands.flags import (
    add_include_package,
    add_options,
    add_output_flags,
    add_source_options,
    given_options,
)
from probing.options import PROBE, SOURCE, STUDY, Options
from relex.errors import RelexError
from relex.registry import import_users_module

if TYPE_CHECKING:
    from probing.results import ResultSet

SUMMARY = "Show what relation models have learned, and what they rely on."


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("probe", description=SUMMARY, help=SUMMARY)
    add_flags(parser)
    add_include_package(parser)
    parser.set_defaults(check=check_paths, run=run)


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="a run or archive, answers:FILE, openai:MODEL, classifier:MODEL, prompt:MODEL, "
        "hf:MODEL, ensemble:A,B,C, documents:FILE, vectors:DIR, python:MODULE:OBJECT or "
        "results:DIR; NAME=SOURCE names it",
    )
    add_output_flags(parser, needs_output=False)
    add(
        "--data",
        type=Path,
        metavar="DIR",
        help="the prepared corpus to test on (default: the one that the runs were trained on)",
    )
    add_options(parser, STUDY, PROBE)
    add_source_options(parser)


def check_paths(args: argparse.Namespace) -> None:
    """Report missing arguments and files at once, since torch takes seconds to import."""
    if not args.sources:
        if not (args.write_edits and args.data):
            raise RelexError("give at least one SOURCE, or else --data with --write-edits.")
    elif not (args.output or args.dry_run):
        raise RelexError("say where the results go, with -o DIR.")
    given = given_options(args, SOURCE)
    paths = [args.data, *(given["labels"] or {}).values()]
    # A shipped prompt has a bare name.
    paths += [each for each in (given["prompt"] or {}).values() if not each.isalpha()]
    paths += [source for source in args.sources if not {":", "="} & set(source)]
    for path in filter(None, paths):
        if not os.path.exists(os.path.expanduser(path)):
            raise RelexError(f"{path} does not exist.")


def run(args: argparse.Namespace) -> None:
    probe(args, args.include_package)


def probe(args: argparse.Namespace, packages: list[str]) -> None:
    check_paths(args)
    if not args.sources:
        _only_write_edits(args, packages)
        return
    names = ("output", "force", "device", "fail_if_worse")
    options = {name: getattr(args, name) for name in names}
    options |= given_options(args, STUDY, PROBE, SOURCE)
    try:
        results = probing.run(args.sources, args.data, include_package=packages, **options)
    except probing.WorseThanFirst as failure:
        _show(failure.results, args.output, args.verbose)
        raise
    _show(results, args.output, args.verbose)
    if not args.dry_run:
        from probing.workflow import gate  # this brings torch

        gate.check_scored(results)
        if args.fail_if_worse is not None:
            print(f"\n{gate.passed(results, float(args.fail_if_worse))}")


def _show(results: "ResultSet", output: Path, verbose: bool) -> None:
    from probing.report.terminal import terminal_text  # slow to import

    print(terminal_text(results, verbose=verbose))
    if not results.is_dry_run:
        print(f"\nReport: {output / 'report.html'}", flush=True)
    if results.questions:
        print(
            f"\n{len(results.questions):,} questions are in {output / 'questions.jsonl'}. "
            "Answer them in a file of your own, and add it to the source, as in answers:OLD,NEW."
        )


def _only_write_edits(args: argparse.Namespace, packages: list[str]) -> None:
    from probing.workflow.steps import only_write_edits  # this brings torch

    if args.dry_run or args.output or args.max_examples or args.fail_if_worse:
        raise RelexError("-o, --dry-run, --max-examples and --fail-if-worse need a SOURCE.")
    for module in packages:
        import_users_module(module)
    folder = Path(args.write_edits).expanduser()
    sizes = only_write_edits(folder, args.data, Options.read(given_options(args, STUDY, PROBE)))
    print(f"Wrote {folder}: {', '.join(f'{size:,} {split}' for split, size in sizes.items())}.")
