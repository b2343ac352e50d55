"""Blinding: a name becomes one token, whatever its length, for a mask to replace."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from relex.corpus import Example, Span, Tree
from relex.data.tokens import Role
from relex.edits.bystanders import NO_ENTITY, tag_runs
from relex.edits.splicing import main_word, overlap
from relex.text.tree import ROOT

ARGUMENTS, ENTITIES = "arguments", "entities"


class Blinded(NamedTuple):
    example: Example
    # token -> the role of the other entity that it stands for
    others: dict[int, Role]


def blinded(example: Example, with_entities: bool) -> Blinded:
    """Each name shrinks to its main word, with that word's tags and its place in the tree.

    Arguments that overlap become one token, which has both roles.
    """
    head, tail = example.head, example.tail
    if overlap(example):
        head = tail = Span(min(head.start, tail.start), max(head.end, tail.end))
    others = dict(_other_entities(example)) if with_entities else {}
    main = list(range(len(example.tokens)))
    for span in (head, tail, *others):
        word = main_word(example.tree, span) if example.tree else span.end - 1
        main[span.start : span.end] = [word] * len(span.indices)
    kept = sorted(set(main))
    place = {word: at for at, word in enumerate(kept)}

    def picked(layer: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return layer and tuple(layer[word] for word in kept)

    def shrunk(span: Span) -> Span:
        return Span(place[main[span.start]], place[main[span.start]] + 1)

    if tree := example.tree:
        governors = (tree.governors[word] for word in kept)
        tree = Tree(
            tuple(ROOT if each == ROOT else place[main[each]] for each in governors),
            tuple(tree.labels[word] for word in kept),
        )
    short = replace(
        example,
        tokens=tuple(example.tokens[word] for word in kept),
        head=shrunk(head),
        tail=shrunk(tail),
        pos_tags=picked(example.pos_tags),
        entity_tags=picked(example.entity_tags),
        tree=tree,
    )
    return Blinded(short, {shrunk(span).start: role for span, role in others.items()})


def _other_entities(example: Example) -> Iterator[tuple[Span, Role]]:
    """Runs of one entity tag outside the arguments. One may repeat an argument's name."""
    arguments = {*example.head.indices, *example.tail.indices}
    tags = [
        None if at in arguments or tag == NO_ENTITY else tag
        for at, tag in enumerate(example.entity_tags or ())
    ]
    again = {
        example.text_of(example.tail).casefold(): "tail_again",
        example.text_of(example.head).casefold(): "head_again",
    }
    for span, tag in tag_runs(tags):
        yield span, Role(again.get(example.text_of(span).casefold(), "other"), tag)
