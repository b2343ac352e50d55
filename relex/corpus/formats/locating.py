"""Finding arguments that are given by their text alone."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from itertools import islice, product

from relex.errors import RelexError, brief
from relex.text.tokens import check_characters, cuts_a_word

GUESSED = "pairs with an argument whose text occurs twice (the nearest mentions are taken)"
_MAX_MENTIONS = 100

Place = tuple[int, int]


def mentions(text: str, name: str, edges: Collection[int] | None = None) -> list[Place]:
    """Where `name` stands as whole words, or between the `edges` of given tokens."""
    check_characters(text)
    check_characters(name)

    def is_whole(place: Place) -> bool:
        if edges is not None:
            return all(at in edges for at in place)
        return not any(cuts_a_word(text, at) for at in place)

    found: list[tuple[int, int]] = []
    start = -1
    while name and len(found) < _MAX_MENTIONS and (start := text.find(name, start + 1)) >= 0:
        if is_whole(place := (start, start + len(name))):
            found.append(place)
    if not found and name.strip():
        # Names are often stored in lower case, spaced otherwise, or in another normal form.
        forms = ("".join(unicodedata.normalize(form, name).split()) for form in ("NFC", "NFD"))
        loose = "|".join(r"\s{0,3}".join(map(re.escape, form)) for form in forms)
        places = (match.span() for match in re.finditer(loose, text, re.IGNORECASE))
        found = list(islice(filter(is_whole, places), _MAX_MENTIONS))
    if not found:
        raise RelexError(f"the argument {brief(name)} does not occur in the text as whole words.")
    return found


def nearest(heads: list[Place], tails: list[Place], notes: Counter[str]) -> tuple[Place, Place]:
    """Mentions that overlap are taken only if there are no others."""
    pairs = list(product(heads, tails))
    pairs = [pair for pair in pairs if _gap(*pair) >= 0] or pairs
    if len(pairs) > 1:
        notes[GUESSED] += 1
    return min(pairs, key=lambda pair: _gap(*pair))


def _gap(one: Place, other: Place) -> int:
    return max(one[0], other[0]) - min(one[1], other[1])
