"""The report's figures, as SVG."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from probing.report.view import FULL_SHADE, View
from probing.results import metrics
from probing.results.answers import YES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a name with $ stays text
    "svg.hashsalt": "relex",
    "svg.fonttype": "none",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_BLUE, _GREY = "#1756a0", "#8a919c"
_LIGHT_BLUE, _LIGHT_GREY = "#6ea5e4", "#d0d4da"
_PANELS_ACROSS = 4


def draw_figures(view: View) -> dict[str, str | None]:
    """name -> SVG, or None where the results hold nothing to draw."""
    drawers = {
        "heatmap": heat_map,
        "intervals": _intervals,
        "layers": _layer_curves,
        "edits": _edits,
    }
    return {name: render(partial(draw, view=view)) for name, draw in drawers.items()}


def render(draw: Callable[["Figure"], None]) -> str | None:
    import matplotlib  # slow to import, and a terminal needs none of it
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the reader's fonts draw the text
        figure = Figure(layout="constrained")
        draw(figure)
        if not figure.axes:
            return None
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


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


def _panels(
    figure: "Figure", count: int, height: float, margin: float, **shared: Any
) -> list["Axes"]:
    across = min(count, _PANELS_ACROSS)
    down = math.ceil(count / across)
    figure.set_size_inches(max(6.0, margin + 2.4 * across), 0.6 + height * down)
    panels = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return panels[:count]


def _intervals(figure: "Figure", view: View) -> None:
    if not view.tasks:
        return
    height, margin = 0.7 + 0.18 * len(view.probed), _label_inches(view, view.probed)
    panels = _panels(figure, len(view.tasks), height, margin, sharey=True)
    legend = {}
    for axes, task in zip(panels, view.tasks, strict=True):
        for y, source in enumerate(view.probed):
            row, gain = view.row(source, task), view.row(source, task, metrics.BASELINE_GAIN)
            if row is None or gain is None:
                continue
            if row.low is not None and row.high is not None:
                axes.hlines(y, row.low, row.high, color=_BLUE)
            (legend["probe, with its 95% interval"],) = axes.plot(row.value, y, "o", c=_BLUE, ms=4)
            if before := view.row(source, task, metrics.UNTRAINED_ACCURACY):
                (legend["untrained"],) = axes.plot(before.value, y, "o", c=_GREY, mfc="none", ms=7)
            if paper := view.sources[source].paper.get(task):
                (legend["paper"],) = axes.plot(paper, y, "x", c="#b04a0a", ms=5)
            legend["best baseline"] = axes.axvline(row.value - gain.value, c=_GREY, ls="--", lw=1)
        axes.set_title(view.heading(task), loc="left", size=9, weight="bold")
        axes.set_yticks(range(len(view.probed)), map(view.title, view.probed))
        axes.set_ylim(len(view.probed) - 0.4, -0.6)
        axes.locator_params(axis="x", nbins=5)
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("test accuracy, %", size=9)


def _layer_curves(figure: "Figure", view: View) -> None:
    curves = view.layer_curves()
    if not curves:
        return
    legend = {}
    for axes, (task, sources) in zip(
        _panels(figure, len(curves), 1.8, 0.5), curves.items(), strict=True
    ):
        for source, rows in sources.items():
            layers, values, lows, highs = (
                [getattr(row, key) for row in rows] for key in ("layer", "value", "low", "high")
            )
            (line,) = axes.plot(layers, values, "o-", ms=3)
            legend[f" {source}"] = line  # matplotlib hides a label that starts with _
            if None not in lows:
                axes.fill_between(layers, lows, highs, color=line.get_color(), alpha=0.15, lw=0)
        axes.set_title(view.heading(task), loc="left", size=9, weight="bold")
        axes.locator_params(axis="x", integer=True, nbins=7)
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("layer (0 is the embeddings)", size=9)
    figure.supylabel("test accuracy, %", size=9)


def _edits(figure: "Figure", view: View) -> None:
    """A panel for each model, or with many models for each edit."""
    drops = {name: rows for name in view.models if (rows := view.rows_of(name, metrics.EDIT_DROP))}
    edits = [e for e in view.results.edits if any(view.row(n, e, metrics.EDIT_DROP) for n in drops)]
    if not edits:
        return
    by_model = len(drops) <= _PANELS_ACROSS
    titles, bars = (list(drops), edits) if by_model else (edits, list(drops))

    def name(key: str, is_edit: bool) -> str:
        return f"{view.results.edits[key].relies_on} ({key})" if is_edit else key

    labels = [name(bar, by_model) for bar in bars]
    margin = 0.07 * max(map(len, labels))
    panels = _panels(figure, len(titles), 0.6 + 0.22 * len(bars), margin, sharex=True, sharey=True)
    for axes, title in zip(panels, titles, strict=True):
        for y, bar in enumerate(bars):
            row = view.row(*((title, bar) if by_model else (bar, title)), metrics.EDIT_DROP)
            if row is None:
                axes.annotate(
                    "not run",
                    (0, y),
                    (4, 0),
                    textcoords="offset points",
                    va="center",
                    c=_GREY,
                    size=8,
                )
                continue
            axes.barh(
                y,
                row.value,
                height=0.65,
                color=_LIGHT_BLUE if view.answer_on(row) == YES else _LIGHT_GREY,
            )
            if row.low is not None and row.high is not None:
                axes.hlines(y, row.low, row.high, color="black", lw=1)
            end = (max(row.high or row.value, 0), y)
            axes.annotate(
                f"{row.value:z.1f}", end, (4, 0), textcoords="offset points", va="center", size=8
            )
        axes.axvline(0, c=_GREY, lw=0.8)
        axes.margins(x=0.18)
        heading = textwrap.fill(name(title, not by_model), 28)
        axes.set_title(heading, loc="left", size=9, weight="bold")
        axes.set_yticks(range(len(bars)), labels)
        axes.set_ylim(len(bars) - 0.4, -0.6)
        axes.tick_params(labelbottom=True)
    figure.supxlabel(
        "F1 lost to the edit, with its 95% interval. Blue: it relies on this. Grey: not shown to.",
        size=9,
    )
