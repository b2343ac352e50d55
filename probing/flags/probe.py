"""`relex probe`, and the flags of `allennlp probe`, which is the same command."""

import argparse
import os
from pathlib import Path

import probing
from probing.flags.shared import SHARED, add_probe_options
from relex.corpus.markers import CONVENTIONS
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
        help="a run or archive, classifier:MODEL, prompt:MODEL, hf:MODEL, vectors:DIR, "
        "python:MODULE:OBJECT or results:DIR; NAME=SOURCE names it")  # fmt: skip
    add_probe_options(parser)
    add("--data", type=Path, metavar="DIR", help="a prepared corpus (default: the run's own)")
    add("--layers", metavar="A,B", help="transformer layers, 0 being the embeddings, or all")
    add("--seed", help="for resamples, controls and shuffles (default: 0)")
    add("--write-edits", type=Path, metavar="DIR", help="also write the edits as a corpus")
    add("--overrides", default="", help="changes to the archives' configs, as for evaluate")

    add = parser.add_argument_group("Hugging Face models").add_argument
    add("--markers", help=f"{', '.join(CONVENTIONS)}, or four strings between commas "
        "(default: as the tokenizer's added tokens say)")  # fmt: skip
    add("--labels", metavar="FILE", help="a classifier's outputs in order, one name a line")
    add("--base", metavar="MODEL", help="the checkpoint that it was tuned from, as its control")
    add("--prompt", metavar="FILE", help="for prompt: (default: the one shipped for SemEval)")
    add("--pooling", help="for hf:, mean (the default), or repeat, which suits a decoder")

    add = parser.add_argument_group("big models").add_argument
    add("--device", help="cpu, cuda, cuda:N or mps (default: the best there is)")
    add("--dtype", help="float32 (the default), bfloat16 or float16")
    add("--batch-size", metavar="N", help="the most sentences at once")
    add("--max-examples", metavar="N", help="a seeded sample of whole sentences from each split")


def check_paths(args: argparse.Namespace) -> None:
    """The plainest mistakes, before the seconds that torch takes to import."""
    paths = [args.data, args.labels, args.prompt]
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
        *("markers", "labels", "base", "prompt", "pooling"),
        *("device", "dtype", "batch_size", "max_examples"),
    )
    options = {name: getattr(args, name) for name in names}
    results = probing.run(args.sources, args.data, include_package=packages, **options)
    print(f"Report: {args.output / 'report.html'}\n\n{results}")
