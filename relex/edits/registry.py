"""What an edit is, and the edits known by name."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from relex.corpus import Example
from relex.errors import RelexError, brief
from relex.registry import Registry, chosen_among, summary_of

# What an edit expects of the label.
SAME, INVERSE, NO_RELATION = "same", "inverse", "no relation"

# (example, donor, generator) -> the changed example. Without donors, the donor is the example.
Change = Callable[[Example, Example, Random], Example | None]
F = TypeVar("F", bound=Callable[..., Example | None])


@dataclass(frozen=True, kw_only=True)
class Edit:
    change: Change
    description: str
    # What a drop shows that the model relies on.
    relies_on: str
    expects: str = SAME
    # Why an example can neither take this edit nor be its donor, if it cannot.
    why_not: Callable[[Example], str | None] = lambda example: None
    has_donor: bool = False
    # The sham is the same change, with a donor of the same relation.
    has_sham: bool = False
    # Whether a donor's arguments must have the example's types.
    keeps_types: bool = False
    is_random: bool = True
    # Whether the sentence still shows the label that is expected, so that it can be trained on.
    keeps_evidence: bool = False


EDITS: Registry[Edit] = Registry("edit")


def register_edit(name: str, *, expects: str = SAME) -> Callable[[F], F]:
    """Register a function from an example to a changed one, or to None where it does not apply.

    It `expects` the "same" label, the "inverse", or "no relation". With a second parameter it gets
    a seeded `random.Random`, and is drawn several times. Its docstring describes it in the report.
    """
    expected = expects.lower().replace("_", " ")
    if expected not in (SAME, INVERSE, NO_RELATION):
        raise RelexError(f"edit {name}: expects is {SAME!r}, {INVERSE!r} or {NO_RELATION!r}.")
    if len(name.replace(",", " ").split()) != 1 or name.lower() in ("all", "relation"):
        raise RelexError(f"{name!r} cannot name an edit.")

    def add(function: F) -> F:
        parameters = inspect.signature(function).parameters.values()
        is_random = sum(each.default is each.empty for each in parameters) > 1

        def change(example: Example, donor: Example, generator: Random) -> Example | None:
            changed = function(example, generator) if is_random else function(example)
            if not isinstance(changed, Example | None):
                raise RelexError(f"it gave {brief(changed)}, not an Example. See probing.splice.")
            return None if changed == example else changed

        edit = Edit(
            change=change,
            description=summary_of(function) or name,
            relies_on=f"what {name} changes",
            expects=expected,
            is_random=is_random,
            keeps_evidence=True,
        )
        EDITS.add(name, edit, function)
        return function

    return add


def choose_edits(names: Sequence[str]) -> tuple[str, ...]:
    return chosen_among(EDITS, names, "edit", f"{', '.join(EDITS)} or all")
