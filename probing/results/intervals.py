"""Compute intervals. Whole sentences are resampled, since their pairs are not independent.

A statistic is an array of *draws*: its value on the data, then its value on each resample. All
statistics share the resamples, so the difference of two is a paired difference.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from relex.scoring import Gold, PairCounts, Score, Scoring, labels_in

RESAMPLES = 1000
# The code of an example that is left out.
NO_LABEL = -1
_DRAWS_AT_ONCE = 100

# Half of a 95% interval, in standard errors.
Z = float(special.ndtri(0.975))

Draws = Sequence[float] | np.ndarray


class Estimate(NamedTuple):
    """An estimate is a value with its 95% interval. `p` is two-sided, against a true value of 0.

    `floor` is the part of the interval's half-width that no number of test sentences would remove.
    """

    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None
    p: float | None = None
    floor: float = 0.0

    def is_apart_from(self, other: "Estimate") -> bool:
        if self.low is None or self.high is None or other.low is None or other.high is None:
            return False
        return self.high < other.low or other.high < self.low

    def bounded(self, lowest: float, highest: float, examples: float) -> "Estimate":
        """Keep the interval within the possible values, and as wide as so few examples require.

        Resampling shows no spread among examples that all agree. But a sample can miss a whole
        kind of example, on which the figure might be at its lowest or its highest.
        """
        value, examples = self.value, max(examples, 1)
        if self.low is None or self.high is None or not lowest <= value <= highest:
            return self
        missed = 1 - 0.025 ** (1 / examples)  # the largest share, by Clopper and Pearson
        low = max(lowest, min(self.low, value - missed * (value - lowest)))
        high = min(highest, max(self.high, value + missed * (highest - value)))
        # A true value of zero needs this share of examples at the far end, all of them missed.
        needed = value and value / (value - (lowest if value > 0 else highest))
        chance = min(1.0, max(self.p or 0.0, 2 * (1 - needed) ** examples))
        return self._replace(low=low, high=high, p=chance)

    def negated(self) -> "Estimate":
        if self.low is None or self.high is None:
            return self._replace(value=-self.value)
        return self._replace(value=-self.value, low=-self.high, high=-self.low)

    @classmethod
    def of(cls, draws: np.ndarray, n: int | None) -> "Estimate":
        """Return the first draw, with a percentile interval from the other draws."""
        value, resampled = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
        if not len(resampled):
            return cls(value, n=n)
        low, high = map(float, np.percentile(resampled, [2.5, 97.5]))
        return cls(value, low, high, n, cls.student(value, n, float(resampled.var())).p)

    @classmethod
    def student(
        cls, value: float, n: int | None, variance: float, spread: float = 0.0, freedom: float = 1
    ) -> "Estimate":
        """Return a t interval for a known `variance` plus an estimated one, the `spread`."""
        total = variance + spread
        if not total:
            return cls(value, value, value, n, float(value == 0))
        # Welch and Satterthwaite's degrees of freedom.
        degrees, error = freedom / max((spread / total) ** 2, 1e-9), total**0.5
        reach = float(special.stdtrit(degrees, 0.975)) * error
        chance = 2 * float(special.stdtr(degrees, -abs(value) / error))
        floor = min(reach, float(special.stdtrit(freedom, 0.975)) * spread**0.5)
        return cls(value, value - reach, value + reach, n, chance, floor)

    @classmethod
    def beyond(cls, real: np.ndarray, nulls: np.ndarray, n: int) -> "Estimate":
        """Estimate an effect minus the mean of its `nulls`, each of which is a row of draws.

        If there is no effect, the real one is one more null, so the interval holds their spread
        too.
        """
        excess = real - nulls.mean(axis=0)
        spread = float(nulls[:, 0].var(ddof=1)) * (1 + 1 / len(nulls))
        variance = float(np.nanvar(excess[1:]))
        return cls.student(float(excess[0]), n, variance, spread, len(nulls) - 1)

    @classmethod
    def between_seeds(
        cls, ones: Sequence[Draws], others: Sequence[Draws], n: int | None
    ) -> "Estimate":
        """Estimate the difference of two models' means. Each has draws for each training seed."""
        size = min(map(len, (*ones, *others)))  # a job without intervals has one draw
        ours, theirs = (np.array([each[:size] for each in seeds]) for seeds in (ones, others))
        draws = ours.mean(axis=0) - theirs.mean(axis=0)
        varied = [each[:, 0] for each in (ours, theirs) if len(each) > 1]
        spreads = np.array([each.var(ddof=1) / len(each) for each in varied])
        if len(draws) == 1 or not spreads.any():
            return cls.of(draws, n)
        freedom = spreads.sum() ** 2 / (spreads**2 / [len(each) - 1 for each in varied]).sum()
        variance = float(np.nanvar(draws[1:]))
        return cls.student(float(draws[0]), n, variance, float(spreads.sum()), float(freedom))

    @classmethod
    def across_seeds(cls, runs: Sequence["Estimate"]) -> "Estimate":
        """Estimate the mean over seeds.

        The seeds share one test set, so its variance does not shrink with their number.
        """
        if len(runs) == 1:
            return runs[0]
        values = np.array([run.value for run in runs])
        widths = [
            run.high - run.low for run in runs if run.low is not None and run.high is not None
        ]
        if len(widths) < len(runs):
            return cls(float(values.mean()), n=runs[0].n)
        test = float(np.mean((np.array(widths) / (2 * Z)) ** 2))
        seeds = float(values.var(ddof=1)) / len(runs)
        mean = cls.student(float(values.mean()), runs[0].n, test, seeds, len(runs) - 1)
        return mean._replace(floor=max(mean.floor, *(run.floor for run in runs)))


