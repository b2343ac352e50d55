"""Reads SemEval-2010 Task 8's text: a numbered, quoted sentence, its label and a comment."""

import re
from collections import Counter
from collections.abc import Iterator

from relex.corpus.formats.base import Format, is_json, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.directed_labels import with_plain_direction
from relex.text.example import Example
from relex.text.markers import TAG, TAGS, read_marked

_SENTENCE = re.compile(r'(\d+)\s+(["\u201c].*|.*<\s*/?e[12].*)', re.IGNORECASE)
_QUOTES = '"\u201c\u201d'


@register("semeval")
class SemEval(Format):
    def recognises(self, text: str) -> bool:
        lines = (line.strip() for line in text[:20_000].split("\n"))
        first = next((line for line in lines if TAG.search(line)), "")
        match = _SENTENCE.fullmatch(first)
        # A tab after the sentence, or a header above it, makes a table.
        if is_json(text) or not match or "\t" in match[2]:
            return False
        if match[2][0] not in _QUOTES and _starts_with_a_number_as_label(text):
            return False
        return "\t" not in text[: text.index(first)].strip()

    def records(self, text: str) -> Iterator[tuple[str, Record]]:
        place, record = "", None
        for number, raw in enumerate(text.split("\n"), start=1):
            line = raw.strip()
            if not line or line.lower().startswith("comment"):
                continue
            match = _SENTENCE.fullmatch(line)
            if match or TAG.search(line):
                if record:
                    yield place, record
                place = f"line {number}"
                record = {"id": match[1] if match else "", "text": match[2] if match else line}
            elif record:
                record.setdefault("labels", []).append(line)  # type: ignore[arg-type, union-attr]
        if record:
            yield place, record

    def examples(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        text, labels = record["text"], record.get("labels", [])
        if len(labels) > 1:
            raise RelexError(
                f"after its label comes {brief(labels[1])}, which is neither a 'Comment:' "
                "nor the next sentence."
            )
        if text[0] in _QUOTES:
            if text[-1] not in _QUOTES:
                raise RelexError("the sentence opens with a quote, and its line ends without one.")
            text = text[1:-1]
        tokens, head, tail, spacing, *_ = read_marked(text, TAGS)
        label = with_plain_direction(labels[0]) if labels else None
        yield Example(
            id=record["id"], tokens=tokens, head=head, tail=tail, label=label, spacing=spacing
        )


def _starts_with_a_number_as_label(text: str) -> bool:
    """Tell whether each line is a numbered label and a sentence, as in a table."""
    lines = [line for line in text[:20_000].split("\n")[:-1] if line.strip()]
    numbers = [line.split()[0] for line in lines]
    return all(map(TAG.search, lines)) and len(set(numbers)) < len(numbers)
