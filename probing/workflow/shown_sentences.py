"""Choosing the sentences that a report shows."""

from collections.abc import Sequence
from random import Random

from probing.results import ResultSet
from probing.results.records import TableKey
from probing.results.sentences import Case, EditedCase, Sentences, Suspect
from probing.results.tables import EDITS, PREDICTIONS, SUSPECTS
from relex.corpus import Example
from relex.text.markers import tagged

MOST_CASES = 3000
MOST_OF_AN_EDIT = 300
MOST_SUSPECTS = 100


def _case(example: Example) -> Case:
    text = tagged(example)
    return Case(id=example.id, text=text, relation=str(example.label))


def sample_of(results: ResultSet, name: str, test: Sequence[Example]) -> Sentences:
    """From the tables of one model. The same seed picks the same sentences for every model."""
    rows = Random(results.settings.seed).sample(range(len(test)), min(len(test), MOST_CASES))
    cases = [_case(test[row]) for row in rows]
    found = Sentences(cases=cases, answers={name: {}}, after={name: {}})
    place = {row: at for at, row in enumerate(rows)}
    found.groups = {
        g: sorted(place[r] for r in held if r in place) for g, held in results.hard_slices.items()
    }
    layer = results.sources[name].headline_layer
    if (suspects := results.tables.get(TableKey(SUSPECTS, name, layer))) is not None:
        found.suspects[name] = [
            Suspect(row=line.row, case=_case(test[line.row]), suggested=line.suggested)
            for line in suspects.head(MOST_SUSPECTS).itertuples()
        ]
    predictions = results.tables[TableKey(PREDICTIONS, name, layer)]
    for task, part in predictions.groupby("task", observed=True, sort=False):
        gold, answers = (
            dict(zip(part["row"], map(str, part[column]), strict=True))
            for column in ("gold", "predicted")
        )
        found.gold[task] = [gold.get(row) for row in rows]
        found.answers[name][task] = [answers.get(row) for row in rows]
    edits = results.tables.get(TableKey(EDITS, name, layer))
    if edits is None:
        return found
    once = edits[edits["variant"] == "edit"].drop_duplicates(["edit", "row"])
    for edit, part in once.groupby("edit", observed=True, sort=False):
        by_row = {line.row: line for line in part.itertuples()}
        lines = [(at, by_row[row]) for at, row in enumerate(rows) if row in by_row]
        lines = lines[:MOST_OF_AN_EDIT]
        found.edited[edit] = [
            EditedCase(
                at=at, text=line.text, expected=line.expected, donor=line.donor_label or None
            )
            for at, line in lines
        ]
        found.after[name][edit] = [line.after for _, line in lines]
    return found
