"""From a task's values to its classes: listed, or derived from the train split."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from probing.tasks.registry import Value
from relex.errors import RelexError, brief

AUTO_BINS = 7
AUTO_CLASSES = 20
AUTO_MIN_SHARE = 0.01
RARE = "(rare)"


class Bin(NamedTuple):
    """A closed interval."""

    low: float
    high: float

    def __str__(self) -> str:
        if self.low == -math.inf:
            return "any" if self.high == math.inf else f"up to {self.high:g}"
        if self.high == math.inf:
            return f"{self.low:g} or more"
        return f"{self.low:g}" if self.low == self.high else f"{self.low:g}-{self.high:g}"


@dataclass(frozen=True)
class Bins:
    bins: tuple[Bin, ...]

    def __call__(self, value: Value) -> str | None:
        number = as_number(value)
        return next((str(each) for each in self.bins if each.low <= number <= each.high), None)

    @property
    def order(self) -> list[str]:
        return list(map(str, self.bins))

    @classmethod
    def listed(cls, given: Any) -> "Bins":
        """From `[[1, 2], 3, [4, null]]`; null leaves an end open."""
        try:
            ends = [each if isinstance(each, list) else [each, each] for each in given]
            bins = sorted(
                Bin(-math.inf if low is None else low + 0, math.inf if high is None else high + 0)
                for low, high in ends
            )
        except (TypeError, ValueError):
            raise RelexError(f"bins must look like [[1, 2], 3], not {brief(given)}.") from None
        overlap = any(before.high >= after.low for before, after in pairwise(bins))
        if not bins or overlap or any(each.low > each.high for each in bins):
            raise RelexError(f"the bins {brief(given)} are empty, reversed or overlap.")
        return cls(tuple(bins))

    @classmethod
    def derived(cls, values: Sequence[Value], count: int = AUTO_BINS) -> "Bins":
        """Up to `count` bins of near-equal size, which leave no value out."""
        counts = sorted(Counter(map(as_number, values)).items())
        whole = all(float(value).is_integer() for value, _ in counts)
        bins: list[Bin] = []
        low, size, left = -math.inf, 0, len(values)
        for (value, here), (_, following) in pairwise(counts):
            size += here
            goal = left / (count - len(bins))
            is_tail_large = left - size >= len(values) / count / 3
            if len(bins) < count - 1 and size + following / 2 >= goal and is_tail_large:
                bins.append(Bin(low, value))
                low = value + 1 if whole else math.nextafter(value, math.inf)
                size, left = 0, left - size
        return cls((*bins, Bin(low, math.inf)))


@dataclass(frozen=True)
class Classes:
    """Values outside `kept` get the class `rest`, or no label. `kept=None` keeps all."""

    kept: tuple[str, ...] | None = None
    rest: str | None = None

    def __call__(self, value: Value) -> str | None:
        name = as_name(value)
        return name if self.kept is None or name in self.kept else self.rest

    @property
    def order(self) -> list[str]:
        return [*(self.kept or ()), *([self.rest] if self.rest else [])]

    @classmethod
    def derived(cls, values: Sequence[Value]) -> "Classes":
        """The common classes, and one for the rest."""
        counts = Counter(map(as_name, values))
        ranked = sorted(counts, key=lambda name: (-counts[name], name))[:AUTO_CLASSES]
        return cls(tuple(n for n in ranked if counts[n] >= AUTO_MIN_SHARE * len(values)), RARE)


def as_name(value: Value) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def as_number(value: Value) -> float:
    try:
        if math.isfinite(number := float(value)):  # type: ignore[arg-type]
            return number
    except (TypeError, ValueError):
        pass
    raise RelexError(f"{brief(value)} is not a number, so it fits no bin.")
