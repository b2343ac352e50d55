"""The documents of text files and JSON Lines, one at a time."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from relex.corpus.formats import values
from relex.corpus.formats.base import is_json, json_records
from relex.errors import RelexError, brief, located
from relex.text.tokens import letters

MAX_CHARACTERS = 10_000_000
# JSON may spend six characters on one, and the entities take room too.
_MAX_LINE = 10 * MAX_CHARACTERS
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


class Entity(NamedTuple):
    """[start, end) in the characters of its document."""

    start: int
    end: int
    type: str | None = None


class Document(NamedTuple):
    id: str | int
    text: str
    # None if they are yet to be found.
    entities: Sequence[Entity] | None = None


class Refusal(NamedTuple):
    document: str | int
    reason: str


def has_records(path: Path) -> bool:
    """Otherwise the file is one document of plain text."""
    if Path(path.name.lower().removesuffix(".gz")).suffix in _JSON_SUFFIXES:
        return True
    with _opened(path) as file:
        return is_json(file.read(100))


def read_documents(paths: Sequence[Path]) -> Iterator[Document | Refusal]:
    for path in paths:
        try:
            if has_records(path):
                yield from _from_records(path)
            else:
                with _opened(path) as file:
                    yield _checked(Document(str(path), file.read(MAX_CHARACTERS + 1)))
        except UnicodeError:
            yield Refusal(str(path), "it is not UTF-8 text from here on. Save it as UTF-8.")
        except (RelexError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            yield Refusal(str(path), str(error))


def _opened(path: Path) -> IO[str]:
    """Line ends stay as they are, since offsets count them."""
    opener = gzip.open if path.suffix.lower() == ".gz" else io.open
    return opener(path, "rt", encoding="utf-8-sig", newline="")  # type: ignore[return-value]


def _from_records(path: Path) -> Iterator[Document | Refusal]:
    with _opened(path) as file:
        has_begun = False
        for number, line in enumerate(iter(partial(file.readline, _MAX_LINE), ""), start=1):
            if not has_begun and (line.lstrip().startswith("[") or line.strip() == "{"):
                # One JSON value over many lines, which cannot be read in parts.
                for at, (_, record) in enumerate(json_records(line + file.read()), start=1):
                    yield _document(record, f"{path}:{at}")
                return
            has_begun = has_begun or bool(line.strip())
            if len(line) == _MAX_LINE:
                raise RelexError(f"line {number} has over {_MAX_LINE:,} characters, the limit.")
            try:
                records = [record for _, record in json_records(line)]
            except RelexError:
                yield Refusal(f"{path}:{number}", "the line is not sound JSON.")
            else:
                yield from (_document(record, f"{path}:{number}") for record in records)


def _document(given: Any, place: str) -> Document | Refusal:
    name: str | int = place
    try:
        record = _in_lower_case(values.an_object(given, "a document"))
        name = record["id"] if type(record.get("id")) is int else values.name(record, "id") or place
        if not isinstance(text := values.required(record, "text"), str):
            raise RelexError(f"'text' must be text, not {brief(text)}.")
        if record.get("entities") is None:
            return _checked(Document(name, text))
        listed = values.listed(record["entities"], "'entities'")
        return _checked(Document(name, text, [_entity(each, text) for each in listed]))
    except RelexError as error:
        return Refusal(name, str(error))


def _in_lower_case(record: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}


def _entity(given: Any, text: str) -> Entity:
    """An object, or a list such as spaCy's [start, end, type]."""
    if isinstance(given, list):
        given = dict(zip(Entity._fields, given, strict=False))
    record = _in_lower_case(values.an_object(given, "an entity"))
    with located(f"the entity {brief(given)}"):
        start, end = values.number(record, "start"), values.number(record, "end")
        if not (0 <= start < end <= len(text) and (covered := letters(text[start:end]))):
            raise RelexError(f"it is empty, or out of range in {len(text):,} characters.")
        if isinstance(name := record.get("text"), str) and letters(name) != covered:
            raise RelexError(f"its characters hold {brief(text[start:end])}. Is its end exclusive?")
        return Entity(start, end, values.name(record, "type", "label"))


def _checked(document: Document) -> Document:
    if len(document.text) > MAX_CHARACTERS:
        raise RelexError(f"it has over {MAX_CHARACTERS:,} characters, the limit. Split it.")
    return document
