"""Draws the report's figures as SVG, for a wide screen or a phone."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from probing.report.view import FULL_SHADE, View
from probing.results import RELATION, Row, metrics
from probing.results.learning_curve import SHARES
from probing.results.verdicts import YES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a name with $ stays text
    "svg.hashsalt": "relex",
    "svg.fonttype": "none",
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
    "figure.constrained_layout.wspace": 0.06,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
BLUE, GREY = "#1756a0", "#8a919c"
LIGHT_BLUE, LIGHT_GREY = "#6ea5e4", "#d0d4da"
_PANELS_ACROSS = 4
_PHONE_INCHES, _PHONE_LABEL = 3.8, 24
_MODELS_SIDE_BY_SIDE = 4
_FEWEST_IN_A_BIN = 10


class Canvas(NamedTuple):
    figure: "Figure"
    is_narrow: bool = False

    def panels(self, count: int, height: float, margin: float, **shared: Any) -> list["Axes"]:
        across = 1 if self.is_narrow else min(count, _PANELS_ACROSS)
        down = math.ceil(count / across)
        width = _PHONE_INCHES if self.is_narrow else max(6.0, margin + 2.4 * across)
        self.figure.set_size_inches(width, 0.6 + height * down)
        panels = list(self.figure.subplots(down, across, squeeze=False, **shared).flat)
        for spare in panels[count:]:
            spare.remove()
        return panels[:count]

    def label(self, text: str) -> str:
        """Shorten a long name on a phone. Its end is kept, as models' names differ there."""
        is_long = self.is_narrow and len(text) > _PHONE_LABEL
        return f"\u2026{text[1 - _PHONE_LABEL :]}" if is_long else text

    def caption(self, text: str) -> None:
        self.figure.supxlabel(textwrap.fill(text, 55 if self.is_narrow else 100), size=9)

    def legend(self, handles: dict[str, Any]) -> None:
        """Add a legend, and make the figure taller to fit it."""
        width, height = self.figure.get_size_inches()
        columns = max(1, int(width / (0.6 + 0.07 * max(map(len, handles)))))
        self.figure.set_size_inches(width, height + 0.2 * (math.ceil(len(handles) / columns) - 1))
        names = [f" {name}" for name in handles]  # matplotlib hides a name that starts with _
        options: dict[str, Any] = {
            "loc": "outside upper center",
            "ncols": columns,
            "frameon": False,
        }
        self.figure.legend(handles.values(), names, **options)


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


class Picture(NamedTuple):
    """A figure as two SVGs: one for a wide screen, and one for a phone."""

    wide: str
    narrow: str


