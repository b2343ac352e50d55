"""A property's labels shuffled within each relation: its tie to the relation, and nothing else."""

from collections.abc import Sequence

import numpy as np

from relex.corpus import Corpus

SHUFFLES = 20
# The relation fixes a property when shuffles within it change under this share of the labels
# that a free shuffle would.
_FIXED_BELOW = 0.01


def relation_codes(corpus: Corpus, split: str) -> np.ndarray:
    names = [str(example.label) for example in corpus.splits[split]]
    return np.unique(names, return_inverse=True)[1]


def shuffled_within(
    codes: np.ndarray, groups: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    shuffled = np.empty_like(codes)
    at_random = np.lexsort((generator.random(len(codes)), groups))
    shuffled[np.argsort(groups, kind="stable")] = codes[at_random]
    return shuffled


def shuffles_of(codes: np.ndarray, relations: np.ndarray, seed: int) -> list[np.ndarray]:
    generator = np.random.default_rng(seed)
    return [shuffled_within(codes, relations, generator) for _ in range(SHUFFLES)]


def is_fixed(codes: np.ndarray, shuffles: Sequence[np.ndarray]) -> bool:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return bool(np.mean(np.array(shuffles) != codes) < _FIXED_BELOW * (1 - shares @ shares))
