"""The other entities and nouns of a sentence, which have no part in its relation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from relex.corpus import Example, Span
from relex.edits.splicing import ROLES
from relex.text.tree import ROOT

NO_ENTITY = "O"
# Edges to a word that is listed with another, stands in apposition to it, or is part of its name.
_TIES = {"conj", "appos", "compound", "nn", "flat", "name", "list"}
# Two names with only such words between them are listed together, or one explains the other.
_LINKS = {
    *(",", ";", ":", "(", ")", "[", "]", "-", "--", "/", "&", "+", '"', "'", "``", "''", "."),
    *("and", "or", "nor", "but", "also", "as", "well", "such", "like", "including", "other"),
    *("e.g.", "eg", "i.e.", "ie", "e.g", "i.e", "especially", "particularly", "namely"),
    *("a", "an", "the", "some", "certain"),
}
# With only these between them, one noun names a kind, a part or an amount of the other.
_OF = {"of", "'s", "'", "s"}
# Two words that begin alike for so long are taken for forms of one.
_STEM = 5


def moves(example: Example) -> list[Example]:
    """Each with one argument on a bystander. The two arguments keep their order."""
    mentions = _mentions(example)
    found = []
    for role, other in (ROLES, ROLES[::-1]):
        moved, staying = getattr(example, role), getattr(example, other)
        tied = _tied_to(example, moved, list(mentions), _LINKS | _OF)
        for span, kind in mentions.items():
            keeps_order = (span < staying) == (moved < staying)
            if keeps_order and span not in tied and _stands_apart(example, span, moved, staying):
                changes = {role: span, f"{role}_type": kind or getattr(example, f"{role}_type")}
                found.append(replace(example, **changes))  # type: ignore[arg-type]
    return found


def tag_runs(tags: Sequence[str | None]) -> Iterator[tuple[Span, str]]:
    """Each stretch of tokens with one tag. None is no tag."""
    for tag, run in groupby(range(len(tags)), tags.__getitem__):
        if tag:
            places = list(run)
            yield Span(places[0], places[-1] + 1), tag


def _mentions(example: Example) -> dict[Span, str | None]:
    """Entities with their types, if the entity tags are the corpus's types. Otherwise nouns."""
    tags, typed = example.entity_tags, {example.head_type, example.tail_type} - {None}
    if tags and typed & {tags[example.head.start], tags[example.tail.start]}:
        return dict(tag_runs([None if tag == NO_ENTITY else tag for tag in tags]))
    nouns = [tag.startswith("NN") or tag in ("NOUN", "PROPN") for tag in example.pos_tags or ()]
    is_word = [word[:1].isalpha() and len(word) > 1 for word in example.words]
    runs = tag_runs(["noun" if all(pair) else None for pair in zip(nouns, is_word, strict=False)])
    return {span: None for span, _ in runs}


def _stands_apart(example: Example, span: Span, moved: Span, staying: Span) -> bool:
    """It neither touches nor repeats an argument, and is in no phrase with one."""
    for argument in (moved, staying):
        if span.start <= argument.end and argument.start <= span.end:
            return False
        if _stems(example, span) & _stems(example, argument):
            return False
    if _is_linked(example, span, staying, _OF | {"("}):
        return False
    # A noun in the moved argument's phrase often shares its relation: "opinions on these issues".
    return _edges_between(example, span, moved) > 3 and _edges_between(example, span, staying) > 1


def _edges_between(example: Example, one: Span, other: Span) -> float:
    """Where one of the two hangs below the other; otherwise infinitely many."""
    if (tree := example.tree) is None:
        return math.inf
    counts = (
        # Some schemes put the preposition between its two nouns, and some do not.
        sum(tree.labels[step] != "prep" for step in lineage[:steps])
        for below, above in ((one, other), (other, one))
        for lineage in map(tree.lineage, below.indices)
        for steps, ancestor in enumerate(lineage)
        if ancestor in above.indices
    )
    return min(counts, default=math.inf)


def _stems(example: Example, span: Span) -> set[str]:
    words = (example.words[at].casefold() for at in span.indices)
    return {word.removesuffix("s")[:_STEM] for word in words if word[:1].isalpha()}


def _tied_to(example: Example, argument: Span, mentions: list[Span], links: set[str]) -> set[Span]:
    """Through any chain, since the fifth name of a list is listed with the first."""
    tied, waiting = set(), [argument]
    while waiting:
        latest = waiting.pop()
        for span in (each for each in mentions if each not in tied):
            if _is_linked(example, span, latest, links) or _is_tied_in_tree(example, span, latest):
                tied.add(span)
                waiting.append(span)
    return tied


def _is_linked(example: Example, one: Span, other: Span, links: set[str]) -> bool:
    """Adjectives and numbers between the two change nothing."""
    for at in range(min(one.end, other.end), max(one.start, other.start)):
        tag = example.pos_tags[at] if example.pos_tags else ""
        is_modifier = tag.startswith(("JJ", "CD", "DT", "PRP$")) or tag in ("ADJ", "NUM", "DET")
        if not (is_modifier or example.text_of(Span(at, at + 1)).casefold() in links):
            return False
    return True


def _is_tied_in_tree(example: Example, one: Span, other: Span) -> bool:
    if (tree := example.tree) is None:
        return False
    return any(
        tree.governors[at] != ROOT
        and tree.governors[at] in governing.indices
        and tree.labels[at].partition(":")[0] in _TIES
        for span, governing in ((one, other), (other, one))
        for at in span.indices
    )
