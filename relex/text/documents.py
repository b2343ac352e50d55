"""A document with its entities and relations, as gold labels or as a model's output."""

import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from relex.text.sentences import sentence_starts

# A document has this key and value if no person has checked its labels.
LABELLED_BY, MODEL = "labelled_by", "model"


class Entity(NamedTuple):
    """An entity at the characters [start, end) of its document."""

    start: int
    end: int
    type: str | None = None

    def overlaps(self, other: "Entity") -> bool:
        return self.start < other.end and other.start < self.end

    def moved(self, by: int) -> "Entity":
        return Entity(self.start + by, self.end + by, self.type)


class Relation(NamedTuple):
    """A gold relation without a label marks a pair of which the annotation says nothing."""

    head: Entity
    tail: Entity
    label: str | None
    probability: float | None = None

    def moved(self, by: int) -> "Relation":
        return self._replace(head=self.head.moved(by), tail=self.tail.moved(by))


class Document(NamedTuple):
    id: str | int
    text: str
    # None if they are yet to be found.
    entities: Sequence[Entity] | None = None
    relations: Sequence[Relation] = ()
    # Whether a model labelled it, and no person checked that.
    is_by_model: bool = False

    def to_record(self) -> dict[str, Any]:
        """Return the document's JSON line, whose relations name entities by their places."""
        entities = list(self.entities or ())
        places = {entity: place for place, entity in enumerate(entities)}
        relations = [
            {"head": places[head], "tail": places[tail], "label": label}
            | ({} if probability is None else {"probability": probability})
            for head, tail, label, probability in self.relations
        ]
        listed = [entity._asdict() for entity in entities]
        record = {"id": self.id, "text": self.text, "entities": listed, "relations": relations}
        return record | ({LABELLED_BY: MODEL} if self.is_by_model else {})

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Document":
        """Read a line that relex itself wrote."""
        entities = [Entity(**each) for each in record["entities"]]
        relations = [
            Relation(entities[r["head"]], entities[r["tail"]], r["label"], r.get("probability"))
            for r in record["relations"]
        ]
        return cls(record["id"], record["text"], entities, relations, LABELLED_BY in record)

    def sentence_starts(self) -> list[int]:
        return sentence_starts(self.text, (each[:2] for each in self.entities or ()))

    def sentences(self) -> Iterator["Document"]:
        return self.parts(self.sentence_starts())

    def parts(self, starts: Sequence[int]) -> Iterator["Document"]:
        """Cut the document before each start. What lies across a cut is in no part."""
        ends = [*starts[1:], len(self.text)]
        entities: list[list[Entity]] = [[] for _ in starts]
        relations: list[list[Relation]] = [[] for _ in starts]
        part_of = {}
        for each in self.entities or ():
            if each.end <= ends[number := bisect.bisect(starts, each.start) - 1]:
                part_of[each] = number
                entities[number].append(each.moved(-starts[number]))
        for relation in self.relations:
            if relation.head in part_of and part_of[relation.head] == part_of.get(relation.tail):
                number = part_of[relation.head]
                relations[number].append(relation.moved(-starts[number]))
        for number, (start, end) in enumerate(zip(starts, ends, strict=True)):
            yield Document(self.id, self.text[start:end], entities[number], relations[number])

    def with_entities_changed(self, change: Callable[[Entity], Entity]) -> "Document":
        relations = [r._replace(head=change(r.head), tail=change(r.tail)) for r in self.relations]
        return self._replace(entities=list(map(change, self.entities or ())), relations=relations)

    def followed_by(self, other: "Document", gap: str) -> "Document":
        shift = len(self.text) + len(gap)
        return Document(
            self.id,
            self.text + gap + other.text,
            [*(self.entities or ()), *(each.moved(shift) for each in other.entities or ())],
            [*self.relations, *(each.moved(shift) for each in other.relations)],
            self.is_by_model or other.is_by_model,
        )


class Refusal(NamedTuple):
    document: str | int
    reason: str
