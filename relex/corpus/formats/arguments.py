"""Turns arguments that a record gives by offsets, or by their text, into tokens and spans."""

import bisect
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from relex.corpus.formats import values
from relex.corpus.formats.fields import roles_among
from relex.corpus.formats.offsets import Argument, Occurrence, Place, mentions, misnaming, nearest
from relex.corpus.formats.settings import CHARACTERS, EXCLUSIVE, TOKENS, Counting, ReadSettings
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Span
from relex.text.spacing import Spacing
from relex.text.tokens import Tokenised, letters, tokenised

SLICES = Counting(TOKENS, EXCLUSIVE)


def occurrences_of(record: Record, arguments: Iterable[Argument]) -> list[Occurrence]:
    keys, text, tokens = roles_among(tuple(record)).keys, None, None
    for key in (*keys["tokens"][:1], *keys["text"][:1]):
        value = record[key]
        if isinstance(value, str) and key in keys["text"]:
            text = value
        elif value is not None and tokens is None:
            tokens = values.strings(value.split() if isinstance(value, str) else value, repr(key))
    if text is None and tokens is None:
        raise RelexError("it has no text.")
    return [Occurrence(argument, text, tokens) for argument in arguments]


def located_together(
    occurrences: Sequence[Occurrence], settings: ReadSettings, notes: Counter[str]
) -> Tokenised:
    """Return the sentence's tokens and each argument's span. Heads and tails come in turn."""
    counting, given = settings.counting or SLICES, occurrences[0].tokens
    offsets = [_span(each, counting, settings.names_agree, notes) for each in occurrences]
    tokens, written = tuple(given or ()), occurrences[0].text
    spacing = Spacing.found_in(written, tokens) if written and tokens else None
    if given is not None and counting.unit == TOKENS and all(offsets):
        return Tokenised(tokens, [Span(*each) for each in offsets if each], spacing)
    is_by_tokens = given is not None and not (any(offsets) and counting.unit == CHARACTERS)
    text = " ".join(tokens) if is_by_tokens else written or ""
    starts = list(accumulate((len(token) + 1 for token in tokens), initial=0))
    words = [(start, start + len(token)) for start, token in zip(starts, tokens, strict=False)]
    edges = {at for word in words for at in word} if is_by_tokens else None
    if not is_by_tokens:
        words = [match.span() for match in re.finditer(r"\S+", text)]

    def options(occurrence: Occurrence, span: Place | None) -> list[Place]:
        """Return the ranges of characters at which the argument may stand."""
        if span is None:
            return mentions(text, occurrence.argument.text or "", edges)
        return [span if counting.unit == CHARACTERS else (words[span[0]][0], words[span[1] - 1][1])]

    each = list(map(options, occurrences, offsets))
    pairs = zip(each[::2], each[1::2], strict=True)
    places = [place for heads, tails in pairs for place in nearest(heads, tails, notes)]
    if not is_by_tokens:
        return tokenised(text, places)
    spans = [Span(*(bisect.bisect_left(starts, at) for at in place)) for place in places]
    return Tokenised(tokens, spans, spacing)


def _span(
    occurrence: Occurrence, counting: Counting, names_agree: bool, notes: Counter[str]
) -> Place | None:
    """Return an argument's checked span in the unit of its offsets, or None if it has none."""
    argument = occurrence.argument
    if argument.start is None:
        if argument.text is None:
            raise RelexError("an argument has neither text nor offsets.")
        return None
    if argument.end is None and argument.text is None:
        raise RelexError("an argument has a start, but neither an end nor its text.")
    span, covered = occurrence.span(counting), occurrence.covered(counting)
    offsets = f"{argument.start}" + ("" if argument.end is None else f" to {argument.end}")
    if span is None or covered is None:
        size = len(occurrence.sequence(counting.unit) or ())
        raise RelexError(
            f"the span {offsets} ({counting}) is empty, or out of range in {size} {counting.unit}."
        )
    if argument.text is not None and letters(covered) != letters(argument.text):
        # The name may be a full one, beside a short form in the text.
        is_whole = occurrence._replace(argument=argument._replace(text=None)).fits(counting)
        if not (names_agree and argument.end is not None and is_whole):
            raise RelexError(
                f"the span {offsets} ({counting}) holds {brief(covered)}, not "
                f"{brief(argument.text)}."
            )
        notes[misnaming(argument.text, occurrence.sequence(counting.unit) or (), *span)] += 1
    return span
