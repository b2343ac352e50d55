"""What goes wrong on real sentences? This reads only the answers on test and dev."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from probing.analyses import slices
from probing.audit import planning
from probing.audit.analysis import built_in_analysis
from probing.audit.failed_answers import Failures
from probing.audit.planning import Plan, Planner, Request
from probing.audit.subject import Context, Subject
from probing.results import RELATION, csv_files, metrics
from probing.results.intervals import NO_LABEL, Estimate, Z
from probing.results.outcome import Finding, Outcome
from probing.results.records import Confusion, Curves, Note, Point
from probing.sources.model import Answers
from relex.corpus.overlap import is_in_train
from relex.edits.applying import sampling_order
from relex.edits.inverse_labels import declared_inverses
from relex.models.thresholds import Choices
from relex.scoring import gold_of, label_to_compare, labels_in
from relex.text.markers import tagged

ERRORS = "errors"
_BINS = 15
_POINTS_OF_A_CURVE = 60
_TINY = 1e-300
# A gold label is a suspect if the model finds its own answer this many times as probable.
_SUSPECT_ODDS = 1000


def dev_streams(plan: Plan) -> Iterator[Iterable[Request]]:
    """Request the dev examples, which are needed only to choose the threshold."""
    dev, negative = plan.corpus.splits["dev"], plan.corpus.info.negative_label
    order = sampling_order(dev, plan.settings.seed) if negative else []
    yield (
        Request(
            planning.turn_of_dev(rank, len(order)),
            (dev[row],),
            row,
            is_plain=True,
            is_for=lambda source: source.may_give_probabilities,
        )
        for rank, row in enumerate(order)
    )


_PLANNER = Planner(dev_streams, lambda corpus: len(corpus.splits["dev"]))


@built_in_analysis(ERRORS, needs=["answers"], metrics=metrics.OF_ERRORS, planner=_PLANNER)
def analyse(subject: Subject) -> Iterator[Finding | Note | Outcome]:
    if subject.failures.are_many:
        yield from subject.failures.notes("the analysis of its errors")
        return
    gold, answers = subject.compared_gold, np.array(subject.answers.labels, object)
    is_answered = subject.is_answered(subject.answers)
    yield from _by_relation(subject)
    kinds = np.array(
        [
            kind_of(subject.context, *pair) if is_label else ""
            for *pair, is_label in zip(gold, answers, is_answered, strict=True)
        ]
    )
    for kind in metrics.KINDS_OF_ERROR:
        if (is_kind := kinds == kind).any():
            gain = subject.gain_from(np.where(is_kind, gold, answers))
            yield subject.finding(RELATION, metrics.F1_LOST.at(kind), gain, n=int(is_kind.sum()))
    yield Outcome(confusions=_confusions(subject))
    yield from slices.hard_slices(subject)
    yield from confidence_findings(subject)


def kind_of(context: Context, gold: str, answer: str) -> str:
    """Return one of `KINDS_OF_ERROR`, or an empty string for a right answer."""
    negative = context.corpus.info.negative_label
    if answer == gold:
        return ""
    if negative in (answer, gold):
        return metrics.MISSED if answer == negative else metrics.INVENTED
    is_inverse = context.shared(_inverses).get(gold) == answer
    return metrics.REVERSED if is_inverse else metrics.CONFUSED


def confidence_findings(subject: Subject) -> Iterator[Finding | Note | Outcome]:
    probabilities, labels = subject.answers.probabilities, subject.model.labels
    if probabilities is None or labels is None:
        yield Note.detail(
            "no threshold, calibration or suspect labels: they need probabilities with every answer"
        )
        return
    rows = np.flatnonzero(subject.is_answered(subject.answers))
    gold = [subject.context.gold[row] for row in rows]
    error, calibration = _calibration(subject, rows)
    yield Finding(RELATION, metrics.CALIBRATION_ERROR, error)
    suspects = csv_files.make_table(
        csv_files.SUSPECTS, _suspects(subject, rows, probabilities, labels)
    )
    yield Outcome(tables={csv_files.SUSPECTS: suspects})
    negative, curve = subject.corpus.info.negative_label, []
    if negative in labels and len(labels) > 1:
        choices = Choices.of(probabilities[rows], labels, str(negative))
        score = choices.sweep(gold, subject.corpus.info.scoring)[1]
        # Start at the first answer, since precision is not defined without any.
        shown = np.unique(np.linspace(1, len(score.f1) - 1, _POINTS_OF_A_CURVE).astype(int))
        # Before its peak, precision is low only because some relations have no answer yet.
        shown = shown[score.precision[shown].argmax() :]
        curve = [Point(x=score.recall[at], y=score.precision[at]) for at in shown]
        yield from _threshold(subject, rows, choices)
    yield Outcome(curves=Curves(precision_by_recall=curve, accuracy_by_confidence=calibration))


def _threshold(subject: Subject, rows: np.ndarray, on_test: Choices) -> Iterator[Finding | Note]:
    dev = subject.corpus.splits["dev"]
    size = len(dev)
    allowed = sorted(request.item for request in subject.context.plan.granted[ERRORS])
    # A model that was trained on another corpus may have met this one's dev.
    if (train := subject.own_train()) and train is not subject.context.whole.splits["train"]:
        is_seen = is_in_train(dev, train)
        if not (allowed := [row for row in allowed if not is_seen[row]]) and dev:
            yield Note.detail("no threshold: it was trained on this corpus's dev")
            return
        size -= sum(is_seen)
    if not dev or len(allowed) < min(size, planning.FEWEST_OF_DEV):
        reason = "the budget allows too little of dev" if dev else "it is chosen on a dev split"
        yield Note.detail(f"no threshold: {reason}")
        return
    answers = subject.answers_on("dev", allowed)
    failures = Failures.among(subject.asker, answers)
    yield from failures.notes("the threshold")
    if failures.are_many:
        return
    if answers.probabilities is None:
        yield Note.detail("no threshold: its answers on dev have no probabilities")
        return
    kept = np.flatnonzero(subject.is_answered(answers))
    labels = subject.model.labels or ()
    on_dev = Choices.of(answers.probabilities[kept], labels, on_test.negative_label)
    gold = [gold_of(dev[allowed[at]]) for at in kept]
    threshold = on_dev.best_threshold(gold, subject.corpus.info.scoring)
    tuned = np.array(subject.answers.labels, object)
    tuned[rows] = on_test.answers(threshold)
    yield subject.finding(RELATION, metrics.THRESHOLD, threshold, n=len(kept))
    yield subject.finding(
        RELATION, metrics.TUNED_F1, subject.context.relation_score(tuned.tolist()).f1
    )
    yield subject.finding(RELATION, metrics.TUNED_GAIN, subject.gain_from(tuned))


def _calibration(subject: Subject, rows: np.ndarray) -> tuple[Estimate, list[Point]]:
    """Return the expected calibration error, and each bin's confidence and accuracy."""
    answers: Answers = subject.answers.at(rows)
    column = {label: at for at, label in enumerate(subject.model.labels or ())}
    chosen = np.array([column.get(label, NO_LABEL) for label in answers.labels], int)
    given = np.asarray(answers.probabilities)[np.arange(len(rows)), chosen]
    confidence = np.where(chosen == NO_LABEL, 0, given)
    is_right = np.array(answers.labels, object) == subject.compared_gold[rows]
    bins = np.clip(np.ceil(confidence * _BINS).astype(int) - 1, 0, _BINS - 1)
    resampled = subject.context.test.at(rows)
    sizes, sure, right = (resampled.totals(bins, _BINS, v) for v in (None, confidence, is_right))
    with np.errstate(invalid="ignore"):  # a resample with no answer
        plain = 100 * np.abs(sure - right).sum(axis=0) / sizes.sum(axis=0)
    # A bin's variance is that of a calibrated model, or more if a sentence's pairs err together.
    by_sentence = np.zeros((_BINS, resampled.sentence_of.max() + 1))
    np.add.at(by_sentence, (bins, resampled.sentence_of), confidence - is_right)
    if_calibrated = np.bincount(bins, confidence * (1 - confidence), _BINS)
    variances = np.maximum(if_calibrated, (by_sentence**2).sum(axis=1))
    error = _beyond_chance(plain, 100 * np.sqrt(variances) / len(rows), len(rows))
    points = [
        Point(x=100 * sure[at, 0] / size, y=100 * right[at, 0] / size, n=int(size))
        for at, size in enumerate(sizes[:, 0])
        if size
    ]
    return error, points


