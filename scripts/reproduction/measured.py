"""docs/results.csv: a row for each seed, which outlives the run that it came from."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from probing import results
from probing.paper import published
from probing.study.merge import across_seeds
from probing.verdicts import QUESTIONS, Row
from relex.corpus import CorpusInfo

DOCS = Path(__file__).parents[2] / "docs"
ENCODERS = {
    "boe": "BoE",
    "cnn": "CNN",
    "bilstm": "BiLSTM",
    "gcn": "GCN",
    "self_attention": "Self-attention",
    "markers": "Markers",
}
EMBEDDINGS = {"glove": "GloVe", "bert_uncased": "BERT uncased", "bert_cased": "BERT cased"}
# source -> (encoder, embedding), in the order of the tables
MODELS = {f"semeval_{one}_{other}": (one, other) for other in EMBEDDINGS for one in ENCODERS}

_KEY = ("source", "seed", "task", "metric")
_NUMBERS = ("value", "low", "high", "p")
_METRICS = ("precision", "recall", "f1", "accuracy", "gain", "f1_drop", "excess_drop")


def title(source: str) -> str:
    encoder, embedding = MODELS[source]
    return f"{ENCODERS[encoder]} + {EMBEDDINGS[embedding]}"


def paper(source: str) -> dict[str, float]:
    return published(CorpusInfo(name="semeval"), "semeval", [*MODELS[source], "false"])


def read() -> list[Row]:
    with (DOCS / "results.csv").open(newline="") as file:
        return [
            row | {key: float(row[key]) if row[key] else None for key in _NUMBERS}
            | {"seed": int(row["seed"]), "n": int(row["n"]), "layer": None}
            for row in csv.DictReader(file)
        ]  # fmt: skip


def means(rows: Iterable[Row]) -> dict[tuple[str, str, str], Row]:
    """(source, task, metric) -> the mean over its seeds, as a study computes it."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["source"], row["task"], row["metric"]].append(row)
    return {key: next(across_seeds(group)) for key, group in groups.items()}


def add(paths: Iterable[Path]) -> None:
    """Rows from these results.json files replace those of the same model, seed and measure."""
    rows = [*read(), *(row for path in paths for row in _rows_of(results.load(path)))]
    newest = {tuple(row[key] for key in _KEY): row for row in rows}
    with (DOCS / "results.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_KEY, *_NUMBERS, "n"])
        for key in sorted(newest, key=lambda key: (list(MODELS).index(key[0]), key[1])):
            numbers = (newest[key][name] for name in _NUMBERS)
            rounded = ("" if number is None else f"{number:.5g}" for number in numbers)
            writer.writerow([*key, *rounded, newest[key]["n"]])


def _rows_of(outcome: results.Results) -> Iterator[Row]:
    settings = outcome["settings"]
    for row in outcome["rows"]:
        if row["source"] not in MODELS or row["seed"] is None or row["metric"] not in _METRICS:
            continue
        if row["metric"] not in QUESTIONS:
            row = row | {"p": None}  # only the verdicts need it
        if not settings["width"]:
            yield row
        elif row["metric"] == "accuracy":
            yield row | {"metric": f"accuracy_{settings['reduction']}_{settings['width']}"}
