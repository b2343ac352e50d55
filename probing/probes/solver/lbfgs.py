"""The quasi-Newton direction of one regression."""

import torch

_MEMORY = 30


class Curvature:
    """L-BFGS on top of a Kronecker model of the Hessian: classes x features, plus the penalty.

    The feature factor is the covariance, diagonal after rotation. The class factor is the mean of
    diag(p) - pp', renewed at every step. The stored steps correct what that model misses.
    """

    def __init__(self, classes: int, variances: torch.Tensor) -> None:
        self._variances = variances
        self._steps, self._changes = variances.new_empty(2, _MEMORY, classes * len(variances))
        self._products = variances.new_zeros(_MEMORY, _MEMORY)
        self._size = 0

    def shift(self, penalty_change: torch.Tensor) -> None:
        """Restate the stored steps under a new penalty."""
        steps, changes = self._steps[: self._size], self._changes[: self._size]
        changes.addcmul_(steps, penalty_change.repeat(steps.shape[1] // len(penalty_change)))
        self._products[: self._size, : self._size] = steps @ changes.T

    def remember(self, step: torch.Tensor, gradient_change: torch.Tensor) -> None:
        step, change = step.flatten(), gradient_change.flatten()
        if not step @ change > 0:
            return
        if self._size == _MEMORY:
            keep = self._size = _MEMORY // 2
            for stored in (self._steps, self._changes):
                stored[:keep] = stored[-keep:]
            self._products[:keep, :keep] = self._products[-keep:, -keep:]
        at = self._size
        self._steps[at], self._changes[at] = step, change
        self._products[: at + 1, at] = self._steps[: at + 1] @ change
        self._size += 1

    def direction(
        self, gradient: torch.Tensor, class_factor: torch.Tensor, penalties: torch.Tensor
    ) -> torch.Tensor:
        # Shifting all classes alike changes nothing; the added term gives that direction a size.
        sizes, axes = torch.linalg.eigh(class_factor + 1 / len(class_factor))
        diagonal = torch.addcmul(penalties, sizes.clamp(min=1e-7)[:, None], self._variances)

        def divided(vector: torch.Tensor) -> torch.Tensor:
            return axes @ ((axes.T @ vector.view_as(gradient)) / diagonal)

        result = divided(gradient)
        if size := self._size:
            # The two loops of L-BFGS, each as one triangular solve.
            steps, changes = self._steps[:size], self._changes[:size]
            products = self._products[:size, :size]
            solve = torch.linalg.solve_triangular
            first = solve(products, steps @ gradient.view(-1, 1), upper=True)
            result = divided(gradient.view(1, -1) - first.T @ changes)
            right = products.diagonal()[:, None] * first - changes @ result.view(-1, 1)
            result += (solve(products.T, right, upper=False).T @ steps).view_as(gradient)
        return result.mean(dim=0) - result
