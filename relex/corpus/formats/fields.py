"""Finds which field of a record has which role, and whether one of them reverses the relation."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from relex.corpus.formats import values
from relex.corpus.formats.offsets import Argument
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example
from relex.text.passages import DOCUMENT

ARGUMENTS = ("head", "tail")
# Where a record has its list of triples, once `with_roles` has followed a path through one.
TRIPLES = "triple_list"

LABEL_NAMES = (*values.LABEL_KEYS, "relation_type", "relation_label", "class")
_USUAL_NAMES = {
    "text": ("text", "sentence", "sent", "sentence_text", "sent_text", "context"),
    "tokens": ("tokens", "token", "words"),
    "label": (*LABEL_NAMES, "rel", "rel_type", "relation_name", "predicate", "gold", "gold_label"),
    "id": ("id",),
    "split": ("split",),
    DOCUMENT: (DOCUMENT, "docid", "doc_id", "document_id", "article_id", "pmid"),
}
_PREFIXES = [
    *(pair.split("/") for pair in ("head/tail", "subj/obj", "subject/object", "h/t", "sub/obj")),
    *([f"{stem}1", f"{stem}2"] for stem in ("e", "entity", "ent", "arg", "em", "term", "span")),
    ["source", "target"],
]
_PARTS = {
    "": ("", "text", "word", "name", "mention", "span", "pos", "offsets", "indices"),
    "start": ("start", "begin", "offset", "from"),
    "end": ("end", "stop", "to"),
    "type": ("type", "label", "ner", "tag"),
}
_PART_NAMED = {name: part for part, names in _PARTS.items() for name in names}
# Words that say nothing of a role, as in `subject_entity` and `start_idx`.
_FILLER = re.compile(r"(?:^|_)(?:entity|char|token|tok|idx|index)(?=_|$)")
# The role of a field that says whether the tail comes first in the relation.
REVERSED, NO_FIELD = "reversed", "none"
ROLES = (
    *_USUAL_NAMES,
    *(f"{a}_{part}".rstrip("_") for a in ARGUMENTS for part in _PARTS),
    REVERSED,
)

TURNED = "pairs that a field calls reversed (head and tail are exchanged)"

_TURNING = "(inver(t|ted|se)|revers(e|ed|al)|swap(ped)?|flip(ped)?|backwards?)"
_RELATION = "(rel|relation|label)"
# Such a name says that the relation itself is to be read the other way round.
_CLEAR_NAME = re.compile(rf"(is_)?({_TURNING}_{_RELATION}|{_RELATION}_(is_)?{_TURNING})")
# Such a name may also mean that the arguments were exchanged already, or mean something else.
_VAGUE_NAME = re.compile(
    rf"(is_)?(({_RELATION}|args?|arguments?)_)?({_TURNING}|dir|direction)(_(flag|args|order))?"
)
_SPELLED_ORDER = re.compile(
    r"\(?(?:e|arg|entity)_?([12])\s*(?:,|-+>|to)\s*(?:e|arg|entity)_?[12]\)?"
)
_YES = {"1", "true", "yes", "y"}
_NO = {"", "0", "false", "no", "n", "none"}
_ORDER_WORDS = re.compile(rf"-?[12]|{_TURNING}|left|right|l2r|r2l|lr|rl|<-+|-+>|<|>|\u2190|\u2192")


class UnclearDirection(RelexError):
    """A field may reverse the relation. Skipping a record does not help, as all have the field."""


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Normalise a field's name, so that "Entity 1 start" and "entity1Start" are `entity1_start`."""
    words = re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z])|[\s.-]+", "_", name.strip()).lower()
    return re.sub(r"_(?=[12](_|$))", "", words)


def usual_names(role: str) -> tuple[str, ...]:
    return _USUAL_NAMES[role]


class Roles:
    """This tells which of a record's field names has which role."""

    def __init__(self, keys: tuple[str, ...]) -> None:
        plain = {plain_name(key): key for key in reversed(keys)}
        self.keys = {
            role: [plain[name] for name in names if name in plain]
            for role, names in _USUAL_NAMES.items()
        }
        # The head, and then the tail, has a list of (key, part).
        self.parts: list[list[tuple[str, str]]] = [[], []]
        self.type_keys: list[list[str]] = [[], []]
        for prefixes in _PREFIXES:
            found = [_parts_after(prefix, plain) for prefix in prefixes]
            places = [[each for each in parts if each[1] != "type"] for parts in found]
            if all(places) and not all(self.parts):
                self.parts = places
            if all(places) or prefixes[0] != "source":  # `source_type` alone is not a head's type
                for type_keys, parts in zip(self.type_keys, found, strict=True):
                    type_keys += [key for key, part in parts if part == "type"]

    def value(self, record: Record, role: str) -> str | None:
        return values.name(record, *self.keys[role])

    def arguments(self, record: Record) -> tuple[Argument, Argument]:
        head, tail = (
            _argument([(key, part, record[key]) for key, part in parts]) for parts in self.parts
        )
        head_type, tail_type = self.types(record)
        return (
            head._replace(type=head_type or head.type),
            tail._replace(type=tail_type or tail.type),
        )

    def types(self, record: Record) -> list[str | None]:
        return [values.name(record, *keys) for keys in self.type_keys]


