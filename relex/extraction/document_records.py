"""Reads and checks one document, whether it comes from a file or from Python."""

import re
from collections.abc import Sequence
from typing import Any

from relex.corpus.formats.values import an_object, listed, name, number, required
from relex.errors import RelexError, brief, located
from relex.text.documents import Document, Entity, Refusal
from relex.text.tokens import cuts_a_word, letters

MAX_CHARACTERS = 10_000_000
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def read_document(given: Any, place: str | int) -> Document | Refusal:
    """Return the document in a record. If the record has no id, `place` names it."""
    identity = place
    try:
        record = _in_lower_case(an_object(given, "a document"))
        identity = record["id"] if type(record.get("id")) is int else name(record, "id") or place
        if not isinstance(text := required(record, "text"), str):
            raise RelexError(f"'text' must be text, not {brief(text)}.")
        if len(text) > MAX_CHARACTERS:
            raise RelexError(f"it has over {MAX_CHARACTERS:,} characters, the limit. Split it.")
        if _SURROGATE.search(text):
            raise RelexError("its text holds half of a surrogate pair, which is no character.")
        if record.get("entities") is None:
            return Document(identity, text)
        return Document(identity, text, _entities(listed(record["entities"], "'entities'"), text))
    except RelexError as error:
        return Refusal(identity, str(error))


def _in_lower_case(record: dict[str, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in record.items()}


def _entities(given: Sequence[Any], text: str) -> list[Entity]:
    """Read a document's entities. One may cut a word, but if most do, the offsets are refused."""
    records = list(map(_entity_record, given))
    entities = [_entity(record, text) for record in records]
    cut = [
        text[start:end]
        for (start, end, _), record in zip(entities, records, strict=True)
        if record.get("text") is None and (cuts_a_word(text, start) or cuts_a_word(text, end))
    ]
    if 2 * len(cut) > len(entities):
        raise RelexError(
            f"most of its entities begin or end inside a word, as {brief(cut[0])} does. Offsets "
            "must count characters, with exclusive ends. If they do, give each entity its 'text'."
        )
    return entities


def _entity_record(given: Any) -> dict[str, Any]:
    """Return an entity as a dict.

    It may be an object, or a list like spaCy's [start, end, type].
    """
    if isinstance(given, list | tuple):
        given = dict(zip(Entity._fields, given, strict=False))
    return _in_lower_case(an_object(given, "an entity"))


def _entity(record: dict[str, Any], text: str) -> Entity:
    with located(f"the entity {brief(record)}"):
        start, end = number(record, "start"), number(record, "end")
        if not (0 <= start < end <= len(text) and (covered := letters(text[start:end]))):
            raise RelexError(f"it is empty, or out of range in {len(text):,} characters.")
        if isinstance(written := record.get("text"), str) and letters(written) != covered:
            raise RelexError(f"its characters hold {brief(text[start:end])}. Is its end exclusive?")
        return Entity(start, end, name(record, "type", "label"))
