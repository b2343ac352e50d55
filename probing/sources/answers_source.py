"""`answers:FILE` opens the answers of a model that was run elsewhere."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probing.results import questions
from probing.sources.answer_checks import Parts
from probing.sources.answer_columns import Answer, AnswerColumns
from probing.sources.answer_joining import ROW_ORDER, Joiner
from probing.sources.answer_tables import PROBABILITIES, Table, TableReader, cell_text
from probing.sources.label_names import LabelNames, labels_of, read_names
from probing.sources.model import Answers
from probing.sources.prefixes import SourceOptions
from probing.sources.source import Source, content_key
from relex.corpus import Example
from relex.edits.inverse_labels import inverses
from relex.errors import RelexError, brief, located
from relex.files import value_hash
from relex.text.markers import Markers, respaced, tagged

# A question that is not a test sentence has an id of this prefix and a hash of its content.
_NEW = "q-"
_CONTENT_ID = re.compile(_NEW + "[0-9a-f]{24}")
_ROLES = ("id", "prediction", "ignore")


def files_named(location: str) -> list[str]:
    """Return the files that a location names. Commas separate several files."""
    names = [location] if os.path.exists(location) else location.split(",")
    return [os.path.expanduser(name) for name in names if name]


def open_source(location: str, options: SourceOptions) -> Source:
    return AnswerFile(location, options)


class AnswerFile(Source):
    answers_directly = True
    keeps_answers = False
    may_vary = False
    likely_faults = "ids or an order that are not the test split's, or labels in another order"

    def __init__(self, location: str, options: SourceOptions) -> None:
        corpus, self.files = options.whole_corpus, files_named(location)
        self._markers = None if options.markers is None else Markers.parse(options.markers)
        self._spacing = options.spacing
        test, dev = corpus.splits["test"], corpus.splits["dev"]
        test_ids = _ids_in_questions(test)
        # Other sentences with the content of a test example are that example.
        pairs = list(zip(map(_content_id, test), test_ids, strict=True))
        self._by_content, self._own = dict(reversed(pairs)), set(pairs)
        files = _Files(options, test_ids, self._markers)
        files.read(list(map(Path, self.files)))
        on_test = [files.on_examples.get(place) for place in range(len(test))]
        on_dev = [files.on_examples.get(len(test) + place) for place in range(len(dev))]
        self._answers = _by_key(list(map(self.question_key, dev)), on_dev) | files.on_questions
        self._answers |= _by_key(test_ids, on_test)
        self._settle_unlisted(options, has_dev=any(on_dev))
        self.notes = files.notes
        listed = {label for each in self._answers.values() for label in each.probabilities or ()}
        # Each side having names of its own looks like one label under two names.
        foreign, lacking = listed - files.names.labels, set(labels_of(corpus)) - listed
        if foreign and lacking:
            raise RelexError(
                f"{self.files[0]}: its probabilities are for {brief(sorted(foreign), 150)}, which "
                f"the corpus lacks, and not for {brief(sorted(lacking), 150)}. Rename them. If the "
                "model really has other labels, list them in a file, and give it with --labels."
            )
        fields = options.fields or {}
        super().__init__(
            labels=sorted(files.names.labels | listed),
            fingerprint=value_hash(on_test, sorted(fields.items()), options.unlisted),
        )

    def _settle_unlisted(self, options: SourceOptions, has_dev: bool) -> None:
        """Apply --unlisted, or ask for it if the file lists only relations and lacks test pairs.

        Dev is filled in only if the file lists a dev pair, since the model may not have been given
        dev.
        """
        splits, negative = options.whole_corpus.splits, options.corpus.info.negative_label
        on_test = [self._answers.get(self.question_key(e)) for e in options.corpus.splits["test"]]
        given = {answer.label for answer in on_test if answer}
        lists_only_relations = negative and given and negative not in given
        if options.unlisted == "negative":
            if negative is None:
                raise RelexError(
                    "--unlisted negative needs a label for no relation, and the corpus has none. "
                    "Prepare it with --negative-label."
                )
            asked = [*(splits["test"] if self.files else ()), *(splits["dev"] if has_dev else ())]
            for example in asked:
                self._answers.setdefault(self.question_key(example), Answer(negative))
        elif options.unlisted is None and lists_only_relations and None in on_test:
            raise RelexError(
                f"{self.files[0]}: it lists only relations, and lacks {on_test.count(None):,} of "
                f"the {len(on_test):,} test pairs. If the model answered {negative} for those, add "
                "--unlisted negative. If it was not asked about them, add --unlisted unanswered."
            )

    def question_key(self, example: Example) -> str:
        """Return the example's id in questions.jsonl."""
        content = _content_id(example)
        if (content, example.id) in self._own:
            return example.id
        return self._by_content.get(content, content)

    def answer(self, examples: Sequence[Example]) -> Iterator[tuple[Sequence[int], Answers]]:
        """Yield the answers that the files hold, and nothing for the other questions."""
        for row, example in enumerate(examples):
            if answer := self._answers.get(self.question_key(example)):
                given, labels = answer.probabilities, self.labels or ()
                chances = np.array([[given.get(each, 0) for each in labels]]) if given else None
                yield [row], Answers([answer.label], chances)

    def before_an_audit(self, count: int) -> str | None:
        size = len(self._answers)
        return f"it has {size:,} answers. If more are needed, {questions.FILE} will ask for them."

    def line(self, example: Example) -> dict[str, Any]:
        """Return the example's line in questions.jsonl."""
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


