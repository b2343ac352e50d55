"""Reads OpenNRE's JSON Lines, where "h" and "t" hold [start, end) in tokens or characters."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from relex.corpus.formats import values
from relex.corpus.formats.base import JsonFormat, register
from relex.corpus.formats.offsets import Argument, Occurrence, Survey, check_name, survey
from relex.corpus.formats.settings import CHARACTERS, EXCLUSIVE, INCLUSIVE, TOKENS, Counting
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example, Span
from relex.text.spacing import Spacing
from relex.text.tokens import tokenised

_KEYS = {"id", "token", "tokens", "text", "h", "t", *values.LABEL_KEYS}


@register("opennre")
class OpenNre(JsonFormat):
    def fits(self, record: Record) -> bool:
        return all(isinstance(record.get(key), dict) and "pos" in record[key] for key in "ht")

    def survey(self, records: Iterable[Any]) -> Survey | None:
        occurrences: list[Occurrence] = []
        for record in records:
            with suppress(RelexError):  # it is reported when it is converted
                occurrences += _occurrences(record)
        unit = CHARACTERS if occurrences and occurrences[0].tokens is None else TOKENS
        return survey(occurrences, self.settings, Counting(unit, EXCLUSIVE))

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        counting = self.settings.counting or Counting(TOKENS, EXCLUSIVE)
        head_offsets, tail_offsets = (
            (start - counting.first, end - counting.first + (counting.ends == INCLUSIVE))
            for start, end in (_offsets(record, "h"), _offsets(record, "t"))
        )
        sentence = values.required(record, "token", "tokens", "text")
        if isinstance(sentence, str) and self.settings.unit != TOKENS:
            tokens, (head, tail), spacing = tokenised(sentence, [head_offsets, tail_offsets])
        else:
            words = sentence.split() if isinstance(sentence, str) else sentence
            tokens = values.strings(words, "'token'")
            head, tail = Span(*head_offsets), Span(*tail_offsets)
            text = record.get("text")
            spacing = Spacing.found_in(text, tokens) if isinstance(text, str) else None
        example = Example(
            id=values.name(record, "id") or "",
            tokens=tokens,
            head=head,
            tail=tail,
            label=values.name(record, *values.LABEL_KEYS),
            head_type=values.name(record["h"], "type"),
            tail_type=values.name(record["t"], "type"),
            fields=values.others(record, _KEYS),
            spacing=spacing,
        )
        for key, span in (("h", head), ("t", tail)):
            check_name(values.name(record[key], "name"), example, span, notes)
        yield example


def _offsets(record: Record, key: str) -> tuple[int, int]:
    argument = values.required(record, key)
    if not isinstance(argument, dict):
        raise RelexError(f"{key!r} must be an object with 'pos', not {brief(argument)}.")
    return values.pair(values.required(argument, "pos"), f"'{key}.pos'")


def _occurrences(record: Record) -> list[Occurrence]:
    sentence = values.required(record, "token", "tokens", "text")
    text = sentence if isinstance(sentence, str) else None
    tokens = None if isinstance(sentence, str) else values.strings(sentence, "'token'")
    offsets = {key: _offsets(record, key) for key in "ht"}
    return [
        Occurrence(Argument(values.name(record[key], "name"), *offsets[key]), text, tokens)
        for key in "ht"
    ]
