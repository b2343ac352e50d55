"""The built-in edits. They are declared in the same way as a user's edits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from random import Random

from relex.corpus import Example, Span
from relex.edits.declaring import CONTEXT, INVERSE, NAMES, NO_RELATION, register_edit
from relex.edits.splicing import ROLES, Stretch, followed_by, graft, overlap, replaced
from relex.text.example import ROOT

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
# Two words whose first letters agree up to this length count as forms of the same word.
_STEM = 5
_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"

_register_with_sham = partial(register_edit, has_donor=True, has_sham=True)


def moves_to_bystanders(example: Example) -> list[Example]:
    """Return each example in which one argument has moved to an unrelated entity or noun.

    The two arguments keep their order.
    """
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
    """Yield each run of tokens that share a tag, with that tag. Tokens tagged None are skipped."""
    for tag, run in groupby(range(len(tags)), tags.__getitem__):
        if tag:
            places = list(run)
            yield Span(places[0], places[-1] + 1), tag


def _mentions(example: Example) -> dict[Span, str | None]:
    """Return the entities and their types if the tags use the corpus's types, or else nouns."""
    tags, typed = example.entity_tags, {example.head_type, example.tail_type} - {None}
    if tags and typed & {tags[example.head.start], tags[example.tail.start]}:
        return dict(tag_runs([None if tag == NO_ENTITY else tag for tag in tags]))
    nouns = [tag.startswith("NN") or tag in ("NOUN", "PROPN") for tag in example.pos_tags or ()]
    is_word = [word[:1].isalpha() and len(word) > 1 for word in example.words]
    runs = tag_runs(["noun" if all(pair) else None for pair in zip(nouns, is_word, strict=False)])
    return {span: None for span, _ in runs}


def _stands_apart(example: Example, span: Span, moved: Span, staying: Span) -> bool:
    """Tell whether `span` neither touches nor repeats an argument, nor shares a phrase with one."""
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
    """Count the tree edges from one span up to the other. It is infinite if neither is above."""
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
    """Return the mentions that are tied to the argument, directly or through other mentions.

    Chains count, since the fifth name of a list is listed with the first.
    """
    tied, waiting = set(), [argument]
    while waiting:
        latest = waiting.pop()
        for span in (each for each in mentions if each not in tied):
            if _is_linked(example, span, latest, links) or _is_tied_in_tree(example, span, latest):
                tied.add(span)
                waiting.append(span)
    return tied


def _is_linked(example: Example, one: Span, other: Span, links: set[str]) -> bool:
    """Tell whether only `links`, adjectives, numbers and determiners lie between two spans."""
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


def _between(example: Example) -> Span:
    return Span(example.between.start, example.between.stop)


def _outside(example: Example) -> tuple[Span, Span]:
    """Return the span after both arguments, and the span before both."""
    start, end = example.extent
    return Span(end, len(example.tokens)), Span(0, start)


def _overlapping(example: Example) -> str | None:
    return "its arguments overlap" if overlap(example) else None


def _no_words_between(example: Example) -> str | None:
    return None if example.between else "no words between the arguments"


def _no_words_outside(example: Example) -> str | None:
    return None if any(span.indices for span in _outside(example)) else "no words outside them"


def _no_order(example: Example) -> str | None:
    words = {example.tokens[index] for index in example.between}
    return None if len(words) > 1 else "fewer than two different words between the arguments"


def _no_types(example: Example) -> str | None:
    return None if example.has("types") else "no argument types"


def _no_tags(example: Example) -> str | None:
    has_tags = example.has("entities") or example.has("pos")
    return _overlapping(example) if has_tags else "no entity tags or part-of-speech tags"


@_register_with_sham(
    "Names",
    relies_on="the names",
    why_not=_overlapping,
    keeps_types=True,
    keeps_evidence=True,
    donor_gives=NAMES,
)
def _names(example: Example, donor: Example) -> Example:
    """Both arguments become those of a sentence with another relation."""
    return graft(example, donor)


