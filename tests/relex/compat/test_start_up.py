import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from allennlp.common import Params
from allennlp.training.optimizers import Optimizer

from tests.helpers import write_lines


def imported_by(program, *arguments):
    """The exit status, the output, and the packages that a command imported."""
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name(program)]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    packages = {line.split("|")[2].strip().partition(".")[0] for line in lines}
    return done.returncode, done.stdout + done.stderr, packages


@pytest.mark.parametrize("program", ["allennlp", "relex"])
@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--help"], 0, "--max-examples"),
        (["run", "-o", "out", "--analysis", "x"], 2, "unrecognized arguments: --analysis"),
        (["no-such-run", "-o", "out"], 1, "no-such-run does not exist"),
    ],
)
def test_help_and_mistakes_do_not_wait_for_torch(program, arguments, status, said):
    found, output, packages = imported_by(program, "probe", *arguments)
    assert (found, said in output, "torch" in packages) == (status, True, False)


def test_predicting_with_a_cnn_imports_only_what_it_uses(cnn_run, tmp_path):
    record = {"text": "<e1>Ann</e1> met <e2>Bo</e2>.", "head_type": "PERSON", "tail_type": "PERSON"}
    source = write_lines(tmp_path / "in.jsonl", [record])
    status, output, packages = imported_by("allennlp", "predict", cnn_run / "model.tar.gz", source)
    assert (status, "probabilities" in output, "torch" in packages) == (0, True, True)
    assert not packages & {"transformers", "torchvision", "scipy", "sklearn", "spacy", "nltk"}


def test_relex_probe_imports_allennlp_only_for_an_archive(cnn_run, tmp_path):
    flags = ["--tasks", "ArgOrd", "--analyses", "none"]
    status, _, packages = imported_by(
        "relex", "probe", f"a={cnn_run}", "-o", tmp_path / "a", *flags
    )
    assert (status, "allennlp" in packages) == (0, True)
    first = json.loads((tmp_path / "a/results.json").read_text())
    flags += ["--data", first["corpus"]["folder"], "-o", tmp_path / "b"]
    status, _, packages = imported_by("relex", "probe", f"vectors:{tmp_path}/a/vectors/a", *flags)
    assert (status, "allennlp" in packages) == (0, False)


def test_deferred_parts_still_work():
    import spacy
    import transformers
    from allennlp.data.fields import TextField
    from allennlp.modules.transformer.activation_layer import ActivationLayer
    from allennlp.training.metrics import SpearmanCorrelation

    layer = ActivationLayer(2, 2, "gelu")
    config = Params({"type": "huggingface_adafactor"})
    optimizer = Optimizer.from_params(config, model_parameters=list(layer.named_parameters()))
    before = layer.dense.weight.clone()
    layer(torch.ones(1, 2)).sum().backward()
    optimizer.step()
    assert isinstance(optimizer, transformers.Adafactor)
    assert not torch.equal(before, layer.dense.weight)
    assert len(TextField(list(spacy.blank("en")("a b")))) == 2
    correlation = SpearmanCorrelation()
    correlation(torch.tensor([1.0, 2, 3]), torch.tensor([3.0, 2, 1]))
    assert correlation.get_metric() == pytest.approx(-1)
