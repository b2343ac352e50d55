"""What relex needs of AllenNLP's objects, and AllenNLP keeps private."""

from typing import Any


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


def is_stopping_early(trainer: Any) -> bool:
    return trainer._metric_tracker.should_stop_early()


def tracked_metrics(trainer: Any) -> list[str]:
    return [name for _, name in trainer._metric_tracker.tracked_metrics]


def stateless_elmo(options_file: str, weights_file: str) -> Any:
    """ELMo's network, carrying nothing from one batch to the next."""
    from allennlp.modules.elmo import _ElmoBiLm

    network = _ElmoBiLm(options_file, weights_file)
    network._elmo_lstm.stateful = False
    # It would still keep its last states, and fail on a batch larger than any before.
    network._elmo_lstm._update_states = lambda *_: None
    return network
