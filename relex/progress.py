"""Output to the terminal."""

import io
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """A bar, shown only on a terminal."""
    return tqdm(items, desc=description, total=total, leave=False, disable=None, delay=0.5)


def tolerate_any_text() -> None:
    """A label that the terminal's encoding lacks is escaped, and does not end the command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
