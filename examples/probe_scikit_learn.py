"""Probe a relation classifier from another toolkit: here, a scikit-learn network.

relex prepare sample
python examples/probe_scikit_learn.py data/sample runs/mlp
allennlp probe vectors:runs/mlp --data data/sample -o probes/mlp    # the full report
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neural_network import MLPClassifier

import probing
from relex.corpus import Corpus, Example


def features(example: Example) -> list[str]:
    between = [f"between={example.words[index]}" for index in example.between]
    arguments = [f"head={example.text_of(example.head)}", f"tail={example.text_of(example.tail)}"]
    return [*example.words, *between, *arguments]


corpus_folder, output = sys.argv[1], Path(sys.argv[2])
splits = Corpus.load(corpus_folder).splits

# 1. Train the model, in any way you like.
counter = CountVectorizer(analyzer=features)
network = MLPClassifier(hidden_layer_sizes=[64], early_stopping=True, random_state=0)
network.fit(counter.fit_transform(splits["train"]), [example.label for example in splits["train"]])

# 2. Take one vector for each example, in the corpus's order: here the hidden layer.
vectors = {
    split: np.maximum(counter.transform(examples) @ network.coefs_[0] + network.intercepts_[0], 0)
    for split, examples in splits.items()
}

# 3. Probe them.
for task, result in probing.probe(vectors, probing.label(corpus_folder)).items():
    print(f"{task:<14}{result.accuracy:5.1f}   l2 = {result.l2:g}")

# 4. Or save them for `allennlp probe vectors:DIR`.
output.mkdir(parents=True, exist_ok=True)
for split, rows in vectors.items():
    np.save(output / f"{split}.npy", rows)
