"""The figures on what models rely on, in docs/results.md."""

from collections.abc import Sequence
from typing import Any

from measured import MODELS, OTHERS, SAMPLED, means, title
from scipy import stats

from probing.results import Row

_BLUE, _ORANGE = "#6ea5e4", "#ee9654"
_TYPES = ("TypeHead", "TypeTail")
_FOLLOWED = {"the context": ("Names", "follows_context"), "the names": ("Names", "follows_names")}
_FOLLOWING = "Where names and context disagree, % of answers that follow"


def _bars(axes: Any, rows: list[Row], sources: Sequence[str], series: dict, heading: str) -> None:
    """`series` maps one or two legends to their (task, metric)."""
    mean = means(row for row in rows if (row.task, row.metric) in series.values())
    sources = [s for s in sources if any((s, *key) in mean for key in series.values())]
    height = 0.8 / len(series)
    for at, (legend, key) in enumerate(series.items()):
        shown = [(y, mean[s, *key]) for y, s in enumerate(sources) if (s, *key) in mean]
        places = [y - 0.4 + (at + 0.5) * height for y, _ in shown]
        look = {"color": (_BLUE, _ORANGE)[at], "hatch": ("", "////")[at], "edgecolor": "w"}
        axes.barh(places, [row.value for _, row in shown], height, label=legend, **look)
        for y, (_, row) in zip(places, shown, strict=True):
            axes.hlines(y, row.low, row.high, color="black", lw=1)
            end = (max(row.high, 0), y)
            axes.annotate(
                f"{row.value:z.1f}", end, (3, 0), textcoords="offset points", va="center", size=8
            )
    axes.set_yticks(range(len(sources)), map(title, sources))
    axes.set_ylim(len(sources) - 0.5, -0.5)
    axes.margins(x=0.15)
    axes.set_title(heading, loc="left", size=9, weight="bold")
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=2, ncols=2, frameon=False
    )


def names_or_context(figure: Any, rows: list[Row]) -> None:
    figure.set_size_inches(7.5, 5.6)
    sources = [source for source in MODELS | OTHERS if source not in SAMPLED]
    _bars(figure.subplots(), rows, sources, _FOLLOWED, _FOLLOWING)


def masks(figure: Any, rows: list[Row]) -> None:
    figure.set_size_inches(7.5, 3.8)
    drops = {"another relation's names": ("Names", "edit_drop")}
    drops["invented names"] = ("NewNames", "edit_drop")
    _bars(figure.subplots(), rows, [s for s in OTHERS if "cnn" in s], drops, "Points of F1 lost to")


def readable_or_used(figure: Any, rows: list[Row]) -> None:
    mean = means(row for row in rows if row.metric in ("accuracy", "baseline_gain", "swap_drop"))
    keys = [(s, t) for s, t, m in mean if m == "swap_drop" and s in MODELS and t not in _TYPES]
    figure.set_size_inches(8, 3.8)
    titles = {"accuracy": "probe accuracy, %", "baseline_gain": "gain over the baseline, points"}
    for axes, metric in zip(figure.subplots(1, 2, sharey=True), titles, strict=True):
        points = {key: (mean[*key, metric].value, mean[*key, "swap_drop"].value) for key in keys}
        for source, marker in zip(dict.fromkeys(s for s, _ in keys), "osD^vPX", strict=False):
            own = [point for (name, _), point in points.items() if name == source]
            axes.plot(*zip(*own, strict=True), marker, ms=4, label=title(source))
        rho = stats.spearmanr(*zip(*points.values(), strict=True)).statistic
        heading = f"Spearman's rho {rho:.2f}, over {len(points)} pairs"
        axes.set_title(heading, loc="left", size=9, weight="bold")
        axes.set_xlabel(titles[metric])
        axes.axhline(1, c="grey", ls="--", lw=0.8)
    figure.supylabel("probability lost to the swap, points", size=9)
    legend = axes.get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=3, frameon=False)


def prompted(figure: Any, rows: list[Row]) -> None:
    if not any(row.source in SAMPLED for row in rows):
        return
    figure.set_size_inches(7.5, 2.4)
    _bars(figure.subplots(), rows, SAMPLED, _FOLLOWED, _FOLLOWING)
