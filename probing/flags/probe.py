"""`relex probe`, and the flags of `allennlp probe`, which is the same command."""

import argparse
import functools
import os
import re
from pathlib import Path

import probing
from probing.flags.shared import SHARED, add_probe_options
from probing.per_source import EVERY_OTHER, PER_SOURCE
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

    group = parser.add_argument_group(
        "options of a source",
        "Each is for all sources. As NAME=VALUE it is for one source, and can be given again.",
    )
    add = functools.partial(group.add_argument, action="append")
    add("--markers", help=f"{', '.join(CONVENTIONS)}, or four strings between commas "
        "(default: as the tokenizer's added tokens say; in questions.jsonl, tags)")  # fmt: skip
    add("--labels", metavar="FILE", help="a model's outputs in order, one name a line")
    add("--base", metavar="MODEL", help="the checkpoint that it was tuned from, as its control")
    add("--prompt", metavar="FILE", help="for prompt: and openai:; semeval is shipped (default: "
        "one made from the labels and a few train examples)")  # fmt: skip
    add("--pooling", help="for hf:, mean (the default), or repeat, which suits a decoder")
    add("--dtype", help="float32 (the default), bfloat16 or float16")
    add("--batch-size", metavar="N", help="the most sentences at once")
    add("--base-url", metavar="URL", help="the address of openai: (default: OPENAI_BASE_URL)")
    add("--concurrency", metavar="N", help="the most calls to openai: at once (default: 4)")


def _by_source(values: list[str] | None) -> dict[str, str] | None:
    """A source's name -> its value. A path, an address or a marker may hold "=" itself."""
    if values is None:
        return None
    found = {}
    for text in values:
        named = None if os.path.exists(text) else re.fullmatch(r"([^=,/:<\[{]+)=(.*)", text)
        found[named[1] if named else EVERY_OTHER] = named[2] if named else text
    return found


def check_paths(args: argparse.Namespace) -> None:
    """The plainest mistakes, before the seconds that torch takes to import."""
    paths = [args.data, *(_by_source(args.labels) or {}).values()]
    # A shipped prompt has a bare name.
    paths += [each for each in (_by_source(args.prompt) or {}).values() if not each.isalpha()]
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
    options |= {name: _by_source(getattr(args, name)) for name in PER_SOURCE}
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
