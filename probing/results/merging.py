"""Join several results on one corpus into one."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from probing.options import DECLARED, flag_of
from probing.results.comparison import compare_stored
from probing.results.csv_files import PREDICTIONS
from probing.results.metrics import DOCUMENTS, is_built_in, is_difference
from probing.results.migration import ERASURE_METRICS
from probing.results.records import (
    BASELINE,
    BUILT_IN,
    EditRecord,
    Note,
    Placed,
    ResultSet,
    SourceRecord,
    TableKey,
)
from relex.errors import RelexError

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

P = TypeVar("P", bound=Placed)


def is_same_model(one: SourceRecord, other: SourceRecord) -> bool:
    if BASELINE in (one.kind, other.kind):
        return one.kind == other.kind
    identities = [(each.fingerprint, each.layers, each.seeds) for each in (one, other)]
    differ_otherwise = len({one.identity, other.identity} - {None}) > 1  # format 2 has none
    return one.fingerprint is not None and identities[0] == identities[1] and not differ_otherwise


def is_same_edit(one: EditRecord, other: EditRecord) -> bool:
    fingerprints = {one.fingerprint, other.fingerprint}
    if BUILT_IN in fingerprints or None not in fingerprints:
        return len(fingerprints) == 1
    # Of a user's edit, format 2 has only these.
    return (one.description, one.expects) == (other.description, other.expects)


def check_comparable(one: ResultSet, other: ResultSet) -> None:
    if one.corpus.hash != other.corpus.hash:
        raise RelexError(
            f"the results are on different corpora: {one.corpus.title} ({one.corpus.hash[:8]}) "
            f"and {other.corpus.title} ({other.corpus.hash[:8]}). To compare two models, probe "
            "both with the same --data."
        )
    _check_same_documents([one, other])
    if one.corpus.scoring != other.corpus.scoring:
        raise RelexError(
            f"the results are scored differently: {one.corpus.score_description}, and "
            f"{other.corpus.score_description}."
        )
    for name in (name for name, declared in DECLARED.items() if declared.must_match):
        ours, theirs = (getattr(each.settings, name, None) for each in (one, other))
        if ours != theirs and (name != "reduction" or one.settings.width):
            raise RelexError(f"the results differ in {flag_of(name)}: {ours} and {theirs}.")
    sizes = [each.corpus.sizes["test"] for each in (one, other)]
    if sizes[0] != sizes[1]:
        raise RelexError(
            f"the results are on different samples of test, of {sizes[0]:,} and {sizes[1]:,} "
            "examples. Give both the same --budget, --analyses and --edits."
        )
    _check_meanings(one, other)


def _check_same_documents(parts: Sequence[ResultSet]) -> None:
    scored = (each for each in parts if any(row.task == DOCUMENTS for row in each.rows))
    if len({each.corpus.documents_hash for each in scored} - {None}) > 1:
        raise RelexError(
            "the results are scored on different gold documents, since the corpus was prepared "
            "again. Probe both models with the same --data."
        )


def _check_meanings(one: ResultSet, other: ResultSet) -> None:
    """Check that each name of a task, an edit or a metric means the same in both results."""
    for name in one.edits.keys() & other.edits.keys():
        if not is_same_edit(one.edits[name], other.edits[name]):
            raise RelexError(
                f"the results have two different edits that are called {name}. Rename one, or "
                "measure both with the same edit."
            )
    for name in one.metrics.keys() & other.metrics.keys() - {m.name for m in ERASURE_METRICS}:
        if one.metrics[name] != other.metrics[name] and not is_built_in(one.metrics[name]):
            raise RelexError(f"the results have two different metrics that are called {name}.")
    for name in one.tasks.keys() & other.tasks.keys():
        ours, theirs = (each.tasks[name] for each in (one, other))
        hashes = {ours.labels_hash, theirs.labels_hash} - {None}  # format 1 has none
        if len(hashes) > 1 or (ours.classes, ours.labelled) != (theirs.classes, theirs.labelled):
            raise RelexError(
                f"the results have different labels for {name}. Probe both with one --suite."
            )


def renamed(results: ResultSet, names: Mapping[str, str]) -> ResultSet:
    def name(source: str) -> str:
        return names.get(source, source)

    def moved(records: Iterable[P]) -> list[P]:
        return [each.model_copy(update={"source": name(each.source)}) for each in records]

    rows = moved(results.rows)
    for row in rows:
        if row.versus and is_difference(results.metrics[row.metric]):
            row.versus = name(row.versus)
    changes = {
        "sources": {name(old): source for old, source in results.sources.items()},
        "rows": rows,
        "probes": moved(results.probes),
        "sentences": results.sentences.renamed(names),
        "tables": {k._replace(source=name(k.source)): t for k, t in results.tables.items()},
    }
    return results.model_copy(update=changes)


def join(parts: Sequence[ResultSet], first: str | None = None) -> ResultSet:
    """Join results. If two parts hold the same measure, the later one counts.

    Sources of one name must be one model. `first` is the model that the others are compared with,
    by default the first model of the parts.
    """
    whole = ResultSet(
        corpus=parts[0].corpus,
        settings=parts[0].settings.model_copy(),
        environment=parts[-1].environment,
        tasks={},
        skipped_tasks={},
    )
    for part in parts:
        check_comparable(whole, part)
        if part.corpus.test_sentences:
            whole.corpus = part.corpus
        analyses = [*whole.settings.analyses, *part.settings.analyses]
        whole.settings.analyses = list(dict.fromkeys(analyses))
        whole.settings.edits = list(dict.fromkeys([*whole.settings.edits, *part.settings.edits]))
        whole.edits |= part.edits
        whole.hard_slices |= part.hard_slices
        whole.tasks |= part.tasks
        whole.skipped_tasks |= part.skipped_tasks
        whole.metrics |= part.metrics
        whole.sentences = whole.sentences.joined(part.sentences)
        if part.questions is not None:
            lines = [*(whole.questions or ()), *part.questions]
            whole.questions = list({line["id"]: line for line in lines}.values())
        whole.trials += [trial for trial in part.trials if trial not in whole.trials]
        failures = [f"{job} failed: {why}" for job, why in (part.failed_jobs or {}).items()]
        whole.notes = list(dict.fromkeys([*whole.notes, *part.notes, *failures]))
        for name, source in part.sources.items():
            whole.sources[name] = _joined_source(name, whole.sources.get(name), source)
        for key, table in part.tables.items():
            _add_table(whole, key, table)
    _check_same_documents(parts)
    whole.skipped_tasks = {t: why for t, why in whole.skipped_tasks.items() if t not in whole.tasks}
    rows = [row for part in parts for row in part.rows]
    # A row with an interval is never replaced by one without.
    whole.rows = _latest([*rows, *(row for row in rows if row.low is not None)], "metric", "versus")
    whole.probes = _latest(probe for part in parts for probe in part.probes)
    if first is not None:
        baselines = {n: source for n, source in whole.sources.items() if source.kind == BASELINE}
        whole.sources = baselines | {first: whole.sources[first]} | whole.sources
    _note_missing_predictions(whole, parts)
    compare_stored(whole)
    whole.judge()
    return whole


def _joined_source(name: str, earlier: SourceRecord | None, later: SourceRecord) -> SourceRecord:
    if earlier is None:
        return later.model_copy(deep=True)
    if not is_same_model(earlier, later):
        raise RelexError(f"two different models are called {name}. Name one, as in NAME=SOURCE.")
    edits = {flip.edit for flip in later.flips}
    changes = {
        "typed_notes": list(dict.fromkeys([*earlier.typed_notes, *later.typed_notes])),
        "confusions": later.confusions or earlier.confusions,
        "curves": later.curves or earlier.curves,
        "triggers": list(
            {each.task: each for each in (*earlier.triggers, *later.triggers)}.values()
        ),
        "skipped": earlier.skipped | later.skipped,
        "samples": {e: s for e, s in earlier.samples.items() if e not in edits} | later.samples,
        "flips": [*(flip for flip in earlier.flips if flip.edit not in edits), *later.flips],
    }
    return later.model_copy(update=changes)


def _add_table(whole: ResultSet, key: TableKey, table: "DataFrame") -> None:
    import pandas

    if key in whole.tables:
        earlier = whole.tables[key]
        task = table.columns[0]
        kept = earlier[~earlier[task].isin(set(table[task]))]
        table = pandas.concat([kept, table], ignore_index=True) if len(kept) else table
    whole.tables[key] = table


def _latest(records: Iterable[P], *more_fields: str) -> list[P]:
    fields = ("source", "seed", "layer", "task", *more_fields)
    return list({tuple(getattr(each, f) for f in fields): each for each in records}.values())


def _note_missing_predictions(whole: ResultSet, parts: Sequence[ResultSet]) -> None:
    note = "no paired differences from the other results, as its predictions are not at hand"
    predicted = {key.source for key in whole.tables if key.kind == PREDICTIONS}
    for part in parts:
        for name in part.models if len(part.models) < len(whole.models) else ():
            if name not in predicted and note not in whole.sources[name].notes:
                logger.warning("%s has %s.", name, note)
                whole.sources[name].add_notes(Note.detail(note))
