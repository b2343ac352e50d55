"""Reads a record that holds one pair, by the names of its fields.

An argument is marked in the text, or given by offsets, by a start and its text, or by its text.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from relex.corpus.formats import values
from relex.corpus.formats.arguments import SLICES, located_together, occurrences_of
from relex.corpus.formats.base import GENERAL, JsonFormat, register
from relex.corpus.formats.fields import ARGUMENTS, Roles, roles_among, unknown_layout
from relex.corpus.formats.offsets import Occurrence, Survey, survey
from relex.corpus.formats.settings import INCLUSIVE, TOKENS, Counting
from relex.corpus.formats.values import Record
from relex.errors import RelexError
from relex.text.example import Example
from relex.text.markers import TAGS, Markers, Reading, describe_markers, markers_in, read_marked


@register("tagged")
class Tagged(JsonFormat):
    rank = GENERAL

    def fits(self, record: Record) -> bool:
        roles = roles_among(tuple(record))
        has_sentence = bool(roles.keys["text"] or roles.keys["tokens"])
        return (has_sentence and all(roles.parts)) or self._marked(record, roles) is not None

    def survey(self, records: Iterable[Any]) -> Survey | None:
        occurrences: list[Occurrence] = []
        usual = None
        for record in records:
            with suppress(RelexError):  # it is reported when it is converted
                roles = roles_among(tuple(record))
                if all(roles.parts) and not self._marked(record, roles):
                    found = _occurrences(record, roles)
                    occurrences += [each for each in found if each.argument.start is not None]
                    usual = usual or _usual_counting(record, roles)
        return survey(occurrences, self.settings, usual)

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        roles = roles_among(tuple(record))
        if found := self._marked(record, roles):
            key, markers = found
            reading, used = read_marked(_joined(record[key]), markers), [key]
            if isinstance(record[key], list):  # tokens, which say nothing of their spacing
                reading = reading._replace(spacing=None)
            if markers != TAGS:
                notes[f"examples with {describe_markers(markers)}"] += 1
        elif self.fits(record):
            occurrences = _occurrences(record, roles)
            tokens, (head, tail), spacing = located_together(occurrences, self.settings, notes)
            reading = Reading(tokens, head, tail, spacing, *(e.argument.type for e in occurrences))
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
            spacing=reading.spacing,
        )

    def _marked(self, record: Record, roles: Roles) -> tuple[str, Markers] | None:
        """Return the field that holds marked text, and its markers."""
        if _has_spans(record):
            return None
        named = [*roles.keys["text"], *roles.keys["tokens"]]
        has_fields = bool(named) and all(roles.parts)
        for key in named if has_fields else [*named, *record]:
            markers = markers_in(_joined(record[key]), self.settings.markers)
            if markers and not (has_fields and markers.are_placeholders):
                return key, markers
        return None

    def _lack(self, record: Record, roles: Roles) -> RelexError:
        if keys := roles.keys["text"]:
            try:
                read_marked(_joined(record[keys[0]]), self.settings.markers or TAGS)
            except RelexError as error:
                return error
        return RelexError(unknown_layout(record, bool(keys), all(roles.parts)))


def _has_spans(record: Record) -> bool:
    return "tokens" in record and all(isinstance(record.get(key), list) for key in ARGUMENTS)


def _usual_counting(record: Record, roles: Roles) -> Counting | None:
    if _has_spans(record):
        return SLICES
    heads = (record[key] for key, _ in roles.parts[0])
    has_indices = any(isinstance(head, dict) and "indices" in head for head in heads)
    return Counting(TOKENS, INCLUSIVE) if has_indices else None


def _joined(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return " ".join(value)
    return value if isinstance(value, str) else ""


def _occurrences(record: Record, roles: Roles) -> list[Occurrence]:
    return occurrences_of(record, roles.arguments(record))
