"""From a task's values to its classes: listed, or derived from the train split."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from probing.tasks.registry import Value
from relex.errors import RelexError, brief

AUTO_BINS = 7
AUTO_CLASSES = 20
AUTO_MIN_SHARE = 0.01
RARE = "(rare)"
UNSEEN = "(not in train)"


class Bin(NamedTuple):
    """A closed interval."""

    low: float
    high: float

    def name(self, digits: int) -> str:
        low, high = (_number(end, digits) for end in self)
        if self.low == -math.inf:
            return "any" if self.high == math.inf else f"up to {high}"
        if self.high == math.inf:
            return f"{low} or more"
        return low if self.low == self.high else f"{low}-{high}"


def _number(value: float, digits: int) -> str:
    is_whole = abs(value) < 1e15 and float(value).is_integer()
    return str(int(value)) if is_whole else f"{value:.{digits}g}"


@dataclass(frozen=True)
class Bins:
    bins: tuple[Bin, ...]

    def __call__(self, value: Value) -> str | None:
        number = as_number(value)
        named = zip(self.bins, self.order, strict=True)
        return next((name for each, name in named if each.low <= number <= each.high), None)

    @cached_property
    def order(self) -> list[str]:
        """The bins' names, with as many digits as keep their upper ends apart."""
        ends = [each.high for each in self.bins]
        digits = next(d for d in range(6, 18) if len({_number(e, d) for e in ends}) == len(ends))
        return [each.name(digits) for each in self.bins]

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
    """Values outside `kept` get no label, unless `rare` is given. `kept=None` keeps all.

    The `rare` values make one class, and any others, which train lacks, one more: always a miss.
    """

    kept: tuple[str, ...] | None = None
    rare: frozenset[str] | None = None

    def __call__(self, value: Value) -> str | None:
        name = as_name(value)
        if self.kept is None or name in self.kept:
            return name
        if self.rare is None:
            return None
        return RARE if name in self.rare else UNSEEN

    @property
    def order(self) -> list[str]:
        return [*(self.kept or ()), RARE, UNSEEN]

    @classmethod
    def derived(cls, values: Sequence[Value]) -> "Classes":
        """The common classes, and one for the rest."""
        counts = Counter(map(as_name, values))
        ranked = sorted(counts, key=lambda name: (-counts[name], name))[:AUTO_CLASSES]
        kept = tuple(name for name in ranked if counts[name] >= AUTO_MIN_SHARE * len(values))
        return cls(kept, frozenset(counts.keys() - set(kept)))


def as_name(value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value)


def as_number(value: Value) -> float:
    try:
        if math.isfinite(number := float(value)):  # type: ignore[arg-type]
            return number
    except (TypeError, ValueError):
        pass
    raise RelexError(f"{brief(value)} is not a number, so it fits no bin.")
