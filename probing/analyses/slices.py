"""Relation F1 by argument types, by whether train has the arguments' names, and by distance."""

from collections import Counter
from collections.abc import Iterator

from probing.analyses.subject import RELATION, Finding, Subject
from probing.bootstrap import Estimate
from probing.tasks.classes import Bins
from relex.corpus import Corpus, Example

_TYPE_PAIRS = 15
_DISTANCE_BINS = 5
_NAMES_SEEN = ("neither seen", "one seen", "both seen")


def _names(example: Example) -> list[str]:
    return [example.text_of(span).casefold() for span in (example.head, example.tail)]


def _types(example: Example) -> str:
    return f"{example.head_type} > {example.tail_type}"


def _slicings(corpus: Corpus) -> Iterator[tuple[str, list[str], list[str | None]]]:
    """Each slicing's name, its slices in order, and each test example's slice."""
    train, test = corpus.splits["train"], corpus.splits["test"]
    if pairs := Counter(_types(example) for example in train if example.has("types")):
        common = [pair for pair, _ in pairs.most_common(_TYPE_PAIRS)]
        yield (
            "types",
            [*common, "other"],
            [_types(e) if _types(e) in common else "other" for e in test],
        )
    seen = {name for example in train for name in _names(example)}
    yield (
        "names",
        list(reversed(_NAMES_SEEN)),
        [_NAMES_SEEN[sum(name in seen for name in _names(example))] for example in test],
    )
    bins = Bins.derived([example.distance for example in train], _DISTANCE_BINS)
    yield "distance", bins.order, [bins(example.distance) for example in test]


def analyse(subject: Subject) -> Iterator[Finding]:
    context = subject.context
    if subject.relations is None:
        subject.notes.append("no slices: this source has no classifier of its own")
        return
    test, negative = context.corpus.splits["test"], context.corpus.info.negative_label
    for slicing, names, of_example in _slicings(context.corpus):
        for name in names:
            kept = [each == name for each in of_example]
            if any(keep and e.label != negative for keep, e in zip(kept, test, strict=True)):
                f1 = context.relation_score(subject.relations, kept).f1
                yield Finding(RELATION, f"f1/{slicing}/{name}", Estimate.of(f1, sum(kept)))
            elif any(kept):
                subject.notes.append(f"no F1 for {slicing} {name}: it has only negatives")
