"""A relex training that is killed at any moment and recovered ends as an unbroken one would."""

import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from relex.compat.patching import Overlay, after_import, wrap
from relex.compat.scope import is_relex
from relex.files import atomic_path


def _with_atomic_save(torch: Any) -> Overlay:
    def save(state: object, path: str) -> None:
        with atomic_path(Path(path)) as draft, draft.open("wb") as file:
            try:
                torch.save(state, file)
            except RuntimeError as error:  # torch hides a failed write behind its own error
                if isinstance(error.__context__, OSError):
                    raise error.__context__ from None
                raise

    return Overlay(torch, save=save)


@after_import("allennlp.training.checkpointer")
def _checkpoints(module: Any) -> None:
    import numpy as np

    module.torch = _with_atomic_save(module.torch)

    @wrap(module.Checkpointer, "_find_all_checkpoints")
    def _(find: Callable[..., Any], self: Any) -> set[tuple[int, int]]:
        # The training state is written second; a checkpoint without it was cut short.
        return {found for found in find(self) if os.path.exists(self._training_state_path(*found))}

    @wrap(module.Checkpointer, "load_checkpoint")
    def _(load: Callable[..., Any], self: Any) -> Any:
        # Metrics may be NumPy scalars, which torch's safe loader does not know.
        make_scalar = np.float64(0).__reduce__()[0]
        number_types = [type(np.dtype(name)) for name in ("float32", "float64", "int64")]
        with module.torch.serialization.safe_globals([make_scalar, np.dtype, *number_types]):
            return load(self)


@after_import("allennlp.training.gradient_descent_trainer")
def _trainer(module: Any) -> None:
    import numpy as np

    torch = module.torch = _with_atomic_save(module.torch)
    trainer = module.GradientDescentTrainer

    @wrap(trainer, "__init__")
    def _(initialise: Callable[..., None], self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        self._run_seed = torch.initial_seed()

    @wrap(trainer, "_train_epoch")
    def _(train_epoch: Callable[..., Any], self: Any, epoch: int) -> Any:
        if is_relex(type(self.model)):
            # A checkpoint holds no random state, so each epoch gets its own.
            seed = int(np.random.SeedSequence([self._run_seed, epoch]).generate_state(1)[0])
            random.seed(seed)
            np.random.seed(seed)
            torch.manual_seed(seed)
        return train_epoch(self, epoch)

    @wrap(trainer, "_maybe_restore_checkpoint")
    def _(restore: Callable[..., None], self: Any) -> None:
        restore(self)
        epochs_done = self._start_after_epochs_completed
        if not epochs_done or self._distributed or not is_relex(type(self.model)):
            return
        # An epoch's checkpoint is written before best.th and before the decision to stop.
        self._best_model_filename = os.path.join(self._serialization_dir, "best.th")
        at_epoch_end = self._start_after_batches_in_epoch_completed == 0
        if at_epoch_end and self._metric_tracker.is_best_so_far() and not self._moving_average:
            self._save_model_state(self._best_model_filename)
        if self._metric_tracker.should_stop_early():
            self._num_epochs = epochs_done
