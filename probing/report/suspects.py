"""Lists the test labels that are probably wrong, on a sheet that `prepare --patch` takes back."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from probing.results.csv_files import write_csv
from probing.results.shown_sentences import Case, Sentences
from relex.files import file_hash, read_text, write_text

logger = logging.getLogger(__name__)

FILE = "suspects.csv"
_STAMP = ".suspects.sha256"
# `prepare --patch` reads the columns text and right_label.
COLUMNS = ["id", "text", "label", "suggested", "models_agreeing", "models", "right_label"]
# With the byte order mark, Excel reads the file as UTF-8.
_ENCODING = "utf-8-sig"


class SuspectLabel(NamedTuple):
    case: Case
    suggested: str
    # The models that suspect the label, and suggest this one.
    models: list[str]


def suspect_labels(sentences: Sentences) -> list[SuspectLabel]:
    """Return each suspect label once, by how many models agree, and then by their ranks."""
    ranks: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
    cases = {}
    for name, suspects in sentences.suspects.items():
        for rank, each in enumerate(suspects):
            ranks[each.row, each.suggested][name], cases[each.row] = rank, each.case
    found: dict[int, SuspectLabel] = {}
    for row, label in sorted(ranks, key=lambda key: (-len(ranks[key]), sum(ranks[key].values()))):
        found.setdefault(row, SuspectLabel(cases[row], label, list(ranks[row, label])))
    return list(found.values())


def sheet_rows(sentences: Sentences) -> list[list[object]]:
    return [
        [case.id, case.text, case.relation, suggested, len(models), len(sentences.suspects), ""]
        for case, suggested, models in suspect_labels(sentences)
    ]


def is_changed_sheet(path: Path) -> bool:
    """Tell whether this is a sheet of suspects that the user has changed, or saved anew."""
    if path.stem != Path(FILE).stem or not path.is_file():
        return False
    stamp = path.with_name(_STAMP)
    return not (stamp.is_file() and read_text(stamp) == file_hash(path))


def write_sheet(sentences: Sentences, folder: Path) -> None:
    """Write the sheet, but keep one that was changed since it was written."""
    path, stamp = folder / FILE, folder / _STAMP
    if is_changed_sheet(path):
        logger.warning("Kept your own %s. The report has today's list.", path)
    elif rows := sheet_rows(sentences):
        write_csv(path, COLUMNS, rows, _ENCODING)
        write_text(stamp, file_hash(path))
    else:
        path.unlink(missing_ok=True)
