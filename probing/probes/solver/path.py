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
        gradients = features.rows.gradients([each.residuals for each in active])
        for regression, gradient in zip(active, gradients, strict=True):
            regression.propose(gradient)
        active = [each for each in active if not each.is_done]
        moves = {each: each.direction for each in active if each.direction is not None}
        changes = features.rows.logits(list(moves.values()))
        for regression, direction in moves.items():
            regression.move(direction, changes.pop(0))
    return [regression.solutions for regression in regressions]
