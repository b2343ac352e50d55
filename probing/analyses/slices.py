"""Score subsets of the test split.

The analysis `slices` gives F1 by types, names and distance. The analysis `errors` compares the
kinds of sentence that models find hard with their easy counterparts.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from probing.audit.analysis import built_in_analysis
from probing.audit.partial_input import linear_answers, names_of
from probing.audit.subject import Context, Subject
from probing.probes.task_suites import Bins
from probing.results import metrics
from probing.results.intervals import NO_LABEL
from probing.results.metrics import F1_BY_DISTANCE, F1_BY_NAMES, F1_BY_TYPES, RELATION, Metric
from probing.results.outcome import Finding, Outcome
from probing.results.records import Note
from relex.corpus import Example
from relex.scoring import Scoring
from relex.text.directed_labels import names_tail_first, relation_of

_TYPE_PAIRS = 15
_DISTANCE_BINS = 5
_NAMES_SEEN = ("neither seen", "one seen", "both seen")

# With fewer on either side, a difference is mostly chance.
_FEWEST_EXAMPLES = 10
_FAR, _NEAR = 80, 50  # percentiles of the distance
_COST_OF_NAMES = 0.3


@built_in_analysis("slices", needs=["answers"], metrics=[F1_BY_TYPES, F1_BY_NAMES, F1_BY_DISTANCE])
def analyse(subject: Subject) -> Iterator[Finding | Note]:
    test, negative = subject.corpus.splits["test"], subject.corpus.info.negative_label
    for metric, names, of_example in _slicings(subject.context):
        for name in names:
            kept = [each == name for each in of_example]
            if any(keep and e.label != negative for keep, e in zip(kept, test, strict=True)):
                f1 = subject.context.relation_score(subject.answers.labels, kept).f1
                yield subject.finding(RELATION, metric.at(name), f1, n=sum(kept))
            elif any(kept):
                yield Note.detail(f"no {metric.title} for {name}: it has only negatives")


def _types(example: Example) -> str:
    return f"{example.head_type} > {example.tail_type}"


def _names_in_train(context: Context) -> np.ndarray:
    """Count for each test example how many of its two names are arguments in train."""
    seen = {name for example in context.whole.splits["train"] for name in names_of(example)}
    return np.array([sum(n in seen for n in names_of(e)) for e in context.corpus.splits["test"]])


def _slicings(context: Context) -> Iterator[tuple[Metric, list[str], list[str | None]]]:
    """Yield for each slicing its metric, its slices in order, and each test example's slice."""
    train, test = context.whole.splits["train"], context.corpus.splits["test"]
    usual = train or test  # where the slices' bounds come from
    if pairs := Counter(_types(example) for example in usual if example.has("types")):
        common = [pair for pair, _ in pairs.most_common(_TYPE_PAIRS)]
        yield (
            F1_BY_TYPES,
            [*common, "other"],
            [_types(e) if _types(e) in common else "other" for e in test],
        )
    if train:
        yield (
            F1_BY_NAMES,
            list(reversed(_NAMES_SEEN)),
            [_NAMES_SEEN[count] for count in _names_in_train(context)],
        )
    bins = Bins.derived([example.distance for example in usual], _DISTANCE_BINS)
    yield F1_BY_DISTANCE, bins.order, [bins(example.distance) for example in test]


class Slice(NamedTuple):
    """These two masks mark the test examples on the hard side and on the easy side."""

    is_hard: np.ndarray
    is_easy: np.ndarray

    def among(self, is_kept: np.ndarray) -> "Slice":
        return Slice(self.is_hard & is_kept, self.is_easy & is_kept)

    @property
    def smaller_side(self) -> int:
        return int(min(self.is_hard.sum(), self.is_easy.sum()))


def _misleading_names(context: Context) -> Slice | None:
    guesses = linear_answers(context, "Names", (_COST_OF_NAMES,))
    if guesses is None:
        return None
    negative = context.corpus.info.negative_label
    pairs = list(zip(guesses, (e.label for e in context.corpus.splits["test"]), strict=True))
    is_hard = [
        guess != negative and relation_of(guess) != relation_of(gold) for guess, gold in pairs
    ]
    return Slice(np.array(is_hard), np.array([guess == gold for guess, gold in pairs]))


def _unseen_names(context: Context) -> Slice:
    counts = _names_in_train(context)
    return Slice(counts == 0, counts == 2)


def _other_pairs(context: Context) -> Slice:
    negative = context.corpus.info.negative_label
    related = {
        (each.sentence_id, frozenset((each.head, each.tail)))
        for each in context.whole.splits["test"]
        if each.label != negative
    }
    counts = Counter(sentence for sentence, _ in related)
    others = [
        counts[each.sentence_id]
        - ((each.sentence_id, frozenset((each.head, each.tail))) in related)
        for each in context.corpus.splits["test"]
    ]
    return Slice(np.array(others) > 0, np.array(others) == 0)


