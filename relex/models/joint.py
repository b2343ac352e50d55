"""A relation classifier that also finds the entities, so that it reads raw text."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.models import Model
from torch.nn import functional

from relex.compat.internals import token_embedders
from relex.corpus import CorpusInfo, Example
from relex.data.document_batches import gold_documents, relatable_types
from relex.data.relation_field import Target
from relex.data.vocabulary import RelationVocabulary
from relex.devices import full_precision
from relex.embedders.packed_transformer import PackedTransformer
from relex.errors import RelexError
from relex.extraction.extractor import Answer, Extractor
from relex.extraction.scores import STRICT, Comparison, compare_all, scores
from relex.huggingface import spans
from relex.huggingface.spans import SpanClassifier
from relex.models.classifier import RelationClassifier
from relex.models.marker_view import as_marker_model
from relex.models.thresholds import best_shift
from relex.scoring import Scoring
from relex.text.documents import Document

# In word pieces. The cost of a sentence grows with this.
_WIDEST_ENTITY = 64
_TIE_BREAK = 1e-6


@Model.register("relex_joint")
class JointModel(RelationClassifier):
    """One encoder finds a sentence's entities and classifies their pairs.

    Under packed markers the text does not see the markers, so in training one pass serves both.
    On pairs, it is a "relex_classifier". On documents, it reports entity, boundary and strict F1
    from its own entities, and strict F1 on dev chooses its threshold. Registered as "relex_joint".
    """

    main_metric = "strict_f1"

    def __init__(self, vocab: RelationVocabulary, span_dropout: float = 0.1, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        if not self.is_packed:
            raise ConfigurationError("entities=true needs embeddings.markers(name).")
        if vocab.corpus.negative_label not in self.labels:
            raise RelexError("entities=true needs a corpus in which some pairs have no relation.")
        if "entities" not in vocab.facts:
            vocab.facts["entities"] = self._entity_facts()
        facts = vocab.facts["entities"]
        self.types: list[str | None] = facts["types"]
        width = self._transformer.transformer.config.hidden_size
        self.span_classifier = SpanClassifier(
            width, 1 + len(self.types), facts["widest"], span_dropout
        )
        self.keep_initial_values()
        self._is_on_dev = False
        self._scores: dict[str, float] = {}

    @property
    def _transformer(self) -> PackedTransformer:
        return next(iter(token_embedders(self).values()))

    @property
    def _name(self) -> str:
        """Return the name that the transformer's indexer has in a batch and in the vocabulary."""
        return next(iter(token_embedders(self)))

    @property
    def score_description(self) -> str:
        return "strict micro F1, from raw text and the model's own entities"

    def _entity_facts(self) -> dict[str, Any]:
        """Return what train's documents show about the entities. An archive keeps it."""
        folder = Path(self.vocab.corpus.folder)
        documents, info = gold_documents(folder, "train"), CorpusInfo.beside(folder)
        inverses = info.inverses if info else {}
        names = {(d.text[e.start : e.end], e.type) for d in documents for e in d.entities or ()}
        splitter = self.vocab.splitters[self._name]
        widest = max((len(splitter.of_text(name)) for name, _ in names), default=1)
        parts = (part for each in documents for part in each.sentences())
        pairs = (pair for part in parts for pair in combinations(part.entities or (), 2))
        return {
            "types": sorted({kind for _, kind in names}, key=str),
            # A name can take a piece more inside a sentence than alone.
            "widest": min(widest + 1, _WIDEST_ENTITY),
            "are_nested": any(spans.are_nested(*pair) for pair in pairs),
            "inverses": inverses,
            "type_pairs": relatable_types(documents, inverses),
        }

    def forward(  # type: ignore[override]
        self,
        sentences: list[Document] | None = None,
        documents: list[Document] | None = None,
        corpus: CorpusInfo | None = None,
        **pairs: Any,
    ) -> dict[str, torch.Tensor]:
        if sentences:
            pieces = pairs["tokens"][self._name] if pairs else None
            return {"loss": self._loss(sentences, pieces, pairs.get("gold", []))}
        if documents and corpus:
            self._scores = self._score(documents, corpus)
            return {}
        return super().forward(**pairs)

    @full_precision()
    def _loss(
        self, sentences: list[Document], pieces: dict[str, torch.Tensor] | None, gold: list[Target]
    ) -> torch.Tensor:
        """Return the mean, over the sentences, of the loss of all their spans and pairs."""
        windows, classes, view = [], [], as_marker_model(self)
        for sentence in sentences:
            for window in view.windows(sentence.text):
                windows.append(window)
                classes.append(spans.classes_of(window, sentence.entities or (), self.types))
        vectors, states = self._transformer.pairs_and_texts(pieces, [w.ids for w in windows])
        total = self.summed_loss(self.classify(vectors), gold)
        if windows:
            logits = self.span_classifier(states, windows)
            targets = torch.cat(classes).to(logits.device)
            total = total + functional.cross_entropy(logits, targets, reduction="sum")
        return total / len(sentences)

    @contextmanager
    def choosing_threshold(self) -> Iterator[None]:
        """Let the pass over dev's documents inside the block choose the threshold."""
        self._is_on_dev = True
        try:
            yield
        finally:
            self._is_on_dev = False

    def _score(self, gold: list[Document], corpus: CorpusInfo) -> dict[str, float]:
        texts = [Document(each.id, each.text) for each in gold]
        if self._is_on_dev and self.negative_shift is not None:
            predicted = self._with_best_threshold(texts, gold, corpus, self.negative_shift)
        else:
            predicted = _extracted(as_marker_model(self).extractor(), texts)
        found = scores(compare_all(gold, predicted, corpus.inverses, corpus.came_as_tokens))
        precision, recall, _ = found[STRICT]
        named = {f"{kind}_f1": score.f1 for kind, score in found.items()}
        # On a small corpus, strict F1 can stay at 0 for epochs while the entities get better.
        named["strict_then_entity_f1"] = named["strict_f1"] + _TIE_BREAK * named["entity_f1"]
        return named | {"strict_precision": precision, "strict_recall": recall}

    def _with_best_threshold(
        self, texts: list[Document], gold: list[Document], corpus: CorpusInfo, shift: torch.Tensor
    ) -> list[Document]:
        """Set the shift, and return what is found under it. The network reads nothing twice."""
        shift.zero_()
        view = as_marker_model(self)
        is_negative = torch.tensor(
            [label == self.vocab.corpus.negative_label for label in self.labels]
        )
        known: dict[object, torch.Tensor] = {}

        def logits_of(examples: Sequence[Example]) -> torch.Tensor:
            new = [each for each in examples if _content(each) not in known]
            known.update(zip(map(_content, new), view.logits(view.vectors(new)), strict=True))
            return torch.stack([known[_content(each)] for each in examples])

        def likeliest_relations(examples: Sequence[Example]) -> list[Answer]:
            logits = logits_of(examples)
            leads = (logits - logits[:, is_negative]).masked_fill(is_negative, -math.inf)
            # The lead over the negative label stands in for a probability, which could round to 1.
            return [Answer(self.labels[int(row.argmax())], float(row.max())) for row in leads]

        candidates = _extracted(view.extractor(likeliest_relations), texts)
        compared = compare_all(gold, candidates, corpus.inverses, corpus.came_as_tokens)
        shift.fill_(best := _best_shift(compared))
        shifted = view.extractor(lambda each: view.answers(logits_of(each) + best * is_negative))
        return _extracted(shifted, candidates)

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        if not (reset and self._scores):
            return super().get_metrics(reset)
        found, self._scores = self._scores, {}
        return found


def _extracted(extractor: Extractor, documents: list[Document]) -> list[Document]:
    return [each.document for each in extractor.extract(documents)]


def _content(example: Example) -> object:
    return (
        example.text,
        example.tokens,
        example.head,
        example.tail,
        example.head_type,
        example.tail_type,
    )


def _best_shift(compared: Sequence[Comparison]) -> float:
    """Return the shift with the best strict F1. Each relation's probability is its lead."""
    found = [
        (r.probability, "relation" if each.is_hit(r) else "none")
        for each in compared
        for r in each.judged
    ]
    if not any(label == "relation" for _, label in found):
        return 0.0
    counts = (each.counts(STRICT) for each in compared)
    # No threshold finds these gold relations, so they have a label that is never an answer.
    found += [(-math.inf, "out of reach")] * sum(each.gold - each.hits for each in counts)
    logits = np.array([[0.0, lead] for lead, _ in found])
    gold = [label for _, label in found]
    return best_shift(logits, ["none", "relation"], gold, Scoring("micro", "none"))
