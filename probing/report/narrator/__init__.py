"""The results in sentences, for the terminal, the page and the notebook alike.

Errors on real sentences come first, then weaknesses, then reliance. A sentence claims nothing about
what was not run.
"""

from collections.abc import Iterator
from typing import NamedTuple

from probing.report.narrator import changes, edits, errors, scores, vectors
from probing.report.narrator.corpus import worries
from probing.report.narrator.wording import Statement, sentence
from probing.report.view import View

__all__ = ["Section", "headline", "story", "worries"]


class Section(NamedTuple):
    heading: str
    statements: list[Statement]
    is_on_first_screen: bool = True


def story(view: View, name: str) -> list[Section]:
    costliest, others = errors.findings(view, name)
    reliance = list(edits.reliance(view, name))
    sections = [
        Section("How well", list(scores.how_well(view, name))),
        Section("What changed", list(changes.against_first(view, name))),
        Section("Errors", costliest),
        Section("Weaknesses", list(edits.weaknesses(view, name))),
        Section("Relies on", reliance),
        Section("Keep in mind", list(_doubts(view, name))),
        Section("More errors", others, False),
        Section("More on edits", list(edits.details(view, name)), False),
        # For a model that only has vectors, they are all that there is to say.
        Section("Its vectors", list(vectors.findings(view, name)), not (costliest or reliance)),
        Section("Shortcuts", list(scores.shortcuts(view, name)), False),
    ]
    return [section for section in sections if section.statements]


def headline(view: View, name: str) -> str:
    """One line, for a report with many models."""
    costliest = errors.findings(view, name)[0]
    parts = [scores.in_brief(view, name), *(each.brief for each in costliest[:1])]
    return " ".join(filter(None, parts))


def _doubts(view: View, name: str) -> Iterator[Statement]:
    for note in view.sources[name].typed_notes:
        if note.kind == "doubt":
            yield Statement(sentence(note.text))
    if awaited := view.awaited(name):
        yield Statement(awaited)
