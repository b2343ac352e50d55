"""Reads DocRED and Re-DocRED, whose documents are tokenised and group mentions by entity."""

from collections import Counter
from collections.abc import Iterable

from relex.corpus.formats import values
from relex.corpus.formats.base import PRESET, JsonFormat, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError
from relex.text.example import Example, Span
from relex.text.passages import (
    BY_ENTITY,
    Link,
    Passage,
    PlacedMention,
    WholeDocument,
    document_pairs,
    name_of,
)


@register("docred")
class DocRed(JsonFormat):
    rank = PRESET
    implies_negatives = True

    def fits(self, record: Record) -> bool:
        return record.keys() >= {"sents", "vertexSet"}

    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        if record.get("labels") is None:
            raise RelexError("it has no 'labels', as in DocRED's blind test file. Leave that out.")
        sentences = values.listed(values.required(record, "sents"), "'sents'")
        document = [Passage(values.strings(tokens, "a sentence"), []) for tokens in sentences]
        for entity, mentions in enumerate(values.listed(record.get("vertexSet"), "'vertexSet'")):
            for mention in values.objects({"mentions": mentions}, "mentions"):
                number = values.number(mention, "sent_id")
                if not 0 <= number < len(document):
                    raise RelexError(
                        f"a mention lies in sentence {number} (counted from 0), but the document "
                        f"has {len(document)} sentences. Correct its 'sent_id'."
                    )
                span = Span(*values.pair(values.required(mention, "pos"), "'pos'"))
                document[number].mentions.append(
                    PlacedMention(entity, span, values.name(mention, "type"))
                )
        links = [
            Link(
                values.number(label, "h", "head"),
                values.number(label, "t", "tail"),
                values.name(label, "r", "relation_id"),
                values.integers(label.get("evidence") or [], "'evidence'"),
            )
            for label in _labels(record)
        ]
        notes[BY_ENTITY] += 1
        name = name_of(values.name(record, "title"), str(sentences))
        return document_pairs(name, document, links, notes)


def _labels(record: Record) -> list[Record]:
    """Return a record for each label. Hugging Face's copy stores a list for each field instead."""
    if not isinstance(columns := record["labels"], dict):
        return values.objects(record, "labels")
    lists = [values.listed(column, repr(key)) for key, column in columns.items()]
    if len(set(map(len, lists))) > 1:
        raise RelexError("the lists in 'labels' differ in length.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
