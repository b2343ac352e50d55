"""The names of numbered classes, as Hugging Face's `datasets` stores them."""

from collections.abc import Mapping
from typing import Any

ClassNames = Mapping[str, list[str]]


def class_names(info: Any) -> dict[str, list[str]]:
    """field -> names, from the contents of dataset_info.json."""
    features = info.get("features") if isinstance(info, dict) else None
    found = {}
    for field, feature in features.items() if isinstance(features, dict) else ():
        if isinstance(feature, list) and feature:  # one way to write a list of classes
            feature = feature[0]
        if isinstance(feature, dict) and isinstance(feature.get("feature"), dict):
            feature = feature["feature"]
        if isinstance(feature, dict) and isinstance(feature.get("names"), list):
            found[field] = list(map(str, feature["names"]))
    return found


def with_names(record: Any, names: ClassNames) -> Any:
    if not (names and isinstance(record, dict)):
        return record
    return record | {key: _named(record[key], names[key]) for key in names if key in record}


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(each, names) for each in value]
    # A CSV has it as text. Names that are numbers themselves stay.
    if isinstance(value, str) and value.isascii() and value.isdigit() and value not in names:
        value = int(value) if len(value) < 9 else value
    if type(value) is not int or value >= len(names):
        return value
    return names[value] if value >= 0 else None  # -1 stands for "no label"
