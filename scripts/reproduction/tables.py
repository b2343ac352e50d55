"""The tables of docs/results.md."""

import re
from collections.abc import Iterable, Sequence

import remedies
from measured import EMBEDDINGS, ENCODERS, MODELS, OTHERS, SAMPLED, means, paper, title, variant

from probing.results import Row


def filled(page: str, rows: list[Row]) -> str:
    """The page, with a new table after each comment that names one."""
    tables = {"relations": _relations(rows), "edits": _edits(rows), "corpora": _corpora(rows)}
    tables |= {name: _probes(rows, name) for name in ("glove", "bert_uncased", "bert_cased")}
    tables["fixes"] = _markdown(*remedies.semeval_table())
    tables["fewrel"] = _markdown(*remedies.fewrel_table())
    return re.sub(
        r"<!-- table: (\w+) -->\n(?:\|.*\n)*",
        lambda found: f"<!-- table: {found[1]} -->\n{tables[found[1]]}",
        page,
    )


def _relations(rows: list[Row]) -> str:
    lines, mean = [], means(row for row in rows if row.metric == "f1")
    for source in MODELS:
        shown = [row for row in rows if (row.source, row.metric) == (source, "f1")]
        if len(shown) > 1:
            shown.append(mean[source, "relation", "f1"])
        lines += [
            [
                title(source),
                str(row.seed or "mean"),
                f"{row.value:.1f}",
                f"{row.low:.1f} to {row.high:.1f}",
                str(paper(source).get("relation", "")),
            ]
            for row in shown
        ]
    return _markdown(["Model", "Seed", "F1", "95% interval", "Paper"], lines)


_EDITS = ("Context", "Between", "Outside", "WordOrder", "Names", "NewNames", "Distractor")


def _edits(rows: list[Row]) -> str:
    mean = means(row for row in rows if row.metric in ("edit_drop", "shortcut_f1"))
    sources = [s for s in MODELS | OTHERS if (s, "NewNames", "edit_drop") in mean]
    return _markdown(
        ["Points of F1 lost to", *_EDITS],
        ([title(s), *(_cell(mean.get((s, e, "edit_drop"))) for e in _EDITS)] for s in sources),
    )


def _corpora(rows: list[Row]) -> str:
    mean = means(row for row in rows if row.metric in ("f1", "dev_f1", "shortcut_f1"))
    lines = []
    for source in (
        name for name in OTHERS if name not in SAMPLED and (name, "relation", "f1") in mean
    ):
        f1, seeds = mean[source, "relation", "f1"], {r.seed for r in rows if r.source == source}
        others = (("relation", "dev_f1"), ("Names", "shortcut_f1"), ("Types", "shortcut_f1"))
        dev, names, types = (_cell(mean.get((source, *key))) for key in others)
        interval = f"{f1.low:.1f} to {f1.high:.1f}"
        lines.append([title(source), str(len(seeds)), dev, _cell(f1), interval, names, types])
    header = ["Model", "Seeds", "Dev", "Test", "95% interval", "Names alone", "Types alone"]
    return _markdown(header, lines)


def _cell(row: Row | None) -> str:
    return f"{row.value:z.1f}" if row else ""


def _probes(rows: list[Row], embedding: str) -> str:
    mean = means(row for row in rows if row.metric == "accuracy")
    sources = [
        s
        for s in dict.fromkeys(key[0] for key in mean)
        if s in MODELS and MODELS[s][1] == embedding
    ]

    def cell(source: str, task: str) -> str:
        ours, theirs = mean[source, task, "accuracy"].value, paper(source).get(task)
        return f"{ours:.1f} ({theirs})" if theirs else f"{ours:.1f}"

    return _markdown(
        [EMBEDDINGS[embedding], *(ENCODERS[MODELS[s][0]] + variant(s) for s in sources)],
        (
            [task, *(cell(source, task) for source in sources)]
            for task in dict.fromkeys(key[1] for key in mean if key[0] in sources)
        ),
    )


def _markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *lines))
