"""What has a relation model learned, and what does it rely on? This API needs no AllenNLP.

A name's module is imported when the name is first used, since most of them bring torch.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from relex.moved import redirect

if TYPE_CHECKING:
    from probing import report
    from probing.analyses import register_analysis
    from probing.api import Results, check, explain, merge, run
    from probing.probes import ProbeResult, probe
    from probing.results import Metric
    from probing.sources import Model, VectorSource, register_source
    from probing.tasks import label, register_task
    from probing.workflow.gate import WorseThanFirst
    from relex.edits import register_edit, splice

__all__ = [
    "Metric",
    "Model",
    "ProbeResult",
    "Results",
    "VectorSource",
    "WorseThanFirst",
    "check",
    "explain",
    "label",
    "merge",
    "probe",
    "register_analysis",
    "register_edit",
    "register_source",
    "register_task",
    "report",
    "run",
    "splice",
]

_HOMES = {
    "analyses": ("register_analysis",),
    "api": ("Results", "check", "explain", "merge", "run"),
    "edits": ("register_edit", "splice"),
    "probes": ("ProbeResult", "probe"),
    "results": ("Metric",),
    "sources": ("Model", "VectorSource", "register_source"),
    "tasks": ("label", "register_task"),
    "workflow.gate": ("WorseThanFirst",),
}

redirect(
    __name__,
    {
        "baselines": "probes.baselines",
        "paper": "workflow.paper",
        "solver": "probes.solver",
        "width": "probes.width",
        "workflow.earlier": "workflow.previous_results",
        "workflow.recording": "workflow.result_records",
        "workflow.showing": "workflow.shown_sentences",
    },
)
_OF_EDITS = (
    "built_in",
    "donors",
    "drawing",
    "registry",
    "relations",
    "reparsing",
    "splicing",
    "writing",
)
redirect(
    __name__, {name: name for name in ("edits", *(f"edits.{m}" for m in _OF_EDITS))}, to="relex"
)


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    if name.isidentifier() and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
