"""Compare models in pairs, in one run or over a study's seeds, and judge what has changed.

Each model's figures are computed again from its stored tables, on the same resamples of test. So
measuring together, resuming and merging give the same differences.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from probing.results import metrics
from probing.results.csv_files import DOCUMENTS, EDITS, PREDICTIONS, gold_in
from probing.results.document_scores import DocumentScores
from probing.results.intervals import Bootstrap, Draws, Estimate, Z
from probing.results.metrics import RELATION, Metric
from probing.results.records import Layer, ResultSet, Row, TableKey, TriggerRecord
from probing.results.verdicts import OPPOSITE, YES, decide
from relex.errors import RelexError
from relex.extraction.scores import STRICT
from relex.scoring import Gold, Scoring, labels_in

if TYPE_CHECKING:
    from pandas import DataFrame

# What a change is about.
WEAKNESS, RELIANCE, SLICE, TRIGGER, LABEL = "weakness", "reliance", "slice", "trigger", "label"
# A change's answer is one of these, or else a verdict's: negligible or undecided.
REPAIRED, BROKEN, DIFFERS = "repaired", "broken", "differs"
# Between two seeds of one config, a figure varies by about this many standard errors of the test
# sentences, and this many points besides. scripts/validation/seeds.py checks that on real runs.
_SEED_FACTOR, _SEED_POINTS = 1.5, 2.0

# A figure's metric and task, and its draws.
_Figure = tuple[Metric, str, np.ndarray]
# layer -> task -> the draws of a model's score under each of its seeds
Scores = dict[Layer, dict[str, list[Draws]]]


class EditAnswers:
    """Each array has an entry for each trial, and each figure is an array of draws.

    An example's trials are resampled with its sentence, so an interval holds their spread too.
    """

    def __init__(
        self, lines: "DataFrame", gold: np.ndarray, test: Bootstrap, scoring: Scoring
    ) -> None:
        """`lines` are one edit's rows of a table of edits, and `gold` has the labels of test."""
        trials, shams = (lines[lines["variant"] == each] for each in ("edit", "sham"))
        self.rows = trials["row"].to_numpy()
        self.gold = gold[self.rows]
        self.expected, self.before, self.after, self.donor_labels = (
            trials[column].to_numpy(object)
            for column in ("expected", "before", "after", "donor_label")
        )
        self.has_sham = len(shams) > 0
        # Without a sham, the original sentence is the control.
        self.control = shams["after"].to_numpy(object) if self.has_sham else self.before
        self.everywhere = np.ones(len(self.rows), bool)
        self.was_right = self.before == self.gold
        self._resampled, self._scoring = test.at(self.rows, trials["weight"].to_numpy()), scoring

    def f1(self, answers: np.ndarray, among: np.ndarray) -> np.ndarray:
        gold = [label if is_in else None for label, is_in in zip(self.gold, among, strict=True)]
        return self._resampled.relation_score(self._scoring, gold, answers).f1

    def share(self, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return the mean of the values in percent."""
        return 100 * self._resampled.mean(np.where(among, values, np.nan))

    @cached_property
    def edited_f1(self) -> np.ndarray:
        return self.f1(self.after, self.everywhere)

    @cached_property
    def control_f1(self) -> np.ndarray:
        return self.f1(self.control, self.everywhere)

    @property
    def drop(self) -> np.ndarray:
        return self.control_f1 - self.edited_f1

    @property
    def as_expected(self) -> np.ndarray:
        """Return the share of right answers that the edit turns into the expected label.

        Only right answers count, or a model that finds no relation at all would do best.
        """
        return self.share(self.after == self.expected, self.was_right)


class Evidence(BaseModel):
    """Models are compared on this. It holds no sentence or gold label, so it can be exported."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    # metric -> task -> its value on test, then on each resample
    draws: dict[str, dict[str, list[float]]] = {}
    # label -> the rows of test where the model gives it wrongly
    wrong_answers: dict[str, list[int]] = {}

    def rounded(self) -> "Evidence":
        """Round the resamples to a tenth of a point, which is enough and keeps an export small."""
        draws = {
            metric: {task: [each[0], *np.round(each[1:], 1).tolist()] for task, each in of.items()}
            for metric, of in self.draws.items()
        }
        return Evidence(draws=draws, wrong_answers=self.wrong_answers)


def resamples_of(results: ResultSet, sentences: Sequence[str] = ()) -> Bootstrap:
    """Return the same resamples that the analyses used."""
    count, seed = results.settings.resamples_drawn, results.settings.seed
    return Bootstrap(sentences or results.corpus.test_sentences, count, seed)


def evidence_of(results: ResultSet, name: str, test: Bootstrap) -> Evidence | None:
    """Return the evidence behind the model's rows, or None if its answers are not at hand."""
    layer = results.sources[name].headline_layer
    measured = {(row.metric, row.task) for row in results.headline_rows() if row.source == name}
    table = results.tables.get(TableKey(PREDICTIONS, name, layer))
    if table is None or (metrics.F1.name, RELATION) not in measured:
        return None
    table = table[table["task"] == RELATION].sort_values("row")
    if table["row"].tolist() != list(range(len(results.corpus.test_sentences))):
        return None
    gold, answers = (table[column].to_numpy(object) for column in ("gold", "predicted"))
    all_gold = gold_in(table)
    labels = [
        each for each in sorted({*answers}.union(*map(labels_in, all_gold)))
        if (metrics.F1_BY_RELATION.at(each).name, RELATION) in measured
    ]  # fmt: skip
    figures = [*_of_errors(results, test, all_gold, answers.tolist(), labels)]
    if (edits := results.tables.get(TableKey(EDITS, name, layer))) is not None:
        figures += _of_edits(results, test, gold, edits)
    found = Evidence()
    for metric, task, draws in figures:
        if (metric.name, task) in measured:
            found.draws.setdefault(metric.name, {})[task] = draws.tolist()
    for row in np.flatnonzero(gold != answers).tolist():
        found.wrong_answers.setdefault(answers[row], []).append(row)
    return found


def _of_errors(
    results: ResultSet, test: Bootstrap, gold: list[Gold], answers: list[str], labels: list[str]
) -> Iterator[_Figure]:
    for label, f1 in zip(labels, test.by_label(labels, gold, answers).f1, strict=True):
        yield metrics.F1_BY_RELATION.at(label), RELATION, f1
    for name, hard in results.hard_slices.items():
        # An answer that is no label is no finding about the slice.
        if rows := [row for row in hard if answers[row] in labels]:
            micro = Scoring("micro", results.corpus.negative_label)
            truths, guesses = [gold[row] for row in rows], [answers[row] for row in rows]
            score = test.at(rows).relation_score(micro, truths, guesses)
            yield metrics.F1_HARD.at(name), RELATION, score.f1


def _of_edits(
    results: ResultSet, test: Bootstrap, gold: np.ndarray, table: "DataFrame"
) -> Iterator[_Figure]:
    for name, lines in table.groupby("edit", observed=True):
        answers = EditAnswers(lines, gold, test, results.corpus.scoring)
        if results.edits[name].expects != "same":
            yield metrics.AS_EXPECTED, name, answers.as_expected
            continue
        yield metrics.EDIT_DROP, name, answers.drop
        if results.edits[name].tests_a_weakness:
            yield metrics.EDITED_F1, name, answers.edited_f1


def scores_of(results: ResultSet) -> dict[str, Scores]:
    """Return the scores of each model whose predictions are at hand."""
    tables = {key: table for key, table in results.tables.items() if key.kind == PREDICTIONS}
    # Format 1 knows a test example's sentence only from the predictions.
    sentences = dict(enumerate(results.corpus.test_sentences))
    if not sentences:
        for table in tables.values():
            sentences.update(zip(table["row"], table["sentence_id"], strict=True))
    position = {row: at for at, row in enumerate(sentences)}
    test = resamples_of(results, list(sentences.values()))

    found: dict[str, Scores] = {name: {} for name in results.models}
    for key, table in tables.items():
        if key.source not in found:
            continue
        if not set(table["row"]) <= position.keys():
            raise RelexError(f"the predictions of {key.source} are not of this test split.")
        by_task: dict[str, list[Draws]] = {}
        for task, part in table.groupby("task", observed=True):
            resampled = test.at([position[row] for row in part["row"]])
            gold, predicted = (part[column].to_numpy(object) for column in ("gold", "predicted"))
            if task == RELATION:
                draws = resampled.relation_score(
                    results.corpus.scoring, gold_in(part), predicted
                ).f1
            else:
                draws = resampled.accuracy(np.ones(len(part), int), gold == predicted)
            by_task[task] = [draws]
        if (counts := results.tables.get(key._replace(kind=DOCUMENTS))) is not None:
            scored = DocumentScores(counts, results.settings.resamples_drawn, results.settings.seed)
            by_task[metrics.DOCUMENTS] = [scored.score(STRICT).f1]
        found[key.source][key.layer] = by_task
    return {name: layers for name, layers in found.items() if layers}


def compare_stored(results: ResultSet) -> None:
    """Add all differences between models from the stored tables, which hold one seed of each."""
    if len(results.models) < 2:
        return
    compare_scores(results, scores_of(results))
    if results.corpus.test_sentences:
        test = resamples_of(results)
        found = {name: evidence_of(results, name, test) for name in results.models}
        triggers = {name: results.sources[name].triggers for name in results.models}
        compare_figures(results, {n: [each] for n, each in found.items() if each}, triggers)


def compare_scores(results: ResultSet, scores: Mapping[str, Scores]) -> None:
    """Add the differences in F1 and in the probes, for each two models that have none yet."""
    known = {(frozenset((r.source, r.versus)), r.layer, r.task, r.metric) for r in results.rows}
    rows = {
        (row.source, row.layer, row.task): row
        for row in results.rows
        if row.metric == metrics.score_of(row.task).name
        and row.seed == results.sources[row.source].seed
    }
    for earlier, later in combinations(scores, 2):
        has_more_layers = len(scores[earlier]) > len(scores[later])
        one, other = (earlier, later) if has_more_layers else (later, earlier)
        for layer, its_like in _matching_layers(list(scores[one]), list(scores[other])):
            ours, theirs = scores[one][layer], scores[other][its_like]
            for task in (
                each
                for each in (*results.tasks, RELATION, metrics.DOCUMENTS)
                if each in ours.keys() & theirs
            ):
                metric, row = metrics.difference_of(task), rows[one, layer, task]
                if (frozenset((one, other)), layer, task, metric.name) not in known:
                    estimate = Estimate.between_seeds(ours[task], theirs[task], row.n)
                    # An exported job's draws are rounded.
                    exact = estimate._replace(value=row.value - rows[other, its_like, task].value)
                    results.add_row(one, layer, task, metric, exact, other)


def _matching_layers(ours: list[Layer], theirs: list[Layer]) -> Iterator[tuple[Layer, Layer]]:
    """Yield the pairs of layers to compare.

    The two headline layers are paired. A lower layer is paired with the same layer of the other
    model, or with that model's only layer.
    """
    for layer in ours:
        if layer == ours[-1] or len(theirs) == 1:
            yield layer, theirs[-1]
        elif layer in theirs:
            yield layer, layer


def compare_figures(
    results: ResultSet,
    evidence: Mapping[str, Sequence[Evidence]],
    triggers: Mapping[str, Sequence[TriggerRecord]],
) -> None:
    """Add each later model's differences from the first, by label, slice, trigger and edit.

    A model has evidence for each of its seeds, and the triggers of them all.
    """
    first, *others = results.models
    if not (others := [name for name in others if evidence.get(first) and evidence.get(name)]):
        return
    test, rows = resamples_of(results), results.headline_rows()
    results.rows = [
        row
        for row in results.rows
        if not (row.source in others and row.versus == first and compared_metric(results, row))
    ]
    for name in others:
        layer, pair = results.sources[name].headline_layer, (evidence[name], evidence[first])
        own = (row for row in rows if row.source == name)
        for metric, task, estimate in (
            *_of_figures(results, own, *pair),
            *_of_triggers(test, [*triggers[first], *triggers[name]], *pair),
        ):
            if np.isfinite(estimate.value):
                results.add_row(name, layer, task, metric, estimate, first)


def compared_metric(results: ResultSet, row: Row) -> Metric | None:
    """For a row that `compare_figures` adds, return the metric whose difference it is."""
    metric = results.metrics[row.metric]
    for compared, difference in metrics.DIFFERENCES.items():
        if (metric.family or metric.name) == difference.name and row.versus:
            return compared if metric.part is None else compared.at(metric.part)
    return None


def _of_figures(
    results: ResultSet, rows: Iterable[Row], ours: Sequence[Evidence], theirs: Sequence[Evidence]
) -> Iterator[tuple[Metric, str, Estimate]]:
    differences = {each.name: difference for each, difference in metrics.DIFFERENCES.items()}
    for row in rows:
        ones, others = (
            [draws for each in seeds if (draws := each.draws.get(row.metric, {}).get(row.task))]
            for seeds in (ours, theirs)
        )
        if ones and others:
            metric = results.metrics[row.metric]
            difference = differences[metric.family or metric.name]
            difference = difference if metric.part is None else difference.at(metric.part)
            yield difference, row.task, Estimate.between_seeds(ones, others, row.n)


def _of_triggers(
    test: Bootstrap,
    triggers: Sequence[TriggerRecord],
    ours: Sequence[Evidence],
    theirs: Sequence[Evidence],
) -> Iterator[tuple[Metric, str, Estimate]]:
    """Compare the error rates on the counter-examples of each word that misleads either model."""
    for trigger in {each.task: each for each in triggers if each.rows}.values():
        resampled, rows = test.at(trigger.rows), trigger.rows
        ones, others = (
            [
                resampled.mean(100.0 * np.isin(rows, each.wrong_answers.get(trigger.label, [])))
                for each in seeds
            ]
            for seeds in (ours, theirs)
        )
        estimate = Estimate.between_seeds(ones, others, len(rows))
        yield metrics.DIFFERENCES[metrics.MISLED], trigger.task, estimate


class Change(NamedTuple):
    kind: str
    # The name of the edit, slice, trigger or label.
    name: str
    # The later model's figure minus the first's.
    difference: Row
    # The two figures. A trigger has none.
    first: Row | None
    later: Row | None
    # Above zero, the later model is the better one. None where neither direction is better.
    gain: Estimate | None
    answer: str

    @property
    def is_on_edited(self) -> bool:
        return self.kind in (WEAKNESS, RELIANCE)

    @property
    def is_clear(self) -> bool:
        return self.answer in (REPAIRED, BROKEN, DIFFERS)


def changes(results: ResultSet, name: str) -> list[Change]:
    """Return how this model differs from the first.

    The answers are corrected for multiple comparisons within this pair of models alone.
    """
    rows = results.headline_rows()
    figures = {(row.source, row.task, row.metric): row for row in rows}
    compared = [
        (row, metric)
        for row in rows
        if (row.source, row.versus) == (name, results.models[0])
        and (metric := compared_metric(results, row))
    ]
    after_edit = {r.task: results.estimate_of(r) for r, m in compared if m == metrics.EDITED_F1}
    own = [(row, metric) for row, metric in compared if metric != metrics.EDITED_F1]
    estimates = [results.estimate_of(row) for row, _ in own]
    if not covers_seeds(results, results.models[0], name):
        estimates = list(map(allowing_for_seeds, estimates))
    found = []
    for (row, metric), decision in zip(own, decide(estimates), strict=True):
        kind, gain = _kind_and_gain(results, row, metric, after_edit.get(row.task))
        answer = _clear_answer(gain) if decision.answer in (YES, OPPOSITE) else decision.answer
        first, later = (figures.get((s, row.task, metric.name)) for s in (str(row.versus), name))
        found.append(Change(kind, metric.part or row.task, row, first, later, gain, answer))
    return found


def covers_seeds(results: ResultSet, *names: str) -> bool:
    """Tell whether each of these models was trained with several seeds."""
    return all(len(results.sources[each].seeds) > 1 for each in names)


def allowing_for_seeds(estimate: Estimate) -> Estimate:
    """Add the variance that another training seed brings, which one run cannot show."""
    if estimate.low is None or estimate.high is None:
        return estimate
    error = (estimate.high - estimate.low) / (2 * Z)
    variance = (_SEED_FACTOR * error) ** 2 + _SEED_POINTS**2
    return Estimate.student(estimate.value, estimate.n, variance)


def _clear_answer(gain: Estimate | None) -> str:
    if gain is None or gain.low is None or gain.high is None or gain.low <= 0 <= gain.high:
        return DIFFERS
    return REPAIRED if gain.low > 0 else BROKEN


def _kind_and_gain(
    results: ResultSet, row: Row, metric: Metric, after_edit: Estimate | None
) -> tuple[str, Estimate | None]:
    """Return the kind of a change, and the later model's gain if one direction is better.

    For a weakness, `after_edit` is the difference in F1 on the edited sentences.
    """
    difference = results.estimate_of(row)
    if metric.part is not None:
        return SLICE if metric.family == metrics.F1_HARD.name else LABEL, difference
    if metric == metrics.MISLED:
        return TRIGGER, difference.negated()
    if metric == metrics.AS_EXPECTED:
        return WEAKNESS, difference
    if not results.edits[row.task].tests_a_weakness:
        return RELIANCE, None
    # A worse model has less to lose. So a drop counts only as far as the F1 after the edit agrees.
    both = [difference.negated(), *([after_edit] if after_edit else [])]
    if both[0].value * both[-1].value <= 0:
        return WEAKNESS, None
    return WEAKNESS, min(both, key=lambda each: abs(each.value))
