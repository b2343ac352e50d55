"""Draws seeded splits that keep the examples of one sentence, and of one document, together."""

import hashlib
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from relex.corpus.formats.fields import plain_name, usual_names
from relex.corpus.overlap import Groups
from relex.corpus.prepared import SPLITS, Splits
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import DOCUMENT

DEFAULT_SHARES = {"train": 0.7, "dev": 0.1, "test": 0.2}

# A sentence with more examples than this, and a fifth of all, would swamp dev or test.
_LARGE_SENTENCE = 100


class Draw(NamedTuple):
    """Says where a document goes, once the examples have their splits."""

    # The splits that were cut from train.
    drawn: Sequence[str]
    shares: Mapping[str, float]
    seed: int
    is_test_only: bool

    @property
    def pool(self) -> list[str]:
        return [*self.drawn, "train"]

    def fixed_split(self, named: str | None) -> str | None:
        """Return the split that no draw changes, for a document whose file names this one."""
        if self.is_test_only:
            return "test"
        return None if named in self.pool else str(named)

    def split_of(self, key: str) -> str:
        """Draw the split of a document that has no example."""
        weights = [self.shares[split] for split in self.drawn]
        generator = random.Random(f"{self.seed} {key}")
        return generator.choices(self.pool, [*weights, 1 - sum(weights)])[0]


def group_field(examples: Sequence[Example], asked: str | None = None) -> str | None:
    """Return the field that `--group` names, or else one that names each example's document."""
    present = {plain_name(key): key for key in sorted({key for e in examples for key in e.fields})}
    if asked and plain_name(asked) not in present:
        kept = brief(list(present.values()), 300)
        raise RelexError(f"--group: no example has the field {asked!r}. They have {kept}.")
    names = [plain_name(asked)] if asked else usual_names(DOCUMENT)
    return next((present[name] for name in names if name in present), None)


def fill_splits(
    given: Splits, shares: dict[str, float], seed: int, group: str | None = None
) -> Splits:
    """Cut from train each split that `given` lacks, leaving every label an example in train."""
    if all(given.get(split) for split in SPLITS):
        return {split: given[split] for split in SPLITS}
    pool = given.get("train", [])
    keys = [example.sentence_id for example in pool]
    if group:
        keys = _group_keys(keys, [example.fields.get(group) for example in pool])
    groups: dict[str, list[Example]] = defaultdict(list)
    for key, example in zip(keys, pool, strict=True):
        groups[key].append(example)
    lacking = {split: shares[split] for split in ("dev", "test") if not given.get(split)}
    homes = _deal(groups, lacking, seed, are_documents=bool(group))
    result = {s: [] if s in lacking or s == "train" else given[s] for s in SPLITS}
    for key, example in zip(keys, pool, strict=True):
        result[homes.get(key, "train")].append(example)
    if empty := [split for split in SPLITS if not result[split]]:
        units = f"values of {group}" if group else "distinct sentences"
        labels = {example.label for example in pool}
        raise RelexError(
            f"nothing is left for the {empty[0]} split: there are {len(groups)} {units} "
            f"to train on, with {len(labels)} labels. Add examples, or pool them with --resplit."
        )
    return result


def shuffled_by_content(keys: Iterable[str], salt: str) -> list[str]:
    """Return the keys in a random order that depends only on their text and on `salt`."""
    return sorted(keys, key=lambda key: hashlib.sha256(f"{salt}{key}".encode()).digest())


def parse_shares(text: str) -> dict[str, float]:
    try:
        parts = [float(part) for part in re.split("[/,:]", text)]
    except ValueError:
        parts = []
    if len(parts) != len(SPLITS) or not all(0 < part < math.inf for part in parts):
        raise RelexError("expected three shares above zero, such as 70/10/20")
    return {split: part / sum(parts) for split, part in zip(SPLITS, parts, strict=True)}


def _deal(
    groups: dict[str, list[Example]], shares: dict[str, float], seed: int, are_documents: bool
) -> dict[str, str]:
    """Return the split of each group that leaves train. Each goes where the most is lacking."""
    total = sum(map(len, groups.values()))
    largest = max(_LARGE_SENTENCE, total // (2 if are_documents else 5))
    movable = sum(len(members) for members in groups.values() if len(members) <= largest)
    room = {split: max(1, round(share * movable)) for split, share in shares.items()}
    homes: dict[str, str] = {}
    labels_in_train: set[str | None] = set()
    # The groups are ordered by content, so that the order of files and rows does not matter.
    for key in shuffled_by_content(groups, str(seed)):
        members = groups[key]
        labels = {example.label for example in members}
        split = max(room, key=lambda name: room[name] / shares[name], default="train")
        if are_documents:  # there may be very few documents, so each split gets one first
            split = next((name for name in room if name not in homes.values()), split)
        if room.get(split, 0) > 0 and labels <= labels_in_train and len(members) <= largest:
            room[split] -= len(members)
            homes[key] = split
        else:
            labels_in_train |= labels
    return homes


def _group_keys(sentences: list[str], documents: list[object]) -> list[str]:
    """Keep documents together that share a sentence.

    If that would join a fifth of all, each shared sentence leaves its documents and is dealt alone.
    """
    names = [s if d is None else f" {d}" for s, d in zip(sentences, documents, strict=True)]
    groups = Groups()
    for sentence, name in zip(sentences, names, strict=True):
        groups.join(sentence, name)
    joined = list(map(groups.leader, names))
    largest, largest_alone = (max(Counter(each).values(), default=0) for each in (joined, names))
    if largest <= max(2 * largest_alone, len(names) / 5):
        return joined
    homes = Counter(sentence for sentence, _ in set(zip(sentences, names, strict=True)))
    return [s if homes[s] > 1 else name for s, name in zip(sentences, names, strict=True)]
