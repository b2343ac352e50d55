"""All regressions in step, so that a step is two matrix products."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from probing.probes.solver.features import Features
from probing.probes.solver.regression import Regression, Solution

TOLERANCE = 1e-4
MAX_STEPS = 500


@torch.inference_mode()
def solve(
    features: Features,
    targets: Sequence[np.ndarray],
    penalties: Sequence[float],
    *,
    tolerance: float = TOLERANCE,
    max_steps: int = MAX_STEPS,
    go_on: Callable[[int, list[Solution]], bool] = lambda task, solutions: True,
) -> list[list[Solution]]:
    """Minimise mean cross-entropy + l2 / 2 x the squared weights, for each task and penalty.

    A task's targets are class numbers without gaps, and -1 for a row that it lacks. Penalties are
    taken from the largest down, each task at its own pace, for as long as `go_on` agrees. A
    solution has converged when a further quasi-Newton step promises less than `tolerance` of the
    objective.
    """
    path = sorted(set(penalties), reverse=True)
    regressions = [
        Regression(
            torch.as_tensor(rows, device=features.device),
            features.variances,
            path,
            tolerance,
            max_steps,
            partial(go_on, task),
        )
        for task, rows in enumerate(targets)
    ]
    active = regressions
    while active:
        gradients = _products([each.residuals for each in active], features.matrix)
        for regression, gradient in zip(active, gradients, strict=True):
            regression.propose(gradient)
        active = [each for each in active if not each.is_done]
        moves = {each: each.direction for each in active if each.direction is not None}
        changes = _products(list(moves.values()), features.matrix.T)
        for (regression, direction), change in zip(moves.items(), changes, strict=True):
            regression.move(direction, change)
    return [regression.solutions for regression in regressions]


def _products(blocks: list[torch.Tensor], matrix: torch.Tensor) -> list[torch.Tensor]:
    """Each block @ matrix. A block's rows sum to zero, so its last follows from the others."""
    if not blocks:
        return []
    stacked = torch.cat([block[:-1] for block in blocks])
    # The same product either way, but for a few rows BLAS is faster with the data on the left.
    is_narrow = len(stacked) <= 48 and not matrix.is_contiguous()
    stacked = (matrix.T @ stacked.T).T if is_narrow else stacked @ matrix
    parts = stacked.split([len(block) - 1 for block in blocks])
    return [torch.cat([part, -part.sum(dim=0, keepdim=True)]) for part in parts]
