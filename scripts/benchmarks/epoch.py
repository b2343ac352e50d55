"""An epoch of `allennlp train` beside a plain PyTorch loop, for the SemEval CNN."""

import resource
import statistics
import tempfile

import torch
from allennlp.training import TrainerCallback
from measuring import build, plain_steps, timed


class PlainEpoch(TrainerCallback):
    """Runs after each of the trainer's epochs, so that both meet the same machine."""

    def on_epoch(self, trainer, **_):
        seconds, batches = timed(
            lambda: (list(trainer.data_loader), list(trainer._validation_data_loader))
        )
        plain.append(timed(self.plain_epoch, trainer, *batches)[0])
        not_the_trainers.append(seconds + plain[-1])

    def plain_epoch(self, trainer, train, dev):
        plain_steps(trainer, train)
        with torch.no_grad():
            for batch in dev:
                trainer.model.eval()(**batch)
        trainer.model.get_metrics(reset=True)


plain, not_the_trainers = [], []
with tempfile.TemporaryDirectory() as folder:
    trainer = build("semeval_cnn_glove", folder, '{"trainer.num_epochs": 3}').trainer
    trainer._callbacks = [PlainEpoch(folder)]
    ours = (timed(trainer.train)[0] - sum(not_the_trainers)) / len(plain)
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
print(
    f"{torch.get_num_threads()} threads: trainer {ours:.1f} s an epoch with batching, dev and "
    f"checkpoint; plain loop {statistics.mean(plain):.1f} s; ratio "
    f"{ours / statistics.mean(plain):.2f}; peak {peak:.2f} GB"
)
