"""Seeded splits that keep the examples of one sentence together."""

import hashlib
import random
import re
from collections import defaultdict

from relex.corpus.example import Example
from relex.corpus.prepared import SPLITS, Splits
from relex.errors import RelexError

DEFAULT_SHARES = {"train": 0.7, "dev": 0.1, "test": 0.2}

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_named(name: str) -> str | None:
    """The split that a file's name or a cell speaks of, if it speaks of exactly one."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
    found = {_SPLIT_WORDS.get(re.sub("(set|data)$", "", word)) for word in words} - {None}
    return found.pop() if len(found) == 1 else None


def fill_splits(given: Splits, shares: dict[str, float], seed: int) -> Splits:
    """Cut from train each split that `given` lacks, leaving every label an example in train."""
    pool = given.get("train", [])
    sentence_ids = [example.sentence_id for example in pool]
    groups: dict[str, list[Example]] = defaultdict(list)
    for sentence, example in zip(sentence_ids, pool, strict=True):
        groups[sentence].append(example)
    room = {
        split: max(1, round(shares[split] * len(pool)))
        for split in ("dev", "test")
        if not given.get(split)
    }
    result = {split: [] if split in room or split == "train" else given[split] for split in SPLITS}
    home: dict[str, str] = {}
    in_train: set[str | None] = set()
    # Ordered by content, so that the order of files and rows does not matter.
    for sentence in sorted(
        groups, key=lambda key: hashlib.sha256(f"{seed}{key}".encode()).digest()
    ):
        labels = {example.label for example in groups[sentence]}
        split = max(room, key=lambda name: room[name] / shares[name], default="train")
        if room.get(split, 0) > 0 and labels <= in_train:
            room[split] -= len(groups[sentence])
            home[sentence] = split
        else:
            in_train |= labels
    for sentence, example in zip(sentence_ids, pool, strict=True):
        result[home.get(sentence, "train")].append(example)
    if empty := [split for split in SPLITS if not result[split]]:
        raise RelexError(
            f"nothing is left for the {empty[0]} split: there are {len(groups)} distinct sentences "
            f"to train on, with {len(in_train)} labels. Add examples, or pool them with --resplit."
        )
    return result


def thin_negatives(
    examples: list[Example], negative_label: str, per_positive: float, seed: int
) -> list[Example]:
    negatives = [index for index, example in enumerate(examples) if example.label == negative_label]
    wanted = round(per_positive * (len(examples) - len(negatives)))
    dropped = set(random.Random(seed).sample(negatives, max(0, len(negatives) - wanted)))
    return [example for index, example in enumerate(examples) if index not in dropped]
