"""Writes and reads the markers by which people show two arguments in a text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from relex.errors import RelexError, brief
from relex.text.example import Example, Span
from relex.text.spacing import GAP, PADDED, SPACED_BELOW, TIGHT, Margin, Spacing, joined
from relex.text.tokens import check_characters, tokenised

TYPE = "{type}"

# A model may have seen its sentences in these spacings. The first is that of the corpus's file.
SPACINGS = ("file", "tight", "padded", "tokens")

TAG = re.compile(r"<\s*(/?)\s*e([12])\s*>", re.IGNORECASE)
_PLACEHOLDER_NAME = r"([A-Za-z][A-Za-z\d_-]{0,40})"
# If nothing follows the name, as in SUBJ-PERSON, only its capitals show where it ends.
_OPEN_PLACEHOLDER_NAME = r"([A-Z][A-Z\d_-]{0,40})"
_TYPE_NAME = r"([\w.:/-]{1,60}(?: [\w-]{1,30}){0,4})"
_TAIL_NAMES = re.compile("OBJ|TAIL", re.IGNORECASE)


class Marked(NamedTuple):
    """A marked sentence has words and markers, with a gap before each and after the last.

    The spans `head` and `tail` leave their own markers out.
    """

    parts: list[str]
    is_marker: list[bool]
    head: Span
    tail: Span
    gaps: Sequence[str] = ()

    @property
    def text(self) -> str:
        return joined(self.parts, self.gaps) if self.gaps else " ".join(self.parts)


class Reading(NamedTuple):
    tokens: tuple[str, ...]
    head: Span
    tail: Span
    spacing: Spacing | None
    head_type: str | None = None
    tail_type: str | None = None


@dataclass(frozen=True)
class Markers:
    """Four strings open and close the head, then the tail. `{type}` is the argument's type."""

    strings: tuple[str, str, str, str]
    spell_type: Callable[[str], str] = str
    # Whether each opening string stands in place of its argument.
    are_placeholders: bool = False

    @classmethod
    def parse(cls, text: str) -> "Markers":
        """Parse a convention's name, or four strings with commas. `A,,B,` is two placeholders."""
        if text.lower() in CONVENTIONS:
            return CONVENTIONS[text.lower()]
        strings = [each.strip() for each in text.split(",")]
        if len(strings) != 4:
            raise RelexError(
                f"{text!r} is not the name of any markers. Choose from {', '.join(CONVENTIONS)}, "
                'or give four strings, as in "[E1],[/E1],[E2],[/E2]".'
            )
        are_placeholders = all(strings[::2]) and not any(strings[1::2])
        return cls(
            (strings[0], strings[1], strings[2], strings[3]), are_placeholders=are_placeholders
        )

    @property
    def are_typed(self) -> bool:
        return any(TYPE in each for each in self.strings)

    def around(self, example: Example) -> list[str]:
        """Return the four strings, with this example's types filled in."""
        if self.are_typed and not example.has("types"):
            raise RelexError(
                f"example {example.id} has no argument types, and these markers are typed. Give "
                "the corpus head_type and tail_type."
            )
        types = [example.head_type] * 2 + [example.tail_type] * 2
        spelled = (self.spell_type(each or "") for each in types)
        return [each.replace(TYPE, kind) for each, kind in zip(self.strings, spelled, strict=True)]

    def mark(self, example: Example, respell: Callable[[str], str] = str) -> Marked:
        """Mark the example, with its own spacing. Markers get a space if its file had none."""
        strings = self.around(example)
        if self.are_placeholders:
            return _with_placeholders(example, strings[::2], respell)
        margins = example.as_written.margins
        # A marker of several words would run into its argument.
        if margins is None or any(" " in each for each in self.strings):
            margins = PADDED
        return _with_markers(example, list(map(respell, strings)), margins)

    def has(self, token: str) -> bool:
        """Tell whether the token is one of these markers, in any case and with any type."""
        return any(_is_spelled_by(marker, token) for marker in self.strings if marker)

    def are_among(self, tokens: Collection[str]) -> bool:
        """Tell whether a tokenizer's added `tokens` include all these markers."""
        given = [marker for marker in self.strings if marker]
        return bool(given) and all(
            any(_is_spelled_by(marker, token) for token in tokens) for marker in given
        )


