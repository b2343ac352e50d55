"""Settling what offsets mean: characters or tokens, and with or without their end."""

from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import NamedTuple

from relex.corpus.formats.settings import (
    CHARACTERS,
    ENDS,
    EXCLUSIVE,
    INCLUSIVE,
    TOKENS,
    UNITS,
    Counting,
    Settings,
)
from relex.text.tokens import cuts_a_word, letters

_SPANS_SURVEYED = 4_000
# With this many spans, the lack of any one-token argument is evidence too.
_MANY_SPANS = 200
# With this many, it is a reason to ask. A smaller file is read as its layout has it, with a note.
_SOME_SPANS = 20

MISNAMED = "arguments whose name is not the text at their offsets (offsets used)"


class Argument(NamedTuple):
    """As a record gives it. Any part may be missing."""

    text: str | None = None
    start: int | None = None
    end: int | None = None
    type: str | None = None


class Sighting(NamedTuple):
    """An argument that has offsets, in its sentence."""

    argument: Argument
    text: str | None
    tokens: Sequence[str] | None
    entity_tags: Sequence[str] | None = None

    def sequence(self, unit: str) -> Sequence[str] | None:
        if unit == CHARACTERS:
            return self.text
        return self.tokens if self.tokens is not None or self.text is None else self.text.split()

    def span(self, counting: Counting) -> tuple[int, int] | None:
        """[start, end) in the sequence, or None if it does not lie within it."""
        argument, sequence = self.argument, self.sequence(counting.unit)
        if sequence is None or argument.start is None:
            return None
        start = argument.start - counting.first
        if argument.end is not None:
            end = argument.end - counting.first + (counting.ends == INCLUSIVE)
        else:
            end, lacking = start, len(letters(argument.text or ""))
            while lacking > 0 and 0 <= end < len(sequence):
                lacking -= len(letters(sequence[end]))
                end += 1
        return (start, end) if 0 <= start < end <= len(sequence) else None

    def covered(self, counting: Counting) -> str | None:
        span, sequence = self.span(counting), self.sequence(counting.unit)
        if span is None or sequence is None:
            return None
        return ("" if counting.unit == CHARACTERS else " ").join(sequence[slice(*span)])

    def fits(self, counting: Counting) -> bool:
        """Whether that reading gives the argument's text or, without one, whole words."""
        span, covered = self.span(counting), self.covered(counting)
        if span is None or covered is None or covered != covered.strip():
            return False
        if self.argument.text is not None:
            return letters(covered) == letters(self.argument.text)
        return counting.unit == TOKENS or not any(cuts_a_word(self.text or "", at) for at in span)


class Survey(NamedTuple):
    """`proved` by the file itself; `assumed` if nothing speaks against the layout's usual way."""

    proved: Counting | None = None
    assumed: Counting | None = None
    usual: Counting | None = None
    # Whether most spans hold their arguments' names, under the counting that is proved.
    names_agree: bool = False


def survey(
    sightings: Iterable[Sighting], settings: Settings, usual: Counting | None = None
) -> Survey | None:
    """None for a file without offsets."""
    seen = list(islice(sightings, _SPANS_SURVEYED))
    if not seen:
        return None
    units = [unit for unit in UNITS if any(each.sequence(unit) for each in seen)]
    if settings.unit or usual:
        units = [settings.unit or (usual.unit if usual else "")]
    ends = [settings.ends] if settings.ends else ENDS
    named = [each for each in seen if each.argument.text is not None]
    candidates = [Counting(*each) for each in product(units, ends, (0, 1))]
    # With no usual way to fall back on, the best is taken, and each misfit is then named.
    if named and (best := _best(named, candidates, share=0.5 if usual else 0)):
        agree = 2 * sum(each.fits(best[0]) for each in named) > len(named)
        return Survey(best[0], usual=usual, names_agree=agree)
    candidates = [each for each in candidates if each.first == 0]
    if len(candidates) == 1:
        return Survey(candidates[0], usual=usual)
    best = _best(seen, candidates, share=0.9)
    if units == [TOKENS] or {each.unit for each in best} == {TOKENS}:
        return Survey(best[0], usual=usual) if settings.ends else _of_tokens(seen, usual)
    return Survey(best[0] if len(best) == 1 else None, usual, usual)


def _best(seen: list[Sighting], candidates: list[Counting], share: float) -> list[Counting]:
    """Those that fit the most sightings, if that is `share` of them."""
    fitting = {counting: sum(each.fits(counting) for each in seen) for counting in candidates}
    most = max(fitting.values(), default=0)
    return [each for each in candidates if fitting[each] == most >= share * len(seen)]


def _of_tokens(seen: list[Sighting], usual: Counting | None) -> Survey:
    """Only an inclusive end equals its start, and only an exclusive one the sentence's length.

    A faulty record can show either, so the look of the tokens around the ends has a say too.
    """
    one_token = at_length = leaning = 0
    for each in seen:
        tokens, (_, start, end, _) = each.sequence(TOKENS) or (), each.argument
        one_token += start == end
        at_length += end == len(tokens)
        if start is not None and end is not None and 0 <= start < end < len(tokens):
            kinds = each.entity_tags if len(each.entity_tags or ()) == len(tokens) else None
            around = kinds[end - 1 : end + 2] if kinds else map(_shape, tokens[end - 1 : end + 2])
            before, at, *after = (kind.rpartition("-")[2] for kind in around)
            leaning += 1 if before != at else -(after != [at])
    if one_token > max(at_length, 0.02 * len(seen)):
        return Survey(Counting(TOKENS, INCLUSIVE), usual=usual)
    is_telling = len(seen) >= _MANY_SPANS and not one_token and leaning > 0.2 * len(seen)
    if is_telling or (at_length > one_token and leaning >= 0):
        return Survey(Counting(TOKENS, EXCLUSIVE), usual=usual)
    leans_away = len(seen) >= _SOME_SPANS and not one_token and leaning > 0.2 * len(seen)
    is_doubtful = usual is not None and usual.ends == INCLUSIVE and leans_away
    return Survey(None, None if is_doubtful else usual, usual)


def _shape(token: str) -> str:
    first = token[:1]
    return "capital" if first.isupper() else "word" if first.isalnum() else "sign"
