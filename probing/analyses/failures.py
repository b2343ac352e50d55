"""Answers that are no label. What a model fails to answer is never a finding about it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probing.results import questions
from probing.results.records import Note
from probing.sources.model import NO_ANSWER, Answers
from probing.store.asking import Asker
from relex.errors import brief

# With a larger share of failures, the rest may be unlike the whole.
MANY = 0.1
_NAMED = 3


class Failures(NamedTuple):
    texts: Sequence[str]
    answers: int

    @classmethod
    def among(cls, asker: Asker, *groups: Answers) -> "Failures":
        """Of the group that has the most."""
        found = (
            cls([each for each in group.labels if not asker.is_label(each)], len(group.labels))
            for group in groups
        )
        return max(found, key=lambda each: len(each.texts))

    @property
    def are_many(self) -> bool:
        return len(self.texts) > MANY * self.answers

    @property
    def are_awaited(self) -> bool:
        """Whether they are only questions that a file of answers lacks."""
        return set(self.texts) == {NO_ANSWER}

    def __str__(self) -> str:
        count = f"{len(self.texts):,} of {self.answers:,}"
        if self.are_awaited:
            return f"{count} questions are not answered yet, and are in {questions.FILE}"
        commonest = [brief(text, 40) for text, _ in Counter(self.texts).most_common(_NAMED)]
        return f"{count} answers are not labels ({', '.join(commonest)})"

    def notes(self, what: str, task: str | None = None) -> Iterator[Note]:
        if not self.texts:
            return
        if not self.are_many:
            yield Note.detail(f"in {what}, {self}; its figures leave those out", task)
        elif self.are_awaited:
            yield Note.awaited(f"{what} waits for answers: {self}", task or what)
        else:
            yield Note.doubt(f"{what} is not judged, since {self}", task)
