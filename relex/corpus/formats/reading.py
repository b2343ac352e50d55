"""From a file in any registered format to examples, with every fault placed."""

import gc
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from relex.corpus.example import Example
from relex.corpus.formats import FORMATS, Format
from relex.corpus.formats.base import UNRELATED, is_json, json_records
from relex.errors import RelexError, brief, located
from relex.files import read_text


@dataclass
class Reader:
    """Reads files, and keeps account of what it left out or decided."""

    format: str | None = None
    encoding: str = "utf-8-sig"
    skip_invalid: bool = False
    needs_labels: bool = True
    unrelated_label: str = UNRELATED
    skipped: list[str] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)

    def read(self, path: Path) -> list[Example]:
        return self.parse(read_text(path, self.encoding), path)

    def parse(self, text: str, path: Path) -> list[Example]:
        examples: list[Example] = []
        with located(path), _collector_paused():
            file_format = self._format_of(text)
            for place, record in file_format.records(text):
                try:
                    examples += self._convert(file_format, record, path.stem, len(examples))
                except RelexError as error:
                    message = f"{place}{_identity(record)}: {error}"
                    if not self.skip_invalid:
                        raise RelexError(message) from None
                    self.skipped.append(f"{path.name}: {message}")
            if not examples:
                last = f" The last one left out: {self.skipped[-1]}" if self.skipped else ""
                raise RelexError(f"the file holds no examples.{last}")
        return examples

    def _convert(self, file_format: Format, record: Any, stem: str, done: int) -> list[Example]:
        examples = []
        for number, example in enumerate(file_format.examples(record, self.notes), done + 1):
            if self.needs_labels and example.label is None:
                raise RelexError("it has no label. Give it one, as 'relation' or 'label'.")
            if not example.id:
                example = replace(example, id=f"{stem}-{number}")
            if file_format.implies_negatives and example.label == UNRELATED != self.unrelated_label:
                example = replace(example, label=self.unrelated_label)
            examples.append(example)
        return examples

    def _format_of(self, text: str) -> Format:
        if self.format is not None:
            if self.format not in FORMATS:
                raise RelexError(f"no format {self.format!r}. Choose from {', '.join(FORMATS)}.")
            return FORMATS[self.format]
        names = [name for name, candidate in FORMATS.items() if candidate.recognises(text)]
        if len(names) == 1:
            return FORMATS[names[0]]
        if names:
            raise RelexError(f"it could be {' or '.join(names)}. Choose one with --format.")
        if not is_json(text) and (below := re.search(r'^[ \t]*\[?\s*\{\s*"', text[:10_000], re.M)):
            line = text.count("\n", 0, below.start()) + 1
            raise RelexError(f"JSON begins on line {line}. Remove the text above it.")
        first = next(json_records(text), None) if is_json(text) else text.strip()
        if not first:
            raise RelexError("the file holds no examples.")
        if isinstance(first, tuple) and isinstance(first[1], dict):
            found = f"its first record has the fields {brief(list(first[1]), 200)}"
        else:
            found = "it holds neither JSON objects nor any sentence marked with <e1> and <e2>"
        raise RelexError(f"not a known format ({', '.join(FORMATS)}): {found}.")


def record_example(record: Any) -> Example:
    """One example from a JSON object in any JSON format."""
    if not isinstance(record, dict):
        raise RelexError(f"expected a JSON object, found {brief(record)}.")
    for candidate in FORMATS.values():
        if getattr(candidate, "fits", None) and candidate.fits(record):  # type: ignore[attr-defined]
            examples = list(candidate.examples(record, Counter()))
            if len(examples) == 1:
                return examples[0] if examples[0].id else replace(examples[0], id="1")
    raise RelexError(
        'expected one pair of arguments, as {"text": "<e1>Bayer</e1> bought <e2>Monsanto</e2>."} '
        'or {"tokens": ["Bayer", "bought", "Monsanto"], "head": [0, 1], "tail": [2, 3]}.'
    )


def _identity(record: Any) -> str:
    name = (record.get("id") or record.get("doc_key")) if isinstance(record, dict) else None
    return f", id {brief(name)}" if name else ""


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Examples hold no cycles, and rescanning them as they pile up costs a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