def _beyond_chance(plain: np.ndarray, deviations: np.ndarray, size: int) -> Estimate:
    """Return the calibration error without the part that a calibrated model gets by chance.

    `plain` holds the draws of the uncorrected error. `deviations` holds the standard deviation of
    each bin's part in it.
    """
    # These are the mean and the deviation of a sum of half-normal variables.
    chance = np.sqrt(2 / np.pi) * deviations.sum()
    spread = np.sqrt((1 - 2 / np.pi) * (deviations**2).sum())
    value = float(np.sqrt(max(plain[0] ** 2 - chance**2, 0)))
    if len(plain) == 1:
        return Estimate(value, n=size)
    low = float(max(plain[0] - chance - Z * spread, 0))
    return Estimate(value, low, float(plain[0] + Z * np.nanstd(plain[1:])), size)


def _suspects(
    subject: Subject, rows: np.ndarray, probabilities: np.ndarray, labels: Sequence[str]
) -> Iterator[tuple[object, ...]]:
    """Yield the test examples whose gold label is probably wrong, the most doubted first.

    The margin is a log ratio, since a sure model's differences would all round to -1. A model that
    is always sure of itself must be as sure as it usually is when that answer is right.
    """
    test, column = subject.corpus.splits["test"], {label: at for at, label in enumerate(labels)}
    logs = np.log(np.maximum(probabilities, _TINY))
    margins = {}
    for row in rows.tolist():
        if known := [column[x] for x in labels_in(subject.context.gold[row]) if x in column]:
            margins[row] = float(logs[row, known].max() - logs[row].max())
    answers, leads = logs.argmax(axis=1), np.ptp(np.sort(logs, axis=1)[:, -2:], axis=1)
    right = np.array([row for row in margins if margins[row] == 0], int)
    least = np.full(len(labels), np.log(_SUSPECT_ODDS))
    for answer in np.unique(answers[right]):
        least[answer] = max(least[answer], np.median(leads[right[answers[right] == answer]]))
    doubted = (row for row in margins if -margins[row] >= least[answers[row]])
    for row in sorted(doubted, key=margins.__getitem__):
        each, suggested = test[row], labels[answers[row]]
        yield each.id, row, round(margins[row], 3), each.label, suggested, tagged(each)


