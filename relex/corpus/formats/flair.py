"""Reads Flair's CoNLL-U Plus: a column of BIO tags below `# relations = 1;2;5;7;label|...`."""

import re
from collections import Counter
from collections.abc import Iterator

from relex.corpus.formats import values
from relex.corpus.formats.base import PRESET, Format, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example, Span
from relex.text.passages import AnnotatedSentence, WholeDocument, sentence_pairs
from relex.text.spacing import Spacing
from relex.text.tags import tagged_entities

_COLUMNS = re.compile(r"^#\s*global\.columns\s*=(.*)", re.MULTILINE)
_RELATIONS = re.compile(r"^#\s*relations\s*=", re.MULTILINE)
_COMMENT = re.compile(r"#\s*([\w.]+)\s*=(.*)")


@register("flair")
class Flair(Format):
    rank = PRESET
    implies_negatives = True

    def recognises(self, text: str) -> bool:
        columns = _COLUMNS.search(text[:2_000])
        return bool(_RELATIONS.search(text[:200_000]) or (columns and "ner" in columns[1].lower()))

    def records(self, text: str) -> Iterator[tuple[str, Record]]:
        declared = _COLUMNS.search(text[:2_000])
        columns = declared[1].lower().split() if declared else _undeclared_columns(text)
        if "form" not in columns:
            raise RelexError("'# global.columns' names no column 'form'.")
        comments: Record = {}
        rows: list[Record] = []
        start = 1
        for number, line in enumerate([*text.split("\n"), ""], start=1):
            if comment := _COMMENT.match(line):
                comments[comment[1]] = comment[2].strip()
            elif line.strip() and not line.startswith("#"):
                rows.append(dict(zip(columns, line.rstrip().split("\t"), strict=False)))
            elif not line.strip() and rows:
                # A line of one cell above the first sentence is a title.
                if any(len(row) > 1 for row in rows) or start > 1:
                    name = comments.get("sentence_id") or comments.get("sent_id")
                    yield f"line {start}", {"id": name, "rows": rows, "comments": comments}
                comments, rows, start = {}, [], number + 1

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example | WholeDocument]:
        rows = record["rows"]
        if any("form" not in row for row in rows):
            raise RelexError("a line has too few columns. Are they separated by tabs?")
        if any(row.get("id", str(at)) != str(at) for at, row in enumerate(rows, start=1)):
            raise RelexError("its words are not numbered 1, 2, 3. Is a blank line missing?")
        tokens = tuple(row["form"] for row in rows)
        listed = filter(None, record["comments"].get("relations", "").split("|"))
        entities = tagged_entities([row.get("ner", "O") for row in rows])
        spacing = Spacing.found_in(record["comments"].get("text", ""), tokens)
        sentence = AnnotatedSentence(
            tokens, entities, list(map(_relation, listed)), spacing=spacing
        )
        return sentence_pairs(sentence, record["id"], {}, notes)


def _undeclared_columns(text: str) -> list[str]:
    """Guess the columns. The entity tags are in the one with the most cells like O or B-PER."""
    counts: Counter[int] = Counter()
    for line in text[:200_000].split("\n"):
        cells = [] if line.startswith("#") else line.rstrip().split("\t")[2:]
        counts.update(at for at, cell in enumerate(cells) if re.match("O$|[BILUES]-", cell))
    others = counts.most_common(1)[0][0] if counts else 0
    return ["id", "form", *(f"unread {at}" for at in range(others)), "ner"]


def _relation(text: str) -> tuple[Span, Span, str]:
    """Read a relation such as `1;2;5;7;label`, whose positions count from 1 and are inclusive."""
    *offsets, label = text.split(";", 4)
    if len(offsets) != 4 or not label.strip():
        raise RelexError(f"a relation must be like 1;2;5;7;label, not {brief(text)}.")
    at = values.integers(offsets, "a position")
    return Span(at[0] - 1, at[1]), Span(at[2] - 1, at[3]), label.strip()
