"""Computes the scores from raw text, with resamples of the documents, from a table of counts."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from probing.results.intervals import Bootstrap, Z
from relex.extraction.scores import STRICT, Counts
from relex.scoring import Score

if TYPE_CHECKING:
    from pandas import DataFrame


class DocumentScores:
    """Each figure is an array of draws. Two models on the same documents share the resamples."""

    def __init__(self, table: "DataFrame", resamples: int, seed: int) -> None:
        self._table, names = table, list(map(str, table["document"]))
        self._size = len(set(names))
        # One document shows nothing of how documents vary.
        self._resampled = Bootstrap(names, resamples if self._size > 1 else 0, seed)

    def score(self, kind: str) -> Score:
        return Score(*map(self._widened, self._counts(kind).score))

    def lost_to(self, cause: str) -> np.ndarray:
        """Return the points of strict F1 that this cause's mistakes cost."""
        _, predicted, gold = self._counts(STRICT)
        return self._widened(100 * self._total(cause) / np.maximum(predicted + gold, 1))

    def _widened(self, draws: np.ndarray) -> np.ndarray:
        """Spread the resamples as Student's t does. Those of a few documents vary too little."""
        if len(draws) == 1:
            return draws
        freedom = self._size - 1
        factor = special.stdtrit(freedom, 0.975) / Z * (self._size / freedom) ** 0.5
        # They may pass 0 or 100. Clipping them would hide a difference between two models.
        return draws[0] + factor * (draws - draws[0])

    def _counts(self, kind: str) -> Counts:
        return Counts(*(self._total(f"{kind}_{count}") for count in Counts._fields))

    def _total(self, column: str) -> np.ndarray:
        values = self._table[column].to_numpy()
        return self._resampled.totals(np.zeros(len(values), int), 1, values)[0]
