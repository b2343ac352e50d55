"""A source: a model, with what relex knows of it beyond its functions."""

import hashlib
import importlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from probing.results.records import Layer
from probing.sources.model import Answers, Model, as_answers, as_vectors
from relex.corpus import Corpus, Example
from relex.edits.drawing import ORIGINAL
from relex.errors import RelexError
from relex.files import value_hash
from relex.registry import Registry
from relex.text.candidates import Pairing
from relex.text.example import ANNOTATIONS
from relex.text.markers import SPACINGS

_LOOKED_UP_BY_ID = (
    "Each new sentence has an id of its own. If the model looks its answers up by id, give them "
    "as answers:FILE."
)

# Some examples' positions, and their vectors at each layer.
Block = tuple[Sequence[int], dict[Layer, np.ndarray]]


REPEAT = "repeat"
POOLINGS = ("mean", REPEAT)


@dataclass(frozen=True)
class SourceOptions:
    corpus: Corpus
    # "all", or layer numbers, negative ones counting from the top.
    layers: str | tuple[int, ...] | None = None
    unmasked: bool = False
    overrides: str = ""
    dtype: str = "float32"
    batch_size: int | None = None
    pooling: str = POOLINGS[0]
    markers: str | None = None
    labels: str | None = None
    base: str | None = None
    prompt: str | None = None
    base_url: str | None = None
    concurrency: int | None = None
    # Where `corpus` is a sample: all of it, and for each split the rows that the sample has.
    whole: Corpus | None = None
    sampled_rows: Mapping[str, Sequence[int]] | None = None
    spacing: str = SPACINGS[0]

    @property
    def whole_corpus(self) -> Corpus:
        return self.whole or self.corpus

    def chosen_layers(self, top: int) -> list[int]:
        if self.layers is None or isinstance(self.layers, str):
            return list(range(top + 1)) if self.layers else []
        if outside := [layer for layer in self.layers if not -top - 1 <= layer <= top]:
            raise RelexError(f"there is no layer {outside[0]}; the model has 0 to {top}.")
        return sorted({layer % (top + 1) for layer in self.layers})

    def whole_layers(self, lengths: Sequence[int], default: tuple[int, ...] = ()) -> list[int]:
        """Given each layer's length. A model such as Funnel shortens the sentence in some."""
        whole = [layer for layer, length in enumerate(lengths) if length == lengths[0]]
        if self.layers == "all":
            return whole
        layers = replace(self, layers=self.layers or default).chosen_layers(len(lengths) - 1)
        if shortened := [layer for layer in layers if layer not in whole]:
            raise RelexError(
                f"layer {shortened[0]} has no state for each word. Choose --layers from "
                f"{','.join(map(str, whole))}."
            )
        return layers

    def split_of(self, examples: Sequence[Example]) -> str:
        """For a source that holds vectors of this corpus alone."""
        return next(split for split, part in self.corpus.splits.items() if part is examples)


def content_key(example: Example, annotation: Collection[str], with_fields: bool) -> str:
    """Of the sentence, its arguments and that annotation; never of its id or its label."""
    content: list[object] = [example.tokens, *example.head, *example.tail]
    if example.spacing:
        content.append(example.spacing)
    for name in sorted(annotation):
        content += [getattr(example, each) for each in ANNOTATIONS[name].attributes]
    if with_fields:
        content += [item for item in example.fields.items() if item[0] != ORIGINAL]
    return hashlib.blake2b(repr(content).encode(), digest_size=12).hexdigest()


def in_order(blocks: Iterator[Block], layer: Layer) -> np.ndarray:
    """One layer's vectors, a row for each example."""
    rows, parts = zip(*((at, vectors[layer]) for at, vectors in blocks), strict=True)
    return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


