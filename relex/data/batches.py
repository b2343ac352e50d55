"""A data loader that indexes and tensorises each instance once, not once an epoch."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import DataLoader, DatasetReader, Instance, Vocabulary
from allennlp.nn.util import move_to_device

from relex.compat.internals import forget_indices

Batch = dict[str, Any]

_LENGTH_NOISE = 0.1


class Indexed(NamedTuple):
    tensors: Batch
    length: int


def indexed(instance: Instance, vocab: Vocabulary) -> Indexed:
    instance.index_fields(vocab)
    tensors = instance.as_tensor_dict()
    forget_indices(instance["tokens"])  # lists that the tensors now replace
    instance.indexed = False
    return Indexed(tensors, _length(instance, tensors))


class Batches(DataLoader):
    """Batches of similar length, padded with zeros. Registered as "relex".

    With `shuffle`, an epoch passes over a small split as often as it takes to give `min_batches`.
    """

    def __init__(
        self,
        instances: Iterable[Instance],
        batch_size: int,
        shuffle: bool = False,
        min_batches: int = 1,
    ) -> None:
        if batch_size < 1 or min_batches < 1:
            raise ConfigurationError("batch_size and min_batches must be at least 1.")
        self._instances = list(instances)
        self._batch_size = batch_size
        self._shuffle = shuffle
        self._batches_a_pass = math.ceil(len(self._instances) / batch_size)
        self._passes = math.ceil(min_batches / max(self._batches_a_pass, 1)) if shuffle else 1
        self._indexed: list[Indexed] = []
        self._device = torch.device("cpu")

    @classmethod
    def from_reader(
        cls,
        reader: DatasetReader,
        data_path: str,
        batch_size: int,
        shuffle: bool = False,
        min_batches: int = 1,
    ) -> "Batches":
        return cls(reader.read(data_path), batch_size, shuffle, min_batches)

    @property
    def size(self) -> int:
        """In examples."""
        return len(self._instances)

    def iter_instances(self) -> Iterator[Instance]:
        return iter(self._instances)

    def index_with(self, vocab: Vocabulary) -> None:
        self._indexed = [indexed(instance, vocab) for instance in self._instances]

    def set_target_device(self, device: torch.device) -> None:
        self._device = device

    def __len__(self) -> int:
        return self._passes * self._batches_a_pass

    def __iter__(self) -> Iterator[Batch]:
        if not self._shuffle:
            return (batch for _, batch in self.in_length_order())
        groups = [group for _ in range(self._passes) for group in self._shuffled(self._one_pass())]
        return map(self._batch, groups)

    def in_length_order(self, batch_size: int | None = None) -> Iterator[tuple[list[int], Batch]]:
        """Each batch, after the positions of its instances."""
        lengths = [each.length for each in self._indexed]
        for group in _groups(lengths, batch_size or self._batch_size):
            yield group, self._batch([self._indexed[row] for row in group])

    def _one_pass(self) -> list[Indexed]:
        return self._indexed

    def _shuffled(self, items: list[Indexed]) -> list[list[Indexed]]:
        noisy = [e.length * (1 + random.uniform(-_LENGTH_NOISE, _LENGTH_NOISE)) for e in items]
        groups = _groups(noisy, self._batch_size)
        random.shuffle(groups)
        return [[items[row] for row in group] for group in groups]

    def _batch(self, group: list[Indexed]) -> Batch:
        return move_to_device(_collate([each.tensors for each in group]), self._device)


DataLoader.register("relex", constructor="from_reader")(Batches)


def _length(instance: Instance, tensors: Batch) -> int:
    """In what padding costs most: pieces for a marker model, and words for the rest."""
    marked = [len(each["piece_ids"]) for each in tensors["tokens"].values() if "markers" in each]
    return max(marked, default=len(instance["tokens"]))


def _groups(lengths: Sequence[float], size: int) -> list[list[int]]:
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    return [order[start : start + size] for start in range(0, len(order), size)]


def _collate(items: list[Any]) -> Any:
    first = items[0]
    if isinstance(first, dict):
        return {key: _collate([item[key] for item in items]) for key in first}
    if not isinstance(first, torch.Tensor):
        return items
    if first.dim() == 0:
        return torch.stack(items)
    if first.dim() == 1:
        return torch.nn.utils.rnn.pad_sequence(items, batch_first=True)
    padded = first.new_zeros(len(items), *map(max, zip(*(i.shape for i in items), strict=True)))
    for row, item in zip(padded, items, strict=True):
        row[tuple(map(slice, item.shape))] = item
    return padded
