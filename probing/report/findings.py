"""The results in a few plain sentences."""

from collections.abc import Sequence

from probing.report.view import View
from probing.results import RELATION, Row, metrics


def findings(view: View) -> dict[str, list[str]]:
    """model -> sentences"""
    return {name: [*_score(view, name), *_properties(view, name)] for name in view.models}


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def _with_interval(row: Row) -> str:
    interval = "" if row.low is None else f" ({row.low:.1f} to {row.high:.1f})"
    return f"{row.value:.1f}{interval}"


def _score(view: View, name: str) -> list[str]:
    row = view.row(name, RELATION)
    return [f"It scores an F1 of {_with_interval(row)}."] if row else []


def _properties(view: View, name: str) -> list[str]:
    sentences = []
    for question, opening in (
        (metrics.READABLE, "A probe reads"),
        (metrics.TRAINED, "Training put in"),
        (metrics.USED, "Its classifier uses"),
    ):
        answers = [view.answer(name, task, question) for task in view.tasks]
        if asked := len(list(filter(None, answers))):
            sentences.append(f"{opening} {answers.count('yes')} of {asked} properties.")
    return sentences
