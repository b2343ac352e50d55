"""Measures whether a large model's labels help a small one, given a quarter of a corpus.

Usage: python scripts/validation/model_labels.py FOLDER LARGE_CONFIG SMALL_CONFIG [STUDY_FLAG...]
The large model learns from a quarter of train, and labels the raw text of the other three quarters.
The small one then trains with and without those labels, for about as many steps.
A rerun resumes where the last one stopped.
"""

import json
import subprocess
import sys
from pathlib import Path

from relex.corpus import Corpus
from relex.corpus.parts import with_part_of_train
from relex.models.training import read_config

SHARE, SEED = 0.25, 0


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


def config_on(corpus, config, path, repeats=1):
    changes = {
        "train_data_path": str(corpus / "train.json"),
        "validation_data_path": str(corpus / "dev.json"),
        "data_loader.repeats": repeats,
    }
    path.write_text(json.dumps(read_config(config, json.dumps(changes)), indent=1))
    return path


def measure(folder, large, small, flags):
    corpus = Corpus.load(Path(read_config(small, "")["train_data_path"]).parent)
    part, quarter, more = (
        with_part_of_train(corpus, SHARE, SEED),
        folder / "quarter",
        folder / "more",
    )
    part.save(quarter)
    texts, labels, teacher = folder / "texts.jsonl", folder / "labels.jsonl", folder / "large"
    others = (each for each in corpus.documents["train"] if each not in part.documents["train"])
    texts.write_text("".join(json.dumps({"id": d.id, "text": d.text}) + "\n" for d in others))

    if not (archive := teacher / "model.tar.gz").exists():
        config = config_on(quarter, large, folder / "large.json")
        run("allennlp", "train", config, "-s", teacher, "--force")
    if not more.exists():
        scores = folder / "large_on_test.json"
        run("allennlp", "evaluate", archive, quarter / "test.json", "--output-file", scores)
        run("relex", "extract", teacher, texts, "--format", "documents", "-o", labels)
        run("relex", "prepare", "more", "--from", quarter, labels, "-o", more)
    configs = [
        config_on(quarter, small, folder / "without_labels.json", repeats=round(1 / SHARE)),
        config_on(more, small, folder / "with_labels.json"),
    ]
    options = ["--seeds", "3", "--tasks", "none", "--analyses", "documents", *flags]
    run("allennlp", "study", *configs, *options, "-o", folder / "study")


if __name__ == "__main__":
    measure(*map(Path, sys.argv[1:4]), sys.argv[4:])
