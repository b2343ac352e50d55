"""Many L2-regularised logistic regressions on one matrix, in torch."""

from probing.probes.solver.features import Features
from probing.probes.solver.path import Solution, solve

__all__ = ["Features", "Solution", "solve"]
