"""docs/results.csv: the rows of the exported jobs, and of runs that have no export."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from probing.probes.paper_figures import published
from probing.results import RELATION, ResultSet, Row, metrics
from probing.results.seeds import across_seeds
from probing.study.job_results import SUFFIX, Finished, exports_in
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
EMBEDDINGS = {
    "glove": "GloVe",
    "bert_uncased": "BERT uncased",
    "bert_cased": "BERT cased",
    "minilm": "MiniLM",
}
# source -> (encoder, embedding), in the order of the tables
MODELS = {f"semeval_{one}_{other}": (one, other) for other in EMBEDDINGS for one in ENCODERS}
AUTHORS = "semeval_cnn_bert_uncased_authors"
MODELS[AUTHORS] = MODELS["semeval_cnn_bert_uncased"]
OTHERS = {
    "ddi_cnn_glove": "DDI: CNN",
    "ddi_cnn_glove_masked": "DDI: CNN, role masks",
    "ddi_cnn_glove_general": "DDI: CNN, general recipe",
    "ddi_cnn_glove_general_blinded": "DDI: CNN, general recipe, blinded",
    "ddi_cnn_glove_blinded": "DDI: CNN, blinded, with settings from dev",
    "ddi_markers_minilm": "DDI: markers + MiniLM",
    "ddi_markers_minilm_packed": "DDI: packed markers + MiniLM",
    "ddi_markers_bert_uncased_packed": "DDI: packed markers + BERT uncased",
    "crossre_cnn_glove": "CrossRE: CNN",
    "crossre_cnn_glove_masked_role": "CrossRE: CNN, role masks",
    "crossre_cnn_glove_masked": "CrossRE: CNN, type and role masks",
    "crossre_ai_cnn_glove": "CrossRE's AI domain: CNN, general recipe",
    "crossre_ai_cnn_glove_no_threshold": "CrossRE's AI domain: the same without its threshold",
}
FROM_RAW_TEXT = {
    "conll04_entities_minilm": "CoNLL04, MiniLM",
    "conll04_entities_bert_cased": "CoNLL04, BERT cased",
    "scierc_entities_minilm": "SciERC, MiniLM",
    "scierc_entities_bert_cased": "SciERC, BERT cased",
    "ddi_entities_minilm": "DDI, MiniLM",
    "ddi_entities_bert_cased": "DDI, BERT cased, 15 of 16 epochs",
}
JOBS = DOCS / "jobs"
REMEDY_JOBS = JOBS / "remedies"
# The study on FewRel: each plain config, and the ending of each arm's.
FEWREL = {"fewrel_cnn_glove": "CNN", "fewrel_markers_minilm": "MiniLM"}
ARMS = {
    "": "plain",
    "_distractor": "Distractor",
    "_names": "Names",
    "_blinded": "blinded",
}
# They have tables of their own.
REMEDIED = ["semeval_cnn_glove_augmented", *(plain + arm for plain in FEWREL for arm in ARMS)]

_SOURCES = (*MODELS, *OTHERS, *FROM_RAW_TEXT, *REMEDIED)
_KEY = ("source", "seed", "task", "metric")
_NUMBERS = ("value", "low", "high", "p")
_METRICS = {
    metric.name: metric
    for metric in (
        *(metrics.PRECISION, metrics.RECALL, metrics.F1, metrics.DEV_F1, metrics.ACCURACY),
        *(metrics.BASELINE_GAIN, metrics.GAIN),
        *(metrics.EDIT_DROP, metrics.FOLLOWS_NAMES, metrics.FOLLOWS_CONTEXT, metrics.AS_EXPECTED),
        *(metrics.SWAP_DROP, metrics.SHORTCUT_F1),
        *(metrics.ENTITY_F1, metrics.BOUNDARY_F1, metrics.STRICT_F1),
    )
}


def title(source: str) -> str:
    if source in OTHERS:
        return OTHERS[source]
    encoder, embedding = MODELS[source]
    return f"{ENCODERS[encoder]} + {EMBEDDINGS[embedding]}{variant(source)}"


def variant(source: str) -> str:
    return ", authors' settings" if source == AUTHORS else ""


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


def update() -> None:
    """Let the exported jobs' rows replace their like. Rows without an export stay."""
    rows = [*read(), *exported()]
    newest = {tuple(getattr(row, key) for key in _KEY): row for row in rows}
    order = list(_SOURCES)
    with (DOCS / "results.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_KEY, *_NUMBERS, "n"])
        for key in sorted(newest, key=lambda key: (order.index(key[0]), key[1])):
            numbers = (getattr(newest[key], name) for name in _NUMBERS)
            rounded = ("" if number is None else f"{number:.5g}" for number in numbers)
            writer.writerow([*key, *rounded, newest[key].n])


def exported() -> Iterator[Row]:
    # The remedies' plain SemEval runs repeat seeds that the paper's study has, with all its probes.
    remedied = [job for job in exports_in(REMEDY_JOBS) if job.name not in MODELS]
    for job in (*map(Finished.read, sorted(JOBS.glob(f"*{SUFFIX}"))), *remedied):
        own, *others = job.tests
        yield from _rows_of(own.results)
        yield Row(source=job.name, seed=job.seed, task=RELATION, metric="dev_f1", value=job.dev_f1)
        for test in others:  # its task is the other corpus
            scores = (row for row in _rows_of(test.results) if row.metric == metrics.F1.name)
            yield from (row.model_copy(update={"task": test.corpus}) for row in scores)


def _rows_of(results: ResultSet) -> Iterator[Row]:
    for row in results.headline_rows():
        if row.source not in _SOURCES or row.metric not in _METRICS:
            continue
        row.seed = row.seed or 1
        if not _METRICS[row.metric].question:
            row.p = None  # only the verdicts need it
        yield row
