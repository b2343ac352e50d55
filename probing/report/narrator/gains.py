"""Says what was measured to raise a model's F1: a threshold, its seeds together, or more labels."""

from collections.abc import Iterator

from probing.report.narrator.wording import Statement, listed, points, with_range
from probing.report.view import View
from probing.results import RELATION, metrics
from probing.results.learning_curve import SHARES, rising_relations
from probing.results.verdicts import UNDECIDED, YES

_RELATIONS_NAMED = 3


def gains(view: View, name: str) -> Iterator[Statement]:
    yield from of_a_study(view, name)
    yield from _threshold(view, name)


def of_a_study(view: View, name: str) -> Iterator[Statement]:
    yield from _more_labels(view, name)
    together, gain = (
        view.row(name, RELATION, m) for m in (metrics.ENSEMBLE_F1, metrics.ENSEMBLE_GAIN)
    )
    if together and gain:
        text = (
            f"Its {len(view.sources[name].seeds)} seeds together score {together.value:.1f}"
            f"{view.entities_given}. Against their mean, that is {with_range(gain, '+z.1f')}."
        )
        if (gain.low or 0) > 0 and view.answer_on(gain) == UNDECIDED:
            text += " Among the many comparisons in this report, that may still be chance."
        yield Statement(text)


def _more_labels(view: View, name: str) -> Iterator[Statement]:
    score = view.score(name)
    if not score or not (
        half := view.row(name, score.task, metrics.CURVE_GAIN.at(f"{max(SHARES):g}"))
    ):
        return
    figure = view.heading(score.task)
    text = f"The second half of train changes its {figure} by {with_range(half, '+z.1f')}."
    if forecast := view.row(name, score.task, metrics.FORECAST_F1):
        text += f" For twice as much as train, the forecast is {with_range(forecast)}."
    elif view.row(name, score.task, metrics.CURVE_F1.at(f"{min(SHARES):g}")):
        text += " The curve is too uneven for a forecast."
    yield Statement(text)
    rising = list(rising_relations(view.results, name).items())[:_RELATIONS_NAMED]
    if named := [f"{label} ({row.value:+.1f})" for label, row in rising]:
        yield Statement(
            f"The relations that rise fastest are {listed(named)}{view.entities_given}."
        )


def _threshold(view: View, name: str) -> Iterator[Statement]:
    gain, tuned, threshold = (
        view.row(name, RELATION, each)
        for each in (metrics.TUNED_GAIN, metrics.TUNED_F1, metrics.THRESHOLD)
    )
    if not (gain and tuned):
        return
    negative = view.results.corpus.negative_label
    if view.answer_on(gain) != YES:
        is_loss = gain.high is not None and gain.high < 0
        effect = "would lower its F1" if is_loss else "brings no clear gain"
        if (remedies := view.sources[name].remedies) and remedies.threshold:
            subject = "It has a threshold already. Choosing it again on dev"
        else:
            subject = f"A threshold on {negative}, chosen on dev,"
        yield Statement(f"{subject} {effect} on test: {with_range(gain, '+z.1f')}.")
        return
    text = f"A threshold chosen on dev raises its F1 on test by {points(gain.value)}, to "
    text += f"{tuned.value:.1f}{view.entities_given}."
    if threshold:
        mean = ", on average over the seeds" * (len(view.sources[name].seeds) > 1)
        text += (
            f" It answers {negative} only if p / (p + q) is at least {threshold.value:.4g}{mean}. "
            "Here p is that label's probability, and q the likeliest relation's."
        )
    yield Statement(text)
