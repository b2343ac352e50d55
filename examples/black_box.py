"""A model that only answers, as a remote service does: in batches, at a price, and not always.

relex prepare sample
python examples/black_box.py    # if the service fails, run it again: nothing is asked twice
"""

from collections.abc import Callable

import probing
from relex.text.markers import CONVENTIONS

VERBS = {"founded": "founder_of", "married": "married_to", "born": "born_in", "owns": "owns"}


def service(texts: list[str]) -> list[str]:
    """Your HTTP call goes here: a label for each marked sentence."""
    return [next((VERBS[w] for w in text.split() if w in VERBS), "no_relation") for text in texts]


def remote_model(ask: Callable[[list[str]], list[str]], version: str) -> probing.Model:
    """relex stores each batch's answers under `version`. Change it when the model changes."""

    def predict(examples):
        return ask([CONVENTIONS["tags"].mark(example).text for example in examples])

    return probing.Model(predict=predict, reads=[], batch_size=50, fingerprint=version)


if __name__ == "__main__":
    model = remote_model(service, "verbs, version 1")
    # The same seed asks about the same sentences, so a rerun finds their answers.
    print(probing.run({"service": model}, "data/sample", max_examples=200, output="probes/service"))
