"""`allennlp probe`."""

import argparse
from pathlib import Path

from allennlp.commands.subcommand import Subcommand

import probing
from probing.commands.options import SHARED, add_probe_options
from relex.compat.terminal import relex_command


@Subcommand.register("probe")
class Probe(Subcommand):
    def add_subparser(self, parser: argparse._SubParsersAction) -> argparse.ArgumentParser:
        summary = "Show what relation models have learned, and what they rely on."
        subparser = parser.add_parser(self.name, description=summary, help=summary)
        add = subparser.add_argument
        add("sources", nargs="+", metavar="SOURCE",
            help="a run or archive, hf:MODEL, vectors:DIR, python:MODULE:OBJECT or results:DIR; "
            "NAME=SOURCE names it")  # fmt: skip
        add_probe_options(subparser)
        add("--data", type=Path, metavar="DIR", help="a prepared corpus (default: the run's own)")
        add("--layers", metavar="A,B", help="transformer layers, 0 being the embeddings, or all")
        add("--seed", help="for resamples, controls and shuffles (default: 0)")
        add("--write-edits", type=Path, metavar="DIR", help="also write the edits as a corpus")
        add("--overrides", default="", help="changes to the archives' configs, as for evaluate")
        subparser.set_defaults(func=_run)
        return subparser


@relex_command()
def _run(args: argparse.Namespace) -> None:
    names = (*SHARED, "output", "force", "layers", "seed", "overrides", "write_edits")
    results = probing.run(args.sources, args.data, **{name: getattr(args, name) for name in names})
    print(f"Report: {args.output / 'report.html'}\n\n{results}")