def _content_id(example: Example) -> str:
    return _NEW + content_key(example, ["types"], with_fields=False)


def _ids_in_questions(test: Sequence[Example]) -> list[str]:
    """Return the test examples' ids, with a new id wherever two examples share one."""
    uses = Counter(example.id for example in test)
    return [e.id if uses[e.id] == 1 else f"{_NEW}test-{row}" for row, e in enumerate(test)]


def _by_key(keys: Sequence[str], answers: Sequence[Answer | None]) -> dict[str, Answer]:
    return {key: answer for key, answer in zip(keys, answers, strict=True) if answer}


class _Files:
    """Gathers the answers of all the files of one source."""

    def __init__(
        self, options: SourceOptions, test_ids: Sequence[str], markers: Markers | None
    ) -> None:
        corpus, self._markers = options.whole_corpus, markers
        self._negative = corpus.info.negative_label
        self._fields = _checked_fields(options.fields or {})
        self._parts, self._origin = Parts(corpus), corpus.info.origin
        self._ids: dict[str, list[int]] = defaultdict(list)
        for place, example in enumerate(self._parts.examples):
            self._ids[cell_text(example.id)].append(place)
        self._ids |= {name: [at] for at, name in enumerate(test_ids) if name not in self._ids}
        labels = {*labels_of(corpus), *filter(None, inverses(corpus).values())}
        labels |= {label for each in self._parts.examples for label in each.further_labels}
        self.names = LabelNames(labels, read_names(options.labels) if options.labels else ())
        # The answers by their example's place in the corpus, and by the id of an edited sentence.
        self.on_examples: dict[int, Answer] = {}
        self.on_questions: dict[str, Answer] = {}
        self.notes: list[str] = []

    def read(self, paths: Sequence[Path]) -> None:
        """Read the files. A column that --fields names must be in at least one of them."""
        wanted = [column for columns in self._fields.values() for column in columns]
        reader, tables = TableReader(self.names, self._is_id, wanted), []
        for path in paths:
            with located(path):
                if not self.names.labels:
                    raise RelexError(
                        "its labels are not known. Give the corpus with --data, or --labels FILE."
                    )
                tables += [(path, table) for table in reader.read(path)]
        for role, columns in self._fields.items() if tables else ():
            for column in columns:
                is_special = (role, column) in (("id", ROW_ORDER), ("prediction", PROBABILITIES))
                if not (is_special or any(table.find(column) for _, table in tables)):
                    raise RelexError(
                        f"{paths[0]}: --fields names the column {column!r}, which it lacks. "
                        f"{tables[0][1].listing}"
                    )
        for path, table in tables:
            with located(path):
                self._add(table.without([table.find(c) or c for c in self._fields["ignore"]]))

    def _is_id(self, cell: str) -> bool:
        return cell in self._ids or bool(_CONTENT_ID.fullmatch(cell))

    def _named(self, table: Table, role: str, special: str) -> str | None:
        found = (table.find(c) or (c if c == special else None) for c in self._fields[role])
        return next(found, None)

    def _add(self, table: Table) -> None:
        id_column = self._named(table, "id", ROW_ORDER)
        questions: dict[int, str] = {}
        for column in table.columns:
            cells = dict(enumerate(table.texts(column)))
            if found := {row: cell for row, cell in cells.items() if _CONTENT_ID.fullmatch(cell)}:
                id_column, questions = column, found
        columns = AnswerColumns(
            table, self.names, self._named(table, "prediction", PROBABILITIES), id_column
        )
        joiner = Joiner(table, columns, self._parts, self._ids, self._origin)
        rows = [row for row in range(len(table)) if row not in questions]
        join = joiner.join(rows, id_column, self._markers)
        examples = {row: self._parts.examples[place] for row, place in join.places.items()}
        # An edited sentence has no gold label that the file could repeat.
        could_be_gold = not (questions or self._lists_some_relations(examples.values()))
        answers = columns.answers(examples, could_be_gold)
        for row, place in join.places.items():
            self._keep(self.on_examples, place, answers[row], examples[row].id)
        for row, name in questions.items():
            self._keep(self.on_questions, name, answers[row], name)
        self.notes += columns.notes
        if passed := joiner.passed_over(join):
            self.notes.append(
                f"{len(passed):,} of its answers are for examples that the corpus does not have, "
                f"and are passed over (the first is in {table.places[passed[0]]})"
            )

    def _lists_some_relations(self, examples: Collection[Example]) -> bool:
        """Tell whether the examples are all relations, but fewer than the test split has.

        A model that lists only what it finds may miss a relation. A list of gold relations cannot.
        """
        relations = sum(example.label != self._negative for example in self._parts.test)
        return len(examples) < relations and all(e.label != self._negative for e in examples)

    def _keep(self, kept: dict[Any, Answer], key: object, new: Answer | None, name: str) -> None:
        """Store an answer. A later answer replaces a failure, but never a label."""
        if new is None:
            return
        earlier = kept.setdefault(key, new)
        if not self.names.knows(earlier.label):
            kept[key] = new
        elif new.label != earlier.label and self.names.knows(new.label):
            raise RelexError(
                f"the id {brief(name)} has two answers, {earlier.label} and {new.label}."
            )


def _checked_fields(given: Mapping[str, str]) -> dict[str, list[str]]:
    """Map each role to its columns. Only `ignore` takes several, between commas."""
    fields: dict[str, list[str]] = {role: [] for role in _ROLES}
    for role, text in given.items():
        if role not in _ROLES:
            raise RelexError(f"--fields has no role {role!r}. Choose from {', '.join(_ROLES)}.")
        columns = str(text).split(",") if role == "ignore" else [str(text)]
        fields[role] = [column.strip() for column in columns]
    uses = Counter(column for columns in fields.values() for column in set(columns))
    if twice := [column for column, count in uses.items() if count > 1]:
        raise RelexError(f"--fields gives the column {twice[0]!r} two roles.")
    if [column.lower() for column in fields["id"]] == [ROW_ORDER]:
        fields["id"] = [ROW_ORDER]
    return fields
