"""Reads tables as spreadsheets and scripts save them, with any separator, title and header."""

import ast
import csv
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from relex.corpus.formats.base import FORMATS, GENERAL, Format, is_json, register
from relex.corpus.formats.fields import LABEL_NAMES, plain_name, roles_among, usual_names
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.markers import markers_in
from relex.text.passages import WholeDocument

SEPARATORS = "\t,;|"

Row = list[str] | RelexError

ROWS_SEARCHED = 50
_CHARACTERS_SEARCHED = 100_000
# A number, or three words or more that end as a sentence does, is no column's name.
_DATA_CELL = re.compile(r"\s*(\d+|(\S+\s+){2,}\S*[.!\u3002])\s*")

_MAX_LITERAL = 200_000
# What a spreadsheet shows, and saves, for a formula that failed.
_FAILED = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}


class Header(NamedTuple):
    """A header has its row's index and the column names. `row` is -1 if the table has none."""

    row: int
    columns: list[str]
    names_a_label: bool = False
    # Whether the table has no header, but has sentences with markers.
    shows_markers: bool = False


@register("table")
class Table(Format):
    """A table's records may have any layout, and the reader finds out which."""

    rank = GENERAL

    def recognises(self, text: str) -> bool:
        return not is_json(text) and find_separator(text, self.settings) is not None

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        layout = find_separator(text, self.settings)
        if layout is None:
            raise RelexError("not a table: no row has several cells.")
        separator, header = layout
        return table_records(delimited_rows(text, separator), header, self.settings, separator)

    def examples(self, record: Any, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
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
    # In a header such as `id, text, label`, the spaces belong to the separator.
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


def delimited_rows(text: str, separator: str, limit: int | None = None) -> Iterator[Row]:
    """Return the rows. One with an open quote, which would swallow later rows, is an error."""
    lines = text.split("\n")
    # Spreadsheets quote the cells of a TSV; scripts write a sentence's quotes as they are.
    if separator == "\t" and not ('"' in text and _is_quoted_soundly(lines)):
        return islice((line.split("\t") for line in lines), limit)
    return islice(_quoted_rows(lines, separator), limit)


def column_name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())


def likeliest_header(ranks: Mapping[int, int], first_example: int | None) -> int | None:
    """Return the row of the highest rank above 0, such as the one with the most known names.

    Of equal rows, the nearest above the first example wins, since a title stands further up. If
    no example is known, or no such row is above it, the first one wins.
    """
    best = [at for at, rank in ranks.items() if rank == max(1, *ranks.values())]
    above = [at for at in best if first_example is not None and at < first_example]
    return max(above) if above else min(best, default=None)


def find_separator(text: str, settings: ReadSettings) -> tuple[str, Header] | None:
    """Return the separator and the header that it gives.

    Take the first one under which a header names a label, or else the one that fills the most rows.
    """
    searched = text[:_CHARACTERS_SEARCHED]
    start = searched.lstrip("\n")
    found = []
    for separator in SEPARATORS:
        rows = list(delimited_rows(start, separator, ROWS_SEARCHED))
        if (header := find_header(rows, settings)) is None:
            continue
        if header.row >= 0:
            header = header._replace(row=header.row + len(searched) - len(start))
        if header.names_a_label:
            return separator, header
        full = sum(isinstance(row, list) and len(row) >= len(header.columns) for row in rows)
        found.append((full, separator, header))
    return max(found, key=lambda each: each[0])[1:] if found else None


def find_header(given: list[Row], settings: ReadSettings) -> Header | None:
    """Find a row that names a label column, or else a full row above the examples.

    If there is neither, make up the column names. Return None if the rows are not a table.
    """
    rows = {at: row for at, row in enumerate(given) if isinstance(row, list) and _filled(row) > 1}
    marked = {at: row for at, row in rows.items() if _has_markers(row, settings)}
    above = {at: row for at, row in rows.items() if not marked or at < min(marked)}
    possible = above if marked else _possible_headers(rows, settings)
    first_example = min(marked, default=None)
    ranks = {at: _rank(row, settings) for at, row in possible.items()}
    if (at := likeliest_header(ranks, first_example)) is not None:
        return Header(at, list(map(column_name, rows[at])), names_a_label=True)
    if not rows:
        return None
    width = Counter(map(len, (marked or rows).values())).most_common(1)[0][0]
    is_full = {at: _filled(row) >= width - 1 for at, row in above.items()}
    at = likeliest_header(is_full, first_example)
    examples = list(marked.values())
    if at is not None and at in possible and not _is_like_its_column(rows[at], examples):
        return Header(at, list(map(column_name, rows[at])))
    if not marked:
        return None if at is None else Header(-1, [str(number + 1) for number in range(width)])
    return Header(-1, _bare_columns(examples, width, settings), shows_markers=True)


