"""--max-examples: a seeded sample of whole sentences."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from relex.corpus import Example


def sampled_rows(examples: Sequence[Example], most: int, seed: int) -> list[int]:
    """In corpus order. A larger sample holds a smaller one, and none is without a sentence."""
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
