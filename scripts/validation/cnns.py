"""Short trainings of the shipped SemEval CNN on changed corpora, kept in runs/validation."""

import json
import subprocess
import sys
from pathlib import Path

FOLDER = Path("runs/validation")
CONFIG = Path(__file__).parents[2] / "configs/semeval_cnn_glove.jsonnet"
EPOCHS = 6


def trained(name: str, data: Path) -> Path:
    run = FOLDER / f"cnn-{name}"
    if not (run / "model.tar.gz").exists():
        overrides = {
            "train_data_path": f"{data}/train.json",
            "validation_data_path": f"{data}/dev.json",
            "trainer.num_epochs": EPOCHS,
        }
        command = ["train", CONFIG, "-s", run, "--force", "--overrides", json.dumps(overrides)]
        subprocess.run([sys.executable, "-m", "allennlp", *command], check=True, stdout=sys.stderr)
    return run
