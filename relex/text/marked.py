"""Reading arguments that are marked in the text, by any convention."""

import re
from functools import lru_cache
from typing import NamedTuple

from relex.errors import RelexError, brief
from relex.text.example import Span
from relex.text.markers import CONVENTIONS, TYPE, Markers
from relex.text.spacing import GAP, SPACED_BELOW, TIGHT, Margin, Spacing
from relex.text.tokens import check_characters, tokenised

TAGS = CONVENTIONS["tags"]
TAG = re.compile(r"<\s*(/?)\s*e([12])\s*>", re.IGNORECASE)
# `$` and `#` occur in plain text too, so R-BERT's markers have to be asked for.
_RECOGNISED = [
    *(markers for name, markers in CONVENTIONS.items() if name not in ("rbert", "blue", "none")),
    Markers(("<e1:{type}>", "</e1:{type}>", "<e2:{type}>", "</e2:{type}>")),
    Markers(("[E1:{type}]", "[/E1:{type}]", "[E2:{type}]", "[/E2:{type}]")),
    Markers(("<head>", "</head>", "<tail>", "</tail>")),
    Markers(("[SUBJ]", "[/SUBJ]", "[OBJ]", "[/OBJ]")),
]
_RECOGNISED.sort(key=lambda markers: (markers != TAGS, markers.are_placeholders))
_PLACEHOLDER_NAME = r"([A-Za-z][A-Za-z\d_-]{0,40})"
# With nothing after it, as in SUBJ-PERSON, only its capitals show where it ends.
_OPEN_PLACEHOLDER_NAME = r"([A-Z][A-Z\d_-]{0,40})"
_TYPE_NAME = r"([\w.:/-]{1,60}(?: [\w-]{1,30}){0,4})"
_TAIL_NAMES = re.compile("OBJ|TAIL", re.IGNORECASE)


class Reading(NamedTuple):
    tokens: tuple[str, ...]
    head: Span
    tail: Span
    spacing: Spacing | None
    head_type: str | None = None
    tail_type: str | None = None


def markers_in(text: str, given: Markers | None = None) -> Markers | None:
    """The convention that the text shows, though perhaps with a marker or two missing."""
    text = text[:20_000]
    for markers in [given] if given else _RECOGNISED:
        found = {match.lastgroup for match in _pattern(markers).finditer(text)}
        if len(found) >= (1 if _replaces(markers) else 2 if given or markers == TAGS else 4):
            return markers
    return None


def describe(markers: Markers) -> str:
    if _replaces(markers):
        head = markers.strings[0] if not markers.are_typed else "the first by name, then by place"
        return f"placeholders for arguments, which are thus already masked (the head is {head})"
    return "{} {} read as the head and {} {} as the tail".format(*markers.strings)


