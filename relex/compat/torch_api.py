"""Calls that torch and multiprocessing have changed since AllenNLP 2.10."""

import multiprocessing
from typing import Any

from relex.compat.patching import Overlay, after_import


@after_import("allennlp.training.learning_rate_schedulers.pytorch_lr_schedulers")
def _plateau_without_verbose(module: Any) -> None:
    torch = module.torch

    def plateau(*, verbose: bool, **options: Any) -> Any:
        return torch.optim.lr_scheduler.ReduceLROnPlateau(**options)

    schedulers = Overlay(torch.optim.lr_scheduler, ReduceLROnPlateau=plateau)
    module.torch = Overlay(torch, optim=Overlay(torch.optim, lr_scheduler=schedulers))


@after_import("allennlp.training.gradient_descent_trainer")
def _device_neutral_amp(module: Any) -> None:
    amp = module.torch.amp
    module.amp = Overlay(
        amp,
        autocast=lambda enabled: amp.autocast("cuda", enabled=enabled),
        GradScaler=lambda: amp.GradScaler("cuda"),
    )


@after_import("allennlp.data.data_loaders.multiprocess_data_loader")
def _lock_for_spawned_workers(module: Any) -> None:
    # Forked workers can share a spawn-context lock too; the reverse is an error.
    module.mp = Overlay(module.mp, RLock=multiprocessing.get_context("spawn").RLock)
