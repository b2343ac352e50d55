"""Reads examples from files in any registered format, and says where each fault is."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from relex.corpus.formats import FORMATS, Format, JsonFormat, brat, containers, drugprot
from relex.corpus.formats.base import GENERAL
from relex.corpus.formats.containers import ClassNames, File
from relex.corpus.formats.fields import (
    NO_FIELD,
    REVERSED,
    TURNED,
    UnclearDirection,
    plain_name,
    roles_among,
    turned,
)
from relex.corpus.formats.offsets import NAME_ELSEWHERE, Survey
from relex.corpus.formats.recognising import Opened, Recogniser
from relex.corpus.formats.settings import Counting, ReadSettings
from relex.errors import RelexError, brief, located
from relex.files import value_hash
from relex.text.example import Example
from relex.text.passages import CROSSING, DOCUMENT, SHIFTED, UNRELATED, WholeDocument, crossing_note

PLACES_NAMED = 3
_RECORDS_SURVEYED = 2_000
# A record with one of these notes has two readings. It is refused, unless --offsets is given.
_DOUBTS = {
    NAME_ELSEWHERE: "an argument's name stands in the sentence, but not at its offsets",
    SHIFTED: "its entities begin or end inside words, as if the text was changed afterwards",
}
# A file that lists relations may list an unrelated pair too, under one of these labels.
_DENIALS = {
    *(UNRELATED, "norelation", "no_rel", "not_related", "unrelated"),
    *("false", "none", "na", "n/a", "nota"),
}


class Crossing(NamedTuple):
    """This counts a document's relations across sentences, even if it gives no example."""

    split: str | None
    document: str
    relations: int


def text_key(whole: WholeDocument) -> str:
    """Name a document without examples by its text, so that its copies get the same split."""
    return value_hash(whole.document.text)


class InvalidExample(RelexError):
    """One record has a fault, and `skip_invalid` would leave it out."""


