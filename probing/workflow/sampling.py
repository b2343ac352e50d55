"""The part of a corpus that is measured, under --max-examples and --budget."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from probing.analyses.planning import Plan
from probing.analyses.registry import planners
from probing.analyses.settings import Settings
from relex.corpus import Corpus, Example


class Selection(NamedTuple):
    corpus: Corpus
    whole: Corpus
    plan: Plan
    # For each split, the rows of `whole` that `corpus` has. None if it has all.
    rows: dict[str, list[int]] | None


def select(whole: Corpus, settings: Settings) -> Selection:
    most = settings.max_examples
    rows = {
        split: sampled_rows(part, most, settings.seed) if most else list(range(len(part)))
        for split, part in whole.splits.items()
    }
    plan = Plan(_at(whole, rows), whole, settings, planners(settings.analyses))
    rows["test"] = [rows["test"][row] for row in plan.test_rows]
    corpus = _at(whole, rows)
    return Selection(corpus, whole, plan, None if corpus is whole else rows)


def _at(whole: Corpus, rows: dict[str, list[int]]) -> Corpus:
    if all(len(rows[split]) == len(part) for split, part in whole.splits.items()):
        return whole
    return Corpus(whole.info, {s: [whole.splits[s][row] for row in rows[s]] for s in rows})


def sampled_rows(examples: Sequence[Example], most: int, seed: int) -> list[int]:
    """Whole sentences, in corpus order. A larger sample holds a smaller one, and none is empty."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, example in enumerate(examples):
        rows_of[example.sentence_id].append(row)
    kept: list[int] = []
    for sentence in sorted(
        rows_of, key=lambda key: hashlib.sha256(f"sample {seed} {key}".encode()).digest()
    ):
        if kept and len(kept) + len(rows_of[sentence]) > most:
            break
        kept += rows_of[sentence]
    return sorted(kept)
