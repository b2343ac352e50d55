"""Unwraps a file into its text, or into the records of a workbook, an Arrow table or a DocBin."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from relex.corpus.formats import table
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.table import ROWS_SEARCHED, find_header
from relex.corpus.formats.values import Record
from relex.corpus.split_names import split_named
from relex.errors import RelexError, brief, located
from relex.files import decoded

File = Path | zipfile.Path
Records = list[tuple[str, Any]]
ClassNames = Mapping[str, list[str]]

MAX_UNPACKED_BYTES = 2_000_000_000

# zlib's header, at the level that spaCy uses.
DOCBIN_START = b"\x78\x9c"
_RELATIONS = ("._.", "rel", None, None)

_GZIP, _ZIP, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
_ARROW_FILE, _ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old Excel file. Save it as .xlsx or CSV",
    b"%PDF": "a PDF, which holds no annotated text",
    b"SQLite format 3\0": "an SQLite database. Give its rows to relex.prepare, in Python",
    b"\x93NUMPY": "a NumPy array, which holds no annotated text",
    b"\x89HDF\r\n": "an HDF5 file. Give its rows to relex.prepare, in Python",
    b"BZh9": "packed with bzip2. Unpack it first",
    b"\xfd7zX": "packed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it first",
    b"\x80\x04\x95": "a pickle, which could run code. Save it as JSON, CSV or Parquet",
    b"\x80\x05\x95": "a pickle, which could run code. Save it as JSON, CSV or Parquet",
}
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError)


def contents(
    file: File, encoding: str, settings: ReadSettings, notes: Counter[str]
) -> str | Records:
    data = _unpacked(file)
    if data.startswith(_ZIP):
        return list(_workbook_records(data, settings, notes))
    if data.startswith((_PARQUET, _ARROW_FILE, _ARROW_STREAM)):
        return _arrow_records(data)
    if data.startswith(DOCBIN_START):
        with suppress(zlib.error):  # spaCy then says what is wrong
            _check_size(len(zlib.decompressobj().decompress(data, MAX_UNPACKED_BYTES + 1)))
        return list(docbin_records(data))
    return decoded(data, encoding)


def text_of(file: File, encoding: str = "utf-8-sig") -> str:
    return decoded(_unpacked(file), encoding)


def open_zip(source: Path | io.BytesIO) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise RelexError(f"a damaged zip file: {error}.") from None
    _check_size(sum(member.file_size for member in archive.infolist()))
    return archive


def as_folder(path: Path) -> zipfile.Path | None:
    """Return a zip file's top folder, or None for any other file, including a workbook."""
    with path.open("rb") as file:
        if file.read(len(_ZIP)) != _ZIP:
            return None
    with located(path):
        archive = open_zip(path)
    is_document = {"[Content_Types].xml", "mimetype"} & set(archive.namelist())
    return None if is_document else zipfile.Path(archive)


def class_names(info: Any) -> dict[str, list[str]]:
    """Return the class names of each field, from the contents of dataset_info.json."""
    features = info.get("features") if isinstance(info, dict) else None
    found = {}
    for field, feature in features.items() if isinstance(features, dict) else ():
        if isinstance(feature, list) and feature:  # one way to write a list of classes
            feature = feature[0]
        if isinstance(feature, dict) and isinstance(feature.get("feature"), dict):
            feature = feature["feature"]
        if isinstance(feature, dict) and isinstance(feature.get("names"), list):
            found[field] = list(map(str, feature["names"]))
    return found


def with_names(record: Any, names: ClassNames) -> Any:
    if not (names and isinstance(record, dict)):
        return record
    return record | {key: _named(record[key], names[key]) for key in names if key in record}


def docbin_records(data: bytes) -> Iterator[tuple[str, Record | RelexError]]:
    """Yield each document of a spaCy DocBin as a record of the `entities` format."""
    from spacy.tokens import DocBin  # slow to import
    from spacy.vocab import Vocab

    try:
        docs = list(DocBin().from_bytes(data).get_docs(Vocab()))
    except Exception as error:  # msgpack, NumPy and spaCy each raise their own kinds
        raise RelexError(
            f"it is packed with zlib, but is not a spaCy DocBin: {brief(error, 200)}."
        ) from None
    if not any(_RELATIONS in doc.user_data for doc in docs):
        raise RelexError(
            "it is a spaCy DocBin with no relations in doc._.rel. Was it saved with "
            "store_user_data=True?"
        )
    for number, doc in enumerate(docs, start=1):
        try:
            yield f"document {number}", _record(doc)
        except RelexError as error:
            yield f"document {number}", error


