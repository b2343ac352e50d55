"""One multinomial regression's walk down the penalty path."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from probing.probes.solver.lbfgs import Curvature

# A trial costs one softmax and no product with the data, so the search can be fairly exact.
_SLOPE_LEFT = 0.1
_MAX_TRIALS = 12


class Solution(NamedTuple):
    l2: float
    # (classes, columns of `Features.matrix`)
    weights: torch.Tensor
    objective: float
    steps: int
    converged: bool


class Regression:
    """The caller does the two products with the data, for all regressions at once.

    It turns `residuals` into a gradient for `propose`, and `direction` into logits for `move`.
    Everything here is (classes, rows) or (classes, columns).
    """

    def __init__(
        self,
        targets: torch.Tensor,
        variances: torch.Tensor,
        penalties: Sequence[float],
        tolerance: float,
        max_steps: int,
        go_on: Callable[[list[Solution]], bool],
    ) -> None:
        self._path, self._tolerance, self._max_steps = penalties, tolerance, max_steps
        self._go_on = go_on
        labelled = targets >= 0
        self._size = int(labelled.sum())
        self._row_weights = labelled.float() / self._size
        self._targets = targets.clamp(min=0)[None]
        counts = torch.bincount(targets[labelled])
        self._penalised = torch.ones_like(variances)
        self._penalised[-1] = 0  # the intercept
        self._weights = variances.new_zeros(len(counts), len(variances))
        self._weights[:, -1] = counts.log() - counts.log().mean()
        self._logits = self._weights[:, -1:].repeat(1, len(targets))
        # Both are rewritten in place: new ones at each step would leave the heap full of holes.
        self.residuals = torch.empty_like(self._logits)
        self._curvature = Curvature(len(counts), variances)
        self._previous: tuple[torch.Tensor, torch.Tensor] | None = None
        self._earlier: tuple[torch.Tensor, torch.Tensor] | None = None
        self._steps = 0
        self.direction: torch.Tensor | None = None
        self.solutions: list[Solution] = []
        self.is_done = False
        self._evaluate(self._logits)

    @property
    def _penalties(self) -> torch.Tensor:
        return self._path[len(self.solutions)] * self._penalised

    def _evaluate(self, logits: torch.Tensor) -> None:
        probabilities = torch.softmax(logits, dim=0, out=self.residuals)
        self._chosen = probabilities.gather(0, self._targets)[0]
        probabilities.mul_(self._row_weights)
        self.residuals.scatter_add_(0, self._targets, -self._row_weights[None])

    def propose(self, data_gradient: torch.Tensor) -> None:
        """Set `direction`, or leave it None after a move that needed no product with the data."""
        self.direction = None
        weighted = self.residuals.scatter_add(0, self._targets, self._row_weights[None])
        class_factor = weighted.sum(dim=1).diag() - (weighted @ weighted.T) * self._size
        loss = -float(self._chosen.clamp(min=1e-37).log_() @ self._row_weights)
        while not self.is_done:
            penalties = self._penalties
            pull = penalties * self._weights
            gradient = data_gradient + pull
            if self._previous:
                self._curvature.remember(self._previous[0], gradient - self._previous[1])
            direction = self._curvature.direction(gradient, class_factor, penalties)
            self._gradient, self._slope = gradient, _dot(gradient, direction)
            objective = loss + _dot(pull, self._weights) / 2
            converged = abs(self._slope) / 2 <= self._tolerance * objective
            if not converged and self._steps < self._max_steps:
                self.direction = direction
                return
            self._finish_penalty(objective, converged)
            if not self.is_done and self._extrapolate():
                return

    def _finish_penalty(self, objective: float, converged: bool) -> None:
        l2 = self._path[len(self.solutions)]
        self.solutions.append(Solution(l2, self._weights, objective, self._steps, converged))
        self.is_done = len(self.solutions) == len(self._path) or not self._go_on(self.solutions)
        if not self.is_done:
            self._curvature.shift(self._penalties - l2 * self._penalised)
        else:
            del self._logits, self._earlier, self._curvature, self.residuals  # the bulk
        self._previous, self._steps = None, 0

    def _extrapolate(self) -> bool:
        """Carry on along the line through the last two optima, whose logits are at hand."""
        if self._earlier is None:
            self._earlier = (self._weights, self._logits.clone())
            return False
        weights, logits = self._earlier
        direction, change = self._weights - weights, self._logits - logits
        self._earlier = (self._weights, logits.copy_(self._logits))
        slope = _dot(self.residuals, change) + _dot(self._penalties * self._weights, direction)
        if slope >= 0:
            return False
        self._search(direction, change, slope)
        return True

    def move(self, direction: torch.Tensor, change: torch.Tensor) -> None:
        """`change` is what a whole step along `direction` adds to the logits."""
        length = self._search(direction, change, self._slope)
        self._previous = (length * direction, self._gradient)
        self._steps += 1

    def _search(self, direction: torch.Tensor, change: torch.Tensor, first_slope: float) -> float:
        """Go to near the minimum along `direction`, found by secants of the slope."""
        pull = self._penalties * direction
        offset, growth = _dot(pull, self._weights), _dot(pull, direction)
        low, low_slope, high, high_slope = 0.0, first_slope, None, 0.0
        length = 1.0
        for trial in range(_MAX_TRIALS):
            logits = torch.add(self._logits, change, alpha=length)
            self._evaluate(logits)
            slope = _dot(self.residuals, change) + offset + length * growth
            if abs(slope) <= _SLOPE_LEFT * abs(first_slope) or trial == _MAX_TRIALS - 1:
                break
            if slope > 0:
                high, high_slope = length, slope
            elif high is None:
                reach = low_slope / (low_slope - slope) if slope > low_slope else 4
                low, low_slope, length = length, slope, low + min(reach, 4) * (length - low)
                continue
            else:
                low, low_slope = length, slope
            share = low_slope / (low_slope - high_slope)
            length = low + min(max(share, 0.1), 0.9) * (high - low)
        self._logits.copy_(logits)
        self._weights = torch.add(self._weights, direction, alpha=length)
        return length


def _dot(one: torch.Tensor, other: torch.Tensor) -> float:
    return float(one.flatten() @ other.flatten())
