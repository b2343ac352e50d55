"""Relation F1 by argument types, by whether train has the arguments' names, and by distance."""

from collections import Counter
from collections.abc import Iterator, Sequence

from probing.analyses.partial_input import names_of
from probing.analyses.registry import built_in_analysis
from probing.analyses.subject import Subject
from probing.results.metrics import F1_BY_DISTANCE, F1_BY_NAMES, F1_BY_TYPES, RELATION, Metric
from probing.results.outcome import Finding
from probing.results.records import Note
from probing.tasks.classes import Bins
from relex.corpus import Example

_TYPE_PAIRS = 15
_DISTANCE_BINS = 5
_NAMES_SEEN = ("neither seen", "one seen", "both seen")


def _types(example: Example) -> str:
    return f"{example.head_type} > {example.tail_type}"


def _slicings(
    train: Sequence[Example], test: Sequence[Example]
) -> Iterator[tuple[Metric, list[str], list[str | None]]]:
    """Each slicing's metric, its slices in order, and each test example's slice."""
    usual = train or test  # where the slices' bounds come from
    if pairs := Counter(_types(example) for example in usual if example.has("types")):
        common = [pair for pair, _ in pairs.most_common(_TYPE_PAIRS)]
        yield (
            F1_BY_TYPES,
            [*common, "other"],
            [_types(e) if _types(e) in common else "other" for e in test],
        )
    if seen := {name for example in train for name in names_of(example)}:
        yield (
            F1_BY_NAMES,
            list(reversed(_NAMES_SEEN)),
            [_NAMES_SEEN[sum(name in seen for name in names_of(example))] for example in test],
        )
    bins = Bins.derived([example.distance for example in usual], _DISTANCE_BINS)
    yield F1_BY_DISTANCE, bins.order, [bins(example.distance) for example in test]


@built_in_analysis("slices", needs=["answers"], metrics=[F1_BY_TYPES, F1_BY_NAMES, F1_BY_DISTANCE])
def analyse(subject: Subject) -> Iterator[Finding | Note]:
    test, negative = subject.corpus.splits["test"], subject.corpus.info.negative_label
    for metric, names, of_example in _slicings(subject.context.whole.splits["train"], test):
        for name in names:
            kept = [each == name for each in of_example]
            if any(keep and e.label != negative for keep, e in zip(kept, test, strict=True)):
                f1 = subject.context.relation_score(subject.answers.labels, kept).f1
                yield subject.finding(RELATION, metric.at(name), f1, n=sum(kept))
            elif any(kept):
                yield Note.detail(f"no {metric.title} for {name}: it has only negatives")