@lru_cache(maxsize=1024)
def roles_among(keys: tuple[str, ...]) -> Roles:
    return Roles(keys)


def parse_roles(given: Iterable[str]) -> dict[str, str]:
    """Parse each `ROLE=NAME` that follows `--fields`."""
    roles = {}
    for each in (part for text in given for part in re.split(r",\s*(?=\w+=)", text)):
        role, _, name = each.partition("=")
        if plain_name(role) not in ROLES or not name.strip():
            raise RelexError(
                f"--fields takes ROLE=NAME, not {brief(each)}. The roles are {', '.join(ROLES)}."
            )
        roles[plain_name(role)] = name.strip()
    return roles


def with_roles(record: Record, fields: Mapping[str, str]) -> Record:
    """Rename the given fields to their roles. Another field with such a role gets a prefix.

    A name may be a dotted path. A path through a list of objects names a part of each object, and
    makes that list the record's triples.
    """
    if not fields:
        return record
    record, of_triples = dict(record), {}
    triples: list[Any] | None = None
    lists = set()
    for role, name in fields.items():
        if plain_name(name) not in map(plain_name, record):
            value, rest = _followed(record, name.split("."))
            if rest:
                triples, of_triples[role] = value, ".".join(rest)
                lists.add(name.split(".")[: -len(rest)][-1])
            elif value is not None:
                record[name] = value
    if len(lists) > 1:
        raise RelexError(f"--fields passes through two lists: {' and '.join(sorted(lists))}.")
    if triples is not None:
        record = {key: value for key, value in record.items() if value is not triples}
        record[TRIPLES] = [with_roles(x, of_triples) if isinstance(x, dict) else x for x in triples]
    roles = _types_of_arguments(fields) | {plain_name(name): role for role, name in fields.items()}
    given = {roles[plain_name(key)] for key in record if plain_name(key) in roles}
    taken = {name for role in given for name in _USUAL_NAMES.get(role, (role,))}

    def renamed(key: str) -> str:
        name = plain_name(key)
        return roles.get(name) or (f"own_{key}" if name in taken else key)

    return {renamed(key): value for key, value in record.items()}


def has_field(record: Any, name: str) -> bool:
    if not isinstance(record, dict):
        return False
    if plain_name(name) in map(plain_name, record):
        return True
    value, rest = _followed(record, name.split("."))
    return any(has_field(each, ".".join(rest)) for each in value) if rest else value is not None


def unknown_layout(keys: Iterable[str], has_text: bool, has_arguments: bool) -> str:
    """Return a message that lists a record's fields, and the flags that would explain them."""
    names = list(keys)
    flags = [] if has_text else ["text=NAME"]
    flags += [] if has_arguments else ["head=NAME", "tail=NAME"]
    flags += [] if roles_among(tuple(names)).keys["label"] else ["label=NAME"]
    advice = f"Say which is which, as in --fields {' '.join(flags)}"
    if not has_arguments:
        advice += (
            " (or head_start=NAME, head_end=NAME and so on, for offsets). If the text marks the "
            'arguments, give --markers, as in --markers "[E1],[/E1],[E2],[/E2]"'
        )
    if names and all(name.isdecimal() and name != "0" for name in names):
        return f"it has no header, so each column's NAME is its number, from 1. {advice}."
    return f"it has the fields {brief(names, 300)}. {advice}."


def reversing_field(fields: Mapping[str, Any], label: str | None, asked: str | None) -> str | None:
    """Return the field that says that head and tail must be exchanged, if there is one.

    `asked` is what follows `--fields reversed=`: NAME, NAME:VALUE or "none".
    """
    if asked == NO_FIELD:
        return None
    if asked:
        name, _, reversing = asked.partition(":")
        key = next((key for key in fields if plain_name(key) == plain_name(name)), None)
        if key and reversing:
            return key if _plain(fields[key]) == _plain(reversing) else None
        return key if key and _is_reversed(key, fields[key], is_a_flag=True) else None
    # A label such as Cause-Effect(e2,e1) has its direction in it already.
    if (keys := _direction_keys(tuple(fields))) and not _SPELLED_ORDER.search(_plain(label)):
        for key in keys:
            if _is_reversed(key, fields[key], bool(_CLEAR_NAME.fullmatch(plain_name(key)))):
                return key
    return None


