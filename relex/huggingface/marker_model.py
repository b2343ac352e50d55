"""Runs a trained marker model on marked pairs and on raw text, with torch alone.

A run in relex and an exported folder both use this, each with its own weights.
"""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from relex.devices import full_precision
from relex.errors import RelexError, TooLong, brief, located
from relex.extraction.document_records import read_document
from relex.extraction.entity_finders import EntityFinder
from relex.extraction.extractor import Answer, Extractor, PairClassifier, Triple
from relex.huggingface.feeding import by_length, marker_states
from relex.huggingface.packing import PackedReader, pack
from relex.huggingface.pieces import MarkerIds, Pieces, PieceSplitter, marker_ids
from relex.huggingface.spans import (
    SpanClassifier,
    Window,
    chosen_entities,
    likely_entities,
    windows_of,
)
from relex.text.candidates import Pairing
from relex.text.documents import Document, Entity, Refusal
from relex.text.example import Example, Span
from relex.text.markers import TAGS, markers_in, read_marked
from relex.text.spacing import Spacing, joined, unwrapped
from relex.text.tokens import tokenised

logger = logging.getLogger(__name__)

_SENTENCES_AT_ONCE = 64
_PAIRS_AT_ONCE = 1024

Record = Mapping[str, Any]
Predict = Callable[[Sequence[Example]], list[Answer]]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """These are all that a marker model needs beside its weights and its tokenizer."""

    labels: list[str]
    negative_label: str | None
    # This is added to the negative label's logit. Dev chose it.
    negative_shift: float
    # A marker's name, at the place of its embedding.
    symbols: list[str]
    # The most word pieces in one input.
    input_limit: int
    # With packed markers, the position that the transformer gives its first piece. Else None.
    first_position: int | None
    # Whether it reads a sentence as it was written, and not as words between single spaces.
    keeps_spacing: bool
    # The fields of a `Pairing`.
    pairing: dict[str, Any]
    # For a model that finds entities: their types, their widest span, and whether they nest.
    entities: dict[str, Any] | None