def _as_in_blue(name: str) -> str:
    """Spell a type as BLUE does, which merges DDI's four types, and ChemProt's two gene types."""
    name = name.upper()
    if name in ("BRAND", "GROUP", "DRUG_N"):
        return "DRUG"
    return "GENE" if name in ("GENE-Y", "GENE-N") else name


def _as_words(name: str) -> str:
    return name.replace("_", " ").lower()


CONVENTIONS = {
    "brackets": Markers(("[E1]", "[/E1]", "[E2]", "[/E2]")),
    "tags": Markers(("<e1>", "</e1>", "<e2>", "</e2>")),
    "rbert": Markers(("$", "$", "#", "#")),
    "punctuation": Markers(("@ * {type} *", "@", "# ^ {type} ^", "#"), _as_words),
    "pure": Markers(
        ("<subj_start={type}>", "<subj_end={type}>", "<obj_start={type}>", "<obj_end={type}>"),
        str.lower,
    ),
    "opennre": Markers(("[unused0]", "[unused1]", "[unused2]", "[unused3]")),
    "klue": Markers(("<subj>", "</subj>", "<obj>", "</obj>")),
    "scibert": Markers(("[[", "]]", "<<", ">>")),
    "placeholders": Markers(("@{type}$", "", "@{type}$", ""), str.upper, are_placeholders=True),
    "blue": Markers(("@{type}$", "", "@{type}$", ""), _as_in_blue, are_placeholders=True),
    "none": Markers(("", "", "", "")),
}

TAGS = CONVENTIONS["tags"]
# `$` and `#` occur in plain text too, so R-BERT's markers have to be asked for.
_RECOGNISED = [
    *(markers for name, markers in CONVENTIONS.items() if name not in ("rbert", "blue", "none")),
    Markers(("<e1:{type}>", "</e1:{type}>", "<e2:{type}>", "</e2:{type}>")),
    Markers(("[E1:{type}]", "[/E1:{type}]", "[E2:{type}]", "[/E2:{type}]")),
    Markers(("<head>", "</head>", "<tail>", "</tail>")),
    Markers(("[SUBJ]", "[/SUBJ]", "[OBJ]", "[/OBJ]")),
]
_RECOGNISED.sort(key=lambda markers: (markers != TAGS, markers.are_placeholders))


def tagged(example: Example) -> str:
    """Return the text with `<e1>` and `<e2>`, spaced as in its file, or else without spaces."""
    margins = example.as_written.margins or TIGHT
    return _with_markers(example, CONVENTIONS["tags"].strings, margins).text


def conventions_among(added_tokens: Collection[str]) -> list[str]:
    return [name for name, markers in CONVENTIONS.items() if markers.are_among(added_tokens)]


def respaced(example: Example, how: str) -> Example:
    """Return the example with the spacing `how`, which is one of `SPACINGS`.

    "tight" has no space inside the markers, "padded" has one, and "tokens" has one between all
    tokens.
    """
    if how == SPACINGS[0]:
        return example
    margins = TIGHT if how == "tight" else PADDED
    if example.spacing and how != "tokens":
        return replace(example, spacing=replace(example.spacing, margins=margins))
    spacing = replace(Spacing.of_words(example.words), margins=margins)
    return replace(example, tokens=spacing.written, spacing=spacing)


def usual_spacing(examples: Iterable[Example]) -> str:
    """Return the one of `SPACINGS` that makes a new sentence look like most of these examples."""

    def kind(spacing: Spacing | None) -> str:
        if spacing is None:
            return "tokens"
        return {TIGHT: "tight", PADDED: "padded"}.get(spacing.margins or (), SPACINGS[0])

    counts = Counter(kind(each.spacing) for each in examples)
    return max(SPACINGS, key=counts.__getitem__)


def markers_in(text: str, given: Markers | None = None) -> Markers | None:
    """Return the markers that the text uses, even if some of them are missing."""
    text = text[:20_000]
    for markers in [given] if given else _RECOGNISED:
        found = {match.lastgroup for match in _pattern(markers).finditer(text)}
        if len(found) >= (1 if _replaces(markers) else 2 if given or markers == TAGS else 4):
            return markers
    return None


