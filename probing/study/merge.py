"""The results of many jobs as one, with means and spread across seeds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import norm

from probing.bootstrap import Estimate
from probing.results import Results
from probing.verdicts import Row
from relex.files import value_hash

_SPREAD_METRICS = ("accuracy", "f1")
_PERCENTAGES = ("accuracy", "precision", "recall", "f1")


def merge(parts: Sequence[Results]) -> Results:
    """Each part has one model. A model's rows without a seed are the means of those with one."""
    baselines = {name: f for name, f in parts[0]["sources"].items() if f["kind"] == "baseline"}
    merged: Results = parts[0] | {"sources": baselines}
    for key in ("rows", "probes"):
        merged[key] = [each for each in parts[0][key] if each["source"] in baselines]
        merged[key] += [e for part in parts for e in part[key] if e["source"] not in baselines]
    by_model = defaultdict(list)
    for part in parts:
        for name in part["sources"].keys() - baselines.keys():
            by_model[name].append(part["sources"][name])
    merged["sources"] = baselines | {
        name: runs[0]
        | {
            "seed": None,
            "seeds": [run["seed"] for run in runs],
            "fingerprint": value_hash([run["fingerprint"] for run in runs]),
            "notes": list(dict.fromkeys(note for run in runs for note in run["notes"])),
        }
        for name, runs in by_model.items()
    }
    groups = defaultdict(list)
    for row in merged["rows"]:
        if row["source"] in by_model:
            groups[row["source"], row["task"], row["metric"]].append(row)
    merged["rows"] += [row for group in groups.values() for row in across_seeds(group)]
    return merged


def across_seeds(rows: list[Row]) -> Iterator[Row]:
    """The seeds share one test set, so its variance does not shrink with their number."""
    first: Row = rows[0] | {"seed": None}
    values = np.array([row["value"] for row in rows])
    if len(rows) == 1:
        yield first
        return
    estimate = Estimate(float(values.mean()), n=first["n"])
    if all(row["low"] is not None for row in rows):
        errors = np.array([row["high"] - row["low"] for row in rows]) / (2 * norm.ppf(0.975))
        seeds = float(values.var(ddof=1)) / len(rows)
        test = float(np.mean(errors**2))
        estimate = Estimate.student(estimate.value, first["n"], test, seeds, len(rows) - 1)
    mean = first | estimate._asdict()
    measure = first["metric"].partition("/")[0]  # a slice's name follows
    if measure.endswith(_PERCENTAGES) and mean["low"] is not None:
        mean |= {"low": max(mean["low"], 0.0), "high": min(mean["high"], 100.0)}
    yield mean
    if first["metric"] in _SPREAD_METRICS:
        deviation = Estimate(float(values.std(ddof=1)), n=len(rows))
        yield first | deviation._asdict() | {"metric": f"{first['metric']}_sd"}
