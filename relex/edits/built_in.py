"""The nine edits that relex brings."""

from dataclasses import replace
from random import Random

from relex.corpus import Example, Span
from relex.edits.registry import EDITS, INVERSE, Edit
from relex.edits.splicing import Stretch, followed_by, graft, overlap, replaced

NAMES, TYPES = "Names", "Types"
_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"


def _overlapping(example: Example) -> str | None:
    return "its arguments overlap" if overlap(example) else None


def _between(example: Example) -> Span:
    return Span(example.between.start, example.between.stop)


def _outside(example: Example) -> tuple[Span, Span]:
    """What follows both arguments, then what precedes them."""
    arguments = (example.head, example.tail)
    start, end = min(each.start for each in arguments), max(each.end for each in arguments)
    return Span(end, len(example.tokens)), Span(0, start)


def _names(example: Example, donor: Example, _: Random) -> Example:
    return graft(example, donor)


def _context(example: Example, donor: Example, _: Random) -> Example:
    return replace(graft(donor, example), fields=example.fields)


def _words_between(example: Example, donor: Example, _: Random) -> Example:
    return replaced(example, _between(example), Stretch.of(donor, donor.between))


def _words_outside(example: Example, donor: Example, _: Random) -> Example:
    for ours, theirs in zip(_outside(example), _outside(donor), strict=True):
        example = replaced(example, ours, Stretch.of(donor, theirs.indices))
    return example


def _invented(word: str, generator: Random) -> str:
    """Four syllables make a word that no corpus holds. It keeps the capitals of `word`."""
    new = "".join(generator.choice(_CONSONANTS) + generator.choice(_VOWELS) for _ in range(4))
    if word.isupper() and len(word) > 1:
        return new.upper()
    return new.capitalize() if word[:1].isupper() else new


def _new_names(example: Example, _: Example, generator: Random) -> Example:
    tokens = list(example.tokens)
    for index in sorted({*example.head.indices, *example.tail.indices}):
        tokens[index] = _invented(example.words[index], generator)
    return replace(example, tokens=tuple(tokens))


def _word_order(example: Example, _: Example, generator: Random) -> Example:
    order, before = list(example.between), Stretch.of(example, example.between)
    shuffled = before
    while shuffled.tokens == before.tokens:
        generator.shuffle(order)
        shuffled = Stretch.of(example, order)
    return replaced(example, _between(example), shuffled)


def _types(example: Example, donor: Example, _: Random) -> Example:
    tags = example.entity_tags
    for span, old, new in (
        (example.head, example.head_type, donor.head_type),
        (example.tail, example.tail_type, donor.tail_type),
    ):
        if tags and new:  # where an entity tag repeats the type, it changes too
            inside = [new if tag == old else tag for tag in tags[span.start : span.end]]
            tags = (*tags[: span.start], *inside, *tags[span.end :])
    return replace(example, head_type=donor.head_type, tail_type=donor.tail_type, entity_tags=tags)


def _distractor(example: Example, donor: Example, _: Random) -> Example:
    return followed_by(example, donor)


def _direction(example: Example, _: Example, __: Random) -> Example:
    return replace(
        example,
        head=example.tail,
        tail=example.head,
        head_type=example.tail_type,
        tail_type=example.head_type,
    )


def _no_words_between(example: Example) -> str | None:
    return None if example.between else "no words between the arguments"


def _no_words_outside(example: Example) -> str | None:
    return None if any(span.indices for span in _outside(example)) else "no words outside them"


def _no_order(example: Example) -> str | None:
    words = {example.tokens[index] for index in example.between}
    return None if len(words) > 1 else "fewer than two different words between the arguments"


def _no_types(example: Example) -> str | None:
    return None if example.has("types") else "no argument types"


_BUILT_IN = {
    NAMES: Edit(
        change=_names,
        description="Both arguments become those of a sentence with another relation.",
        relies_on="the names",
        why_not=_overlapping,
        has_donor=True,
        has_sham=True,
        keeps_types=True,
        keeps_evidence=True,
    ),
    "Context": Edit(
        change=_context,
        description="The arguments move into a sentence with another relation.",
        relies_on="the context",
        why_not=_overlapping,
        has_donor=True,
        has_sham=True,
        keeps_types=True,
    ),
    "Between": Edit(
        change=_words_between,
        description="The words between the arguments become another relation's.",
        relies_on="the words between",
        why_not=_no_words_between,
        has_donor=True,
        has_sham=True,
    ),
    "Outside": Edit(
        change=_words_outside,
        description="The words before and after the arguments become another relation's.",
        relies_on="the words outside",
        why_not=_no_words_outside,
        has_donor=True,
        has_sham=True,
    ),
    "NewNames": Edit(
        change=_new_names,
        description="Each word of the arguments becomes an invented one.",
        relies_on="having met the names",
        keeps_evidence=True,
    ),
    "WordOrder": Edit(
        change=_word_order,
        description="The words between the arguments are shuffled.",
        relies_on="word order",
        why_not=_no_order,
    ),
    TYPES: Edit(
        change=_types,
        description="The arguments' types become those of an example with another relation.",
        relies_on="the types",
        why_not=_no_types,
        has_donor=True,
        has_sham=True,
    ),
    "Distractor": Edit(
        change=_distractor,
        description="An unrelated sentence is added at the end.",
        relies_on="where the sentence ends",
        has_donor=True,
        keeps_evidence=True,
    ),
    "Direction": Edit(
        change=_direction,
        description="Head and tail trade roles.",
        relies_on="the roles",
        expects=INVERSE,
        is_random=False,
        keeps_evidence=True,
    ),
}
for _name, _edit in _BUILT_IN.items():
    EDITS.add(_name, _edit, _edit.change)
