"""Recognises the format of a file's text or records, or explains why no format fits."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from relex.corpus.formats import FORMATS, Format, JsonFormat
from relex.corpus.formats.base import is_json, json_records, telling
from relex.corpus.formats.containers import ClassNames, with_names
from relex.corpus.formats.fields import has_field, roles_among, unknown_layout, with_roles
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.table import Table
from relex.corpus.split_names import split_named
from relex.errors import RelexError, brief
from relex.text.markers import TAG, markers_in

RecordSource = Callable[[], Iterator[tuple[str, Any]]]

_XML_START = re.compile(r"\s*((?:<[?!][^>]*>\s*)*)<([\w:.-]{1,60})[\s>/]")
_JSON_LINE = re.compile(r'^[ \t]*(\[\s{0,200})?\{\s*"', re.MULTILINE)


class UnknownLayout(RelexError):
    """No format fits the file. In a folder, it may be a side file and not a fault."""


class EmptyFile(UnknownLayout):
    """The file has nothing but white space."""


class Opened(NamedTuple):
    format: Format
    records: RecordSource


class Recogniser(NamedTuple):
    """A recogniser finds a file's format. `name` is the format that the user chose, if any."""

    name: str | None
    settings: ReadSettings
    class_names: ClassNames

    def open_text(self, text: str) -> Opened:
        if not text.strip():
            raise EmptyFile("the file holds no examples.")
        chosen = self._chosen() or self._among(lambda each: each.recognises(text), general=False)
        return self._open_as(chosen, text) if chosen else self._open_by_container(text)

    def _open_by_container(self, text: str) -> Opened:
        """Open a text that no format recognised as JSON or a table, and judge by its records."""
        if root := _xml_root(text):
            raise UnknownLayout(
                f"not a known format: it seems to be XML, with the root <{root}>, and is neither "
                "BioC nor DDI 2013."
            )
        if is_json(text):
            return self.open_records(_unwrapped(text, self.settings) or partial(json_records, text))
        if below := _json_below_a_title(text):
            return self.open_text(below)
        table = FORMATS["table"].using(self.settings)
        if table.recognises(text):
            return self._open_as(table, text)
        raise UnknownLayout(
            "not a known format: it is neither JSON nor a table, and seems to be plain text. "
            f"It begins with {brief(text.strip())}."
        )

    def _open_as(self, chosen: Format, text: str) -> Opened:
        if type(chosen) is Table:
            return self._replace(name=None).open_records(partial(chosen.records, text))
        # A layout of JSON records that the user named may come in another container.
        if self.name and type(chosen).records is JsonFormat.records:
            table = FORMATS["table"].using(self.settings)
            if not is_json(text) and table.recognises(text):
                return self.open_records(partial(table.records, text))
            if self.name == "fewrel" and (unwrapped := _unwrapped(text, self.settings)):
                return self.open_records(unwrapped)
        return Opened(chosen, self._adapted(partial(chosen.records, text)))

    def open_records(self, given: RecordSource) -> Opened:
        """Find the format of a table's records, or of JSON that was not recognised as text."""
        records = self._adapted(given)
        first = list(telling(record for _, record in records()))
        if not first:
            raise UnknownLayout("the file holds no examples.")
        objects = [record for record in first if isinstance(record, dict)]
        if not objects:
            if isinstance(first[0], RelexError):
                raise RelexError(f"{next(records())[0]}: {first[0]}")
            raise UnknownLayout(f"not a known format: it holds {brief(first[0])}, not objects.")
        self._check_fields(given)

        def fits(each: Format) -> bool:
            return isinstance(each, JsonFormat) and each.fits_a_file(objects)

        chosen = self._chosen() if self.name != "table" else None
        chosen = chosen or self._among(fits, general=True)
        if chosen is None:
            roles = roles_among(tuple(objects[0]))
            has_text = bool(roles.keys["text"] or roles.keys["tokens"])
            advice = unknown_layout(objects[0], has_text, all(roles.parts))
            raise UnknownLayout(f"not a known format: {advice}")
        return Opened(chosen, records)

    def _chosen(self) -> Format | None:
        if self.name is None:
            return None
        if self.name not in FORMATS:
            raise RelexError(f"no format {self.name!r}. Choose from {', '.join(FORMATS)}.")
        return FORMATS[self.name].using(self.settings)

    def _among(self, accepts: Callable[[Format], bool], general: bool) -> Format | None:
        """Return the format of the earliest rank that `accepts` is true of."""
        ranks = sorted({each.rank for each in FORMATS.values()})
        for rank in ranks if general else ranks[:-1]:
            formats = {n: f.using(self.settings) for n, f in FORMATS.items() if f.rank == rank}
            # With --fields, a record's layout shows only once they are renamed.
            is_early = not general and bool(self.settings.fields)
            names = [
                name
                for name, each in formats.items()
                if not (is_early and type(each).records is JsonFormat.records) and accepts(each)
            ]
            if len(names) > 1:
                raise RelexError(f"it could be {' or '.join(names)}. Choose one with --format.")
            if names:
                return formats[names[0]]
        return None

    def _adapted(self, records: RecordSource) -> RecordSource:
        if not (self.settings.fields or self.class_names):
            return records

        def adapted() -> Iterator[tuple[str, Any]]:
            for place, record in records():
                if isinstance(record := with_names(record, self.class_names), dict):
                    record = with_roles(record, self.settings.fields)
                yield place, record

        return adapted

    def _check_fields(self, records: RecordSource) -> None:
        if not self.settings.fields:
            return
        first = [record for _, record in islice(records(), 1_000) if isinstance(record, dict)]
        keys = list(dict.fromkeys(key for record in first for key in record))
        for role, name in self.settings.fields.items():
            if not any(has_field(record, name) for record in first):
                raise UnknownLayout(
                    f"no field is called {name!r}, as --fields {role}={name} says. It has the "
                    f"fields {brief(keys, 300)}."
                )


