"""From plain text, with tags or character offsets for the arguments, to tokens and spans."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from relex.corpus.example import MAX_TOKENS, Span, as_words
from relex.errors import RelexError

MAX_CHARACTERS = 40 * MAX_TOKENS

TAG = re.compile(r"<\s*(/?)\s*e([12])\s*>", re.IGNORECASE)

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese: a token for each character
_JOINERS = "\u00ad\u200c\u200d\u2060"
_BLANKS = "\u200b\ufeff"
_INVISIBLE = dict.fromkeys(map(ord, _JOINERS + _BLANKS))
# From Thai on, scripts set no spaces between words, or glue particles to them.
_SPACED_BELOW = "\u0e00"


@cache
def _token_pattern(is_ascii: bool) -> re.Pattern[str]:
    """Accents and vowel marks are not in \\w, and belong to the letter before them."""
    codes = () if is_ascii else range(0x300, 0x10000)
    marks = _JOINERS + "".join(c for c in map(chr, codes) if unicodedata.category(c)[0] == "M")
    letter = r"\w" if is_ascii else rf"(?:[^\W{_UNSPACED}]|[{marks}])"
    clitic = rf"(?i:n['\u2019]t|['\u2019](?:s|re|ve|ll|d|m))(?!{letter})"
    return re.compile(
        rf"""
          -[LR][RSC]B-
        | (?:[A-Za-z]\.){{2,}} | (?:Mrs?|Ms|Dr|Prof|St|Inc|Corp|Co|Ltd|Jr|vs)\.(?=\s*\S)
        | \d+(?:[.,:]\d+)+
        | {clitic}
        | {letter}(?:(?!{clitic})[-'\u2019&]?{letter})*
        | \.{{2,}} | -{{2,}} | [^\s{_BLANKS}][{marks}]*
        """,
        re.VERBOSE,
    )


def visible(text: str) -> str:
    """Without zero-width characters."""
    return text if text.isascii() else text.translate(_INVISIBLE)


def letters(text: str) -> str:
    """The same for two spellings of a name, however each is spaced, cased or composed."""
    joined = "".join(as_words(tuple(visible(text).split())))
    return unicodedata.normalize("NFD", joined.casefold())


def cuts_a_word(text: str, at: int) -> bool:
    if not 0 < at < len(text):
        return False
    before, after = text[at - 1], text[at]
    if unicodedata.category(after)[0] == "M":
        return True
    is_letter_before = before.isalnum() or unicodedata.category(before)[0] == "M"
    return is_letter_before and after.isalnum() and max(before, after) < _SPACED_BELOW


def check_characters(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise RelexError(f"{len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")


def split_around(
    text: str, places: Sequence[tuple[int, int]], keep_whole: bool = False
) -> tuple[tuple[str, ...], list[Span]]:
    """Tokenise in the Penn Treebank's manner; the edges of `places` are token boundaries too.

    With `keep_whole`, each place is one token.
    """
    check_characters(text)
    for start, end in places:
        if not 0 <= start < end <= len(text):
            raise RelexError(
                f"an argument (characters {start} to {end}) is empty, or out of range in a text "
                f"of {len(text)} characters."
            )
    pattern = _token_pattern(text.isascii())
    tokens: list[str] = []
    token_at = {0: 0}
    for start, end in pairwise(sorted({0, len(text), *(at for each in places for at in each)})):
        is_one = keep_whole and (start, end) in places
        tokens += [text[start:end]] if is_one else pattern.findall(text, start, end)
        token_at[end] = len(tokens)
    return tuple(tokens), [Span(token_at[start], token_at[end]) for start, end in places]


def split_text(
    text: str, head: tuple[int, int], tail: tuple[int, int], keep_whole: bool = False
) -> tuple[tuple[str, ...], Span, Span]:
    tokens, (head_span, tail_span) = split_around(text, [head, tail], keep_whole)
    return tokens, head_span, tail_span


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
    from relex.corpus.formats.marked import TAGS, read_marked  # which builds on this module

    return read_marked(tagged, TAGS)[:3]
