"""`allennlp probe`."""

import argparse
import logging
from pathlib import Path

from allennlp.commands.subcommand import Subcommand

from probing import label, results
from probing.analyses.subject import Context
from probing.commands.options import add_probe_options, names, settings_from
from probing.pipeline import Pipeline
from probing.report import terminal_table, write_report
from probing.sources import SourceOptions
from probing.sources.archive import training_corpus
from probing.sources.naming import SourceSpec, parse_sources
from relex.archives import find_archive
from relex.compat.terminal import relex_command
from relex.corpus import Corpus
from relex.corpus.prepared import corpus_hash
from relex.errors import RelexError

logger = logging.getLogger(__name__)


def layers(text: str) -> str | tuple[int, ...]:
    return "all" if text.lower() == "all" else tuple(map(int, names(text)))


def seed(text: str) -> int:
    if int(text) < 0:
        raise argparse.ArgumentTypeError("expected 0 or more")
    return int(text)


@Subcommand.register("probe")
class Probe(Subcommand):
    def add_subparser(self, parser: argparse._SubParsersAction) -> argparse.ArgumentParser:
        summary = "Show which linguistic properties a model's vectors hold."
        subparser = parser.add_parser(self.name, description=summary, help=summary)
        add = subparser.add_argument
        add("sources", nargs="+", metavar="SOURCE",
            help="a run or archive, hf:MODEL, or vectors:DIR; NAME=SOURCE names it")  # fmt: skip
        add_probe_options(subparser)
        add("--data", type=Path, metavar="DIR", help="a prepared corpus (default: the run's own)")
        add("--layers", type=layers, metavar="A,B",
            help="transformer layers, 0 being the embeddings, or all")  # fmt: skip
        add("--seed", type=seed, default=0, help="for resamples, controls and shuffles")
        add("--overrides", default="", help="changes to the archives' configs, as for evaluate")
        subparser.set_defaults(func=_run)
        return subparser


@relex_command()
def _run(args: argparse.Namespace) -> None:
    results.check_output(args.output)
    specs, settings = parse_sources(args.sources), settings_from(args, args.seed)
    runs = [spec for spec in specs if spec.prefix == "run"]
    for run in runs:
        find_archive(run.location)
    folder = args.data or _common_corpus(runs)
    corpus = Corpus.load(folder)
    context = Context(corpus, label(corpus, args.suite, args.tasks), settings)
    options = SourceOptions(corpus, args.layers, args.unmasked, args.overrides)
    # Open each before the long work, so that a mistake in the last costs no time. One at a time,
    # since many models would not fit in memory together.
    layered = [spec.open(options).layers() != [None] for spec in specs[1:]]
    pipeline = Pipeline(context, corpus_hash(folder), args.output)
    for spec in specs:
        source = spec.open(options)
        layered.append(source.layers() != [None])
        pipeline.add(spec.name, spec.prefix, source)
    if args.layers and not any(layered):
        logger.warning("--layers needs an hf: source or a fine-tuned transformer, and found none.")
    outcome = pipeline.finish()
    print(f"{terminal_table(outcome)}\n\nReport: {write_report(args.output)}")


def _common_corpus(runs: list[SourceSpec]) -> Path:
    if not runs:
        raise RelexError("say which prepared corpus to probe on, as in --data data/semeval.")
    first, *others = (training_corpus(run.location) for run in runs)
    for other in others:
        if not other.samefile(first):
            raise RelexError(f"the runs were trained on {first} and {other}. Choose with --data.")
    return first
