"""Reads sentences or documents with lists of entities and relations: CrossRE, DyGIE and SpERT."""

import bisect
import copy
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import Any, Self

from relex.corpus.formats import values
from relex.corpus.formats.base import JsonFormat, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example, Span
from relex.text.passages import (
    DOCUMENT,
    AnnotatedSentence,
    Place,
    WholeDocument,
    crossing_note,
    name_of,
    pairs,
    whole_document,
)
from relex.text.spacing import Spacing
from relex.text.tags import tagged_entities

_SENTENCE_KEYS = ("sentence", "sentences", "tokens")
_TAG_KEYS = ("tags", "ner_tags", "entity_tags", "ner")
_KEYS = {"doc_key", "id", "orig_id", *_SENTENCE_KEYS, "ner", "entities", "relations"}
_Crossing = tuple[Place, Place, str | None]


@register("entities")
class Entities(JsonFormat):
    implies_negatives = True
    file_tags: frozenset[str] = frozenset()

    def informed_by(self, records: Iterable[Record]) -> Self:
        lists = (record[key] for record in records if (key := _key_of_tags(record)))
        tags = (tag for each in lists if isinstance(each, list) for tag in each)
        twin = copy.copy(self)
        twin.file_tags = frozenset(tag for tag in tags if isinstance(tag, str))
        return twin

    def fits(self, record: Record) -> bool:
        has_tokens = any(isinstance(record.get(key), list) for key in _SENTENCE_KEYS)
        has_entities = bool(record.keys() & {"entities", *_TAG_KEYS})
        return has_tokens and has_entities and "relations" in record

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example | WholeDocument]:
        name = values.name(record, "doc_key", "id", "orig_id")
        fields = {
            key: value
            for key, value in values.others(record, _KEYS).items()
            if not isinstance(value, list | dict)
        }
        sentences, crossing = (
            _document(record)
            if "sentences" in record
            else ([_sentence(record, self.file_tags)], [])
        )
        notes.update(crossing_note(str(label)) for _, _, label in crossing)
        if len(sentences) == 1 and isinstance(text := record.get("text"), str):
            if spacing := Spacing.found_in(text, sentences[0].tokens):
                sentences = [sentences[0]._replace(spacing=spacing)]
        elif len(sentences) > 1:
            fields.setdefault(DOCUMENT, name_of(name, str(record["sentences"])))
        yield whole_document(name, sentences, crossing)
        for number, sentence in enumerate(sentences):
            prefix = f"{name}:{number}" if name and len(sentences) > 1 else name
            yield from pairs(sentence, prefix, fields, notes)


def _sentence(record: Record, file_tags: Collection[str]) -> AnnotatedSentence:
    tokens = values.strings(values.required(record, "sentence", "tokens"), "the sentence")
    relations = values.listed(record.get("relations") or [], "'relations'")
    entities: list[tuple[Span, str | None]] = []
    if "entities" in record:
        for entity in values.listed(record["entities"] or [], "'entities'"):
            start, end, kind = _spert_values(entity, "start", "end")
            entities.append((Span(start, end), kind))
    elif key := _key_of_tags(record):
        tags = values.strings(record[key], repr(key))
        if len(tags) != len(tokens):
            raise RelexError(f"it has {len(tokens)} tokens, but {len(tags)} {key!r}.")
        entities = tagged_entities(tags, file_tags)
    else:
        return _from_rows(tokens, record.get("ner") or [], relations, 0)
    spans = dict(enumerate(span for span, _ in entities))
    links = []
    for relation in relations:
        head, tail, label = _spert_values(relation, "head", "tail")
        if head not in spans or tail not in spans:
            raise RelexError(f"the relation {brief(relation)} names an entity that is not listed.")
        links.append((spans[head], spans[tail], label))
    return AnnotatedSentence(tokens, entities, links)


def _key_of_tags(record: Record) -> str | None:
    """Find the field with a tag for each token. `ner` may hold rows of offsets instead."""
    rows = record.get("ner")
    if isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return None
    return next((key for key in reversed(_TAG_KEYS) if record.get(key)), None)


def _spert_values(item: Any, first: str, second: str) -> tuple[int, int, str]:
    if not isinstance(item, dict) or not (kind := values.name(item, "type")):
        raise RelexError(f"expected an object with {first}, {second} and type, not {brief(item)}.")
    one, other = (values.integer(values.required(item, key), repr(key)) for key in (first, second))
    return one, other, kind


def _document(record: Record) -> tuple[list[AnnotatedSentence], list[_Crossing]]:
    """Read DyGIE's layout, which has a list for each sentence and counts offsets across them."""
    sentences, entities, relations = (
        values.listed(values.required(record, key), repr(key))
        for key in ("sentences", "ner", "relations")
    )
    if not len(sentences) == len(entities) == len(relations):
        raise RelexError("'sentences', 'ner' and 'relations' need one entry for each sentence.")
    *offsets, size = accumulate((len(values.listed(x, "a sentence")) for x in sentences), initial=0)

    def placed(span: Span, offset: int) -> Place:
        number = bisect.bisect_right(offsets, span.start + offset) - 1
        shift = offset - offsets[number]
        return number, Span(span.start + shift, span.end + shift)

    result, crossing = [], []
    for offset, tokens, rows, links in zip(offsets, sentences, entities, relations, strict=True):
        sentence = _from_rows(values.strings(tokens, "a sentence"), rows, links, offset)
        inside = []
        for relation in dict.fromkeys(sentence.relations):
            start = min(relation[0].start, relation[1].start)
            end = max(relation[0].end, relation[1].end)
            if start + offset < 0 or end + offset > size:
                raise RelexError(f"a relation is out of range in a document of {size} tokens.")
            if start >= 0 and end <= len(tokens):
                inside.append(relation)
            else:
                head, tail, label = relation
                crossing.append((placed(head, offset), placed(tail, offset), label))
        result.append(sentence._replace(relations=inside))
    return result, crossing


def _from_rows(
    tokens: tuple[str, ...], entities: Any, relations: Any, offset: int
) -> AnnotatedSentence:
    """Read entities and relations from rows that hold inclusive offsets and then a name."""

    def parse(row: Any, span_count: int) -> tuple[Any, ...]:
        width = 2 * span_count
        if not isinstance(row, list) or len(row) <= width or not isinstance(row[width], str):
            raise RelexError(f"expected {width} offsets and a name, not {brief(row)}.")
        at = [number - offset for number in values.integers(row[:width], "an offset")]
        return (*(Span(at[i], at[i + 1] + 1) for i in range(0, width, 2)), row[width].strip())

    return AnnotatedSentence(
        tokens,
        [parse(row, 1) for row in values.listed(entities, "'ner'")],
        [parse(row, 2) for row in values.listed(relations, "'relations'")],
    )
