"""A sentence that is too long for a model, cut to a window around its arguments."""

import bisect
import logging
from collections.abc import Callable

from relex.corpus import Example, Span
from relex.errors import TooLong

logger = logging.getLogger(__name__)


def fitted(example: Example, fits: Callable[[Example], bool]) -> Example:
    """With as many words on either side of the arguments as fit."""
    first, last = (
        min(example.head.start, example.tail.start),
        max(example.head.end, example.tail.end),
    )

    def window(margin: int) -> Example:
        start = max(0, first - margin)
        head, tail = (Span(s.start - start, s.end - start) for s in (example.head, example.tail))
        return Example(
            id=example.id,
            tokens=example.tokens[start : last + margin],
            head=head,
            tail=tail,
            head_type=example.head_type,
            tail_type=example.tail_type,
            spacing=example.spacing and example.spacing.part(start, last + margin),
        )

    too_wide = bisect.bisect(range(len(example.tokens)), False, key=lambda m: not fits(window(m)))
    if not too_wide:
        raise TooLong(
            f"example {example.id}: its arguments are too far apart for this model's input. "
            "Shorten it, or use a model for longer inputs."
        )
    kept = window(too_wide - 1)
    logger.warning(
        "example %s has %d words; the model sees the %d around its arguments.",
        *(example.id, len(example.tokens), len(kept.tokens)),
    )
    return kept