def turned(example: Example, asked: str | None, notes: Counter[str]) -> Example:
    """Exchange head and tail if a field says so. That field is dropped, so it acts only once."""
    if (key := reversing_field(example.fields, example.label, asked)) is None:
        return example
    notes[TURNED] += 1
    fields = {name: value for name, value in example.fields.items() if name != key}
    return replace(example.turned(), fields=fields)


def _part_named(name: str) -> str | None:
    return _PART_NAMED.get(_FILLER.sub("", name).strip("_"))


def _parts_after(prefix: str, plain: Mapping[str, str]) -> list[tuple[str, str]]:
    found = []
    for name, key in plain.items():
        first, _, rest = name.partition("_")
        part = _part_named(re.sub("_(offset|pos)$", "", rest)) if first == prefix else None
        if part is not None:
            found.append((key, part))
    return found[::-1]


def _argument(given: Iterable[tuple[str, str, Any]], is_inner: bool = False) -> Argument:
    found: dict[str, Any] = {}
    for key, part, value in given:
        if value is None:
            continue
        if part in ("start", "end"):
            found.setdefault(part, values.integer(value, repr(key)))
        elif part == "type":
            found.setdefault(part, values.name({key: value}, key))
        elif isinstance(value, dict) and not is_inner:
            inner = _argument(_inner_parts(value), is_inner=True)._asdict()
            found = {name: each for name, each in inner.items() if each is not None} | found
        elif isinstance(value, list):
            found = _of_list(key, value) | found
        elif not plain_name(key).endswith("pos"):  # as text, a part of speech
            found.setdefault("text", values.name({key: value}, key))
    return Argument(**found)


def _inner_parts(argument: Record) -> list[tuple[str, str, Any]]:
    names = {key: re.sub("_(offset|pos)$", "", plain_name(key)) for key in argument}
    parts = {key: _part_named(name) for key, name in names.items() if _FILLER.sub("", name)}
    return [(key, part, argument[key]) for key, part in parts.items() if part is not None]


def _of_list(key: str, value: list[Any]) -> dict[str, Any]:
    if value and all(isinstance(each, str) and not each.isdigit() for each in value):
        return {"text": " ".join(value)}
    if plain_name(key).endswith("indices") and value:
        # Every index of a mention, or of each mention; FewRel takes the first.
        indices = values.integers(value[0] if isinstance(value[0], list) else value, repr(key))
        if indices:
            return {"start": indices[0], "end": indices[-1]}
    start, end = values.pair(value, repr(key))
    return {"start": start, "end": end}


def _types_of_arguments(fields: Mapping[str, str]) -> dict[str, str]:
    """Find the type fields of named arguments. Under `head=e2`, `e2_type` is the head's type."""
    prefixes = {prefix for pair in _PREFIXES for prefix in pair}
    return {
        f"{prefix}_{name}": f"{argument}_type"
        for role, given in fields.items()
        if (argument := role.partition("_")[0]) in ARGUMENTS and f"{argument}_type" not in fields
        if (prefix := plain_name(given).partition("_")[0]) in prefixes
        for name in _PARTS["type"]
    }


def _followed(value: Any, path: list[str]) -> tuple[Any, list[str]]:
    """Return the value at the path, or None, and the rest of the path if a list stops it."""
    for at, step in enumerate(path):
        if isinstance(value, dict):
            value = next((value[key] for key in value if plain_name(key) == plain_name(step)), None)
        elif isinstance(value, list) and step.isdecimal() and len(step) < 10:
            value = value[int(step)] if int(step) < len(value) else None
        elif isinstance(value, list):
            return value, path[at:]
        else:
            return None, []
    return value, []


@lru_cache(maxsize=1024)
def _direction_keys(keys: tuple[str, ...]) -> list[str]:
    patterns = (_CLEAR_NAME, _VAGUE_NAME)
    return [key for key in keys if any(each.fullmatch(plain_name(key)) for each in patterns)]


def _is_reversed(key: str, given: Any, is_a_flag: bool) -> bool:
    value = _plain(given)
    if spelled := _SPELLED_ORDER.fullmatch(value):
        return spelled[1] == "2"
    if value in _NO or (is_a_flag and value in _YES):
        return value in _YES
    if is_a_flag or value in _YES or _ORDER_WORDS.fullmatch(value):
        raise UnclearDirection(
            f"its field {key!r} is {brief(given)}, and may say which argument is the head. Give "
            f"`relex prepare` the value for which head and tail must be exchanged, as in --fields "
            f"{REVERSED}={key}:VALUE, or else --fields {REVERSED}={NO_FIELD}."
        )
    return False


def _plain(value: Any) -> str:
    return "" if value is None else str(value).strip().lower().removesuffix(".0")
