"""The two relation scores, in percent, from counts of (gold, predicted) label pairs."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

PairCounts = Mapping[tuple[str, str], float]


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


class Scorer(NamedTuple):
    """`group` maps a label to the relation it counts towards; scores average over the groups."""

    description: str
    group: Callable[[str], str]

    def __call__(self, pairs: PairCounts, negative_label: str | None) -> Score:
        hits: dict[str, float] = defaultdict(float)
        guesses: dict[str, float] = defaultdict(float)
        truths: dict[str, float] = defaultdict(float)
        for (gold, predicted), count in pairs.items():
            if predicted != negative_label:
                guesses[self.group(predicted)] += count
            if gold != negative_label:
                truths[self.group(gold)] += count
                hits[self.group(gold)] += count * (gold == predicted)
        scores = [
            _score(hits[group], guesses[group], truths[group])
            for group in sorted(truths)
            if truths[group]
        ] or [Score(0.0, 0.0, 0.0)]
        return Score(*(sum(column) / len(scores) for column in zip(*scores, strict=True)))


def _score(hits: float, guesses: float, truths: float) -> Score:
    if not hits:
        return Score(0.0, 0.0, 0.0)
    return Score(100 * hits / guesses, 100 * hits / truths, 200 * hits / (guesses + truths))


_DIRECTION = re.compile(r"\(e[12],e[12]\)$")

SCORERS = {
    "micro": Scorer("micro F1", lambda label: ""),
    "semeval": Scorer(
        "official SemEval macro F1 (over relations; a hit needs the right direction)",
        lambda label: _DIRECTION.sub("", label),
    ),
}


def score(name: str, gold: list[str], predicted: list[str], negative_label: str | None) -> Score:
    return SCORERS[name](Counter(zip(gold, predicted, strict=True)), negative_label)


def describe(name: str, negative_label: str | None) -> str:
    without = f"without {negative_label}" if negative_label else "over all labels"
    return f"{SCORERS[name].description}, {without}"