def _is_quoted_soundly(lines: list[str]) -> bool:
    return _is_strict(lines, "\t") and not any(
        isinstance(row, RelexError) for row in _quoted_rows(lines, "\t")
    )


def _is_strict(lines: list[str], separator: str) -> bool:
    try:
        for _ in csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True):
            pass
    except csv.Error:
        return False
    return True


def _quoted_rows(lines: list[str], separator: str) -> Iterator[Row]:
    start = 0
    while start < len(lines):
        if '"' not in lines[start]:
            yield lines[start].split(separator)
            start += 1
            continue
        following = (f"{lines[at]}\n" for at in range(start, len(lines)))
        # A space before a quote is padding. Any other may belong to a sentence.
        reader = csv.reader(following, delimiter=separator, skipinitialspace=' "' in lines[start])
        try:
            row: list[str] | None = next(reader)
        except csv.Error:  # a cell past the module's limit of 131,072 characters
            row = None
        taken = lines[start : start + reader.line_num]
        if row is None or _swallows(taken, separator, len(row)):
            yield RelexError(
                f"a quote on line {start + 1} is left open, and would swallow the rows below. "
                "Close it, or remove it."
            )
            start += 1
        else:
            yield row
            start += len(taken)


def _swallows(lines: list[str], separator: str, width: int) -> bool:
    """Tell whether these lines are separate rows, and not one row with line breaks in a cell."""
    filled = [line for line in lines if line.strip()]
    if len(filled) < 2:
        return False
    if not _is_strict(lines, separator):
        return True
    if not all(line.count(separator) >= width - 1 for line in filled):
        return False
    openings = [markers_in(line) for line in filled]
    return width > 3 or separator == "\t" or (all(openings) and _repeats_a_marker(filled))


def _repeats_a_marker(lines: list[str]) -> bool:
    markers = markers_in(lines[0])
    opening = markers.strings[0].partition("{")[0].lower() if markers else ""
    return all(opening in line.lower() for line in lines)


def _possible_headers(rows: dict[int, list[str]], settings: ReadSettings) -> dict[int, list[str]]:
    """Leave out the rows that are examples, in a table whose sentences have no markers."""
    named = {plain_name(name.partition(".")[0]) for name in settings.fields.values()}
    are_numbered = bool(named) and all(map(str.isdecimal, named))

    def may_be_the_header(row: list[str]) -> bool:
        names = [plain_name(cell) for cell in row if cell.strip()]
        roles = roles_among(tuple(names))
        if roles.keys["text"] or roles.keys["tokens"] or all(roles.parts):
            return True
        if any(names == [str(first + at) for at in range(len(names))] for first in (0, 1)):
            return True
        if are_numbered:
            return False
        if named & set(names):
            return True
        others = [other for other in rows.values() if other != row]
        return not (any(map(_DATA_CELL.fullmatch, row)) or _is_like_its_column(row, others))

    return {at: row for at, row in rows.items() if may_be_the_header(row)}


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _has_markers(row: list[str], settings: ReadSettings) -> bool:
    return any(markers_in(cell, settings.markers) for cell in row)


def _rank(row: list[str], settings: ReadSettings) -> int:
    """Return 0 for a row that names no label, and more for each role that it names."""
    labels = {*usual_names("label"), plain_name(settings.fields.get("label", "label"))}
    if not labels & set(map(plain_name, row)):
        return 0
    roles = roles_among(tuple(row))
    return 1 + sum(map(bool, roles.keys.values())) + sum(map(len, roles.parts))


def _is_like_its_column(row: list[str], below: list[list[str]]) -> bool:
    """Tell whether a cell comes again in its column, as a label does and a header does not."""
    return any(
        cell.strip() and [cell] == other[at : at + 1]
        for at, cell in enumerate(row)
        for other in below
    )


def _bare_columns(rows: list[list[str]], width: int, settings: ReadSettings) -> list[str]:
    """Name the columns 1, 2 and so on, except the sentence and an evident label or id."""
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


def _is_filler(row: list[str], header: Header) -> bool:
    """Tell whether a row is empty, repeats the header as joined exports do, or is a title."""
    cells = [cell for cell in row if cell.strip()]
    if header.row < 0:
        return len(cells) < 2 and not any(map(markers_in, cells))
    if len(cells) != sum(map(bool, header.columns)) or len(cells[-1]) > 100:
        return not cells
    names = zip(row, header.columns, strict=False)
    return all(column_name(cell) == name for cell, name in names)


def _value(cell: str) -> Any:
    """Parse a list or a dictionary as JSON or pandas writes it. Return any other cell as text."""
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
