"""Reads relex's own documents: a text, entities by their characters, and relations among them."""

from collections import Counter
from collections.abc import Iterable

from relex.corpus.formats import values
from relex.corpus.formats.base import VARIANT, JsonFormat, as_a_models, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.documents import LABELLED_BY, MODEL
from relex.text.example import Example
from relex.text.passages import Link, Mention, WholeDocument, document_pairs, name_of, passages


@register("documents")
class AnnotatedDocuments(JsonFormat):
    rank = VARIANT
    implies_negatives = True

    def fits(self, record: Record) -> bool:
        if not isinstance(record.get("text"), str) or "tokens" in record:
            return False
        if record.get(LABELLED_BY) == MODEL:  # it may have found no relation at all
            return True
        return _has_offsets(record) and type(_first(record.get("relations")).get("head")) is int

    def fits_a_file(self, first_records: list[Record]) -> bool:
        """A file without any relation can be known only by its entities."""
        if all(each.get("relations") == [] and "tokens" not in each for each in first_records):
            return any("text" in each and _has_offsets(each) for each in first_records)
        return super().fits_a_file(first_records)

    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        text, mentions, links = annotation_of(record)
        name = name_of(values.name(record, "id"), text)
        read = document_pairs(name, passages(text, mentions, notes), links, notes)
        return as_a_models(read) if record.get(LABELLED_BY) == MODEL else read


def annotation_of(record: Record) -> tuple[str, list[Mention], list[Link]]:
    """Read a record. A relation names an entity by its place, or by its `id` if it has one."""
    if not isinstance(text := values.required(record, "text"), str):
        raise RelexError(f"'text' must be text, not {brief(text)}.")
    mentions = [
        Mention(
            values.number(entity, "id") if "id" in entity else place,
            [(values.number(entity, "start"), values.number(entity, "end"))],
            values.name(entity, "type", "label"),
            values.name(entity, "text"),
        )
        for place, entity in enumerate(values.objects(record, "entities"))
    ]
    links = []
    for relation in values.objects(record, "relations"):
        if not relation.keys() & {"label", "type"}:
            raise RelexError(f"the relation {brief(relation)} has no 'label'.")
        head, tail = (values.number(relation, role) for role in ("head", "tail"))
        links.append(Link(head, tail, values.name(relation, "label", "type")))
    return text, mentions, links


def _has_offsets(record: Record) -> bool:
    return _first(record.get("entities")).keys() >= {"start", "end"}


def _first(listed: object) -> Record:
    return listed[0] if isinstance(listed, list) and listed and isinstance(listed[0], dict) else {}
