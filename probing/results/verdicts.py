"""Turn estimates into verdicts, with a correction for multiple comparisons."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from probing.results.intervals import Estimate, Z

FALSE_DISCOVERY_RATE = 0.05
NEGLIGIBLE = 1.0

YES, OPPOSITE, SMALL, UNDECIDED, UNTESTABLE = (
    "yes",
    "opposite",
    "negligible",
    "undecided",
    "untestable",
)


class Decision(NamedTuple):
    answer: str
    # If undecided, the factor by which test must grow to settle it, if the effect is as estimated.
    # None if no size would, since the seeds or the shuffles vary too much.
    growth: float | None = None


def decide(estimates: Sequence[Estimate], families: Sequence[Hashable] = ()) -> list[Decision]:
    """Return a decision for each estimate.

    With `families`, an estimate must also be clear among those of its own family. Otherwise many
    true findings of one kind would lower the bar for every other kind.
    """
    if not estimates:
        return []
    is_clear = _is_clear(estimates)
    for family in set(families):
        members = [at for at, each in enumerate(families) if each == family]
        is_clear[members] &= _is_clear([estimates[at] for at in members])
    # What one more discovery would have to reach, by Benjamini and Hochberg.
    threshold = FALSE_DISCOVERY_RATE * min(1, (is_clear.sum() + 1) / len(estimates))
    strictness = float(special.ndtri(1 - threshold / 2)) / Z
    return [_decide(*pair, strictness) for pair in zip(estimates, is_clear, strict=True)]


def more_sentences(growth: float, sentences: int) -> int:
    """Return how many more sentences are needed, rounded up to two digits as it is only a guide."""
    more = max(1.0, (growth - 1) * sentences)
    step = 10 ** max(0, math.floor(math.log10(more)) - 1)
    return math.ceil(more / step) * step


def _is_clear(estimates: Sequence[Estimate]) -> np.ndarray:
    from scipy.stats import false_discovery_control  # slow to import

    adjusted = false_discovery_control([1.0 if each.p is None else each.p for each in estimates])
    return adjusted <= FALSE_DISCOVERY_RATE


def _decide(estimate: Estimate, is_clear: bool, strictness: float) -> Decision:
    _, low, high, *_ = estimate
    if low is None or high is None:
        return Decision(UNDECIDED)
    if low >= -NEGLIGIBLE and high <= NEGLIGIBLE:
        return Decision(SMALL)
    if is_clear and low > 0:
        return Decision(YES)
    if is_clear and high < 0:
        return Decision(OPPOSITE)
    # The interval must leave out 0, or else fit within the negligible.
    size, reach = abs(estimate.value), (high - low) / 2
    wanted = max(size / strictness, NEGLIGIBLE - size)
    if not size:  # as a rule no example differs, and then the reach falls with their number
        return Decision(UNDECIDED, reach / wanted)
    if wanted <= estimate.floor:
        return Decision(UNDECIDED)
    growth = (reach**2 - estimate.floor**2) / (wanted**2 - estimate.floor**2)
    # A lopsided interval can miss by a little where a symmetric one would not.
    return Decision(UNDECIDED, max(growth, 1.1))
