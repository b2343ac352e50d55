"""A grid of settings, of which dev chooses one."""

import copy
import json
import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from probing.results.files import UNSAFE_IN_NAME, check_name
from relex.errors import RelexError, brief

MAX_SETTINGS = 1000

Config = dict[str, Any]
Settings = dict[str, Any]


def parse_grid(axes: Sequence[str]) -> list[Settings]:
    """Every combination of KEY=A,B texts. With none, one that changes nothing."""
    values: dict[str, list[Any]] = {}
    for axis in axes:
        key, _, listed = (part.strip() for part in axis.partition("="))
        if not key or not listed:
            raise RelexError(
                f"--sweep takes KEY=A,B, as in trainer.optimizer.lr=0.1,1, not {axis!r}."
            )
        if key in values:
            raise RelexError(f"--sweep has {key} twice. List its values once.")
        values[key] = list({json.dumps(value): value for value in _values(listed)}.values())
    if (size := math.prod(map(len, values.values()))) > MAX_SETTINGS:
        raise RelexError(f"--sweep makes {size:,} settings, and the limit is {MAX_SETTINGS:,}.")
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]


def _values(listed: str) -> list[Any]:
    """JSON if it is that, so that a list can be a value. Otherwise numbers and words."""
    try:
        return json.loads(f"[{listed}]")
    except ValueError:
        return [_value(part.strip()) for part in listed.split(",") if part.strip()]


def _value(text: str) -> Any:
    words = {"true": True, "false": False, "null": None, "none": None}
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return words.get(text.lower(), text)


def with_settings(config: Config, settings: Settings) -> Config:
    changed = copy.deepcopy(config)
    for key, value in settings.items():
        *path, last = key.split(".")
        place: Any = changed
        try:
            for step in path:
                place = place[int(step) if isinstance(place, list) else step]
            place[int(last) if isinstance(place, list) else last] = value
        except (KeyError, IndexError, TypeError, ValueError):
            known = f" It has {brief(list(place), 300)} there." if isinstance(place, dict) else ""
            raise RelexError(f"--sweep {key}: the config has no such part.{known}") from None
    return changed


def variant_name(name: str, settings: Mapping[str, Any]) -> str:
    """As in cnn@lr=0.1. Keys that end alike are spelled out."""
    if not settings:
        return name
    ends = [key.rpartition(".")[2] for key in settings]
    parts = [
        f"{end if ends.count(end) == 1 else key}={shown(value)}"
        for end, (key, value) in zip(ends, settings.items(), strict=True)
    ]
    check_name(whole := UNSAFE_IN_NAME.sub("_", f"{name}@{','.join(parts)}"))
    return whole


def shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
