"""Cutting a document into sentences, never inside an entity."""

import bisect
import math
import re
from collections.abc import Iterable
from itertools import accumulate, pairwise
from statistics import median

# Always ends a sentence, as after a title.
PARAGRAPH = "\u2029"

# A wrapped line falls short of the others by at most its next word.
_NEARLY_FULL = 0.75
_ABBREVIATIONS = frozenset(
    "al approx ca cf dr eq etc fig figs gen gov jr lt messrs mr mrs ms mt no nos prof rep resp "  # noqa: SIM905
    "rev sen sp spp sr st subsp vol vs viz jan feb aug sept oct nov dec inc corp co ltd".split()
)
_CLOSERS = "\"')\\]\u201d\u2019\u00bb\u300d"
_BREAK = re.compile(
    rf"(?P<wide>[\u3002\uff01\uff1f\u0964][{_CLOSERS}]*\s*)"
    rf"|(?P<stop>[.!?][{_CLOSERS}]{{0,5}})\s+|[\n{PARAGRAPH}]\s*"
)
_LAST_WORD = re.compile(r"[\w.]*$")


def sentence_starts(text: str, entities: Iterable[tuple[int, int]]) -> list[int]:
    ordered = sorted(entities)
    starts = [start for start, _ in ordered]
    reaches = list(accumulate((end for _, end in ordered), max))
    found, width = [0], _wrapping_width(text)
    for match in _BREAK.finditer(text):
        earlier = bisect.bisect_left(starts, match.end())
        is_in_entity = earlier and reaches[earlier - 1] > match.start() + len(match[0].rstrip())
        if match.end() < len(text) and not is_in_entity and _ends_a_sentence(text, match, width):
            found.append(match.end())
    return found


def _wrapping_width(text: str) -> float:
    """How long a line must be to have been wrapped, in a text that shows wrapping at all."""
    lines = text.split("\n")
    wrapped = [len(line) for line, after in pairwise(lines) if line and after[:1].islower()]
    return _NEARLY_FULL * median(wrapped) if 5 * len(wrapped) >= len(lines) else math.inf


def _ends_a_sentence(text: str, match: re.Match[str], width: float) -> bool:
    breaks = match[0].count("\n")
    if match["wide"] or PARAGRAPH in match[0] or breaks > 1:
        return True
    following = text[match.end() : match.end() + 20].split()[0]
    # `mRNA` and `p53` may open a sentence. Any other small letter goes on with a wrapped line.
    goes_on = following[0].islower() and not any(c.isupper() or c.isdigit() for c in following)
    if not match["stop"]:
        line = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        return not (goes_on or len(line) >= width or line.rstrip().endswith(","))
    if breaks or match["stop"] != ".":
        return bool(breaks) or not goes_on
    word = _LAST_WORD.findall(text[max(0, match.start() - 12) : match.start()])[0]
    is_initial = (len(word) == 1 and word.isupper()) or bool(re.fullmatch(r"(\D\.)+\D", word))
    return not (goes_on or is_initial or word.lower() in _ABBREVIATIONS)
