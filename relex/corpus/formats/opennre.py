"""OpenNRE's JSON Lines: "h" and "t" hold [start, end) in tokens, or in characters of "text"."""

from collections import Counter
from collections.abc import Iterator

from relex.corpus.example import Example, Span
from relex.corpus.formats import values
from relex.corpus.formats.base import JsonFormat, Record, register
from relex.corpus.formats.text import split_text
from relex.errors import RelexError, brief

_KEYS = {"id", "token", "tokens", "text", "h", "t", *values.LABEL_KEYS}


@register("opennre")
class OpenNre(JsonFormat):
    def fits(self, record: Record) -> bool:
        return "h" in record and "t" in record

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        head_offsets, tail_offsets = _offsets(record, "h"), _offsets(record, "t")
        sentence = values.required(record, "token", "tokens", "text")
        if isinstance(sentence, str):
            tokens, head, tail = split_text(sentence, head_offsets, tail_offsets)
        else:
            tokens = values.strings(sentence, "'token'")
            head, tail = Span(*head_offsets), Span(*tail_offsets)
        example = Example(
            id=values.name(record, "id") or "",
            tokens=tokens,
            head=head,
            tail=tail,
            label=values.name(record, *values.LABEL_KEYS),
            head_type=values.name(record["h"], "type"),
            tail_type=values.name(record["t"], "type"),
            fields=values.others(record, _KEYS),
        )
        for key, span in (("h", head), ("t", tail)):
            given = values.name(record[key], "name")
            if given and _letters(given) != _letters(example.text_of(span)):
                notes["arguments whose name is not the text at their offsets (offsets used)"] += 1
        yield example


def _offsets(record: Record, key: str) -> tuple[int, int]:
    argument = values.required(record, key)
    if not isinstance(argument, dict):
        raise RelexError(f"{key!r} must be an object with 'pos', not {brief(argument)}.")
    return values.pair(values.required(argument, "pos"), f"'{key}.pos'")


def _letters(text: str) -> str:
    return "".join(text.casefold().split())
