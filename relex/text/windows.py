"""Cuts a sentence that is too long for a model to a window around its arguments."""

import bisect
import logging
from collections.abc import Callable, Iterator, Sequence

from relex.errors import TooLong, brief
from relex.text.example import Example, Span

logger = logging.getLogger(__name__)


def widest_window(
    arguments: Span, length: int, fits: Callable[[Span], bool], example_id: str, unit: str
) -> Span:
    """Return the widest part of a sentence that fits, with `arguments` in its middle.

    The sentence has `length` words or word pieces, and `unit` says which.
    """

    def window(size: int) -> Span:
        margin = (size - len(arguments.indices)) // 2
        start = max(0, min(arguments.start - margin, length - size))
        return Span(start, start + size)

    sizes = range(len(arguments.indices), length + 1)
    fitting = bisect.bisect(sizes, False, key=lambda size: not fits(window(size)))
    if not fitting:
        raise TooLong(
            f"example {example_id}: its arguments span {sizes[0]:,} {unit}, so they are too far "
            "apart for this model's input. Shorten it, or use a model for longer inputs."
        )
    logger.warning(
        "example %s has %d %s; the model sees the %d around its arguments.",
        *(example_id, length, unit, sizes[fitting - 1]),
    )
    return window(sizes[fitting - 1])


def fitted(example: Example, fits: Callable[[Example], bool]) -> Example:
    """Return the example with as many words on either side of its arguments as fit."""
    if fits(example):
        return example
    size = len(example.tokens)
    window = widest_window(
        example.extent, size, lambda each: fits(_part(example, each)), example.id, "words"
    )
    return _part(example, window)


def note_of_windows(
    test: Sequence[Example], fits: Callable[[Example], bool], limit: int
) -> Iterator[str]:
    """Name the sentences that get a window. If one cannot, stop now, before the long work."""
    cut = [example for example in test if not fits(example)]
    if far := [each.id for each in cut if not fits(_part(each, each.extent))]:
        raise TooLong(
            f"the arguments of {brief(far, 150)} are too far apart for its {limit:,} word pieces. "
            "Shorten these test sentences, or use a model for longer inputs."
        )
    if ids := [each.id for each in cut]:
        yield (
            f"{len(cut):,} of {len(test):,} test sentences do not fit in its {limit:,} word "
            f"pieces, so it sees a window around their arguments: {brief(ids, 150)}"
        )


def _part(example: Example, window: Span) -> Example:
    start, end = window
    head, tail = (Span(s.start - start, s.end - start) for s in (example.head, example.tail))
    return Example(
        id=example.id,
        tokens=example.tokens[start:end],
        head=head,
        tail=tail,
        head_type=example.head_type,
        tail_type=example.tail_type,
        spacing=example.spacing and example.spacing.part(start, end),
    )
