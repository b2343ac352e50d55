"""Order the work of `probing.run`: make every check first, then measure one source at a time."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from probing.analyses import choose
from probing.analyses.edits import edit_records
from probing.audit.output_folder import Output
from probing.audit.subject import Context, Subject
from probing.options import DECLARED, Options, flag_of
from probing.probes.labelling import NO_TRAIN, Labels, label
from probing.probes.tasks import RELATION_TASK
from probing.results import ResultSet
from probing.results.merging import check_comparable, is_same_model, join
from probing.results.records import SourceRecord
from probing.sources.prefixes import (
    ANSWERS,
    BUILT_IN,
    DOCUMENTS,
    ENCODER,
    OPENAI,
    RUN,
    SourceOptions,
)
from probing.sources.source import Source
from probing.sources.specifications import SourceSpec
from probing.workflow.defaults import (
    chosen_edits,
    inheriting,
    named_edits,
    read_previous,
    with_analyses,
)
from probing.workflow.measuring import Auditor
from probing.workflow.probed_corpus import Selection, find_data, for_paid_calls, select
from probing.workflow.question_count import Count, announce
from probing.workflow.recording import empty_results, sampled_anew
from relex.corpus import Corpus
from relex.corpus.prepared import NO_DOCUMENTS
from relex.devices import release_memory
from relex.edits.edited_corpus import check_destination, write_edits
from relex.errors import RelexError, located
from relex.files import PathLike

logger = logging.getLogger(__name__)


class _Outline(NamedTuple):
    """This is what is known of a source once it has been opened."""

    record: SourceRecord
    is_dumped: bool
    # The files that it reads.
    inputs: list[str]


class _Opener:
    """An opener holds one source at a time, since many models would not fit in memory together."""

    def __init__(self, options: Options, selection: Selection) -> None:
        self._options, self._selection = options, selection
        self._open: dict[str, Source] = {}

    def open(self, spec: SourceSpec) -> Source:
        if spec.name not in self._open:
            self.close()
            corpus, whole, _, rows = self._selection
            options = SourceOptions.of(self._options, spec.name, corpus)
            if rows is not None:
                options = replace(options, whole=whole, sampled_rows=rows)
            self._open[spec.name] = spec.open(options)
        return self._open[spec.name]

    def close(self) -> None:
        """Release the source. Windows cannot replace or remove a vectors file that is mapped."""
        if self._open:
            self._open.clear()
            release_memory()

    def outline(self, spec: SourceSpec) -> _Outline:
        source = self.open(spec)
        if self._selection.corpus.is_test_only and not (source.can_predict or source.annotated):
            raise RelexError(f"{spec.name} gives only vectors, but {NO_TRAIN}.")
        record = SourceRecord(
            kind=spec.prefix,
            fingerprint=source.fingerprint,
            identity=source.identity,
            layers=list(source.layers),
        )
        return _Outline(record, source.is_dumped, [*filter(None, [spec.location]), *source.files])


class _Audit(NamedTuple):
    """This holds all that is settled before any model is opened."""

    options: Options
    # The edits that this command named, and did not take over from previous results.
    named_edits: tuple[str, ...]
    selection: Selection
    context: Context
    # Results without a source, which the others are filled in from.
    empty: ResultSet


def run_sources(
    specs: Sequence[SourceSpec],
    data: PathLike | Corpus | None,
    options: Options,
    output: Output | None,
    keeps_order: bool = False,
) -> ResultSet:
    """Measure the new sources, and join them with the earlier results among `specs`.

    Earlier results come before new models, unless `keeps_order` lets the first source lead.
    """
    if output:
        output.check()
    previous = read_previous([spec for spec in specs if spec.is_results])
    fresh = [spec for spec in specs if not spec.is_results]
    if not fresh:
        _check_nothing_is_asked({"data": data, **options.given})
        return save(join(previous), output)
    audit = _plan_audit(fresh, previous, data, options)
    if options.write_edits:
        inputs = [audit.empty.corpus.folder, *(spec.location for spec in specs)]
        _check_edits_folder(options.write_edits, output, inputs)
    if options.dry_run:
        return _dry_run(fresh, audit)
    first = fresh[0].name if keeps_order and specs[0] is fresh[0] else None
    return _measure(fresh, previous, audit, output, first)


def only_write_edits(folder: Path, data: PathLike, options: Options) -> dict[str, int]:
    """Write the edited corpus without measuring a model, and return the size of each split."""
    corpus, corpus_hash, source = find_data(data, [], [])
    _check_edits_folder(folder, None, [source])
    names, named = chosen_edits(options), named_edits(options)
    return write_edits(folder, corpus, corpus_hash, names, named, options.seed)


def save(results: ResultSet, output: Output | None) -> ResultSet:
    if output:
        if results.questions is not None:
            output.check_questions()
        with output.locked(results.corpus, list(results.sources)):
            output.save(results)
    return results


def _plan_audit(
    specs: Sequence[SourceSpec],
    previous: Sequence[ResultSet],
    data: PathLike | Corpus | None,
    given: Options,
) -> _Audit:
    options = inheriting(given, previous[0]) if previous else given
    options.check_source_names([spec.name for spec in specs])
    settings = with_analyses(options)
    runs = [each.location for spec in specs for each in spec.models if each.prefix == RUN]
    whole, corpus_hash, folder = find_data(data, runs, previous)
    if "budget" not in options.given and any(spec.prefix == OPENAI for spec in specs):
        settings = for_paid_calls(settings, previous)
    settings = _with_documents(settings, specs, whole)
    selection = select(whole, settings)
    _warn_of_unused(options, specs)
    labels = _labels(selection.corpus, options, specs)
    context = Context(selection.corpus, labels, settings, whole, selection.plan)
    empty = empty_results(context, corpus_hash, folder)
    for results in previous:
        check_comparable(results, empty.model_copy(update={"edits": edit_records(context)}))
    return _Audit(options, named_edits(given), selection, context, empty)


def _with_documents(settings: Options, specs: Sequence[SourceSpec], corpus: Corpus) -> Options:
    """Add the analysis `documents` where it is asked for, and drop it where it cannot be."""
    is_needed = settings.entities or any(spec.prefix == DOCUMENTS for spec in specs)
    if settings.types and not settings.entities:
        raise RelexError("--types renames the types of a tagger, so it needs --entities.")
    if "test" in corpus.documents:
        names = [*settings.analyses, DOCUMENTS] if is_needed else settings.analyses
        return replace(settings, analyses=choose(names))
    if is_needed:
        raise RelexError(f"{NO_DOCUMENTS}.")
    if DOCUMENTS in str(settings.given.get("analyses", "")).lower():
        logger.warning("There is no analysis documents, since %s.", NO_DOCUMENTS)
    return replace(settings, analyses=tuple(n for n in settings.analyses if n != DOCUMENTS))


def _measure(
    specs: Sequence[SourceSpec],
    previous: Sequence[ResultSet],
    audit: _Audit,
    output: Output | None,
    first: str | None,
) -> ResultSet:
    options, named, selection, context, empty = audit
    opener = _Opener(options, selection)
    # Open each before the long work, so that a mistake in the last costs no time.
    outlines = {spec.name: opener.outline(spec) for spec in reversed(specs)}
    _check_outlines(outlines, previous, options)
    with _workspace(output, empty, outlines, [*context.baselines], previous) as workspace:
        if folder := options.write_edits:
            corpus, names = selection.plan.corpus, chosen_edits(options)
            write_edits(folder, corpus, empty.corpus.hash, names, named, options.seed)
        auditor = Auditor(context, empty, workspace)
        test = selection.corpus.splits["test"]
        parts = [auditor.baselines(), *(sampled_anew(each, test) for each in previous)]
        for spec in specs:
            with located(spec.name):
                parts += auditor.measure(spec, opener.open(spec))
        opener.close()
        results = join(parts, first)
        if output:
            output.save(results)
            auditor.forget_others()
    return results


def _check_nothing_is_asked(given: dict[str, object]) -> None:
    for name, value in given.items():
        if value not in (None, False, ""):
            raise RelexError(
                f"{flag_of(name)} needs a model among the sources. Results are only "
                "joined, not measured again."
            )


def _check_edits_folder(folder: Path, output: Output | None, inputs: list[str | None]) -> None:
    if output and output.takes(folder):
        raise RelexError(f"the report uses {folder}. Give the edits another folder.")
    check_destination(folder, [path for path in (*inputs, output and output.folder) if path])


def _dry_run(specs: Sequence[SourceSpec], audit: _Audit) -> ResultSet:
    """Return results without rows, in which each source has the counts of its questions."""
    opener = _Opener(audit.options, audit.selection)

    def counted(spec: SourceSpec) -> SourceRecord:
        record = opener.outline(spec).record
        subject = Subject(audit.context, opener.open(spec), name=spec.name)
        if subject.model.can_predict:
            announce(subject, count := Count.of(subject))
            record.questions = count.by_analysis
        return record

    sources = {spec.name: counted(spec) for spec in specs}
    return audit.empty.model_copy(update={"sources": sources, "is_dry_run": True})


@contextmanager
def _workspace(
    output: Output | None,
    empty: ResultSet,
    outlines: dict[str, _Outline],
    baselines: Sequence[str],
    previous: Sequence[ResultSet],
) -> Iterator[Output]:
    """Yield the output folder under its lock, or a temporary folder if there is none."""
    if output is None:
        with tempfile.TemporaryDirectory(prefix="relex-", ignore_cleanup_errors=True) as scratch:
            yield Output(Path(scratch))
        return
    dumped = [name for name, outline in outlines.items() if outline.is_dumped]
    names = [*outlines, *baselines, *(name for each in previous for name in each.sources)]
    output.check_inputs([path for each in outlines.values() for path in each.inputs], dumped)
    if any(outline.record.kind == ANSWERS for outline in outlines.values()):
        output.check_questions()
    with output.locked(empty.corpus, names, dumped):
        yield output


def _labels(corpus: Corpus, options: Options, specs: Sequence[SourceSpec]) -> Labels:
    """Label the tasks. A bare encoder has no F1, so by default the relation is then probed too."""
    labels = label(corpus, options.suite, options.tasks)
    if options.tasks is None and any(spec.prefix == ENCODER for spec in specs):
        more = label(corpus, options.suite, [RELATION_TASK])
        labels.update(more)
        labels.skipped |= more.skipped
    return labels


def _warn_of_unused(options: Options, specs: Sequence[SourceSpec]) -> None:
    for name in options.given:
        prefixes = DECLARED[name].only_for
        named = (spec for spec in specs if prefixes and name in options.given_for(spec.name))
        takers = [each for spec in named for each in spec.models]
        if takers and not any(s.prefix in prefixes or s.prefix not in BUILT_IN for s in takers):
            kinds = " and ".join(f"{prefix}:" for prefix in prefixes)
            logger.warning("%s is for %s sources, and there is none.", flag_of(name), kinds)


def _check_outlines(
    outlines: dict[str, _Outline], previous: Sequence[ResultSet], options: Options
) -> None:
    if options.layers and all(each.record.layers == [None] for each in outlines.values()):
        logger.warning("--layers needs a transformer that is not frozen, and found none.")
    stored = {
        name.casefold(): (name, each.sources[name]) for each in previous for name in each.models
    }
    for name, outline in outlines.items():
        if name.casefold() not in stored:
            continue
        stored_name, source = stored[name.casefold()]
        if name != stored_name or not is_same_model(source, outline.record):
            raise RelexError(
                f"the earlier results hold another model called {stored_name}. Name the new one, "
                "as in NAME=SOURCE."
            )
