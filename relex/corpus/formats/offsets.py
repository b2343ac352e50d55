"""Arguments that a record gives by offsets, and what those cover under each way of counting."""

from collections.abc import Sequence
from typing import NamedTuple

from relex.corpus.formats.settings import (
    CHARACTERS,
    INCLUSIVE,
    TOKENS,
    Counting,
)
from relex.text.tokens import cuts_a_word, letters

MISNAMED = "arguments whose name is not the text at their offsets (offsets used)"


class Argument(NamedTuple):
    """As a record gives it. Any part may be missing."""

    text: str | None = None
    start: int | None = None
    end: int | None = None
    type: str | None = None


class Occurrence(NamedTuple):
    """An argument that has offsets, in its sentence."""

    argument: Argument
    text: str | None
    tokens: Sequence[str] | None
    entity_tags: Sequence[str] | None = None

    def sequence(self, unit: str) -> Sequence[str] | None:
        if unit == CHARACTERS:
            return self.text
        return self.tokens if self.tokens is not None or self.text is None else self.text.split()

    def span(self, counting: Counting) -> tuple[int, int] | None:
        """[start, end) in the sequence, or None if it does not lie within it."""
        argument, sequence = self.argument, self.sequence(counting.unit)
        if sequence is None or argument.start is None:
            return None
        start = argument.start - counting.first
        if argument.end is not None:
            end = argument.end - counting.first + (counting.ends == INCLUSIVE)
        else:
            end, lacking = start, len(letters(argument.text or ""))
            while lacking > 0 and 0 <= end < len(sequence):
                lacking -= len(letters(sequence[end]))
                end += 1
        return (start, end) if 0 <= start < end <= len(sequence) else None

    def covered(self, counting: Counting) -> str | None:
        span, sequence = self.span(counting), self.sequence(counting.unit)
        if span is None or sequence is None:
            return None
        return ("" if counting.unit == CHARACTERS else " ").join(sequence[slice(*span)])

    def fits(self, counting: Counting) -> bool:
        """Whether that reading gives the argument's text or, without one, whole words."""
        span, covered = self.span(counting), self.covered(counting)
        if span is None or covered is None or covered != covered.strip():
            return False
        if self.argument.text is not None:
            return letters(covered) == letters(self.argument.text)
        return counting.unit == TOKENS or not any(cuts_a_word(self.text or "", at) for at in span)


class Survey(NamedTuple):
    """`proved` by the file itself; `assumed` if nothing speaks against the layout's usual way."""

    proved: Counting | None = None
    assumed: Counting | None = None
    usual: Counting | None = None
    # Whether most spans hold their arguments' names, under the counting that is proved.
    names_agree: bool = False
