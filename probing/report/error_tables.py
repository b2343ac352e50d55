"""The page's tables of errors: by relation, the confusion matrix, and suspect labels."""

from collections import Counter, defaultdict
from typing import NamedTuple

from probing.report.view import View
from probing.results import RELATION, Row, metrics
from probing.results.sentences import Case

MOST_IN_A_MATRIX = 45
_SUSPECTS_SHOWN = 40


class RelationLine(NamedTuple):
    label: str
    precision: Row
    recall: Row
    f1: Row


def by_relation(view: View, name: str) -> list[RelationLine]:
    families = (metrics.PRECISION_BY_RELATION, metrics.RECALL_BY_RELATION, metrics.F1_BY_RELATION)
    labels = [m.part for m in view.results.metrics.values() if m.family == families[0].name]
    lines = []
    for label in sorted(filter(None, labels)):
        precision, recall, f1 = (view.row(name, RELATION, each.at(label)) for each in families)
        if precision and recall and f1:
            lines.append(RelationLine(label, precision, recall, f1))
    return lines


class ConfusionMatrix(NamedTuple):
    labels: list[str]
    # (gold, predicted) -> count
    counts: Counter[tuple[str, str]]
    # The largest count of errors, which gets the darkest shade.
    worst: int
    hidden: int


def confusion_matrix(view: View, name: str) -> ConfusionMatrix:
    """Of the commonest labels."""
    counts = Counter({(c.gold, c.predicted): c.count for c in view.sources[name].confusions})
    sizes: Counter[str] = Counter()
    for pair, count in counts.items():
        sizes.update(dict.fromkeys(pair, count))
    labels = sorted(label for label, _ in sizes.most_common(MOST_IN_A_MATRIX))
    worst = max((count for (gold, answer), count in counts.items() if gold != answer), default=1)
    return ConfusionMatrix(labels, counts, worst, len(sizes) - len(labels))


class SuspectLine(NamedTuple):
    case: Case
    suggested: str
    # Those that have it among their most suspect, with this suggestion.
    models: list[str]


def suspect_labels(view: View) -> list[SuspectLine]:
    """Those on which most models agree come first, and then by their mean rank."""
    ranks: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
    cases = {}
    for name, suspects in view.results.sentences.suspects.items():
        for rank, each in enumerate(suspects):
            ranks[each.row, each.suggested][name], cases[each.row] = rank, each.case
    order = sorted(ranks, key=lambda key: (-len(ranks[key]), sum(ranks[key].values())))
    return [
        SuspectLine(cases[r], label, list(ranks[r, label])) for r, label in order[:_SUSPECTS_SHOWN]
    ]
