"""The tables of docs/results.md."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev

from measured import (
    ARMS,
    EMBEDDINGS,
    ENCODERS,
    FEWREL,
    FROM_RAW_TEXT,
    MODELS,
    OTHERS,
    REMEDY_JOBS,
    means,
    paper,
    title,
    variant,
)

from probing.report.narrator.wording import with_range
from probing.report.view import View
from probing.results import RELATION, Row, metrics
from probing.study.collecting import Collected, results_by_corpus
from probing.study.job_results import exports_in


def filled(page: str, rows: list[Row]) -> str:
    """The page, with a new table after each comment that names one."""
    tables = {"relations": _relations(rows), "corpora": _corpora(rows), "raw": _raw_text(rows)}
    tables |= {name: _probes(rows, name) for name in ("glove", "bert_uncased", "bert_cased")}
    tables["edits"] = _training_on_edits()
    return re.sub(
        r"<!-- table: (\w+) -->\n(?:\|.*\n)*",
        lambda found: f"<!-- table: {found[1]} -->\n{tables[found[1]]}",
        page,
    )


def _relations(rows: list[Row]) -> str:
    lines = []
    for source in MODELS:
        if scores := _of_seeds(rows, source, "f1"):
            theirs = str(paper(source).get("relation", ""))
            lines.append([title(source), str(len(scores)), _mean(scores), theirs])
    return _markdown(["Model", "Seeds", "F1", "Paper"], lines)


def _raw_text(rows: list[Row]) -> str:
    lines = []
    for source, name in FROM_RAW_TEXT.items():
        if strict := _of_seeds(rows, source, "strict_f1"):
            others = (_of_seeds(rows, source, each) for each in ("dev_f1", "entity_f1", "f1"))
            lines.append([name, str(len(strict)), _mean(strict), *map(_mean, others)])
    header = ["Model", "Seeds", "Strict F1", "On dev", "Entity F1", "F1, entities given"]
    return _markdown(header, lines)


def _of_seeds(rows: list[Row], source: str, metric: str) -> list[float]:
    return [row.value for row in rows if (row.source, row.metric) == (source, metric)]


def _mean(values: list[float]) -> str:
    return f"{fmean(values):.1f}" + (f" \u00b1{stdev(values):.1f}" if values[1:] else "")


@functools.cache
def _training_on_edits() -> str:
    """Set each config that trains on an edit against its plain one, as a study does."""
    jobs, lines = exports_in(REMEDY_JOBS), []
    studies = {
        "semeval_cnn_glove": (
            "SemEval, CNN",
            {"": "plain", "_augmented": "Distractor and Direction"},
        )
    }
    studies |= {plain: (f"FewRel, {model}", ARMS) for plain, model in FEWREL.items()}
    for plain, (model, arms) in studies.items():
        names = [plain + arm for arm in arms]
        found = results_by_corpus(
            Collected([j for j in jobs if j.name in names], [], []), {}, names
        )
        own, *news = map(View, found.values())
        for name, arm in zip(names, arms.values(), strict=True):
            scores = [
                with_range(view.differences()[name][RELATION], "+z.1f")
                if name != plain
                else _cell(view.row(name, RELATION))
                for view in (own, *news)
            ]
            drops = (own.row(name, edit, metrics.EDIT_DROP) for edit in ("Distractor", "Names"))
            lines.append([f"{model}, {arm}", *scores, *[""] * (not news), *map(_cell, drops)])
    return _markdown(["Trained", "F1", "F1 on news", "`Distractor` drop", "`Names` drop"], lines)


def _corpora(rows: list[Row]) -> str:
    mean = means(row for row in rows if row.metric in ("f1", "dev_f1"))
    lines = []
    for source in OTHERS:
        seeds, dev = len(_of_seeds(rows, source, "f1")), mean.get((source, "relation", "dev_f1"))
        lines.append(
            [title(source), str(seeds), _cell(dev), with_range(mean[source, "relation", "f1"])]
        )
    return _markdown(["Model", "Seeds", "Dev", "Test"], lines)


def _cell(row: Row | None) -> str:
    return f"{row.value:z.1f}" if row else ""


def _probes(rows: list[Row], embedding: str) -> str:
    accuracies = defaultdict(list)
    for row in rows:
        if row.metric == "accuracy" and row.source in MODELS and MODELS[row.source][1] == embedding:
            accuracies[row.source, row.task].append(row.value)
    sources, tasks = map(dict.fromkeys, zip(*accuracies, strict=True))

    def cell(source: str, task: str) -> str:
        ours, theirs = _mean(accuracies[source, task]), paper(source).get(task)
        return f"{ours} ({theirs})" if theirs else ours

    return _markdown(
        [EMBEDDINGS[embedding], *(ENCODERS[MODELS[s][0]] + variant(s) for s in sources)],
        ([task, *(cell(source, task) for source in sources)] for task in tasks),
    )


def _markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *lines))
