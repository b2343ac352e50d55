"""Data loaders over a corpus's gold documents, for a model that finds entities too."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import is_distributed
from allennlp.data import DataLoader, DatasetReader, Instance
from allennlp.nn.util import move_to_device

from relex.corpus import CorpusInfo, Example
from relex.corpus.prepared import NO_DOCUMENTS, read_documents_of
from relex.data.batches import (
    Batch,
    Batches,
    Indexed,
    Unit,
    collated,
    divided,
    grouped,
    indexed,
    noisy_length,
    passes_for,
)
from relex.data.readers import RelationReader
from relex.data.role_tokens import expecting_unseen
from relex.data.vocabulary import RelationVocabulary
from relex.errors import RelexError, TooLong
from relex.extraction.extractor import examples_of
from relex.huggingface.packing import MARKERS
from relex.text.candidates import Pairing, typed_pairs
from relex.text.documents import Document
from relex.text.passages import Mention, cut_into_passages

logger = logging.getLogger(__name__)

# No relation has these pairs' types, so extraction never asks about them. A few of them still
# teach the model its answer for when someone else does.
_SHARE_OF_UNRELATABLE = 0.1


def gold_documents(folder: Path, split: str) -> list[Document]:
    if documents := read_documents_of(folder, [split]).get(split):
        return documents
    raise RelexError(f"entities=true needs {folder / 'documents'}, but {NO_DOCUMENTS}.")


def relatable_types(
    documents: Sequence[Document], inverses: Mapping[str, str]
) -> list[list[str | None]]:
    """Return each head's type and tail's type that some relation has."""
    found = set()
    for head, tail, label, _ in (r for each in documents for r in each.relations):
        if label:
            found.add((head.type, tail.type))
            if inverses.get(label) == label:
                found.add((tail.type, head.type))
    return list(map(list, typed_pairs(found)))


class _Sentence(NamedTuple):
    sentence: Document
    pairs: list[Indexed]
    unrelatable: list[Indexed]
    # In word pieces, or roughly so.
    length: int


@DataLoader.register("relex_sentences")
class SentenceBatches(DataLoader):
    """Gives the sentences of the gold documents beside `data_path`, each with its pairs.

    Sentences without a pair are among them, since they show what is no entity. The vocabulary is
    still made from the pairs in `data_path`. The other options are as for "relex".
    Registered as "relex_sentences".
    """

    def __init__(
        self,
        reader: DatasetReader,
        data_path: str,
        batch_size: int,
        min_batches: int = 1,
        repeats: int = 1,
    ) -> None:
        if not isinstance(reader, RelationReader) or batch_size < 1 or min_batches < 1:
            raise ConfigurationError(
                "relex_sentences needs one of relex's readers, and sizes from 1."
            )
        if is_distributed():
            raise ConfigurationError("entities=true trains in one process only.")
        self._reader, self._batch_size, self._min_batches = reader, batch_size, min_batches
        self._repeats = repeats
        self._instances = list(reader.read(data_path))
        path = Path(data_path)
        self._documents = gold_documents(path.parent, path.stem)[: reader.max_instances]
        self._device = torch.device("cpu")

    def iter_instances(self) -> Iterator[Instance]:
        return iter(self._instances)

    def set_target_device(self, device: torch.device) -> None:
        self._device = device

    def index_with(self, vocab: RelationVocabulary) -> None:
        parts = [part for each in self._documents for part in each.sentences()]
        across = _count_relations(self._documents) - _count_relations(parts)
        if across and not self._reader.max_instances:  # a config is first tried on a few documents
            logger.warning("%d relations of train lie across sentences, and are left out.", across)
        self._too_long = 0
        with expecting_unseen():
            self._sentences = [self._indexed(each, vocab) for each in parts if each.text.strip()]
        if self._too_long:
            logger.warning(
                "%d pairs of train are too far apart for the model, and are left out.",
                self._too_long,
            )
        units = [_unit(at, each.length, each.pairs) for at, each in enumerate(self._sentences)]
        self._batches_a_pass = len(grouped(units, self._batch_size))

    def __len__(self) -> int:
        passes = passes_for(self._min_batches, self._batches_a_pass, self._repeats)
        return passes * self._batches_a_pass

    def __iter__(self) -> Iterator[Batch]:
        for _ in range(len(self) // self._batches_a_pass):
            pairs = [
                each.pairs
                + [x for x in each.unrelatable if random.random() < _SHARE_OF_UNRELATABLE]
                for each in self._sentences
            ]
            units = (_unit(at, each.length, pairs[at]) for at, each in enumerate(self._sentences))
            groups = divided(sorted(units, key=noisy_length), self._batches_a_pass)
            random.shuffle(groups)
            for rows in ([row for unit in group for row in unit.rows] for group in groups):
                tensors = [pair.tensors for row in rows for pair in pairs[row]]
                batch = move_to_device(collated(tensors), self._device) if tensors else {}
                yield batch | {"sentences": [self._sentences[row].sentence for row in rows]}

    def _indexed(self, sentence: Document, vocab: RelationVocabulary) -> _Sentence:
        relatable = set(map(tuple, vocab.facts["entities"]["type_pairs"]))
        pairs: list[Indexed] = []
        unrelatable: list[Indexed] = []
        for example in self._examples(sentence, vocab):
            instance = self._reader.text_to_instance(example)
            self._reader.apply_token_indexers(instance)
            types = (example.head_type, example.tail_type)
            is_asked = not relatable or None in types or types in relatable
            try:
                (pairs if is_asked else unrelatable).append(indexed(instance, vocab))
            except TooLong:
                self._too_long += 1
        known = [each.length for each in (*pairs, *unrelatable)]
        return _Sentence(sentence, pairs, unrelatable, max(known, default=len(sentence.text) // 4))

    def _examples(self, sentence: Document, vocab: RelationVocabulary) -> Iterator[Example]:
        """Yield a sentence's pairs with their labels, in the form that extraction asks them."""
        pairing = Pairing(**vocab.facts["pairing"])._replace(type_pairs=())
        negative = vocab.corpus.negative_label
        inverses = vocab.facts["entities"]["inverses"]
        labels: dict[Any, list[str | None]] = defaultdict(list)
        for head, tail, label, _ in sentence.relations:
            labels[head, tail].append(label)
        for head, tail, label, _ in sentence.relations:
            if label in inverses:
                labels[tail, head].append(inverses[label])
            elif label is None and inverses:  # the unknown label may hold from the tail too
                labels[tail, head].append(None)
        mentions = [Mention(each, [each[:2]], each.type) for each in sentence.entities or ()]
        (passage,) = cut_into_passages(sentence.text.rstrip(), mentions, is_one_sentence=True)
        for first, second, example in examples_of(passage, pairing, lambda *_: str(sentence.id)):
            known = list(filter(None, labels.get((first.entity, second.entity), [negative])))
            if example and known:
                yield example.with_labels(known)


@DataLoader.register("relex_documents")
class DocumentBatches(Batches):
    """Gives the gold documents beside `data_path` as one batch, to be scored from their text.

    For a file that has no documents, it gives the pairs. Registered as "relex_documents".
    """

    def __init__(self, reader: DatasetReader, data_path: str, batch_size: int = 64) -> None:
        path = Path(data_path)
        self._documents = read_documents_of(path.parent, [path.stem]).get(path.stem)
        self._corpus = CorpusInfo.beside(path.parent) or CorpusInfo(name=path.parent.name)
        super().__init__([] if self._documents else reader.read(data_path), batch_size)

    def __len__(self) -> int:
        return 1 if self._documents else super().__len__()

    def __iter__(self) -> Iterator[Batch]:
        if self._documents:
            return iter([{"documents": self._documents, "corpus": self._corpus}])
        return super().__iter__()


def _count_relations(documents: Sequence[Document]) -> int:
    return sum(relation.label is not None for each in documents for relation in each.relations)


def _unit(row: int, length: int, pairs: Sequence[Indexed]) -> Unit:
    return Unit.of_pieces([row], max(1, length) + MARKERS * len(pairs))
