"""Tables as spreadsheets and scripts save them: finding the header, and making records of rows."""

import ast
import json
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from relex.corpus.formats import delimited
from relex.corpus.formats.base import FORMATS, GENERAL, Format, Record, is_json, register
from relex.corpus.formats.delimited import Row
from relex.corpus.formats.fields import LABEL_NAMES, plain_name, roles_among, usual_names
from relex.corpus.formats.settings import Settings
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.marked import markers_in

ROWS_SEARCHED = 50
_MAX_LITERAL = 200_000
# What a spreadsheet shows, and saves, for a formula that failed.
_FAILED = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}


class Header(NamedTuple):
    """`row` is -1 in a table without one. A header that names a label is the `surest`."""

    row: int
    columns: list[str]
    surest: bool = False


@register("table")
class Table(Format):
    """Its records may have any layout; the reader finds which."""

    rank = GENERAL

    def recognises(self, text: str) -> bool:
        return not is_json(text) and _layout(text, self.settings) is not None

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        layout = _layout(text, self.settings)
        if layout is None:
            raise RelexError("not a table: no row has several cells.")
        separator, header = layout
        return table_records(delimited.rows(text, separator), header, self.settings, separator)

    def examples(self, record: Any, notes: Counter[str]) -> Iterable[Example]:
        if isinstance(record, RelexError):
            raise record
        return FORMATS["tagged"].using(self.settings).examples(record, notes)


def table_records(
    rows: Iterable[Row], header: Header, settings: Settings, separator: str = ""
) -> Iterator[tuple[str, Record | RelexError]]:
    columns = _checked(header.columns, settings)
    roles = roles_among(tuple(columns))
    # Offsets count a sentence's leading spaces too, and a sentence may look like a list.
    prose = {*roles.keys["text"], *roles.keys["label"]}
    prose |= {_column_name(settings.fields.get(role, "")) for role in ("text", "label")}
    places = {key for parts in roles.parts for key, _ in parts}
    has_pairs = all(roles.parts) or bool(settings.fields)
    read = {*prose, *places, *roles.keys["tokens"], *roles.keys["split"]}
    read |= {key for keys in roles.type_keys for key in keys}
    read |= set(map(_column_name, settings.fields.values()))
    checked = [at for at, name in enumerate(columns) if name and name in read]
    texts = {*roles.keys["text"], _column_name(settings.fields.get("text", ""))}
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
    return all(_column_name(cell) == name for cell, name in names)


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


def _column_name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())


def _layout(text: str, settings: Settings) -> tuple[str, Header] | None:
    found = []
    for separator in delimited.SEPARATORS:
        start = text[:100_000].lstrip("\n")
        rows = list(delimited.rows(start, separator, ROWS_SEARCHED))
        if header := find_header(rows, settings):
            blank = len(text[:100_000]) - len(start)
            header = header._replace(row=header.row + blank if header.row >= 0 else -1)
            if header.surest:
                return separator, header
            full = sum(isinstance(row, list) and len(row) >= len(header.columns) for row in rows)
            found.append((full, separator, header))
    return max(found, key=lambda each: each[0])[1:] if found else None


def find_header(given: list[Row], settings: Settings) -> Header | None:
    """The last row above the sentences that names a label column, or else the first wide one."""
    rows = [row if isinstance(row, list) else [] for row in given]
    wide = [at for at, row in enumerate(rows) if sum(bool(cell.strip()) for cell in row) > 1]
    if not wide:
        return None
    marked = [at for at in wide if any(markers_in(cell, settings.markers) for cell in rows[at])]
    above = [at for at in wide if not marked or at < marked[0]]
    labels = {*usual_names("label"), plain_name(settings.fields.get("label", "label"))}
    naming = [at for at in above if labels & set(map(plain_name, rows[at]))]
    if naming:
        at = naming[-1] if marked else max(naming, key=lambda at: _roles_named(rows[at]))
        return Header(at, list(map(_column_name, rows[at])), surest=True)
    width = Counter(len(rows[at]) for at in marked or wide).most_common(1)[0][0]
    if full := [at for at in above if sum(bool(cell.strip()) for cell in rows[at]) >= width - 1]:
        at = full[-1] if marked else full[0]
        if not (marked and _is_like_its_column(rows[at], [rows[each] for each in marked])):
            return Header(at, list(map(_column_name, rows[at])))
    if not marked:
        return None
    return Header(-1, _bare_columns([rows[at] for at in marked], width, settings))


def _roles_named(row: list[str]) -> int:
    roles = roles_among(tuple(row))
    return sum(map(bool, roles.keys.values())) + sum(map(len, roles.parts))


def _is_like_its_column(row: list[str], below: list[list[str]]) -> bool:
    """A first example that lacks its markers is no header: its label comes again."""
    return any(
        cell.strip() and [cell] == other[at : at + 1]
        for at, cell in enumerate(row)
        for other in below
    )


def _bare_columns(rows: list[list[str]], width: int, settings: Settings) -> list[str]:
    """Columns are called 1, 2 and so on, but for the sentence, and an evident label and id."""
    cells = [[row[at].strip() for row in rows if at < len(row)] for at in range(width)]
    columns = [str(at + 1) for at in range(width)]
    marks = [sum(bool(markers_in(cell, settings.markers)) for cell in each) for each in cells]
    text = marks.index(max(marks))
    rest = [at for at in range(width) if at != text and any(cells[at])]
    found = {text: "text"}
    unique = [at for at in rest if len(set(cells[at])) == len(cells[at])]
    if len(rest) > 1 and unique and (unique[0] == 0 or len(unique) == 1):
        found[unique[0]] = "id"
        rest.remove(unique[0])
    if len(rest) == 1:
        found[rest[0]] = "label"
    named = set(settings.fields.values())
    return [
        name if name in named or found.get(at) in settings.fields else found.get(at, name)
        for at, name in enumerate(columns)
    ]


def _checked(columns: list[str], settings: Settings) -> list[str]:
    if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise RelexError(f"two columns are called {brief(repeated[0])}. Rename one.")
    labels = [name for name in LABEL_NAMES if name in columns]
    if len(labels) > 1 and "label" not in settings.fields:
        raise RelexError(
            f"both {labels[0]!r} and {labels[1]!r} could hold the label. Name one, as in "
            f"--fields label={labels[0]}."
        )
    return columns
