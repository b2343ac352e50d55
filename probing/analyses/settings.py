"""What the user chose for all sources of one command."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

from probing.probes.linear import DEFAULT_L2
from probing.probes.width import REDUCTIONS

ALL: Final = "all"


@dataclass(frozen=True, kw_only=True)
class Settings:
    analyses: tuple[str, ...] = ("intervals",)
    edits: tuple[str, ...] = ()
    l2: Sequence[float] = DEFAULT_L2
    width: int | None = None
    reduction: str = REDUCTIONS[0]
    seed: int = 0
    max_examples: int | None = None
    # None is the default budget.
    budget: int | Literal["all"] | None = None
