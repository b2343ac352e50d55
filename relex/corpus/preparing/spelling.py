"""Labels and types as people type them: "Works for", "works_for", "WORKS-FOR."."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from relex.corpus.example import Example


def plain(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", re.sub(r"(?<=\w)\.$", "", folded))


def _commonest_spellings(names: Iterable[str | None], notes: Counter[str]) -> dict[str | None, str]:
    """Each of the rarer spellings -> the commonest."""
    usual: dict[str, str] = {}
    changes: dict[str | None, str] = {}
    for name, count in Counter(filter(None, names)).most_common():
        if usual.setdefault(plain(name), name) != name:
            changes[name] = usual[plain(name)]
            notes[f"other spellings of {changes[name]!r} (read as that)"] += count
    return changes


def spelled_alike(
    splits: dict[str, list[Example]], notes: Counter[str]
) -> dict[str, list[Example]]:
    examples = [example for part in splits.values() for example in part]
    labels = _commonest_spellings((example.label for example in examples), notes)
    types = _commonest_spellings((t for e in examples for t in (e.head_type, e.tail_type)), notes)

    def respelled(example: Example) -> Example:
        return replace(
            example,
            label=labels.get(example.label, example.label),
            head_type=types.get(example.head_type, example.head_type),
            tail_type=types.get(example.tail_type, example.tail_type),
        )

    if not (labels or types):
        return splits
    return {split: list(map(respelled, part)) for split, part in splits.items()}
