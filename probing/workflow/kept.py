"""Running a source's probes and analyses, but only those that an earlier command has not kept."""

import copy
from collections.abc import Sequence

from probing.analyses.registry import Analysis, Keeping
from probing.analyses.subject import Subject
from probing.results.outcome import Outcome
from probing.store.steps import Steps
from relex.files import value_hash


def restore_probes(subject: Subject, steps: Steps) -> None:
    if not subject.raw:
        return
    targets = subject.context.targets
    keys = {task: _key("probe", subject, [task]) for task in targets}
    found = {t: kept for t in targets if (kept := steps.probe(keys[t], targets[t].classes))}
    fresh = subject.fit({task: targets[task] for task in targets if task not in found})
    for task, result in fresh.items():
        steps.keep_probe(keys[task], result)
    subject.probes = {task: (found | fresh)[task] for task in targets}


def outcome_of(name: str, analysis: Analysis, subject: Subject, steps: Steps) -> Outcome:
    keeping: Keeping | None = analysis.keeping
    inputs = keeping.inputs(subject) if keeping else None
    if keeping is None or inputs is None:
        return analysis.run(subject)
    tasks = list(subject.context.targets)
    if keeping.is_by_task and tasks:
        keys = {task: _key(name, subject, [task], inputs) for task in tasks}
        return _task_by_task(analysis, subject, steps, keys)
    key = _key(name, subject, tasks, inputs)
    if (outcome := steps.outcome(key)) is None:
        steps.keep_outcome(key, outcome := analysis.run(subject))
    return outcome


def _task_by_task(
    analysis: Analysis, subject: Subject, steps: Steps, keys: dict[str, str]
) -> Outcome:
    found = {task: kept for task, key in keys.items() if (kept := steps.outcome(key))}
    if new := [task for task in keys if task not in found]:
        narrowed = copy.copy(subject)
        narrowed.context = copy.copy(subject.context)
        narrowed.context.targets = {task: subject.context.targets[task] for task in new}
        outcome = analysis.run(narrowed)
        for task in new:
            found[task] = outcome.about(task)
            steps.keep_outcome(keys[task], found[task])
    return Outcome.of(found[task] for task in keys)


def _key(step: str, subject: Subject, tasks: Sequence[str], inputs: object = ()) -> str:
    labels = [(task, value_hash(subject.context.labels[task])) for task in tasks]
    return f"{step}-{value_hash(labels, inputs)}"
