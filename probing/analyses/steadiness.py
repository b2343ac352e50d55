"""Does the model agree with itself? A few test sentences are asked again, under other ids."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from probing.analyses.planning import Plan, Planner, Request
from probing.results.records import Note
from probing.sources.model import Answers
from probing.store.asking import Asker
from relex.edits.drawing import derived

NAME = "asking twice"
_SENTENCES = 20
# With a larger share of other answers, an edit's effect cannot be told from asking again.
_TOO_MANY = 1 / 3


def _streams(plan: Plan) -> Iterator[Iterable[Request]]:
    """Positives first, since a model that is at a loss tends to give the negative label."""
    test, negative = plan.corpus.splits["test"], plan.corpus.info.negative_label
    rows = sorted(plan.orders[1], key=lambda row: test[row].label == negative)[:_SENTENCES]
    yield [
        Request(
            max(rank, plan.test_turns[row]),
            (derived(test[row], test[row], "again"),),
            test[row],
            repeat=1,
            is_for=lambda source: source.may_vary,
        )
        for rank, row in enumerate(sorted(rows, key=plan.test_turns.__getitem__))
    ]


PLANNER = Planner(_streams)


class Steadiness(NamedTuple):
    asked: int = 0
    changed: int = 0

    @classmethod
    def of(cls, plan: Plan, asker: Asker) -> "Steadiness":
        requests = plan.granted[NAME]
        first = asker.ask([request.item for request in requests])
        second = asker.ask([request.questions[0] for request in requests], repeat=1)
        return cls.between(first, second, asker)

    @classmethod
    def between(cls, first: Answers, second: Answers, asker: Asker) -> "Steadiness":
        pairs = zip(first.labels, second.labels, strict=True)
        answered = [pair for pair in pairs if all(map(asker.is_label, pair))]
        return cls(len(answered), sum(one != other for one, other in answered))

    @property
    def refusal(self) -> str | None:
        """Why it cannot be judged by new sentences, if it cannot."""
        return (
            "it disagrees with itself too often" if self.changed > _TOO_MANY * self.asked else None
        )

    def notes(self) -> Iterator[Note]:
        if self.changed:
            yield Note.doubt(
                f"it gave another answer to {self.changed} of {self.asked} sentences that it was "
                "asked twice, so a changed answer may be chance. Turn off sampling and dropout. "
                "If it looks its answers up by id, give them as answers:FILE"
            )
