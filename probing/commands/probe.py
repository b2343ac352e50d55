"""`allennlp probe`."""

import argparse
from pathlib import Path

from allennlp.commands.subcommand import Subcommand

import probing
from probing.commands.options import SHARED, add_probe_options
from relex.compat.terminal import relex_command
from relex.corpus.markers import CONVENTIONS


@Subcommand.register("probe")
class Probe(Subcommand):
    def add_subparser(self, parser: argparse._SubParsersAction) -> argparse.ArgumentParser:
        summary = "Show what relation models have learned, and what they rely on."
        subparser = parser.add_parser(self.name, description=summary, help=summary)
        add = subparser.add_argument
        add("sources", nargs="+", metavar="SOURCE",
            help="a run or archive, classifier:MODEL, prompt:MODEL, hf:MODEL, vectors:DIR, "
            "python:MODULE:OBJECT or results:DIR; NAME=SOURCE names it")  # fmt: skip
        add_probe_options(subparser)
        add("--data", type=Path, metavar="DIR", help="a prepared corpus (default: the run's own)")
        add("--layers", metavar="A,B", help="transformer layers, 0 being the embeddings, or all")
        add("--seed", help="for resamples, controls and shuffles (default: 0)")
        add("--write-edits", type=Path, metavar="DIR", help="also write the edits as a corpus")
        add("--overrides", default="", help="changes to the archives' configs, as for evaluate")

        add = subparser.add_argument_group("Hugging Face models").add_argument
        add("--markers", help=f"{', '.join(CONVENTIONS)}, or four strings between commas "
            "(default: as the tokenizer's added tokens say)")  # fmt: skip
        add("--labels", metavar="FILE", help="a classifier's outputs in order, one name a line")
        add("--base", metavar="MODEL", help="the checkpoint that it was tuned from, as its control")
        add("--prompt", metavar="FILE", help="for prompt: (default: the one shipped for SemEval)")
        add("--pooling", help="for hf:, mean (the default), or repeat, which suits a decoder")

        add = subparser.add_argument_group("big models").add_argument
        add("--device", help="cpu, cuda, cuda:N or mps (default: the best there is)")
        add("--dtype", help="float32 (the default), bfloat16 or float16")
        add("--batch-size", metavar="N", help="the most sentences at once")
        add(
            "--max-examples", metavar="N", help="a seeded sample of whole sentences from each split"
        )
        subparser.set_defaults(func=_run)
        return subparser


@relex_command()
def _run(args: argparse.Namespace) -> None:
    names = (
        *(*SHARED, "output", "force", "layers", "seed", "overrides", "write_edits"),
        *("markers", "labels", "base", "prompt", "pooling"),
        *("device", "dtype", "batch_size", "max_examples"),
    )
    results = probing.run(args.sources, args.data, **{name: getattr(args, name) for name in names})
    print(f"Report: {args.output / 'report.html'}\n\n{results}")
