"""Is the corpus to blame? Score each part of the input alone, and count overlap with train."""

from collections.abc import Iterator, Sequence

import numpy as np

from probing.audit.analysis import Keeping, built_in_analysis
from probing.audit.partial_input import PARTS, linear_answers, names_of
from probing.audit.subject import Context, Subject
from probing.probes.linear import NO_LABEL
from probing.results import metrics
from probing.results.outcome import Finding
from probing.results.records import Note
from relex.corpus import Example
from relex.corpus.overlap import is_in_train, placeholder_pairs


def _is_pair_in_train(test: Sequence[Example], train: Sequence[Example]) -> list[bool]:
    seen = set(map(names_of, train))
    return [names_of(example) in seen for example in test]


_OVERLAPS = {metrics.SENTENCES: is_in_train, metrics.PAIRS: _is_pair_in_train}


def _is_sentence_seen(context: Context) -> np.ndarray:
    return np.array(is_in_train(context.corpus.splits["test"], context.corpus.splits["train"]))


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
    for overlap, find in _OVERLAPS.items():
        if overlap == metrics.PAIRS and 2 * sum(map(bool, placeholder_pairs(test))) > len(test):
            yield Note.detail("no overlap of names with train: the arguments are placeholders")
            continue
        is_seen = np.array(find(test, train))
        yield subject.finding(overlap, metrics.SEEN_SHARE, subject.mean(100 * is_seen))
        if not (is_positive & ~is_seen).any():
            yield Note.detail(f"no F1 on new {overlap.lower()}: train holds every positive one")
        elif subject.has("answers"):
            f1 = subject.context.relation_score(subject.answers.labels, (~is_seen).tolist()).f1
            yield subject.finding(overlap, metrics.UNSEEN_F1, f1, n=int((~is_seen).sum()))


def _probes_on_new_sentences(subject: Subject) -> Iterator[Finding]:
    """Score the probes on the test sentences that this corpus's train split lacks.

    The probes are fitted on that split, whatever the model was trained on.
    """
    if not subject.probes:
        return
    is_seen = subject.context.shared(_is_sentence_seen)
    for task, result in subject.probes.items() if is_seen.any() else ():
        gold = np.where(is_seen, NO_LABEL, subject.context.targets[task].codes["test"])
        if size := int((gold != NO_LABEL).sum()):
            draws = subject.context.test.accuracy(gold, result.predicted)
            yield subject.finding(task, metrics.UNSEEN_ACCURACY, draws, n=size)
