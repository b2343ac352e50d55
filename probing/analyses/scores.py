"""What every source gets, with no analysis: its probes' accuracies, and its relation score."""

from collections.abc import Iterator, Mapping

from probing.analyses.subject import Subject
from probing.probes.baselines import best_baseline
from probing.probes.linear import ProbeResult
from probing.results import metrics
from probing.results.metrics import RELATION
from probing.results.outcome import Finding
from probing.tasks.relation import relation


def accuracies(subject: Subject, probes: Mapping[str, ProbeResult]) -> Iterator[Finding]:
    context = subject.context
    for task, result in probes.items():
        gold = context.targets[task].codes["test"]
        balanced = context.test.balanced_accuracy(gold, result.predicted)
        yield subject.finding(task, metrics.ACCURACY, context.accuracy(task, result))
        yield subject.finding(task, metrics.BALANCED_ACCURACY, balanced)


def scores(subject: Subject) -> Iterator[Finding]:
    context = subject.context
    yield from accuracies(subject, subject.probes)
    for task in subject.probes:
        name = best_baseline(context.baselines, task, context.labels[task].task)
        gain = subject.accuracy(task) - context.accuracy(task, context.baselines[name][task])
        yield subject.finding(task, metrics.BASELINE_GAIN, gain, name)
        if context.labels[task].task.value is relation:
            probe = subject.probes[task]
            f1 = context.relation_score([probe.classes[at] for at in probe.predicted]).f1
            yield subject.finding(task, metrics.PROBE_F1, f1)
    if subject.has("answers"):
        score = context.relation_score(subject.answers.labels)
        yield subject.finding(RELATION, metrics.PRECISION, score.precision)
        yield subject.finding(RELATION, metrics.RECALL, score.recall)
        yield subject.finding(RELATION, metrics.F1, score.f1)
