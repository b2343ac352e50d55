"""Computes the scores from raw text, with resamples of the documents, from a table of counts."""

from typing import TYPE_CHECKING

import numpy as np

from probing.results.intervals import Bootstrap
from relex.extraction.scores import STRICT, Counts
from relex.scoring import Score

if TYPE_CHECKING:
    from pandas import DataFrame


class DocumentScores:
    """Each figure is an array of draws. Two models on the same documents share the resamples."""

    def __init__(self, table: "DataFrame", resamples: int, seed: int) -> None:
        self._table = table
        self._resampled = Bootstrap(list(map(str, table["document"])), resamples, seed)

    def score(self, kind: str) -> Score:
        return self._counts(kind).score

    def lost_to(self, cause: str) -> np.ndarray:
        """Return the points of strict F1 that this cause's mistakes cost."""
        _, predicted, gold = self._counts(STRICT)
        return 100 * self._total(cause) / np.maximum(predicted + gold, 1)

    def _counts(self, kind: str) -> Counts:
        return Counts(*(self._total(f"{kind}_{count}") for count in Counts._fields))

    def _total(self, column: str) -> np.ndarray:
        values = self._table[column].to_numpy()
        return self._resampled.totals(np.zeros(len(values), int), 1, values)[0]
