"""A data loader that indexes and tensorises each instance once, not once an epoch."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import DataLoader, DatasetReader, Instance, Vocabulary
from allennlp.nn.util import move_to_device

from relex.compat.internals import forget_indices

Batch = dict[str, Any]

_LENGTH_NOISE = 0.1


class Batches(DataLoader):
    """Batches of similar length, padded with zeros. Registered as "relex"."""

    def __init__(self, instances: Iterable[Instance], batch_size: int, shuffle: bool = False):
        if batch_size < 1:
            raise ConfigurationError("batch_size must be at least 1.")
        self._instances = list(instances)
        self._lengths: list[int] = []
        self._batch_size = batch_size
        self._shuffle = shuffle
        self._tensors: list[Batch] = []
        self._device = torch.device("cpu")

    @classmethod
    def from_reader(
        cls, reader: DatasetReader, data_path: str, batch_size: int, shuffle: bool = False
    ) -> "Batches":
        return cls(reader.read(data_path), batch_size, shuffle)

    def iter_instances(self) -> Iterator[Instance]:
        return iter(self._instances)

    def index_with(self, vocab: Vocabulary) -> None:
        self._tensors = []
        for instance in self._instances:
            instance.index_fields(vocab)
            self._tensors.append(instance.as_tensor_dict())
            forget_indices(instance["tokens"])  # lists that the tensors now replace
            instance.indexed = False
        self._lengths = list(map(_length, self._instances, self._tensors))

    def set_target_device(self, device: torch.device) -> None:
        self._device = device

    def __len__(self) -> int:
        return math.ceil(len(self._instances) / self._batch_size)

    def __iter__(self) -> Iterator[Batch]:
        if not self._shuffle:
            return (batch for _, batch in self.in_length_order())
        noisy = [n * (1 + random.uniform(-_LENGTH_NOISE, _LENGTH_NOISE)) for n in self._lengths]
        groups = _groups(noisy, self._batch_size)
        random.shuffle(groups)
        return map(self._batch, groups)

    def in_length_order(self, batch_size: int | None = None) -> Iterator[tuple[list[int], Batch]]:
        """Each batch, after the positions of its instances."""
        for group in _groups(self._lengths, batch_size or self._batch_size):
            yield group, self._batch(group)

    def _batch(self, group: list[int]) -> Batch:
        return move_to_device(_collate([self._tensors[index] for index in group]), self._device)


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
