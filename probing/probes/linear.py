"""Linear probes: fit on train, choose the penalty on dev, score on test."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse

from probing.options import DEFAULT_L2, checked_grid
from probing.probes.labelling import SplitLabels, why_unusable
from probing.probes.solver import Features, Solution, solve
from probing.results.intervals import NO_LABEL
from relex.corpus import SPLITS
from relex.devices import full_precision
from relex.errors import RelexError

logger = logging.getLogger(__name__)


Vectors = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Targets:
    """A task's labels as numbers. The first `known` classes are those that train has."""

    classes: list[Any]
    known: int
    codes: dict[str, np.ndarray]

    @classmethod
    def of(cls, labels: SplitLabels) -> "Targets":
        train = dict.fromkeys(each for each in labels["train"] if each is not None)
        others = (each for split in SPLITS[1:] for each in labels[split] if each is not None)
        classes = list(dict.fromkeys([*sorted(train, key=str), *others]))
        number = {name: code for code, name in enumerate(classes)} | {None: NO_LABEL}
        codes = {split: np.array([number[each] for each in labels[split]]) for split in SPLITS}
        return cls(classes, len(train), codes)

    @property
    def train_counts(self) -> np.ndarray:
        return np.bincount(self.codes["train"][self.codes["train"] != NO_LABEL])

    def accuracy(self, split: str, predicted: np.ndarray) -> float:
        """Return the accuracy in percent. A class that train lacks always counts as a miss."""
        gold = self.codes[split]
        return 100 * float((gold == predicted)[gold != NO_LABEL].mean())


@dataclass(frozen=True)
class ProbeResult:
    """Accuracies are in percent. `l2_at_edge` says that a wider grid might do better on dev."""

    accuracy: float
    dev_accuracy: float
    l2: float | None
    l2_at_edge: bool
    converged: bool
    classes: list[Any]
    # For every test row, labelled or not, an index into `classes`.
    predicted: np.ndarray


def probe(
    vectors: Mapping[str, Any],
    labels: Mapping[str, SplitLabels],
    *,
    l2: Sequence[float] = DEFAULT_L2,
) -> dict[str, ProbeResult]:
    """Probe `vectors` (split -> rows) for `labels` (task -> split -> a label or None per row).

    Each probe minimises mean cross-entropy + l2 / 2 x the squared weights, on features standardised
    on train, with a free intercept.
    """
    for name, splits in {"vectors": vectors, **labels}.items():
        if missing := [split for split in SPLITS if split not in splits]:
            raise RelexError(f"{name}: the {missing[0]} split is missing.")
    arrays = {split: as_array(vectors[split]) for split in SPLITS}
    for split in SPLITS:
        check_vectors(arrays[split], arrays["train"], f"the {split} vectors")
    for name, splits in labels.items():
        for split in SPLITS:
            if len(splits[split]) != len(arrays[split]):
                raise RelexError(
                    f"task {name} has {len(splits[split]):,} {split} labels, but there are "
                    f"{len(arrays[split]):,} rows of vectors."
                )
        if reason := why_unusable(splits):
            raise RelexError(f"task {name} cannot be probed: {reason}.")
    targets = {name: Targets.of(splits) for name, splits in labels.items()}
    return fit_probes(Features(arrays["train"]), arrays, targets, checked_grid(l2))


def as_array(vectors: Any) -> np.ndarray:
    if torch.is_tensor(vectors):
        return vectors.detach().cpu().float().numpy()
    return vectors.toarray() if sparse.issparse(vectors) else np.asarray(vectors)


def check_vectors(vectors: np.ndarray, like: np.ndarray, what: str) -> None:
    if vectors.dtype.kind not in "fiub" or vectors.ndim != 2 or not vectors.size:
        raise RelexError(
            f"{what} must be numbers, a row for each example, not {vectors.dtype} of shape "
            f"{vectors.shape}."
        )
    if vectors.shape[1] != like.shape[1]:
        raise RelexError(f"{what} are {vectors.shape[1]} wide, and train's are {like.shape[1]}.")
    finite = np.isfinite(vectors.max(axis=1)) & np.isfinite(vectors.min(axis=1))
    if not finite.all():
        raise RelexError(
            f"{what} hold NaN or infinity in {(~finite).sum():,} rows, first in row "
            f"{finite.argmin()} (counted from 0)."
        )


@full_precision()
def fit_probes(
    features: Features, vectors: Vectors, targets: Mapping[str, Targets], l2: Sequence[float]
) -> dict[str, ProbeResult]:
    if not targets:
        return {}
    paths = solve(features, [each.codes["train"] for each in targets.values()], l2)
    guesses = iter(_guesses(features, vectors["dev"], [s for path in paths for s in path]))
    scores = [
        [each.accuracy("dev", next(guesses)) for _ in path]
        for each, path in zip(targets.values(), paths, strict=True)
    ]
    choices = [int(np.argmax(each)) for each in scores]  # a tie goes to the larger penalty
    chosen = [path[choice] for path, choice in zip(paths, choices, strict=True)]
    results = {}
    for (name, each), path, dev, choice, predicted in zip(
        targets.items(),
        paths,
        scores,
        choices,
        _guesses(features, vectors["test"], chosen),
        strict=True,
    ):
        converged = all(solution.converged for solution in path)
        if not converged:
            logger.warning("The probe for %s did not converge at every penalty.", name)
        results[name] = ProbeResult(
            accuracy=each.accuracy("test", predicted),
            dev_accuracy=dev[choice],
            l2=path[choice].l2,
            l2_at_edge=len(path) > 1 and choice in (0, len(path) - 1),
            converged=converged,
            classes=each.classes,
            predicted=predicted,
        )
    return results


def _guesses(
    features: Features, vectors: np.ndarray, solutions: list[Solution]
) -> list[np.ndarray]:
    logits = features.logits(vectors, torch.cat([solution.weights for solution in solutions]))
    blocks = logits.split([len(solution.weights) for solution in solutions], dim=1)
    return [block.argmax(dim=1).cpu().numpy() for block in blocks]
