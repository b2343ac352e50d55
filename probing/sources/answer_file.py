"""`answers:FILE`: a model that was run elsewhere, known by its answers."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probing.results import questions
from probing.sources.answer_formats import Line, read_answers
from probing.sources.label_names import LabelNames, labels_of, read_names
from probing.sources.model import Answers
from probing.sources.options import SourceOptions
from probing.sources.source import Source, content_key
from relex.corpus import Example
from relex.edits.relations import inverses
from relex.errors import RelexError, brief, located
from relex.files import value_hash
from relex.text.markers import Markers, respaced, tagged

# Begins the id of every question that is no plain test sentence. Its content gives the rest.
_NEW = "q-"


def files_named(location: str) -> list[str]:
    """Several files stand between commas."""
    names = [location] if os.path.exists(location) else location.split(",")
    return [os.path.expanduser(name) for name in names if name]


def _content_id(example: Example) -> str:
    return _NEW + content_key(example, ["types"], with_fields=False)


class AnswerFile(Source):
    answers_directly = True
    keeps_answers = False
    may_vary = False
    likely_faults = "ids or an order that are not the test split's, or labels in another order"

    def __init__(self, location: str, options: SourceOptions) -> None:
        corpus, self.files = options.whole_corpus, files_named(location)
        self._markers = None if options.markers is None else Markers.parse(options.markers)
        self._spacing = options.spacing
        self._test = corpus.splits["test"]
        self._test_ids = _ids_in_questions(self._test)
        # Other sentences with the content of a test example are that example.
        pairs = list(zip(map(_content_id, self._test), self._test_ids, strict=True))
        self._by_content, self._own = dict(reversed(pairs)), set(pairs)
        self._known_ids = self._ids_in_answers(corpus.splits["dev"])
        outputs = read_names(options.labels) if options.labels else ()
        names = LabelNames({*labels_of(corpus), *filter(None, inverses(corpus).values())}, outputs)
        self._answers: dict[str, Line] = {}
        for path in map(Path, self.files):
            lines = read_answers(path, names, self._is_id)
            with located(path):
                self._add(_checked(lines, names), names)
        listed = {label for line in self._answers.values() for label in line.probabilities or ()}
        on_test = [self._answers.get(name) for name in self._test_ids]
        super().__init__(
            labels=sorted(names.labels | listed),
            fingerprint=value_hash(on_test),
        )
        if all(line and line.label == e.label for line, e in zip(on_test, self._test, strict=True)):
            self.notes = [
                "all its answers equal the gold labels. If the file holds those too, remove them, "
                'or name the column of answers "prediction"'
            ]

    def _ids_in_answers(self, dev: Sequence[Example]) -> dict[str, str]:
        """An id that a file may use -> that of its question. Dev's count, unless test has them."""
        uses = Counter(example.id for example in (*dev, *self._test))
        of_dev = {e.id: self.question_key(e) for e in dev if uses[e.id] == 1}
        return of_dev | {name: name for name in self._test_ids}

    def _is_id(self, name: str) -> bool:
        return name in self._known_ids or name.startswith(_NEW)

    def _add(self, lines: list[Line], names: LabelNames) -> None:
        has_ids = 2 * sum(line.id is not None for line in lines) > len(lines)
        keyed = self._by_id(lines, names) if has_ids else self._in_test_order(lines, names)
        for key, line in keyed:
            earlier = self._answers.setdefault(key, line)
            if not names.knows(earlier.label):  # a failure, which a later answer mends
                self._answers[key] = line
            elif line.label != earlier.label and names.knows(line.label) and line.id == earlier.id:
                raise RelexError(
                    f"the id {brief(key)} has two answers, {earlier.label} and {line.label}."
                )

    def _by_id(self, lines: list[Line], names: LabelNames) -> list[tuple[str, Line]]:
        keyed, unknown = [], []
        for line in lines:
            name = line.id or ""
            if self._is_id(name):
                keyed.append((self._known_ids.get(name, name), line))
            elif names.knows(line.label):  # otherwise it is a title
                unknown.append(name)
        if unknown:
            raise RelexError(
                f"{len(unknown):,} of its {len(lines):,} answers have an id that the corpus's "
                f"test and dev splits lack, such as {brief(unknown[0])}. The test ids begin "
                f"{brief(self._test_ids[:2], 90)}. Use those, or leave the ids out and keep test's "
                "order. If a column of your test file has these ids, prepare it again with "
                "--fields id=COLUMN."
            )
        return keyed

    def _in_test_order(self, lines: list[Line], names: LabelNames) -> list[tuple[str, Line]]:
        titles = next(at for at, line in enumerate(lines) if names.knows(line.label))
        extra = len(lines) - len(self._test)
        if not 0 <= extra <= titles:
            raise RelexError(
                f"it has {len(lines) - titles:,} answers without ids, and the test split has "
                f"{len(self._test):,} examples. Give one for each, in order, or give their ids."
            )
        pairs = zip(self._test_ids, lines[extra:], strict=True)
        return [(name, line._replace(id=name)) for name, line in pairs]

    def question_key(self, example: Example) -> str:
        """Its id in questions.jsonl."""
        content = _content_id(example)
        if (content, example.id) in self._own:
            return example.id
        return self._by_content.get(content, content)

    def answer(self, examples: Sequence[Example]) -> Iterator[tuple[Sequence[int], Answers]]:
        """For those that it has."""
        for row, example in enumerate(examples):
            if line := self._answers.get(self.question_key(example)):
                given, labels = line.probabilities, self.labels or ()
                chances = np.array([[given.get(each, 0) for each in labels]]) if given else None
                yield [row], Answers([line.label], chances)

    def before_an_audit(self, count: int) -> str | None:
        size = len(self._answers)
        return f"it has {size:,} answers. If more are needed, {questions.FILE} will ask for them."

    def line(self, example: Example) -> dict[str, Any]:
        """Of questions.jsonl."""
        shown = respaced(example, self._spacing)
        line = {
            "id": self.question_key(example),
            "text": self._markers.mark(shown).text if self._markers else tagged(shown),
            "tokens": list(example.tokens),
            "head": list(example.head),
            "tail": list(example.tail),
        }
        types = {"head_type": example.head_type, "tail_type": example.tail_type}
        return line | {name: kind for name, kind in types.items() if kind is not None}


def _ids_in_questions(test: Sequence[Example]) -> list[str]:
    """The corpus's own, but for those that two examples share."""
    uses = Counter(example.id for example in test)
    return [e.id if uses[e.id] == 1 else f"{_NEW}test-{row}" for row, e in enumerate(test)]


def _checked(lines: list[Line], names: LabelNames) -> list[Line]:
    if not names.labels:
        raise RelexError("its labels are not known. Give the corpus with --data, or --labels FILE.")
    if not any(names.knows(line.label) for line in lines):
        found = f"such as {brief(lines[0].label)}" if lines else "and needs a label for each id"
        raise RelexError(
            f"it has no answer that is a label of the corpus, {found}. The labels are "
            f"{brief(sorted(names.labels), 150)}. For numbers, give their names with --labels "
            'FILE. A table needs a first row that names its columns "id" and "prediction".'
        )
    return lines
