"""A corpus with a planted cue: a last word that names the label in a given share of sentences."""

from dataclasses import replace
from random import Random

import numpy as np

import probing
from probing.sources.source import Source
from relex.corpus import Corpus, Example

SUITE = {"Cue": {"field": "cue", "classes": "all"}}


def cues(corpus: Corpus) -> dict[str, str]:
    labels = sorted({example.label for part in corpus.splits.values() for example in part})
    return {label: f"cue{number}" for number, label in enumerate(labels)}


def with_cue(corpus: Corpus, strength: float) -> Corpus:
    generator, cue_of = Random(0), cues(corpus)

    def planted(example: Example) -> Example:
        at_random = generator.choice(list(cue_of.values()))
        cue = cue_of[example.label] if generator.random() < strength else at_random
        end = len(example.tokens)
        return replace(probing.splice(example, (end, end), [cue]), fields={"cue": cue})

    splits = {split: list(map(planted, part)) for split, part in corpus.splits.items()}
    return Corpus(replace(corpus.info, name=f"cue-{strength}", suite="auto", origin={}), splits)


def register_cue_edit(corpus: Corpus) -> None:
    words = list(cues(corpus).values())

    @probing.register_edit("Cue")
    def another_cue(example: Example, generator: Random) -> Example:
        """The cue becomes another."""
        other = generator.choice([word for word in words if word != example.tokens[-1]])
        return replace(example, tokens=(*example.tokens[:-1], other))


def with_unused_properties(
    corpus: Corpus, source: Source, count: int, seed: int
) -> tuple[Corpus, probing.Model, dict]:
    """Random properties, each written into columns of the vector that the head never sees.

    Every second one is tied to the relation. Returns the corpus, the model and the suite.
    """
    generator = np.random.default_rng(seed)
    labels, sizes = list(cues(corpus)), generator.integers(2, 7, count)
    shares = [generator.dirichlet(np.ones(size), len(labels)) for size in sizes]
    for free in shares[::2]:
        free[:] = free[0]

    def with_fields(example: Example) -> Example:
        rows = (each[labels.index(example.label)].cumsum() for each in shares)
        values = [int(np.searchsorted(row, generator.random() * row[-1])) for row in rows]
        return replace(example, fields={f"p{at}": value for at, value in enumerate(values)})

    def encode(examples: list[Example]) -> np.ndarray:
        values = np.array([list(example.fields.values()) for example in examples])
        columns = [np.eye(size)[values[:, at]] for at, size in enumerate(sizes)]
        return np.hstack([source.encode(examples), *columns])

    model = probing.Model(
        encode=encode,
        head=lambda vectors: source.head(vectors[:, : -sizes.sum()]),
        labels=source.labels,
        batch_size=100_000,
    )
    splits = {split: list(map(with_fields, part)) for split, part in corpus.splits.items()}
    suite = {f"p{at}": {"field": f"p{at}", "classes": "all"} for at in range(count)}
    return Corpus(corpus.info, splits), model, suite