def read_marked(text: str, markers: Markers) -> Reading:
    check_characters(text)
    if _replaces(markers):
        return _read_placeholders(text, markers)
    strings = markers.strings
    places: dict[int, int] = {}
    types: dict[int, str] = {}
    bare, read_to = "", 0
    for match in _markers_found(text, markers):
        marker = strings[int(str(match.lastgroup)[1:])]
        # One string may both open and close, as `$` does.
        free = [at for at, each in enumerate(strings) if each == marker and at not in places]
        if not free:
            raise RelexError(f"{marker} occurs twice. Mark one pair of arguments in each example.")
        bare += text[read_to : match.start()]
        places[free[0]], read_to = len(bare), match.end()
        if TYPE in marker:
            types.setdefault(free[0] // 2, match[(match.lastindex or 0) + 1])
    if missing := [marker for at, marker in enumerate(strings) if at not in places]:
        sample = "{}Bayer{} bought {}Monsanto{}.".format(*strings)
        raise RelexError(f"the text lacks {' and '.join(missing)}. Mark it as in {sample!r}")
    bare += text[read_to:]
    tokens, (head, tail), spacing = tokenised(
        bare, [(places[0], places[1]), (places[2], places[3])]
    )
    if spacing and head.indices and tail.indices:
        spacing = _with_margins(spacing, bare, places, (*head, *tail))
    return Reading(tokens, head, tail, spacing, types.get(0), types.get(1))


def _markers_found(text: str, markers: Markers) -> list[re.Match[str]]:
    """The text's own brackets can look like a marker, but have no space on their inner side."""
    spaced = list(_pattern(markers, is_spaced=True).finditer(text))
    if len(spaced) == len(markers.strings):
        return spaced
    return list(_pattern(markers).finditer(text))


def _with_margins(
    spacing: Spacing, text: str, places: dict[int, int], edges: tuple[int, ...]
) -> Spacing:
    """The space on a marker's inner side leaves the sentence's gap, and becomes its margin.

    `places` has each marker's character in the bare `text`, in the order of the text. `edges` are
    the gaps that the four markers stand in.
    """
    insides = [""] * 4
    bounds = [0, *places.values(), len(text)]
    for number, which in enumerate(places):
        if which % 2:
            insides[which] = _gap_at_start(text[bounds[number] : bounds[number + 1]][::-1])[::-1]
        else:
            insides[which] = _gap_at_start(text[bounds[number + 1] : bounds[number + 2]])
    if not any(insides):
        return Spacing(spacing.written, spacing.gaps, TIGHT)
    outsides = list(spacing.gaps)
    for edge in set(edges):
        closing, opening = (
            sum(len(insides[which]) for which in kind if edges[which] == edge)
            for kind in ((1, 3), (0, 2))
        )
        outsides[edge] = outsides[edge][closing : len(outsides[edge]) - opening]
    gaps, margins = list(outsides), []
    for which, (edge, inside) in enumerate(zip(edges, insides, strict=True)):
        is_the_gap = bool(inside) and not outsides[edge] and 0 < edge < len(spacing.written)
        if is_the_gap and inside == insides[which ^ 1]:
            # Padding on both sides is the file's habit. It parts only what would be one word.
            touching = spacing.written[edge - 1][-1] + spacing.written[edge][0]
            is_the_gap = touching.isalnum() and max(touching) < SPACED_BELOW
        gaps[edge] = inside if is_the_gap else gaps[edge]
        margins.append(Margin(inside, is_the_gap))
    return Spacing(spacing.written, tuple(gaps), tuple(margins))


def _gap_at_start(text: str) -> str:
    return GAP.match(text)[0]  # type: ignore[index]


def _replaces(markers: Markers) -> bool:
    return markers.are_placeholders or not (markers.strings[1] or markers.strings[3])


@lru_cache(maxsize=64)
def _pattern(markers: Markers, is_spaced: bool = False) -> re.Pattern[str]:
    """Group `mN` matches the Nth string, and the group after it a type."""
    if not all(markers.strings[:: 2 if _replaces(markers) else 1]):
        raise RelexError("to be read, markers need four strings, or two placeholders: A,,B,")
    choices = []
    for marker in sorted(filter(None, set(markers.strings)), key=lambda each: (-len(each), each)):
        name = _TYPE_NAME
        if _replaces(markers):
            name = _OPEN_PLACEHOLDER_NAME if marker.endswith(TYPE) else _PLACEHOLDER_NAME
        pieces = re.findall(r"\{type\}|\w+|\S", marker)
        # People type spaces inside tags, as in `< e1 >`.
        gap = r"\s{0,9}" if re.search(r"\w", marker) and not _replaces(markers) else ""
        body = gap.join(name if piece == TYPE else re.escape(piece) for piece in pieces)
        if re.fullmatch(r"(\W)\1+", marker.strip()) and markers.strings.count(marker) == 1:
            body = _innermost(
                body, marker.strip()[0], markers.strings.index(marker) % 2 == 0, is_spaced
            )
        choices.append(f"(?P<m{markers.strings.index(marker)}>{body})")
    return re.compile("|".join(choices), 0 if _replaces(markers) else re.IGNORECASE)


def _innermost(body: str, bracket: str, opens: bool, is_spaced: bool) -> str:
    """In `[[[ VEGF ]]]`, the marker is the pair of brackets that is next to the argument."""
    if is_spaced:
        return rf"{body}(?=\s)" if opens else rf"(?<=\s){body}"
    return f"{body}(?!{re.escape(bracket)})" if opens else f"(?<!{re.escape(bracket)}){body}"


def _read_placeholders(text: str, markers: Markers) -> Reading:
    """A lone one stands for two arguments that overlap, as in BLUE's `@CHEM-GENE$`."""
    found = list(_pattern(markers).finditer(text))
    is_joint = len(found) == 1 and "-" in found[0][0]
    if len(found) != 2 and not is_joint:
        names = brief([match[0] for match in found])
        raise RelexError(f"the text has the placeholders {names}, where two are needed.")
    found.sort(key=lambda match: (match.lastgroup, bool(_TAIL_NAMES.search(match[0])), match[0]))
    head, tail = found[0], found[-1]
    tokens, spans, spacing = tokenised(text, [head.span(), tail.span()], keep_whole=True)
    types = [match[(match.lastindex or 0) + 1] for match in (head, tail) if markers.are_typed]
    return Reading(tokens, spans[0], spans[1], spacing, *types)
