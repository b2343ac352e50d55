"""Does the model use it? Erase the property with LEACE (Belrose et al., 2023), and classify.

A property tied to the relation takes relation signal with it, used or not. So its drop in F1 is
set against the drop from erasing its labels shuffled within each relation, which keeps that tie.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from probing.analyses.subject import Finding, Subject
from probing.bootstrap import Estimate
from probing.probes import Vectors, fit_probes
from probing.solver import Features
from relex.progress import progress

SHUFFLES = 20
# The relation fixes a property when shuffles within it change under this share of the labels
# that a free shuffle would.
_FIXED_BELOW = 0.01
_ROWS_AT_ONCE = 8192


class Eraser:
    """LEACE is an orthogonal projection of whitened vectors, so one whitening serves every fit.

    concept-erasure then does the projection, with the cut-off that would leave traces turned down.
    Having no label counts as one more class.
    """

    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        self._features = Features(vectors["train"])
        self._spreads = self._features.variances[:-1].sqrt() * self._features.has_variance
        whiten = torch.where(self._spreads > 0, 1 / self._spreads, 0)
        self._white = {s: self._features.rotated(vectors[s]) * whiten for s in ("dev", "test")}
        self._white["train"] = self._features.matrix[:, :-1].mul_(whiten)

    def fit(self, train_codes: np.ndarray) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # it uses torch.jit
            from concept_erasure import LeaceFitter

        white = self._white["train"]
        classes = torch.as_tensor(
            np.unique(train_codes, return_inverse=True)[1], device=white.device
        )
        concept = torch.nn.functional.one_hot(classes)
        fitter = LeaceFitter(
            white.shape[1], concept.shape[1], "orth", svd_tol=1e-5, device=white.device
        )
        for rows, labels in zip(
            white.split(_ROWS_AT_ONCE), concept.split(_ROWS_AT_ONCE), strict=True
        ):
            fitter.update(rows, labels)
        return fitter.eraser

    def erased(self, fitted: Any, split: str) -> np.ndarray:
        amounts = (self._white[split] - fitted.bias) @ fitted.proj_right.T
        directions = self._features.unrotated(fitted.proj_left.T * self._spreads)
        return self._vectors[split] - (amounts @ directions.float()).cpu().numpy()

    def all_erased(self, fitted: Any) -> Vectors:
        erased = {split: self.erased(fitted, split) for split in self._vectors}
        # A column that held only the property is left with rounding error, which still spells it.
        emptied = np.ptp(erased["train"], axis=0) < 1e-3 * np.ptp(self._vectors["train"], axis=0)
        for rows in erased.values():
            rows[:, emptied] = 0
        return erased


def shuffled_within(
    codes: np.ndarray, groups: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    shuffled = np.empty_like(codes)
    shuffled[np.argsort(groups, kind="stable")] = codes[
        np.lexsort((generator.random(len(codes)), groups))
    ]
    return shuffled


def analyse(subject: Subject) -> Iterator[Finding]:
    context = subject.context
    if subject.relations is None:
        subject.notes.append("no erasure: this source has no classifier of its own")
        return
    eraser = Eraser(subject.raw)
    intact = context.relation_score(subject.relations).f1
    names = [str(example.label) for example in context.corpus.splits["train"]]
    relations = np.unique(names, return_inverse=True)[1]

    def drop(fitted: Any) -> np.ndarray:
        return (
            intact
            - context.relation_score(subject.classify(eraser.erased(fitted, "test")) or []).f1
        )

    for task, targets in progress(context.targets.items(), "erasing"):
        codes = targets.codes["train"]
        fitted = eraser.fit(codes)
        erased = eraser.all_erased(fitted)
        fresh = fit_probes(Features(erased["train"]), erased, {task: targets}, context.settings.l2)
        del erased
        yield context.finding(task, "erased_accuracy", context.accuracy(task, fresh[task]))

        generator = np.random.default_rng(context.settings.seed)
        shuffles = [shuffled_within(codes, relations, generator) for _ in range(SHUFFLES)]
        real, nulls = drop(fitted), np.array([drop(eraser.fit(each)) for each in shuffles])
        size = len(subject.relations)
        yield Finding(task, "f1_drop", Estimate.of(real, size))
        yield Finding(task, "null_drop", Estimate.of(nulls.mean(axis=0), size))
        excess = real - nulls.mean(axis=0)
        shares = np.unique(codes, return_counts=True)[1] / len(codes)
        if np.mean(shuffles != codes[None]) < _FIXED_BELOW * (1 - shares @ shares):
            # The null is the property itself, so an excess of zero would prove nothing.
            subject.notes.append(f"the relation fixes {task}, so its use cannot be decided")
            yield Finding(task, "excess_drop", Estimate(float(excess[0]), n=size))
            continue
        # If the property is unused, its drop is one more shuffle's, set against their mean.
        spread = float(nulls[:, 0].var(ddof=1)) * (1 + 1 / SHUFFLES)
        estimate = Estimate.student(
            float(excess[0]), size, float(excess[1:].var()), spread, SHUFFLES - 1
        )
        yield Finding(task, "excess_drop", estimate)
