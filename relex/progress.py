"""Progress bars, shown only on a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return tqdm(items, desc=description, total=total, leave=False, disable=None, delay=0.5)