def _xml_root(text: str) -> str | None:
    """Return the name of the root element, if the text is XML.

    A table may begin with a tag such as <e1> too, but it has no declaration and no closing tag.
    """
    start = _XML_START.match(text[:10_000])
    if start is None or TAG.match(text.lstrip()):
        return None
    return start[2] if start[1] or text.rstrip().endswith(f"</{start[2]}>") else None


def _json_below_a_title(text: str) -> str | None:
    """If JSON follows a title, blank the title, so that the lines keep their numbers."""
    start = _JSON_LINE.search(text[:10_000])
    if start is None or markers_in(text[: start.start()]):
        return None
    below = text[start.start() :].lstrip(" \t")
    try:
        _, end = json.JSONDecoder().raw_decode(below)
    except (ValueError, RecursionError):
        line = text.count("\n", 0, start.start()) + 1
        raise RelexError(f"JSON begins on line {line}, and is broken.") from None
    is_table_cell = re.match(r"[\t,;|]+[^\s{]", below[end:])
    return None if is_table_cell else "\n" * text.count("\n", 0, start.start()) + below


def _unwrapped(text: str, settings: ReadSettings) -> RecordSource | None:
    """Return the records of an object that lists them by split, by label or under "data"."""
    first = [record for _, record in islice(json_records(text), 2)]
    if len(first) != 1 or not isinstance(whole := first[0], dict):
        return None
    if any(has_field(whole, settings.fields.get(role, "")) for role in ("text", "tokens")):
        return None
    roles = roles_among(tuple(whole))
    lists = {key: value for key, value in whole.items() if _holds_objects(value)}
    if not lists or roles.keys["text"] or roles.keys["tokens"] or "sents" in whole:
        return None
    if any(isinstance(each, JsonFormat) and each.fits(whole) for each in FORMATS.values()):
        return None

    def records() -> Iterator[tuple[str, Any]]:
        for key, items in lists.items():
            own = {"split": key} if split_named(key) else {}
            for number, item in enumerate(items, start=1):
                is_by_label = not own and isinstance(item, dict) and "h" in item
                is_by_label = is_by_label and not roles_among(tuple(item)).keys["label"]
                added = {"relation": key} if is_by_label else own
                yield f"{key}, record {number}", added | item if isinstance(item, dict) else item

    return records


def _holds_objects(value: Sequence[Any]) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
