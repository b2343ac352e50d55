"""Reads FewRel, which maps each relation to its examples and lists the tokens of each argument."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from relex.corpus.formats import values
from relex.corpus.formats.base import PRESET, JsonFormat, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example, Span


@register("fewrel")
class FewRel(JsonFormat):
    """The reader unwraps the outer object, and gives each example its key as `relation`."""

    rank = PRESET

    def fits(self, record: Record) -> bool:
        return (
            isinstance(record.get("h"), list)
            and isinstance(record.get("t"), list)
            and _has_mentions(record["h"])
        )

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        yield Example(
            id=values.name(record, "id") or "",
            tokens=values.strings(values.required(record, "tokens", "token"), "'tokens'"),
            head=_span(values.required(record, "h"), notes),
            tail=_span(values.required(record, "t"), notes),
            label=values.name(record, *values.LABEL_KEYS),
            fields=values.others(record, {"id", "tokens", "token", "h", "t", *values.LABEL_KEYS}),
        )


def _has_mentions(argument: Any) -> bool:
    return isinstance(argument, list) and len(argument) == 3 and isinstance(argument[2], list)


def _span(argument: Any, notes: Counter[str]) -> Span:
    mentions = argument[2] if _has_mentions(argument) else []
    indices = values.integers(mentions[0], "a mention") if mentions else []
    if not indices:
        raise RelexError(f"an argument must be [name, id, [[indices]]], not {brief(argument)}.")
    notes["arguments with several mentions (the first is taken)"] += len(mentions) > 1
    return Span(min(indices), max(indices) + 1)
