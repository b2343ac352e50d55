"""Compares a model with itself trained on less data, and forecasts its F1 on twice the data."""

from collections.abc import Mapping, Sequence

import numpy as np

from probing.results import metrics
from probing.results.comparison import Evidence, allowing_for_seeds, covers_seeds
from probing.results.intervals import Draws, Estimate
from probing.results.metrics import DOCUMENTS, RELATION
from probing.results.records import ResultSet, Row
from probing.results.verdicts import YES, decide

# Each is half of the next, and the last is half of train.
SHARES = (0.25, 0.5)
# A straight line through three equally spaced points has this sum of them at the fourth.
_WEIGHTS = np.array([-2, 1, 4]) / 3
# A real curve leaves the power law. This share of the forecast gain is one standard deviation.
_BEND = 1 / 3
_LEAST_ERROR = 0.1
# In points. If the last doubling alone forecasts so differently, the curve is no power law.
_MOST_MISFIT = 5

# task -> the draws of a model's score under each of its seeds
BySeed = Mapping[str, Sequence[Draws]]


def add_curve(results: ResultSet, name: str, parts: Mapping[float, BySeed], whole: BySeed) -> None:
    """Add the score at each share of train, what the rest of train adds, and the forecast."""
    layer = results.sources[name].headline_layer
    sizes = {(r.task, r.metric): r.n for r in results.headline_rows() if r.source == name}
    for task in (RELATION, DOCUMENTS):
        size = sizes.get((task, metrics.score_of(task).name))
        found = {share: part[task] for share, part in parts.items() if task in part}
        for share, seeds in found.items() if task in whole else ():
            score = Estimate.across_seeds([Estimate.of(np.array(each), size) for each in seeds])
            results.add_row(name, layer, task, metrics.CURVE_F1.at(f"{share:g}"), score)
            gain = Estimate.between_seeds(whole[task], seeds, size)
            results.add_row(name, layer, task, metrics.CURVE_GAIN.at(f"{share:g}"), gain)
        if task not in whole or found.keys() != set(SHARES):
            continue
        if ahead := forecast([*(found[share] for share in SHARES), whole[task]], size):
            score, gain = ahead
            results.add_row(name, layer, task, metrics.FORECAST_F1, score)
            results.add_row(name, layer, task, metrics.FORECAST_GAIN, gain)


def forecast(
    points: Sequence[Sequence[Draws]], size: int | None
) -> tuple[Estimate, Estimate] | None:
    """Return the F1 at the next doubling, and its gain, if 100 minus F1 follows a power law.

    `points` has the draws of each seed at a quarter, a half and all of train.
    """
    count = min(len(each) for seeds in points for each in seeds)
    scores = [np.array([each[:count] for each in seeds]) for seeds in points]
    means = np.array([each.mean(axis=0) for each in scores])
    errors = np.maximum(100 - means, _LEAST_ERROR)
    ahead = np.maximum(100 - np.exp(_WEIGHTS @ np.log(errors)), 0)
    gain = ahead - means[-1]
    misfit = ahead[0] - (100 - errors[2, 0] ** 2 / errors[1, 0])
    if abs(misfit) > _MOST_MISFIT:
        return None
    if count == 1:
        return Estimate(float(ahead[0]), n=size), Estimate(float(gain[0]), n=size)
    of_seeds = np.array([s[:, 0].var(ddof=1) / len(s) if len(s) > 1 else 0 for s in scores])
    slopes = _WEIGHTS * (100 - ahead[0]) / errors[:, 0]

    def estimate(draws: np.ndarray, slopes: np.ndarray) -> Estimate:
        beyond_test = slopes**2 @ of_seeds + (_BEND * gain[0]) ** 2 + misfit**2
        return Estimate.student(float(draws[0]), size, float(np.nanvar(draws[1:]) + beyond_test))

    # The gain subtracts the last point, which takes most of that point's noise out again.
    return estimate(ahead, slopes), estimate(gain, slopes - [0, 0, 1])


def add_gains_by_relation(
    results: ResultSet, name: str, half: Sequence[Evidence], whole: Sequence[Evidence]
) -> None:
    """Add what the second half of train adds to each relation's F1."""
    for row in results.headline_rows():
        metric = results.metrics[row.metric]
        is_wanted = row.source == name and metric.family == metrics.F1_BY_RELATION.name
        if is_wanted and metric.part != results.corpus.negative_label:
            ones, others = (
                [e.draws[row.metric][RELATION] for e in seeds if row.metric in e.draws]
                for seeds in (whole, half)
            )
            if ones and others:
                gain = Estimate.between_seeds(ones, others, row.n)
                part = metrics.CURVE_GAIN_BY_RELATION.at(str(metric.part))
                results.add_row(name, row.layer, RELATION, part, gain)


def rising_relations(results: ResultSet, name: str) -> dict[str, Row]:
    """Return the relations that clearly gain from train's second half, the largest gain first."""
    rows = [
        row
        for row in results.headline_rows()
        if row.source == name
        and row.low is not None
        and results.metrics[row.metric].family == metrics.CURVE_GAIN_BY_RELATION.name
    ]
    estimates = [row.estimate for row in rows]
    if not covers_seeds(results, name):
        estimates = list(map(allowing_for_seeds, estimates))
    clear = [row for row, each in zip(rows, decide(estimates), strict=True) if each.answer == YES]
    ranked = sorted(clear, key=lambda row: -row.value)
    return {str(results.metrics[row.metric].part): row for row in ranked}
