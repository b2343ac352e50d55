"""A suite: which tasks are probed, with which bins or classes."""

import difflib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import _jsonnet

from probing.tasks import relation
from probing.tasks.classes import Bins, Classes, as_name
from probing.tasks.registry import TASKS, Task, Value
from relex.corpus import Example
from relex.errors import RelexError, brief, located
from relex.files import PathLike, read_json, read_text

BUILT_IN = ("auto", "semeval", "tacred", "patterns")
_FOLDER = Path(__file__).parent / "suites"
_OPTIONS = {"task", "field", "bins", "classes"}
# The name of a suite that was given as a dict.
INLINE = "(given in Python)"

# A built-in name, a Jsonnet file, or what such a file holds.
Suite = PathLike | Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Entry:
    """`grouping` is None where it is to be derived from the train split."""

    task: Task
    grouping: Bins | Classes | None


def suite_name(suite: Suite) -> str:
    return INLINE if isinstance(suite, Mapping) else str(suite)


def load_suite(suite: Suite, names: Sequence[str] | None = None) -> dict[str, Entry]:
    """`names` picks from the suite, the registered tasks and the group "patterns"; "all" is the
    suite with those patterns."""
    with located(f"suite {suite_name(suite)}"):
        entries = {name: _entry(name, options) for name, options in _read(suite).items()}
    if names is None:
        return entries
    patterns = load_suite("patterns")
    known = {name: Entry(task, None) for name, task in TASKS.items()} | patterns | entries
    if known[relation.NAME].task.value is relation.relation:  # no class of it is pooled
        known[relation.NAME] = Entry(known[relation.NAME].task, Classes())
    groups = {"all": [*entries, *patterns], "patterns": list(patterns), "none": []}
    spelling = {name.lower(): [name] for name in known} | groups
    for name in names:
        if name.lower() not in spelling:
            raise _unknown_task(name, [*entries, *patterns, *groups])
    return {each: known[each] for name in names for each in spelling[name.lower()]}


def _unknown_task(name: str, known: list[str]) -> RelexError:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return RelexError(f"there is no task {name!r}.{hint} Choose from {', '.join(known)}.")


def _read(suite: Suite) -> dict[str, Any]:
    if isinstance(suite, Mapping):
        try:
            return _in_usual_order(json.loads(json.dumps(dict(suite))))  # tuples become lists
        except (TypeError, ValueError) as error:
            raise RelexError(f"{error}. A function becomes a task by register_task.") from None
    suite = str(suite)
    if suite in BUILT_IN:
        return read_json(_FOLDER / f"{suite}.json")
    if not Path(suite).is_file():
        raise RelexError(f"it is neither a Jsonnet file nor one of {', '.join(BUILT_IN)}.")
    try:
        text = _jsonnet.evaluate_snippet(suite, read_text(Path(suite)), jpathdir=str(_FOLDER))
    except RuntimeError as error:
        raise RelexError(str(error).strip()) from None
    return _in_usual_order(json.loads(text))


def _in_usual_order(given: object) -> dict[str, Any]:
    if not isinstance(given, dict) or not given:
        raise RelexError("a suite is an object from task names to options, as in {SentLen: {}}.")
    # Jsonnet sorts keys; the paper's order reads better.
    usual = list(_read("auto"))
    return {name: given[name] for name in usual if name in given} | given


def _entry(name: str, options: Any) -> Entry:
    with located(f"task {name}"):
        if name == "relation":
            raise RelexError("that name is kept for the relation score.")
        if not isinstance(options, dict) or options.keys() - _OPTIONS:
            raise RelexError(f"its options are {', '.join(sorted(_OPTIONS))}, in an object.")
        if {"task", "field"} <= options.keys() or {"bins", "classes"} <= options.keys():
            raise RelexError("give task or field, and bins or classes, but not both.")
        registered = str(options.get("task", name))
        if "field" not in options and registered not in TASKS:
            raise _unknown_task(registered, list(TASKS))
        task = _field_task(str(options["field"])) if "field" in options else TASKS[registered]
        if options.get("bins") == "auto":
            return Entry(replace(task, numeric=True), None)
        if "bins" in options:
            return Entry(task, Bins.listed(options["bins"]))
        return Entry(task, _classes(options["classes"]) if "classes" in options else None)


def _classes(given: Any) -> Classes:
    if given == "all":
        return Classes()
    if not isinstance(given, list):
        raise RelexError(f"classes must be a list or 'all', not {brief(given)}.")
    return Classes(tuple(dict.fromkeys(map(as_name, given))))


def _field_task(field: str) -> Task:
    column = "_".join(field.lower().replace("-", " ").split())  # as a table's header is stored

    def value(example: Example) -> Value:
        found = example.fields.get(field, example.fields.get(column))
        if isinstance(found, list | dict):
            raise RelexError(f"the field {field!r} holds {brief(found)}, not one value.")
        return found

    return Task(value, f"The corpus's own field {field}.")
