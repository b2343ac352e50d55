import json
import os
import signal
import subprocess
import sys

import pytest
import torch
from allennlp.training import Checkpointer, gradient_descent_trainer

from tests.helpers import ROOT, allennlp, write_config

SETTINGS = "epochs: 14, patience: 3, schedule: relex.schedules.plateau"


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    config = write_config(folder / "c.jsonnet", "glove()", "cnn(filters=8)", settings=SETTINGS)
    allennlp("train", config, "-s", folder / "run")
    return config, folder / "run"


def check_recovery(unbroken, run):
    config, expected = unbroken
    assert not (run / "model.tar.gz").exists()
    allennlp("train", config, "-s", run, "--recover")
    for pattern in ("best.th", "model_state_*.th"):
        ours, theirs = (max(each.glob(pattern)) for each in (run, expected))
        assert ours.name == theirs.name
        torch.testing.assert_close(torch.load(ours), torch.load(theirs), rtol=0, atol=0)


def test_a_killed_training_ends_with_the_same_weights(unbroken, tmp_path):
    run = tmp_path / "run"
    command = [sys.executable, "-m", "allennlp", "train", unbroken[0], "-s", run]
    command += ["--include-package", "tests.kill_once"]
    environment = os.environ | {"KILL_ONCE": str(tmp_path / "killed"), "PYTHONPATH": str(ROOT)}
    process = subprocess.run(command, stdout=subprocess.DEVNULL, env=environment, check=False)
    assert process.returncode == -signal.SIGKILL
    check_recovery(unbroken, run)


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    "moment", ["before best.th", "between the two files", "after the last epoch"]
)
def test_recovery_from_the_worst_moments(unbroken, tmp_path, monkeypatch, moment):
    metrics = json.loads((unbroken[1] / "metrics.json").read_text())
    save = Checkpointer.save_checkpoint

    def save_and_die(self, trainer):
        done = trainer._epochs_completed
        if moment == "between the two files" and done == 3:
            torch.save(trainer.model.state_dict(), self._model_state_path(3, 0))
            raise Killed
        save(self, trainer)
        if moment == "before best.th" and done == metrics["best_epoch"] + 1:
            raise Killed

    def die(self):
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Checkpointer, "save_checkpoint", save_and_die)
        patch.setattr(
            gradient_descent_trainer.GradientDescentTrainer, "_finalize_best_model_state", die
        )
        allennlp("train", unbroken[0], "-s", tmp_path / "run")
    check_recovery(unbroken, tmp_path / "run")