def sheets(data: bytes, notes: Counter[str]) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet of a workbook, as text."""
    import openpyxl  # slow to import

    if "xl/workbook.xml" not in open_zip(io.BytesIO(data)).namelist():
        raise RelexError(
            "not an Excel workbook. Save a sheet as .xlsx or CSV; unpack an inner zip."
        )
    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        found = {}
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                notes[f"hidden sheets, such as {sheet.title!r} (passed over)"] += 1
                continue
            sheet.reset_dimensions()  # some programs write wrong ones, which would cut rows off
            found[sheet.title] = [list(map(_cell_text, row)) for row in sheet.values]
    except Exception as error:  # each of its parsers raises its own kinds
        raise RelexError(f"a damaged workbook: {error}.") from None
    return found


def folder_of(file: File) -> File:
    return cast(File, file.parent)


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    # A CSV has it as text. Names that are numbers themselves stay.
    if isinstance(value, str) and value.isascii() and value.isdigit() and value not in names:
        value = int(value) if len(value) < 9 else value
    if type(value) is not int or value >= len(names):
        return value
    return names[value] if value >= 0 else None  # -1 stands for "no label"


def _record(doc: Any) -> Record:
    """Convert a Doc, whose `_.rel` maps two entities' first tokens to a score for each label."""
    spans = {entity.start: [entity.start, entity.end - 1] for entity in doc.ents}
    given, relations = doc.user_data.get(_RELATIONS, {}), []
    if not isinstance(given, dict):
        raise RelexError(f"doc._.rel must map pairs of entities to labels, not {brief(given)}.")
    for pair, scores in given.items():
        is_pair = isinstance(pair, tuple) and len(pair) == 2 and set(pair) <= spans.keys()
        if not (isinstance(scores, dict) and all(each in (0, 1) for each in scores.values())):
            raise RelexError(f"gold labels score 0 or 1, and {brief(pair)} has {brief(scores)}.")
        if any(scores.values()) and not is_pair:
            raise RelexError(f"the relation at {brief(pair)} is not between two of doc.ents.")
        relations += [[*spans[pair[0]], *spans[pair[1]], x] for x in scores if scores[x]]
    return {
        "text": doc.text,
        "sentence": [token.text for token in doc],
        "ner": [[*spans[entity.start], entity.label_] for entity in doc.ents],
        "relations": relations,
    }


def _unpacked(file: File) -> bytes:
    try:
        data = file.read_bytes()
        if data.startswith(_GZIP):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_UNPACKED_BYTES + 1)
            _check_size(len(data))
    except _DAMAGE as error:
        raise RelexError(f"it cannot be unpacked: {error}.") from None
    except OSError as error:
        raise RelexError(f"{error.strerror}. Check the path.") from None
    for start, what in _UNREAD.items():
        if data.startswith(start):
            raise RelexError(f"it is {what}.")
    if data[257:262] == b"ustar" and data[262:263] in (b"\0", b" ") and b"\0" in data[:100]:
        raise RelexError("it is a tar archive. Unpack it, and give the folder.")
    return data


def _check_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise RelexError(f"it unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB, the limit.")


def _workbook_records(
    data: bytes, settings: ReadSettings, notes: Counter[str]
) -> Iterator[tuple[str, Any]]:
    """Yield a workbook's rows. Among several sheets, a sheet's name may give its rows' split."""
    found = sheets(data, notes)
    headers = {name: find_header([*rows[:ROWS_SEARCHED]], settings) for name, rows in found.items()}
    usable = {name: header for name, header in headers.items() if header}
    evident = {
        name: header
        for name, header in usable.items()
        if header.names_a_label or header.shows_markers
    }
    for name, rows in found.items():
        header = (evident or usable).get(name)
        if header is None and split_named(name) is None:
            notes[f"rows of the sheet {name!r}, which has no examples (passed over)"] += len(rows)
            continue
        with located(f"sheet {name!r}"):
            if header is None:
                raise RelexError("no row names its columns, as 'text' and 'label' would.")
            split = split_named(name) if len(evident or usable) > 1 else None
            for place, record in table.table_records(rows, header, settings):
                if split and isinstance(record, dict):
                    record.setdefault("split", split)
                yield f"sheet {name!r}, {place}", record


def _cell_text(value: object) -> str:
    if isinstance(value, str) and "_x" in value:
        from openpyxl.utils.escape import unescape

        # Excel writes a carriage return as _x000D_. Half a surrogate pair is no character.
        return re.sub("[\ud800-\udfff]", "\ufffd", unescape(value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _arrow_records(data: bytes) -> Records:
    import pyarrow  # slow to import
    from pyarrow import ipc, parquet

    try:
        if data.startswith(_PARQUET):
            stored = parquet.ParquetFile(pyarrow.BufferReader(data))
            groups = map(stored.metadata.row_group, range(stored.num_row_groups))
            _check_size(sum(group.total_byte_size for group in groups))
            found = stored.read()
        else:
            opener = ipc.open_file if data.startswith(_ARROW_FILE) else ipc.open_stream
            found = opener(data).read_all()
        found.validate(full=True)
        # Through JSON, so that dates become text and NaN becomes nothing, as in a JSON file.
        text = json.dumps(found.to_pylist(), default=str)
        about = json.loads((found.schema.metadata or {}).get(b"huggingface", b"{}"))
    except RelexError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise RelexError(f"a damaged Parquet or Arrow file: {error}.") from None
    names = class_names(about.get("info") if isinstance(about, dict) else None)
    records = json.loads(text, parse_constant=lambda name: None)
    return [(f"row {at}", with_names(each, names)) for at, each in enumerate(records, start=1)]
