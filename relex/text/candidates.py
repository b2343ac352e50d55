"""Chooses the pairs of a sentence's entities to ask a model about: those like its training's."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from relex.text.example import Example
from relex.text.markers import SPACINGS, usual_spacing
from relex.text.passages import PlacedMention

# A label that holds in both orders less often than this does so by a slip of the annotation.
_MUTUAL_SHARE = 0.1


class Pairing(NamedTuple):
    """A pairing says which pairs of entities a corpus has. The default is every ordered pair."""

    # Each pair is the head's type and the tail's. One of the two may be None.
    type_pairs: Collection[Sequence[str | None]] = ()
    # Whether the head never follows the tail, as where labels carry the direction, or have none.
    is_in_text_order: bool = False
    # Labels that hold in both orders.
    symmetric: Collection[str] = ()
    # Whether the entity tags were the entities' own types, and not a parser's.
    tags_are_types: bool = True
    # The spaCy pipeline that gave the tags and the trees.
    annotator: str | None = None
    # How its sentences were written, as one of `SPACINGS`.
    spacing: str = SPACINGS[0]
    # Labels for which training also had the reversed pair. None in an archive that does not say.
    seen_reversed: Collection[str] | None = None
    # Labels that training often gave to both orders of a pair.
    mutual: Collection[str] = ()

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        symmetric: Collection[str] = (),
        type_pairs: Collection[Sequence[str]] = (),
        annotator: str | None = None,
        inverses: Collection[Sequence[str]] = (),
    ) -> "Pairing":
        """Return the pairing of these examples. `type_pairs` are those that the user chose."""
        is_in_text_order = all(each.head <= each.tail for each in examples)
        seen = {(each.head_type, each.tail_type) for each in examples}
        if symmetric and is_in_text_order:
            seen |= {(tail, head) for head, tail in seen}
        tagged = [
            each.entity_tags[each.head.start] == (each.head_type or "ENTITY")
            for each in examples
            if each.entity_tags
        ]
        both_orders = list(_labels_of_both_orders(examples))
        counts = Counter(each.label for each in examples)
        twice = Counter(label for label, reverse in both_orders if label == reverse)
        return cls(
            typed_pairs(type_pairs or seen),
            is_in_text_order,
            sorted(symmetric),
            2 * sum(tagged) >= len(tagged),
            annotator,
            usual_spacing(examples),
            sorted({label for pair in (*inverses, *both_orders) for label in pair}),
            sorted(label for label in twice if twice[label] >= _MUTUAL_SHARE * counts[label]),
        )

    @property
    def types(self) -> set[str]:
        return {kind for pair in self.type_pairs for kind in pair if kind}

    def allows_both(self, label: str, reverse: str) -> bool:
        """Tell whether a pair may have `label` while its reverse has the label `reverse`."""
        if label == reverse:
            return label in self.mutual and label not in self.symmetric
        # A model that never saw a relation reversed only guesses about that order.
        return {label, reverse} <= set(self.seen_reversed or ())

    def pairs(
        self, mentions: Sequence[PlacedMention]
    ) -> Iterator[tuple[PlacedMention, PlacedMention, bool]]:
        """Yield each pair, and whether training had its types. An entity without one fits any."""
        allowed = {
            (head, tail)
            for head_type, tail_type in self.type_pairs
            for head in (head_type, None)
            for tail in (tail_type, None)
        }
        for head, tail in permutations(sorted(mentions, key=lambda each: each.span), 2):
            if head.span == tail.span or (self.is_in_text_order and head.span > tail.span):
                continue
            yield head, tail, not allowed or (head.type, tail.type) in allowed


def typed_pairs(pairs: Collection[Sequence[str | None]]) -> list[tuple[str | None, ...]]:
    """Return the pairs that have a type, or none unless some pair has both its types."""
    kept = {tuple(pair) for pair in pairs if any(pair)} if any(map(all, pairs)) else set()
    return sorted(kept, key=lambda pair: [kind or "" for kind in pair])


def _labels_of_both_orders(examples: Sequence[Example]) -> Iterator[tuple[str, str]]:
    labels = {(e.tokens, e.head, e.tail): e.label for e in examples if e.head != e.tail}
    for (tokens, head, tail), label in labels.items():
        if label and (reverse := labels.get((tokens, tail, head))):
            yield label, reverse


def are_worth_packing(sentences: Sequence[Hashable]) -> bool:
    """Tell from each pair's sentence whether packed markers would save much time."""
    return len(sentences) > 2 * len(set(sentences))
