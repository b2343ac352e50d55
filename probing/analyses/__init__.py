"""One module for each question that goes past a bare accuracy."""

from collections.abc import Callable, Iterable, Sequence

from probing.analyses import erasure, mdl, selectivity, slices, untrained
from probing.analyses.subject import Finding, Subject
from relex.errors import RelexError

ANALYSES: dict[str, Callable[[Subject], Iterable[Finding]]] = {
    "untrained": untrained.analyse,
    "mdl": mdl.analyse,
    "selectivity": selectivity.analyse,
    "erasure": erasure.analyse,
    "slices": slices.analyse,
}
DEFAULT = ("intervals", "untrained")


def choose(names: Sequence[str]) -> tuple[str, ...]:
    """Every analysis brings intervals with it."""
    known = ("intervals", *ANALYSES)
    chosen = {name.lower() for name in names} - {"none"}
    if unknown := sorted(chosen - {*known, "all"}):
        raise RelexError(
            f"there is no analysis {unknown[0]!r}. Choose from {', '.join(known)}, all or none."
        )
    return tuple(name for name in known if chosen & {name, "all"} or (chosen and name == known[0]))
