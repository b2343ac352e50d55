"""What a vector source offers. Analyses use nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from relex.corpus import Corpus
from relex.errors import RelexError

# None is a model's own sentence vector; a number is a transformer's layer, 0 being its embeddings.
Layer = int | None
# Some rows' positions in the split, and their vectors at each layer.
Block = tuple[Sequence[int], dict[Layer, np.ndarray]]


@dataclass(frozen=True)
class SourceOptions:
    corpus: Corpus
    # "all", or layer numbers, negative ones counting from the top.
    layers: str | tuple[int, ...] | None = None
    unmasked: bool = False
    overrides: str = ""

    def chosen_layers(self, top: int) -> list[int]:
        if self.layers is None or isinstance(self.layers, str):
            return list(range(top + 1)) if self.layers else []
        if outside := [layer for layer in self.layers if not -top - 1 <= layer <= top]:
            raise RelexError(f"there is no layer {outside[0]}; the model has 0 to {top}.")
        return sorted({layer % (top + 1) for layer in self.layers})


class VectorSource(ABC):
    """Made from what follows `PREFIX:` on the command line."""

    # Whether the vectors cost enough to be kept, in the output folder and the cache.
    is_dumped = True

    def __init__(self, location: str, options: SourceOptions) -> None:
        self.location = location
        self.options = options

    @abstractmethod
    def vectors(self, split: str) -> np.ndarray:
        """A row for each example of `options.corpus.splits[split]`, in order."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever the vector of some sentence might."""

    def untrained(self, seed: int) -> "VectorSource | None":
        """The same model before it learned anything."""
        return None

    def classify(self, vectors: np.ndarray) -> list[str] | None:
        """The relation that the model's own frozen classifier gives each row."""
        return None

    def describe(self) -> dict[str, Any]:
        """Facts for results.json and the report."""
        return {}

    def layers(self) -> list[Layer]:
        """What `blocks` yields. The last is the one that headline figures use."""
        return [None]

    def blocks(self, split: str) -> Iterator[Block]:
        vectors = self.vectors(split)
        yield range(len(vectors)), {None: vectors}


class StreamedSource(VectorSource):
    """A source that computes batch by batch, every layer in one pass."""

    @abstractmethod
    def blocks(self, split: str) -> Iterator[Block]: ...

    def vectors(self, split: str) -> np.ndarray:
        layer = self.layers()[-1]
        rows, parts = zip(*((at, each[layer]) for at, each in self.blocks(split)), strict=True)
        return np.concatenate(parts)[np.argsort(np.concatenate(rows))]


SOURCES: dict[str, type[VectorSource]] = {}
S = TypeVar("S", bound=type[VectorSource])


def register_source(prefix: str) -> Callable[[S], S]:
    """Make `allennlp probe PREFIX:LOCATION` use this class."""

    def add(source: S) -> S:
        SOURCES[prefix] = source
        return source

    return add
