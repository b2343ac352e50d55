"""The one door to a model. Every question passes here, and none is asked twice."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from probing.sources.model import NO_ANSWER, Answers
from probing.sources.source import Source
from probing.store import keys
from probing.store.answers import Answer, AnswerStore
from relex.corpus import Example
from relex.errors import RelexError
from relex.progress import Work


class OverBudget(RelexError):
    """These questions would pass --budget, so none of them was asked."""


class Asker:
    """Removes repeats, reuses stored answers, stores each new one as it arrives, and counts."""

    def __init__(
        self,
        name: str,
        source: Source,
        corpus_labels: Collection[str],
        budget: int | None = None,
        *,
        stores: bool = True,
        is_quiet: bool = False,
    ) -> None:
        self._is_quiet = is_quiet
        self._name, self._source, self._budget = name, source, budget
        self._labels = {*corpus_labels, *(source.labels or ())}
        self._store = AnswerStore(keys.of_answers(source) if stores else None)
        self._known = self._store.read()
        # All that this command has needed, whether it was stored or not.
        self._needed: set[str] = set()
        # Every answer that was handed out, in order.
        self.history: list[str] = []
        # The questions that a file of answers lacks, in the order in which they came.
        self.unanswered: dict[str, Example] = {}

    @property
    def place(self) -> str:
        """Where its answers are stored."""
        return str(self._store.path)

    @property
    def knows_labels(self) -> bool:
        return bool(self._labels)

    def is_label(self, answer: str) -> bool:
        """Of the corpus or of the model. Anything else is a failure to answer."""
        return answer in self._labels

    def key_of(self, example: Example, repeat: int = 0) -> str:
        key = self._source.question_key(example)
        return f"{key}/{repeat}" if repeat else key

    def stored_answers(self, question_keys: Iterable[str]) -> list[str]:
        return [self._known[key].label for key in question_keys if key in self._known]

    def ask(self, examples: Sequence[Example], repeat: int = 0) -> Answers:
        """With a number as `repeat`, the model answers again what it has answered before."""
        wanted = [self.key_of(example, repeat) for example in examples]
        if self._budget is not None and len(self._needed.union(wanted)) > self._budget:
            raise OverBudget(f"its questions would pass the budget of {self._budget:,}")
        new: dict[str, Example] = {}
        for key, example in zip(wanted, examples, strict=True):
            if key not in self._known:
                new.setdefault(key, example)
        if new:
            self._ask_the_model(list(new), list(new.values()))
        self._needed.update(wanted)
        answers = [self._known[key] for key in wanted]
        self.history += [each.label for each in answers]
        return self._joined(answers)

    def tell(self, examples: Sequence[Example], answers: Answers) -> None:
        """Answers that follow from vectors which are at hand."""
        wanted = list(map(self.key_of, examples))
        self._known.update(zip(wanted, _split(answers), strict=True))
        self._needed.update(wanted)

    def _ask_the_model(self, question_keys: list[str], examples: list[Example]) -> None:
        lengths = [len(each.tokens) for each in examples]
        with Work(self._name, "answering", lengths, self._is_quiet) as work:
            for rows, answers in self._source.answer(examples):
                arrived = dict(
                    zip((question_keys[row] for row in rows), _split(answers), strict=True)
                )
                self._known |= arrived
                self._store.add({key: a for key, a in arrived.items() if self._is_final(a)})
                work.done(rows)
        for key, example in zip(question_keys, examples, strict=True):
            if key not in self._known:
                self._known[key] = Answer(NO_ANSWER)
                self.unanswered[key] = example

    def _is_final(self, answer: Answer) -> bool:
        """A function's "ERROR 429" deserves another try, in the next command."""
        return self.is_label(answer.label) or self._source.is_final_failure(answer.label)

    def _joined(self, answers: Sequence[Answer]) -> Answers:
        """Where the model gives probabilities, a failure has NaN in their place."""
        labels = [each.label for each in answers]
        given = [each.probabilities for each in answers if self.is_label(each.label)]
        if not given or any(row is None for row in given):
            return Answers(labels, None)
        nothing = np.full(len(self._source.labels or ()), np.nan)
        rows = [nothing if each.probabilities is None else each.probabilities for each in answers]
        return Answers(labels, np.array(rows))


def _split(answers: Answers) -> list[Answer]:
    if answers.probabilities is None:
        return list(map(Answer, answers.labels))
    return list(map(Answer, answers.labels, answers.probabilities.astype(float)))
