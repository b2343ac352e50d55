"""The kinds of source, by the prefix that names each."""

from collections.abc import Callable
from typing import TypeVar

from probing.sources.options import SourceOptions
from relex.registry import Registry

# (location, options) -> a Source, a Model or a VectorSource
Opener = Callable[[str, SourceOptions], object]
SOURCES: Registry[Opener] = Registry("source", may_override=True)
F = TypeVar("F", bound=Opener)


def register_source(prefix: str) -> Callable[[F], F]:
    """Make `PREFIX:LOCATION` a source.

    Decorate a function from the location and the `SourceOptions` to a `Model`, or a subclass of
    `VectorSource`.
    """

    def add(opener: F) -> F:
        SOURCES.add(prefix, opener, opener)
        return opener

    return add
