"""What relex needs of AllenNLP's objects, and AllenNLP keeps private."""

import math
from typing import Any, NamedTuple


def token_embedders(model: Any) -> dict[str, Any]:
    return getattr(model.embedder, "_token_embedders", {})


def feature_name(single_id_indexer: Any) -> str:
    return single_id_indexer._feature_name


def forget_indices(text_field: Any) -> None:
    text_field._indexed_tokens = None


def data_loaders(trainer: Any) -> list[Any]:
    return [trainer.data_loader, trainer._validation_data_loader]


def planned_epochs(trainer: Any) -> int:
    return trainer._num_epochs


def may_stop_early(trainer: Any) -> bool:
    return (trainer._metric_tracker._patience or math.inf) < trainer._num_epochs


def is_stopping_early(trainer: Any) -> bool:
    return trainer._metric_tracker.should_stop_early()


def tracked_metrics(trainer: Any) -> list[str]:
    return [name for _, name in trainer._metric_tracker.tracked_metrics]


def stateless_elmo(options_file: str, weights_file: str) -> Any:
    """Build ELMo's network so that it carries no state from one batch to the next."""
    from allennlp.modules.elmo import _ElmoBiLm

    network = _ElmoBiLm(options_file, weights_file)
    network._elmo_lstm.stateful = False
    # It would still keep its last states, and fail on a batch larger than any before.
    network._elmo_lstm._update_states = lambda *_: None
    return network


class Attention(NamedTuple):
    projection: Any  # to queries, keys and values, side by side
    heads: int
    divisor: float
    dropout: Any
    output: Any


class SelfAttentionLayer(NamedTuple):
    linears: Any  # two, with a ReLU between
    linear_dropouts: Any
    feedforward_norm: Any
    attention: Attention
    norm: Any
    dropout: Any


def self_attention_layers(encoder: Any) -> tuple[list[SelfAttentionLayer], bool]:
    """Return the layers of a "stacked_self_attention", and whether it adds position encodings."""
    layers = []
    for number in range(len(encoder._attention_layers)):
        feedforward, feedforward_norm, heads, norm = (
            getattr(encoder, f"{part}_{number}")
            for part in ("feedforward", "feedforward_layer_norm", "self_attention", "layer_norm")
        )
        attention = Attention(
            heads._combined_projection,
            heads._num_heads,
            heads._scale,
            heads._attention_dropout,
            heads._output_projection,
        )
        linears = feedforward._linear_layers, feedforward._dropout
        layers.append(
            SelfAttentionLayer(*linears, feedforward_norm, attention, norm, encoder.dropout)
        )
    return layers, encoder._use_positional_encoding
