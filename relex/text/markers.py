"""The ways in which people mark a sentence's two arguments in its text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from relex.errors import RelexError
from relex.text.example import Example, Span
from relex.text.spacing import PADDED, TIGHT, Margin, Spacing, joined

TYPE = "{type}"


class Marked(NamedTuple):
    """Words and markers, with a gap before each and after the last. The spans leave markers out."""

    parts: list[str]
    is_marker: list[bool]
    head: Span
    tail: Span
    gaps: Sequence[str] = ()

    @property
    def text(self) -> str:
        return joined(self.parts, self.gaps) if self.gaps else " ".join(self.parts)


@dataclass(frozen=True)
class Markers:
    """What opens and closes the head, then the tail. `{type}` is the argument's type."""

    strings: tuple[str, str, str, str]
    spell_type: Callable[[str], str] = str
    # Whether each opening string stands in place of its argument.
    are_placeholders: bool = False

    @classmethod
    def parse(cls, text: str) -> "Markers":
        """A convention's name, or four strings between commas. `A,,B,` gives two placeholders."""
        if text.lower() in CONVENTIONS:
            return CONVENTIONS[text.lower()]
        strings = [each.strip() for each in text.split(",")]
        if len(strings) != 4:
            raise RelexError(
                f"{text!r} is no convention of markers. Choose from {', '.join(CONVENTIONS)}, or "
                'give four strings, as in "[E1],[/E1],[E2],[/E2]".'
            )
        are_placeholders = all(strings[::2]) and not any(strings[1::2])
        return cls(
            (strings[0], strings[1], strings[2], strings[3]), are_placeholders=are_placeholders
        )

    @property
    def are_typed(self) -> bool:
        return any(TYPE in each for each in self.strings)

    def around(self, example: Example) -> list[str]:
        """The four strings, with this example's types."""
        if self.are_typed and not example.has("types"):
            raise RelexError(
                f"example {example.id} has no argument types, and these markers are typed. Give "
                "the corpus head_type and tail_type."
            )
        types = [example.head_type] * 2 + [example.tail_type] * 2
        spelled = (self.spell_type(each or "") for each in types)
        return [each.replace(TYPE, kind) for each, kind in zip(self.strings, spelled, strict=True)]

    def mark(self, example: Example, respell: Callable[[str], str] = str) -> Marked:
        """With the sentence's own spacing. Where its file had no markers, they get a space."""
        strings = self.around(example)
        if self.are_placeholders:
            return _with_placeholders(example, strings[::2], respell)
        margins = example.as_written.margins
        # A marker of several words would run into its argument.
        if margins is None or any(" " in each for each in self.strings):
            margins = PADDED
        return _with_markers(example, list(map(respell, strings)), margins)

    def has(self, token: str) -> bool:
        """Whether it is one of these markers, in any case and with any type."""
        return any(_is_spelled_by(marker, token) for marker in self.strings if marker)

    def are_among(self, tokens: Collection[str]) -> bool:
        """Whether a tokenizer with these added tokens was given these markers."""
        given = [marker for marker in self.strings if marker]
        return bool(given) and all(
            any(_is_spelled_by(marker, token) for token in tokens) for marker in given
        )


def _is_spelled_by(marker: str, token: str) -> bool:
    start, has_type, end = marker.casefold().partition(TYPE)
    token = token.casefold()
    return token.startswith(start) and token.endswith(end) if has_type else token == start


def tagged(example: Example) -> str:
    """With `<e1>` and `<e2>`, as in its file, or else touching their arguments."""
    margins = example.as_written.margins or TIGHT
    return _with_markers(example, CONVENTIONS["tags"].strings, margins).text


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
    """Arguments that overlap share one."""
    spacing, spans = example.as_written, [example.head, example.tail]
    if not example.distance:
        whole = Span(min(each.start for each in spans), max(each.end for each in spans))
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
    """As the BLUE benchmark has them: `@DRUG-DRUG$`, and `@CHEM-GENE$` in either order."""
    if {head, tail} == {"@CHEMICAL$", "@GENE$"}:
        return "@CHEM-GENE$"
    return re.sub(r"\W+$", "", head) + "-" + re.sub(r"^\W+", "", tail)


def _as_in_blue(name: str) -> str:
    """The benchmark has one placeholder for DDI's four types, and one for ChemProt's two genes."""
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


def conventions_among(added_tokens: Collection[str]) -> list[str]:
    return [name for name, markers in CONVENTIONS.items() if markers.are_among(added_tokens)]


# How a model may have been shown its sentences. The first is as the corpus's file has them.
SPACINGS = ("file", "tight", "padded", "tokens")


def respaced(example: Example, how: str) -> Example:
    """With no space inside its markers, with one, or with one between any two tokens."""
    if how == SPACINGS[0]:
        return example
    margins = TIGHT if how == "tight" else PADDED
    if example.spacing and how != "tokens":
        return replace(example, spacing=replace(example.spacing, margins=margins))
    spacing = replace(Spacing.of_words(example.words), margins=margins)
    return replace(example, tokens=spacing.written, spacing=spacing)


def usual_spacing(examples: Iterable[Example]) -> str:
    """The one of `SPACINGS` that makes a new sentence look like most of these."""

    def kind(spacing: Spacing | None) -> str:
        if spacing is None:
            return "tokens"
        return {TIGHT: "tight", PADDED: "padded"}.get(spacing.margins or (), SPACINGS[0])

    counts = Counter(kind(each.spacing) for each in examples)
    return max(SPACINGS, key=counts.__getitem__)
