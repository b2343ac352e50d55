"""Reads a file of answers into columns: JSON, a workbook, a table, or one answer a line."""

import ast
import csv
import io
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from probing.results import RELATION
from probing.sources.label_names import LabelNames, without_zero_fraction
from relex.corpus.formats import containers
from relex.corpus.formats.base import json_records
from relex.corpus.formats.fields import plain_name
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.table import SEPARATORS, Row, delimited_rows, likeliest_header
from relex.errors import RelexError, brief

PROBABILITIES = "probabilities"
# A row that has one of these names is a header.
_USUAL_NAMES = {
    *("id", "example_id", "label", "labels", "relation", "gold", "answer", PROBABILITIES),
    *("predicted", "prediction", "predictions", "pred", "preds", "y_pred", "predicted_label"),
}
_ROWS_SEARCHED = 200
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[-\d"\[\]{]|\[\s*(null|NaN|true|false))')
_SPACE = " "


@dataclass(frozen=True)
class Table:
    """A cell is "" if it is empty, and None if its record lacks the field.

    The columns of a file without a header are called 1, 2 and so on.
    """

    columns: dict[str, list[Any]]
    # Each row's position in words, such as "row 7".
    places: list[str]
    has_header: bool = True

    def __len__(self) -> int:
        return len(self.places)

    def texts(self, column: str) -> list[str]:
        return self._texts[column]

    @cached_property
    def _texts(self) -> dict[str, list[str]]:
        return {name: list(map(cell_text, cells)) for name, cells in self.columns.items()}

    def holds_numbers(self, column: str) -> bool:
        texts = self.texts(column)
        return 2 * sum(map(is_number, texts)) > sum(map(bool, texts))

    def holds_scores(self, column: str) -> bool:
        return any(map(is_fraction, self.texts(column))) and self.holds_numbers(column)

    def is_blank(self, row: int) -> bool:
        return all(cells[row] in ("", None) for cells in self.columns.values())

    def without(self, names: Collection[str]) -> "Table":
        kept = {name: cells for name, cells in self.columns.items() if name not in names}
        return Table(kept, self.places, self.has_header)

    def find(self, name: str) -> str | None:
        """Return the column that a user means, who may spell it in another way."""
        alike = (each for each in self.columns if plain_name(each) == plain_name(name))
        return name if name in self.columns else next(alike, None)

    @property
    def listing(self) -> str:
        """Return a sentence that lists the columns, with a sample cell if they have no names."""
        if self.has_header:
            return f"Its columns are {', '.join(brief(name, 40) for name in self.columns)}."
        shown = {name: next(filter(None, self.texts(name)[::-1]), "") for name in self.columns}
        listed = ", ".join(f"{name} (such as {brief(cell, 30)})" for name, cell in shown.items())
        return f"It has no header, so its columns are called {listed}."


def cell_text(cell: Any) -> str:
    return "" if cell is None else without_zero_fraction(str(cell).strip())


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_fraction(text: str) -> bool:
    return is_number(text) and not without_zero_fraction(text).lstrip("+-").isdecimal()


@dataclass(frozen=True)
class TableReader:
    """Tells a header from the data, and one separator from another, by what the cells hold."""

    names: LabelNames
    is_id: Callable[[str], bool]
    # The columns that --fields names.
    wanted: Collection[str] = ()

    def read(self, path: Path) -> list[Table]:
        """Return the file's table, or one for each sheet of a workbook that holds answers."""
        if zipfile.is_zipfile(path):
            sheets = containers.sheets(path.read_bytes(), Counter()).values()
            filled = [rows for rows in sheets if any(map(self._is_data, rows[:_ROWS_SEARCHED]))]
            return [self._of_rows(rows) for rows in filled or [[]]]
        found = containers.contents(path, "utf-8-sig", ReadSettings(), Counter())
        if not isinstance(found, str):
            return [_of_records(found)]
        if _JSON_START.match(found):
            return [_of_records(self._json_records(found))]
        text = found.removesuffix("\n")
        if separator := self._separator(text):
            return [self._of_rows(list(self._rows(text, separator)), separator)]
        return [self._of_rows([[reply.strip(" \t,;|").strip('"')] for reply in _replies(text)])]

    def _json_records(self, text: str) -> list[tuple[str, Any]]:
        """Return the JSON records. One object may also map ids to answers, or columns to cells."""
        records = list(json_records(text))
        if len(records) != 1 or not isinstance(only := records[0][1], dict):
            return records
        parts = {name: each for name, each in only.items() if isinstance(each, dict | list)}
        longest = max(map(len, parts.values()), default=0)
        has_names = any(map(self._is_name, only))
        if any(map(self.is_id, only)) or (len(only) >= longest and not has_names):
            return _keyed("id", {key: self._fields(each) for key, each in only.items()})
        for name in only.keys() - parts.keys():
            if self._is_name(name) or (isinstance(only[name], str) and self.is_id(only[name])):
                return records  # the file has one record
        # A much shorter part holds facts about the whole, such as the settings or the label names.
        return self._of_columns({n: each for n, each in parts.items() if 2 * len(each) > longest})

    def _of_columns(self, columns: dict[str, Any]) -> list[tuple[str, Any]]:
        """Join lists by their order, or maps by their keys, which become a column too."""
        lists = [each for each in columns.values() if isinstance(each, list)]
        if lists and (len(lists) < len(columns) or len(set(map(len, lists))) > 1):
            sizes = ", ".join(f"{brief(name)} has {len(each):,}" for name, each in columns.items())
            raise RelexError(
                f"its parts do not form one table: {sizes}. Give lists of one length, or only maps "
                "from ids."
            )
        rows: dict[Any, dict[str, Any]] = defaultdict(dict)
        for name, cells in columns.items():
            for key, cell in enumerate(cells, start=1) if lists else cells.items():
                rows[key] |= self._cells(
                    name, cell, is_alone=len(columns) == 1, in_list=bool(lists)
                )
        if lists:
            return [(f"record {number}", row) for number, row in rows.items()]
        # pandas writes a column as a map from its row numbers, which may look like ids.
        return _keyed("index" if all(map(is_number, rows)) else "id", rows)

    def _cells(self, column: str, value: Any, *, is_alone: bool, in_list: bool) -> dict[str, Any]:
        """Return what one value adds to its row. A record adds a cell for each of its fields."""
        if is_alone and in_list and isinstance(value, dict):
            return value
        if is_alone and not in_list and isinstance(value, dict | list):
            return self._fields(value)
        if self._is_record(value):  # another column's records may have the same fields
            return {f"{column}.{field}": each for field, each in value.items()}
        return {column: value}

    def _is_record(self, cell: Any) -> bool:
        return isinstance(cell, dict) and any(map(self._is_name, cell))

    def _fields(self, answer: Any) -> dict[str, Any]:
        if self._is_record(answer):
            return answer
        return {PROBABILITIES if isinstance(answer, dict | list) else "label": answer}

    def _separator(self, text: str) -> str | None:
        """Choose one separator for the whole file, so that a reply of two words is never cut."""
        shares: dict[str, float] = {}
        for separator in (*SEPARATORS, _SPACE):
            cut = self._rows(text, separator, _ROWS_SEARCHED)
            rows = [row for row in cut if isinstance(row, list) and any(row)]
            if 2 * sum(self._is_cut(row, separator) for row in rows) > len(rows):
                cells = [cell for row in rows for cell in row if cell]
                shares[separator] = sum(map(self._is_understood, cells)) / len(cells)
            if separator == SEPARATORS[-1] and any(shares.values()):
                break  # a space parts the columns only where nothing else does
        return max(shares, key=shares.__getitem__, default=None)

    def _is_cut(self, row: list[str], separator: str) -> bool:
        """Tell whether the separator cuts the line into cells.

        A space does so only if the line begins with an id, or with a label before a score.
        """
        if separator != _SPACE or len(row) < 2:
            return len(row) > 1
        return self._is_understood(row[-1] if self.names.knows(row[0]) else row[0])

    def _is_understood(self, cell: str) -> bool:
        return is_number(cell) or self.is_id(cell) or self.names.knows(cell) or self._is_name(cell)

    def _rows(self, text: str, separator: str, limit: int | None = None) -> Iterator[Row]:
        if separator == _SPACE:
            lines = text.split("\n")[:limit]
            rows: Iterable[Row] = ([w.strip('"') for w in x.split()] for x in lines)
        else:
            rows = delimited_rows(text, separator, limit)
        for row in rows:
            if isinstance(row, RelexError):
                yield row
            else:
                yield [cell.strip() for cell in self._with_whole_labels(row, separator)]

    def _with_whole_labels(self, row: list[str], separator: str) -> Iterator[str]:
        """Rejoin labels that the separator cut. Scripts do not quote `Cause-Effect(e1,e2)`."""
        start = 0
        while start < len(row):
            ends = range(min(start + self.names.most_words, len(row)), start + 1, -1)
            whole = (end for end in ends if self._is_one_label(row[start:end], separator))
            end = next(whole, start + 1)
            yield separator.join(row[start:end])
            start = end

    def _is_one_label(self, cells: list[str], separator: str) -> bool:
        joined = separator.join(cells).strip()
        if joined.count(" ") > self.names.most_words or is_number(joined):
            return False
        if not all(cell.strip() and not is_fraction(cell) for cell in cells):
            return False
        return self.names.is_label(joined) or bool(re.fullmatch(r"[\w-]+\(\w+, ?\w+\)", joined))

    def _of_rows(self, given: Sequence[Row], separator: str = _SPACE) -> Table:
        rows = []
        for row in given:
            if isinstance(row, RelexError):
                raise row
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            rows.append(cells)
        widths = Counter(len(row) for row in rows if row)
        width = max(widths, key=lambda each: (widths[each], each), default=1)
        start = self._header_row(rows[:_ROWS_SEARCHED], width)
        header = [str(at + 1) for at in range(width)] if start is None else rows[start]
        names = [name or f"unnamed{number}" for number, name in enumerate(header, start=1)]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise RelexError(f"two columns are called {brief(twice[0])}. Rename one.")
        records: list[tuple[str, Any]] = []
        for at, row in enumerate(rows):
            if start is not None and (at <= start or row == header):
                continue
            if len(row) > len(names):
                # What follows a lone id is one reply, whatever it holds.
                if start is not None or width > 2 or (width == 2 and self.names.knows(row[0])):
                    raise RelexError(
                        f"row {at + 1} has more cells than the others: {brief(row)}. Put a cell "
                        "that holds the separator in double quotes."
                    )
                row = [*row[: width - 1], separator.join(row[width - 1 :])]
            values = [*map(_value, row), *[""] * (len(names) - len(row))]
            records.append((f"row {at + 1}", dict(zip(names, values, strict=True))))
        table = _of_records(records)
        return Table(table.columns, table.places, has_header=start is not None)

    def _header_row(self, rows: list[list[str]], width: int) -> int | None:
        """Find the row with the most usual names, or else the full row of words above the data."""
        first = next((at for at, row in enumerate(rows) if self._is_data(row)), None)
        above = rows[:first]
        names = {at: sum(map(self._is_name, row)) for at, row in enumerate(rows)}
        # A reply may be the word "relation", but a header has several names or tops the data.
        ranks = {
            at: count
            for at, count in names.items()
            if len(rows[at]) >= width and (count > 1 or at <= len(above))
        }
        if (at := likeliest_header(ranks, first)) is not None:
            return at
        if len(above) + 1 < len(rows) and self._heads_numbers(*rows[first:][:2]):
            return first
        is_full = {
            at: len(row) >= max(width, 2) and all(row[1:]) and not any(map(is_number, row))
            for at, row in enumerate(above)
        }
        return likeliest_header(is_full, first)

    def _is_name(self, cell: str) -> bool:
        name = plain_name(cell)
        is_known = name in _USUAL_NAMES or name in map(plain_name, self.wanted)
        return is_known and not (name.isdecimal() or self.names.knows(cell))

    def _is_data(self, row: list[str]) -> bool:
        filled = [cell.strip() for cell in row if cell.strip()]
        if any(self.names.knows(cell) or self.is_id(cell) for cell in filled):
            return True
        return bool(filled) and all(map(is_number, filled))

    def _heads_numbers(self, row: list[str], below: list[str]) -> bool:
        """Tell whether the row names columns of probabilities, or numbers them as pandas does."""
        named = [cell for cell in row if self.names.is_label(cell) and not is_number(cell)]
        if len(named) > 1 and sum(map(is_number, below)) >= len(named):
            return not any(map(is_number, row))
        if row[:2] == ["", "0"]:
            return True
        steps = pairwise(cell for cell in row if cell.isdecimal())
        is_counted = "0" in row and all(int(b) == int(a) + 1 for a, b in steps)
        return is_counted and sum(map(is_fraction, below)) > 1 and not any(map(is_fraction, row))


def _keyed(column: str, rows: dict[str, dict[str, Any]]) -> list[tuple[str, Any]]:
    return [(f"{column} {brief(key)}", {column: key} | row) for key, row in rows.items()]


def _replies(text: str) -> list[str]:
    """Return the replies, one a line. A reply in quotes, as in CSV, may span several lines."""
    try:
        return [",".join(row) for row in csv.reader(io.StringIO(f"{text}\n"), strict=True)]
    except csv.Error:  # a quote that belongs to a reply
        return text.split("\n")


def _value(cell: str) -> Any:
    """Parse a cell that holds a list or a dictionary. Return any other cell unchanged."""
    if cell[:1] + cell[-1:] in ("[]", "{}", "()"):
        # NumPy writes the numbers of an array without commas.
        if all(map(is_number, words := cell[1:-1].replace(",", " ").split())) and words:
            return [float(word) for word in words]
        try:
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(cell)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return cell
        if isinstance(value, list | tuple | dict):
            return list(value) if isinstance(value, tuple) else value
    return cell


def _of_records(given: Iterable[tuple[str, Any]]) -> Table:
    places, records, has_header = [], [], False
    for place, record in given:
        if isinstance(record, RelexError):
            raise record
        if isinstance(record, dict):
            has_header = True
        else:
            cells = record if isinstance(record, list) else [record]
            record = {str(number): cell for number, cell in enumerate(cells, start=1)}
        # relex's own tables of predictions also hold those of the probes.
        if "sentence_id" not in record or record.get("task", RELATION) == RELATION:
            places.append(place)
            records.append({key: "" if cell is None else cell for key, cell in record.items()})
    names = dict.fromkeys(name for record in records for name in record)
    return Table({name: [r.get(name) for r in records] for name in names}, places, has_header)
