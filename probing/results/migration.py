"""Earlier formats of results.json, as the current one."""

from typing import Any

from probing.results import metrics
from probing.results.metrics import Metric

_FORMAT_1_METRICS = (
    *metrics.CORE,
    *(metrics.UNTRAINED_ACCURACY, metrics.GAIN, metrics.CODELENGTH, metrics.COMPRESSION),
    *(metrics.CONTROL_ACCURACY, metrics.SELECTIVITY),
    *(metrics.ERASED_ACCURACY, metrics.F1_DROP, metrics.NULL_DROP, metrics.EXCESS_DROP),
    *(metrics.F1_BY_TYPES, metrics.F1_BY_NAMES, metrics.F1_BY_DISTANCE),
)
_FORMAT_1_EVIDENCE = {"readable": "baseline_gain", "trained": "gain", "used": "excess_drop"}


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 declared no metrics, and kept the paper's figures for models trained elsewhere."""
    names = dict.fromkeys(row["metric"] for row in stored["rows"])
    sources = {}
    for name, source in stored["sources"].items():
        trained_on = source.get("trained_on") or stored["corpus"]
        is_comparable = trained_on["hash"] == stored["corpus"]["hash"]
        sources[name] = source if is_comparable else source | {"paper": {}}
    return stored | {
        "format_version": 2,
        "sources": sources,
        "metrics": {name: _metric(name) for name in names},
        "verdicts": [
            verdict | {"metric": _FORMAT_1_EVIDENCE[verdict["question"]]}
            for verdict in stored["verdicts"]
        ],
    }


def _metric(name: str) -> Metric:
    for metric in _FORMAT_1_METRICS:
        if name == metric.name:
            return metric
    for metric in (metrics.F1_BY_TYPES, metrics.F1_BY_NAMES, metrics.F1_BY_DISTANCE):
        if name.startswith(f"{metric.name}/"):
            return metric.at(name.removeprefix(f"{metric.name}/"))
    return Metric(name, unit="", meaning="")
