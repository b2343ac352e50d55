"""Reads brat's standoff files: a `.ann` of entities and relations, beside its `.txt`."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from relex.corpus.formats.base import PRESET, Format, register
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import (
    NOT_ANNOTATED,
    Link,
    Mention,
    WholeDocument,
    document_pairs,
    passages,
)

SUFFIX, TEXT_SUFFIX, CONF = ".ann", ".txt", "annotation.conf"

_ENTITY = re.compile(r"(T\d+)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s+(.*))?")
_RELATION = re.compile(r"R\d+\s+(\S+)\s+(\S+):(\S+)\s+(\S+):(\S+)")
_EVENT = re.compile(r"(E\d+)\s+\S+:(T\d+)")
_OTHER = re.compile(r"[#AMN*]\d*\s")


@register("brat")
class Brat(Format):
    """The reader gives this format one record, with a document's name, text and annotations."""

    rank = PRESET
    implies_negatives = True

    def recognises(self, text: str) -> bool:
        return False

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        raise RelexError(f"brat's files end in {SUFFIX}, each with a {TEXT_SUFFIX} beside it.")

    def examples(self, record: Any, notes: Counter[str]) -> Iterator[Example | WholeDocument]:
        if not record["annotations"].strip():
            notes[NOT_ANNOTATED] += 1
            return iter(())
        mentions, links, triggers = [], [], {}
        # Entities that are tied in a way that is not read. No pair of them is a negative.
        tied: list[list[str]] = []
        for number, raw in enumerate(record["annotations"].split("\n"), start=1):
            line = raw.strip()
            if entity := _ENTITY.fullmatch(line):
                pieces = [(int(a), int(b)) for a, b in map(str.split, entity[3].split(";"))]
                mentions.append(Mention(entity[1], pieces, entity[2], entity[4]))
            elif relation := _RELATION.fullmatch(line):
                label, one, head, other, tail = relation.groups()
                if (role := self.settings.role_orders.head(label, one, other)) != one:
                    notes[f"{label} relations that name {role} last (it is the head)"] += 1
                    head, tail = tail, head
                links.append(Link(head, tail, label))
            elif event := _EVENT.match(line):
                triggers[event[1]] = event[2]
                tied.append(re.findall(r":(T\d+)", line))
            elif line.startswith("*"):
                notes["sets of equivalent entities (not read as relations)"] += 1
                tied.append(line.split()[2:])
            elif line and not _OTHER.match(line):
                raise RelexError(f"line {number} is not a brat annotation: {brief(line)}.")
        binary = [link for link in links if not triggers.keys() & {link.head, link.tail}]
        notes["events, and relations of events (left out)"] += (
            len(triggers) + len(links) - len(binary)
        )
        unpaired = set(triggers.values()) - {entity for link in binary for entity in link[:2]}
        mentions = [mention for mention in mentions if mention.entity not in unpaired]
        kept = {mention.entity for mention in mentions}
        tied = [[entity for entity in each if entity in kept] for each in tied]
        unread = [Link(one, other, None) for each in tied for one, other in combinations(each, 2)]
        document = passages(record["text"], mentions, notes)
        return document_pairs(record["name"], document, [*binary, *unread], notes)
