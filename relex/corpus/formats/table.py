"""Tables as spreadsheets and scripts save them: finding the header, and making records of rows."""

import ast
import json
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from relex.corpus.formats import delimited
from relex.corpus.formats.base import FORMATS, GENERAL, Format, Record, is_json, register
from relex.corpus.formats.delimited import Row
from relex.corpus.formats.fields import LABEL_NAMES, roles_among
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.guessing.headers import Header, column_name, find_separator
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.marked import markers_in

_MAX_LITERAL = 200_000
# What a spreadsheet shows, and saves, for a formula that failed.
_FAILED = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}


@register("table")
class Table(Format):
    """Its records may have any layout; the reader finds which."""

    rank = GENERAL

    def recognises(self, text: str) -> bool:
        return not is_json(text) and find_separator(text, self.settings) is not None

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        layout = find_separator(text, self.settings)
        if layout is None:
            raise RelexError("not a table: no row has several cells.")
        separator, header = layout
        return table_records(delimited.rows(text, separator), header, self.settings, separator)

    def examples(self, record: Any, notes: Counter[str]) -> Iterable[Example]:
        if isinstance(record, RelexError):
            raise record
        return FORMATS["tagged"].using(self.settings).examples(record, notes)


def table_records(
    rows: Iterable[Row], header: Header, settings: ReadSettings, separator: str = ""
) -> Iterator[tuple[str, Record | RelexError]]:
    columns = _checked(header.columns, settings)
    roles = roles_among(tuple(columns))
    # Offsets count a sentence's leading spaces too, and a sentence may look like a list.
    prose = {*roles.keys["text"], *roles.keys["label"]}
    prose |= {column_name(settings.fields.get(role, "")) for role in ("text", "label")}
    places = {key for parts in roles.parts for key, _ in parts}
    has_pairs = all(roles.parts) or bool(settings.fields)
    read = {*prose, *places, *roles.keys["tokens"], *roles.keys["split"]}
    read |= {key for keys in roles.type_keys for key in keys}
    read |= set(map(column_name, settings.fields.values()))
    checked = [at for at, name in enumerate(columns) if name and name in read]
    texts = {*roles.keys["text"], column_name(settings.fields.get("text", ""))}
    rows = iter(rows)
    above = list(islice(rows, header.row + 1))
    # As in `id, text, label`, where the spaces belong to the separator.
    is_padded = bool(above) and any(cell != cell.strip() for cell in above[-1])  # type: ignore[union-attr]
    for number, row in enumerate(rows, start=header.row + 2):
        place = f"row {number}"
        if isinstance(row, RelexError):
            yield place, row
        elif any(cell.strip() for cell in row[len(columns) :]):
            remedy = f" Put text that holds {separator!r} in double quotes." if separator else ""
            yield place, RelexError(f"the row has more cells than the header.{remedy}")
        elif failed := [at for at in checked if at < len(row) and row[at].strip() in _FAILED]:
            error = f"{row[failed[0]].strip()}, a formula's error. Correct the formula."
            yield place, RelexError(f"its {columns[failed[0]]!r} is {error}")
        elif not _is_filler(row, header):
            record: Record = {}
            for name, cell in zip(columns, row, strict=False):
                if name and cell.strip():
                    is_data = name not in prose and (has_pairs or name in places or not prose)
                    is_data = is_data or name in roles.keys["tokens"]
                    record[name] = _value(cell.strip()) if is_data else cell.strip()
                    if name in texts and not is_data and (has_pairs or not is_padded):
                        record[name] = cell.rstrip() if is_padded else cell
            yield place, record


def _is_filler(row: list[str], header: Header) -> bool:
    """An empty row; the header again, as in joined exports; or a title above a bare table."""
    cells = [cell for cell in row if cell.strip()]
    if header.row < 0:
        return len(cells) < 2 and not any(map(markers_in, cells))
    if len(cells) != sum(map(bool, header.columns)) or len(cells[-1]) > 100:
        return not cells
    names = zip(row, header.columns, strict=False)
    return all(column_name(cell) == name for cell, name in names)


def _value(cell: str) -> Any:
    """A list or a dictionary as JSON or pandas writes it, or else the text."""
    if cell[0] + cell[-1] in ("[]", "{}", "()") and len(cell) <= _MAX_LITERAL:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = json.loads(cell) if cell[0] == "{" and cell[1] == '"' else None
                value = value or ast.literal_eval(cell)
            if isinstance(value, list | tuple | dict):
                return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    return cell


def _checked(columns: list[str], settings: ReadSettings) -> list[str]:
    if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise RelexError(f"two columns are called {brief(repeated[0])}. Rename one.")
    labels = [name for name in LABEL_NAMES if name in columns]
    if len(labels) > 1 and "label" not in settings.fields:
        raise RelexError(
            f"both {labels[0]!r} and {labels[1]!r} could hold the label. Name one, as in "
            f"--fields label={labels[0]}."
        )
    return columns
