"""One pair in a record, read by the names of its fields.

An argument is marked in the text, or given by offsets, by a start and its text, or by its text.
"""

import bisect
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

from relex.corpus.example import Example, Span
from relex.corpus.formats import marked, values
from relex.corpus.formats.base import GENERAL, JsonFormat, Record, register
from relex.corpus.formats.fields import ARGUMENTS, Roles, roles_among, unknown_layout
from relex.corpus.formats.locating import Place, mentions, nearest
from relex.corpus.formats.marked import Reading
from relex.corpus.formats.offsets import Argument, Sighting, Survey, survey
from relex.corpus.formats.settings import CHARACTERS, EXCLUSIVE, INCLUSIVE, TOKENS, Counting
from relex.corpus.formats.text import letters, split_text
from relex.corpus.markers import Markers
from relex.errors import RelexError, brief

TEXT_KEYS = ("text", "sentence")

_SLICES = Counting(TOKENS, EXCLUSIVE)


@register("tagged")
class Tagged(JsonFormat):
    rank = GENERAL

    def fits(self, record: Record) -> bool:
        roles = roles_among(tuple(record))
        has_sentence = bool(roles.keys["text"] or roles.keys["tokens"])
        return (has_sentence and all(roles.parts)) or self._marked(record, roles) is not None

    def survey(self, records: Iterable[Any]) -> Survey | None:
        sightings: list[Sighting] = []
        usual = None
        for record in records:
            with suppress(RelexError):  # it is reported when it is converted
                roles = roles_among(tuple(record))
                if all(roles.parts) and not self._marked(record, roles):
                    found = _sightings(record, roles)
                    sightings += [each for each in found if each.argument.start is not None]
                    usual = usual or _usual_counting(record, roles)
        return survey(sightings, self.settings, usual)

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        roles = roles_among(tuple(record))
        if found := self._marked(record, roles):
            key, markers = found
            reading, used = marked.read_marked(_joined(record[key]), markers), [key]
            if markers != marked.TAGS:
                notes[f"examples with {marked.describe(markers)}"] += 1
        elif self.fits(record):
            counting = self.settings.counting or _SLICES
            reading = _read_fields(_sightings(record, roles), counting, notes)
            used = [*roles.keys["tokens"][:1], *(key for part in roles.parts for key, _ in part)]
            used += [] if roles.keys["tokens"] else roles.keys["text"][:1]
        else:
            raise self._lack(record, roles)
        head_type, tail_type = roles.types(record)
        used += [*roles.keys["label"][:1], *roles.keys["id"], *roles.type_keys[0][:1]]
        yield Example(
            id=roles.value(record, "id") or "",
            tokens=reading.tokens,
            head=reading.head,
            tail=reading.tail,
            label=roles.value(record, "label"),
            head_type=head_type or reading.head_type,
            tail_type=tail_type or reading.tail_type,
            fields=values.others(record, {*used, *roles.type_keys[1][:1]}),
        )

    def _marked(self, record: Record, roles: Roles) -> tuple[str, Markers] | None:
        """The field with marked text, and its convention."""
        if _has_spans(record):
            return None
        named = [*roles.keys["text"], *roles.keys["tokens"]]
        has_fields = bool(named) and all(roles.parts)
        for key in named if has_fields else [*named, *record]:
            markers = marked.markers_in(_joined(record[key]), self.settings.markers)
            if markers and not (has_fields and markers.are_placeholders):
                return key, markers
        return None

    def _lack(self, record: Record, roles: Roles) -> RelexError:
        if keys := roles.keys["text"]:
            try:
                marked.read_marked(_joined(record[keys[0]]), self.settings.markers or marked.TAGS)
            except RelexError as error:
                return error
        return RelexError(unknown_layout(record, bool(keys), all(roles.parts)))


def _has_spans(record: Record) -> bool:
    return "tokens" in record and all(isinstance(record.get(key), list) for key in ARGUMENTS)


def _usual_counting(record: Record, roles: Roles) -> Counting | None:
    if _has_spans(record):
        return _SLICES
    heads = (record[key] for key, _ in roles.parts[0])
    has_indices = any(isinstance(head, dict) and "indices" in head for head in heads)
    return Counting(TOKENS, INCLUSIVE) if has_indices else None


def _joined(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return " ".join(value)
    return value if isinstance(value, str) else ""


def _sightings(record: Record, roles: Roles) -> list[Sighting]:
    text = tokens = None
    for key in (*roles.keys["tokens"][:1], *roles.keys["text"][:1]):
        value = record[key]
        if isinstance(value, str) and key in roles.keys["text"]:
            text = value
        elif value is not None and tokens is None:
            tokens = values.strings(value.split() if isinstance(value, str) else value, repr(key))
    if text is None and tokens is None:
        raise RelexError("it has no text.")
    return [Sighting(argument, text, tokens) for argument in roles.arguments(record)]


def _read_fields(sightings: list[Sighting], counting: Counting, notes: Counter[str]) -> Reading:
    head, tail = sightings
    types = head.argument.type, tail.argument.type
    has_offsets = any(each.argument.start is not None for each in sightings)
    if head.tokens is None or (has_offsets and counting.unit == CHARACTERS):
        text = head.text or ""
        words = [match.span() for match in re.finditer(r"\S+", text)]
        options = [_places(each, text, words, counting, None) for each in sightings]
        return Reading(*split_text(text, *nearest(options[0], options[1], notes)), *types)
    if all(each.argument.start is not None for each in sightings):
        head_span, tail_span = (Span(*_span(each, counting)) for each in sightings)
        return Reading(tuple(head.tokens), head_span, tail_span, *types)
    starts = list(accumulate((len(token) + 1 for token in head.tokens), initial=0))
    words = [(start, start + len(token)) for start, token in zip(starts, head.tokens, strict=False)]
    text, edges = " ".join(head.tokens), {at for word in words for at in word}
    options = [_places(each, text, words, counting, edges) for each in sightings]
    head_span, tail_span = (
        Span(bisect.bisect_left(starts, start), bisect.bisect_left(starts, end))
        for start, end in nearest(options[0], options[1], notes)
    )
    return Reading(tuple(head.tokens), head_span, tail_span, *types)


def _places(
    sighting: Sighting,
    text: str,
    words: Sequence[Place],
    counting: Counting,
    edges: set[int] | None,
) -> list[Place]:
    """Where in the text's characters the argument may stand."""
    if sighting.argument.start is None:
        if sighting.argument.text is None:
            raise RelexError("an argument has neither text nor offsets.")
        return mentions(text, sighting.argument.text, edges)
    start, end = _span(sighting, counting)
    return [(start, end) if counting.unit == CHARACTERS else (words[start][0], words[end - 1][1])]


def _span(sighting: Sighting, counting: Counting) -> Place:
    argument: Argument = sighting.argument
    if argument.end is None and argument.text is None:
        raise RelexError("an argument has a start, but neither an end nor its text.")
    span, covered = sighting.span(counting), sighting.covered(counting)
    offsets = f"{argument.start}" + ("" if argument.end is None else f" to {argument.end}")
    if span is None or covered is None:
        size = len(sighting.sequence(counting.unit) or ())
        raise RelexError(
            f"the span {offsets} ({counting}) is empty, or out of range in {size} {counting.unit}."
        )
    if argument.text is not None and letters(covered) != letters(argument.text):
        raise RelexError(
            f"the span {offsets} ({counting}) holds {brief(covered)}, not {brief(argument.text)}."
        )
    return span
