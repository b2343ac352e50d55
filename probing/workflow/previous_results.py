"""Earlier results as sources."""

from collections import Counter
from collections.abc import Sequence

from probing.probes import baselines
from probing.results import ResultSet, files
from probing.results.merging import is_same_model, renamed
from probing.sources.naming import SourceSpec, derived_name
from relex.errors import RelexError


def read_previous(specs: Sequence[SourceSpec]) -> list[ResultSet]:
    """Where two hold different models under one name, each name gains its folder's."""
    parts = [_named(spec) for spec in specs]
    models = [(name.casefold(), name, p.sources[name]) for p in parts for name in p.models]
    first = {folded: (name, source) for folded, name, source in reversed(models)}
    clashes = {
        folded
        for folded, name, source in models
        if first[folded][1] is not source
        and not (name == first[folded][0] and is_same_model(source, first[folded][1]))
    }
    folders = Counter(derived_name(spec) for spec in specs)
    for at, (spec, part) in enumerate(zip(specs, parts, strict=True)):
        prefix = derived_name(spec, 1 if folders[derived_name(spec)] == 1 else 2)
        names = {name: f"{prefix}-{name}" for name in part.models if name.casefold() in clashes}
        parts[at] = renamed(part, names if spec.location else {})
    return parts


def _named(spec: SourceSpec) -> ResultSet:
    """A name that the user gave replaces that of a single model, and goes before several."""
    results = spec.given if isinstance(spec.given, ResultSet) else files.read(spec.location)
    if not spec.name:
        return results
    if spec.name.casefold() in baselines.NAMES:
        raise RelexError(f"the name {spec.name!r} is taken, by a baseline.")
    if len(results.models) == 1:
        return renamed(results, {results.models[0]: spec.name})
    return renamed(results, {name: f"{spec.name}-{name}" for name in results.models})