class Bootstrap:
    def __init__(self, sentence_ids: Sequence[str], resamples: int, seed: int) -> None:
        names, self.sentence_of = np.unique(sentence_ids, return_inverse=True)
        self._weights: np.ndarray | None = None
        size, generator = len(names), np.random.default_rng(seed)
        # How often each draw holds each sentence.
        self._times = np.ones((resamples + 1, size), np.uint8)
        for draw in self._times[1:]:
            draw[:] = np.bincount(generator.integers(size, size=size), minlength=size)

    def at(
        self, rows: Sequence[int] | np.ndarray, weights: np.ndarray | None = None
    ) -> "Bootstrap":
        """Return the same resamples for values that belong to these rows, which may repeat.

        With `weights`, each value stands for that many examples, which must be 1 or more.
        """
        selection = copy.copy(self)
        selection._weights = weights  # noqa: SLF001
        selection.sentence_of = self.sentence_of[np.asarray(rows, int)]
        return selection

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Return the draws of the mean. NaN leaves an example out."""
        groups = np.where(np.isnan(values), NO_LABEL, 0)
        with np.errstate(invalid="ignore"):  # a resample with none of the examples
            return self.totals(groups, 1, values)[0] / self.totals(groups, 1)[0]

    def totals(self, groups: np.ndarray, size: int, values: np.ndarray | None = None) -> np.ndarray:
        """Count each group's examples, or sum their `values`. The shape is (size, draws)."""
        kept = groups != NO_LABEL
        amounts = np.ones(kept.sum()) if values is None else values[kept].astype(float)
        if self._weights is not None:
            amounts *= self._weights[kept]
        places = (groups[kept], self.sentence_of[kept])
        by_sentence = sparse.csr_array((amounts, places), shape=(size, self._times.shape[1]))
        parts = np.split(self._times, range(_DRAWS_AT_ONCE, len(self._times), _DRAWS_AT_ONCE))
        return np.hstack([by_sentence @ part.T for part in parts])

    def accuracy(self, gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        misses, hits = self.totals(np.where(gold == NO_LABEL, NO_LABEL, gold == predicted), 2)
        with np.errstate(invalid="ignore"):  # a resample with no labelled example
            return 100 * hits / (hits + misses)

    def balanced_accuracy(self, gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the draws of the mean recall of the classes that the gold labels hold."""
        groups = np.where(gold == NO_LABEL, NO_LABEL, 2 * gold + (gold == predicted))
        totals = self.totals(groups, 2 * (gold.max() + 1))
        hits, sizes = totals[1::2], totals[1::2] + totals[::2]
        with np.errstate(invalid="ignore"):
            return 100 * (hits / np.maximum(sizes, 1)).sum(axis=0) / (sizes > 0).sum(axis=0)

    def by_label(
        self, labels: Sequence[str], gold: Sequence[Gold], predicted: Sequence[str]
    ) -> Score:
        """Return precision, recall and F1, each of shape (labels, draws).

        With nothing to divide by, the value on the data is 0, as in scikit-learn.
        """
        number = {label: at for at, label in enumerate(labels)}
        hits, sizes, given = np.zeros((3, len(labels), len(self._times)))
        for (truths, guess), count in self._pair_counts(gold, predicted).items():
            if guess in number:
                given[number[guess]] += count
                hits[number[guess]] += count * (guess in labels_in(truths))
            for truth in labels_in(truths):
                if truth in number:
                    sizes[number[truth]] += count
        with np.errstate(invalid="ignore"):  # a resample without the label
            scores = [100 * hits / totals for totals in (given, sizes, (given + sizes) / 2)]
        for draws in scores:
            draws[:, 0] = np.nan_to_num(draws[:, 0])
        return Score(*scores)

    def relation_score(
        self, scoring: Scoring, gold: Iterable[Gold | None], predicted: Iterable[str]
    ) -> Score:
        """Return the draws of the score, leaving out examples whose gold label is None."""
        return scoring(self._pair_counts(gold, predicted))

    def _pair_counts(self, gold: Iterable[Gold | None], predicted: Iterable[str]) -> PairCounts:
        numbers: dict[tuple[Gold, str], int] = {}
        groups = [
            NO_LABEL if truth is None else numbers.setdefault((truth, guess), len(numbers))
            for truth, guess in zip(gold, predicted, strict=True)
        ]
        return dict(zip(numbers, self.totals(np.array(groups), len(numbers)), strict=True))
