"""Finds the columns of a file that hold its answers, probabilities and gold labels."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from probing.sources.answer_tables import PROBABILITIES, Table
from probing.sources.label_names import LabelNames
from relex.corpus import Example
from relex.corpus.formats.fields import plain_name, usual_names
from relex.errors import RelexError, brief, located

ID_NAMES = ("id", "example_id")
_PREDICTED = re.compile(r"(^|_)y?(preds?|predict(ed|ions?|s)?|hat|guess)\d*(_|$)")
_GOLD = re.compile(r"(^|_)(gold(en)?|true|truth|actual|expected|target|reference|gt)(_|$)")
_PROBABILITY = "(?:p|probs?|proba|probability|probabilities|scores?|conf|confidence)"
# As in prob_owns, P(owns) and owns_score.
_OF_A_LABEL = re.compile(
    rf"{_PROBABILITY}\((.+)\)|{_PROBABILITY}[\s_:.-]+(.+)|(.+?)[\s_:.-]+{_PROBABILITY}", re.I
)
# Probabilities that were rounded to two digits sum to 1 only this well.
_SUM_TOLERANCE = 0.1
# A column that is wrong this rarely may be the gold labels, from before a few were corrected.
_ERRORS_IN_A_COPY = 0.02
_NAME_THE_ANSWERS = "Name the one with the answers: --fields prediction=COLUMN."

Probabilities = dict[str, float]


class Answer(NamedTuple):
    """The label is whatever the model replied, so it may be empty or no label at all."""

    label: str
    probabilities: Probabilities | None = None


def is_named_as_prediction(column: str) -> bool:
    return bool(_PREDICTED.search(plain_name(column)))


def gold_labels(example: Example) -> set[str | None]:
    return {example.label, *example.further_labels}


class AnswerColumns:
    """Chooses the answers' column: first by name, and by the gold labels once rows are joined."""

    def __init__(self, table: Table, names: LabelNames, named: str | None, ids: str | None) -> None:
        """`named` and `ids` are the columns of the prediction and of the ids, where known."""
        self._table, self._names, self._ids = table, names, ids
        self.notes: list[str] = []
        self._labels = {column: self._labels_in(column) for column in table.columns}
        # For each column, the share of its filled cells that are labels.
        self._shares = {column: self._share_of_labels(column) for column in table.columns}
        self.of_probabilities: list[str] = []
        self._probabilities: Sequence[Probabilities | None] = [None] * len(table)
        self._read_probabilities(named)
        self._likeliest: list[str | None] = [
            max(each, key=each.__getitem__) if each else None for each in self._probabilities
        ]
        if named in (*self.of_probabilities, PROBABILITIES) and self.of_probabilities:
            named = PROBABILITIES
        predicted = [named] if named else self._named_as_predictions()
        self._is_named = bool(predicted)
        # The columns that may hold the answers, each with its answer for every row.
        self.candidates = self._distinct(predicted or self._unnamed_candidates())
        if not any(map(self.has_a_label, range(len(table)))):
            raise self._no_labels()

    def _labels_in(self, column: str) -> list[str | None]:
        cells = self._table.columns[column]
        return [None if c is None else self._names.spelled(str(c).strip()) for c in cells]

    def _share_of_labels(self, column: str) -> float:
        """Return the share of cells that are labels. Scores give 0, even if 1.0 is a label."""
        if (
            column == self._ids
            or plain_name(column) in ID_NAMES
            or self._table.holds_scores(column)
        ):
            return 0
        cells = list(filter(None, self._labels[column]))
        return sum(cell in self._names.labels for cell in cells) / max(len(cells), 1)

    def _named_as_predictions(self) -> list[str]:
        named = [each for each in self._labels if is_named_as_prediction(each)]
        named = [each for each in named if each not in self.of_probabilities]
        if with_labels := [each for each in named if self._shares[each]]:
            return with_labels
        # Their labels may be misspelled or numbered. Another column must not be scored instead.
        named = [each for each in named if not self._table.holds_scores(each)]
        return list(filter(self._may_overrule_probabilities, named))

    def _may_overrule_probabilities(self, column: str) -> bool:
        """Tell whether the column could hold labels, and does not just name the likeliest one."""
        if not self.of_probabilities:
            return True
        # Logits, dates and durations have such column names too.
        cells, most = set(self._table.texts(column)) - {""}, len(self._names.labels)
        if not 0 < len(cells) <= 2 * most or not any(_could_be_a_label(c, most) for c in cells):
            return False
        pairs = set(zip(self._labels[column], self._likeliest, strict=True))
        return any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True))

    def _unnamed_candidates(self) -> list[str]:
        shares = {
            column: share
            for column, share in self._shares.items()
            if not (self._is_named_as_gold(column) or column in self.of_probabilities)
        }
        found = [column for column in shares if self.holds_labels(column)]
        found += [PROBABILITIES] if self.of_probabilities else []
        return found or [column for column, share in shares.items() if share]

    def _is_named_as_gold(self, column: str) -> bool:
        return bool(_GOLD.search(plain_name(column))) and not is_named_as_prediction(column)

    def _distinct(self, columns: list[str]) -> dict[str, list[str | None]]:
        """Return each column's answers. Of several columns with the same answers, keep one."""
        found: dict[str, list[str | None]] = {}
        for column in columns:
            is_derived = column == PROBABILITIES and self.of_probabilities
            answers = self._likeliest if is_derived else self._labels[column]
            if is_derived and any(map(self._follows_probabilities, found.values())):
                self._is_named = self._is_named or len(found) == 1
            elif answers not in found.values():
                found[column] = answers
        return found

    def _follows_probabilities(self, labels: list[str | None]) -> bool:
        pairs = zip(labels, self._probabilities, strict=True)
        return all(each.get(label or "") == max(each.values()) for label, each in pairs if each)

    def _no_labels(self) -> RelexError:
        columns = list(self.candidates or self._labels)
        found = "it has no answer that is a label of the corpus"
        if not self.candidates and (gold := list(filter(self.holds_labels, columns))):
            found += f", except in {brief(gold[0])}, whose name says that it holds the gold labels"
        elif len(columns) == 1:
            cells = filter(None, (self._labels | self.candidates)[columns[0]][::-1])
            found += "".join(f", such as {brief(cell)}" for cell in islice(cells, 1))
        has_columns = len(self._labels) > 1 or (self._table.has_header and self._labels)
        advice = f" {self._table.listing} {_NAME_THE_ANSWERS}" if has_columns else ""
        return RelexError(
            f"{found}. The labels are {brief(sorted(self._names.labels), 150)}. For numbers, give "
            f"their names with --labels FILE.{advice}"
        )

    def has_a_label(self, row: int) -> bool:
        """Tell whether the row has a label. If not, it is a failed answer, a title or a total."""
        return any(labels[row] in self._names.labels for labels in self.candidates.values())

    def holds_labels(self, column: str) -> bool:
        return self._shares[column] > 0.5

    def cells(self, row: int) -> Hashable:
        """Return all that could be read as this row's answer."""
        labels = tuple(each[row] for each in self.candidates.values())
        return labels, tuple((self._probabilities[row] or {}).items())

    def possible_gold(self, test: Sequence[Example]) -> list[dict[str, list[str | None]]]:
        """Return groups of columns. In each group, one column must repeat the gold labels."""
        answer = next(iter(self.candidates)) if len(self.candidates) == 1 else None
        others = {
            column: labels
            for column, labels in self._labels.items()
            if self.holds_labels(column) and column != answer
            if not (is_named_as_prediction(column) or column in self.of_probabilities)
        }
        usual = (*usual_names("label"), "labels") if answer else ()
        named = [c for c in others if self._is_named_as_gold(c) or plain_name(c) in usual]
        if named:
            return [{column: others[column]} for column in named]
        # A column with each label as often as the test split has it is gold, in any order.
        gold = sorted(str(example.label) for example in test)
        alike = {c: cells for c, cells in others.items() if sorted(filter(None, cells)) == gold}
        return [alike] if alike else []

    def answers(self, examples: Mapping[int, Example], could_be_gold: bool) -> list[Answer | None]:
        """Choose the column, given the example of each joined row. None is a missing answer.

        `could_be_gold` is false if the rows themselves show that a model has chosen them.
        """
        left = list(self.candidates)
        allowed = _errors_in_a_copy(examples) if len(left) == 1 else 0
        gold = [
            column
            for column, labels in self.candidates.items()
            if sum(labels[row] not in gold_labels(e) for row, e in examples.items()) <= allowed
        ]
        is_sure = self._is_named or not could_be_gold or left == [PROBABILITIES]
        if not self._is_named and (len(left) > 1 or not is_sure):
            left = [column for column in left if column not in gold or column == PROBABILITIES]
        if len(left) != 1:
            both = " and ".join(map(brief, left))
            cause = f"its answers could be in {both}, which differ"
            if not left:
                cause = f"its column {brief(gold[0])} repeats the gold labels, or nearly so"
            raise RelexError(f"{cause}. {self._table.listing} {_NAME_THE_ANSWERS}")
        pairs = zip(self.candidates[left[0]], self._probabilities, strict=True)
        return [None if label is None else Answer(label, each) for label, each in pairs]

    def _read_probabilities(self, named: str | None) -> None:
        """Read the first set of columns that holds valid probabilities. Others may hold logits."""
        faults = []
        for columns, cells in self._possible_probabilities(named):
            try:
                self._probabilities = list(map(self._checked, cells, self._table.places))
            except RelexError as error:
                faults.append((columns, error))
            else:
                self.of_probabilities = columns
                return
        if faults:
            columns, fault = faults[0]
            others = [named] if named else filter(is_named_as_prediction, self._shares)
            if not any(self._shares.get(column) and column not in columns for column in others):
                advice = f" {self._table.listing} {_NAME_THE_ANSWERS}"
                raise RelexError(f"{fault}{advice if any(self._shares.values()) else ''}")
            self.notes.append(f"its probabilities are not read: {str(fault).rstrip('.')}")

    def _possible_probabilities(self, named: str | None) -> list[tuple[list[str], list[Any]]]:
        """Return sets of columns, each with its mapping or list of numbers for every row."""
        table = self._table
        found = [
            ([column], cells)
            for column, cells in table.columns.items()
            if column == named or re.search(rf"(^|_){_PROBABILITY}$", plain_name(column))
            if any(isinstance(cell, dict | list) for cell in cells)
        ]
        found.sort(key=lambda each: each[0] != [named])
        families: dict[str, dict[str, str]] = defaultdict(dict)
        for column in filter(table.holds_numbers, table.columns) if table.has_header else ():
            match = None if self._names.knows(column) else _OF_A_LABEL.fullmatch(column)
            label = match[match.lastindex or 0] if match else column
            if self._names.knows(label):
                families[column.replace(label, "", 1)][label] = column
        for family in (each for each in families.values() if len(each) > 1):
            rows = zip(*(table.columns[column] for column in family.values()), strict=True)
            cells = [
                {label: p for label, p in zip(family, row, strict=True) if p not in ("", None)}
                for row in rows
            ]
            found.append((list(family.values()), cells))
        fractions = list(filter(table.holds_scores, table.columns))
        if not table.has_header and len(fractions) > 1:
            rows = zip(*(table.columns[column] for column in fractions), strict=True)
            found.append((fractions, [None if "" in row else list(row) for row in rows]))
        return found

    def _checked(self, given: Any, place: str) -> Probabilities | None:
        if not given:
            return None
        with located(place):
            pairs = self._names.in_order(given) if isinstance(given, list) else given
            try:
                found = {
                    self._names.spelled(str(label)): float(str(p).replace(",", "."))
                    for label, p in pairs.items()
                }
            except (ValueError, AttributeError):
                raise RelexError(
                    f"probabilities must map labels to numbers, not {brief(given)}."
                ) from None
            total = sum(found.values())
            if min(found.values()) < 0 or not math.isclose(total, 1, abs_tol=_SUM_TOLERANCE):
                raise RelexError(
                    f"probabilities must be 0 or more and sum to 1, and these sum to {total:.3g}. "
                    "Give every label's. If these are logits, apply a softmax."
                )
        return found


def _could_be_a_label(cell: str, labels: int) -> bool:
    return cell[0].isalpha() or cell in map(str, range(labels + 1))


def _errors_in_a_copy(examples: Mapping[int, Example]) -> float:
    """Return the most errors that a copy of the gold labels may have."""
    sizes = Counter(example.label for example in examples.values())
    # If most pairs are negative, even a weak model is seldom wrong. So those pairs do not count.
    return _ERRORS_IN_A_COPY * (sizes.total() - max(sizes.values(), default=0))
