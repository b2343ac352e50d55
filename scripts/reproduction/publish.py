"""Add results.json files to docs/results.csv, then redraw the tables and figures from it."""

import argparse
from pathlib import Path

import figures
import measured
import tables

from probing.report.figures import render

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", nargs="*", type=Path, help="of `allennlp study` or `probe`")
measured.add(parser.parse_args().results)

rows, page = measured.read(), measured.DOCS / "results.md"
page.write_text(tables.filled(page.read_text(), rows))
for name, draw in {"controls": figures.controls, "equal-width": figures.equal_width}.items():
    svg = render(lambda figure, draw=draw: draw(figure, rows))
    (measured.DOCS / "images" / f"{name}.svg").write_text(svg)
