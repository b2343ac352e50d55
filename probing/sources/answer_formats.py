"""Reading a file of answers: JSON, a table, SemEval's `id<TAB>label`, or one label a line."""

import ast
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from probing.results import RELATION
from probing.sources.label_names import LabelNames
from relex.corpus.formats import delimited
from relex.corpus.formats.base import json_records
from relex.corpus.formats.containers import contents
from relex.corpus.formats.fields import plain_name
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.guessing.headers import ROWS_SEARCHED
from relex.errors import RelexError, brief, located

_ID_NAMES = ("id", "example_id")
# Beside a column of predictions, one called "label" holds the gold labels.
_ANSWER_NAMES = (
    *("predicted", "prediction", "predictions", "pred", "preds", "y_pred", "answer"),
    *("predicted_label", "pred_label", "predicted_relation", "pred_relation", "predicted_class"),
    *("label", "relation"),
)
_PROBABILITIES = "probabilities"
_ANSWERS = (*_ANSWER_NAMES, _PROBABILITIES)
# Before a tab, an id may hold spaces and commas.
_ID_AND_LABEL = re.compile(r"([^\t]+(?=\t)|[^\s,;|]+)[\s,;|]+(.*)")
# Probabilities that were rounded to two digits sum to 1 only this well.
_SUM_TOLERANCE = 0.1


class Line(NamedTuple):
    """One answer. Without an id, it belongs to the test example at its place."""

    id: str | None
    label: str
    probabilities: dict[str, float] | None = None


def read_answers(path: Path, names: LabelNames, is_id: Callable[[str], bool]) -> list[Line]:
    with located(path):
        found = contents(path, "utf-8-sig", ReadSettings(), Counter())
        if not isinstance(found, str):
            records = list(found)
        elif found.lstrip().startswith(("[", "{")):
            records = _json_records(found)
        elif not (records := _table_records(found, names)):
            lines = found.split("\n")
            return [_of_bare_line(line, names) for line in lines if line.strip(' \t,;|"')]
        return list(_of_records(_with_ids(records, is_id), names))


def _with_ids(
    records: list[tuple[str, Any]], is_id: Callable[[str], bool]
) -> list[tuple[str, Any]]:
    """A column that holds only ids, each once, is that of the ids under any name."""
    rows = [record for _, record in records]
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        return records
    if _column(rows[0], _ID_NAMES):
        return records
    for key in rows[0]:
        cells = {str(row.get(key)).strip() for row in rows}
        # A column without a name is an index, which only counts the rows.
        if key and len(cells) == len(rows) and all(map(is_id, cells)):
            return [(place, {**record, "id": record[key]}) for place, record in records]
    return records


def _json_records(text: str) -> list[tuple[str, Any]]:
    """Also a list of labels, or one object from ids to labels or to probabilities."""
    records = list(json_records(text))
    if len(records) == 1 and isinstance(only := records[0][1], dict) and not _column(only):
        return [
            (f"id {brief(key)}", {"id": key, _PROBABILITIES if isinstance(v, dict) else "label": v})
            for key, v in only.items()
        ]
    return [(place, r if isinstance(r, dict) else {"label": r}) for place, r in records]


def _column(keys: Iterable[str], wanted: Sequence[str] = _ANSWERS) -> str | None:
    """The key with the first of the wanted names."""
    plain = {plain_name(key): key for key in keys}
    return next((plain[name] for name in wanted if name in plain), None)


def _cell(record: Mapping[str, Any], wanted: Sequence[str]) -> Any:
    """None if it is empty."""
    value = record[key] if (key := _column(record, wanted)) else None
    return None if value == "" else value


