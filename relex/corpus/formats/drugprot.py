"""Reads the three tables of DrugProt and ChemProt: abstracts, entities and relations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from relex.corpus.formats import values
from relex.corpus.formats.base import PRESET, Format, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import Link, Mention, WholeDocument, document_pairs, passages
from relex.text.sentences import PARAGRAPH

# DrugProt's release spells it "abstracs".
_ABSTRACTS = re.compile(r"(.*)abstract?s(.*\.tsv)", re.IGNORECASE)
_TABLES = ("entities", "relations")


def other_tables(name: str) -> list[str]:
    """Return the names of the tables that go with a file of abstracts, or [] for another file.

    The entities and the relations come first. The other names are for ChemProt's gold standard,
    which repeats some relations. In its test folder, only that file's name does not end in `_gs`.
    """
    if not (match := _ABSTRACTS.fullmatch(name)):
        return []
    names = [f"{match[1]}{table}{match[2]}" for table in (*_TABLES, "gold_standard")]
    return [*names, f"{match[1]}gold_standard.tsv"]


def documents(abstracts: str, entities: str, relations: str) -> Iterator[tuple[str, Record]]:
    listed = _rows_by_id(abstracts, 3)
    tables = dict(zip(_TABLES, (_rows_by_id(entities, 6), _rows_by_id(relations, 4)), strict=True))
    for table, by_id in tables.items():
        if unknown := sorted(by_id.keys() - listed.keys()):
            raise RelexError(
                f"the {table} name the document {brief(unknown[0])}, which is not among the "
                "abstracts. Check that the three tables belong together."
            )
    for name, rows in listed.items():
        own = {table: each.get(name, []) for table, each in tables.items()}
        yield "the abstract", {"id": name, "abstracts": rows, **own}


def _rows_by_id(text: str, width: int) -> dict[str, list[list[str]]]:
    """Group a table's rows by the id in their first cell. Skip a title, which has one cell."""
    found = defaultdict(list)
    for number, line in enumerate(text.split("\n"), start=1):
        name, *cells = line.split("\t")
        if not (cells and line.strip()):
            continue
        if len(cells) + 1 < width:
            raise RelexError(f"line {number} of a table has under {width} cells: {brief(line)}.")
        found[name.strip()].append(cells)
    return found


@register("drugprot")
class DrugProt(Format):
    """The reader gives this format the records that `documents` yields."""

    rank = PRESET
    implies_negatives = True

    def recognises(self, text: str) -> bool:
        return False

    def records(self, text: str) -> Iterator[tuple[str, Any]]:
        raise RelexError(
            "DrugProt has three tables: *abstracts.tsv, *entities.tsv, *relations.tsv."
        )

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example | WholeDocument]:
        if len(record["abstracts"]) > 1:
            raise RelexError("its id is listed twice in the abstracts. Remove one of the rows.")
        mentions = []
        for name, kind, start, end, text, *_ in record["entities"]:
            place = (values.integer(start, "a start"), values.integer(end, "an end"))
            mentions.append(Mention(name.strip(), [place], kind.strip(), text))
        # A model learns a pair's first label, which must be the one that ChemProt scores.
        relations = sorted(record["relations"], key=_is_not_scored)
        notes["relations that ChemProt's own task does not score (kept)"] += sum(
            map(_is_not_scored, relations)
        )
        links = list(map(_link, relations))
        document = passages(PARAGRAPH.join(record["abstracts"][0][:2]), mentions, notes)
        return document_pairs(record["id"], document, links, notes)


def _is_not_scored(cells: list[str]) -> bool:
    return cells[1].strip() == "N"


def _link(cells: list[str]) -> Link:
    """Read a row of the relations table. ChemProt has two more cells after the label."""
    arguments = dict(cell.strip().partition(":")[::2] for cell in cells[1:])
    if not arguments.keys() >= {"Arg1", "Arg2"}:
        raise RelexError(f"a relation needs Arg1:T1 and Arg2:T2, and has {brief(cells)}.")
    return Link(arguments["Arg1"], arguments["Arg2"], cells[0].strip())
