"""Reads entities from a tag for each token, in BIO, BILOU, BIOES or a similar scheme."""

import re
from collections.abc import Collection, Iterable
from itertools import product
from typing import NamedTuple

from relex.errors import RelexError, brief
from relex.text.example import Span

# A token's place in its entity. Begin; Inside or Middle; End or Last; Single, Unit or Whole.
_PLACE = "(?P<place>[BIMELSUW])"
_SCHEMES = (
    re.compile(rf"{_PLACE}(?:[-_:.](?P<type>.+))?", re.IGNORECASE),
    re.compile(rf"(?P<type>.+)[-_:.]{_PLACE}", re.IGNORECASE),
)
_CONTINUING, _COMPLETING = "IMEL", "ELSUW"
_OUTSIDE = re.compile(r"([BI][-_])?O|0|_|outside", re.IGNORECASE)
# These tag padding, special tokens and the later pieces of a word.
_SPECIAL = re.compile(r"X|PAD|-100|\[\w+\]|<\S+>", re.IGNORECASE)
_UNNAMED = re.compile(r"(LABEL_)?\d+", re.IGNORECASE)
_REMEDY = "Name them as O, B-TYPE and I-TYPE, in id2label of its config.json."


class Tag(NamedTuple):
    # One letter, as in `_PLACE`.
    place: str
    type: str | None


def read_tags(names: Collection[str]) -> dict[str, Tag | None]:
    """Return the meaning of each name. Only all of a model's names together show its scheme."""
    listed = brief(list(names), 200)
    inside = [name for name in names if not (_OUTSIDE.fullmatch(name) or _SPECIAL.fullmatch(name))]
    if any(map(_UNNAMED.fullmatch, inside)):
        raise RelexError(f"its tags {listed} are only numbered. {_REMEDY}")
    if not (inside and any(map(_OUTSIDE.fullmatch, names))):
        raise RelexError(f"its tags {listed} do not tell entities from other words. {_REMEDY}")
    meanings: dict[str, Tag | None] = dict.fromkeys(names)
    for scheme in _SCHEMES:
        if tags := _under(scheme, inside):
            return meanings | tags
    # A plain type may be called E_MAIL, but B- and I- belong to a scheme.
    if any(re.search("^[BI][-_:.]|[-_:.]I$", name, re.IGNORECASE) for name in inside):
        raise RelexError(f"its tags {listed} mix several tagging schemes. {_REMEDY}")
    return meanings | {name: Tag("I", name) for name in inside}


def decoded(tags: Iterable[Tag | None]) -> list[tuple[Span, str | None]]:
    """Return each entity's span and type, in the order of the text. None is outside any entity."""
    found: list[tuple[Span, str | None]] = []
    is_open = False
    for at, tag in enumerate(tags):
        if tag and is_open and tag.type == found[-1][1] and tag.place in _CONTINUING:
            found[-1] = Span(found[-1][0].start, at + 1), tag.type
        elif tag:
            found.append((Span(at, at + 1), tag.type))
        is_open = tag is not None and tag.place not in _COMPLETING
    return found


def tagged_entities(
    names: Iterable[str], of_file: Collection[str] = ()
) -> list[tuple[Span, str | None]]:
    """Return the entities of one sentence of a corpus, where a tag may also be a plain type.

    `of_file` has the file's other tags, since one sentence may not show the scheme.
    """
    names = list(names)
    # One stray tag elsewhere in the file must not hide the scheme of this sentence.
    for known, scheme in product(({*names, *of_file}, set(names)), _SCHEMES):
        inside = [name for name in known if not _OUTSIDE.fullmatch(name)]
        tags = _under(scheme, inside)
        places = {tag.place for tag in tags.values()}
        # Plain types such as L, e-mail or VITAMIN_B only look like a scheme.
        if "B" in places and (len(places) > 1 or "_" not in "".join(inside)):
            return decoded(map(tags.get, names))
    return decoded(map(_tag_in_a_corpus, names))


def _under(scheme: re.Pattern[str], names: Collection[str]) -> dict[str, Tag]:
    """Return each name's meaning, or nothing unless all the names follow this scheme."""
    matches = [match for name in names if (match := scheme.fullmatch(name))]
    tags = {each[0]: Tag(each["place"].upper(), each["type"]) for each in matches}
    return tags if len(matches) == len(names) else {}


def _tag_in_a_corpus(name: str) -> Tag | None:
    if _OUTSIDE.fullmatch(name):
        return None
    return Tag(name[0], name[2:]) if re.match(f"{_PLACE}[-_]", name) else Tag("I", name)
