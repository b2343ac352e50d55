"""The options of `probing.run`. Each is a flag of `allennlp probe`: its text, or a list."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Number
from pathlib import Path
from typing import TypeVar

from probing.analyses import ANALYSES, DEFAULT, choose
from probing.analyses.context import Settings
from probing.probes.linear import DEFAULT_L2, checked_grid
from probing.probes.width import REDUCTIONS
from probing.results import ResultSet
from probing.sources.base import POOLINGS, SourceOptions
from probing.tasks.suite import INLINE, Suite
from relex.corpus import Corpus
from relex.devices import DTYPES
from relex.edits import EDITS, choose_edits
from relex.errors import RelexError, brief
from relex.files import PathLike

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Options:
    """None is an option that was not given."""

    suite: Suite | None = None
    tasks: str | Sequence[str] | None = None
    analyses: str | Sequence[str] | None = None
    edits: str | Sequence[str] | None = None
    l2: str | float | Sequence[float] | None = None
    width: str | int | None = None
    reduction: str | None = None
    seed: str | int | None = None
    layers: str | int | Sequence[int] | None = None
    unmasked: bool = False
    overrides: str = ""
    write_edits: Path | None = None
    max_examples: str | int | None = None
    batch_size: str | int | None = None
    dtype: str | None = None
    pooling: str | None = None
    markers: str | Sequence[str] | None = None
    labels: PathLike | None = None
    base: PathLike | None = None
    prompt: PathLike | None = None

    def like(self, earlier: ResultSet) -> "Options":
        """Options that were not given follow the results that the new ones will join."""
        settings = earlier.settings
        if self.suite is None and settings.suite == INLINE:
            raise RelexError("those results had a suite that was given in Python. Give it again.")
        inherited = Options(
            suite=settings.suite,
            tasks=None if self.suite else [*earlier.tasks, *earlier.skipped_tasks],
            analyses=[name for name in settings.analyses if name in (*DEFAULT, *ANALYSES)],
            edits=[name for name in settings.edits if name in EDITS] or None,
            l2=settings.l2,
            width=settings.width,
            reduction=settings.reduction,
            seed=settings.seed,
            max_examples=settings.max_examples,
        )
        return replace(inherited, **{k: v for k, v in vars(self).items() if v is not None})

    @property
    def task_names(self) -> list[str] | None:
        return None if self.tasks is None else listed(self.tasks, str, "tasks")

    @property
    def edit_names(self) -> tuple[str, ...]:
        return choose_edits(listed("all" if self.edits is None else self.edits, str, "edits"))

    @property
    def layer_numbers(self) -> str | tuple[int, ...] | None:
        if self.layers is None:
            return None
        if [name.lower() for name in listed(self.layers, str, "layers")] == ["all"]:
            return "all"
        return tuple(listed(self.layers, int, "layers"))

    @property
    def settings(self) -> Settings:
        names = DEFAULT if self.analyses is None else listed(self.analyses, str, "analyses")
        analyses, edits = choose(names), self.edit_names
        return Settings(
            analyses=analyses,
            edits=edits if "edits" in analyses else (),
            l2=checked_grid(DEFAULT_L2 if self.l2 is None else listed(self.l2, float, "l2")),
            width=_count(self.width, "width"),
            max_examples=_count(self.max_examples, "max_examples"),
            reduction=_one_of(REDUCTIONS, self.reduction, "reduction"),
            seed=0 if self.seed is None else at_least(0, self.seed, "seed"),
        )

    def for_sources(self, corpus: Corpus) -> SourceOptions:
        def text(path: PathLike | None) -> str | None:
            return None if path is None else os.path.expanduser(path)

        markers = self.markers
        return SourceOptions(
            corpus,
            self.layer_numbers,
            self.unmasked,
            self.overrides,
            dtype=_one_of(list(DTYPES), self.dtype, "dtype"),
            batch_size=_count(self.batch_size, "batch_size"),
            pooling=_one_of(POOLINGS, self.pooling, "pooling"),
            markers=markers if markers is None or isinstance(markers, str) else ",".join(markers),
            labels=text(self.labels),
            base=text(self.base),
            prompt=text(self.prompt),
        )


def _one_of(choices: Sequence[str], given: str | None, option: str) -> str:
    """The first is the default."""
    if given not in (None, *choices):
        raise RelexError(f"{option} is {' or '.join(choices)}, not {given!r}.")
    return given or choices[0]


def _count(given: object, option: str) -> int | None:
    return None if given is None else at_least(1, given, option)


def listed(given: object, convert: Callable[[str], T], option: str) -> list[T]:
    """From a list, one value, or text with commas or spaces between the values."""
    if isinstance(given, str):
        given = given.replace(",", " ").split()
    if isinstance(given, Number) or not isinstance(given, Iterable):
        given = [given]
    try:
        return [convert(str(each)) for each in given]
    except ValueError:
        raise RelexError(f"{option} cannot be {brief(given)}.") from None


def at_least(least: int, given: object, option: str) -> int:
    numbers = listed(given, int, option)
    if len(numbers) != 1 or numbers[0] < least:
        raise RelexError(f"{option} must be a whole number, {least} or more, not {brief(given)}.")
    return numbers[0]
