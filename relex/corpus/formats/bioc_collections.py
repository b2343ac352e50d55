"""Reads BioC, as XML or JSON, with the `bioc` library."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import Any

from relex.corpus.formats.base import PRESET, Format, check_no_entities, register
from relex.corpus.formats.concepts import among_mentions, of_concepts
from relex.corpus.formats.settings import RoleOrders
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import Link, Mention, WholeDocument, document_pairs, name_of, passages
from relex.text.sentences import PARAGRAPH

_XML = re.compile(r"\s*(<[?!][^>]*>\s*)*<collection\b")
_JSON = re.compile(r'\s*\{.*"documents"\s*:\s*\[\s*\{.*"(passages|infons)"', re.DOTALL)
_LABEL_KEYS, _CONCEPT_KEYS = ("relation", "type", "relation type"), ("identifier", "mesh")
# BioRED says of each relation whether it is new.
_NOVELTY = "novel"
_LONGEST_GAP = 100_000
_LISTS = ("documents", "passages", "sentences", "annotations", "relations", "nodes", "locations")
_TEXTS = ("source", "date", "key", "id", "role", "text")


@register("bioc")
class Bioc(Format):
    rank = PRESET
    implies_negatives = True

    def recognises(self, text: str) -> bool:
        return bool(_XML.match(text[:5_000]) or _JSON.match(text[:5_000]))

    def records(self, text: str) -> Iterator[tuple[str, Record]]:
        documents = _collection(text).documents
        relations = [r for each in documents for part in _parts(each) for r in part.relations]
        has_nodes = any(relation.nodes for relation in relations)
        for number, document in enumerate(documents, start=1):
            record = {"id": document.id, "document": document, "has_nodes": has_nodes}
            yield f"document {number}", record

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example | WholeDocument]:
        document, orders = record["document"], self.settings.role_orders
        parts = _parts(document)
        try:
            text = _text_of(parts[1:])
            annotations = [each for part in parts for each in part.annotations]
            if record["has_nodes"]:
                mentions = [
                    _mention(each)._replace(entity=(each.id, at))
                    for at, each in enumerate(annotations)
                ]
                links = [
                    link
                    for part in parts
                    for relation in part.relations
                    for link in _of_nodes(relation, part, annotations, orders, notes)
                ]
            else:
                relations = [each for part in parts for each in part.relations]
                mentions, links = _by_concept(annotations, relations, orders, notes)
            found = passages(text, mentions, notes)
        except (TypeError, AttributeError) as error:  # the library checks no JSON value's type
            raise RelexError(f"a value is not of the type that BioC gives it: {error}.") from None
        return document_pairs(name_of(str(document.id or ""), text), found, links, notes)


def _parts(item: Any) -> list[Any]:
    """Return a document or a passage, followed by all the passages and sentences in it."""
    inner = getattr(item, "passages", None) or getattr(item, "sentences", ())
    return [item, *(part for each in inner for part in _parts(each))]


def _collection(text: str) -> Any:
    try:
        from bioc import biocxml
        from bioc.biocjson.decoder import parse_collection
    except ImportError:
        raise RelexError(
            "it is BioC, which needs `pip install bioc`, or `scripts/setup bioc` in a clone."
        ) from None
    check_no_entities(text)
    try:
        if text.lstrip().startswith("{"):
            return parse_collection(_completed(json.loads(text)))
        # The text is decoded already, whatever encoding its declaration names.
        return biocxml.loads(re.sub(r"^\s*<\?xml[^>]*>", "", text))
    except (
        SyntaxError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
    ) as error:
        raise RelexError(f"broken BioC: {brief(error, 200)}.") from None


def _completed(item: Record) -> Record:
    """Add the keys that the library requires. BioRED's JSON leaves out those that are empty."""
    lists = {key: list(map(_completed, item.get(key) or ())) for key in _LISTS}
    return dict.fromkeys(_TEXTS, "") | {"infons": {}} | item | lists


