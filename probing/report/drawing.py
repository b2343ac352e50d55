"""From a drawing to SVG, for a wide screen or a phone."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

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
BLUE, GREY = "#1756a0", "#8a919c"
LIGHT_BLUE, LIGHT_GREY = "#6ea5e4", "#d0d4da"
_PANELS_ACROSS = 4
_PHONE_INCHES, _PHONE_LABEL = 3.8, 24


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
        """On a phone, the end of a long name, where models' names usually differ."""
        is_long = self.is_narrow and len(text) > _PHONE_LABEL
        return f"\u2026{text[1 - _PHONE_LABEL :]}" if is_long else text

    def caption(self, text: str) -> None:
        self.figure.supxlabel(textwrap.fill(text, 55 if self.is_narrow else 100), size=9)

    def legend(self, handles: dict[str, Any]) -> None:
        """The figure grows by the legend's height."""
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
