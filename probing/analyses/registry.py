"""What an analysis is, and the analyses known by name."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from probing.analyses.subject import NEEDS, Finding, Subject
from probing.results.metrics import CORE, Metric
from probing.tasks.labelling import NO_TRAIN
from relex.errors import RelexError, brief
from relex.registry import Registry, chosen_among

INTERVALS = "intervals"
DEFAULT = (INTERVALS, "untrained", "edits", "swap")

Function = Callable[[Subject], Iterable[Finding]]
F = TypeVar("F", bound=Function)


@dataclass(frozen=True)
class Analysis:
    function: Function
    needs: tuple[str, ...]
    metrics: tuple[Metric, ...]

    def why_not(self, subject: Subject) -> str | None:
        if subject.corpus.is_test_only and "encode" in self.needs:
            return NO_TRAIN
        return next(filter(None, map(subject.why_not, self.needs)), None)

    def declares(self, metric: object) -> bool:
        names = [each.name for each in self.metrics]
        return isinstance(metric, Metric) and (metric.family or metric.name) in names


ANALYSES: Registry[Analysis] = Registry("analysis")


def register_analysis(
    name: str, *, needs: Sequence[str] = (), metrics: Sequence[Metric]
) -> Callable[[F], F]:
    """Register a function from a subject to its findings, which may use only these `metrics`.

    It is skipped for a model that lacks one of `needs`: "answers" on test, "predict", "encode",
    "head" or "untrained". One that needs only vectors runs at every layer.
    """
    if not re.fullmatch(r"[\w.-]+", name) or name.lower() in (INTERVALS, "all", "none"):
        raise RelexError(f"{name!r} cannot name an analysis.")
    needed = (needs,) if isinstance(needs, str) else tuple(needs)
    if not set(needed) <= NEEDS.keys():
        raise RelexError(f"analysis {name}: needs must list some of {', '.join(NEEDS)}.")
    others = [metric for other in ANALYSES if other != name for metric in ANALYSES[other].metrics]
    for metric in metrics:
        if not isinstance(metric, Metric):
            raise RelexError(f"analysis {name}: {brief(metric)} is not a probing.Metric.")
        if metric.name in [each.name for each in (*CORE, *others)]:
            raise RelexError(f"analysis {name}: the metric {metric.name} exists. Rename yours.")

    def add(function: F) -> F:
        ANALYSES.add(name, Analysis(function, needed, tuple(metrics)), function)
        return function

    return add


def choose(names: Sequence[str]) -> tuple[str, ...]:
    """In the order of registration. Every analysis brings intervals with it."""
    known, asked = (INTERVALS, *ANALYSES), [name for name in names if name.lower() != "none"]
    if not asked:
        return ()
    return chosen_among(known, [INTERVALS, *asked], "analysis", f"{', '.join(known)}, all or none")
