"""A relation classifier from another toolkit, here a scikit-learn network, as three functions.

relex prepare sample
python examples/probe_scikit_learn.py
"""

import numpy as np
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neural_network import MLPClassifier

import probing
from relex.corpus import Corpus, Example


def features(example: Example) -> list[str]:
    between = [f"between={example.words[index]}" for index in example.between]
    arguments = [f"head={example.text_of(example.head)}", f"tail={example.text_of(example.tail)}"]
    return [*example.words, *between, *arguments]


# Train the model, in any way you like.
train = Corpus.load("data/sample").splits["train"]
counter = CountVectorizer(analyzer=features)
network = MLPClassifier(hidden_layer_sizes=[64], early_stopping=True, random_state=0)
network.fit(counter.fit_transform(train), [example.label for example in train])
(first, last), (first_bias, last_bias) = network.coefs_, network.intercepts_

model = probing.Model(
    predict=lambda examples: network.predict_proba(counter.transform(examples)),
    encode=lambda examples: np.maximum(counter.transform(examples) @ first + first_bias, 0),
    head=lambda vectors: softmax(vectors @ last + last_bias, axis=1),
    labels=network.classes_,
)

if __name__ == "__main__":
    # The same as: allennlp probe mlp=python:examples/probe_scikit_learn.py:model --data data/sample
    print(probing.run({"mlp": model}, "data/sample", output="probes/mlp"))
