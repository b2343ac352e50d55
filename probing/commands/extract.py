"""Defines the command `relex extract`."""

import argparse
from pathlib import Path

from probing.commands.flags import add_include_package, add_source_options, given_options
from probing.options import SOURCE, Options
from relex.errors import printable
from relex.files import write_text
from relex.progress import say
from relex.registry import import_users_module

SUMMARY = "Find the relations in documents, and write them as triples."


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("extract", description=SUMMARY, help=SUMMARY)
    add = parser.add_argument
    add("source", metavar="RUN", help="a run, or any source of probe that gives labels")
    add("files", metavar="FILE", nargs="+", type=Path,
        help="a text file, or JSON Lines with text, and perhaps id and entities")  # fmt: skip
    add("-o", "--output", type=Path, metavar="FILE", help="for the triples (default: print them)")
    add("--format", choices=("triples", "documents", "label_studio"), default="triples",
        help="a line for each triple (the default); a line for each document, as prepare reads "
        "it; or tasks for Label Studio, with their labelling config beside them")  # fmt: skip
    add("--entities", metavar="FINDER", help="for documents that list none: a spaCy pipeline, or "
        "hf:MODEL for a token classifier (default: the model itself, if it can)")  # fmt: skip
    add("--types", nargs="+", action="extend", default=[], metavar="FOUND=KNOWN",
        help="the model's name for each type of entity; any other is left out")  # fmt: skip
    add("--no-split", action="store_true", help="take each document as one sentence")
    add("--data", type=Path, metavar="DIR", help="the model's prepared corpus, which says how to "
        "pair entities (a run knows that itself)")  # fmt: skip
    add("--negative-label", metavar="LABEL", help="the model's label for no relation (default: "
        "its corpus's, or one with a usual name)")  # fmt: skip
    add("--annotate", metavar="PIPELINE", help="the spaCy pipeline for a model that reads tags or "
        "trees (default: its corpus's)")  # fmt: skip
    add("--overrides", default="", help="changes to the archive's config")
    add_source_options(parser)
    add_include_package(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    # These bring torch, which `relex --help` can do without.
    from probing.extracting import open_for_extraction
    from relex.devices import using_device
    from relex.extraction import triple_files
    from relex.extraction.borrowed_taggers import open_finder
    from relex.extraction.entity_types import parse_mapping
    from relex.extraction.extractor import Extractor
    from relex.extraction.label_studio import labelling_config

    triple_files.check_inputs(args.files)
    triple_files.check_output(args.output, args.files)
    is_for_labelling = args.format == triple_files.LABEL_STUDIO
    config = triple_files.config_beside(args.output) if is_for_labelling else None
    types = parse_mapping(args.types)
    for module in args.include_package:
        import_users_module(module)
    with using_device(args.device):
        finder = open_finder(args.entities) if args.entities else None
        options = Options.read(given_options(args, SOURCE) | {"overrides": args.overrides})
        opened = open_for_extraction(
            args.source, args.data, options, args.annotate, args.negative_label
        )
        extractor = Extractor(opened.classifier, types, finder, splits_sentences=not args.no_split)
        try:
            with triple_files.opened_output(args.output) as file:
                triple_files.extract_files(extractor, args.files, file, args.format)
        finally:
            # Answers were paid for, whether or not the command ends well.
            if cost := opened.source.after_asking():
                say(printable(cost))
    for line in triple_files.summary(extractor.tally):
        say(printable(line))
    if config:
        labels = {*(opened.source.labels or ()), *extractor.tally.triples}
        found = map(extractor.types.of, filter(extractor.types.admits, extractor.tally.types))
        relations = labels - {opened.classifier.negative_label}
        write_text(config, labelling_config(relations, [*extractor.types.known, *found]))
        say(f"In a new project of Label Studio, paste {config} as the labelling interface.")
