"""Every question to a model passes through here, and only checks ask a question twice."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from probing.audit import keys
from probing.audit.stored_answers import SAMPLE, Answer, AnswerStore, ReplacementCheck
from probing.sources.model import NO_ANSWER, Answers
from probing.sources.source import Source
from relex.corpus import Example
from relex.errors import RelexError, brief
from relex.progress import Work, say


class OverBudget(RelexError):
    """These questions would exceed --budget, so none of them was asked."""


class Asker:
    """An asker removes repeats, checks and reuses stored answers, stores new ones, and counts."""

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
        # A stored failure may not be final now: a higher --max-tokens can mend a cut-off reply.
        self._known = {key: a for key, a in self._store.read().items() if self._is_final(a)}
        # Only the key of a model that relex runs proves that these are still its answers.
        self._inherited = set() if source.is_run_by_relex else set(self._known)
        self._unchecked = set(self._inherited)
        self._check = ReplacementCheck(name, self._ask_again, self._is_final)
        self._expected: dict[str, Example] = {}
        # All that this command has needed, whether it was stored or not.
        self._needed: set[str] = set()
        # Every answer that was handed out, in order.
        self.history: list[str] = []
        # The questions that a file of answers lacks, in the order in which they came.
        self.unanswered: dict[str, Example] = {}

    @property
    def place(self) -> str:
        """Return the path of the file that stores the model's answers."""
        return str(self._store.path)

    @property
    def knows_labels(self) -> bool:
        return bool(self._labels)

    def is_label(self, answer: str) -> bool:
        """Tell whether this is a label of the corpus or the model. Anything else is a failure."""
        return answer in self._labels

    def key_of(self, example: Example, repeat: int = 0) -> str:
        key = self._source.question_key(example)
        return f"{key}/{repeat}" if repeat else key

    def count_stored(self, question_keys: Collection[str]) -> int:
        return sum(key in self._known for key in question_keys)

    def count_calls(self, question_keys: Collection[str]) -> int:
        """Count the questions that are new, or that the check asks again in its first sample."""
        checked = min(SAMPLE, len(self._unchecked.intersection(question_keys)))
        return checked + len(question_keys) - self.count_stored(question_keys)

    def expect(self, questions: Mapping[str, Example]) -> None:
        """Learn the questions that will come, so that the check samples from all of them."""
        self._expected = dict(questions)

    def ask(self, examples: Sequence[Example], repeat: int = 0) -> Answers:
        """Return the model's answers. Each new value of `repeat` makes the model answer afresh."""
        wanted = [self.key_of(example, repeat) for example in examples]
        if self._budget is not None and len(self._needed.union(wanted)) > self._budget:
            raise OverBudget(f"its questions would pass the budget of {self._budget:,}")
        self._check_stored({} if repeat else dict(zip(wanted, examples, strict=True)))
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
        """Record answers that were computed from vectors, so that the model is not asked them."""
        wanted = list(map(self.key_of, examples))
        self._known.update(zip(wanted, _split(answers), strict=True))
        self._needed.update(wanted)
        self._inherited.difference_update(wanted)
        self._unchecked.difference_update(wanted)

    def _check_stored(self, wanted: Mapping[str, Example]) -> None:
        """Make sure that the stored answers are still this model's, before one is handed out."""
        coming, self._expected = {**self._expected, **wanted}, {}
        questions = {key: each for key, each in coming.items() if key in self._unchecked}
        if not questions or self._check.is_trusted:
            return
        if not self._check.checked:
            say(f"{self._name}: checking that it still gives its stored answers.")
        answers = self._check.run(questions, self._known)
        self._unchecked -= answers.keys()
        if self._check.is_replaced:
            self._start_again(answers)
        elif self._check.is_failing:
            failures = self._check.failures
            raise RelexError(
                f"it now fails on {len(failures)} of {self._check.checked} questions that it once "
                f"answered, as with {brief(failures[-1], 100)}. Repair it, and run the same "
                f"command again. To measure it as it is, delete its stored answers: {self.place}"
            )
        elif self._check.is_in_doubt:
            # These questions were too few to decide. The new answers are right in either case.
            self._known |= answers

    def _start_again(self, answers: Mapping[str, Answer]) -> None:
        own = {key: a for key, a in self._known.items() if key not in self._inherited}
        self._known = {**own, **answers}
        self._inherited, self._unchecked = set(), set()
        say(
            f"{self._name}: {self._check.differing} of {self._check.checked} answers differ from "
            "the stored ones, and not by chance. So the model has changed, and is asked anew."
        )
        if moved := self._store.set_aside():
            say(f"{self._name}: the earlier answers were moved to {moved}.")
        self._store.add({key: a for key, a in self._known.items() if self._is_final(a)})

    def _ask_again(self, examples: list[Example]) -> list[Answer]:
        found: dict[int, Answer] = {}
        for rows, answers in self._source.answer(examples):
            found.update(zip(rows, _split(answers), strict=True))
        return [found.get(row, Answer(NO_ANSWER)) for row in range(len(examples))]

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
        """Tell whether to store this answer. A failure such as "ERROR 429" deserves a later try."""
        return self.is_label(answer.label) or self._source.is_final_failure(answer.label)

    def _joined(self, answers: Sequence[Answer]) -> Answers:
        """Combine single answers. If the model gives probabilities, those of a failure are NaN."""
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
