"""docs/results.csv: a row for each seed, which outlives the run that it came from."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from probing.results import Row, files, metrics
from probing.results.seeds import across_seeds
from probing.workflow.paper import published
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
_METRICS = {
    metric.name: metric
    for metric in (
        *(metrics.PRECISION, metrics.RECALL, metrics.F1, metrics.ACCURACY),
        *(metrics.GAIN, metrics.F1_DROP, metrics.EXCESS_DROP),
    )
}


def title(source: str) -> str:
    encoder, embedding = MODELS[source]
    return f"{ENCODERS[encoder]} + {EMBEDDINGS[embedding]}"


def paper(source: str) -> dict[str, float]:
    return published(CorpusInfo(name="semeval"), "semeval", [*MODELS[source], "false"])


def read() -> list[Row]:
    with (DOCS / "results.csv").open(newline="") as file:
        return [
            Row(**{key: cell or None for key, cell in row.items()}) for row in csv.DictReader(file)
        ]


def means(rows: Iterable[Row]) -> dict[tuple[str, str, str], Row]:
    """(source, task, metric) -> the mean over its seeds, as a study computes it."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.source, row.task, row.metric].append(row)
    return {key: next(across_seeds(group, _METRICS[key[2]])) for key, group in groups.items()}


def add(paths: Iterable[Path]) -> None:
    """Rows from these results.json files replace those of the same model, seed and measure."""
    rows = [*read(), *(row for path in paths for row in _rows_of(path))]
    newest = {tuple(getattr(row, key) for key in _KEY): row for row in rows}
    with (DOCS / "results.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_KEY, *_NUMBERS, "n"])
        for key in sorted(newest, key=lambda key: (list(MODELS).index(key[0]), key[1])):
            numbers = (getattr(newest[key], name) for name in _NUMBERS)
            rounded = ("" if number is None else f"{number:.5g}" for number in numbers)
            writer.writerow([*key, *rounded, newest[key].n])


def _rows_of(path: Path) -> Iterator[Row]:
    results = files.read(path, with_tables=False)
    settings = results.settings
    for row in results.rows:
        if row.source not in MODELS or row.seed is None or row.metric not in _METRICS:
            continue
        if not _METRICS[row.metric].question:
            row.p = None  # only the verdicts need it
        if not settings.width:
            yield row
        elif row.metric == metrics.ACCURACY.name:
            row.metric = f"accuracy_{settings.reduction}_{settings.width}"
            yield row
