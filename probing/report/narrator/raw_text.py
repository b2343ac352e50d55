"""Says how well a model reads raw text, and where the points that it loses go."""

from collections.abc import Iterator

from probing.report.narrator.overview import lead
from probing.report.narrator.wording import Statement, listed, with_range
from probing.report.view import DEV, View
from probing.results import Row, metrics
from probing.results.metrics import DOCUMENTS
from relex.extraction import scores

CAUSES = {
    scores.ENTITY_MISSED: "entities that it misses",
    scores.WRONG_EDGES: "entities with wrong edges",
    scores.WRONG_TYPE: "entities of a wrong type",
    scores.MISSED: "relations that it misses between the right entities",
    scores.INVENTED: "relations that it invents",
    scores.CONFUSED: "relations with a wrong label or direction",
    scores.ACROSS_SENTENCES: "relations across sentences",
}
_CAUSES_NAMED = 3


def lost_points(view: View, name: str) -> dict[str, Row]:
    """Return each cause that costs the model anything, the costliest first."""
    rows = {c: view.row(name, DOCUMENTS, metrics.STRICT_F1_LOST.at(c)) for c in CAUSES}
    costly = [(cause, row) for cause, row in rows.items() if row and row.value]
    return dict(sorted(costly, key=lambda each: -each[1].value))


def largest_loss(view: View) -> float:
    """Return the points of a full bar. All models share it, so that their bars can be compared."""
    rows = (row for name in view.models for row in lost_points(view, name).values())
    return max((row.value for row in rows), default=0)


def from_raw_text(view: View, name: str) -> Iterator[Statement]:
    kinds = (
        metrics.STRICT_PRECISION,
        metrics.STRICT_RECALL,
        metrics.BOUNDARY_F1,
        metrics.ENTITY_F1,
    )
    precision, recall, boundary, entity = (view.row(name, DOCUMENTS, each) for each in kinds)
    strict, source = view.row(name, DOCUMENTS), view.sources[name]
    if not (strict and precision and recall and boundary and entity):
        return
    finder = (
        f"With the entities of {source.borrowed_finder}, its" if source.borrowed_finder else "Its"
    )
    text = (
        f"{finder} strict F1 on test is {with_range(strict)}, with precision {precision.value:.1f} "
        f"and recall {recall.value:.1f}. By boundary it is {boundary.value:.1f}, and the entities' "
        f"F1 is {entity.value:.1f}."
    )
    if len(source.seeds) > 1:
        text += f" These are means of {len(source.seeds)} seeds."
    if (dev := view.row(name, DEV)) and source.finds_entities:
        text += f" On dev, its strict F1 is {dev.value:.1f}."
    yield Statement(text)
    yield from lead(view, name, DOCUMENTS)
    lost = list(lost_points(view, name).items())
    if parts := [f"{row.value:.1f} to {CAUSES[cause]}" for cause, row in lost[:_CAUSES_NAMED]]:
        text = f"Of the {100 - strict.value:.1f} points that it loses, it loses {listed(parts)}."
        yield Statement(text, view.link(name, DOCUMENTS))
