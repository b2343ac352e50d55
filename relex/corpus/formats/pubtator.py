"""Reads PubTator, as in BioRED and CDR: a title, an abstract, mentions and concept relations."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from relex.corpus.formats.base import PRESET, Format, register
from relex.corpus.formats.concepts import among_mentions, of_concepts
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import Link, Mention, WholeDocument, document_pairs, passages
from relex.text.sentences import PARAGRAPH

_TEXT = re.compile(r"^([\w.-]+)\|([ta])\|(.*)", re.MULTILINE)
_NAME = re.compile(r"([\w.-]+)(?:\|[ta]\||\t)")


@register("pubtator")
class PubTator(Format):
    rank = PRESET
    implies_negatives = True

    def recognises(self, text: str) -> bool:
        return {match[2] for match in _TEXT.finditer(text[:20_000])} == {"t", "a"}

    def records(self, text: str) -> Iterator[tuple[str, Record]]:
        first = _TEXT.search(text)
        above = text.count("\n", 0, first.start()) if first else 0
        lines = [each for each in enumerate(text.split("\n"), 1) if each[1].strip()]
        name = ""

        def document_of(line: tuple[int, str]) -> str:
            nonlocal name
            match = _NAME.match(line[1])
            name = match[1] if match else name
            return name

        for document, group in groupby((e for e in lines if e[0] > above), document_of):
            numbered = list(group)
            yield f"line {numbered[0][0]}", {"id": document, "lines": numbered}

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example | WholeDocument]:
        parts, listed, links, has_direction = [], [], [], True
        for number, line in record["lines"]:
            cells = [cell.strip() for cell in line.rstrip().split("\t")]
            if match := _TEXT.match(line):
                parts.append(match[3])
            elif len(cells) >= 5 and all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells[1:3]):
                place = (int(cells[1]), int(cells[2]))
                listed.append((Mention(place, [place], cells[4], cells[3]), "".join(cells[5:6])))
            elif len(cells) in (4, 5):
                links.append(Link(cells[2], cells[3], cells[1]))
                has_direction &= cells[4:] not in (["Novel"], ["No"])  # only BioRED says that
            else:
                raise RelexError(
                    f"line {number} is not a PubTator text, mention or relation: {brief(line)}."
                )
        related = {concept for link in links for concept in link[:2]}
        mentions = [each for pair in listed for each in of_concepts(*pair, related, notes)]
        known = among_mentions(links, mentions, has_direction, notes)
        # An editor may have left spaces after the title, or trimmed them.
        texts = dict.fromkeys(PARAGRAPH.join(map(trim, parts)) for trim in (str, str.rstrip))
        last = max(mentions, key=lambda mention: mention.place, default=None)
        fitting = (text for text in texts if last and text[slice(*last.place)] == last.text)
        document = passages(next(fitting, next(iter(texts))), mentions, notes)
        return document_pairs(record["id"], document, known, notes)
