"""From plain text, with tags or character offsets for the arguments, to tokens and spans."""

import bisect
import re
from collections.abc import Sequence
from itertools import pairwise

from relex.corpus.example import MAX_TOKENS, Span
from relex.errors import RelexError

MAX_CHARACTERS = 40 * MAX_TOKENS

TAG = re.compile(r"<\s*(/?)\s*e([12])\s*>", re.IGNORECASE)

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese: a token for each character
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # not in \w
_LETTER = rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])"
_CLITIC = rf"(?i:n['\u2019]t|['\u2019](?:s|re|ve|ll|d|m))(?!{_LETTER})"
_TOKEN = re.compile(
    rf"""
      -[LR][RSC]B-
    | (?:[A-Za-z]\.){{2,}} | (?:Mrs?|Ms|Dr|Prof|St|Inc|Corp|Co|Ltd|Jr|vs)\.(?=\s*\S)
    | \d+(?:[.,:]\d+)+
    | {_CLITIC}
    | {_LETTER}(?:(?!{_CLITIC})[-'\u2019&]?{_LETTER})*
    | \.{{2,}} | -{{2,}} | \S
    """,
    re.VERBOSE,
)


def split_text(
    text: str, head: tuple[int, int], tail: tuple[int, int]
) -> tuple[tuple[str, ...], Span, Span]:
    """Tokenise in the Penn Treebank's manner; the arguments' edges are token boundaries too."""
    if len(text) > MAX_CHARACTERS:
        raise RelexError(f"{len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    for start, end in (head, tail):
        if not 0 <= start < end <= len(text):
            raise RelexError(
                f"an argument (characters {start} to {end}) is empty, or out of range in a text "
                f"of {len(text)} characters."
            )
    edges = sorted({0, *head, *tail, len(text)})
    matches = [match for part in pairwise(edges) for match in _TOKEN.finditer(text, *part)]
    starts = [match.start() for match in matches]
    head_span, tail_span = (
        Span(bisect.bisect_left(starts, start), bisect.bisect_left(starts, end))
        for start, end in (head, tail)
    )
    return tuple(match.group() for match in matches), head_span, tail_span


def tagged(words: Sequence[str], head: Span, tail: Span) -> str:
    """The words, with `<e1>` around the head and `<e2>` around the tail."""
    marked = list(words)
    # The inner of two nested arguments first.
    for number, span in sorted(enumerate((head, tail), 1), key=lambda each: len(each[1].indices)):
        marked[span.start] = f"<e{number}>{marked[span.start]}"
        marked[span.end - 1] += f"</e{number}>"
    return " ".join(marked)


def split_tagged(tagged: str) -> tuple[tuple[str, ...], Span, Span]:
    """Read `<e1>head</e1>` and `<e2>tail</e2>`."""
    places: dict[str, int] = {}
    removed = 0
    for match in TAG.finditer(tagged):
        tag = f"<{match[1]}e{match[2]}>"
        if tag in places:
            raise RelexError(f"{tag} occurs twice. Mark one pair of arguments in each example.")
        places[tag] = match.start() - removed
        removed += len(match[0])
    if missing := [tag for tag in ("<e1>", "</e1>", "<e2>", "</e2>") if tag not in places]:
        raise RelexError(
            f"the text lacks {' and '.join(missing)}. Mark it as in "
            "'<e1>Bayer</e1> bought <e2>Monsanto</e2>.'"
        )
    head, tail = ((places[f"<e{n}>"], places[f"</e{n}>"]) for n in "12")
    return split_text(TAG.sub("", tagged), head, tail)
