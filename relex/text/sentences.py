"""Cuts a document into sentences, but never inside an entity."""

import bisect
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from relex.text.spacing import UNSPACED

# This character always ends a sentence, as it must after a title.
PARAGRAPH = "\u2029"

# Lines of one width on a page differ in their number of characters, down to about this share.
_NEARLY_FULL = 0.7
# A paragraph is a list if this many of its line breaks, and this share of them, look like ends.
_LIST_BREAKS, _LIST_SHARE = 6, 0.9
# A dash may open a wrapped line by chance, so this share of the lines must have a bullet.
_BULLET_SHARE = 0.25
_ABBREVIATIONS = frozenset(
    "al approx ca cf dr eq etc fig figs gen gov jr lt messrs mr mrs ms mt no nos prof rep resp "  # noqa: SIM905
    "rev sen sp spp sr st subsp vol vs viz jan feb aug sept oct nov dec inc corp co ltd adm "
    "capt col maj sgt pp".split()
)
_CLOSERS = "\"')\\]\u201d\u2019\u00bb\u300d"
_BREAK = re.compile(
    rf"(?P<wide>[\u3002\uff01\uff1f\u0964][{_CLOSERS}]*\s*)"
    rf"|(?P<stop>[.!?][{_CLOSERS}]{{0,5}})\s+|[\n{PARAGRAPH}]\s*"
)
_LAST_WORD = re.compile(r"[\w.]*$")
_NEXT_WORD = re.compile(rf"[^\s{UNSPACED}]*")
_FINISHED = re.compile(rf"[.!?][{_CLOSERS}]{{0,5}}$")
_UNFINISHED = re.compile(r"(?:[,(/&-]|\b(?:an?|and|as|at|by|for|from|in|of|on|or|the|to|with))$")
_BULLET = re.compile(r"\s*(?:[-*+|\u2022\u2013\u25e6\u25aa]|#+|\d{1,2}[.)])\s")
_HEADING = re.compile(r"#+ \S*\w")


class _Line(NamedTuple):
    # Where its first visible character is in the document.
    start: int
    text: str


def sentence_starts(text: str, entities: Iterable[tuple[int, int]]) -> list[int]:
    """Return where each sentence begins. A line break counts as a space, unless it is meant."""
    ordered = sorted(entities)
    starts = [start for start, _ in ordered]
    reaches = list(accumulate((end for _, end in ordered), max))
    found, new_lines = [0], set(_after_meant_breaks(text, set(starts)))
    for match in _BREAK.finditer(text):
        earlier = bisect.bisect_left(starts, match.end())
        is_in_entity = earlier and reaches[earlier - 1] > match.start() + len(match[0].rstrip())
        if match.end() == len(text) or is_in_entity:
            continue
        if match.end() in new_lines or _ends_a_sentence(text, match):
            found.append(match.end())
    return found


def _ends_a_sentence(text: str, match: re.Match[str]) -> bool:
    if match["wide"] or PARAGRAPH in match[0] or match[0].count("\n") > 1:
        return True
    if not match["stop"] or _goes_on(text[match.end() : match.end() + 20]):
        return False
    if match["stop"] != ".":
        return True
    word = _LAST_WORD.findall(text[max(0, match.start() - 12) : match.start()])[0]
    is_initial = (len(word) == 1 and word.isupper()) or bool(re.fullmatch(r"(\D\.)+\D", word))
    return not (is_initial or word.lower() in _ABBREVIATIONS)


def _goes_on(following: str) -> bool:
    """Tell whether a comma or a lower-case word follows. `mRNA` and `p53` may open a sentence."""
    word = following.split(maxsplit=1)[0]
    is_small = word[0].islower() and not any(c.isupper() or c.isdigit() for c in word)
    return is_small or word[0] in ",;"


def _after_meant_breaks(text: str, entity_starts: Collection[int]) -> Iterator[int]:
    """Yield the start of each line that follows a heading, or is an item of a list."""
    for lines in _paragraphs(text):
        bullets = sum(bool(_BULLET.match(line.text)) for line in lines)
        has_bullets = bullets >= max(2, _BULLET_SHARE * len(lines))
        is_list = _is_list(lines)
        for line, after in pairwise(lines):
            if (
                _HEADING.match(line.text)
                or (has_bullets and _BULLET.match(after.text))
                or (is_list and _looks_like_an_end(line.text, after.text))
                or _is_heading(line.text, after.text, after.start in entity_starts)
            ):
                yield after.start


def _paragraphs(text: str) -> Iterator[list[_Line]]:
    written = re.split(f"[\n{PARAGRAPH}]", text)
    starts = accumulate((len(each) + 1 for each in written), initial=0)
    lines = (
        _Line(start + len(each) - len(each.lstrip()), each.rstrip())
        for start, each in zip(starts, written, strict=False)
    )
    for has_text, paragraph in groupby(lines, key=lambda line: bool(line.text)):
        if has_text:
            yield list(paragraph)


def _is_list(lines: Sequence[_Line]) -> bool:
    """Tell whether each line stands alone. In wrapped text, many begin with a small letter."""
    ends = sum(_looks_like_an_end(line.text, after.text) for line, after in pairwise(lines))
    return ends >= max(_LIST_BREAKS, _LIST_SHARE * (len(lines) - 1))


def _looks_like_an_end(line: str, after: str) -> bool:
    first = after.lstrip()[0]
    # A capital says nothing in a text that has only capitals.
    opens = (first.isupper() or first.isdigit()) and not (line.isupper() and after.isupper())
    return bool(_FINISHED.search(line[-6:])) or (opens and not _UNFINISHED.search(line[-6:]))


def _is_heading(line: str, after: str, is_before_entity: bool) -> bool:
    """Tell whether the line ends early by design. A wrapped one has no room for the next word."""
    next_word = _NEXT_WORD.findall(after.lstrip()[:200])[0]
    if len(line) + 1 + len(next_word) >= _NEARLY_FULL * len(after):
        return False
    if _FINISHED.search(line[-6:]):
        return not is_before_entity
    # A name has a capital wherever it stands, so that capital does not show a new sentence.
    may_go_on = is_before_entity and line.split()[-1].islower()
    return not (may_go_on or _goes_on(after) or _UNFINISHED.search(line[-6:]))