def _text_of(parts: Sequence[Any]) -> str:
    """Join the parts, each at its own offset, since offsets count from the document's start."""
    text = ""
    for part in sorted((each for each in parts if each.text), key=lambda each: each.offset):
        gap = part.offset - len(text)
        if gap > _LONGEST_GAP:
            raise RelexError(f"a passage begins {gap:,} characters after the one before it.")
        if gap >= 0:  # or else it is a sentence of a passage that has its own text
            text += PARAGRAPH * gap + part.text
    return text


def _infons(item: Any) -> dict[str, str]:
    return {str(key).lower(): str(value).strip() for key, value in item.infons.items() if value}


def _mention(annotation: Any) -> Mention:
    pieces = [(each.offset, each.offset + each.length) for each in annotation.locations]
    if not pieces:
        raise RelexError(f"the annotation {brief(annotation.id)} has no location.")
    return Mention(annotation.id, pieces, _infons(annotation).get("type"), annotation.text)


def _label(relation: Any) -> str:
    infons = _infons(relation)
    if label := next((infons[key] for key in _LABEL_KEYS if key in infons), None):
        return label
    raise RelexError(f"the relation {brief(relation.id)} has no infon 'relation' or 'type'.")


def _of_nodes(
    relation: Any, part: Any, annotations: Sequence[Any], orders: RoleOrders, notes: Counter[str]
) -> list[Link]:
    """Return a relation's links. An id need only be unique in the part that holds the relation."""
    nearby = {id(each) for inner in _parts(part) for each in inner.annotations}

    def entity(node: Any) -> Hashable:
        named = [at for at, each in enumerate(annotations) if each.id == node.refid]
        found = [at for at in named if id(annotations[at]) in nearby] or named
        if len(found) != 1:
            raise RelexError(
                f"the relation {brief(relation.id)} names the annotation {brief(node.refid)}, and "
                f"{len(found)} have that id."
            )
        return node.refid, found[0]

    nodes = relation.nodes
    if len(nodes) < 2:
        raise RelexError(
            f"the relation {brief(relation.id)} does not have a node for each of its arguments. "
            "If this is from PubTator, export its PubTator format."
        )
    if len(nodes) > 2:
        notes["relations with more than two nodes (left out, and no negatives either)"] += 1
        return [Link(entity(one), entity(other), None) for one, other in combinations(nodes, 2)]
    ends = [(node.role or "", entity(node)) for node in nodes]
    return [_link(ends, _label(relation), orders)]


def _link(ends: Sequence[tuple[str, Hashable]], label: str, orders: RoleOrders) -> Link:
    """Link two entities, each given with its role. The roles decide which one is the head."""
    (role, one), (other_role, other) = ends
    is_in_order = orders.head(label, role, other_role) == role
    return Link(one, other, label) if is_in_order else Link(other, one, label)


def _by_concept(
    annotations: Sequence[Any], relations: Sequence[Any], orders: RoleOrders, notes: Counter[str]
) -> tuple[list[Mention], list[Link]]:
    links = []
    for relation in relations:
        infons = _infons(relation)
        ends = [each for each in infons.items() if each[0] not in (*_LABEL_KEYS, _NOVELTY)]
        if len(ends) != 2:
            raise RelexError(
                f"the relation {brief(relation.id)} has no nodes, and its infons do not name two "
                f"concepts: {brief(infons, 200)}."
            )
        links.append(_link(ends, _label(relation), orders))
    related, named = {concept for link in links for concept in link[:2]}, []
    for annotation in annotations:
        infons = _infons(annotation)
        ids = next((infons[key] for key in _CONCEPT_KEYS if key in infons), "")
        named += of_concepts(_mention(annotation), ids, related, notes)
    has_direction = not any(_NOVELTY in _infons(each) for each in relations)
    return named, among_mentions(links, named, has_direction, notes)
