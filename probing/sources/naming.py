"""From `[NAME=][PREFIX:]LOCATION` on the command line to sources with distinct names."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from probing import baselines
from probing.sources.base import SOURCES, SourceOptions, VectorSource
from relex.errors import RelexError

_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^[.\s]|[.\s]$')
_MAX_NAME_BYTES = 150


class SourceSpec(NamedTuple):
    name: str
    prefix: str
    location: str

    def open(self, options: SourceOptions) -> VectorSource:
        return SOURCES[self.prefix](self.location, options)


def parse_sources(arguments: Sequence[str]) -> list[SourceSpec]:
    """A source is named after its folder, and after that folder's parents if it must be."""
    given = [_parse(argument) for argument in arguments]
    depths = [1] * len(given)
    while True:
        names = [spec.name or _derived(spec, d) for spec, d in zip(given, depths, strict=True)]
        uses = Counter(name.casefold() for name in [*names, *baselines.NAMES])
        clashes = [index for index, name in enumerate(names) if uses[name.casefold()] > 1]
        if not clashes:
            return [spec._replace(name=name) for spec, name in zip(given, names, strict=True)]
        for index in clashes:
            depths[index] += 1
        if max(depths) > 4:
            raise RelexError(
                f"the name {names[clashes[0]]!r} is taken, by another source or a baseline. "
                "Name each source, as in NAME=PATH."
            )


def check_name(name: str) -> None:
    if not name or _UNSAFE.search(name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise RelexError(f"{name!r} cannot name a source: it must do as a folder's name.")


def _parse(argument: str) -> SourceSpec:
    name, equals, rest = argument.partition("=")
    # Before a prefix, a name may hold "=" itself, as in drop=0.1=run:PATH.
    if named := re.fullmatch(rf"([^/:]+)=((?:{'|'.join(map(re.escape, SOURCES))}):.*)", argument):
        name, rest = named.groups()
    if not equals or os.path.exists(argument) or name.partition(":")[0] in SOURCES.keys() - {name}:
        name, rest = "", argument
    else:
        check_name(name)
    prefix, colon, location = rest.partition(":")
    if colon and prefix in SOURCES:
        return SourceSpec(name, prefix, os.path.expanduser(location))
    if colon and len(prefix) > 1 and not os.path.exists(rest):
        raise RelexError(f"{prefix}: is no kind of source. Choose from {', '.join(SOURCES)}.")
    return SourceSpec(name, "run", os.path.expanduser(rest))


def _derived(spec: SourceSpec, depth: int) -> str:
    is_local = os.path.exists(spec.location)
    parts = list(Path(os.path.abspath(spec.location) if is_local else spec.location).parts)
    if parts[-1:] == ["model.tar.gz"]:
        parts.pop()
    name = "-".join(parts[-depth:]).removesuffix(".tar.gz")
    return _UNSAFE.sub("_", name).encode()[-_MAX_NAME_BYTES:].decode(errors="ignore") or spec.prefix
