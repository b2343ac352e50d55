"""`--fail-if-worse`: whether a later model is clearly worse than the first."""

import logging
import math
from collections.abc import Collection, Iterator, Sequence

from probing.report.narrator.wording import with_range
from probing.report.view import View
from probing.results import RELATION, ResultSet, metrics
from probing.results.changes import WEAKNESS
from probing.stats.estimate import Estimate
from relex.errors import RelexError, brief

logger = logging.getLogger(__name__)


class WorseThanFirst(RelexError):
    """A later source is clearly worse than the first. `results` has all that was measured."""

    exit_status = 3

    def __init__(self, message: str, results: ResultSet) -> None:
        super().__init__(message)
        self.results = results


def tolerated_points(given: str | float) -> float:
    try:
        points = float(given)
    except (TypeError, ValueError):
        points = math.nan
    if isinstance(given, bool) or not 0 <= points <= 100:
        raise RelexError(f"--fail-if-worse takes points from 0 to 100, not {brief(given)}.")
    return points


def check_can_compare(models: int, analyses: Sequence[str]) -> None:
    if models < 2:
        raise RelexError("--fail-if-worse needs two models: the reference, and then the new one.")
    if "intervals" not in analyses:
        raise RelexError("--fail-if-worse needs intervals, and --analyses none has none.")


def fail_if_worse(results: ResultSet, points: float, among: Collection[str] | None = None) -> None:
    """It is clearly worse if the whole 95% interval of its loss lies beyond `points`.

    With `among`, only those models are judged.
    """
    first, *others = results.models
    view, others = View(results), [name for name in others if among is None or name in among]
    check_can_compare(1 + len(others), results.settings.analyses)
    losses = [
        f"\n  {name}, {what}: {with_range(gain, '+.1f')}"
        for name in others
        for what, gain in _gains(view, name)
        if gain.high is not None and gain.high < -points
    ]
    if losses:
        heading = f"clearly worse than {first}, by more than {points:g} points:"
        raise WorseThanFirst(heading + "".join(losses), results)


def _gains(view: View, name: str) -> Iterator[tuple[str, Estimate]]:
    """Above zero, the model is better than the first."""
    first = view.models[0]
    f1 = view.differences().get(name, {}).get(RELATION)
    if f1 is None or f1.high is None:
        raise RelexError(
            f"--fail-if-worse cannot compare {name} with {first}: both need a score with an "
            "interval, and their predictions."
        )
    yield "in F1", f1.estimate.widened()
    weaknesses = [each for each in view.changes(name) if each.kind == WEAKNESS]
    for each in weaknesses:
        if each.gain:
            yield f"under {each.name}", each.gain
    tested = {row.task for model in (first, name) for row in view.rows_of(model, metrics.CHANGED)}
    for edit in sorted(tested - {each.name for each in weaknesses}):
        if view.results.edits[edit].tests_a_weakness:
            logger.warning(
                "--fail-if-worse could not compare %s with %s under %s.", name, first, edit
            )
