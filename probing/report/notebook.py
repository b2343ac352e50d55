"""What a notebook shows of results: the findings and the heat map."""

from probing.report.figures import heat_map, render
from probing.report.findings import findings
from probing.report.page import as_address, templates
from probing.report.view import View
from probing.results import ResultSet


def notebook_view(results: ResultSet) -> str:
    view = View(results)
    svg = render(lambda figure: heat_map(figure, view))
    template = templates().get_template("notebook.html.jinja")
    return template.render(view=view, findings=findings(view), image=svg and as_address(svg))
