"""The released names of what now lives in `relex.text`, in their released forms."""

from collections.abc import Sequence

from relex.text import markers
from relex.text.example import Example, Span
from relex.text.marked import TAG, TAGS, read_marked
from relex.text.tokens import (
    MAX_CHARACTERS,
    check_characters,
    cuts_a_word,
    letters,
    tokenised,
    visible,
)

__all__ = ["MAX_CHARACTERS", "TAG", "check_characters", "cuts_a_word", "letters", "visible"]


def split_around(
    text: str, places: Sequence[tuple[int, int]], keep_whole: bool = False
) -> tuple[tuple[str, ...], list[Span]]:
    found = tokenised(text, places, keep_whole)
    return found.tokens, found.spans


def split_text(
    text: str, head: tuple[int, int], tail: tuple[int, int], keep_whole: bool = False
) -> tuple[tuple[str, ...], Span, Span]:
    tokens, (head_span, tail_span) = split_around(text, [head, tail], keep_whole)
    return tokens, head_span, tail_span


def split_tagged(tagged: str) -> tuple[tuple[str, ...], Span, Span]:
    return read_marked(tagged, TAGS)[:3]


def tagged(words: Sequence[str], head: Span, tail: Span) -> str:
    return markers.tagged(Example(id="", tokens=tuple(words), head=head, tail=tail))
