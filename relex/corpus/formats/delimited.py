"""From CSV or TSV text to rows, with no row lost to a stray quote."""

import csv
from collections.abc import Iterator
from itertools import islice

from relex.errors import RelexError
from relex.text.marked import markers_in

SEPARATORS = "\t,;|"

Row = list[str] | RelexError


def rows(text: str, separator: str, limit: int | None = None) -> Iterator[Row]:
    """A row whose quote would swallow the next ones comes as an error."""
    lines = text.split("\n")
    # Spreadsheets quote the cells of a TSV; scripts write a sentence's quotes as they are.
    if separator == "\t" and not ('"' in text and _is_quoted_soundly(lines)):
        return islice((line.split("\t") for line in lines), limit)
    return islice(_quoted_rows(lines, separator), limit)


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
    """Whether these lines are rows of their own, rather than one with line breaks in a cell."""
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
