"""A model that only answers, as a remote service does: in batches, at a price, and not always.

relex prepare sample
python examples/black_box.py    # if the service fails, run it again: nothing is asked twice
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing

import probing
from relex.corpus.markers import CONVENTIONS

VERBS = {"founded": "founder_of", "married": "married_to", "born": "born_in", "owns": "owns"}


def service(texts: list[str]) -> list[str]:
    """Your HTTP call goes here: a label for each marked sentence."""
    return [next((VERBS[w] for w in text.split() if w in VERBS), "no_relation") for text in texts]


def remote_model(ask: Callable[[list[str]], list[str]], cache_file: str) -> probing.Model:
    """Use another `cache_file` whenever the service's model changes."""

    def predict(examples):
        texts = [CONVENTIONS["tags"].mark(example).text for example in examples]
        # Each batch is committed as it ends, so a failure loses only the one in hand.
        with closing(sqlite3.connect(cache_file)) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS answers (text TEXT PRIMARY KEY, label TEXT)")

            def known(text):
                return cache.execute("SELECT label FROM answers WHERE text = ?", [text]).fetchone()

            if new := [text for text in dict.fromkeys(texts) if not known(text)]:
                answers = zip(new, ask(new), strict=True)
                cache.executemany("INSERT INTO answers VALUES (?, ?)", answers)
            return [known(text)[0] for text in texts]

    return probing.Model(predict=predict, reads=[], batch_size=50)


if __name__ == "__main__":
    model = remote_model(service, "answers.sqlite")
    # The same seed asks about the same sentences, so a rerun finds them in the cache.
    print(probing.run({"service": model}, "data/sample", max_examples=200, output="probes/service"))
