"""Each step's outcome stays in the output folder, so that a rerun computes only what is new."""

import copy
import functools
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict

from probing.analyses import ANALYSES
from probing.analyses.context import Context
from probing.analyses.subject import Finding, Subject
from probing.probes.linear import ProbeResult
from probing.results import tables
from probing.results.records import EditRecord, Flip
from probing.sources.model import Answers
from relex.edits import EDITS
from relex.files import file_hash, value_hash, write_text

# What an analysis's findings depend on. Any other depends on all the tasks together.
_TASK_BY_TASK = ("untrained", "erasure", "mdl", "selectivity")
_ON_NO_TASK = ("edits", "slices")

R = TypeVar("R", bound=BaseModel)


class _Answers(BaseModel):
    labels: list[str]
    probabilities: list[list[float]] | None


class _Probe(BaseModel):
    accuracy: float
    dev_accuracy: float
    l2: float | None
    l2_at_edge: bool
    converged: bool
    predicted: list[int]


class _Outcome(BaseModel):
    """An analysis's findings, and what it left on the subject."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    findings: list[Finding] = []
    notes: list[str] = []
    untestable: dict[str, str] = {}
    edits: dict[str, EditRecord] = {}
    flips: list[Flip] = []
    tables: list[str] = []


@functools.cache
def code_hash() -> str:
    """The version number stays the same from one commit to the next."""
    root = Path(__file__).parents[2]
    files = sorted(file for name in ("probing", "relex") for file in (root / name).rglob("*.py"))
    return value_hash(list(map(file_hash, files)))


def keep_only(folder: Path, keys: Collection[str]) -> None:
    for path in folder.glob("*"):
        if path.name not in keys:
            shutil.rmtree(path, ignore_errors=True)


class Kept:
    """The steps of one source at one layer. Without a folder, each is simply computed."""

    def __init__(self, subject: Subject, folder: Path | None) -> None:
        self._subject, self._folder, self._context = subject, folder, subject.context

    def restore_answers(self) -> None:
        if self._folder is None or not self._subject.has("answers"):
            return
        if stored := self._read("answers", _Answers):
            chances = None if stored.probabilities is None else np.array(stored.probabilities)
            self._subject.answers = Answers(stored.labels, chances)
        else:
            labels, chances = self._subject.answers
            listed = None if chances is None else chances.tolist()
            self._write("answers", _Answers(labels=labels, probabilities=listed))

    def restore_probes(self) -> None:
        if not self._subject.raw:
            return
        targets = self._context.targets
        keys = {task: self._key("probe", [task]) for task in targets}
        found = {}
        for task, key in keys.items():
            if stored := self._read(key, _Probe):
                fields: dict[str, Any] = dict(stored) | {"predicted": np.array(stored.predicted)}
                found[task] = ProbeResult(classes=targets[task].classes, **fields)
        fresh = self._subject.fit({task: targets[task] for task in targets if task not in found})
        for task, result in fresh.items():
            fields = vars(result) | {"predicted": result.predicted.tolist()}
            self._write(keys[task], _Probe.model_validate(fields))
        self._subject.probes = {task: (found | fresh)[task] for task in targets}

    def findings(self, name: str, analyse: Callable[[Subject], Iterable[Finding]]) -> list[Finding]:
        subject = self._subject
        if self._folder is None or not self._is_built_in(name):
            return list(analyse(subject))
        if name in _TASK_BY_TASK and self._context.targets:
            outcomes = self._by_task(name, analyse)
        else:
            outcomes = [self._whole(name, analyse)]
        for outcome in outcomes:
            subject.notes += [note for note in outcome.notes if note not in subject.notes]
            subject.untestable |= outcome.untestable
            subject.edits |= outcome.edits
            subject.flips += outcome.flips
        return [finding for outcome in outcomes for finding in outcome.findings]

    def _whole(self, name: str, analyse: Callable[[Subject], Iterable[Finding]]) -> _Outcome:
        key = self._key(name, [] if name in _ON_NO_TASK else list(self._context.targets))
        if outcome := self._read(key, _Outcome):
            for kind in outcome.tables:
                self._subject.tables[kind] = tables.read_table(self._path(key, kind), kind)
            return outcome
        blank = _blank(self._subject, self._context)
        findings = list(analyse(blank))
        for kind, table in blank.tables.items():
            rows = table.itertuples(index=False, name=None)
            tables.write_csv(self._path(key, kind), tables.COLUMNS[kind], rows)
        self._subject.tables |= blank.tables
        outcome = _Outcome(
            findings=findings,
            notes=blank.notes,
            untestable=blank.untestable,
            edits=blank.edits,
            flips=blank.flips,
            tables=list(blank.tables),
        )
        if not blank.lacked_a_file:
            self._write(key, outcome)
        return outcome

    def _by_task(
        self, name: str, analyse: Callable[[Subject], Iterable[Finding]]
    ) -> list[_Outcome]:
        keys = {task: self._key(name, [task]) for task in self._context.targets}
        found = {task: kept for task, key in keys.items() if (kept := self._read(key, _Outcome))}
        if new := [task for task in keys if task not in found]:
            narrowed = copy.copy(self._context)
            narrowed.targets = {task: self._context.targets[task] for task in new}
            blank = _blank(self._subject, narrowed)
            findings = list(analyse(blank))
            for task in new:
                found[task] = _Outcome(
                    findings=[each for each in findings if each.task == task],
                    notes=[note for note in blank.notes if f" {task}:" in note],
                )
                self._write(keys[task], found[task])
        return [found[task] for task in keys]

    def _is_built_in(self, name: str) -> bool:
        """The user's own analysis or edit may be another one by the next command."""
        edits = self._context.settings.edits if name == "edits" else ()
        owners = [ANALYSES.owner(name), *map(EDITS.owner, edits)]
        return all(owner is None or owner.startswith(("probing.", "relex.")) for owner in owners)

    def _key(self, step: str, tasks: Sequence[str]) -> str:
        labels = [(task, value_hash(self._context.labels[task])) for task in tasks]
        edits = self._context.settings.edits if step == "edits" else ()
        return f"{step}-{value_hash(labels, edits)}"

    def _path(self, key: str, table: str | None = None) -> Path:
        return Path(self._folder or "", f"{key}-{table}.csv" if table else f"{key}.json")

    def _read(self, key: str, kind: type[R]) -> R | None:
        if self._folder is None or not self._path(key).is_file():
            return None
        return kind.model_validate_json(self._path(key).read_bytes())

    def _write(self, key: str, record: BaseModel) -> None:
        if self._folder is not None:
            write_text(self._path(key), record.model_dump_json())


def _blank(subject: Subject, context: Context) -> Subject:
    """The same subject, with all that it has computed, but nothing left on it by an analysis."""
    blank = copy.copy(subject)
    blank.context, blank.notes, blank.flips = context, [], []
    blank.untestable, blank.edits, blank.tables = {}, {}, {}
    return blank
