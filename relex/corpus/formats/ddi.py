"""Reads DDI 2013's XML, which lists every pair and gives inclusive character offsets."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

from relex.corpus.formats.base import PRESET, Format, check_no_entities, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import (
    DOCUMENT,
    UNRELATED,
    AnnotatedSentence,
    Mention,
    WholeDocument,
    entity_tags,
    passages,
    whole_document,
)

_OFFSETS = re.compile(r"[0-9]{1,9}-[0-9]{1,9}(;[0-9]{1,9}-[0-9]{1,9})*")


@register("ddi")
class Ddi(Format):
    rank = PRESET
    implies_negatives = True
    has_a_record_a_sentence = True

    def recognises(self, text: str) -> bool:
        return text.lstrip().startswith("<") and bool(re.search(r"<document\s", text[:5_000]))

    def records(self, text: str) -> Iterator[tuple[str, Record]]:
        check_no_entities(text)
        try:
            root = ElementTree.fromstring(text.lstrip())
        except (ElementTree.ParseError, ValueError) as error:
            raise RelexError(f"broken XML: {error}.") from None
        for document in root.iter("document"):
            for number, sentence in enumerate(document.findall("sentence"), start=1):
                record = {"id": sentence.get("id"), "document": document.get("id", "")}
                yield f"sentence {number}", record | {"element": sentence}

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example | WholeDocument]:
        element = record["element"]
        mentions = list(map(_mention, element.findall("entity")))
        (passage,) = passages(element.get("text", ""), mentions, notes, is_one_sentence=True)
        placed = {mention.entity: mention for mention in passage.mentions}
        tags = entity_tags(len(passage.tokens), [(m.span, m.type) for m in passage.mentions])
        relations = []
        for pair in element.findall("pair"):
            head, tail = (placed.get(pair.get(key)) for key in ("e1", "e2"))
            if head is None or tail is None:
                raise RelexError(f"the pair {pair.get('id')} names an entity that is not listed.")
            answer = pair.get("ddi", "").lower()
            label = {"true": pair.get("type"), "false": UNRELATED}.get(answer)
            relations.append((head.span, tail.span, label))
            if answer == "true" and label is None:
                notes["interactions without a type (left out)"] += 1
                continue
            yield Example(
                id=pair.get("id", ""),
                tokens=passage.tokens,
                head=head.span,
                tail=tail.span,
                label=label,
                head_type=head.type,
                tail_type=tail.type,
                entity_tags=tags,
                # DDI's submission files name a pair by the ids of its entities.
                fields={
                    DOCUMENT: record["document"],
                    "head_id": head.entity,
                    "tail_id": tail.entity,
                },
                spacing=passage.spacing,
            )
        entities = [(each.span, each.type) for each in passage.mentions]
        whole = AnnotatedSentence(
            passage.tokens, entities, relations, spacing=passage.spacing, rest=passage.rest
        )
        yield whole_document(record["document"], [whole])


def _mention(entity: ElementTree.Element) -> Mention:
    offsets = entity.get("charOffset", "")
    if not _OFFSETS.fullmatch(offsets):
        raise RelexError(f"charOffset must be like 0-6 or 0-6;9-12, not {brief(offsets)}.")
    pieces = [(int(a), int(b) + 1) for a, b in re.findall(r"(\d+)-(\d+)", offsets)]
    return Mention(entity.get("id"), pieces, entity.get("type"), entity.get("text"))
