"""What has a relation model learned, and what does it rely on? This API needs no AllenNLP.

A name's module is imported when the name is first used, since most of them bring torch.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probing import report
    from probing.probes import ProbeResult, probe
    from probing.sources import VectorSource, register_source
    from probing.tasks import label, register_task

__all__ = [
    "ProbeResult",
    "VectorSource",
    "label",
    "probe",
    "register_source",
    "register_task",
    "report",
]

_HOMES = {
    "probes": ("ProbeResult", "probe"),
    "sources": ("VectorSource", "register_source"),
    "tasks": ("label", "register_task"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
