"""Chooses the pairs of entities that become examples, and counts the relations left over."""

import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from relex.corpus.formats.reading import Crossing
from relex.corpus.prepared import CROSSING_RELATIONS, Splits
from relex.corpus.preparing.splitting import Draw
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import DOCUMENT
from relex.text.spelling import plain

ALL = "all"

# This key of a corpus's origin keeps the counts right when the corpus is split anew.
_BY_DOCUMENT = "crossing_by_document"


def type_pairs(splits: Splits, wanted: list[str]) -> set[tuple[str, str]]:
    """Return the pairs of types that `wanted` gives as HEAD:TAIL, in the corpus's spelling."""
    if not wanted:
        return set()
    found = {(e.head_type, e.tail_type) for part in splits.values() for e in part}
    types = {plain(kind): kind for pair in found for kind in pair if kind}
    spelled = {f"{a}:{b}": (types[a], types[b]) for a in types for b in types}
    allowed = set()
    for given in (each for text in wanted for each in text.split(",") if each.strip()):
        if (pair := spelled.get(":".join(map(plain, given.split(":"))))) is None:
            raise RelexError(
                f"--pair-types takes HEAD:TAIL, and {given!r} is not two of the corpus's types, "
                f"{brief(sorted(types.values()), 300)}."
            )
        allowed.add(pair)
    return allowed


def of_types(
    splits: Splits, allowed: set[tuple[str, str]], negative: str | None, notes: Counter[str]
) -> Splits:
    kept: Splits = {}
    for split, examples in splits.items():
        kept[split] = [e for e in examples if (e.head_type, e.tail_type) in allowed]
        if examples and not kept[split]:
            raise RelexError(f"no pair of the {split} split has the types that --pair-types gives.")
        for example in examples:
            if (example.head_type, example.tail_type) not in allowed:
                kind = "negatives" if example.label == negative else f"positives of {split}"
                notes[f"{kind} left out by --pair-types"] += 1
    return kept


def symmetric_labels(
    asked: list[str], declared: Collection[str], labels: set[str], negative: str | None
) -> set[str]:
    """Return the symmetric labels. Those `asked` must exist, but a file may declare unused ones."""
    spellings = {plain(label): label for label in labels - {negative}}
    names = [part for name in asked for part in ([name] if name in labels else name.split(","))]
    if unknown := [name for name in names if plain(name) not in {*spellings, ALL}]:
        known = brief(sorted(spellings.values()), 300)
        raise RelexError(f"--symmetric: {unknown[0]!r} is neither '{ALL}' nor one of {known}.")
    chosen = {plain(name) for name in (*names, *declared)}
    return {label for key, label in spellings.items() if chosen & {key, ALL}}


def inverse_pairs(asked: list[str], labels: set[str], negative: str | None) -> list[list[str]]:
    """Read each ONE=OTHER as two labels, of which one may be new, or the negative label.

    A relation has one inverse. The negative label may be the inverse of many.
    """
    spellings = {plain(label): label for label in (*labels, negative) if label}
    pairs: list[list[str]] = []
    for text in asked:
        pair = [spellings.get(plain(name), name.strip()) for name in text.split("=")]
        if len(pair) != 2 or not all(pair) or not labels & set(pair) - {negative}:
            known = brief(sorted(labels - {negative}), 300)
            raise RelexError(f"--inverses: {text!r} is not ONE=OTHER, with a relation of {known}.")
        pairs += [] if sorted(pair) in pairs else [sorted(pair)]
    counts = Counter(label for pair in pairs for label in set(pair) - {negative})
    if twice := [label for label, count in counts.items() if count > 1]:
        raise RelexError(f"--inverses gives {twice[0]} more than one inverse.")
    return pairs


def without_reverses(
    examples: list[Example], labels: set[str], what: str, negative: str | None, notes: Counter[str]
) -> list[Example]:
    """Leave out the negatives that reverse a pair with one of these labels.

    `what` tells the user why such a reverse holds a relation too.
    """
    related = {(e.tokens, e.tail, e.head) for e in examples if labels.intersection(e.labels)}
    kept = [e for e in examples if e.label != negative or (e.tokens, e.head, e.tail) not in related]
    left_out = len(examples) - len(kept)
    notes[f"reversed pairs of {what} (left out, and not taken as negatives)"] += left_out
    return kept


def in_text_order(examples: list[Example], notes: Counter[str]) -> list[Example]:
    """Keep each pair once, in text order. If all relations are symmetric, order leaks the label."""
    forward = {
        (e.tokens, e.head, e.tail, label)
        for e in examples
        if e.head <= e.tail
        for label in e.labels
    }
    kept = []
    for e in examples:
        if e.head <= e.tail:
            kept.append(e)
        elif any((e.tokens, e.tail, e.head, label) not in forward for label in e.labels):
            kept.append(e.turned())
    notes["pairs in their second order (each is kept once)"] += len(examples) - len(kept)
    return kept


def thin_negatives(
    examples: list[Example], negative_label: str, per_positive: float, seed: int
) -> list[Example]:
    negatives = [index for index, example in enumerate(examples) if example.label == negative_label]
    wanted = round(per_positive * (len(examples) - len(negatives)))
    dropped = set(random.Random(seed).sample(negatives, max(0, len(negatives) - wanted)))
    return [example for index, example in enumerate(examples) if index not in dropped]


def crossing_origin(
    found: Sequence[Crossing], stored: Mapping[str, Any], splits: Splits, draw: Draw
) -> dict[str, Any]:
    """Return the entries of a corpus's origin that count these relations by split.

    `stored` is the origin of an earlier preparation. A document goes where its examples went.
    """
    found = [*found, *(Crossing(*each) for each in stored.get(_BY_DOCUMENT, ()))]
    if not found:
        return {}
    homes = {str(e.fields.get(DOCUMENT)): split for split in draw.pool for e in splits[split]}

    def home(each: Crossing) -> str:
        fixed = draw.fixed_split(each.split)
        return fixed or homes.get(each.document) or draw.split_of(each.document)

    placed = [each._replace(split=home(each)) for each in found]
    counts: Counter[str | None] = Counter()
    for each in placed:
        counts[each.split] += each.relations
    return {CROSSING_RELATIONS: dict(counts), _BY_DOCUMENT: list(map(list, placed))}
