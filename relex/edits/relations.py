"""What a label becomes when head and tail trade roles."""

import re
from collections import Counter, defaultdict

from relex.corpus import Corpus
from relex.corpus.prepared import SYMMETRIC

_DIRECTION = re.compile(r"\((e[12]),(\s*)(e[12])\)$")
# TACRED's, and the names that people usually give to marriage and kinship.
_KNOWN_INVERSES = (
    ("per:parents", "per:children"),
    ("org:parents", "org:subsidiaries"),
    ("org:members", "org:member_of"),
)
_SYMMETRIC = re.compile(
    r"(\w+:)?(spouse|siblings?|married_to|other_family|alternate_names|identity)(_of)?",
    re.IGNORECASE,
)


def relation_of(label: str | None) -> str:
    """A label without its direction."""
    return _DIRECTION.sub("", str(label))


def inverses(corpus: Corpus) -> dict[str, str | None]:
    """For each label: itself if it is symmetric, its inverse, or else the negative label.

    A pair of labels is known by its spelling, or from the pairs that train lists in both orders.
    """
    labels = {str(example.label) for part in corpus.splits.values() for example in part}
    found: dict[str, str | None] = dict.fromkeys(labels, corpus.info.negative_label)
    found |= _seen_in_train(corpus)
    for one, other in _KNOWN_INVERSES:
        if {one, other} <= labels:
            found |= {one: other, other: one}
    for label in labels:
        if _DIRECTION.search(label):
            found[label] = _DIRECTION.sub(r"(\3,\2\1)", label)
        elif _SYMMETRIC.fullmatch(label) or label in corpus.info.origin.get(SYMMETRIC, ()):
            found[label] = label
    return found


def _seen_in_train(corpus: Corpus) -> dict[str, str]:
    """The commonest label of a relation's reversed pairs."""
    label_of = {(e.tokens, e.head, e.tail): str(e.label) for e in corpus.splits["train"]}
    reverses: dict[str, Counter[str]] = defaultdict(Counter)
    for (tokens, head, tail), label in label_of.items():
        if head != tail and (tokens, tail, head) in label_of:
            reverses[label][label_of[tokens, tail, head]] += 1
    return {label: counts.most_common(1)[0][0] for label, counts in reverses.items()}
