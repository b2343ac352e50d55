"""results.json, which holds everything, and the CSV files drawn from it."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from probing.verdicts import Row, decide
from relex.errors import RelexError
from relex.files import atomic_path, check_format_version, read_json, write_json

FORMAT_VERSION = 1
COLUMNS = ("source", "seed", "layer", "task", "metric", "versus", "value", "low", "high", "n")
_OUTPUTS = ("results.json", "results.csv", "report.html", "table.md", "table.tex", "figures")

Results = dict[str, Any]


def headline_rows(results: Results) -> list[Row]:
    """Each source's rows at its last layer; in a study, the means over seeds."""
    sources = results["sources"]
    return [
        row
        for row in results["rows"]
        if row["layer"] == sources[row["source"]]["layers"][-1]
        and row["seed"] == sources[row["source"]]["seed"]
    ]


def check_output(folder: Path) -> None:
    """Refuse a folder in which we would replace files that are not ours."""
    taken = [name for name in _OUTPUTS if (folder / name).exists()]
    if folder.is_file():
        raise RelexError(f"{folder} is a file. Give -o a folder.")
    if "results.json" in taken:
        load(folder / "results.json")
    elif taken:
        raise RelexError(
            f"{folder} holds a {taken[0]} that relex did not write. Choose another -o."
        )


def save(results: Results, folder: Path) -> None:
    has_intervals = "intervals" in results["settings"]["analyses"]
    results["verdicts"] = decide(headline_rows(results)) if has_intervals else []
    write_json(folder / "results.json", {"format_version": FORMAT_VERSION, **results})
    write_csv(
        folder / "results.csv", COLUMNS, ([row[c] for c in COLUMNS] for row in results["rows"])
    )


def load(path: Path) -> Results:
    results = read_json(path)
    if not isinstance(results, dict) or "rows" not in results:
        raise RelexError(f"{path} is not the results.json of `allennlp probe`.")
    check_format_version(results.get("format_version"), FORMAT_VERSION, path)
    return results


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell
