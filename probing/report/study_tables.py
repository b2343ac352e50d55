"""Small tables that the terminal, the page and LaTeX share."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from tabulate import tabulate

from probing.results import ResultSet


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


def _transfer(results: ResultSet) -> TextTable:
    cells = {(each.source, each.tested_on): each for each in results.transfer}
    homes = {each.source: each.trained_on for each in results.transfer}
    corpora = list(dict.fromkeys([*homes.values(), *(corpus for _, corpus in cells)]))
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
