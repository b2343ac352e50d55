"""Words that go with a label, and so might mislead a model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from relex.corpus import Example

BETWEEN, OUTSIDE = "between", "outside"
REGIONS = (BETWEEN, OUTSIDE)
MOST_CANDIDATES = 1000
_FEWEST_SENTENCES = 5
# How many standard deviations more often than chance the two must meet.
_LEAST_EXCESS = 3.0
_COMMON_WORDS = 30


class Candidate(NamedTuple):
    word: str
    region: str
    label: str


def positions(example: Example, region: str) -> Sequence[int]:
    if region == BETWEEN:
        return example.between
    start = min(example.head.start, example.tail.start)
    return [*range(start), *range(max(example.head.end, example.tail.end), len(example.tokens))]


def words_in(example: Example, region: str) -> set[str]:
    words = example.words
    return {words[at].casefold() for at in positions(example, region)}


class Associations:
    """How often each word of a region meets each label."""

    def __init__(self, labelled: Iterable[tuple[Example, str]]) -> None:
        self._sizes: Counter[str] = Counter()
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._sentences: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for example, label in labelled:
            self._sizes[label] += 1
            sentence = example.sentence_id
            for region in REGIONS:
                for word in words_in(example, region):
                    self._counts[word, region][label] += 1
                    if len(met := self._sentences[word, region, label]) < _FEWEST_SENTENCES:
                        met.add(sentence)

    def _share(self, label: str) -> float:
        return self._sizes[label] / self._sizes.total()

    def candidates(self) -> list[Candidate]:
        """The strongest first."""
        excess = {}
        for triple, sentences in self._sentences.items():
            word, region, label = triple
            counts, share = self._counts[word, region], self._share(label)
            if len(sentences) == _FEWEST_SENTENCES and share < 1 and word.strip():
                expected = counts.total() * share
                excess[triple] = (counts[label] - expected) / math.sqrt(expected * (1 - share))
        strong = [triple for triple in sorted(excess) if excess[triple] >= _LEAST_EXCESS]
        return [Candidate(*t) for t in sorted(strong, key=lambda t: -excess[t])][:MOST_CANDIDATES]

    def neutral_words(self, region: str) -> list[str]:
        """The region's common words. The first is the one that says least about the label."""
        counts = {w: each for (w, r), each in sorted(self._counts.items()) if r == region}
        common = sorted(counts, key=lambda word: (not word.isalpha(), -counts[word].total()))

        def distance(word: str) -> float:
            shares = ((counts[word][x] / counts[word].total(), self._share(x)) for x in self._sizes)
            return sum(abs(with_word - overall) for with_word, overall in shares)

        return sorted(common[:_COMMON_WORDS], key=distance)