@dataclass
class Reader:
    """A reader reads files, and keeps account of what it left out or decided."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    skip_invalid: bool = False
    needs_labels: bool = True
    unrelated_label: str = UNRELATED
    skipped: list[str] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    settings: ReadSettings = field(default_factory=ReadSettings)
    # relex wrote the JSON files in these folders, so `encoding` does not apply to them.
    prepared_folders: Sequence[Path] = ()
    # For each note, the first records that gave rise to it.
    places: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # The key is a file's path. A split is given only where the record itself names one.
    crossing: dict[str, list[Crossing]] = field(default_factory=lambda: defaultdict(list))
    documents: dict[str, list[WholeDocument]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        fields = dict(self.settings.fields)
        if reversal := fields.pop(REVERSED, None):
            self.settings = replace(self.settings, fields=fields, reversal=reversal)

    def check_reversal_was_used(self) -> None:
        """Raise an error if `--fields reversed=` matched no record, since it may be misspelt."""
        if self.settings.reversal not in (None, NO_FIELD) and not self.notes[TURNED]:
            raise RelexError(
                f"--fields {REVERSED}={self.settings.reversal} fits no record. Check the field's "
                f"name and value, or give --fields {REVERSED}={NO_FIELD}."
            )

    def read(self, path: Path) -> list[Example]:
        return self._read_alone(path, self.open(path))

    def parse(self, text: str, path: Path) -> list[Example]:
        with located(path):
            opened = Recogniser(self.format, self.settings, {}).open_text(text)
        return self._read_alone(path, opened)

    def _read_alone(self, path: Path, opened: Opened) -> list[Example]:
        examples = self.examples(path, self.settled([(path, opened)])[0])
        if not examples:
            raise self.nothing_in(path)
        return examples

    def nothing_in(self, source: object) -> RelexError:
        last = f" The last one left out: {self.skipped[-1]}" if self.skipped else ""
        counted = "".join(
            f" It has {count:,} {note}." for note, count in self.notes.items() if count
        )
        return RelexError(f"{source}: the file holds no examples.{last}{counted}")

    def open(self, file: File, class_names: ClassNames | None = None) -> Opened:
        """Recognise a file's format."""
        recogniser = Recogniser(self.format, self.settings, class_names or {})
        with located(file), collector_paused():
            if file.suffix.lower() == brat.SUFFIX and self.format in (None, "brat"):
                return self._open_brat(file)
            if (tables := tables_beside(file)) and self.format in (None, "drugprot"):
                return self._open_drugprot(file, tables)
            is_ours = file.suffix == ".json" and containers.folder_of(file) in self.prepared_folders
            encoding = "utf-8-sig" if is_ours else self.encoding
            held = containers.contents(file, encoding, self.settings, self.notes)
            if isinstance(held, str):
                return recogniser.open_text(held)
            return recogniser.open_records(lambda: iter(held))

    def _open_brat(self, file: File) -> Opened:
        text_file = containers.folder_of(file) / f"{file.stem}{brat.TEXT_SUFFIX}"
        if not text_file.is_file():
            raise RelexError(f"brat's annotations need their text, {text_file.name}, beside them.")
        text, annotations = (containers.text_of(each, self.encoding) for each in (text_file, file))
        folder = containers.folder_of(file)
        for conf in (each / brat.CONF for each in (folder, containers.folder_of(folder))):
            if str(conf) not in self.settings.role_orders.files and conf.is_file():
                self.settings.role_orders.declare(
                    str(conf), containers.text_of(conf, self.encoding)
                )
        record = {"name": file.stem, "text": text, "annotations": annotations}
        return Opened(brat.Brat().using(self.settings), lambda: iter([("the document", record)]))

    def _open_drugprot(self, file: File, tables: list[File]) -> Opened:
        if not tables[1].is_file():
            raise RelexError(f"its relations, {tables[1].name}, are not beside it. Leave it out.")
        texts = [containers.text_of(each, self.encoding) for each in (file, *tables[:2])]
        return Opened(drugprot.DrugProt(), lambda: drugprot.documents(*texts))

    def open_records(self, records: containers.Records) -> Opened:
        return Recogniser(self.format, self.settings, {}).open_records(lambda: iter(records))

    def settled(self, files: Sequence[tuple[File, Opened]]) -> list[Opened]:
        """Return each file with its offset convention.

        A file that does not reveal it takes that of the other files in the same format.
        """
        if self.settings.counting:
            return [opened for _, opened in files]
        surveys = []
        for file, opened in files:
            with located(file):
                surveys.append(opened.format.survey(_first_records(opened)))
        proved: dict[type, set[Counting]] = defaultdict(set)
        for (_, opened), survey in zip(files, surveys, strict=True):
            if survey and survey.proved:
                proved[type(opened.format)].add(survey.proved)
        result = []
        for (file, opened), survey in zip(files, surveys, strict=True):
            if survey:
                with located(file):
                    counting = _counting(survey, proved[type(opened.format)])
                if counting != survey.usual:
                    self._count(f"files whose offsets are read as {counting}", 1, file.name)
                settings = replace(self.settings, counting=counting, names_agree=survey.names_agree)
                opened = opened._replace(format=opened.format.using(settings))
            result.append(opened)
        return result

    def examples(self, file: File, opened: Opened) -> list[Example]:
        examples: list[Example] = []
        stem, found = file.name.removesuffix(".gz").rsplit(".", 1)[0], Counter[str]()
        with located(file), collector_paused():
            file_format = opened.format.informed_by(_first_records(opened))
            for place, record in opened.records():
                try:
                    own, whole = self._convert(file_format, record, found, stem, len(examples))
                except RelexError as error:
                    message = f"{place}{_identity(record)}: {error}"
                    if isinstance(error, UnclearDirection):
                        raise RelexError(message) from None
                    if not self.skip_invalid:
                        raise InvalidExample(message) from None
                    self.skipped.append(f"{file.name}: {message}")
                    found.clear()
                    continue
                examples += own
                if whole:
                    self._keep(whole._replace(split=_split_of(record)), file, opened.format)
                if found:
                    where = f"{file.name}, {place}{_identity(record)}"
                    if relations := self._sum_crossing(found):
                        if own:
                            document = str(own[0].fields.get(DOCUMENT))
                        else:
                            document = text_key(whole) if whole else where
                        crossing = Crossing(_split_of(record), document, relations)
                        self.crossing[str(file)].append(crossing)
                    for note, count in found.items():
                        self._count(note, count, where)
                    found.clear()
        return examples

    def _keep(self, whole: WholeDocument, file: File, file_format: Format) -> None:
        document, kept = whole.document, self.documents[str(file)]
        relations = [r for r in document.relations if not (r.label and self._is_negative(r.label))]
        whole = whole._replace(document=document._replace(relations=relations))
        if file_format.has_a_record_a_sentence and kept and kept[-1].document.id == document.id:
            whole = kept.pop().followed_by(whole)
        kept.append(whole)

    def _sum_crossing(self, notes: Counter[str]) -> int:
        """Replace the notes of each label's relations across sentences by one, and count them."""
        start = crossing_note("")
        for note in [each for each in notes if each.startswith(start)]:
            count = notes.pop(note)
            notes[CROSSING] += 0 if self._is_negative(note.removeprefix(start)) else count
        return notes[CROSSING]

    def _is_negative(self, label: str) -> bool:
        return (name := plain_name(label)) in _DENIALS or name == plain_name(self.unrelated_label)

    def _with_one_negative(self, example: Example, notes: Counter[str]) -> Example:
        """Give a pair that is listed as unrelated the same label as a pair that is not listed."""
        labels = (example.label, *example.further_labels) if example.label else ()
        if labels in ((), (self.unrelated_label,)):
            return example
        relations = [label for label in labels if not self._is_negative(label)]
        for label in set(labels) - {*relations, UNRELATED, self.unrelated_label}:
            notes[f"pairs labelled {label} (read as {self.unrelated_label})"] += 1
        notes["pairs with several labels (each is a right answer)"] += len(relations) > 1
        first, *further = relations or [self.unrelated_label]
        if (first, *further) == labels:
            return example
        return replace(example, label=first, further_labels=tuple(further))

    def _count(self, note: str, count: int, place: str) -> None:
        if count:
            self.notes[note] += count
            if len(self.places[note]) < PLACES_NAMED:
                self.places[note].append(place.removesuffix(", the document"))

    def _convert(
        self, file_format: Format, record: Any, notes: Counter[str], stem: str, done: int
    ) -> tuple[list[Example], WholeDocument | None]:
        if isinstance(record, RelexError):
            raise record
        # Only a prepared file comes with its counting, and it is read just as it was written.
        is_prepared = self.settings.counting is not None
        examples = []
        read = list(file_format.examples(record, notes))
        for number, example in enumerate(_examples_among(read), done + 1):
            if self.needs_labels and example.label is None:
                raise RelexError(_no_label(record))
            if not example.id:
                example = replace(example, id=f"{stem}-{number}")
            if file_format.implies_negatives:
                example = self._with_one_negative(example, notes)
            elif not is_prepared:
                example = turned(example, self.settings.reversal, notes)
            if "split" not in example.fields and (split := _split_of(record)):
                example = replace(example, fields={**example.fields, "split": split})
            examples.append(example)
        for note, doubt in _DOUBTS.items():
            if notes[note] and not (is_prepared or self.settings.unit):
                raise RelexError(
                    f"{doubt}. If the offsets are right, say what they count with `relex prepare "
                    "--offsets characters` or `--offsets tokens`."
                )
        return examples, next((each for each in read if isinstance(each, WholeDocument)), None)