def draw_figures(view: View) -> dict[str, Picture | None]:
    """Return each figure by name, or None for one that the results hold nothing for."""
    drawers = {
        "intervals": _intervals,
        "layers": _layer_curves,
        "edits": reliance_chart,
        "weaknesses": weakness_chart,
        "confidence": _confidence,
        "curve": _learning_curves,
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


def reliance_chart(canvas: Canvas, view: View) -> None:
    """Draw the reliance edits, with a panel for each model, or for each edit if models are many."""
    edits = _edits(view, lambda edit: not view.results.edits[edit].tests_a_weakness)
    models = [name for name in view.models if any(_figure(view, name, edit) for edit in edits)]

    def title(edit: str) -> str:
        return edit if canvas.is_narrow else f"{view.results.edits[edit].relies_on} ({edit})"

    if len(models) <= _MODELS_SIDE_BY_SIDE:
        panels = {name: [_bar(view, name, edit, title(edit)) for edit in edits] for name in models}
    else:
        panels = {title(edit): [_bar(view, name, edit, name) for name in models] for edit in edits}
    caption = "F1 lost to the edit, with its 95% interval. Blue is clearly above zero."
    _draw(canvas, panels, caption, sharex=True)


def weakness_chart(canvas: Canvas, view: View) -> None:
    """Draw the weaknesses, with a panel for each edit, since their figures have different units."""
    edits = _edits(view, lambda edit: view.results.edits[edit].tests_a_weakness)
    models = [name for name in view.models if any(_figure(view, name, edit) for edit in edits)]
    units = {
        True: "points of F1 lost",
        False: "% of right answers that do not change as they should",
    }
    panels = {
        f"{edit}: {units[view.results.edits[edit].expects == 'same']}": [
            _bar(view, name, edit, name) for name in models
        ]
        for edit in edits
    }
    _draw(canvas, panels, "Less is better. Lines are 95% intervals. Blue is a clear weakness.")


class _Bar(NamedTuple):
    label: str
    row: Row | None
    is_clear: bool = False


def _edits(view: View, is_wanted: Callable[[str], bool]) -> list[str]:
    run = (e for e in view.results.edits if any(_figure(view, name, e) for name in view.models))
    return list(filter(is_wanted, run))


def _figure(view: View, name: str, edit: str) -> Row | None:
    """Return the row to draw for an edit.

    Results of format 2 store only the share of answers that change as expected, so the share that
    does not is derived from it.
    """
    row = view.row(name, edit, metrics.EDIT_DROP) or view.row(name, edit, metrics.NOT_AS_EXPECTED)
    if row is None and (share := view.row(name, edit, metrics.AS_EXPECTED)):
        low, high = (None if end is None else 100 - end for end in (share.high, share.low))
        return share.model_copy(update={"value": 100 - share.value, "low": low, "high": high})
    return row


def _bar(view: View, name: str, edit: str, label: str) -> _Bar:
    row = _figure(view, name, edit)
    answers = [view.answer(name, edit, question) for question in (metrics.RELIES, metrics.FAILS)]
    return _Bar(label, row, YES in answers)


def _draw(canvas: Canvas, panels: dict[str, list[_Bar]], caption: str, **shared: bool) -> None:
    if not panels:
        return
    labels = [canvas.label(bar.label) for bar in next(iter(panels.values()))]
    margin, height = 0.07 * max(map(len, labels)), 0.8 + 0.22 * len(labels)
    places = canvas.panels(len(panels), height, margin, sharey=True, **shared)
    for axes, (title, bars) in zip(places, panels.items(), strict=True):
        for y, bar in enumerate(bars):
            _draw_bar(axes, y, bar)
        axes.axvline(0, c=GREY, lw=0.8)
        axes.margins(x=0.25)
        axes.set_title(textwrap.fill(title, 28), loc="left", size=9, weight="bold")
        axes.set_yticks(range(len(bars)), labels)
        axes.set_ylim(len(bars) - 0.4, -0.6)
        axes.locator_params(axis="x", nbins=5)
        axes.tick_params(labelbottom=True)
    canvas.caption(caption)


def _draw_bar(axes: "Axes", y: int, bar: _Bar) -> None:
    row, text, end = bar.row, "not run", 0.0
    if row is not None:
        axes.barh(y, row.value, height=0.65, color=LIGHT_BLUE if bar.is_clear else LIGHT_GREY)
        if row.low is not None and row.high is not None:
            axes.hlines(y, row.low, row.high, color="black", lw=1)
        text, end = f"{row.value:z.1f}", max(row.high or row.value, 0)
    colour = GREY if row is None else "black"
    axes.annotate(text, (end, y), (4, 0), textcoords="offset points", va="center", size=8, c=colour)


def _label_inches(view: View, sources: Iterable[str]) -> float:
    return 0.075 * max(len(view.title(source)) for source in sources)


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


def _learning_curves(canvas: Canvas, view: View) -> None:
    curves = {}
    for name in view.models:
        if score := view.score(name):
            parts = {s: view.row(name, score.task, metrics.CURVE_F1.at(f"{s:g}")) for s in SHARES}
            if found := {share: row for share, row in parts.items() if row}:
                curves[name] = found | {1: score}, view.row(name, score.task, metrics.FORECAST_F1)
    if not curves:
        return
    (axes,), legend = canvas.panels(1, 2.8, 0.5), {}
    for at, (name, (rows, forecast)) in enumerate(curves.items()):
        colour, whole = f"C{at % 10}", rows[1]
        (line,) = axes.plot(list(rows), [row.value for row in rows.values()], "o-", c=colour, ms=4)
        legend[f"{name} ({view.heading(whole.task)})"] = line
        if forecast:
            axes.plot([1, 2], [whole.value, forecast.value], "o--", c=colour, ms=4, mfc="none")
        for share, row in (rows | ({2: forecast} if forecast else {})).items():
            if row.low is not None and row.high is not None:
                axes.vlines(share, row.low, row.high, color=colour, lw=1, alpha=0.5)
    axes.set_xscale("log", base=2)
    axes.set_xticks([*SHARES, 1, 2], ["a quarter", "half", "all", "twice\n(forecast)"])
    axes.set_ylabel("on test, %")
    canvas.legend(legend)
    canvas.caption("The share of train's documents. Lines are 95% intervals.")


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
            view.rows_of_first_seed(name, metric).get(RELATION)
            for metric in (metrics.PRECISION, metrics.RECALL)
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
    has_seeds = any(len(view.sources[name].seeds) > 1 for name in curves)
    seed = " This shows the first seed alone." * has_seeds
    canvas.caption(f"{dot}Below the diagonal, a model is too sure of itself.{seed}")
