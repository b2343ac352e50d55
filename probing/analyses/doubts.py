"""Signs in a model's answers that it is not being measured as it should be."""

from collections import Counter
from collections.abc import Iterator

from probing.analyses.subject import Subject
from relex.errors import brief
from relex.scoring import unknown_labels

# In points of F1.
_NEAR_CHANCE = 5


def doubts(subject: Subject) -> Iterator[str]:
    gold = [str(example.label) for example in subject.corpus.splits["test"]]
    yield from filter(None, (_other_labels(subject, gold), _near_chance(subject, gold)))


def _other_labels(subject: Subject, gold: list[str]) -> str | None:
    if subject.model.model.labels is not None:
        return unknown_labels(Counter(gold), subject.model.model.labels)
    # Without its list of labels, only its answers can show that it has others.
    known = {example.label for part in subject.context.whole.splits.values() for example in part}
    foreign = [label for label in subject.answers.labels if label not in known]
    if not foreign:
        return None
    names = brief(sorted(set(foreign)), 200)
    return f"{len(foreign):,} of its answers on test are no label of this corpus: {names}"


def _near_chance(subject: Subject, gold: list[str]) -> str | None:
    """Chance is what its own answers would score if they were dealt out at random."""
    if subject.model.likely_faults is None:
        return None
    scoring, answers = subject.corpus.info.scoring, subject.answers.labels
    at_random = {
        (truth, answer): times * count / len(gold)
        for truth, times in Counter(gold).items()
        for answer, count in Counter(answers).items()
    }
    f1, chance = scoring(Counter(zip(gold, answers, strict=True))).f1, scoring(at_random).f1
    if f1 > chance + _NEAR_CHANCE:
        return None
    return (
        f"its F1 of {f1:.1f} is near chance ({chance:.1f}). Suspect {subject.model.likely_faults}"
    )
