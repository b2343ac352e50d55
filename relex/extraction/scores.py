"""Scores predicted documents against gold ones, and finds the cause of each mistake.

An entity is right if its span and its type are. A relation is right by *boundary* if its label and
both spans are, and *strictly* if both types are too (Taillé et al., 2020). A symmetric relation
counts once, in either order, and so does a relation with its declared inverse. A prediction for a
pair of which the annotation says nothing is neither right nor wrong.
"""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from relex.scoring import Score
from relex.text.documents import Document, Entity, Relation

ENTITY, BOUNDARY, STRICT = KINDS = ("entity", "boundary", "strict")
ENTITY_MISSED, WRONG_EDGES, WRONG_TYPE = "entity_missed", "entity_edges", "entity_type"
MISSED, INVENTED, CONFUSED = "relation_missed", "relation_invented", "relation_confused"
ACROSS_SENTENCES = "across_sentences"
CAUSES = (ENTITY_MISSED, WRONG_EDGES, WRONG_TYPE, MISSED, INVENTED, CONFUSED, ACROSS_SENTENCES)

_PUNCTUATION_UP_TO_A_SPACE = re.compile(r"[^\w\s]+(?!\S)")

T = TypeVar("T")


class Counts(NamedTuple):
    """Each count may be an array, with an entry for each resample."""

    hits: Any
    predicted: Any
    gold: Any

    @classmethod
    def total(cls, parts: Iterable["Counts"]) -> "Counts":
        return cls(*map(sum, zip(cls(0, 0, 0), *parts, strict=True)))

    @property
    def score(self) -> Score:
        """Return micro precision, recall and F1 in percent. With nothing to count, each is 0."""
        totals = (self.predicted, self.gold, (self.predicted + self.gold) / 2)
        return Score(*(100 * self.hits / (total + (total == 0)) for total in totals))


class Mistake(NamedTuple):
    """A gold relation that was not found, or a predicted one that is not gold, strictly.

    Every mistake costs the same: 100 - F1 is 100 times their number, over predicted plus gold.
    """

    cause: str
    relation: Relation
    is_gold: bool


class BySentence(Generic[T]):
    """Finds the items that share a sentence with a place, and does not search them all."""

    def __init__(
        self, starts: Sequence[int], items: Iterable[T], places: Callable[[T], Iterable[Entity]]
    ) -> None:
        self._starts = starts
        self._items: dict[int, list[T]] = defaultdict(list)
        for item in items:
            for number in {number for place in places(item) for number in self._sentences(place)}:
                self._items[number].append(item)

    def near(self, place: Entity) -> list[T]:
        found = (item for number in self._sentences(place) for item in self._items[number])
        return list(dict.fromkeys(found))

    def _sentences(self, place: Entity) -> range:
        first, last = (bisect.bisect(self._starts, at) for at in (place.start, place.end - 1))
        return range(first, last + 1)


