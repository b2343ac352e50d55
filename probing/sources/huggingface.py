"""Any Hugging Face encoder, with no training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from probing.probes.solver.features import default_device
from probing.sources.base import Block, Source, SourceOptions
from probing.sources.model import Model
from probing.sources.pooling import pool_layers
from relex.corpus import Example, Span
from relex.files import value_hash
from relex.pieces import Pieces
from relex.pretrained import Pretrained, by_length, hidden_states, load_pretrained, random_twin


def open_encoder(location: str, options: SourceOptions) -> Source:
    pretrained = load_pretrained(location)
    top = pretrained.model.config.num_hidden_layers
    return HuggingFaceModel(pretrained, options.chosen_layers(top) or [top])


class HuggingFaceModel(Source):
    """The vector joins the mean states of the head, the tail and the sentence."""

    def __init__(
        self, pretrained: Pretrained, layers: list[int], random_seed: int | None = None
    ) -> None:
        fingerprint = value_hash(pretrained.fingerprint, random_seed)
        super().__init__(Model(encode=self.encode, fingerprint=fingerprint, reads=()))
        self.layers = self._layers = layers
        self._pretrained = pretrained
        self._random_seed = random_seed

    def describe(self) -> dict[str, Any]:
        return {"revision": self._pretrained.revision}

    def untrained(self, seed: int) -> Source:
        return HuggingFaceModel(self._pretrained, self._layers, seed)

    @cached_property
    def _model(self) -> Any:
        model, seed = self._pretrained.model, self._random_seed
        return (model if seed is None else random_twin(model, seed)).to(default_device())

    def blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        # A sentence goes through the model once, however many argument pairs it has.
        rows_of: dict[tuple, list[int]] = defaultdict(list)
        for row, example in enumerate(examples):
            pieces = self._split(example)
            rows_of[tuple(pieces.ids), tuple(pieces.words)].append(row)
        sentences = list(rows_of)
        for group in by_length([len(ids) for ids, _ in sentences]):
            batch = [sentences[index] for index in group]
            rows = [rows_of[sentence] for sentence in batch]
            pairs = [[examples[row] for row in each] for each in rows]
            yield from zip(rows, self._encode(batch, pairs), strict=True)

    def _split(self, example: Example) -> Pieces:
        return self._pretrained.splitter.split(
            example.words, (example.head, example.tail), example.id
        )

    def _encode(self, sentences: list[tuple], pairs: list[list[Example]]) -> Iterator[dict]:
        device = default_device()
        ids = pad_sequence([torch.tensor(ids) for ids, _ in sentences], batch_first=True)
        mask = torch.arange(ids.shape[1]) < torch.tensor([[len(ids)] for ids, _ in sentences])
        with torch.no_grad():
            inputs = self._model.get_input_embeddings()(ids.to(device))
            states = hidden_states(self._model, inputs, mask.to(device))
        for at, ((_, words), examples) in enumerate(zip(sentences, pairs, strict=True)):
            size = len(examples[0].tokens)
            yield pool_layers(
                [layer[at, : len(words)] for layer in states],
                self._layers,
                torch.tensor(words, device=device).expand(len(examples), -1) + 1,
                _masks([example.head for example in examples], size).to(device),
                _masks([example.tail for example in examples], size).to(device),
            )


def _masks(spans: list[Span], size: int) -> torch.Tensor:
    starts, ends = torch.tensor(spans).T[..., None]
    positions = torch.arange(max(size, int(ends.max())))
    return (starts <= positions) & (positions < ends)
