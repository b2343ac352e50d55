"""Applies a sheet of corrected labels, such as a report's suspects.csv, to a corpus."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from relex.corpus.formats import FORMATS, containers
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.negative_label import label_counts
from relex.corpus.prepared import Documents, Splits, pooled
from relex.errors import RelexError, brief, located
from relex.text.documents import Document, Entity, Relation
from relex.text.example import Example
from relex.text.markers import tagged
from relex.text.spelling import plain

RIGHT_LABEL = "right_label"


def is_sheet(path: Path) -> bool:
    """Tell a sheet from the JSON patches of TACREV and Re-TACRED."""
    return path.suffix.lower() != ".json"


def read_sheet(path: Path, encoding: str) -> Iterator[tuple[str, str, str]]:
    """Yield the place, the marked text and the right label of each row that has that label."""
    settings = ReadSettings(fields={"text": "text", "label": RIGHT_LABEL})
    held = containers.contents(path, encoding, settings, Counter())
    rows = FORMATS["table"].using(settings).records(held) if isinstance(held, str) else held
    for place, row in rows:
        if isinstance(row, RelexError):
            raise RelexError(f"{place}: {row}")
        if label := str(row.get(RIGHT_LABEL) or "").strip():
            yield place, str(row.get("text", "")), label


def corrected(
    splits: Splits,
    documents: Documents,
    sheet: Path,
    encoding: str,
    negative: str | None,
    inverses: Mapping[str, str],
    notes: Counter[str],
) -> tuple[Splits, Documents]:
    """Give each listed pair its right label, in every split and in its document.

    A pair is known by its marked text, since a spreadsheet may rewrite an id such as 007. The
    reversed pair follows it, if its label is one of the `inverses` and so said the same.
    """

    def right(example: Example) -> Example:
        if label := wanted.get(_key(tagged(example))):
            return example.with_labels([label])
        if example.label in inverses and (label := wanted.get(_key(tagged(example.turned())))):
            return example.with_labels([inverses.get(label) or negative or label])
        return example

    with located(sheet):
        wanted = _wanted(splits, sheet, encoding)
        splits, documents = dict(splits), {split: [*part] for split, part in documents.items()}
        for split, examples in splits.items():
            splits[split] = list(map(right, examples))
            changed = [new for old, new in zip(examples, splits[split], strict=True) if new != old]
            notes[f"labels of {split} changed by {sheet.name}"] += len(changed)
            if changed and split in documents:
                sentences = {each.text.rstrip() for each in examples}
                for example in changed:
                    _correct_documents(documents[split], example, sentences, negative, inverses)
    return splits, documents


def _wanted(splits: Splits, sheet: Path, encoding: str) -> dict[str, str]:
    labels = defaultdict(list)
    for label in label_counts(pooled(splits)):
        labels[plain(label)].append(label)
    known = {_key(tagged(each)) for each in pooled(splits)}
    wanted: dict[str, str] = {}
    for place, text, given in read_sheet(sheet, encoding):
        spellings = labels.get(plain(given.lstrip("'")), [])
        if len(spellings) != 1 and given not in spellings:
            listed = brief(sorted(label for each in labels.values() for label in each), 300)
            raise RelexError(f"{place}: {given!r} is none of the corpus's labels, {listed}.")
        label = given if given in spellings else spellings[0]
        if _key(text) not in known:
            raise RelexError(
                f"{place}: the corpus has no pair {brief(text, 150)}. Leave the column text as "
                "it was, and save the sheet as UTF-8."
            )
        if wanted.setdefault(_key(text), label) != label:
            raise RelexError(f"{place}: an earlier row gives the same pair another label.")
    if not wanted:
        raise RelexError(f"no row has a label in the column {RIGHT_LABEL}.")
    return wanted


def _key(marked: str) -> str:
    """A sheet has an apostrophe before text that starts like a formula."""
    return "".join(marked.split()).lstrip("'")


def _correct_documents(
    documents: list[Document],
    example: Example,
    sentences: set[str],
    negative: str | None,
    inverses: Mapping[str, str],
) -> None:
    """Replace the relations of the example's pair, wherever a document has its sentence."""
    sentence, is_found = example.text.rstrip(), False
    places = [Entity(*example.as_written.place_of(*span)) for span in (example.head, example.tail)]
    longer = [each for each in sentences if sentence in each and sentence != each]
    for at, document in enumerate(documents):
        for start in _starts_of(sentence, document.text, longer):
            head, tail = (_entity(document, each.moved(start)) for each in places)
            if head and tail:
                others = [r for r in document.relations if not _is_about(r, head, tail, inverses)]
                own = [Relation(head, tail, example.label)] * (example.label != negative)
                documents[at] = document = document._replace(relations=[*others, *own])
                is_found = True
    if not is_found:
        raise RelexError(f"no gold document has the pair {brief(tagged(example), 150)}.")


def _starts_of(sentence: str, text: str, longer: list[str]) -> Iterator[int]:
    """Yield where the text has this sentence, and not as a part of one of the longer ones."""
    for found in re.finditer(re.escape(sentence), text):
        start, end = found.span()
        if not any(each in text[max(0, end - len(each)) : start + len(each)] for each in longer):
            yield start


def _is_about(relation: Relation, head: Entity, tail: Entity, inverses: Mapping[str, str]) -> bool:
    is_from_the_tail = relation[:2] == (tail, head) and relation.label in inverses
    return relation[:2] == (head, tail) or is_from_the_tail


def _entity(document: Document, place: Entity) -> Entity | None:
    return next((each for each in document.entities or () if each[:2] == place[:2]), None)
