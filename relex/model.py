"""The relation classifier."""

from collections import Counter
from typing import Any

import torch
from allennlp.common import Lazy
from allennlp.common.checks import ConfigurationError, check_dimensions_match
from allennlp.models import Model
from allennlp.modules import FeedForward, Seq2VecEncoder, TextFieldEmbedder
from torch.nn import functional

from relex.data.fields import LABELS
from relex.data.vocabulary import RelationVocabulary
from relex.embedders.offsets import OffsetEmbedder
from relex.embedders.tuned_transformer import TunedTransformer
from relex.encoders.base import RelationEncoder, Structure
from relex.scoring import SCORERS

_IGNORED = -100


@Model.register("relex_classifier")
class RelationClassifier(Model):
    """Embed, append offsets, encode into one vector, classify (Alt et al., 2020).

    The encoder's output is the vector that `allennlp probe` studies; `feedforward` belongs to the
    classifier. Both are told their input width. Precision, recall and F1 are the corpus's own
    score, in percent. Registered as "relex_classifier".
    """

    default_predictor = "relex"

    def __init__(
        self,
        vocab: RelationVocabulary,
        embedder: TextFieldEmbedder,
        encoder: Lazy[Seq2VecEncoder],
        offsets: OffsetEmbedder | None = None,
        feedforward: Lazy[FeedForward] | None = None,
        embedding_dropout: float = 0.0,
        encoder_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        if not isinstance(vocab, RelationVocabulary):
            raise ConfigurationError("relex_classifier needs vocabulary: {type: 'relex'}.")
        # cuDNN's 10-bit products would make an LSTM's vector depend on its batch.
        torch.backends.cudnn.allow_tf32 = False
        self.embedder = embedder
        self.offsets = offsets
        width = embedder.get_output_dim() + (offsets.get_output_dim() if offsets else 0)
        # Stock encoders have three names for it.
        self.encoder = encoder.construct(input_dim=width, input_size=width, embedding_dim=width)
        check_dimensions_match(width, self.encoder.get_input_dim(), "input", "encoder input")
        width = self.encoder.get_output_dim()
        self.feedforward = feedforward.construct(input_dim=width) if feedforward else None
        self.labels = list(vocab.get_index_to_token_vocabulary(LABELS).values())
        self.output = torch.nn.Linear(
            self.feedforward.get_output_dim() if self.feedforward else width, len(self.labels)
        )
        self._embedding_dropout = torch.nn.Dropout(embedding_dropout)
        self._encoder_dropout = torch.nn.Dropout(encoder_dropout)
        self._pairs: Counter[tuple[str, str]] = Counter()
        self.initial_values: torch.Tensor
        initial = torch.nn.utils.parameters_to_vector(self._own_parameters()).detach()
        self.register_buffer("initial_values", initial)

    def encode(
        self,
        tokens: dict[str, dict[str, torch.Tensor]],
        head_mask: torch.Tensor,
        tail_mask: torch.Tensor,
        governors: torch.Tensor,
        length: torch.Tensor,
        **_: Any,
    ) -> torch.Tensor:
        """A batch's vectors: (batch, encoder output)."""
        # Shape: (batch, tokens)
        mask = torch.arange(head_mask.shape[1], device=length.device) < length[:, None]
        # Shape: (batch, tokens, encoder input)
        inputs = self._embedding_dropout(self.embedder(tokens, length=length))
        if self.offsets:
            inputs = torch.cat([inputs, *self.offsets(head_mask, tail_mask)], dim=2)
        if isinstance(self.encoder, RelationEncoder):
            return self.encoder(inputs, mask, Structure(head_mask, tail_mask, governors))
        return self.encoder(inputs, mask)

    def classify(self, vectors: torch.Tensor) -> torch.Tensor:
        """Logits: (batch, labels)."""
        vectors = self._encoder_dropout(vectors)
        return self.output(self.feedforward(vectors) if self.feedforward else vectors)

    def forward(self, gold: list[str | None], **inputs: Any) -> dict[str, torch.Tensor]:
        logits = self.classify(self.encode(**inputs))
        output = {"logits": logits}
        if any(label is not None for label in gold):
            guesses = logits.argmax(dim=1).tolist()
            self._pairs.update(
                (label, self.labels[guess])
                for label, guess in zip(gold, guesses, strict=True)
                if label is not None
            )
            # A label that train lacks is a miss in the score, and has no loss.
            index = self.vocab.get_token_to_index_vocabulary(LABELS)
            targets = torch.tensor([index.get(each, _IGNORED) for each in gold]).to(logits.device)
            total = functional.cross_entropy(
                logits, targets, ignore_index=_IGNORED, reduction="sum"
            )
            output["loss"] = total / (targets != _IGNORED).sum().clamp(min=1)
        return output

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        probabilities = output_dict["logits"].softmax(dim=1).tolist()
        ranked = [
            dict(sorted(zip(self.labels, row, strict=True), key=lambda item: -item[1]))
            for row in probabilities
        ]
        return {"label": [next(iter(row)) for row in ranked], "probabilities": ranked}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        """Only at the end of a pass: the trainer asks after every batch."""
        if not (reset and self._pairs):
            return {}
        corpus = self.vocab.corpus
        pairs, self._pairs = self._pairs, Counter()
        return SCORERS[corpus.score](pairs, corpus.negative_label)._asdict()

    def reset_to_initial(self) -> None:
        """Become the model as it was before its first training step."""
        torch.nn.utils.vector_to_parameters(self.initial_values.clone(), self._own_parameters())
        for module in self.modules():
            if isinstance(module, TunedTransformer):
                module.restore_pretrained()

    def _own_parameters(self) -> list[torch.nn.Parameter]:
        """Those that training changes, but for a transformer's, which its source still holds.

        By name, because a loaded model may build its parts in another order than a new one did.
        """
        pretrained = {
            parameter
            for module in self.modules()
            if isinstance(module, TunedTransformer)
            for parameter in module.transformer.parameters()
        }
        named = sorted(self.named_parameters(), key=lambda item: item[0])
        return [p for _, p in named if p.requires_grad and p not in pretrained]