def describe_markers(markers: Markers) -> str:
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


def _is_spelled_by(marker: str, token: str) -> bool:
    start, has_type, end = marker.casefold().partition(TYPE)
    token = token.casefold()
    return token.startswith(start) and token.endswith(end) if has_type else token == start


def _with_markers(example: Example, strings: Sequence[str], margins: Sequence[Margin]) -> Marked:
    spacing, spans = example.as_written, (example.head, example.tail)
    parts, gaps = list(spacing.written), list(spacing.gaps)
    is_marker = [False] * len(parts)
    # The outer of two nested arguments opens first and closes last.
    order = sorted((0, 1), key=lambda role: (spans[role].start, -spans[role].end))
    # (the gap that it stands in, which of the four strings it is), in the order of the text
    places = [(spans[role].end, 2 * role + 1) for role in reversed(order)]
    places += [(spans[role].start, 2 * role) for role in order]
    places = sorted((each for each in places if strings[each[1]]), key=lambda each: each[0])
    for gap, which in places:
        gaps[gap] = "" if margins[which].is_the_gap else gaps[gap]
    for before, (gap, which) in enumerate(places):
        at, inside = gap + before, margins[which].inside
        gaps[at : at + 1] = (inside, gaps[at]) if which % 2 else (gaps[at], inside)
        parts.insert(at, strings[which])
        is_marker.insert(at, True)
    words = [at for at, flag in enumerate(is_marker) if not flag]
    head, tail = (Span(words[span.start], words[span.end - 1] + 1) for span in spans)
    return Marked(parts, is_marker, head, tail, gaps)


def _with_placeholders(
    example: Example, names: Sequence[str], respell: Callable[[str], str]
) -> Marked:
    """Replace each argument by its placeholder. Arguments that overlap share one."""
    spacing, spans = example.as_written, [example.head, example.tail]
    if not example.distance:
        whole = example.extent
        is_one_already = example.text_of(whole) in names
        joint = example.text_of(whole) if is_one_already else _joint_placeholder(*names)
        spans, names = [whole, whole], [joint, joint]
    parts, gaps = list(spacing.written), list(spacing.gaps)
    for span, name in sorted(set(zip(spans, names, strict=True)), reverse=True):
        parts[span.start : span.end] = [respell(name)]
        del gaps[span.start + 1 : span.end]
    first = min(spans)
    starts = (each.start - (len(first.indices) - 1) * (each != first) for each in spans)
    head, tail = (Span(start, start + 1) for start in starts)
    return Marked(parts, [False] * len(parts), head, tail, gaps)


def _joint_placeholder(head: str, tail: str) -> str:
    """Join two placeholders as BLUE does: `@DRUG-DRUG$`, or `@CHEM-GENE$` in either order."""
    if {head, tail} == {"@CHEMICAL$", "@GENE$"}:
        return "@CHEM-GENE$"
    return re.sub(r"\W+$", "", head) + "-" + re.sub(r"^\W+", "", tail)


def _markers_found(text: str, markers: Markers) -> list[re.Match[str]]:
    """Find the markers. Prefer those with a space inside, which the text's own brackets lack."""
    spaced = list(_pattern(markers, is_spaced=True).finditer(text))
    if len(spaced) == len(markers.strings):
        return spaced
    return list(_pattern(markers).finditer(text))


def _with_margins(
    spacing: Spacing, text: str, places: dict[int, int], edges: tuple[int, ...]
) -> Spacing:
    """Move the space on each marker's inner side from the sentence's gap to the marker's margin.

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
    """Return a pattern whose group `mN` matches the Nth marker, and whose next group its type."""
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
    """Make a pattern match only the brackets next to the argument, as in `[[[ VEGF ]]]`."""
    if is_spaced:
        return rf"{body}(?=\s)" if opens else rf"(?<=\s){body}"
    return f"{body}(?!{re.escape(bracket)})" if opens else f"(?<!{re.escape(bracket)}){body}"


def _read_placeholders(text: str, markers: Markers) -> Reading:
    """Read two placeholders, or one for arguments that overlap, such as BLUE's `@CHEM-GENE$`."""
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
