"""The report's figures, as SVG."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from probing.report import edit_figures
from probing.report.drawing import BLUE, GREY, Canvas, render
from probing.report.view import FULL_SHADE, View
from probing.results import RELATION, metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_IN_A_BIN = 10


class Picture(NamedTuple):
    """Two SVGs. The second suits a phone."""

    wide: str
    narrow: str


def draw_figures(view: View) -> dict[str, Picture | None]:
    """None where the results hold nothing to draw."""
    drawers = {
        "intervals": _intervals,
        "layers": _layer_curves,
        "edits": edit_figures.reliance,
        "weaknesses": edit_figures.weaknesses,
        "confidence": _confidence,
    }
    heat = render(lambda figure: heat_map(figure, view))  # the page has it as a table
    pictures = {"heatmap": Picture(heat, heat) if heat else None}
    for name, draw in drawers.items():
        wide, narrow = (
            render(lambda figure, draw=draw, each=each: draw(Canvas(figure, each), view))  # type: ignore[misc]
            for each in (False, True)
        )
        pictures[name] = Picture(wide, narrow) if wide and narrow else None
    return pictures


def _label_inches(view: View, sources: Iterable[str]) -> float:
    return 0.075 * max(len(view.title(source)) for source in sources)


def heat_map(figure: "Figure", view: View) -> None:
    from matplotlib.patches import Rectangle

    if not view.tasks:
        return
    width = max(6.5, _label_inches(view, view.sources) + 0.6 * len(view.columns) + 0.6)
    figure.set_size_inches(width, 1.5 + 0.28 * len(view.sources))
    axes = figure.subplots()
    for y, source in enumerate(view.sources):
        for x, task in enumerate(view.columns):
            if row := view.row(source, task):
                axes.add_patch(
                    Rectangle((x - 0.5, y - 0.5), 1, 1, fc=view.shade(source, task), ec="w")
                )
                axes.text(x, y, f"{row.value:.1f}", ha="center", va="center")
    axes.set(
        xlim=(-0.5, len(view.columns) - 0.5), ylim=(len(view.sources) - 0.5, -0.5), frame_on=False
    )
    axes.xaxis.tick_top()
    axes.set_xticks(
        range(len(view.columns)), map(view.heading, view.columns), rotation=40, ha="left"
    )
    axes.set_yticks(range(len(view.sources)), map(view.title, view.sources))
    axes.tick_params(length=0)
    shading = f"Blue: gain over the baseline, darkest at {FULL_SHADE} points. Orange: loss."
    axes.set_xlabel("\n".join([view.caption(), shading, *view.caveats()]), color="#555", size=8)


def _intervals(canvas: Canvas, view: View) -> None:
    if not view.tasks:
        return
    height, margin = 0.7 + 0.18 * len(view.probed), _label_inches(view, view.probed)
    panels = canvas.panels(len(view.tasks), height, margin, sharey=True)
    legend = {}
    for axes, task in zip(panels, view.tasks, strict=True):
        for y, source in enumerate(view.probed):
            row, gain = view.row(source, task), view.row(source, task, metrics.BASELINE_GAIN)
            if row is None or gain is None:
                continue
            if row.low is not None and row.high is not None:
                axes.hlines(y, row.low, row.high, color=BLUE)
            (legend["probe, with its 95% interval"],) = axes.plot(row.value, y, "o", c=BLUE, ms=4)
            if before := view.row(source, task, metrics.UNTRAINED_ACCURACY):
                (legend["untrained"],) = axes.plot(before.value, y, "o", c=GREY, mfc="none", ms=7)
            if paper := view.sources[source].paper.get(task):
                (legend["paper"],) = axes.plot(paper, y, "x", c="#b04a0a", ms=5)
            legend["best baseline"] = axes.axvline(row.value - gain.value, c=GREY, ls="--", lw=1)
        axes.set_title(view.heading(task), loc="left", size=9, weight="bold")
        axes.set_yticks(range(len(view.probed)), [canvas.label(view.title(n)) for n in view.probed])
        axes.set_ylim(len(view.probed) - 0.4, -0.6)
        axes.locator_params(axis="x", nbins=5)
    canvas.legend(legend)
    canvas.caption("test accuracy, %")


def _layer_curves(canvas: Canvas, view: View) -> None:
    curves = view.layer_curves()
    if not curves:
        return
    legend = {}
    for axes, (task, sources) in zip(
        canvas.panels(len(curves), 1.8, 0.5), curves.items(), strict=True
    ):
        for source, rows in sources.items():
            layers, values, lows, highs = (
                [getattr(row, key) for row in rows] for key in ("layer", "value", "low", "high")
            )
            (line,) = axes.plot(layers, values, "o-", ms=3)
            legend[source] = line
            if None not in lows:
                axes.fill_between(layers, lows, highs, color=line.get_color(), alpha=0.15, lw=0)
        axes.set_title(view.heading(task), loc="left", size=9, weight="bold")
        axes.locator_params(axis="x", integer=True, nbins=7)
    canvas.legend(legend)
    canvas.caption("layer (0 is the embeddings)")
    canvas.figure.supylabel("test accuracy, %", size=9)


def _confidence(canvas: Canvas, view: View) -> None:
    curves = {name: found for name in view.models if (found := view.sources[name].curves)}
    if not curves:
        return
    has_thresholds = any(each.precision_by_recall for each in curves.values())
    *first, calibration = canvas.panels(1 + has_thresholds, 2.6, 1.6)
    legend = {}
    for at, (name, each) in enumerate(curves.items()):
        style: dict[str, Any] = {
            "c": f"C{at % 10}",
            "ls": ("-", "--", ":")[at // 10 % 3],
            "lw": 1.2,
        }
        bins = [
            point for point in each.accuracy_by_confidence if (point.n or 0) >= _FEWEST_IN_A_BIN
        ]
        (legend[name],) = calibration.plot(
            [p.x for p in bins], [p.y for p in bins], marker=".", **style
        )
        precision, recall = (
            view.row(name, RELATION, m) for m in (metrics.PRECISION, metrics.RECALL)
        )
        for axes in first:
            curve = each.precision_by_recall
            axes.plot([point.x for point in curve], [point.y for point in curve], **style)
            if precision and recall:
                axes.plot(recall.value, precision.value, "o", c=style["c"], ms=5)
    for axes in first:
        axes.set(xlabel="recall, %", ylabel="precision, %", xlim=(0, 102), ylim=(0, 102))
        axes.set_title("As the threshold moves", loc="left", size=9, weight="bold")
    calibration.plot([0, 100], [0, 100], c=GREY, lw=0.8, zorder=0)
    calibration.set(
        xlabel="probability of the answer, %", ylabel="accuracy, %", xlim=(0, 102), ylim=(0, 102)
    )
    calibration.set_title("Calibration", loc="left", size=9, weight="bold")
    canvas.legend(legend)
    dot = "A large dot is the model's own answers. " * has_thresholds
    canvas.caption(f"{dot}Below the diagonal, a model is too sure of itself.")
