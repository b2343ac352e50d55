"""A text and its triples, as in CasRel's NYT and WebNLG: arguments are given by text alone."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from relex.corpus.example import Example
from relex.corpus.formats import values
from relex.corpus.formats.base import PRESET, JsonFormat, Record, preset
from relex.corpus.formats.fields import roles_among
from relex.corpus.formats.locating import mentions, nearest
from relex.corpus.formats.offsets import Argument
from relex.corpus.formats.pairs import Sentence, pairs
from relex.corpus.formats.text import TAG, split_around
from relex.errors import RelexError, brief

_LISTS = ("triple_list", "triples", "spo_list", "relationMentions", "relation_list")


@preset("triples")
class Triples(JsonFormat):
    rank = PRESET
    implies_negatives = True

    def fits(self, record: Record) -> bool:
        texts = [str(record[key]) for key in roles_among(tuple(record)).keys["text"]]
        has_triples = any(isinstance(record.get(key), list) for key in _LISTS)
        return has_triples and bool(texts) and not TAG.search(texts[0])

    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example]:
        roles = roles_among(tuple(record))
        text = roles.value(record, "text") or ""
        triples = list(map(_triple, values.listed(values.required(record, *_LISTS), "the triples")))
        places = [
            place
            for head, _, tail in triples
            for place in nearest(
                mentions(text, head.text or ""), mentions(text, tail.text or ""), notes
            )
        ]
        tokens, spans = split_around(text, places)
        kinds = [argument.type for head, _, tail in triples for argument in (head, tail)]
        labels = [label for _, label, _ in triples]
        relations = list(zip(spans[::2], spans[1::2], labels, strict=True))
        sentence = Sentence(tokens, list(zip(spans, kinds, strict=True)), relations)
        fields = {key: record[key] for key in (*roles.keys["document"], *roles.keys["split"])}
        return pairs(sentence, roles.value(record, "id"), fields, notes)


def _triple(given: Any) -> tuple[Argument, str, Argument]:
    if isinstance(given, list) and len(given) == 3:
        head, label, tail = (each.strip() for each in values.strings(given, "a triple"))
        return Argument(head), label, Argument(tail)
    if isinstance(given, dict) and all((roles := roles_among(tuple(given))).parts):
        first, second = roles.arguments(given)
        if name := roles.value(given, "label"):
            return first, name, second
    raise RelexError(f"expected a triple such as [head, relation, tail], not {brief(given)}.")
