"""Defines what a format must offer, and reads the JSON that several formats share."""

import copy
import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Self, TypeVar

from relex.corpus.formats.offsets import Survey
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.registry import Registry
from relex.text.documents import LABELLED_BY, MODEL
from relex.text.example import Example
from relex.text.passages import WholeDocument

MAX_NESTING = 100
_RECORDS_TRIED, _MOST_RECORDS_TRIED = 5, 200
# A format is tried only if none of an earlier rank takes the file, so a user's own comes first.
# A variant is a narrower form of a preset.
OWN, VARIANT, PRESET, GENERAL = range(4)

_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(\[\s*[\[{\]"]|[{\]]|$))')
_GAP = re.compile(r"[\s,]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Format(ABC):
    """A format cuts a file into records, and turns each record into examples.

    A fault in one record can be skipped, but a fault in the cutting ends the file.
    """

    implies_negatives = False
    # Whether records that follow each other with one document's id are its sentences.
    has_a_record_a_sentence = False
    rank = OWN
    settings = ReadSettings()

    def using(self, settings: ReadSettings) -> Self:
        twin = copy.copy(self)
        twin.settings = settings
        return twin

    def informed_by(self, records: Iterable[Record]) -> Self:
        """Return the format for a file with these first records, if one record shows too little."""
        return self

    def survey(self, records: Iterable[Any]) -> Survey | None:
        """Infer the offset convention from a file's first records, if the format has several."""
        return None

    @abstractmethod
    def recognises(self, text: str) -> bool: ...

    @abstractmethod
    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        """Yield the position of each record in words, such as "line 7", and the record."""

    @abstractmethod
    def examples(self, record: Any, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        """Return a record's examples, whose ids may be empty.

        Count in `notes` whatever is left out or decided.
        """


FORMATS: Registry[Format] = Registry("format", may_override=True)
F = TypeVar("F", bound=type[Format])


def register(name: str) -> Callable[[F], F]:
    def add(format_class: F) -> F:
        FORMATS.add(name, format_class(), format_class)
        return format_class

    return add


class JsonFormat(Format):
    """The files of such a format hold a JSON array of objects, or JSON Lines."""

    @abstractmethod
    def fits(self, record: Record) -> bool: ...

    @abstractmethod
    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example | WholeDocument]: ...

    def recognises(self, text: str) -> bool:
        tried = telling(record for _, record in self.records(text)) if is_json(text) else ()
        return self.fits_a_file([record for record in tried if isinstance(record, dict)])

    def fits_a_file(self, first_records: list[Record]) -> bool:
        return any(map(self.fits, first_records))

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        return json_records(text)

    def examples(self, record: Any, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        if not isinstance(record, dict):
            raise RelexError(f"expected a JSON object, found {brief(record)}.")
        return self.convert(record, notes)


def telling(records: Iterable[Any]) -> Iterator[Any]:
    """Yield the first records, to recognise a format by. One alone might be faulty.

    An empty list shows nothing of its items, so a record that has one is not counted.
    """
    left = _RECORDS_TRIED
    for record in islice(records, _MOST_RECORDS_TRIED):
        yield record
        left -= not (isinstance(record, dict) and [] in record.values())
        if not left:
            return


def as_a_models(read: Iterable[Example | WholeDocument]) -> Iterator[Example | WholeDocument]:
    """Mark a document and its examples as labelled by a model."""
    for each in read:
        if isinstance(each, WholeDocument):
            yield each._replace(document=each.document._replace(is_by_model=True))
        else:
            yield replace(each, fields={**each.fields, LABELLED_BY: MODEL})


def check_no_entities(xml: str) -> None:
    if "<!ENTITY" in xml:  # entities could expand without end
        raise RelexError("XML that declares entities of its own is not read.")


def is_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def json_records(text: str) -> Iterator[tuple[str, Any]]:
    """Yield one record at a time, so that a large file's objects are never all in memory."""
    decoder = json.JSONDecoder(parse_constant=lambda name: None)  # pandas writes NaN for "none"
    at = counted_to = number = 0
    line, in_array = 1, False
    while (at := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        line += text.count("\n", counted_to, at)
        counted_to, number = at, number + 1
        try:
            record, at = decoder.raw_decode(text, at)
            if text.count("[", counted_to, at) + text.count("{", counted_to, at) > MAX_NESTING:
                _check_nesting(record)
            if _SURROGATE.search(text, counted_to, at):
                json.dumps(record, ensure_ascii=False).encode()
        except RecursionError:
            raise RelexError(f"line {line}: JSON nested deeper than {MAX_NESTING}.") from None
        except UnicodeEncodeError:
            raise RelexError(f"line {line}: a \\u escape is half of a surrogate pair.") from None
        except ValueError as error:
            raise RelexError(f"broken JSON in record {number}: {error}.") from None
        yield f"record {number} (line {line})", record
    if in_array:
        raise RelexError(f"broken JSON: the file ends after record {number}, with no closing ].")


def _check_nesting(record: Any) -> None:
    level = [record]
    for _ in range(MAX_NESTING + 1):
        level = [
            inner
            for value in level
            if isinstance(value, dict | list)
            for inner in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return
    raise RecursionError
