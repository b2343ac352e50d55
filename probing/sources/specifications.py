"""Turns the sources that the user lists into specifications with distinct names."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from probing.probes import baselines
from probing.results import ResultSet
from probing.results.files import MAX_NAME_BYTES, UNSAFE_IN_NAME, check_name
from probing.sources.adapters import Functions, VectorSource, VectorSourceAdapter
from probing.sources.answers_source import files_named
from probing.sources.model import Model
from probing.sources.prefixes import (
    ANSWERS,
    DOCUMENTS,
    ENSEMBLE,
    EXPORT,
    OPENAI,
    PYTHON,
    RUN,
    SOURCES,
    SourceOptions,
)
from probing.sources.source import Source
from probing.sources.vectors_source import Arrays
from relex.errors import RelexError, brief
from relex.export.folder import is_export
from relex.files import read_json, value_hash
from relex.models.facts import SEED_KEYS

RESULTS = "results"
_MAX_FOLDERS_IN_NAME = 4


class SourceSpec(NamedTuple):
    """A specification is a parsed `[NAME=][PREFIX:]LOCATION`, or an object `given` in Python."""

    name: str
    prefix: str
    location: str
    given: object = None

    @property
    def is_results(self) -> bool:
        """Tell whether this names earlier results, which are joined and not measured.

        If the user has registered a source with the prefix "results", that source wins.
        """
        return isinstance(self.given, ResultSet) or self.prefix not in SOURCES

    @property
    def models(self) -> list["SourceSpec"]:
        """Return an ensemble's members, or else this source alone."""
        return members_of(self.location) if self.prefix == ENSEMBLE else [self]

    def open(self, options: SourceOptions) -> Source:
        found = SOURCES[self.prefix](self.location, options) if self.given is None else self.given
        if isinstance(found, Source):
            return found
        if isinstance(found, Model):
            return Functions(replace(found, batch_size=options.batch_size or found.batch_size))
        if isinstance(found, VectorSource):
            return VectorSourceAdapter(found, options)
        if isinstance(found, Mapping):
            return Arrays(found, options)
        raise RelexError(f"the source {self.prefix}: gave {brief(found)}, not a probing.Model.")


def parse_sources(sources: object) -> list[SourceSpec]:
    """Parse one source, a list of sources, or a mapping from names to sources.

    A source without a name is named after its folder, and its parent folders if names would clash.
    """
    if isinstance(sources, Mapping) and not _are_arrays(sources):
        for name in sources:
            check_name(str(name))
        given = [_spec(each, is_named=True)._replace(name=str(n)) for n, each in sources.items()]
    elif isinstance(sources, Sequence) and not isinstance(sources, str):
        given = [_spec(each) for each in sources]
    else:
        given = [_spec(sources)]
    if not given:
        raise RelexError("give at least one source.")
    names = iter(_distinct_names([spec for spec in given if not spec.is_results]))
    return [spec if spec.is_results else spec._replace(name=next(names)) for spec in given]


def members_of(ensemble: str) -> list[SourceSpec]:
    """Parse the sources between commas. A study's folder jobs/NAME stands for all its seeds."""
    members = []
    # The name of a sweep's job may hold commas.
    for text in [ensemble] if os.path.exists(ensemble) else ensemble.split(","):
        seeds = sorted(Path(text.strip()).expanduser().glob("seed-*/run"))
        _check_one_setup(seeds)
        members += list(map(_of_path, seeds)) or [_located(text.strip())]
    for each in members:
        if each.is_results or each.prefix in (ANSWERS, DOCUMENTS, ENSEMBLE, OPENAI):
            raise RelexError(f"an ensemble takes models that run here, and not {each.prefix}:.")
    if len(set(members)) < max(2, len(members)) or not all(each.location for each in members):
        raise RelexError(
            "an ensemble needs different models, as in ensemble:runs/a,runs/b,runs/c, or a study's "
            "seeds of one config, as in ensemble:studies/mine/jobs/NAME."
        )
    return members


def setup_of(config: Mapping[str, Any], trained: Mapping[str, str]) -> str:
    """Return a hash that is equal for all seeds of one config on the same inputs.

    `trained` has the hashes that a study's job recorded when its training ended.
    """
    return value_hash(
        {key: value for key, value in config.items() if key not in SEED_KEYS},
        {key: value for key, value in trained.items() if key != "config"},
    )