class Source:
    """As it stands, the adapter of a user's functions. The other adapters derive from it."""

    # What `blocks` yields. The last is the one that `model.encode` gives, and headlines use.
    layers: Sequence[Layer] = (None,)
    # Whether its vectors cost enough to be kept, in the output folder and the cache.
    is_dumped = True
    # Whether it knows only the corpus's own splits, and can take no other sentence.
    is_bound = False
    # How far two computations of one result may differ, as a share of its largest value.
    tolerance = 1e-3
    # Whether relex's own code computes its answers, which then depend on that code.
    is_run_by_relex = False
    # Whether it might give two answers to one question.
    may_vary = True
    may_read_fields = True
    may_give_probabilities = True
    # Whether its answers are stored, given a fingerprint.
    keeps_answers = True
    # What to suspect if it scores near chance.
    likely_faults: str | None = "its labels in another order, or input unlike that of its training"
    # The files that it reads, if its location does not name them.
    files: Sequence[str] = ()
    # What a reader should know of how it is measured.
    notes: Sequence[str] = ()
    # The label for no relation, if it knows that itself.
    negative_label: str | None = None

    def __init__(self, model: Model) -> None:
        self.model = model

    def blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        for rows, batch in self._batches(examples):
            if self.model.encode is not None:
                yield rows, {None: as_vectors(self.model.encode(batch), len(batch))}

    def untrained(self, seed: int) -> "Source | None":
        """The same model before it learned anything."""
        twin = self.model.untrained
        if twin is None:
            return None
        if isinstance(twin, Model):
            return Source(twin)
        # The model's fingerprint says nothing of this function.
        return Source(Model(encode=twin, batch_size=self.model.batch_size))

    def describe(self) -> dict[str, Any]:
        """Fields of its `SourceRecord`, and perhaps the "paper_variant" that it is."""
        return {}

    def train_split(self) -> Sequence[Example] | None:
        """What it was trained on, if it knows where that is."""
        return None

    def pairing(self) -> Pairing | None:
        """Which pairs of entities its training had, if it knows."""
        return None

    @property
    def name(self) -> str:
        """Of the code that computes its vectors, for the cache."""
        return type(self).__qualname__

    @property
    def settings(self) -> object:
        """What decides its results beside its fingerprint, labels and `reads`."""
        return None

    @cached_property
    def identity(self) -> str | None:
        """Changes whenever a vector or an answer might. None if that cannot be known."""
        model = self.model
        if not model.fingerprint:
            return None
        reads = None if model.reads is None else sorted(model.reads)
        functions = [each is not None for each in (model.predict, model.encode, model.head)]
        return value_hash(model.fingerprint, model.labels, reads, functions, self.settings)

    def question_key(self, example: Example) -> str:
        """The same for two examples that it cannot tell apart."""
        reads = ANNOTATIONS if self.model.reads is None else self.model.reads
        return content_key(example, reads, self.may_read_fields)

    def before_asking(self, count: int) -> str | None:
        """What the user should know before `count` new questions are asked."""
        return None

    def before_an_audit(self, count: int) -> str | None:
        """The same, where the questions are an audit's."""
        return self.before_asking(count)

    def after_asking(self) -> str | None:
        """What the questions have cost."""
        return None

    @property
    def can_predict(self) -> bool:
        return self.model.predict is not None or not (self.model.head is None or self.is_bound)

    def answer(self, examples: Sequence[Example]) -> Iterator[tuple[Sequence[int], Answers]]:
        """Positions with their answers, batch by batch: by `predict`, or the head over `encode`."""
        if self.model.predict is None:
            for rows, vectors in self.blocks(examples):
                yield rows, self.classify(vectors[self.layers[-1]])
            return
        for rows, batch in self._batches(examples):
            try:
                output = self.model.predict(batch)
            except KeyError as error:
                if any(error.args == (each.id,) for each in batch):
                    error.add_note(_LOOKED_UP_BY_ID)
                raise
            yield rows, as_answers(output, len(batch), self.model.labels, "predict")

    def is_final_failure(self, answer: str) -> bool:
        """Whether this answer, which is no label, would come again, and so is stored."""
        return False

    def predict(self, examples: Sequence[Example]) -> Answers:
        """Straight from the model, for checks. An audit asks through an `Asker`."""
        rows, parts = zip(*self.answer(examples), strict=True)
        return Answers.joined(parts).at(np.argsort(np.concatenate(rows)))

    def encode(self, examples: Sequence[Example]) -> np.ndarray:
        return in_order(self.blocks(examples), self.layers[-1])

    def classify(self, vectors: np.ndarray) -> Answers:
        if self.model.head is None:
            raise RelexError("it has no head.")
        # A copy, since stored vectors are read-only, which torch warns of.
        output = self.model.head(np.array(vectors))
        return as_answers(output, len(vectors), self.model.labels, "head")

    def _batches(self, examples: Sequence[Example]) -> Iterator[tuple[range, Sequence[Example]]]:
        for start in range(0, len(examples), self.model.batch_size):
            batch = examples[start : start + self.model.batch_size]
            yield range(start, start + len(batch)), batch


# (location, options) -> a Source, a Model or a VectorSource
Opener = Callable[[str, SourceOptions], object]
SOURCES: Registry[Opener] = Registry("source", may_override=True)
F = TypeVar("F", bound=Opener)


def register_source(prefix: str) -> Callable[[F], F]:
    """Make `PREFIX:LOCATION` a source.

    Decorate a function from the location and the `SourceOptions` to a `Model`, or a subclass of
    `VectorSource`.
    """

    def add(opener: F) -> F:
        SOURCES.add(prefix, opener, opener)
        return opener

    return add


def __getattr__(name: str) -> object:
    """The released home of these two, which now import this module."""
    if name in ("VectorSource", "StreamedSource"):
        return getattr(importlib.import_module("probing.sources.vector_source"), name)
    raise AttributeError(name)
