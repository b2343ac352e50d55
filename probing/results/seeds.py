"""Join the results of a study's jobs, with means and spread across seeds."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from probing.results.comparison import resamples_of
from probing.results.csv_files import gold_in
from probing.results.intervals import Estimate
from probing.results.metrics import (
    ENSEMBLE_F1,
    ENSEMBLE_GAIN,
    F1_LOST,
    OF_TRIGGERS,
    RELATION,
    SPREADS,
    Metric,
    range_of,
)
from probing.results.records import Note, ResultSet, Row, SourceRecord
from probing.results.shown_sentences import Sentences
from relex.files import value_hash

if TYPE_CHECKING:
    from pandas import DataFrame


def join_seeds(parts: Sequence[ResultSet], failed_jobs: Mapping[str, str]) -> ResultSet:
    """Join parts that each have one model. Rows without a seed are the means of those with one."""
    first = parts[0]
    runs: dict[str, list[SourceRecord]] = defaultdict(list)
    whole = first.model_copy(update={"tables": {}, "sentences": Sentences()}).model_copy(deep=True)
    whole.failed_jobs = dict(failed_jobs)
    whole.sources = {n: source for n, source in whole.sources.items() if n not in first.models}
    whole.tasks, whole.rows, whole.probes = {}, [], []
    for part in parts:  # the baselines, from the first part that has each task
        new = part.tasks.keys() - whole.tasks.keys()
        whole.tasks |= part.tasks
        whole.rows += [r for r in part.rows if r.source in whole.sources and r.task in new]
        whole.probes += [p for p in part.probes if p.source in whole.sources and p.task in new]
    whole.skipped_tasks = {t: why for t, why in whole.skipped_tasks.items() if t not in whole.tasks}
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for part in parts:
        whole.metrics |= part.metrics
        whole.edits |= part.edits
        (name,) = part.models
        if name not in runs:  # a report shows the first seed's answers
            whole.sentences = whole.sentences.joined(part.sentences)
        elif name in part.sentences.suspects:
            seed = part.sources[name].seed
            whole.sentences.suspects[f"{name} (seed {seed})"] = part.sentences.suspects[name]
        runs[name].append(part.sources[name])
        whole.probes += [probe for probe in part.probes if probe.source == name]
        for row in part.rows:
            if row.source == name:
                whole.rows.append(row)
                groups[name, row.task, row.metric, row.versus].append(row)
    whole.sources |= {name: _model_of(seeds) for name, seeds in runs.items()}
    whole.metrics |= {spread.name: spread for spread in SPREADS.values()}
    for rows in groups.values():
        metric, seeds = whole.metrics[rows[0].metric], runs[rows[0].source]
        if metric.family == F1_LOST.name:
            rows += _losses_of_zero(rows, seeds)
        # A word is tested only where it misleads, so a mean over some seeds would overstate it.
        if len(rows) == len(seeds) or all(metric.name != each.name for each in OF_TRIGGERS):
            whole.rows += across_seeds(rows, metric)
    _note_fewer_analyses(whole, parts)
    whole.judge()
    return whole


def _losses_of_zero(rows: Sequence[Row], seeds: Sequence[SourceRecord]) -> list[Row]:
    """Return a row for each seed whose errors were analysed, and that has none of this kind."""
    nothing = Estimate(0.0) if rows[0].low is None else Estimate(0.0, 0.0, 0.0)
    lacking = {each.seed for each in seeds if each.confusions} - {row.seed for row in rows}
    return [rows[0].with_estimate(nothing, seed=seed) for seed in lacking]


def across_seeds(rows: Sequence[Row], metric: Metric) -> Iterator[Row]:
    """Yield the mean of these rows, and for a score also their standard deviation."""
    mean = Estimate.across_seeds([row.estimate for row in rows])
    if (possible := range_of(metric)) and mean.low is not None and mean.high is not None:
        lowest, highest = possible
        low, high = mean.low, mean.high
        # Near a bound, a seed's interval lies on one side, and the mean's must reach as far there.
        if mean.low < lowest:
            high = max(high, fmean(row.high or 0 for row in rows))
        if mean.high > highest:
            low = min(low, fmean(row.low or 0 for row in rows))
        mean = mean._replace(low=max(low, lowest), high=min(high, highest))
    yield rows[0].with_estimate(mean, seed=None)
    if metric.name in SPREADS and len(rows) > 1:
        deviation = Estimate(float(np.std([row.value for row in rows], ddof=1)), n=len(rows))
        yield rows[0].with_estimate(deviation, seed=None, metric=SPREADS[metric.name].name)


def add_ensemble(results: ResultSet, name: str, seeds: Sequence["DataFrame"]) -> None:
    """Score the mean of the probabilities in the seeds' tables of predictions."""
    tables = [each[each["task"] == RELATION].sort_values("row") for each in seeds]
    if len(tables) < 2 or not all(len(each) and all(each["probabilities"]) for each in tables):
        return
    totals: list[Counter[str]] = [Counter() for _ in range(len(tables[0]))]
    for table in tables:
        for total, cell in zip(totals, table["probabilities"], strict=True):
            total.update(json.loads(cell))
    test, gold = resamples_of(results), gold_in(tables[0])
    together, *alone = (
        test.relation_score(results.corpus.scoring, gold, answers).f1
        for answers in (
            [total.most_common(1)[0][0] for total in totals],
            *(each["predicted"] for each in tables),
        )
    )
    layer, gain = results.sources[name].headline_layer, together - np.mean(alone, axis=0)
    for metric, draws in ((ENSEMBLE_F1, together), (ENSEMBLE_GAIN, gain)):
        results.add_row(name, layer, RELATION, metric, Estimate.of(draws, len(gold)))


def _note_fewer_analyses(whole: ResultSet, parts: Sequence[ResultSet]) -> None:
    """Note each seed that lacks an analysis, as a job of another command or release may."""
    analyses = list(dict.fromkeys(name for part in parts for name in part.settings.analyses))
    whole.settings.analyses = analyses
    for part in parts:
        (name,) = part.models
        if lacking := [each for each in analyses if each not in part.settings.analyses]:
            seed = part.sources[name].seed
            whole.sources[name].add_notes(Note.doubt(f"seed {seed} has no {' or '.join(lacking)}"))


def _model_of(runs: list[SourceRecord]) -> SourceRecord:
    changes = {
        "seed": None,
        "identity": None,
        "flips": next((run.flips for run in runs if run.flips), []),
        "seeds": [run.seed for run in runs],
        "fingerprint": value_hash([run.fingerprint for run in runs]),
        "typed_notes": list(_notes_of(runs)),
    }
    return runs[0].model_copy(update=changes)


def _notes_of(runs: Sequence[SourceRecord]) -> Iterator[Note]:
    """Yield each note once, with its seeds if it is not true of all."""
    for note in dict.fromkeys(note for run in runs for note in run.typed_notes):
        seeds = [str(run.seed) for run in runs if note in run.typed_notes]
        if len(seeds) == len(runs):
            yield note
        else:
            which = f"seed{'s' * (len(seeds) > 1)} {' and '.join(seeds)}"
            yield note.model_copy(update={"text": f"under {which}, {note.text}"})
