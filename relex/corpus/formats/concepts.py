"""Handles mentions that are linked to a database's concepts, as in PubTator and BioC."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from relex.text.passages import BY_ENTITY, Link, Mention, crossing_note

UNDIRECTED = "relations without a direction, as BioRED's are (their reverses are left out)"
_NO_CONCEPT = {"", "-", "-1", "None"}
# The id of a sequence variant holds bars of its own, as in p|SUB|R|88|Q.
_VARIANT = re.compile(r"[a-z]?\|[A-Za-z]{2,}\|")


def of_concepts(
    mention: Mention, ids: str, related: Collection[object], notes: Counter[str]
) -> list[Mention]:
    """Return a copy of the mention for each concept in `ids`.

    `related` holds the concepts that relations name. Such an id is never split.
    """
    concepts = {ids} if ids in related else set()
    for part in re.split("[,;]", ids):
        is_whole = part in related or _VARIANT.match(part)
        concepts |= {part} if is_whole else set(part.split("|"))
    concepts -= _NO_CONCEPT
    notes["mentions without a concept (each is an entity of its own)"] += not concepts
    names: list[object] = [*sorted(concepts)] or [mention.place]
    return [mention._replace(entity=name) for name in names]


def among_mentions(
    links: Sequence[Link], mentions: Sequence[Mention], has_direction: bool, notes: Counter[str]
) -> list[Link]:
    """Return the links whose two concepts have mentions.

    If links have no direction, each gets an unlabelled reverse, so that the reverse is no negative.
    """
    named = {mention.entity for mention in mentions}
    known = [link for link in links if named >= {link.head, link.tail}]
    lost = [link for link in links if not named >= {link.head, link.tail}]
    notes["relations of a concept that has no mention (counted as crossing)"] += len(lost)
    notes.update(crossing_note(str(link.label)) for link in lost)
    notes[BY_ENTITY] += 1
    if has_direction:
        return known
    notes[UNDIRECTED] += len(known)
    return [*known, *(Link(link.tail, link.head, None) for link in known)]
