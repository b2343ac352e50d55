"""Intervals from resampling whole sentences, whose argument pairs are not independent.

A statistic is an array of *draws*: its value on the data, then its value on each resample. All
statistics share the resamples, so the difference of two is a paired difference.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from probing.probes import NO_LABEL
from relex.scoring import SCORERS, Score

RESAMPLES = 1000
_DRAWS_AT_ONCE = 100


class Estimate(NamedTuple):
    """A value with its 95% interval. `p` is two-sided, against a true value of zero."""

    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None
    p: float | None = None

    @classmethod
    def of(cls, draws: np.ndarray, n: int) -> "Estimate":
        """A percentile interval."""
        value, resampled = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
        if not len(resampled):
            return cls(value, n=n)
        low, high = map(float, np.percentile(resampled, [2.5, 97.5]))
        return cls(value, low, high, n, cls.student(value, n, float(resampled.var())).p)

    @classmethod
    def student(
        cls, value: float, n: int | None, variance: float, spread: float = 0.0, freedom: int = 1
    ) -> "Estimate":
        """A t interval from a known `variance`, plus a `spread` with few degrees of `freedom`."""
        total = variance + spread
        if not total:
            return cls(value, value, value, n, float(value == 0))
        # Welch and Satterthwaite's degrees of freedom.
        distribution = stats.t(freedom / max((spread / total) ** 2, 1e-9), scale=total**0.5)
        reach = float(distribution.ppf(0.975))
        return cls(value, value - reach, value + reach, n, float(2 * distribution.sf(abs(value))))


class Bootstrap:
    def __init__(self, sentence_ids: Sequence[str], resamples: int, seed: int) -> None:
        names, self._sentence_of = np.unique(sentence_ids, return_inverse=True)
        size, generator = len(names), np.random.default_rng(seed)
        # How often each draw holds each sentence.
        self._times = np.ones((resamples + 1, size), np.uint8)
        for draw in self._times[1:]:
            draw[:] = np.bincount(generator.integers(size, size=size), minlength=size)

    def totals(self, groups: np.ndarray, size: int, values: np.ndarray | None = None) -> np.ndarray:
        """(size, draws): the number of examples in each group, or the sum of their `values`."""
        kept = groups != NO_LABEL
        amounts = np.ones(kept.sum()) if values is None else values[kept].astype(float)
        places = (groups[kept], self._sentence_of[kept])
        by_sentence = sparse.csr_array((amounts, places), shape=(size, self._times.shape[1]))
        parts = np.split(self._times, range(_DRAWS_AT_ONCE, len(self._times), _DRAWS_AT_ONCE))
        return np.hstack([by_sentence @ part.T for part in parts])

    def accuracy(self, gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        misses, hits = self.totals(np.where(gold == NO_LABEL, NO_LABEL, gold == predicted), 2)
        with np.errstate(invalid="ignore"):  # a resample with no labelled example
            return 100 * hits / (hits + misses)

    def balanced_accuracy(self, gold: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The mean recall of the classes that the gold labels hold."""
        groups = np.where(gold == NO_LABEL, NO_LABEL, 2 * gold + (gold == predicted))
        totals = self.totals(groups, 2 * (gold.max() + 1))
        hits, sizes = totals[1::2], totals[1::2] + totals[::2]
        with np.errstate(invalid="ignore"):
            return 100 * (hits / np.maximum(sizes, 1)).sum(axis=0) / (sizes > 0).sum(axis=0)

    def relation_score(
        self,
        scorer: str,
        negative_label: str | None,
        gold: Sequence[str | None],
        predicted: Sequence[str],
    ) -> Score:
        """Examples whose gold label is None are left out."""
        numbers: dict[tuple[str, str], int] = {}
        groups = [
            NO_LABEL if truth is None else numbers.setdefault((truth, guess), len(numbers))
            for truth, guess in zip(gold, predicted, strict=True)
        ]
        counts = self.totals(np.array(groups), len(numbers))
        return SCORERS[scorer](dict(zip(numbers, counts, strict=True)), negative_label)
