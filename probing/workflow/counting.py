"""How many sentences a source will be asked, said before the first one is."""

from typing import NamedTuple

from probing.analyses.subject import Subject
from relex.progress import say


class Count(NamedTuple):
    # analysis -> the most sentences that it needs, beyond those of the analyses before it
    by_analysis: dict[str, int]
    # Of those, the ones whose answers an earlier command stored.
    stored: int
    # Of the stored answers, those that are no label.
    stored_failures: int

    @classmethod
    def of(cls, subject: Subject) -> "Count":
        asker, by_analysis = subject.asker, {}
        seen: set[str] = set()
        for name, requests in subject.context.plan.granted.items():
            before, reserved = len(seen), 0
            for request in requests:
                if request.is_for(subject.model):
                    seen.update(asker.key_of(each, request.repeat) for each in request.questions)
                    reserved += request.reserved
            if size := len(seen) - before + reserved:
                by_analysis[name] = size
        stored = asker.stored_answers(seen)
        return cls(by_analysis, len(stored), sum(not asker.is_label(each) for each in stored))

    @property
    def total(self) -> int:
        return sum(self.by_analysis.values())

    def __str__(self) -> str:
        return describe(self.by_analysis)


def describe(by_analysis: dict[str, int]) -> str:
    parts = ", ".join(f"{size:,} for {name}" for name, size in by_analysis.items())
    total = sum(by_analysis.values())
    return f"at most {total:,} sentence{'s' * (total != 1)} ({parts})"


def announce(subject: Subject, count: Count) -> None:
    say(f"{subject.name}: the audit needs answers to {count}.")
    if count.stored:
        say(f"{subject.name}: {count.stored:,} of them are stored in {subject.asker.place}.")
    if count.stored_failures:
        say(
            f"{subject.name}: {count.stored_failures:,} of the stored answers are not labels, and "
            "are not asked again. If you have repaired the model, delete that file."
        )
    if notice := subject.model.before_an_audit(count.total - count.stored):
        say(f"{subject.name}: {notice}")
