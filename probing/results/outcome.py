"""An analysis returns its findings, notes and tables as an `Outcome`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from probing.results.intervals import Estimate
from probing.results.metrics import Metric
from probing.results.records import Confusion, Curves, EditRecord, Flip, Note, Sample, TriggerRecord
from probing.results.shown_sentences import MistakenSentence

if TYPE_CHECKING:
    from pandas import DataFrame


class Finding(NamedTuple):
    task: str
    metric: Metric
    estimate: Estimate
    versus: str | None = None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    findings: tuple[Finding, ...] = ()
    notes: tuple[Note, ...] = ()
    # kind -> a table with a row for each example
    tables: Mapping[str, "DataFrame"] = field(default_factory=dict)
    edits: Mapping[str, EditRecord] = field(default_factory=dict)
    flips: tuple[Flip, ...] = ()
    # task -> how much of test the budget allowed, where that was not all
    samples: Mapping[str, Sample] = field(default_factory=dict)
    confusions: tuple[Confusion, ...] = ()
    curves: Curves | None = None
    triggers: tuple[TriggerRecord, ...] = ()
    # name -> the rows of test that are in it
    hard_slices: Mapping[str, list[int]] = field(default_factory=dict)
    # The sentences in which extraction from raw text went wrong.
    mistakes: tuple[MistakenSentence, ...] = ()
    borrowed_finder: str | None = None

    @classmethod
    def of(cls, parts: Iterable["Finding | Note | Outcome"]) -> "Outcome":
        listed = list(parts)
        own = cls(
            findings=tuple(part for part in listed if isinstance(part, Finding)),
            notes=tuple(part for part in listed if isinstance(part, Note)),
        )
        outcomes = [*(part for part in listed if isinstance(part, Outcome)), own]
        return cls(
            findings=tuple(finding for each in outcomes for finding in each.findings),
            notes=tuple(dict.fromkeys(note for each in outcomes for note in each.notes)),
            tables={kind: table for each in outcomes for kind, table in each.tables.items()},
            edits={name: edit for each in outcomes for name, edit in each.edits.items()},
            flips=tuple(flip for each in outcomes for flip in each.flips),
            samples={task: size for each in outcomes for task, size in each.samples.items()},
            confusions=tuple(confusion for each in outcomes for confusion in each.confusions),
            curves=next((each.curves for each in outcomes if each.curves), None),
            triggers=tuple(trigger for each in outcomes for trigger in each.triggers),
            hard_slices={n: rows for each in outcomes for n, rows in each.hard_slices.items()},
            mistakes=tuple(mistake for each in outcomes for mistake in each.mistakes),
            borrowed_finder=next(filter(None, (each.borrowed_finder for each in outcomes)), None),
        )

    def about(self, task: str) -> "Outcome":
        return Outcome(
            findings=tuple(finding for finding in self.findings if finding.task == task),
            notes=tuple(note for note in self.notes if note.task == task),
        )
