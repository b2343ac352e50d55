"""Choosing the sentences that a report shows."""

from collections.abc import Sequence
from random import Random

from probing.results import ResultSet
from probing.results.records import TableKey
from probing.results.sentences import Case, EditedCase, Sentences
from probing.results.tables import EDITS, PREDICTIONS
from relex.corpus import Example
from relex.corpus.formats.text import tagged

MOST_CASES = 3000
MOST_OF_AN_EDIT = 300


def sample_of(results: ResultSet, name: str, test: Sequence[Example]) -> Sentences:
    """From the tables of one model. The same seed picks the same sentences for every model."""
    rows = Random(results.settings.seed).sample(range(len(test)), min(len(test), MOST_CASES))
    cases = [
        Case(id=e.id, text=tagged(e.words, e.head, e.tail), relation=str(e.label))
        for e in (test[row] for row in rows)
    ]
    found = Sentences(cases=cases, answers={name: {}}, after={name: {}})
    layer = results.sources[name].headline_layer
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
            EditedCase(at=at, text=line.text, expected=line.expected) for at, line in lines
        ]
        found.after[name][edit] = [line.after for _, line in lines]
    return found
