"""Lays out the tables of a study and of a paper, as text, Markdown and LaTeX."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from tabulate import tabulate

from probing.report.view import View
from probing.results import ResultSet, Row, metrics

# This first line marks a file as one that relex may replace.
LATEX_HEADER = "% Written by relex."
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\u2020": r"\dag{}",
    "\u00b1": r"$\pm$",
}


class TextTable(NamedTuple):
    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]

    def as_text(self) -> str:
        sides = ["left", *("right" for _ in self.header[1:])]
        body = tabulate(self.rows, self.header, "plain", colalign=sides, disable_numparse=True)
        return f"{self.caption}\n\n{body}"


def with_interval(value: float, low: float | None, high: float | None) -> str:
    return f"{value:z.1f}" + ("" if low is None or high is None else f" [{low:z.1f}, {high:z.1f}]")


def study_tables(results: ResultSet) -> Iterator[TextTable]:
    if results.transfer:
        yield _transfer(results)
    if results.trials:
        yield _sweep(results)


def markdown_table(view: View) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))

    header, *body = (f"| {' | '.join(map(escape, row))} |" for row in _paper_layout(view))
    rule = "|---|" + "---:|" * len(view.columns)
    return "\n".join([header, rule, *body, "", escape(_notes(view)), ""])


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def main_table(view: View) -> TextTable:
    header, *rows = _paper_layout(view)
    return TextTable("main", _notes(view), header, rows)


def latex_table(table: TextTable) -> str:
    def cell(text: str) -> str:
        if figures := re.fullmatch(r"(-?[\d.]+) (\[[-\d., ]+\])", text):
            value, interval = figures.groups()
            return rf"${value}$ {{\scriptsize ${interval}$}}"
        return latex_text(text)

    header, *body = (" & ".join(map(cell, row)) + r" \\" for row in (table.header, *table.rows))
    return "\n".join(
        [
            rf"{LATEX_HEADER} Needs \usepackage{{booktabs,graphicx}}.",
            *(r"\begin{table*}", r"\centering"),
            r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"),
            rf"\caption{{{latex_text(table.caption)}}}",
            *(rf"\label{{tab:{table.name}}}", r"\end{table*}", ""),
        ]
    )


def _transfer(results: ResultSet) -> TextTable:
    cells = {(each.source, each.tested_on): each for each in results.transfer}
    homes = {each.source: each.trained_on for each in results.transfer}
    tested = [corpus for _, corpus in cells]
    corpora = [each for each in dict.fromkeys([*homes.values(), *tested]) if each in tested]
    rows = []
    for source, home in homes.items():
        found = (cells.get((source, corpus)) for corpus in corpora)
        rows.append(
            [source, home, *(with_interval(c.f1, c.low, c.high) if c else "" for c in found)]
        )
    caption = "F1 of each model on each corpus's test split, by that corpus's own score."
    return TextTable("transfer", caption, ["Model", "Trained on", *corpora], rows)


def _sweep(results: ResultSet) -> TextTable:
    rows = [
        [
            trial.config,
            ", ".join(f"{key} = {json.dumps(value)}" for key, value in trial.settings.items()),
            str(trial.seeds),
            f"{trial.dev_f1:.1f}",
            "tested" if trial.is_chosen else "",
        ]
        for trial in sorted(results.trials, key=lambda each: (each.config, -each.dev_f1))
    ]
    caption = "F1 on dev for each setting. Only the best of a config is tested."
    return TextTable("sweep", caption, ["Config", "Setting", "Seeds", "Dev F1", ""], rows)


def value_of(row: Row | None) -> str:
    return f"{row.value:.1f}" if row else ""


def _paper_layout(view: View) -> list[list[str]]:
    """Return a row for each source, with the paper's figures under it.

    In a study, each score has its standard deviation over the seeds.
    """
    table = [["", *map(view.heading, view.columns)]]
    for source, facts in view.sources.items():
        cells = []
        for task in view.columns:
            score, spread = value_of(view.row(source, task)), view.spread(source, task)
            cells.append(f"{score} \u00b1{spread.value:.1f}" if spread else score)
        table.append([view.title(source), *cells])
        if paper := facts.paper:
            figures = [f"{paper[task]:.1f}" if task in paper else "" for task in view.columns]
            table.append([f"{source} (paper)", *figures])
    return table


def _notes(view: View) -> str:
    notes = [view.caption()]
    if any(map(view.has, metrics.SPREADS.values())):
        notes.append("\u00b1 is the standard deviation over training seeds.")
    return " ".join([*notes, *view.footnotes()])
