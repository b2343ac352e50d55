"""`relex probe`, and the flags of `allennlp probe`, which is the same command."""

import argparse
import os
from pathlib import Path

import probing
from probing.flags.shared import SHARED, add_probe_options
from probing.flags.sources import add_source_options, source_options
from relex.errors import RelexError

SUMMARY = "Show what relation models have learned, and what they rely on."


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("probe", description=SUMMARY, help=SUMMARY)
    add_flags(parser)
    parser.add_argument("--include-package", action="append", default=[], metavar="MODULE",
        help="import your own tasks, edits, analyses, sources or model parts")  # fmt: skip
    parser.set_defaults(check=check_paths, run=run)


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE",
        help="a run or archive, answers:FILE, openai:MODEL, classifier:MODEL, prompt:MODEL, "
        "hf:MODEL, vectors:DIR, python:MODULE:OBJECT or results:DIR; NAME=SOURCE "
        "names it")  # fmt: skip
    add_probe_options(parser)
    add("--data", type=Path, metavar="DIR", help="a prepared corpus (default: the run's own)")
    add("--layers", metavar="A,B", help="transformer layers, 0 being the embeddings, or all")
    add("--seed", help="for resamples, controls and shuffles (default: 0)")
    add("--write-edits", type=Path, metavar="DIR", help="also write the edits as a corpus")
    add("--overrides", default="", help="changes to the archives' configs, as for evaluate")
    add("--dry-run", action="store_true", help="count the questions by analysis, and ask none")
    add("--max-examples", metavar="N", help="a seeded sample of whole sentences from each split")
    add("--device", help="cpu, cuda, cuda:N or mps (default: the best there is)")
    add_source_options(parser)


def check_paths(args: argparse.Namespace) -> None:
    """The plainest mistakes, before the seconds that torch takes to import."""
    given = source_options(args)
    paths = [args.data, *(given["labels"] or {}).values()]
    # A shipped prompt has a bare name.
    paths += [each for each in (given["prompt"] or {}).values() if not each.isalpha()]
    paths += [source for source in args.sources if not {":", "="} & set(source)]
    for path in filter(None, paths):
        if not os.path.exists(os.path.expanduser(path)):
            raise RelexError(f"{path} does not exist.")


def run(args: argparse.Namespace) -> None:
    check_paths(args)
    probe(args, args.include_package)


def probe(args: argparse.Namespace, packages: list[str]) -> None:
    names = (
        *(*SHARED, "output", "force", "layers", "seed", "overrides", "write_edits"),
        *("device", "max_examples", "dry_run"),
    )
    options = {name: getattr(args, name) for name in names}
    options |= source_options(args)
    results = probing.run(args.sources, args.data, include_package=packages, **options)
    if args.dry_run:
        print(results)
        return
    print(f"Report: {args.output / 'report.html'}\n\n{results}")
    if results.questions:
        print(
            f"\n{len(results.questions):,} questions are in {args.output / 'questions.jsonl'}. "
            "Answer them in a file of your own, and add it to the source, as in answers:OLD,NEW."
        )
