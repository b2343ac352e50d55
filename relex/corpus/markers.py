"""The ways in which people mark a sentence's two arguments in its text."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from relex.corpus.example import Example, Span
from relex.errors import RelexError

TYPE = "{type}"


class Marked(NamedTuple):
    """Words and markers, to be joined by spaces. The spans leave the markers out."""

    parts: list[str]
    is_marker: list[bool]
    head: Span
    tail: Span

    @property
    def text(self) -> str:
        return " ".join(self.parts)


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
        strings = list(map(respell, self.around(example)))
        spans, openings, closings = (example.head, example.tail), strings[::2], strings[1::2]
        # The outer of two nested arguments opens first and closes last.
        order = sorted((0, 1), key=lambda role: (spans[role].start, -spans[role].end))
        parts: list[tuple[str, bool]] = []
        starts, ends = [0, 0], [0, 0]
        for index, word in enumerate(example.words):
            for role in (role for role in order if spans[role].start == index):
                if openings[role]:
                    parts.append((openings[role], not self.are_placeholders))
                starts[role] = len(parts) - self.are_placeholders
            if not (self.are_placeholders and any(index in span.indices for span in spans)):
                parts.append((word, False))
            for role in (role for role in reversed(order) if spans[role].end == index + 1):
                ends[role] = starts[role] + 1 if self.are_placeholders else len(parts)
                if closings[role]:
                    parts.append((closings[role], True))
        head, tail = map(Span, starts, ends)
        return Marked([text for text, _ in parts], [flag for _, flag in parts], head, tail)

    def are_among(self, tokens: Collection[str]) -> bool:
        """Whether a tokenizer with these added tokens was given these markers, in any case."""
        folded = [token.casefold() for token in tokens]

        def is_there(marker: str) -> bool:
            start, _, end = marker.casefold().partition(TYPE)
            if TYPE not in marker:
                return start in folded
            return any(token.startswith(start) and token.endswith(end) for token in folded)

        given = [each for each in self.strings if each]
        return bool(given) and all(map(is_there, given))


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
    "none": Markers(("", "", "", "")),
}


def conventions_among(added_tokens: Collection[str]) -> list[str]:
    return [name for name, markers in CONVENTIONS.items() if markers.are_among(added_tokens)]
