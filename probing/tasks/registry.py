"""What a task is, and the tasks known by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from relex.corpus import Example
from relex.errors import RelexError
from relex.registry import Registry, summary_of
from relex.text.example import ANNOTATIONS

Value = str | int | float | bool | None
F = TypeVar("F", bound=Callable[[Example], Value])


@dataclass(frozen=True)
class Task:
    value: Callable[[Example], Value]
    description: str
    needs: str | None = None
    numeric: bool = False
    carrier: Callable[[Example], int] | None = None
    caveat: str | None = None


TASKS: Registry[Task] = Registry("task")


def register_task(
    name: str,
    *,
    needs: str | None = None,
    numeric: bool = False,
    carrier: Callable[[Example], int] | None = None,
    caveat: str | None = None,
) -> Callable[[F], F]:
    """Register a function from an example to its value, or to None for "no label".

    Its docstring describes the task in the report. `needs` is "types", "pos", "entities" or
    "tree". `numeric` values are put into bins. `carrier` gives the index of the word that carries
    the label, for selectivity. `caveat` is shown beside every result.
    """
    if needs is not None and needs not in ANNOTATIONS:
        raise RelexError(f"task {name}: needs must be one of {', '.join(ANNOTATIONS)}.")

    def add(function: F) -> F:
        description = summary_of(function) or name
        TASKS.add(name, Task(function, description, needs, numeric, carrier, caveat), function)
        return function

    return add
