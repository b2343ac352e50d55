"""What the benchmarks share."""

import os
import subprocess
import sys
import time


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def run_measured(*command):
    """Seconds, peak resident GB and output of a process of its own."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e9, output


def build(config, folder, overrides=""):
    """What `allennlp train` builds: an object with `model` and `trainer`."""
    from allennlp.commands.train import TrainModel
    from allennlp.common import Params
    from allennlp.common.util import prepare_environment

    import relex.plugin  # noqa: F401

    params = Params.from_file(f"configs/{config}.jsonnet", overrides)
    prepare_environment(params)
    return TrainModel.from_params(params, serialization_dir=folder, local_rank=0)


def plain_steps(trainer, batches):
    """A plain PyTorch loop over ready batches."""
    model = trainer.model.train()
    for batch in batches:
        trainer.optimizer.zero_grad()
        penalty = model.get_regularization_penalty()
        loss = model(**batch)["loss"]
        (loss if penalty is None else loss + penalty).backward()
        trainer.rescale_gradients()
        trainer.optimizer.step()
