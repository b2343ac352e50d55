"""Checks the forecast of `study --curve`: from half of a corpus, against what all of it gives.

Usage: python scripts/validation/forecast.py FOLDER CONFIG...
Each config is trained four times, on one thread. Run it again to resume.
"""

import json
import subprocess
import sys
from pathlib import Path

import probing
from relex.corpus import Corpus
from relex.corpus.parts import with_part_of_train
from relex.models.training import read_config

# This seed is not a job's, so that the half is no part of the curve that is drawn on it.
SEED = 0


def study(config, folder, *flags):
    options = ["--tasks", "none", "--analyses", "intervals", "--threads", "1", "-o", folder]
    subprocess.run(["allennlp", "study", config, *options, *flags], check=True, stdout=sys.stderr)
    rows = probing.Results.load(folder).headline_rows()
    return {row.metric: row for row in rows if row.task == "relation"}


def check(config, folder):
    corpus = Corpus.load(Path(read_config(config, "")["train_data_path"]).parent)
    with_part_of_train(corpus, 0.5, SEED).save(folder / "half")
    overrides = json.dumps({"train_data_path": str(folder / "half/train.json")})
    half = study(config, folder / "of_half", "--curve", "--overrides", overrides)
    real, forecast = study(config, folder / "of_all")["f1"].value, half.get("forecast_f1")
    points = [half[name].value for name in ("curve_f1/0.25", "curve_f1/0.5", "f1")]
    cells = [
        config.stem,
        ", ".join(f"{each:.1f}" for each in points),
        f"{forecast.value:.1f} ({forecast.low:.1f} to {forecast.high:.1f})" if forecast else "none",
        f"{real:.1f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    for each in map(Path, sys.argv[2:]):
        check(each, Path(sys.argv[1], each.stem))
