"""Signs in a model's answers that it is not being measured as it should be."""

from collections import Counter
from collections.abc import Iterator

from probing.analyses.subject import Subject
from probing.results import RELATION
from probing.results.records import Note
from relex.scoring import unknown_labels

# In points of F1.
_NEAR_CHANCE = 5


def doubts(subject: Subject) -> Iterator[Note]:
    gold = [str(example.label) for example in subject.corpus.splits["test"]]
    if reason := subject.why_not("answers"):
        kind = Note.awaited if subject.failures.are_awaited else Note.doubt
        yield kind(f"it gets no score: {reason}", RELATION)
        return
    labels = subject.model.model.labels
    unknown = None if labels is None else unknown_labels(Counter(gold), labels)
    found = (unknown, _failures(subject), _near_chance(subject, gold))
    yield from (Note.doubt(text, RELATION) for text in found if text)


def _failures(subject: Subject) -> str | None:
    if not subject.failures.texts:
        return None
    text = f"on test, {subject.failures}. They count as wrong"
    if (is_answered := subject.is_answered(subject.answers)).any():
        score = subject.context.relation_score(subject.answers.labels, is_answered.tolist())
        text += f", and without them its F1 is {score.f1[0]:.1f}"
    if subject.model.model.labels is None:
        text += ". If they are labels of the model, list its labels"
    return text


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
