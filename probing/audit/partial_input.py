"""These linear models each see only one part of the input."""

import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from probing.audit.subject import Context
from relex.corpus import SPLITS, Example
from relex.scoring import gold_of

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
    """Return the words and bigrams between the arguments.

    Each is marked with the order of the arguments, without which no direction could be told.
    """
    order = ">" if example.head.start < example.tail.start else "<"
    words = [example.words[index].casefold() for index in example.between]
    pairs = map(" ".join, pairwise(["^", *words, "$"]))
    return [f"{order}{each}" for each in (*words, *pairs)]


PARTS = {"Names": _names, "Types": _types, "Between": _between}


def names_of(example: Example) -> tuple[str, str]:
    return example.text_of(example.head).casefold(), example.text_of(example.tail).casefold()


def linear_answers(
    context: Context, part: str, costs: Sequence[float] = _COSTS
) -> list[str] | None:
    """Return the test answers of a linear SVM on this part. F1 on dev chooses its cost."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.svm import LinearSVC

    splits = context.whole.splits | {"test": context.corpus.splits["test"]}
    labels = [str(example.label) for example in splits["train"]]
    has_types = any(example.has("types") for example in splits["train"])
    if len(set(labels)) < 2 or (part == "Types" and not has_types):
        return None
    counter = CountVectorizer(analyzer=PARTS[part], binary=True).fit(splits["train"])
    train, dev, test = (counter.transform(splits[split]) for split in SPLITS)

    def dev_f1(model: LinearSVC) -> float:
        pairs = Counter(zip(map(gold_of, splits["dev"]), model.predict(dev), strict=True))
        return context.corpus.info.scoring(pairs).f1

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # dev judges it as it stands
        warnings.filterwarnings("ignore", "The number of unique classes")
        models = [LinearSVC(C=cost, random_state=0).fit(train, labels) for cost in costs]
    return max(models, key=dev_f1).predict(test).tolist()
