"""report.html: one file, with nothing to fetch."""

import base64
import hashlib
import logging
import re
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import jinja2

from probing.report import paper
from probing.report.browser import packed
from probing.report.figures import draw_figures
from probing.report.findings import findings
from probing.report.study_tables import study_tables
from probing.report.summary import reliance, summary, worries
from probing.report.tables import latex_table, markdown_table
from probing.report.view import FULL_SHADE, View
from probing.results import RELATION, ResultSet, files, metrics
from probing.results.records import Sentence
from probing.results.sentences import Sentences
from relex.files import PathLike, write_text

logger = logging.getLogger(__name__)

# What a report takes of its folder.
OUTPUTS = ("report.html", "table.md", "table.tex", "figures")
_CLASSES_SHOWN = 12


def write_report(folder: PathLike) -> Path:
    """Draw the page, tables and figures from `folder`/results.json, and return the page's path."""
    folder = Path(folder)
    results = files.read(folder / files.RESULTS_FILE, with_tables=False)
    results.sentences = Sentences.read(folder)
    return draw(results, folder)


def draw(results: ResultSet, folder: Path) -> Path:
    view = View(results)
    write_text(folder / "table.md", markdown_table(view))
    write_text(folder / "table.tex", latex_table(view))
    images = {}
    for name, svg in draw_figures(view).items():
        path = folder / "figures" / f"{name}.svg"
        if svg is None:
            path.unlink(missing_ok=True)
        else:
            write_text(path, svg)
            images[name] = as_address(svg)
    latex = paper.paper_files(view)
    _write_latex(latex, folder / paper.FOLDER)
    script = Path(__file__).with_name("browser.js").read_text(encoding="utf-8")
    page = (templates().get_template("report.html.jinja")).render(
        view=view,
        results=results,
        images=images,
        findings=findings(view),
        study_tables=list(study_tables(results)),
        latex=latex,
        browser=packed(results.sentences, view.models),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(folder / "report.html", page)
    return folder / "report.html"


def _write_latex(texts: dict[str, str], folder: Path) -> None:
    """A file that the user wrote, or took over by removing its first line, stays."""
    mine = paper.HEADER.encode()
    present = [path for path in folder.glob("*") if path.suffix in (".tex", ".bib")]
    theirs = {path.name for path in present if not path.read_bytes().startswith(mine)}
    for path in present:
        if path.name not in theirs | texts.keys():
            path.unlink()
    for name, text in texts.items():
        if name in theirs:
            logger.warning("Kept your own %s. The report has relex's.", folder / name)
        else:
            write_text(folder / name, text)


def as_address(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"confusion": _confusion, "marked": _marked, "name_parts": _name_parts}
    environment.globals |= {"summary": summary, "worries": worries, "reliance": reliance}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals |= {"metrics": metrics, "RELATION": RELATION, "FULL_SHADE": FULL_SHADE}
    return environment


def _name_parts(name: str) -> list[str]:
    """Where a heading such as SDPTreeDepth may break."""
    return re.split(r"(?<=\w)(?=[A-Z][a-z])", name)


class _Confusion(NamedTuple):
    # Each class, with its counts, each beside its share of the class.
    rows: list[tuple[str, list[tuple[int, float]]]]
    hidden: int


def _confusion(classes: list[str], matrix: list[list[int]]) -> _Confusion:
    """Of the commonest classes."""
    commonest = sorted(range(len(classes)), key=lambda index: -sum(matrix[index]))
    shown = sorted(commonest[:_CLASSES_SHOWN])
    rows = [
        (classes[i], [(matrix[i][j], matrix[i][j] / max(sum(matrix[i]), 1)) for j in shown])
        for i in shown
    ]
    return _Confusion(rows, len(classes) - len(shown))


def _marked(sentence: Sentence) -> list[tuple[str, str]]:
    """Runs of words, each with the roles that it plays."""
    spans = {"head": range(*sentence.head), "tail": range(*sentence.tail)}

    def roles(index: int) -> str:
        return " ".join(role for role, span in spans.items() if index in span)

    runs = groupby(range(len(sentence.words)), key=roles)
    return [(role, " ".join(sentence.words[index] for index in run)) for role, run in runs]
