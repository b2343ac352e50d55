"""Where a property's values lie in the vectors, the relation held equal."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def _one_hot(codes: np.ndarray, size: int) -> sparse.csr_array:
    """(classes, rows)"""
    ones = np.ones(len(codes), np.float32)
    return sparse.csr_array((ones, (codes, np.arange(len(codes)))), shape=(size, len(codes)))


class WithinRelation:
    """Least squares on the relation and a property together, by Frisch, Waugh and Lovell: take
    the relation's means out of both sides, and regress what is left. Codes count from 0."""

    def __init__(self, vectors: np.ndarray, relations: np.ndarray) -> None:
        self._relations = _one_hot(relations, relations.max() + 1)
        self._sizes = np.bincount(relations)
        self._residuals = np.array(vectors, np.float32)
        for relation in range(len(self._sizes)):
            rows = relations == relation
            self._residuals[rows] -= self._residuals[rows].mean(axis=0, dtype=np.float64)

    def _products(self, one: sparse.csr_array, other: sparse.csr_array) -> np.ndarray:
        """Of two properties' indicators, each less its means within the relations."""
        ours, theirs = ((each @ self._relations.T).toarray().astype(float) for each in (one, other))
        return (one @ other.T).toarray() - (ours / self._sizes) @ theirs.T

    def places(self, codes: np.ndarray, size: int) -> np.ndarray:
        """(classes, width). Only the difference of two classes of one group means anything."""
        classes = _one_hot(codes, size)
        inverse = np.linalg.pinv(self._products(classes, classes), rtol=1e-9, hermitian=True)
        return (inverse @ (classes @ self._residuals)).astype(np.float32)

    def groups(self, codes: np.ndarray, size: int) -> np.ndarray:
        """For each class, its group. Classes can be compared if a chain of relations links them."""
        counts = _one_hot(codes, size) @ self._relations.T
        return connected_components(counts @ counts.T, directed=False)[1]

    def correlation(self, codes: np.ndarray, other_codes: np.ndarray) -> float:
        """The root of the share of one property's variance that the other explains."""
        one, other = (_one_hot(each, each.max() + 1) for each in (codes, other_codes))
        shared, total = self._products(one, other), np.trace(self._products(one, one))
        inverse = np.linalg.pinv(self._products(other, other), rtol=1e-9, hermitian=True)
        explained = np.trace(shared @ inverse @ shared.T)
        return float(np.sqrt(np.clip(explained / total, 0, 1))) if total > 1e-6 else 0.0
