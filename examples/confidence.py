"""An analysis of your own.

allennlp probe runs/sample --include-package examples.confidence --analyses confidence -o probes/own
"""

import numpy as np

import probing

OVERCONFIDENCE = probing.Metric(
    "overconfidence",
    unit="points",
    meaning="The mean probability of the model's answers, minus the share of them that are right.",
)


@probing.register_analysis("confidence", needs=["predict"], metrics=[OVERCONFIDENCE])
def confidence(subject):
    test = subject.corpus.splits["test"]
    answers = subject.predict(test)
    if answers.probabilities is None:
        subject.notes.append("no confidence: it gives labels, not probabilities")
        return
    is_right = np.array(answers.labels) == [example.label for example in test]
    excess = 100 * (answers.probabilities.max(axis=1) - is_right)
    yield subject.finding("relation", OVERCONFIDENCE, subject.mean(excess))
