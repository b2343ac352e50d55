"""BioC, as XML or JSON, through its own library."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from relex.corpus.formats.base import PRESET, Format, Record, check_no_entities, preset
from relex.corpus.formats.concepts import among_mentions, of_concepts
from relex.errors import RelexError, brief
from relex.text.documents import Link, Mention, document_pairs, name_of, passages
from relex.text.example import Example
from relex.text.sentences import PARAGRAPH

_XML = re.compile(r"\s*(<[?!][^>]*>\s*)*<collection\b")
_JSON = re.compile(r'\s*\{.*"documents"\s*:\s*\[\s*\{.*"(passages|infons)"', re.DOTALL)
_LABEL_KEYS, _CONCEPT_KEYS = ("relation", "type", "relation type"), ("identifier", "mesh")
# BioRED says of each relation whether it is new.
_NOVELTY = "novel"
_LONGEST_GAP = 100_000


@preset("bioc")
class Bioc(Format):
    rank = PRESET
    implies_negatives = True

    def recognises(self, text: str) -> bool:
        return bool(_XML.match(text[:5_000]) or _JSON.match(text[:5_000]))

    def records(self, text: str) -> Iterator[tuple[str, Record]]:
        for number, document in enumerate(_collection(text).documents, start=1):
            yield f"document {number}", {"id": document.id, "document": document}

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        document = record["document"]
        parts = [part for each in document.passages for part in (each, *each.sentences)]
        try:
            text = _text_of(parts)
            annotations = [each for part in (document, *parts) for each in part.annotations]
            relations = [each for part in (document, *parts) for each in part.relations]
            mentions = list(map(_mention, annotations))
            if any(relation.nodes for relation in relations):
                links = [link for each in relations for link in _of_nodes(each, notes)]
            else:
                mentions, links = _by_concept(annotations, mentions, relations, notes)
            found = passages(text, mentions, notes)
        except (TypeError, AttributeError) as error:  # the library checks no JSON value's type
            raise RelexError(f"a value is not of the type that BioC gives it: {error}.") from None
        return document_pairs(name_of(str(document.id or ""), text), found, links, notes)


def _collection(text: str) -> Any:
    try:
        from bioc import biocjson, biocxml
    except ImportError:
        raise RelexError(
            "it is BioC, which needs `pip install bioc`, or `scripts/setup bioc` in a clone."
        ) from None
    check_no_entities(text)
    try:
        if text.lstrip().startswith("{"):
            return biocjson.loads(text)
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


def _text_of(parts: Sequence[Any]) -> str:
    """Offsets count from the document's start, so each part is put at its own."""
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


def _of_nodes(relation: Any, notes: Counter[str]) -> list[Link]:
    """Where the roles are numbered, as Arg1 and Arg2 are, they give the order."""
    nodes = relation.nodes
    if all(re.search(r"\d$", node.role or "") for node in nodes):
        nodes = sorted(nodes, key=lambda node: node.role[-1])
    if len(nodes) == 2:
        return [Link(nodes[0].refid, nodes[1].refid, _label(relation))]
    notes["relations without exactly two nodes (left out, and no negatives either)"] += 1
    return [Link(one.refid, other.refid, None) for one, other in combinations(nodes, 2)]


def _by_concept(
    annotations: Sequence[Any],
    mentions: Sequence[Mention],
    relations: Sequence[Any],
    notes: Counter[str],
) -> tuple[list[Mention], list[Link]]:
    links = []
    for relation in relations:
        infons = _infons(relation)
        ends = [value for key, value in infons.items() if key not in (*_LABEL_KEYS, _NOVELTY)]
        if len(ends) != 2:
            raise RelexError(
                f"the relation {brief(relation.id)} has no nodes, and its infons do not name two "
                f"concepts: {brief(infons, 200)}."
            )
        links.append(Link(ends[0], ends[1], _label(relation)))
    related, named = {concept for link in links for concept in link[:2]}, []
    for annotation, mention in zip(annotations, mentions, strict=True):
        infons = _infons(annotation)
        ids = next((infons[key] for key in _CONCEPT_KEYS if key in infons), "")
        named += of_concepts(mention, ids, related, notes)
    has_direction = not any(_NOVELTY in _infons(each) for each in relations)
    return named, among_mentions(links, named, has_direction, notes)
