"""From many estimates to answers, corrected for their number."""

from collections.abc import Sequence

from probing.stats.estimate import Estimate

FALSE_DISCOVERY_RATE = 0.05
NEGLIGIBLE = 1.0


def decide(estimates: Sequence[Estimate]) -> list[str]:
    from scipy.stats import false_discovery_control  # slow to import

    # Only an effect above zero can be a yes.
    chances = [each.p if each.p is not None and each.value > 0 else 1.0 for each in estimates]
    adjusted = false_discovery_control(chances) if estimates else []
    return [_answer(each, chance) for each, chance in zip(estimates, adjusted, strict=True)]


def _answer(estimate: Estimate, adjusted_chance: float) -> str:
    if estimate.low is None or estimate.high is None:
        return "undecided"
    # When no test example differs, the bootstrap sees no spread; the rule of three gives one.
    margin = 300 / (estimate.n or 1) if estimate.low == estimate.high else 0
    low, high = estimate.low - margin, estimate.high + margin
    if low >= -NEGLIGIBLE and high <= NEGLIGIBLE:
        return "negligible"
    return "yes" if adjusted_chance <= FALSE_DISCOVERY_RATE and low > 0 else "undecided"
