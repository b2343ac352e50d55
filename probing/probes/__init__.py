"""Linear probes, their solver, their baselines, and vectors at equal width."""

from probing.probes.linear import (
    DEFAULT_L2,
    NO_LABEL,
    ProbeResult,
    Targets,
    Vectors,
    fit_probes,
    probe,
)

__all__ = ["DEFAULT_L2", "NO_LABEL", "ProbeResult", "Targets", "Vectors", "fit_probes", "probe"]
