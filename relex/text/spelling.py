"""Unifies the spellings of labels and types, such as "Works for", "works_for" and "WORKS-FOR."."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import lru_cache

from relex.text.directed_labels import with_plain_direction
from relex.text.example import Example
from relex.text.tokens import visible


def plain(name: str) -> str:
    folded = unicodedata.normalize("NFKC", visible(name)).casefold().strip()
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", re.sub(r"(?<=\w)\.$", "", folded))


@lru_cache(maxsize=4096)
def bare_tag(tag: str) -> str:
    """Return a tag without its prefix, such as `PERSON` for `B-PERSON` or `L-PERSON`."""
    return re.sub("^[BILUES]-(?=.)", "", tag)


def names_in(examples: Iterable[Example]) -> set[str]:
    return {name for e in examples for name in (*e.labels, e.head_type, e.tail_type) if name}


def _usual_spellings(
    names: Iterable[str | None], settled: Container[str], notes: Counter[str]
) -> dict[str | None, str]:
    """Map each other spelling of a name to the settled one, or else to the commonest."""
    usual: dict[str, str] = {}
    changes: dict[str | None, str] = {}
    counts = Counter(filter(None, names)).most_common()
    for name, count in sorted(counts, key=lambda each: each[0] not in settled):
        clean = with_plain_direction(unicodedata.normalize("NFC", visible(name)).strip()) or name
        if usual.setdefault(plain(clean), clean) != name:
            changes[name] = usual[plain(clean)]
            notes[f"other spellings of {changes[name]!r} (read as that)"] += count
    return changes


def spelled_alike(
    splits: dict[str, list[Example]], notes: Counter[str], settled: Container[str]
) -> dict[str, list[Example]]:
    examples = [example for part in splits.values() for example in part]
    labels = _usual_spellings((label for e in examples for label in e.labels), settled, notes)
    types = _usual_spellings(
        (t for e in examples for t in (e.head_type, e.tail_type)), settled, notes
    )
    words, tags = set[str](), set[str]()
    for example in examples:
        words.update(example.tokens)
        tags.update(example.entity_tags or ())
    forms = {word: unicodedata.normalize("NFC", word) for word in words if not word.isascii()}
    composed = {word: form for word, form in forms.items() if word != form}
    prefixed = sum(tag != bare_tag(tag) for tag in tags)
    notes["entity tags with a prefix such as B- (read without it)"] += prefixed
    notes["words in another Unicode normal form (read as NFC)"] += len(composed)

    def respelled(example: Example) -> Example:
        bare = map(bare_tag, example.entity_tags or ())
        return replace(
            example.with_labels(labels.get(label, label) for label in example.labels),
            tokens=tuple(map(composed.get, example.tokens, example.tokens)),
            head_type=types.get(example.head_type, example.head_type),
            tail_type=types.get(example.tail_type, example.tail_type),
            entity_tags=example.entity_tags and tuple(types.get(tag, tag) for tag in bare),
        )

    if not (labels or types or composed or prefixed):
        return splits
    return {split: list(map(respelled, part)) for split, part in splits.items()}
