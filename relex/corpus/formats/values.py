"""Takes values out of a record and checks their types, for all the formats."""

import sys
from collections.abc import Container
from typing import Any

from relex.errors import RelexError, brief

Record = dict[str, Any]

LABEL_KEYS = ("relation", "label")


def required(record: Record, *keys: str) -> Any:
    """Return the value of the first of `keys` that the record has."""
    for key in keys:
        if record.get(key) is not None:
            return record[key]
    raise RelexError(f"the field {keys[0]!r} is missing.")


def name(record: Record, *keys: str) -> str | None:
    """Return an id, a label or a type as stripped text, from the first of `keys` that has one."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, list | dict):
            raise RelexError(f"{key!r} must be one text or number, not {brief(value)}.")
        if value is not None and (text := str(value).strip()):
            return sys.intern(text)
    return None


def listed(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise RelexError(f"{what} must be a list, not {brief(value)}.")
    return value


def strings(value: Any, what: str) -> tuple[str, ...]:
    try:
        # Interning stores each word once, which is most of a corpus's memory.
        return tuple(map(sys.intern, listed(value, what)))
    except TypeError:
        raise RelexError(f"{what} must be a list of strings, not {brief(value)}.") from None


def integer(value: Any, what: str) -> int:
    """Return a whole number. Exports may write it as "3" or 3.0."""
    if type(value) is int:
        return value
    try:
        if not isinstance(value, bool) and float(value).is_integer():
            return int(float(value))
    except (TypeError, ValueError, OverflowError):
        pass
    raise RelexError(f"{what} must be a whole number, not {brief(value)}.")


def integers(value: Any, what: str) -> list[int]:
    values = listed(value, what)
    return values if set(map(type, values)) <= {int} else [integer(each, what) for each in values]


def number(record: Record, *keys: str) -> int:
    return integer(required(record, *keys), repr(keys[0]))


def an_object(value: Any, what: str) -> Record:
    if not isinstance(value, dict):
        raise RelexError(f"{what} must be an object, not {brief(value)}.")
    return value


def objects(record: Record, key: str) -> list[Record]:
    """Return the list of objects under `key`, or [] if it is missing."""
    items = listed(record.get(key) or [], repr(key))
    return [an_object(item, f"each of {key!r}") for item in items]


def pair(value: Any, what: str) -> tuple[int, int]:
    numbers = integers(value, what)
    if len(numbers) != 2:
        raise RelexError(f"{what} must be [start, end], not {brief(value)}.")
    return numbers[0], numbers[1]


def others(record: Record, known: Container[str]) -> Record:
    return {key: value for key, value in record.items() if key not in known}
