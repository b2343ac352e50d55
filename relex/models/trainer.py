"""The trainer of relex models, and the callback that tells the user how a training goes."""

import logging
import math
import os
import random
import time
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from allennlp.training import GradientDescentTrainer, Trainer, TrainerCallback

from relex.compat import internals
from relex.corpus.preparing.summary import type_warnings
from relex.data.batches import AugmentedBatches, Batches
from relex.data.type_indexer import reads_types
from relex.devices import full_precision
from relex.edits import EDITS
from relex.embedders.frozen import FrozenFeatures, without_caching
from relex.embedders.tuned_transformer import TunedTransformer
from relex.errors import RelexError
from relex.models.classifier import RelationClassifier
from relex.progress import Forecast, duration, progress
from relex.scoring import never_predicted

logger = logging.getLogger(__name__)

_SENTENCES_AT_ONCE = 512
_SECONDS_BEFORE_A_FORECAST = 20
# A batch of long sentences takes several times as long as one of short ones.
_BATCHES_BEFORE_A_FORECAST = 30


@Trainer.register("relex", constructor="from_partial_objects")
class RelationTrainer(GradientDescentTrainer):
    """Records the corpus, seeds each epoch, and lets dev choose the model's threshold.

    A training that is killed at any moment and recovered ends as an unbroken one would. This is
    the default trainer of every relex model, and takes the keys of "gradient_descent". Registered
    as "relex".
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(self._validation_data_loader, AugmentedBatches):
            raise RelexError(
                "dev would be edited too. Give the config a validation_data_loader without augment."
            )
        if self.model.negative_shift is not None and self._validation_data_loader is None:
            raise RelexError("a threshold is chosen on dev, so it needs a validation_data_path.")
        self._run_seed = torch.initial_seed()
        self._record_corpus()

    def _record_corpus(self) -> None:
        """Record the corpus, and save the model's vocabulary.

        AllenNLP has saved a vocabulary already, but after `from_archive` it is not the model's.
        """
        self.model.vocab.record_corpus(self.data_loader.iter_instances())
        if self._primary and self._serialization_dir:
            self.model.vocab.save_to_files(os.path.join(self._serialization_dir, "vocabulary"))

    def _train_epoch(self, epoch: int) -> dict[str, float]:
        # A checkpoint holds no random state, so each epoch gets its own.
        seed = int(np.random.SeedSequence([self._run_seed, epoch]).generate_state(1)[0])
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
        return super()._train_epoch(epoch)

    def _validation_loss(self, epoch: int) -> Any:
        # No callback runs around this pass, and `evaluate` must never choose a threshold.
        with self.model.choosing_threshold():
            return super()._validation_loss(epoch)

    def _maybe_restore_checkpoint(self) -> None:
        super()._maybe_restore_checkpoint()
        epochs_done = self._start_after_epochs_completed
        if not epochs_done or self._distributed:
            return
        # An epoch's checkpoint is written before best.th and before the decision to stop.
        self._best_model_filename = os.path.join(self._serialization_dir, "best.th")
        at_epoch_end = self._start_after_batches_in_epoch_completed == 0
        if at_epoch_end and self._metric_tracker.is_best_so_far() and not self._moving_average:
            self._save_model_state(self._best_model_filename)
        if self._metric_tracker.should_stop_early():
            self._num_epochs = epochs_done


def precompute_features(model: RelationClassifier, batches: Batches) -> None:
    """Fill the cache from large groups, which sort into batches with almost no padding."""
    for name, embedder in internals.token_embedders(model).items():
        if isinstance(embedder, FrozenFeatures):
            groups = batches.in_length_order(_SENTENCES_AT_ONCE)
            total = math.ceil(batches.size / _SENTENCES_AT_ONCE)
            for _, batch in progress(groups, "frozen features", total):
                if embedder.cache.is_full:
                    break
                sentences = embedder.sentences(length=batch["length"], **batch["tokens"][name])
                embedder.features(sentences)


def _warn_of_telling_types(batches: Batches, negative_label: str | None) -> None:
    examples = [instance["gold"].example for instance in batches.iter_instances()]
    for warning in type_warnings(list(filter(None, examples)), negative_label):
        logger.warning(
            "%s This model reads them. Its F1 will mislead, unless the types are also known when "
            "the model is used. To train without them, prepare the corpus without its types.",
            warning,
        )


def _announce_edits(batches: AugmentedBatches) -> None:
    for name, share in batches.augmenter.shares.items():
        refusals = batches.augmenter.refusals(name)
        if not (possible := batches.size - refusals.total()):
            reasons = "; ".join(refusals)
            logger.warning("augment: no train example can take %s (%s).", name, reasons)
            continue
        left_out = "".join(f" It skips {count:,}: {why}." for why, count in refusals.most_common())
        print(f"In each epoch, {name} edits {share:.0%} of {possible:,} train examples.{left_out}")
        if EDITS[name].may_change_truth:
            logger.warning(
                "augment: after %s, a sentence's label may no longer be true. Training on such "
                "sentences can make a model worse on real ones.",
                name,
            )


def _learning_rate(trainer: GradientDescentTrainer) -> float:
    """Return the rate of the last group of weights, which has all that no other group names."""
    *_, group = (group for group in trainer.optimizer.param_groups if group["params"])
    return group.get("initial_lr", group["lr"])


@TrainerCallback.register("relex")
class RelationCallback(TrainerCallback):
    """Computes frozen features before the first epoch, and prints a line after each.

    Registered as "relex".
    """

    def on_start(
        self, trainer: GradientDescentTrainer, is_primary: bool = True, **kwargs: Any
    ) -> None:
        super().on_start(trainer, is_primary, **kwargs)
        self._until_the_end = ExitStack()
        model = trainer.model
        corpus = model.vocab.corpus
        self._learning_rate = _learning_rate(trainer)
        if is_primary:
            print(f"Training on {corpus.name}. F1 is {model.score_description}.")
            if any(isinstance(part, TunedTransformer) for part in model.modules()):
                print(f"The learning rate is {self._learning_rate:g}.")
        if corpus.negative_label not in (None, *model.labels):
            logger.warning("No train example has the negative label %r.", corpus.negative_label)
        if is_primary and reads_types(model.vocab):
            _warn_of_telling_types(trainer.data_loader, corpus.negative_label)
        for loader in internals.data_loaders(trainer):
            if isinstance(loader, Batches):
                precompute_features(model, loader)
        # cuDNN's backward pass must have the precision of the forward pass.
        self._until_the_end.enter_context(full_precision())
        if isinstance(trainer.data_loader, AugmentedBatches):
            # An edited sentence is met once, and would only crowd the corpus out of the cache.
            self._until_the_end.enter_context(without_caching(model))
            if is_primary:
                _announce_edits(trainer.data_loader)
        self._doubt: str | None = None
        self._epoch_start = time.monotonic()
        self._forecast: Forecast | None = None

    def on_batch(
        self,
        trainer: GradientDescentTrainer,
        batch_inputs: Any,
        batch_outputs: Any,
        batch_metrics: Any,
        epoch: int,
        batch_number: int,
        is_training: bool,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        """Say once how long the training will take, as soon as enough batches show that."""
        if not (is_training and is_primary):
            return
        if self._forecast is None:
            epochs = internals.planned_epochs(trainer) - epoch
            batches = len(trainer.data_loader) * epochs - (batch_number - 1)
            self._forecast = Forecast(
                batches, _SECONDS_BEFORE_A_FORECAST, _BATCHES_BEFORE_A_FORECAST
            )
        if left := self._forecast.after_step():
            line = f"Training will take about {duration(left)} more, and the scoring on dev."
            print(line + " It may stop earlier." * internals.may_stop_early(trainer), flush=True)

    def on_epoch(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any],
        epoch: int,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        if not is_primary:
            return
        epochs = internals.planned_epochs(trainer)
        line = f"epoch {epoch + 1:>3}/{epochs}  loss {metrics['training_loss']:6.3f}"
        if (score := f"validation_{trainer.model.main_metric}") in metrics:
            best = f"{metrics[f'best_{score}']:.1f} at {metrics['best_epoch'] + 1}"
            if metrics["best_epoch"] == epoch:
                pairs, negative = trainer.model.latest_pairs, trainer.model.scoring.negative_label
                self._doubt = never_predicted(pairs, negative)
            line += f"  dev F1 {metrics[score]:5.1f} (best {best})"
            if "validation_entity_f1" in metrics:
                line += f"  entities {metrics['validation_entity_f1']:.1f}"
            if trainer.model.has_threshold:
                line += f"  threshold {torch.sigmoid(-trainer.model.negative_shift):.2f}"
        now = time.monotonic()
        print(f"{line}  {now - self._epoch_start:.0f} s", flush=True)
        self._epoch_start = now
        if internals.is_stopping_early(trainer):
            print("Stopping early, as dev has stopped improving. The best epoch is kept.")

    def on_end(
        self,
        trainer: GradientDescentTrainer,
        metrics: dict[str, Any] | None = None,
        is_primary: bool = True,
        **_: Any,
    ) -> None:
        self._until_the_end.close()
        if metrics:  # AllenNLP writes them to metrics.json
            metrics["learning_rate"] = self._learning_rate
        if is_primary and self._doubt:
            logger.warning("On dev, at the epoch that is kept, %s.", self._doubt)