def _table_records(text: str, names: LabelNames) -> list[tuple[str, Any]]:
    """Empty unless a row names the columns."""
    headers = (
        (len(row), at, separator, [cell.strip() for cell in row])
        for separator in delimited.SEPARATORS
        for at, row in enumerate(delimited.rows(text, separator, ROWS_SEARCHED))
        if isinstance(row, list) and _is_header(row, names)
    )
    _, start, separator, header = max(headers, key=lambda h: h[0], default=(0, 0, "", []))
    records: list[tuple[str, Any]] = []
    for number, row in enumerate(delimited.rows(text, separator) if header else (), start=1):
        if isinstance(row, RelexError):
            raise row
        cells = [cell.strip() for cell in row]
        if number > start + 1 and any(cells) and cells != header:
            records.append((f"row {number}", _row_record(header, cells, separator)))
    return records


def _is_header(row: list[str], names: LabelNames) -> bool:
    """It names the answers, or has a column of probabilities for each label."""
    if name := _column(row):
        return not names.knows(name)
    return bool(_column(row, _ID_NAMES)) and sum(map(names.knows, row)) > 1


def _row_record(header: list[str], cells: list[str], separator: str) -> dict[str, str]:
    # A script leaves the comma in Cause-Effect(e1,e2) unquoted.
    for at in range(len(header)):
        is_cut = len(cells) > len(header) and cells[at].count("(") > cells[at].count(")")
        if is_cut:
            cells[at : at + 2] = [separator.join(cells[at : at + 2])]
    if any(cells[len(header) :]):
        raise RelexError(f"the row {brief(cells)} has more cells than the header.")
    return dict(zip(header, cells, strict=False))


def _of_bare_line(line: str, names: LabelNames) -> Line:
    text = line.strip(" \t,;|")
    parts = None if names.knows(text.strip('"')) else _ID_AND_LABEL.fullmatch(text)
    if parts is None:
        return Line(None, names.spelled(text.strip('"')))
    return Line(parts[1].strip(' "'), names.spelled(parts[2].strip('"')))


def _of_records(records: Iterable[tuple[str, Any]], names: LabelNames) -> Iterator[Line]:
    for place, record in records:
        with located(place):
            if isinstance(record, RelexError):
                raise record
            # relex's own tables of predictions also hold those of the probes.
            is_of_a_probe = "sentence_id" in record and record.get("task", RELATION) != RELATION
            if not is_of_a_probe and (line := _of_record(record, names)):
                yield line


def _of_record(record: Mapping[str, Any], names: LabelNames) -> Line | None:
    """None for a question that has an id and no answer yet."""
    given_id, label = (_cell(record, each) for each in (_ID_NAMES, _ANSWER_NAMES))
    probabilities = _probabilities(record, names)
    if label is None and probabilities:
        label = max(probabilities, key=probabilities.__getitem__)
    name = None if given_id is None else str(given_id).strip()
    if label is None:
        if name is None:
            raise RelexError("it needs a label or probabilities.")
        return None
    return Line(name, names.spelled(str(label)), probabilities)


def _probabilities(record: Mapping[str, Any], names: LabelNames) -> dict[str, float] | None:
    given = _cell(record, [_PROBABILITIES])
    if given is None:
        given = {key: value for key, value in record.items() if names.is_label(key) and value != ""}
        if len(given) < 2:
            return None
    try:
        if isinstance(given, str):  # a cell of a table, as JSON or as pandas writes it
            given = ast.literal_eval(given)
        if not isinstance(given, Mapping):
            given = names.in_order(given)
        found = {names.spelled(str(k)): float(str(p).replace(",", ".")) for k, p in given.items()}
    except RelexError:
        raise
    except (ValueError, TypeError, SyntaxError, RecursionError):
        raise RelexError(f"probabilities must map labels to numbers, not {brief(given)}.") from None
    if min(found.values(), default=0) < 0 or not math.isclose(
        sum(found.values()), 1, abs_tol=_SUM_TOLERANCE
    ):
        raise RelexError(
            f"its probabilities must be 0 or more and sum to 1, and they sum to "
            f"{sum(found.values()):.3g}. Give every label's. If these are logits, apply a softmax."
        )
    return found
