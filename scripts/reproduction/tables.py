"""The tables of docs/results.md."""

import re
from collections.abc import Iterable, Sequence

from measured import EMBEDDINGS, ENCODERS, MODELS, means, paper, title

from probing.results import Row


def filled(page: str, rows: list[Row]) -> str:
    """The page, with a new table after each comment that names one."""
    tables = {"relations": _relations(rows)}
    tables |= {embedding: _probes(rows, embedding) for embedding in EMBEDDINGS}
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


def _probes(rows: list[Row], embedding: str) -> str:
    mean = means(row for row in rows if row.metric == "accuracy")
    sources = [s for s in dict.fromkeys(key[0] for key in mean) if MODELS[s][1] == embedding]

    def cell(source: str, task: str) -> str:
        ours, theirs = mean[source, task, "accuracy"].value, paper(source).get(task)
        return f"{ours:.1f} ({theirs})" if theirs else f"{ours:.1f}"

    return _markdown(
        [EMBEDDINGS[embedding], *(ENCODERS[MODELS[source][0]] for source in sources)],
        (
            [task, *(cell(source, task) for source in sources)]
            for task in dict.fromkeys(key[1] for key in mean)
        ),
    )


def _markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, rule, *lines))