def tables_beside(file: File) -> list[File]:
    """Return the tables that go with DrugProt's abstracts, or [] for any other file."""
    tables = [containers.folder_of(file) / name for name in drugprot.other_tables(file.name)]
    return tables if tables and tables[0].is_file() else []


def record_example(record: Any) -> Example:
    """Read one example from a JSON object in any JSON format."""
    if not isinstance(record, dict):
        raise RelexError(f"expected a JSON object, found {brief(record)}.")
    for candidate in sorted(FORMATS.values(), key=lambda each: each.rank):
        is_general = candidate.rank == GENERAL and bool(roles_among(tuple(record)).keys["text"])
        if isinstance(candidate, JsonFormat) and (is_general or candidate.fits(record)):
            # One record is too little to overrule what its layout says of offsets.
            if candidate.rank == GENERAL and (survey := candidate.survey([record])):
                counting = survey.usual or _counting(survey, set())
                candidate = candidate.using(ReadSettings(counting=counting))
            examples = _examples_among(candidate.examples(record, Counter()))
            if len(examples) == 1:
                return examples[0] if examples[0].id else replace(examples[0], id="1")
    raise RelexError(
        'expected one pair of arguments, as {"text": "<e1>Bayer</e1> bought <e2>Monsanto</e2>."} '
        'or {"tokens": ["Bayer", "bought", "Monsanto"], "head": [0, 1], "tail": [2, 3]}.'
    )


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause garbage collection. Examples hold no cycles, and scans take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _first_records(opened: Opened) -> Iterator[dict[str, Any]]:
    for _, record in islice(opened.records(), _RECORDS_SURVEYED):
        if isinstance(record, dict):
            yield record


def _counting(survey: Survey, of_fellows: set[Counting]) -> Counting:
    borrowed = next(iter(of_fellows)) if len(of_fellows) == 1 else None
    if counting := survey.proved or borrowed or survey.assumed:
        return counting
    unit = "" if survey.usual else ", and --offsets characters or --offsets tokens"
    raise RelexError(
        "the files do not show whether an argument includes the item at its end offset. Run "
        f"`relex prepare` with --ends inclusive or --ends exclusive{unit}."
    )


def _examples_among(read: Iterable[Example | WholeDocument]) -> list[Example]:
    return [each for each in read if not isinstance(each, WholeDocument)]


def _no_label(record: Any) -> str:
    advice = "it has no label. Give it one, as 'relation' or 'label'"
    if isinstance(record, dict) and not roles_among(tuple(record)).keys["label"]:
        return f"{advice}, or choose among {brief(list(record), 200)} with --fields label=NAME."
    return f"{advice}."


def _split_of(record: Any) -> str | None:
    split = record.get("split") if isinstance(record, dict) else None
    return split if isinstance(split, str) else None


def _identity(record: Any) -> str:
    name = (record.get("id") or record.get("doc_key")) if isinstance(record, dict) else None
    return f", id {brief(name)}" if name else ""
