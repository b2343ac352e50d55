"""Reads documents from text files and JSON Lines, one at a time."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from relex.corpus.formats.base import json_records
from relex.errors import RelexError, located
from relex.extraction.document_records import MAX_CHARACTERS, read_document
from relex.text.documents import Document, Refusal

# JSON may spend six characters on one, and the entities take room too.
MAX_BYTES = 10 * MAX_CHARACTERS
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
# A note may begin with a bracket too, as in "[ ] Call Ann".
_FIRST_RECORD = re.compile(rb'\s*(\[\s*)?\{\s*"')


def has_records(path: Path) -> bool:
    """Tell whether the file holds JSON records. Otherwise it is one document of plain text."""
    if Path(path.name.lower().removesuffix(".gz")).suffix in _JSON_SUFFIXES:
        return True
    with located(path), _opened(path) as file:
        return bool(_FIRST_RECORD.match(file.read(100).removeprefix(codecs.BOM_UTF8)))


def read_documents(paths: Sequence[Path]) -> Iterator[Document | Refusal]:
    """Yield each document of the files, or a `Refusal` for one that cannot be read.

    A fault that hides the rest of a file is an error, since nothing could count what is lost.
    """
    for path in paths:
        is_plain = not has_records(path)
        with located(path), _opened(path) as file:
            if is_plain:
                yield _plain_document(file.read(MAX_BYTES), str(path))
            else:
                yield from _from_records(file, path)


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedIOBase]:
    """Open a file, gzipped or not, as bytes, since offsets count line ends as they are written."""
    try:
        with gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise RelexError(f"it cannot be unpacked: {error}.") from None


def _decoded(data: bytes) -> str:
    if len(data) >= MAX_BYTES:
        raise RelexError(f"it has over {MAX_BYTES:,} bytes, the limit. Split it.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeError:
        raise RelexError("it is not UTF-8 text. Save it as UTF-8.") from None


def _plain_document(data: bytes, name: str) -> Document | Refusal:
    try:
        return read_document({"text": _decoded(data)}, name)
    except RelexError as error:
        return Refusal(name, str(error))


def _from_records(file: io.BufferedIOBase, path: Path) -> Iterator[Document | Refusal]:
    has_begun = False
    for number, line in enumerate(iter(partial(file.readline, MAX_BYTES), b""), start=1):
        start = line.removeprefix(codecs.BOM_UTF8).strip()
        if not has_begun and (start.startswith(b"[") or start == b"{"):
            # One JSON value over many lines, which cannot be read in parts.
            whole = json_records(_decoded(line + file.read(MAX_BYTES)))
            yield from (
                read_document(each, f"{path}:{at}") for at, (_, each) in enumerate(whole, 1)
            )
            return
        has_begun = has_begun or bool(start)
        if len(line) == MAX_BYTES:
            raise RelexError(f"line {number} has over {MAX_BYTES:,} bytes, the limit.")
        try:
            records = [record for _, record in json_records(_decoded(line))]
        except RelexError as error:
            yield Refusal(f"{path}:{number}", str(error))
        else:
            yield from (read_document(record, f"{path}:{number}") for record in records)
