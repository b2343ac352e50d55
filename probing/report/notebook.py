"""What a notebook shows of results: the findings and the heat map."""

from probing.report.drawing import render
from probing.report.figures import heat_map
from probing.report.narrator import story
from probing.report.page import as_address, templates
from probing.report.view import View
from probing.results import ResultSet


def notebook_view(results: ResultSet) -> str:
    view = View(results)
    svg = render(lambda figure: heat_map(figure, view))
    template = templates().get_template("notebook.html.jinja")
    stories = {name: story(view, name) for name in view.models}
    return template.render(view=view, stories=stories, image=svg and as_address(svg))
