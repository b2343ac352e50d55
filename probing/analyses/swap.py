"""Does the classifier use a property? Give the vector another value of it, and classify again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special
from scipy.sparse.csgraph import connected_components

from probing.audit.analysis import Keeping, built_in_analysis
from probing.audit.subject import Subject
from probing.probes.linear import NO_LABEL, Targets
from probing.results import RELATION, metrics
from probing.results.intervals import Estimate
from probing.results.outcome import Finding
from probing.results.records import Note
from probing.sources.model import Answers
from relex.corpus import Corpus
from relex.progress import progress

SHUFFLES = 20
# The relation fixes a property when shuffles within it change under this share of the labels
# that a free shuffle would.
_FIXED_BELOW = 0.01

# Each test example is swapped to at most this many other values of the property.
VALUES = 4
_DEV_SHUFFLES = 10
_NAMED_CORRELATION = 0.2
_MAX_LOG_TEMPERATURE = 3.0
_VALUES_AT_ONCE = 2**22


class WithinRelation:
    """This regresses the vectors on the relation and a property together, by least squares.

    Following Frisch, Waugh and Lovell, it takes each relation's means out of both sides, and
    regresses what is left. Codes count from 0.
    """

    def __init__(self, vectors: np.ndarray, relations: np.ndarray) -> None:
        self._relations = _one_hot(relations, relations.max() + 1)
        self._sizes = np.bincount(relations)
        self._residuals = np.array(vectors, np.float32)
        for relation in range(len(self._sizes)):
            rows = relations == relation
            self._residuals[rows] -= self._residuals[rows].mean(axis=0, dtype=np.float64)

    def _products(self, one: sparse.csr_array, other: sparse.csr_array) -> np.ndarray:
        """Return the inner products of two properties' indicators, centred in each relation."""
        ours, theirs = ((each @ self._relations.T).toarray().astype(float) for each in (one, other))
        return (one @ other.T).toarray() - (ours / self._sizes) @ theirs.T

    def places(self, codes: np.ndarray, size: int) -> np.ndarray:
        """Return a vector for each class. Only differences within one group have a meaning."""
        classes = _one_hot(codes, size)
        inverse = np.linalg.pinv(self._products(classes, classes), rtol=1e-9, hermitian=True)
        return (inverse @ (classes @ self._residuals)).astype(np.float32)

    def groups(self, codes: np.ndarray, size: int) -> np.ndarray:
        """Return each class's group. Classes share a group if a chain of relations links them."""
        counts = _one_hot(codes, size) @ self._relations.T
        return connected_components(counts @ counts.T, directed=False)[1]

    def correlation(self, codes: np.ndarray, other_codes: np.ndarray) -> float:
        """Return the root of the share of one property's variance that the other explains."""
        one, other = (_one_hot(each, each.max() + 1) for each in (codes, other_codes))
        shared, total = self._products(one, other), np.trace(self._products(one, one))
        inverse = np.linalg.pinv(self._products(other, other), rtol=1e-9, hermitian=True)
        explained = np.trace(shared @ inverse @ shared.T)
        return float(np.sqrt(np.clip(explained / total, 0, 1))) if total > 1e-6 else 0.0


def relation_codes(corpus: Corpus, split: str) -> np.ndarray:
    names = [str(example.label) for example in corpus.splits[split]]
    return np.unique(names, return_inverse=True)[1]


def shuffled_within(
    codes: np.ndarray, groups: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    shuffled = np.empty_like(codes)
    at_random = np.lexsort((generator.random(len(codes)), groups))
    shuffled[np.argsort(groups, kind="stable")] = codes[at_random]
    return shuffled


def shuffles_of(codes: np.ndarray, relations: np.ndarray, seed: int) -> list[np.ndarray]:
    generator = np.random.default_rng(seed)
    return [shuffled_within(codes, relations, generator) for _ in range(SHUFFLES)]


def is_fixed(codes: np.ndarray, shuffles: Sequence[np.ndarray]) -> bool:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return bool(np.mean(np.array(shuffles) != codes) < _FIXED_BELOW * (1 - shares @ shares))


def _one_hot(codes: np.ndarray, size: int) -> sparse.csr_array:
    """Return an indicator matrix of shape (classes, rows)."""
    ones = np.ones(len(codes), np.float32)
    return sparse.csr_array((ones, (codes, np.arange(len(codes)))), shape=(size, len(codes)))


class _Head:
    """This gives the frozen head's probability of the gold label, at a temperature fit on dev."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._column = {label: at for at, label in enumerate(subject.model.labels or ())}
        dev = subject.classify(subject.raw["dev"])
        self.temperature = None if dev.probabilities is None else self._fit(dev.probabilities)

    def _fit(self, probabilities: np.ndarray) -> float:
        gold = self._columns([str(each.label) for each in self._subject.corpus.splits["dev"]])
        rows = np.flatnonzero(gold != NO_LABEL)
        logits = _logits(probabilities[rows])

        def loss(log_temperature: float) -> float:
            logs = special.log_softmax(logits / np.exp(log_temperature), axis=1)
            return -float(logs[np.arange(len(rows)), gold[rows]].sum())

        bounds = (-_MAX_LOG_TEMPERATURE, _MAX_LOG_TEMPERATURE)
        return float(np.exp(optimize.minimize_scalar(loss, bounds=bounds).x)) if len(rows) else 1.0

    def _columns(self, labels: Sequence[str]) -> np.ndarray:
        return np.array([self._column.get(label, NO_LABEL) for label in labels])

    def chance_of(self, gold: Sequence[str], answers: Answers) -> np.ndarray:
        """Return each gold label's probability in percent, or 0 or 100 if there are only labels."""
        if answers.probabilities is None or self.temperature is None:
            return 100.0 * (np.array(answers.labels, object) == np.array(gold, object))
        chances = special.softmax(_logits(answers.probabilities) / self.temperature, axis=1)
        columns = self._columns(gold)
        return 100 * np.where(columns == NO_LABEL, 0, chances[np.arange(len(gold)), columns])


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities.astype(float), 1e-300))


