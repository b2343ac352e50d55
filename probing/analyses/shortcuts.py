"""Is the corpus to blame? What a part of the input gives alone, and what train gives away."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from probing.analyses.context import Context
from probing.analyses.registry import Keeping, built_in_analysis
from probing.analyses.subject import Subject
from probing.probes.linear import NO_LABEL
from probing.results import metrics
from probing.results.outcome import Finding
from probing.results.records import Note
from relex.corpus import SPLITS, Example

_COSTS = (0.03, 0.3, 3.0)


def _names(example: Example) -> list[str]:
    features = []
    for role, span in (("head", example.head), ("tail", example.tail)):
        text = example.text_of(span).casefold()
        features += [f"{role}={text}", *(f"{role} has {word}" for word in text.split())]
    return features


def _types(example: Example) -> list[str]:
    head, tail = f"head={example.head_type}", f"tail={example.tail_type}"
    return [head, tail, f"{head} {tail}"]


def _between(example: Example) -> list[str]:
    """Each under the order of the arguments, without which no direction could be told."""
    order = ">" if example.head.start < example.tail.start else "<"
    words = [example.words[index].casefold() for index in example.between]
    pairs = map(" ".join, pairwise(["^", *words, "$"]))
    return [f"{order}{each}" for each in (*words, *pairs)]


def _pair(example: Example) -> tuple[str, str]:
    return example.text_of(example.head).casefold(), example.text_of(example.tail).casefold()


_PARTS = {"Names": _names, "Types": _types, "Between": _between}
_OVERLAPS: dict[str, Callable[[Example], object]] = {
    metrics.SENTENCES: lambda example: example.folded_text,
    metrics.PAIRS: _pair,
}


def linear_answers(context: Context, part: str) -> list[str] | None:
    """On test, of a linear SVM on that part alone, whose cost is chosen by F1 on dev."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.svm import LinearSVC

    splits = context.whole.splits | {"test": context.corpus.splits["test"]}
    gold = {split: [str(example.label) for example in splits[split]] for split in SPLITS}
    has_types = any(example.has("types") for example in splits["train"])
    if len(set(gold["train"])) < 2 or (part == "Types" and not has_types):
        return None
    counter = CountVectorizer(analyzer=_PARTS[part], binary=True).fit(splits["train"])
    train, dev, test = (counter.transform(splits[split]) for split in SPLITS)

    def dev_f1(model: LinearSVC) -> float:
        pairs = Counter(zip(gold["dev"], model.predict(dev), strict=True))
        return context.corpus.info.scoring(pairs).f1

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # dev judges it as it stands
        warnings.filterwarnings("ignore", "The number of unique classes")
        models = [LinearSVC(C=cost, random_state=0).fit(train, gold["train"]) for cost in _COSTS]
    return max(models, key=dev_f1).predict(test).tolist()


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
    for part in _PARTS:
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
