"""Which pairs of a sentence's entities a model is asked about: those that its training had."""

from collections.abc import Collection, Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

from relex.text.documents import PlacedMention
from relex.text.example import Example
from relex.text.markers import SPACINGS, usual_spacing


class Pairing(NamedTuple):
    """By default, every ordered pair."""

    # (head's, tail's). Empty for a corpus without types.
    type_pairs: Collection[Sequence[str]] = ()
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

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        symmetric: Collection[str] = (),
        type_pairs: Collection[Sequence[str]] = (),
        annotator: str | None = None,
    ) -> "Pairing":
        """Unless `type_pairs` are known, any type of a head goes with any type of a tail."""
        is_in_text_order = all(each.head <= each.tail for each in examples)
        heads = {each.head_type for each in examples if each.head_type}
        tails = {each.tail_type for each in examples if each.tail_type}
        if symmetric and is_in_text_order:
            heads = tails = heads | tails
        tagged = [
            each.entity_tags[each.head.start] == (each.head_type or "ENTITY")
            for each in examples
            if each.entity_tags
        ]
        return cls(
            sorted(map(tuple, type_pairs or product(heads, tails))),
            is_in_text_order,
            sorted(symmetric),
            2 * sum(tagged) >= len(tagged),
            annotator,
            usual_spacing(examples),
        )

    @property
    def types(self) -> set[str]:
        return {kind for pair in self.type_pairs for kind in pair}

    def pairs(
        self, mentions: Sequence[PlacedMention]
    ) -> Iterator[tuple[PlacedMention, PlacedMention, bool]]:
        """Each with whether its types go together. A type that the corpus lacks goes with any."""
        allowed, known = set(map(tuple, self.type_pairs)), self.types
        heads, tails = ({pair[role] for pair in allowed} for role in (0, 1))
        for head, tail in permutations(sorted(mentions, key=lambda each: each.span), 2):
            if head.span == tail.span or (self.is_in_text_order and head.span > tail.span):
                continue
            if head.type in known and tail.type in known:
                yield head, tail, (head.type, tail.type) in allowed
            else:
                yield head, tail, not (head.type in known - heads or tail.type in known - tails)