def _reversed(context: Context) -> Slice:
    """Split test by whether the relation runs against the order of the words.

    If the labels carry the direction, a negative example has none, and is on neither side.
    """
    test = context.corpus.splits["test"]
    directions = [names_tail_first(each.label) for each in test]
    is_reversed = np.array([each.tail < each.head for each in test]) ^ np.array(directions, bool)
    has_direction = np.array([each is not None for each in directions])
    counts = has_direction if has_direction.any() else ~has_direction
    return Slice(is_reversed & counts, ~is_reversed & counts)


def _far_apart(context: Context) -> Slice:
    usual = context.whole.splits["train"] or context.whole.splits["test"]
    far, near = np.percentile([example.distance for example in usual], [_FAR, _NEAR])
    distances = np.array([example.distance for example in context.corpus.splits["test"]])
    return Slice(distances > far, distances <= near)


_SLICERS = {
    "misleading_names": _misleading_names,
    "unseen_names": _unseen_names,
    "other_pairs": _other_pairs,
    "reversed": _reversed,
    "far_apart": _far_apart,
}


def hard_slices(subject: Subject) -> Iterator[Finding | Outcome]:
    """Compare the two sides of each slice on the positives, and on the negatives.

    F1 itself cannot be compared, since it follows a side's share of positives.
    """
    is_positive = subject.compared_gold != subject.corpus.info.negative_label
    is_answered = subject.is_answered(subject.answers)
    for name, slicer in _SLICERS.items():
        if (whole := subject.context.shared(slicer)) is None:
            continue
        answered = whole.among(is_answered)
        found = [
            *_compare(subject, name, answered.among(is_positive), metrics.ON_POSITIVES),
            *_compare(subject, name, answered.among(~is_positive), metrics.ON_NEGATIVES),
        ]
        if found:
            yield from found
            yield Outcome(hard_slices={name: np.flatnonzero(whole.is_hard).tolist()})
        if found and answered.among(is_positive).smaller_side >= _FEWEST_EXAMPLES:
            yield _micro_f1(subject, metrics.F1_HARD.at(name), answered.is_hard)
            yield _micro_f1(subject, metrics.F1_EASY.at(name), answered.is_easy)


def _micro_f1(subject: Subject, metric: Metric, among: np.ndarray) -> Finding:
    """Return the micro F1, since a relation with a single example could decide a macro F1."""
    context, micro = subject.context, Scoring("micro", subject.corpus.info.negative_label)
    kept = [gold if is_in else None for gold, is_in in zip(context.gold, among, strict=True)]
    f1 = context.test.relation_score(micro, kept, subject.answers.labels).f1
    return subject.finding(RELATION, metric, f1, n=int(among.sum()))


def _compare(
    subject: Subject, name: str, sides: Slice, measure: metrics.SliceMeasure
) -> Iterator[Finding]:
    gold, answers = subject.compared_gold, np.array(subject.answers.labels, object)
    relations = np.unique([relation_of(label) for label in gold], return_inverse=True)[1]
    on_both = np.intersect1d(relations[sides.is_hard], relations[sides.is_easy])
    size = sides.among(np.isin(relations, on_both)).smaller_side
    if size < _FEWEST_EXAMPLES:
        return
    is_wrong = gold != answers
    errors = [100 * subject.mean(np.where(side, is_wrong, np.nan)) for side in sides]
    for metric, side, rate in zip((measure.hard, measure.easy), sides, errors, strict=True):
        shown = 100 - rate if measure == metrics.ON_POSITIVES else rate
        yield subject.finding(RELATION, metric.at(name), shown, n=int(side.sum()))
    gap = _gap_within_relations(subject, sides, relations, is_wrong)
    yield subject.finding(name, measure.gap, gap, n=size)
    # Closing the gap would mend this share of the hard side's errors.
    share = np.clip(gap / np.maximum(errors[0], 1e-9), 0, 1)
    cost = share * subject.gain_from(np.where(sides.is_hard, gold, answers))
    yield subject.finding(name, measure.cost, cost)


def _gap_within_relations(
    subject: Subject, sides: Slice, relations: np.ndarray, is_wrong: np.ndarray
) -> np.ndarray:
    """Return the draws of Mantel and Haenszel's difference between the sides' rates of errors.

    A side would otherwise seem hard because it holds more of a hard relation.
    """
    groups = [np.where(side, relations, NO_LABEL) for side in sides]
    totals, count = subject.context.test.totals, relations.max() + 1
    hard, easy = (totals(each, count) for each in groups)
    hard_errors, easy_errors = (totals(each, count, is_wrong) for each in groups)
    both = np.maximum(hard + easy, 1)
    excess = ((hard_errors * easy - easy_errors * hard) / both).sum(axis=0)
    with np.errstate(invalid="ignore"):  # a resample with no relation on both sides
        return 100 * excess / (hard * easy / both).sum(axis=0)