class MarkerModel:
    def __init__(
        self,
        settings: Settings,
        tokenizer: Any,
        transformer: Any,
        symbols: torch.Tensor,
        output: torch.nn.Module,
        span_classifier: SpanClassifier | None,
    ) -> None:
        self.settings, self.pairing = settings, Pairing(**settings.pairing)
        self._splitter = PieceSplitter(tokenizer, settings.input_limit)
        self._transformer, self._symbols, self._output = transformer, symbols, output
        self._reader = PackedReader(transformer, symbols, settings.first_position or 0)
        self._span_classifier = span_classifier
        self._symbol_ids = {name: at for at, name in enumerate(settings.symbols)}
        self._unseen: set[tuple[str, str | None]] = set()

    def predict(self, given: str | Record | Iterable[str | Record]) -> Any:
        """Return the label and the probabilities of a marked sentence or a record, or of each."""
        if isinstance(given, str | Mapping):
            return self.predict([given])[0]
        records = [{"text": each} if isinstance(each, str) else each for each in given]
        examples = [_example(record, number) for number, record in enumerate(records)]
        answers = []
        for record, row in zip(records, self.probabilities(examples).tolist(), strict=True):
            ranked = dict(sorted(zip(self.settings.labels, row, strict=True), key=lambda x: -x[1]))
            named = {"id": record["id"]} if "id" in record else {}
            answers.append(named | {"label": next(iter(ranked)), "probabilities": ranked})
        return answers

    def extract(self, given: str | Record | Iterable[str | Record]) -> Any:
        """Return the triples of a text or a document, or a list of triples for each."""
        if isinstance(given, str | Mapping):
            return self.extract([given])[0]
        documents = [self._document(each, number) for number, each in enumerate(given)]
        found: list[list[Triple]] = []
        for result in self.extractor().extract(documents):
            if result.refusal:
                raise RelexError(f"document {result.document.id}: {result.refusal}")
            found.append(result.triples)
        return found

    def extractor(self, predict: Predict | None = None) -> Extractor:
        """Return an extractor over this model. `predict` may replace its answers for pairs."""
        negative = self.settings.negative_label
        if negative not in self.settings.labels:
            raise RelexError(
                "this model has no label for no relation, so every pair of entities would give a "
                "triple. Train it with pairs that have no relation too."
            )
        predict = predict or (lambda examples: self.answers(self.logits(self.vectors(examples))))
        classifier = PairClassifier(
            predict, self.pairing, str(negative), self.reads_types, finder=self.finder
        )
        return Extractor(classifier, {})

    @cached_property
    def reads_types(self) -> bool:
        return "@@head:start@@" not in self._symbol_ids

    def fits(self, example: Example) -> bool:
        """Tell whether the arguments are near enough to each other for the model's input."""
        is_packed = self.settings.first_position is not None
        try:
            self._pieces(example, None if is_packed else self._markers(example))
        except TooLong:
            return False
        return True

    def answers(self, logits: torch.Tensor) -> list[Answer]:
        probabilities, rows = (each.tolist() for each in logits.double().softmax(dim=1).max(dim=1))
        return [
            Answer(self.settings.labels[r], p) for r, p in zip(rows, probabilities, strict=True)
        ]

    def probabilities(self, examples: Sequence[Example]) -> torch.Tensor:
        return self.logits(self.vectors(examples)).double().softmax(dim=1)

    @torch.no_grad()
    @full_precision()
    def logits(self, vectors: torch.Tensor) -> torch.Tensor:
        """Return the logits on the CPU, with the threshold in them."""
        settings = self.settings
        is_negative = torch.tensor([label == settings.negative_label for label in settings.labels])
        logits = self._output(vectors.to(self._symbols)).float().cpu()
        return logits + settings.negative_shift * is_negative

    @torch.no_grad()
    @full_precision()
    def vectors(self, examples: Sequence[Example]) -> torch.Tensor:
        """Return the joined states of each example's two opening markers."""
        vectors = torch.zeros(len(examples), 2 * self._symbols.shape[1])
        for start in range(0, len(examples), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            is_packed = self.settings.first_position is not None
            vectors[part] = (self._packed if is_packed else self._marked)(examples[part]).cpu()
        return vectors

    def _marked(self, examples: Sequence[Example]) -> torch.Tensor:
        pieces = [self._pieces(each, self._markers(each)) for each in examples]
        vectors = torch.zeros(len(examples), 2 * self._symbols.shape[1])
        for rows in by_length([len(each.ids) for each in pieces]):
            padded = _padded([pieces[row].ids for row in rows])
            ids, mask = (each.to(self._symbols.device) for each in padded)
            markers = torch.tensor([pieces[row].markers for row in rows], device=ids.device)
            states = marker_states(self._transformer, self._symbols, [-1], ids, mask, markers)
            vectors[rows] = states[:, 0].cpu()
        return vectors

    def _packed(self, examples: Sequence[Example]) -> torch.Tensor:
        pieces = [self._pieces(each, None) for each in examples]
        markers = [
            own.packed_markers(self._markers(each), (each.head, each.tail))
            for each, own in zip(examples, pieces, strict=True)
        ]
        ids, positions = torch.tensor(markers).unbind(dim=1)
        packs = pack(*_padded([each.ids for each in pieces]), ids, positions)
        return self._reader.read(packs, [-1])[0][:, 0]

    def _pieces(self, example: Example, markers: tuple[MarkerIds, MarkerIds] | None) -> Pieces:
        spacing = example.spacing if self.settings.keeps_spacing else None
        gaps = unwrapped(spacing.gaps) if spacing else None
        arguments = (example.head, example.tail)
        return self._splitter.split(example.words, arguments, example.id, markers, gaps)

    def _markers(self, example: Example) -> tuple[MarkerIds, MarkerIds]:
        found = []
        for argument in (("head", example.head_type), ("tail", example.tail_type)):
            ids, is_unseen = marker_ids(*argument, self._symbol_ids, example.id)
            if is_unseen and argument not in self._unseen:
                self._unseen.add(argument)
                logger.warning("Training had no %s of the type %r.", *argument)
            found.append(ids)
        return found[0], found[1]

    @property
    def finder(self) -> EntityFinder | None:
        entities = self.settings.entities
        return EntityFinder(self._find, entities["types"], True) if entities else None

    def windows(self, text: str) -> list[Window]:
        """Cut a sentence into pieces, spaced as the corpus was. Places count in `text` itself."""
        text, widest = text.rstrip(), (self.settings.entities or {})["widest"]
        tokens, _, spacing = tokenised(text, ())
        if not (tokens and spacing):
            return []
        is_by_tokens = self.pairing.spacing == "tokens"
        gaps = Spacing.of_words(tokens).gaps if is_by_tokens else unwrapped(spacing.gaps)
        # For each character of the spaced text, the place of that character in `text`.
        origins: list[int] = []
        at = 0
        for written, gap, token in zip(spacing.gaps, gaps, (*tokens, ""), strict=True):
            origins += range(at, at + len(gap))
            at += len(written)
            origins += range(at, at + len(token))
            at += len(token)
        moved = torch.tensor([*origins, at])
        windows = windows_of(
            joined(tokens, gaps), self._splitter.tokenizer, self._splitter.limit, widest
        )
        return [each._replace(places=moved[each.places]) for each in windows]

    @torch.no_grad()
    @full_precision()
    def _find(self, sentences: Sequence[str]) -> list[list[Entity]]:
        facts, classifier = self.settings.entities, self._span_classifier
        assert facts and classifier
        likely: list[list[tuple[float, Entity]]] = [[] for _ in sentences]
        rows = sorted(range(len(sentences)), key=lambda row: len(sentences[row]))
        waiting = ((row, window) for row in rows for window in self.windows(sentences[row]))
        while batch := list(islice(waiting, _SENTENCES_AT_ONCE)):
            _, states = self._reader.pairs_and_texts([], [window.ids for _, window in batch])
            for (row, window), own in zip(batch, states, strict=True):
                logits = classifier([own.to(self._symbols)], [window])
                likely[row] += likely_entities(window, logits, facts["types"])
        return [chosen_entities(each, facts["are_nested"]) for each in likely]

    def _document(self, given: str | Record, number: int) -> Document:
        record = dict(given) if isinstance(given, Mapping) else {"text": given}
        document = read_document(record, number)
        with located(f"document {number} (counted from 0)"):
            if isinstance(document, Refusal):
                raise RelexError(document.reason)
            if document.entities is None and not self.settings.entities:
                raise RelexError(
                    "this model does not find entities. Train it with entities=true, or give "
                    '{"text": ..., "entities": [{"start": 0, "end": 3, "type": ...}]}.'
                )
        # In Python, an id need not be text or a number.
        return document._replace(id=record.get("id", document.id))


def _padded(rows: Sequence[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    ids = pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
    return ids, torch.arange(ids.shape[1]) < torch.tensor(list(map(len, rows)))[:, None]


def _example(record: Any, number: int) -> Example:
    with located(f"record {number} (counted from 0)"):
        if not (
            isinstance(record, Mapping)
            and ("text" in record or record.keys() >= {"tokens", "head", "tail"})
        ):
            raise RelexError(
                'expected "<e1>Bayer</e1> bought <e2>Monsanto</e2>.", or {"tokens": ["Bayer", '
                f'"bought", "Monsanto"], "head": [0, 1], "tail": [2, 3]}}, found {brief(record)}.'
            )
        if record.keys() >= {"tokens", "head", "tail"}:
            tokens, spans = tuple(record["tokens"]), (record["head"], record["tail"])
            fields: dict[str, Any] = {
                "tokens": tokens,
                "head": Span(*spans[0]),
                "tail": Span(*spans[1]),
            }
            fields["spacing"] = Spacing.found_in(record.get("text") or "", tokens)
        else:
            fields = read_marked(record["text"], markers_in(record["text"]) or TAGS)._asdict()
        fields |= {key: record[key] for key in ("head_type", "tail_type") if record.get(key)}
        return Example(id=str(record.get("id", number)), **fields)
