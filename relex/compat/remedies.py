"""Where the remedies meet AllenNLP's trainer: dev chooses the threshold, and is never edited."""

from collections.abc import Callable
from typing import Any

from relex.compat.patching import after_import, wrap
from relex.compat.scope import is_relex
from relex.errors import RelexError


@after_import("allennlp.training.gradient_descent_trainer")
def _trainer(module: Any) -> None:
    @wrap(module.GradientDescentTrainer, "__init__")
    def _(initialise: Callable[..., None], self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        if not is_relex(type(self.model)):
            return
        if hasattr(self._validation_data_loader, "augmenter"):
            raise RelexError(
                "dev would be edited too. Give the config a validation_data_loader without augment."
            )
        if self.model.negative_shift is not None and self._validation_data_loader is None:
            raise RelexError("a threshold is chosen on dev, so it needs a validation_data_path.")

    # No callback runs around this pass, and `evaluate` must never choose a threshold.
    @wrap(module.GradientDescentTrainer, "_validation_loss")
    def _(validate: Callable[..., Any], self: Any, epoch: int) -> Any:
        if not is_relex(type(self.model)):
            return validate(self, epoch)
        with self.model.choosing_threshold():
            return validate(self, epoch)
