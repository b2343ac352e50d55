"""Did training put it there? The same probes, on the model before its first step."""

from collections.abc import Iterator

from probing.analyses.subject import Finding, Subject


def analyse(subject: Subject) -> Iterator[Finding]:
    context, vectors = subject.context, subject.untrained()
    if vectors is None:
        subject.notes.append("no untrained control: this source has no model to rebuild")
        return
    control = Subject(context, vectors)
    for task in context.targets:
        before = control.accuracy(task)
        yield context.finding(task, "untrained_accuracy", before)
        yield context.finding(task, "gain", subject.accuracy(task) - before)
