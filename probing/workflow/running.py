"""The order of work in `probing.run`: every check first, then one source after another."""

import gc
import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from probing.analyses.context import Context
from probing.results import ResultSet
from probing.results.merging import check_comparable, is_same_model, join
from probing.results.records import Layer, SourceRecord
from probing.sources.base import SourceOptions
from probing.sources.built_in import BUILT_IN, CLASSIFIER, ENCODER, PROMPT, RUN
from probing.sources.naming import SourceSpec
from probing.store.output import Output
from probing.tasks import Labels, label, relation
from probing.tasks.labelling import NO_TRAIN
from probing.workflow.data import find_data
from probing.workflow.earlier import read_earlier
from probing.workflow.measuring import Bench
from probing.workflow.options import Options
from probing.workflow.recording import empty_results
from probing.workflow.sampling import sampled_rows
from relex.corpus import Corpus
from relex.edits.writing import check_destination, write_edits
from relex.errors import RelexError, located
from relex.files import PathLike

logger = logging.getLogger(__name__)

_ONLY_FOR = {
    "markers": (CLASSIFIER,),
    "labels": (CLASSIFIER,),
    "base": (CLASSIFIER, PROMPT),
    "prompt": (PROMPT,),
    "pooling": (ENCODER,),
    "dtype": (ENCODER, CLASSIFIER, PROMPT),
}


class _Outline(NamedTuple):
    """What is known of a source once it has been opened."""

    fingerprint: str | None
    layers: list[Layer]
    is_dumped: bool


def run_sources(
    specs: Sequence[SourceSpec],
    data: PathLike | Corpus | None,
    options: Options,
    output: Output | None,
) -> ResultSet:
    if output:
        output.check()
    earlier = read_earlier([spec for spec in specs if spec.is_results])
    fresh = [spec for spec in specs if not spec.is_results]
    if not fresh:
        given = {"data": data, **vars(options)}.items()
        if name := next((name for name, value in given if value not in (None, False, "")), None):
            raise RelexError(
                f"--{name.replace('_', '-')} needs a model among the sources. Results are only "
                "joined, not measured again."
            )
        return save(join(earlier), output)
    if earlier:
        options = options.like(earlier[0])
    settings, layers = options.settings, options.layer_numbers
    runs = [spec.location for spec in fresh if spec.prefix == RUN]
    whole, corpus_hash, folder = find_data(data, runs, earlier)
    source_options = _sampled(options.for_sources(whole), settings.max_examples, settings.seed)
    corpus = source_options.corpus
    _warn_of_unused(options, fresh)
    context = Context(corpus, _labels(corpus, options, fresh), settings, whole)
    empty = empty_results(context, corpus_hash, folder)
    for results in earlier:
        check_comparable(results, empty)
    if options.write_edits:
        in_use = [folder, output and output.folder, *(spec.location for spec in specs)]
        if output and output.takes(options.write_edits):
            raise RelexError(
                f"the report uses {options.write_edits}. Give the edits another folder."
            )
        check_destination(options.write_edits, [path for path in in_use if path])

    # Open each before the long work, so that a mistake in the last costs no time. One at a time,
    # since many models would not fit in memory together; the first stays open.
    outlines = {}
    for spec in reversed(fresh):
        source = spec.open(source_options)
        if corpus.is_test_only and not source.can_predict:
            raise RelexError(f"{spec.name} gives only vectors, but {NO_TRAIN}.")
        outlines[spec.name] = _Outline(
            source.model.fingerprint, list(source.layers), source.is_dumped
        )
    _check_names(outlines, earlier)
    if layers and all(outline.layers == [None] for outline in outlines.values()):
        logger.warning("--layers needs a transformer that is not frozen, and found none.")

    with ExitStack() as stack:
        if output:
            dumped = [name for name, outline in outlines.items() if outline.is_dumped]
            output.check_inputs([spec.location for spec in fresh if spec.location], dumped)
            names = [*outlines, *context.baselines, *(n for each in earlier for n in each.sources)]
            stack.enter_context(output.locked(empty.corpus, names, dumped))
            workspace = output
        else:
            scratch = tempfile.TemporaryDirectory(prefix="relex-", ignore_cleanup_errors=True)
            workspace = Output(Path(stack.enter_context(scratch)))
        if options.write_edits:
            write_edits(options.write_edits, corpus, corpus_hash, options.edit_names, settings.seed)
        bench = Bench(context, empty, workspace)
        parts = [bench.baselines(), *earlier]
        for spec in fresh:
            with located(spec.name):
                if spec is not fresh[0]:
                    source = spec.open(source_options)
                parts += bench.measure(spec, source)
        # Windows cannot replace or remove a file of vectors while it is mapped.
        gc.collect()
        results = join(parts)
        if output:
            output.save(results)
            bench.forget_others()
    return results


def _sampled(options: SourceOptions, most: int | None, seed: int) -> SourceOptions:
    whole = options.corpus
    if most is None or all(len(part) <= most for part in whole.splits.values()):
        return options
    rows = {split: sampled_rows(part, most, seed) for split, part in whole.splits.items()}
    splits = {split: [whole.splits[split][row] for row in kept] for split, kept in rows.items()}
    return replace(options, corpus=Corpus(whole.info, splits), whole=whole, sampled_rows=rows)


def _labels(corpus: Corpus, options: Options, specs: Sequence[SourceSpec]) -> Labels:
    """A bare encoder has no F1 of its own, so by default the relation is probed too."""
    labels = label(corpus, options.suite, options.task_names)
    if options.tasks is None and any(spec.prefix == ENCODER for spec in specs):
        more = label(corpus, options.suite, [relation.NAME])
        labels.update(more)
        labels.skipped |= more.skipped
    return labels


def _warn_of_unused(options: Options, specs: Sequence[SourceSpec]) -> None:
    for name, prefixes in _ONLY_FOR.items():
        is_used = any(spec.prefix in prefixes or spec.prefix not in BUILT_IN for spec in specs)
        if getattr(options, name) is not None and not is_used:
            kinds = " and ".join(f"{prefix}:" for prefix in prefixes)
            logger.warning("--%s is for %s sources, and there is none.", name, kinds)


def save(results: ResultSet, output: Output | None) -> ResultSet:
    if output:
        with output.locked(results.corpus, list(results.sources)):
            output.save(results)
    return results


def _check_names(outlines: dict[str, _Outline], earlier: Sequence[ResultSet]) -> None:
    stored = {
        name.casefold(): (name, each.sources[name]) for each in earlier for name in each.models
    }
    for name, outline in outlines.items():
        if name.casefold() not in stored:
            continue
        stored_name, source = stored[name.casefold()]
        new = SourceRecord(kind=RUN, fingerprint=outline.fingerprint, layers=outline.layers)
        if name != stored_name or not is_same_model(source, new):
            raise RelexError(
                f"the earlier results hold another model called {stored_name}. Name the new one, "
                "as in NAME=SOURCE."
            )
