"""Decide whether a command has failed, because a model has no score or is worse than the first."""

import math
from collections.abc import Collection, Iterator, Sequence

from probing.report.narrator.wording import listed, with_range
from probing.report.view import View
from probing.results import RELATION, ResultSet, metrics
from probing.results.comparison import WEAKNESS, Change
from probing.results.intervals import Estimate
from probing.results.records import SCORE
from relex.errors import RelexError, brief


class WorseThanFirst(RelexError):
    """A later source is clearly worse than the first. `results` has all that was measured."""

    exit_status = 3

    def __init__(self, message: str, results: ResultSet) -> None:
        super().__init__(message)
        self.results = results


def check_scored(results: ResultSet) -> None:
    """Raise for a model that should have an F1, and has none."""
    for name, source in results.sources.items():
        if reason := source.skipped.get(SCORE):
            raise RelexError(f"{name} has no score: {reason}.")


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
    """Raise if the whole 95% interval of a model's loss against the first lies beyond `points`.

    With `among`, only those models are judged. A model that could not be tested does not pass.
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
    for name in others:
        if untested := _untested(view, name):
            raise RelexError(
                f"--fail-if-worse cannot compare {name} with {first} under {listed(untested)}. "
                "Both must answer that edit's questions. To do without it, name the other --edits."
            )


def passed(results: ResultSet, points: float) -> str:
    """Return a message that no model is worse, which names what was compared."""
    view, first = View(results), results.models[0]
    edits = list(dict.fromkeys(each.name for n in view.models for each in _weaknesses(view, n)))
    _, score = _leading_score(view)
    where = f"in {score}" + (
        f" or under {listed(edits, 'or')}" if edits else ". No weakness was tested"
    )
    return f"No model is clearly worse than {first} by more than {points:g} points, {where}."


def _leading_score(view: View) -> tuple[str, str]:
    """Return the task and the name of the score that the first model is best judged by."""
    is_from_text = view.row(view.models[0], metrics.DOCUMENTS)
    return (metrics.DOCUMENTS, "strict F1") if is_from_text else (RELATION, "F1")


def _weaknesses(view: View, name: str) -> list[Change]:
    return [each for each in view.changes(name) if each.kind == WEAKNESS]


def _gains(view: View, name: str) -> Iterator[tuple[str, Estimate]]:
    """Yield each compared figure's name and gain. Above zero, this model beats the first."""
    task, score = _leading_score(view)
    f1 = view.differences().get(name, {}).get(task)
    if f1 is None or f1.high is None:
        raise RelexError(
            f"--fail-if-worse cannot compare {name} with {view.models[0]}: both need a score in "
            f"{score} with an interval, and their predictions."
        )
    yield f"in {score}", view.results.estimate_of(f1)
    yield from ((f"under {each.name}", each.gain) for each in _weaknesses(view, name) if each.gain)


def _untested(view: View, name: str) -> list[str]:
    """Return the weaknesses that the first model was tested for, or that this one failed to answer.

    Those under which the two were compared are left out.
    """
    figures = (metrics.EDIT_DROP, metrics.AS_EXPECTED)
    due = {row.task for metric in figures for row in view.rows_of(view.models[0], metric)}
    due |= {
        note.task for note in view.sources[name].typed_notes if note.kind == "doubt" and note.task
    }
    due -= {each.name for each in _weaknesses(view, name)}
    return [
        edit for edit, facts in view.results.edits.items() if edit in due and facts.tests_a_weakness
    ]
