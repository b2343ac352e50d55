"""The flags that `probe` and `study` share. Their text goes to the library as it is."""

import argparse
from pathlib import Path

# The names of the options below, as `probing.run` takes them.
SHARED = ("suite", "tasks", "analyses", "edits", "l2", "width", "reduction", "unmasked", "budget")


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def add_probe_options(parser: argparse.ArgumentParser, needs_output: bool = True) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=needs_output, metavar="DIR", help="where results go")
    add(
        "--force",
        action="store_true",
        help="replace results on another corpus; reuse no analysis",
    )
    add("--suite", help="semeval, tacred, auto, or a Jsonnet file (default: the corpus's own)")
    add(
        "--tasks", metavar="A,B", help="task names, patterns, all (the suite and patterns), or none"
    )
    add("--analyses", metavar="A,B",
        help="out of intervals, errors, triggers, edits, untrained, swap (the default six), "
        "shortcuts, mdl, selectivity, erasure, slices; or all, or none")  # fmt: skip
    add("--edits", metavar="A,B", help="such as Names,Context (default: all)")
    add("--budget", metavar="N",
        help="the most sentences that a model is asked to predict, or all (default: those of "
        "test and dev, and about 15,000 more)")  # fmt: skip
    add("--l2", metavar="A,B", help="the penalties that dev chooses from (default: 1 to 0.0001)")
    add("--width", type=count, metavar="N", help="reduce every source to N columns first")
    add("--reduction", help="how --width reduces: pca (the default) or random")
    add("--unmasked", action="store_true", help="show masked models the real argument words")
    add("--fail-if-worse", metavar="POINTS",
        help="exit with status 3 if a later model is clearly worse than the first by more than "
        "this, in F1 or a weakness")  # fmt: skip