class _Swaps(NamedTuple):
    """Each swap moves the test example in one row from its `old` class to a `new` one."""

    rows: np.ndarray
    old: np.ndarray
    new: np.ndarray

    def where(self, kept: np.ndarray) -> "_Swaps":
        return _Swaps(self.rows[kept], self.old[kept], self.new[kept])


class _Loss(NamedTuple):
    """Both fields are arrays of draws, in points."""

    probability: np.ndarray
    f1: np.ndarray


class _FittedSplit(NamedTuple):
    relations: np.ndarray
    fit: WithinRelation

    @classmethod
    def of(cls, subject: Subject, split: str) -> "_FittedSplit":
        relations = relation_codes(subject.corpus, split)
        return cls(relations, WithinRelation(subject.raw[split], relations))


class _SwapsOnTest:
    """This scores one property's swaps on test, under any estimate of where its classes lie."""

    def __init__(self, subject: Subject, head: _Head, swaps: _Swaps) -> None:
        self._subject, self._head, self.swaps = subject, head, swaps
        self._resampled = subject.context.test.at(swaps.rows)
        self._gold = [str(subject.corpus.splits["test"][row].label) for row in swaps.rows]
        self._vectors = np.asarray(subject.raw["test"], np.float32)
        self.size = len(set(swaps.rows))
        self._intact = self._score(None)

    def where(self, kept: np.ndarray) -> "_SwapsOnTest":
        if kept.all():
            return self
        return _SwapsOnTest(self._subject, self._head, self.swaps.where(kept))

    def drops(
        self, places: np.ndarray, by_chance: Iterable[np.ndarray]
    ) -> tuple[Estimate, Estimate]:
        """Return the drops in probability and in F1, beyond those that shuffled classes give."""
        real, nulls = self.loss(places), list(map(self.loss, by_chance))
        return (
            Estimate.beyond(real.probability, np.array([e.probability for e in nulls]), self.size),
            Estimate.beyond(real.f1, np.array([each.f1 for each in nulls]), self.size),
        )

    def loss(self, places: np.ndarray, generator: np.random.Generator | None = None) -> _Loss:
        """Return the loss from the swaps. A `generator` turns each move in a random direction."""
        moved = self._score(places, generator)
        return _Loss(self._intact.probability - moved.probability, self._intact.f1 - moved.f1)

    def _score(
        self, places: np.ndarray | None, generator: np.random.Generator | None = None
    ) -> _Loss:
        parts, step = [], max(1, _VALUES_AT_ONCE // self._vectors.shape[1])
        for start in range(0, len(self._gold), step):
            rows, old, new = (each[start : start + step] for each in self.swaps)
            vectors = self._vectors[rows]
            if places is not None:
                moves = places[new] - places[old]
                vectors += moves if generator is None else _turned(moves, generator)
            parts.append(self._subject.classify(vectors))
        answers, scoring = Answers.joined(parts), self._subject.corpus.info.scoring
        all_gold = [self._subject.context.gold[row] for row in self.swaps.rows]
        return _Loss(
            self._resampled.mean(self._head.chance_of(self._gold, answers)),
            self._resampled.relation_score(scoring, all_gold, answers.labels).f1,
        )


def _turned(moves: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    directions = generator.standard_normal(moves.shape, np.float32)
    lengths = np.linalg.norm(moves, axis=1) / np.linalg.norm(directions, axis=1)
    return directions * lengths[:, None]


def _codes(targets: Targets, split: str) -> np.ndarray:
    """Return the class codes, with one extra class for examples that have no class of train."""
    codes = targets.codes[split]
    return np.where((codes == NO_LABEL) | (codes >= targets.known), targets.known, codes)


def _draw(targets: Targets, groups: np.ndarray, generator: np.random.Generator) -> _Swaps:
    """Draw for each test example other classes of its group, uniformly and without repeats."""
    codes, known = _codes(targets, "test"), np.arange(targets.known)
    parts = [np.empty((3, 0), int)]
    for old in known:
        rows, others = (
            np.flatnonzero(codes == old),
            known[(groups[known] == groups[old]) & (known != old)],
        )
        new = generator.permuted(np.tile(others, (len(rows), 1)), axis=1)[:, :VALUES]
        parts.append(np.stack([rows.repeat(new.shape[1]), np.full(new.size, old), new.ravel()]))
    return _Swaps(*np.hstack(parts))


def _answers_of_head(subject: Subject) -> object:
    """Return the answers that key a stored swap, since a user's fingerprint may miss the head."""
    labels, probabilities = subject.classify(subject.raw["test"])
    return labels if probabilities is None else probabilities.round(4).tolist()


@built_in_analysis(
    "swap",
    needs=["encode", "head"],
    metrics=metrics.OF_SWAP,
    keeping=Keeping(is_by_task=False, inputs=_answers_of_head),
)
def analyse(subject: Subject) -> Iterator[Finding | Note]:
    context = subject.context
    if not context.targets:
        return
    head, seed = _Head(subject), context.settings.seed
    if head.temperature is None:
        yield Note.detail("its head gives only labels, so the swap counts points of accuracy")
    else:
        size = len(subject.raw["dev"])
        yield subject.finding(RELATION, metrics.TEMPERATURE, head.temperature, n=size)
    train, dev = _FittedSplit.of(subject, "train"), _FittedSplit.of(subject, "dev")
    incomplete, unsteady = [], []
    for task, targets in progress(context.targets.items(), "swapping"):
        generator, classes = np.random.default_rng(seed), targets.known + 1
        codes = _codes(targets, "train")
        shuffles = shuffles_of(codes, train.relations, seed)
        swaps = _draw(targets, train.fit.groups(codes, classes), generator)
        if is_fixed(codes, shuffles):
            yield Note.untestable("the relation fixes it", task)
            continue
        if not len(swaps.rows):
            yield Note.untestable("no test example has a value that train can compare", task)
            continue
        trial = _SwapsOnTest(subject, head, swaps)
        if left_out := context.size(task) - trial.size:
            incomplete.append(f"{left_out:,} for {task}")
        places = train.fit.places(codes, classes)
        drop, f1_drop = trial.drops(places, (train.fit.places(each, classes) for each in shuffles))
        yield Finding(task, metrics.SWAP_DROP, drop)
        yield Finding(task, metrics.SWAP_F1_DROP, f1_drop)
        at_random = trial.loss(places, generator).probability
        yield subject.finding(task, metrics.RANDOM_MOVE_DROP, at_random, n=trial.size)
        if (dev_drop := _drop_fitted_on_dev(trial, targets, dev, seed)) is not None:
            yield Finding(task, metrics.SWAP_DROP_DEV, dev_drop)
            if drop.is_apart_from(dev_drop):
                unsteady.append(f"{task} ({dev_drop.value:.1f}, against {drop.value:.1f})")
        yield from _correlations(subject, task, train.fit)
    yield from _doubts(incomplete, unsteady)


def _drop_fitted_on_dev(
    trial: _SwapsOnTest, targets: Targets, dev: _FittedSplit, seed: int
) -> Estimate | None:
    """Repeat the swaps with places estimated on dev, to show whether the fit matters.

    Only swaps between classes that dev can compare are used. Return None if there are none.
    """
    codes, classes = _codes(targets, "dev"), targets.known + 1
    groups = dev.fit.groups(codes, classes)
    is_comparable = groups[trial.swaps.old] == groups[trial.swaps.new]
    if not is_comparable.any():
        return None
    shuffles = shuffles_of(codes, dev.relations, seed)[:_DEV_SHUFFLES]
    by_chance = (dev.fit.places(each, classes) for each in shuffles)
    drop, _ = trial.where(is_comparable).drops(dev.fit.places(codes, classes), by_chance)
    return drop


def _correlations(subject: Subject, task: str, fit: WithinRelation) -> Iterator[Finding]:
    """Yield the correlations with the other properties that a swap of this one may move too."""
    targets = subject.context.targets
    codes = _codes(targets[task], "train")
    for other in (name for name in targets if name != task):
        correlation = fit.correlation(codes, _codes(targets[other], "train"))
        if correlation >= _NAMED_CORRELATION:
            yield subject.finding(
                task, metrics.PROPERTY_CORRELATION, correlation, other, len(codes)
            )


def _doubts(incomplete: Sequence[str], unsteady: Sequence[str]) -> Iterator[Note]:
    if incomplete:
        yield Note.detail(
            "the swap leaves out test examples whose value train cannot set against another: "
            + ", ".join(incomplete)
        )
    if unsteady:
        yield Note.detail(f"fitted on dev, the swap gives another drop for {', '.join(unsteady)}")
