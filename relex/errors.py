"""The one exception for a user's mistake."""

from collections.abc import Iterator
from contextlib import contextmanager


class RelexError(ValueError):
    """Bad input or settings. Commands print the message alone, with no traceback."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, an example) in front of any `RelexError` raised inside."""
    try:
        yield
    except RelexError as error:
        raise RelexError(f"{place}: {error}") from None


def brief(value: object, limit: int = 60) -> str:
    """`repr(value)`, cut to a length that suits a message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."