def _check_one_setup(runs: Sequence[Path]) -> None:
    """A study's folder keeps the further seeds of a config or a corpus that has since changed."""
    setups = set()
    for run in (each for each in runs if (each / "config.json").is_file()):
        state = run.with_name("state.json")
        stages = read_json(state)["stages"] if state.is_file() else {}
        setups.add(setup_of(read_json(run / "config.json"), stages.get("trained", {})))
    if len(setups) > 1:
        raise RelexError(
            f"the seeds in {runs[0].parents[1]} were trained with different configs or data. "
            "Delete the folders of the earlier ones, or name the runs between commas."
        )


def _are_arrays(sources: Mapping) -> bool:
    return bool(sources) and all(hasattr(each, "shape") for each in sources.values())


def _spec(source: object, is_named: bool = False) -> SourceSpec:
    if isinstance(source, str):
        return _located(source) if is_named else _parse(source)
    if isinstance(source, os.PathLike):
        return _of_path(source)
    if isinstance(source, ResultSet):
        return SourceSpec("", RESULTS, "", source)
    if isinstance(source, Mapping):
        return SourceSpec("", "vectors", "", source)
    if isinstance(source, Model | VectorSource):
        return SourceSpec("", PYTHON, "", source)
    raise RelexError(
        f"{brief(source)} is no source. Give a probing.Model, arrays by split, or text as for "
        "`allennlp probe`."
    )


def _prefixes() -> list[str]:
    return list(dict.fromkeys([*SOURCES, RESULTS]))


def _parse(argument: str) -> SourceSpec:
    name, equals, rest = argument.partition("=")
    # Before a prefix, a name may hold "=" itself, as in drop=0.1=run:PATH.
    prefixes = "|".join(map(re.escape, _prefixes()))
    if named := re.fullmatch(rf"([^/:]+)=((?:{prefixes}):.*)", argument):
        name, rest = named.groups()
    if not equals or os.path.exists(argument) or re.match(f"(?:{prefixes}):", name):
        return _located(argument)
    check_name(name)
    return _located(rest)._replace(name=name)


def _located(text: str) -> SourceSpec:
    prefix, colon, location = text.partition(":")
    if colon and prefix in _prefixes():
        return SourceSpec("", prefix, os.path.expanduser(location))
    if colon and prefix.lower() in ("http", "https"):
        raise RelexError(
            "an address alone is not a source. For OpenAI's chat API, write openai:MODEL with "
            "--base-url. For any other API, write python:FILE:OBJECT. See docs/other-models.md."
        )
    if colon and len(prefix) > 1 and not os.path.exists(text):
        raise RelexError(f"{prefix}: is no kind of source. Choose from {', '.join(_prefixes())}.")
    return _of_path(text)


def _of_path(path: str | os.PathLike) -> SourceSpec:
    location = os.path.expanduser(path)
    return SourceSpec("", EXPORT if is_export(location) else RUN, location)


def _distinct_names(specs: list[SourceSpec]) -> list[str]:
    depths = [1] * len(specs)
    while True:
        names = [spec.name or derived_name(spec, d) for spec, d in zip(specs, depths, strict=True)]
        uses = Counter(name.casefold() for name in [*names, *baselines.NAMES])
        clashes = [index for index, name in enumerate(names) if uses[name.casefold()] > 1]
        if not clashes:
            return names
        for index in clashes:
            depths[index] += 1
        if max(depths) > _MAX_FOLDERS_IN_NAME:
            raise RelexError(
                f"the name {names[clashes[0]]!r} is taken, by another source or a baseline. "
                "Name each source, as in NAME=PATH."
            )


def derived_name(spec: SourceSpec, depth: int = 1) -> str:
    if spec.prefix == PYTHON:
        parts = spec.location.split(":") if spec.location else ["model"]
    elif spec.prefix == ENSEMBLE:
        parts = [derived_name(spec.models[0], depth - 1)] * (depth > 1) + [ENSEMBLE]
    elif spec.prefix == ANSWERS:
        first = next(iter(files_named(spec.location)), None)
        parts = list(Path(os.path.abspath(first)).with_suffix("").parts) if first else []
    else:
        is_local = os.path.exists(spec.location)
        parts = list(Path(os.path.abspath(spec.location) if is_local else spec.location).parts)
    if parts[-1:] in (["model.tar.gz"], ["results.json"]):
        parts.pop()
    name = UNSAFE_IN_NAME.sub("_", "-".join(parts[-depth:]).removesuffix(".tar.gz"))
    return name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore") or spec.prefix