class Comparison:
    """Compares one predicted document with its gold one. Their texts must be the same.

    `inverses` maps a label to the label of the reversed pair. A symmetric label maps to itself.
    In a corpus that `came_as_tokens`, the annotators could not part "Idaho" from the full stop of
    the token "Idaho.". So a predicted entity takes the punctuation that ends its last token.
    """

    def __init__(
        self,
        gold: Document,
        predicted: Document,
        inverses: Mapping[str, str],
        came_as_tokens: bool = False,
    ) -> None:
        if came_as_tokens:
            predicted = predicted.with_entities_changed(partial(_with_punctuation, gold.text))
        self.gold, self.predicted, self._inverses = gold, predicted, inverses
        self._gold_entities = set(gold.entities or ())
        self._found_entities = set(predicted.entities or ())
        self._gold_relations = self._distinct(r for r in gold.relations if r.label is not None)
        unknown = {_spans(each) for each in gold.relations if each.label is None}
        known = {_spans(r) for each in self._gold_relations.values() for r in self._readings(each)}
        self._found_relations = self._distinct(
            each
            for each in predicted.relations
            if _spans(each) in known or unknown.isdisjoint(map(_spans, self._readings(each)))
        )

    @property
    def judged(self) -> list[Relation]:
        """Return the predicted relations that count, each once."""
        return list(self._found_relations.values())

    def counts(self, kind: str) -> Counts:
        found: set[Any] = self._found_entities
        gold: set[Any] = self._gold_entities
        if kind != ENTITY:
            found, gold = (
                {self._key(each, with_types=kind == STRICT) for each in relations.values()}
                for relations in (self._found_relations, self._gold_relations)
            )
        return Counts(len(found & gold), len(found), len(gold))

    def is_hit(self, relation: Relation) -> bool:
        return self._key(relation) in self._gold_relations

    def mistakes(self) -> Iterator[Mistake]:
        lost = [r for key, r in self._gold_relations.items() if key not in self._found_relations]
        wrong = [each for each in self.judged if not self.is_hit(each)]
        if not (lost or wrong):
            return
        starts = self.gold.sentence_starts()
        entities = BySentence(starts, self._found_entities, lambda each: [each])
        near_gold, near_wrong = (
            BySentence(starts, relations, lambda each: each[:2])
            for relations in (self._gold_relations.values(), wrong)
        )
        for each in lost:
            attempts = [r for r in near_wrong.near(each.head) if self._stands_for(r, each)]
            is_apart = len({bisect.bisect(starts, end.start) for end in each[:2]}) > 1
            cause = ACROSS_SENTENCES if is_apart and not attempts else None
            yield Mistake(cause or self._why_lost(each, attempts, entities), each, True)
        unfound = set(lost)
        for each in wrong:
            meant = [gold for gold in near_gold.near(each.head) if self._stands_for(each, gold)]
            cause = CONFUSED if unfound.intersection(meant) else INVENTED
            yield Mistake(self._fault_of_entities(each, meant) or cause, each, False)

    def _readings(self, relation: Relation) -> list[Relation]:
        """Return the relation, and the same one from its tail if its label has an inverse."""
        inverse = self._inverses.get(relation.label or "")
        return [relation, *([Relation(relation.tail, relation.head, inverse)] if inverse else [])]

    def _key(self, relation: Relation, with_types: bool = True) -> Hashable:
        size = 3 if with_types else 2
        return frozenset((r.label, r.head[:size], r.tail[:size]) for r in self._readings(relation))

    def _distinct(self, relations: Iterable[Relation]) -> dict[Hashable, Relation]:
        return {self._key(each): each for each in relations}

    def _why_lost(
        self, gold: Relation, attempts: Sequence[Relation], entities: BySentence[Entity]
    ) -> str:
        """Return the first step that failed: the entities, and then the relation."""
        faults = {self._fault_of(each, entities.near(each)) for each in (gold.head, gold.tail)}
        for cause in (ENTITY_MISSED, WRONG_EDGES, WRONG_TYPE):
            if cause in faults:
                return cause
        is_confused = any({each.head, each.tail} == {gold.head, gold.tail} for each in attempts)
        return CONFUSED if is_confused else MISSED

    def _fault_of(self, gold: Entity, found: Iterable[Entity]) -> str | None:
        if gold in self._found_entities:
            return None
        attempts = [each for each in found if self._aims_at(each, gold)]
        if any(each[:2] == gold[:2] for each in attempts):
            return WRONG_TYPE
        return WRONG_EDGES if attempts else ENTITY_MISSED

    def _fault_of_entities(self, found: Relation, meant: Sequence[Relation]) -> str | None:
        """Blame the entities only if the relation would be right with the right entities."""
        for gold in (reading for each in meant for reading in self._readings(each)):
            if gold.label == found.label and all(map(self._aims_at, found[:2], gold[:2])):
                return WRONG_TYPE if _spans(found) == _spans(gold) else WRONG_EDGES
        return None

    def _stands_for(self, found: Relation, gold: Relation) -> bool:
        """Tell whether a predicted relation is about a gold one's entities, in either order."""
        return any(
            self._aims_at(head, gold.head) and self._aims_at(tail, gold.tail)
            for head, tail in ((found.head, found.tail), (found.tail, found.head))
        )

    def _aims_at(self, found: Entity, gold: Entity) -> bool:
        """Among nested entities, a right one is no attempt at its neighbour."""
        return found == gold or (found.overlaps(gold) and found not in self._gold_entities)


def _with_punctuation(text: str, entity: Entity) -> Entity:
    rest = _PUNCTUATION_UP_TO_A_SPACE.match(text, entity.end)
    return entity._replace(end=rest.end()) if rest else entity


def _spans(relation: Relation) -> Hashable:
    return relation.head[:2], relation.tail[:2]


def compare_all(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    inverses: Mapping[str, str],
    came_as_tokens: bool,
) -> list[Comparison]:
    pairs = zip(gold, predicted, strict=True)
    return [Comparison(*pair, inverses, came_as_tokens) for pair in pairs]


def scores(comparisons: Sequence[Comparison]) -> dict[str, Score]:
    """Return each kind of score over all the documents."""
    return {kind: Counts.total(each.counts(kind) for each in comparisons).score for kind in KINDS}
