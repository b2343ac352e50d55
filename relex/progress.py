"""Output to the terminal."""

import io
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Self, TypeVar

from tqdm import tqdm

T = TypeVar("T")

_SECONDS_TO_WATCH = 5
_SECONDS_WORTH_SAYING = 30


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Wrap the items in a progress bar, which is shown only on a terminal."""
    return tqdm(items, desc=description, total=total, leave=False, disable=None, delay=0.5)


def say(text: str) -> None:
    """Print a line about progress to standard error, since standard output has the results."""
    tqdm.write(text, file=sys.stderr)


class Forecast:
    """Tells once how many seconds some work has left, from the pace of its first steps."""

    def __init__(self, total: int, seconds_to_watch: float, steps_to_watch: int = 1) -> None:
        self._left, self._timed, self._steps = total, 0, 0
        self._seconds_to_watch, self._steps_to_watch = seconds_to_watch, steps_to_watch
        self._start: float | None = None
        self._is_told = False

    def after_step(self, amount: int = 1) -> float | None:
        self._left -= amount
        if self._start is None:  # the first step also pays for setting up
            self._start = time.monotonic()
            return None
        self._timed += amount
        self._steps += 1
        seconds = time.monotonic() - self._start
        is_early = seconds < self._seconds_to_watch or self._steps < self._steps_to_watch
        if self._is_told or is_early or not self._timed:
            return None
        self._is_told = True
        return seconds * self._left / self._timed


class Work:
    """A progress bar over sentences of the given lengths.

    If the first seconds show that the work will be long, it prints an estimate of the time left.
    """

    def __init__(
        self, name: str, activity: str, lengths: Sequence[int], is_quiet: bool = False
    ) -> None:
        self._name, self._activity, self._lengths = name, activity, lengths
        self._bar = tqdm(
            desc=activity, total=len(lengths), leave=False, disable=is_quiet or None, delay=0.5
        )
        self._forecast, self._is_quiet = Forecast(sum(lengths), _SECONDS_TO_WATCH), is_quiet

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def done(self, rows: Sequence[int]) -> None:
        self._bar.update(len(rows))
        left = self._forecast.after_step(sum(self._lengths[row] for row in rows))
        if left and left >= _SECONDS_WORTH_SAYING and not self._is_quiet:
            say(
                f"{self._name}: {self._activity} {len(self._lengths):,} sentences will take "
                f"about {duration(left)} more."
            )


def duration(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"


def tolerate_any_text() -> None:
    """Escape characters that the terminal's encoding lacks, so that they cannot end a command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