def _inverses(context: Context) -> dict[str, str]:
    return declared_inverses(context.whole)


def _by_relation(subject: Subject) -> Iterator[Finding]:
    gold, answers = subject.context.gold, subject.answers.labels
    sizes = Counter(label for each in gold for label in labels_in(each))
    labels = sorted({*sizes, *filter(subject.asker.is_label, answers)})
    score = subject.context.test.by_label(labels, gold, answers)
    for metric, draws, counts in (
        (metrics.PRECISION_BY_RELATION, score.precision, Counter(answers)),
        (metrics.RECALL_BY_RELATION, score.recall, sizes),
        (metrics.F1_BY_RELATION, score.f1, sizes),
    ):
        for at, label in enumerate(labels):
            yield subject.finding(RELATION, metric.at(label), draws[at], n=counts[label])


def _confusions(subject: Subject) -> tuple[Confusion, ...]:
    """Return the pairs of a gold label and an answer, with the costliest first."""
    scoring = subject.corpus.info.scoring
    pairs = Counter(zip(subject.context.gold, subject.answers.labels, strict=True))
    cells = defaultdict(list)
    for gold, answer in pairs:
        if subject.asker.is_label(answer):
            cells[label_to_compare(gold, answer), answer].append(gold)
    f1, found = scoring(pairs).f1, []
    for (truth, answer), golds in sorted(cells.items()):
        mended = pairs.copy()
        for gold in golds:
            mended[gold, answer] -= pairs[gold, answer]
            mended[gold, truth] += pairs[gold, answer]
        count = sum(pairs[gold, answer] for gold in golds)
        kind = kind_of(subject.context, truth, answer) or None
        cost = scoring(mended).f1 - f1
        found.append(Confusion(gold=truth, predicted=answer, count=count, kind=kind, cost=cost))
    return tuple(sorted(found, key=lambda each: -each.cost))
