"""Records how a sentence was written: what stands between its tokens, and inside its markers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from relex.errors import RelexError

# Spaces of no width, which part two tokens as a space does.
BLANKS = "\u200b\ufeff"
# Japanese and Chinese, as ranges for a character class.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# From Thai on in Unicode, scripts set no spaces between words, or glue particles to them.
SPACED_BELOW = "\u0e00"

GAP = re.compile(rf"[\s{BLANKS}]*")
_NEEDS_NO_SPACE = re.compile(f"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")


class Margin(NamedTuple):
    """A margin is the space between a marker and its argument."""

    inside: str
    # As in `the<e1> firm</e1>`: that space is all that parts the argument from its neighbour.
    is_the_gap: bool = False


TIGHT: tuple[Margin, ...] = (Margin(""),) * 4
PADDED: tuple[Margin, ...] = (Margin(" "),) * 4


@dataclass(frozen=True, slots=True)
class Spacing:
    """A gap stands before each of the `written` tokens, and one more after the last.

    A written token differs from an example's token at most in its Unicode normal form. `margins`
    belong to the markers that open and close the head, then the tail, if the text had markers.
    """

    written: tuple[str, ...]
    gaps: tuple[str, ...]
    margins: tuple[Margin, ...] | None = None

    def __post_init__(self) -> None:
        if len(self.gaps) != len(self.written) + 1:
            raise RelexError(f"{len(self.written)} tokens need {len(self.written) + 1} gaps.")

    @classmethod
    def of_words(cls, words: tuple[str, ...]) -> "Spacing":
        """Return the spacing that has one space between any two words."""
        return cls(words, ("", *[" "] * (len(words) - 1), ""))

    @classmethod
    def found_in(cls, text: str, tokens: tuple[str, ...]) -> "Spacing | None":
        """Return the tokens' spacing in the text, or None if it holds more than them and space."""
        gaps, at = [], 0
        for token in tokens:
            start = text.find(token, at)
            if start < 0 or not GAP.fullmatch(text, at, start):
                return None
            gaps.append(text[at:start])
            at = start + len(token)
        return cls(tokens, (*gaps, text[at:])) if GAP.fullmatch(text, at) else None

    @property
    def text(self) -> str:
        return joined(self.written, self.gaps)

    def part(self, start: int, end: int) -> "Spacing":
        written = self.written[start:end]
        inner = self.gaps[start + 1 : start + len(written)]
        return Spacing(written, ("", *inner, "") if written else ("",), self.margins)

    def place_of(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of characters that these tokens have in `text`."""
        first = sum(map(len, (*self.written[:start], *self.gaps[: start + 1])))
        return first, first + len(self.part(start, end).text)

    def origins(self, indices: Sequence[int]) -> list["Origin | None"]:
        return [Origin(self, index) for index in indices]

    def edited(self, tokens: Sequence[str], origins: Sequence["Origin | None"]) -> "Spacing":
        """Return the spacing of an edited version of this sentence. A new token has no origin."""
        words = [_Word(*each) for each in zip(tokens, origins, strict=True)]
        inner = [self._gap(left, right) for left, right in pairwise(words)]
        written = tuple(word.as_written for word in words)
        return replace(self, written=written, gaps=(self.gaps[0], *inner, self.gaps[-1]))

    def carried_to(self, tokens: tuple[str, ...]) -> "Spacing":
        """Return the spacing of edited tokens, whose origins are found by aligning old and new."""
        old, new = (list(map(composed, each)) for each in (self.written, tokens))
        if old == new:
            return self
        origins: list[Origin | None] = [None] * len(tokens)
        for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if end - start == new_end - new_start:
                for was, now in zip(range(start, end), range(new_start, new_end), strict=True):
                    if _is_punctuation(old[was]) == _is_punctuation(new[now]):
                        origins[now] = Origin(self, was)
        return self.edited(tokens, origins)

    def _gap(self, left: "_Word", right: "_Word") -> str:
        before, after = left.origin, right.origin
        if before and after and before.spacing is after.spacing and before.at + 1 == after.at:
            return after.spacing.gaps[after.at]
        if (before and before.clings_to_next) or (after and after.clings_to_previous):
            return ""
        # What this sentence had at the place of the edit.
        had = [
            self.gaps[each.at + side]
            for each, side in ((before, 1), (after, 0))
            if each and each.spacing is self and 0 < each.at + side < len(self.written)
        ]
        if any(had):
            return next(filter(None, had))
        edges = left.token[-1:] + right.token[:1]
        has_particles = any(each >= SPACED_BELOW and each.isalpha() for each in edges)
        return "" if _NEEDS_NO_SPACE.search(edges) or (had and has_particles) else " "


class Origin(NamedTuple):
    """An origin says where a token stood before an edit."""

    spacing: Spacing
    at: int

    @property
    def clings_to_previous(self) -> bool:
        """Tell whether the token is attached to the previous one, as a comma is."""
        written, at = self.spacing.written, self.at
        is_glued = at > 0 and not self.spacing.gaps[at]
        return is_glued and _is_punctuation(written[at]) and not _opens(written[at - 1])

    @property
    def clings_to_next(self) -> bool:
        """Tell whether the token is attached to the next one, as an opening bracket is.

        A closing bracket before a comma is not.
        """
        written, at = self.spacing.written, self.at
        if at + 1 == len(written) or self.spacing.gaps[at + 1] or not _is_punctuation(written[at]):
            return False
        return _opens(written[at]) or not _is_punctuation(written[at + 1])


class _Word(NamedTuple):
    token: str
    origin: Origin | None

    @property
    def as_written(self) -> str:
        written = self.origin.spacing.written[self.origin.at] if self.origin else self.token
        return written if written == self.token or composed(written) == self.token else self.token


def joined(parts: Sequence[str], gaps: Sequence[str]) -> str:
    return "".join([gap + part for gap, part in zip(gaps, parts, strict=False)]) + gaps[-1]


def unwrapped(gaps: Sequence[str]) -> list[str]:
    """Put one space for each line break, since a byte-level tokenizer would tell the two apart."""
    return [" " if "\n" in gap or "\r" in gap else gap for gap in gaps]


def composed(token: str) -> str:
    return unicodedata.normalize("NFC", token)


def _is_punctuation(token: str) -> bool:
    """Tell whether the token is punctuation, or a clitic such as `'s`."""
    return not token[:1].isalnum() or token.lower() in ("n't", "n\u2019t")


def _opens(token: str) -> bool:
    return len(token) == 1 and unicodedata.category(token) in ("Ps", "Pi")