@_register_with_sham(
    "Context",
    relies_on="the context",
    footnote="The context is the whole sentence except the two names.",
    why_not=_overlapping,
    keeps_types=True,
    donor_gives=CONTEXT,
)
def _context(example: Example, donor: Example) -> Example:
    """The arguments move into a sentence with another relation."""
    return graft(donor, example)


@_register_with_sham("Between", relies_on="the words between", why_not=_no_words_between)
def _words_between(example: Example, donor: Example) -> Example:
    """The words between the arguments become another relation's."""
    return replaced(example, _between(example), Stretch.of(donor, donor.between))


@_register_with_sham("Outside", relies_on="the words outside", why_not=_no_words_outside)
def _words_outside(example: Example, donor: Example) -> Example:
    """The words before and after the arguments become another relation's."""
    for ours, theirs in zip(_outside(example), _outside(donor), strict=True):
        example = replaced(example, ours, Stretch.of(donor, theirs.indices))
    return example


def _invented(word: str, generator: Random) -> str:
    """Invent a word with the capitals of `word`. With four syllables, it is in no corpus."""
    new = "".join(generator.choice(_CONSONANTS) + generator.choice(_VOWELS) for _ in range(4))
    if word.isupper() and len(word) > 1:
        return new.upper()
    return new.capitalize() if word[:1].isupper() else new


@register_edit(
    "NewNames",
    relies_on="familiar names",
    footnote="Familiar names are compared with invented ones.",
    keeps_meaning=False,
    keeps_evidence=True,
)
def _new_names(example: Example, generator: Random) -> Example:
    """Each word of the arguments becomes an invented one."""
    tokens = list(example.tokens)
    for index in sorted({*example.head.indices, *example.tail.indices}):
        tokens[index] = _invented(example.words[index], generator)
    return replace(example, tokens=tuple(tokens))


@register_edit("WordOrder", relies_on="word order", keeps_meaning=False, why_not=_no_order)
def _word_order(example: Example, generator: Random) -> Example:
    """The words between the arguments are shuffled."""
    order, before = list(example.between), Stretch.of(example, example.between)
    shuffled = before
    while shuffled.tokens == before.tokens:
        generator.shuffle(order)
        shuffled = Stretch.of(example, order)
    return replaced(example, _between(example), shuffled)


@_register_with_sham("Types", relies_on="the types", why_not=_no_types)
def _types(example: Example, donor: Example) -> Example:
    """The arguments' types become those of an example with another relation."""
    tags = example.entity_tags
    for span, old, new in (
        (example.head, example.head_type, donor.head_type),
        (example.tail, example.tail_type, donor.tail_type),
    ):
        if tags and new:  # where an entity tag repeats the type, it changes too
            inside = [new if tag == old else tag for tag in tags[span.start : span.end]]
            tags = (*tags[: span.start], *inside, *tags[span.end :])
    return replace(example, head_type=donor.head_type, tail_type=donor.tail_type, entity_tags=tags)


@register_edit("Distractor", relies_on="the absence of a second sentence", has_donor=True)
def _distractor(example: Example, donor: Example) -> Example:
    """An unrelated sentence is added at the end."""
    return followed_by(example, donor)


@register_edit("Direction", relies_on="the roles", expects=INVERSE)
def _direction(example: Example) -> Example:
    """Head and tail trade roles."""
    return replace(
        example,
        head=example.tail,
        tail=example.head,
        head_type=example.tail_type,
        tail_type=example.head_type,
    )


@register_edit(
    "Bystander", relies_on="the pair", expects=NO_RELATION, keeps_meaning=True, why_not=_no_tags
)
def _bystander(example: Example, generator: Random) -> Example | None:
    """One argument moves to another entity or noun of the sentence."""
    return generator.choice(found) if (found := moves_to_bystanders(example)) else None
