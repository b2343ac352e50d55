"""Did training put it there? The same probes, on the model before its first step."""

from collections.abc import Iterator

from probing.analyses.registry import register_analysis
from probing.analyses.subject import Finding, Subject
from probing.results.metrics import GAIN, UNTRAINED_ACCURACY


@register_analysis("untrained", needs=["encode", "untrained"], metrics=[UNTRAINED_ACCURACY, GAIN])
def analyse(subject: Subject) -> Iterator[Finding]:
    control = Subject(subject.context, raw=subject.untrained() if subject.untrained else {})
    for task in control.probes:
        before = control.accuracy(task)
        yield subject.finding(task, UNTRAINED_ACCURACY, before)
        yield subject.finding(task, GAIN, subject.accuracy(task) - before)
