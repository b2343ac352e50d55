"""Is the corpus to blame? What a part of the input gives alone, and what train gives away."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from probing.analyses.partial_input import PARTS, linear_answers, names_of
from probing.analyses.registry import Keeping, built_in_analysis
from probing.analyses.subject import Subject
from probing.probes.linear import NO_LABEL
from probing.results import metrics
from probing.results.outcome import Finding
from probing.results.records import Note
from relex.corpus import Example

_OVERLAPS: dict[str, Callable[[Example], object]] = {
    metrics.SENTENCES: lambda example: example.folded_text,
    metrics.PAIRS: names_of,
}


def _is_seen(test: Sequence[Example], train: Sequence[Example], overlap: str) -> np.ndarray:
    key = _OVERLAPS[overlap]
    seen = set(map(key, train))
    return np.array([key(example) in seen for example in test])


def _inputs(subject: Subject) -> object:
    return bool(subject.own_train()), subject.has("answers") and subject.answers.labels


@built_in_analysis(
    "shortcuts", metrics=metrics.OF_SHORTCUTS, keeping=Keeping(is_by_task=False, inputs=_inputs)
)
def analyse(subject: Subject) -> Iterator[Finding | Note]:
    context = subject.context
    own_f1 = context.relation_score(subject.answers.labels).f1 if subject.has("answers") else None
    if subject.corpus.is_test_only:
        yield Note.detail("no linear models of the parts: they need a train split")
    for part in PARTS:
        if (answers := context.shared(linear_answers, part)) is not None:
            f1 = context.relation_score(answers).f1
            yield subject.finding(part, metrics.SHORTCUT_F1, f1)
            if own_f1 is not None:
                yield subject.finding(part, metrics.SHORTCUT_GAP, own_f1 - f1)
    yield from _overlaps(subject)
    yield from _probes_on_new_sentences(subject)


def _overlaps(subject: Subject) -> Iterator[Finding | Note]:
    train, test = subject.own_train(), subject.corpus.splits["test"]
    if not train:
        yield Note.detail("no overlap with its train split: those files are not here")
        return
    is_positive = np.array([each.label != subject.corpus.info.negative_label for each in test])
    for overlap in _OVERLAPS:
        is_seen = _is_seen(test, train, overlap)
        yield subject.finding(overlap, metrics.SEEN_SHARE, subject.mean(100 * is_seen))
        if not (is_positive & ~is_seen).any():
            yield Note.detail(f"no F1 on new {overlap.lower()}: train holds every positive one")
        elif subject.has("answers"):
            f1 = subject.context.relation_score(subject.answers.labels, (~is_seen).tolist()).f1
            yield subject.finding(overlap, metrics.UNSEEN_F1, f1, n=int((~is_seen).sum()))


def _probes_on_new_sentences(subject: Subject) -> Iterator[Finding]:
    """A probe has its own train split, whatever the model was trained on."""
    splits = subject.corpus.splits
    is_seen = _is_seen(splits["test"], splits["train"], metrics.SENTENCES)
    for task, result in subject.probes.items() if is_seen.any() else ():
        gold = np.where(is_seen, NO_LABEL, subject.context.targets[task].codes["test"])
        if size := int((gold != NO_LABEL).sum()):
            draws = subject.context.test.accuracy(gold, result.predicted)
            yield subject.finding(task, metrics.UNSEEN_ACCURACY, draws, n=size)
