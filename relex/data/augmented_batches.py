"""A data loader whose sentences are edited afresh in each epoch."""

import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import DataLoader, DatasetReader, Instance, Vocabulary

from relex.corpus import CorpusInfo, Example
from relex.data.batches import Batches, Indexed, indexed
from relex.data.readers import RelationReader
from relex.data.tokens import expecting_unseen
from relex.edits.augmenting import Augmenter


class AugmentedBatches(Batches):
    """`augment` maps the names of edits to the share of train that each one gets.

    It is for train alone. Registered as "relex_augmented".
    """

    def __init__(
        self,
        reader: DatasetReader,
        data_path: str,
        batch_size: int,
        augment: dict[str, Any],
        shuffle: bool = True,
        min_batches: int = 1,
    ) -> None:
        if not (isinstance(reader, RelationReader) and shuffle):
            raise ConfigurationError("augment needs one of relex's dataset readers, and shuffle.")
        super().__init__(reader.read(data_path), batch_size, shuffle, min_batches)
        golds = [instance["gold"] for instance in self._instances]
        self._reader, self._gold = reader, golds[0]
        facts = self._gold.corpus
        info = CorpusInfo.beside(Path(facts.folder)) or CorpusInfo(name=facts.name)
        info = replace(info, negative_label=facts.negative_label)
        self.augmenter = Augmenter(augment, info, [gold.example for gold in golds], reader.needs)
        self._with_new_labels = list(map(self._instance, self.augmenter.with_new_labels()))

    def iter_instances(self) -> Iterator[Instance]:
        """The vocabulary is made from these, so they hold the labels that edits will bring."""
        yield from super().iter_instances()
        yield from self._with_new_labels

    def index_with(self, vocab: Vocabulary) -> None:
        super().index_with(vocab)
        self._vocab = vocab

    def _one_pass(self) -> list[Indexed]:
        # The trainer seeds `random` for each epoch, so a recovered training draws the same.
        edited = self.augmenter.edited(seed=random.getrandbits(32))
        with expecting_unseen():
            return [
                indexed(self._instance(edited[row]), self._vocab) if row in edited else plain
                for row, plain in enumerate(super()._one_pass())
            ]

    def _instance(self, example: Example) -> Instance:
        instance = self._reader.text_to_instance(example, self._gold.corpus)
        instance["gold"].scoring = self._gold.scoring
        self._reader.apply_token_indexers(instance)
        return instance


DataLoader.register("relex_augmented")(AugmentedBatches)
