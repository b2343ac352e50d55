"""CSV or TSV as a spreadsheet saves it, with `<e1>` and `<e2>` in one column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from relex.corpus.example import Example
from relex.corpus.formats.base import FORMATS, Format, Record, is_json, register
from relex.corpus.formats.tagged import TEXT_KEYS
from relex.corpus.formats.text import TAG
from relex.corpus.formats.values import LABEL_KEYS
from relex.errors import RelexError, brief

_LABEL_COLUMNS = (*LABEL_KEYS, "relation_type", "relation_label", "class")
_ROWS_SEARCHED = 50
_SURPLUS = "\0surplus"


class _Layout(NamedTuple):
    separator: str
    header_row: int
    columns: list[str]


@register("table")
class Table(Format):
    def recognises(self, text: str) -> bool:
        return (
            not is_json(text) and bool(TAG.search(text)) and not FORMATS["semeval"].recognises(text)
        )

    def records(self, text: str) -> Iterator[tuple[str, Record]]:
        separator, header_row, columns = _layout(text)
        rows = _rows(text, separator)
        header = next(islice(rows, header_row, None))
        for number, cells in enumerate(rows, start=header_row + 2):
            if any(cells) and cells != header:  # joined exports repeat the header
                record: Record = {k: v for k, v in zip(columns, cells, strict=False) if k and v}
                if any(cells[len(columns) :]):
                    record[_SURPLUS] = separator
                yield f"row {number}", record

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        if _SURPLUS in record:
            raise RelexError(
                "the row has more cells than the header. "
                f"Put text that holds {record[_SURPLUS]!r} in double quotes."
            )
        yield from FORMATS["tagged"].examples(record, notes)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text)
    if separator == "\t" and not _is_quoted_soundly(text):
        reader = csv.reader(lines, delimiter=separator, quoting=csv.QUOTE_NONE)
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise RelexError(f"line {reader.line_num}: {error}. Is a quote left open?") from None


def _is_quoted_soundly(text: str) -> bool:
    """Spreadsheets quote the cells of a TSV; scripts write a sentence's quotes as they are."""
    try:
        for _ in csv.reader(io.StringIO(text), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True


def _layout(text: str) -> _Layout:
    """The header is the last row above the sentences that names a label column."""
    for separator in "\t,;|":
        rows = list(islice(_rows(text[:100_000], separator), _ROWS_SEARCHED))
        for index, row in reversed(list(enumerate(rows))):
            columns = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in row]
            below = rows[index + 1 :]
            if len(columns) > 1 and set(columns) & set(_LABEL_COLUMNS) and _heads(rows, index):
                return _Layout(separator, index, _standard_names(columns, below))
    raise RelexError(
        "no header row names the label column. Put a row such as 'text,label' above the "
        f"sentences; the label column may be called {', '.join(_LABEL_COLUMNS)}."
    )


def _heads(rows: list[list[str]], index: int) -> bool:
    """Whether no sentence comes before this row. A title may mention the tags, in one cell."""
    above = [row for row in rows[:index] if sum(map(bool, row)) > 1]
    return not any(_is_tagged(cell) for row in [*above, rows[index]] for cell in row)


def _is_tagged(cell: str) -> bool:
    return len(TAG.findall(cell)) > 2


def _standard_names(columns: list[str], rows: list[list[str]]) -> list[str]:
    if repeated := [name for name, count in Counter(columns).items() if name and count > 1]:
        raise RelexError(f"two columns are called {brief(repeated[0])}. Rename one.")
    labels = [name for name in _LABEL_COLUMNS if name in columns]
    if len(labels) > 1:
        raise RelexError(f"both {labels[0]!r} and {labels[1]!r} could hold the label. Rename one.")
    tagged = Counter(
        index for row in rows for index, cell in enumerate(row[: len(columns)]) if _is_tagged(cell)
    )
    named = [index for index in tagged if columns[index] in TEXT_KEYS]
    if not tagged:
        raise RelexError("no column below the header has sentences marked with <e1> and <e2>.")
    text_column = named[0] if named else tagged.most_common(1)[0][0]
    renamed = {labels[0]: "label"} | {name: f"{name}_" for name in TEXT_KEYS}
    return [
        "text" if index == text_column else renamed.get(name, name)
        for index, name in enumerate(columns)
    ]
