"""brat's standoff files: a `.ann` of entities and relations, beside its `.txt`."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from relex.corpus.example import Example
from relex.corpus.formats.base import PRESET, Format, preset
from relex.corpus.formats.documents import Link, Mention, document_pairs, passages
from relex.errors import RelexError, brief

SUFFIX, TEXT_SUFFIX = ".ann", ".txt"

_ENTITY = re.compile(r"(T\d+)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s+(.*))?")
_RELATION = re.compile(r"R\d+\s+(\S+)\s+(\S+):(\S+)\s+(\S+):(\S+)")
_EVENT = re.compile(r"(E\d+)\s+\S+:(T\d+)")
_OTHER = re.compile(r"[#AMN*]\d*\s")


@preset("brat")
class Brat(Format):
    """The reader gives it one record: the document's name, its text and its annotations."""

    rank = PRESET
    implies_negatives = True

    def recognises(self, text: str) -> bool:
        return False

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        raise RelexError(f"brat's files end in {SUFFIX}, each with a {TEXT_SUFFIX} beside it.")

    def examples(self, record: Any, notes: Counter[str]) -> Iterator[Example]:
        mentions, links, triggers = [], [], {}
        for number, raw in enumerate(record["annotations"].split("\n"), start=1):
            line = raw.strip()
            if entity := _ENTITY.fullmatch(line):
                pieces = [(int(a), int(b)) for a, b in map(str.split, entity[3].split(";"))]
                mentions.append(Mention(entity[1], pieces, entity[2], entity[4]))
            elif relation := _RELATION.fullmatch(line):
                head, tail = relation[3], relation[5]
                is_reversed = (relation[2], relation[4]) == ("Arg2", "Arg1")
                links.append(Link(*((tail, head) if is_reversed else (head, tail)), relation[1]))
            elif event := _EVENT.match(line):
                triggers[event[1]] = event[2]
            elif line.startswith("*"):
                notes["sets of equivalent entities (not read as relations)"] += 1
            elif line and not _OTHER.match(line):
                raise RelexError(f"line {number} is not brat's: {brief(line)}.")
        binary = [link for link in links if not triggers.keys() & {link.head, link.tail}]
        notes["events, and relations of events (left out)"] += (
            len(triggers) + len(links) - len(binary)
        )
        unpaired = set(triggers.values()) - {entity for link in binary for entity in link[:2]}
        mentions = [mention for mention in mentions if mention.entity not in unpaired]
        document = passages(record["text"], mentions, notes)
        return document_pairs(record["name"], document, binary, notes)
