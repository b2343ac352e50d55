"""report.html: one file, with no script and nothing to fetch."""

import base64
import re
from itertools import groupby
from pathlib import Path
from typing import Any

from probing import results
from probing.report.figures import draw_figures
from probing.report.tables import latex_table, markdown_table
from probing.report.view import FULL_SHADE, RELATION, View
from relex.files import PathLike, write_text

_CLASSES_SHOWN = 12


def write_report(folder: PathLike) -> Path:
    """Draw the page, tables and figures from `folder`/results.json, and return the page's path."""
    import jinja2

    folder = Path(folder)
    view = View(results.load(folder / "results.json"))
    write_text(folder / "table.md", markdown_table(view))
    write_text(folder / "table.tex", latex_table(view))
    images = {}
    for name, svg in draw_figures(view).items():
        path = folder / "figures" / f"{name}.svg"
        if svg is None:
            path.unlink(missing_ok=True)
        else:
            write_text(path, svg)
            images[name] = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"confusion": _confusion, "marked": _marked, "name_parts": _name_parts}
    page = environment.get_template("report.html.jinja").render(
        view=view, images=images, full_shade=FULL_SHADE, RELATION=RELATION, **view.results
    )
    write_text(folder / "report.html", page)
    return folder / "report.html"


def _name_parts(name: str) -> list[str]:
    """Where a heading such as SDPTreeDepth may break."""
    return re.split(r"(?<=\w)(?=[A-Z][a-z])", name)


def _confusion(classes: list[str], matrix: list[list[int]]) -> dict[str, Any]:
    """The commonest classes, each with its size, and its counts as shares of that size."""
    commonest = sorted(range(len(classes)), key=lambda index: -sum(matrix[index]))
    shown = sorted(commonest[:_CLASSES_SHOWN])
    rows = [
        (classes[i], [(matrix[i][j], matrix[i][j] / max(sum(matrix[i]), 1)) for j in shown])
        for i in shown
    ]
    return {"rows": rows, "hidden": len(classes) - len(shown)}


def _marked(mistake: dict[str, Any]) -> list[tuple[str, str]]:
    """Runs of words, each with the roles that it plays."""

    def roles(index: int) -> str:
        return " ".join(role for role in ("head", "tail") if index in range(*mistake[role]))

    runs = groupby(range(len(mistake["words"])), key=roles)
    return [(role, " ".join(mistake["words"][index] for index in run)) for role, run in runs]
