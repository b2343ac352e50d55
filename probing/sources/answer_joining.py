"""Finds the example of the corpus that each row of a file of answers belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from probing.sources.answer_checks import Parts, Shared, gold_check, shared_columns
from probing.sources.answer_columns import ID_NAMES, AnswerColumns
from probing.sources.answer_tables import Table
from relex.corpus.formats.fields import plain_name
from relex.errors import RelexError, brief
from relex.text.markers import Markers, tagged

ROW_ORDER = "none"
_INDEX_NAMES = ("index", "unnamed1")
_NAME_THE_IDS = (
    "Name the column of ids with --fields id=COLUMN, or keep the order of the rows with "
    f"--fields id={ROW_ORDER}."
)


class Join(NamedTuple):
    """A join is one reading of a file. It maps rows to places in `Parts.examples`."""

    how: str
    places: dict[int, int]
    id_column: str | None = None
    # Whether another column must confirm this reading.
    needs_proof: bool = False


def is_numbered(cells: Sequence[str]) -> bool:
    return 2 * sum(map(str.isdecimal, cells)) > sum(map(bool, cells))


class Joiner:
    """Tries every reading of one table, and keeps those that the shared columns confirm."""

    def __init__(
        self,
        table: Table,
        columns: AnswerColumns,
        parts: Parts,
        ids: Mapping[str, list[int]],
        origin: Mapping[str, Any],
    ) -> None:
        """`ids` maps each id to its examples' places. `origin` says how the corpus was prepared."""
        self._table, self._columns, self._parts = table, columns, parts
        self._ids, self._skipped = ids, origin.get("skipped", [])
        self._left_out = _what_was_left_out(origin)
        self._size = len(parts.test)
        self._rows: list[int] = []
        self._shared: list[Shared] = []

    def join(self, rows: list[int], named: str | None, markers: Markers | None) -> Join:
        """Join these rows. `named` is the column of ids, if that is known."""
        table, columns = self._table, self._columns
        self._rows = rows
        others = table.without([*columns.candidates, *columns.of_probabilities])
        id_columns = self._id_columns(others) if named is None else [named]
        counters = [column for column in others.columns if _counts_rows(others.texts(column))]
        self._shared = self._find_shared(others.without([*id_columns, *counters]), markers)
        if named is not None:
            joins = self._in_order() if named == ROW_ORDER else [self._by_named_column(named)]
            return self._the_only(joins)
        by_ids = [self._by_ids(column) for column in id_columns]
        if sure := [join for join in by_ids if not join.needs_proof]:
            return self._the_only(sure)
        # Numbers may be ids, or may count the rows of this file or of the test split.
        in_order = self._in_order(self._unknown_ids(others))
        if agreeing := [j for j in in_order if any(j.places == each.places for each in by_ids)]:
            joins = [
                join._replace(id_column=by_ids[0].id_column, needs_proof=False) for join in agreeing
            ]
        else:
            # A table that was shuffled before its test file was saved keeps its earlier index.
            indexes = [c for c in id_columns if c in _INDEX_NAMES and self._by_row_numbers(c)]
            joins = [*by_ids, *(in_order if set(id_columns) <= {*counters, *indexes} else ())]
            joins += filter(None, map(self._by_row_numbers, others.columns))
        if all(map(self._fault, joins)) and (by_content := self._by_content()):
            joins = [*joins, by_content]
        if not joins and (column := self._unknown_ids(others)):
            joins = [self._by_ids(column)]
        return self._the_only(joins)

    def _find_shared(self, others: Table, markers: Markers | None) -> list[Shared]:
        labels = {str(example.label) for example in self._parts.examples}
        labels |= {label for example in self._parts.examples for label in example.further_labels}
        groups = self._columns.possible_gold(self._parts.test)
        gold = [gold_check(group, labels, self._parts) for group in groups]
        # The cells of the other rows are about edited sentences, which the corpus does not have.
        kept = set(self._rows)
        columns = {
            column: [cell if row in kept else None for row, cell in enumerate(cells)]
            for column, cells in others.columns.items()
            if not self._columns.holds_labels(column)
        }
        return [*shared_columns(Table(columns, others.places), self._parts, markers), *gold]

    def _places_by_id(self, column: str) -> list[list[int]]:
        """Return, for each row, the places of the examples with its id.

        A field of the corpus with the column's name serves as the ids, if its test values are
        unique.
        """
        cells, field = self._table.texts(column), self._parts.fields.get(plain_name(column))
        if field and len(set(field.values[: self._size])) == self._size:
            return [field.places.get(cell.casefold(), []) if cell else [] for cell in cells]
        return [self._ids.get(cell, []) for cell in cells]

    def _id_columns(self, others: Table) -> list[str]:
        """Return the columns that mostly hold ids. Prefer non-numbers, then a name like `id`."""
        found = []
        for column in others.columns:
            cells, places = others.texts(column), self._places_by_id(column)
            known = [cells[row] for row in self._rows if places[row]]
            is_named = plain_name(column) in ID_NAMES or (column == "1" and not others.has_header)
            enough = known if is_named else set(known)
            if 2 * len(enough) > sum(bool(cells[row]) for row in self._rows):
                found.append(column)
        words = [column for column in found if not is_numbered(others.texts(column))]
        return words or [column for column in found if plain_name(column) in ID_NAMES] or found

    def _unknown_ids(self, others: Table) -> str | None:
        """Return a column that is named or placed as ids are, but has no other known meaning."""
        for column in others.columns:
            cells = others.texts(column)
            is_id = plain_name(column) in ID_NAMES if others.has_header else column == "1"
            is_shared = any(shared[0].column == column for shared in self._shared)
            if is_id and not (is_shared or _counts_rows(cells) or others.holds_scores(column)):
                return column
        return None

    def _by_named_column(self, column: str) -> Join:
        join = self._by_ids(column)._replace(needs_proof=False)
        has_all = len(join.places) == len(self._filled_rows())
        return join if has_all else self._by_row_numbers(column) or join

    def _by_ids(self, column: str) -> Join:
        cells, found = self._table.texts(column), self._places_by_id(column)
        rows_of = defaultdict(list)
        for row in self._rows:
            if found[row]:
                rows_of[cells[row]].append(row)
        is_in_order = [cells[row] for row in self._filled_rows()] == [
            e.id for e in self._parts.test
        ]
        places = self._matched([(rows, found[rows[0]]) for rows in rows_of.values()], is_in_order)
        how = f"by the ids in its column {brief(column)}"
        return Join(how, places, column, self._may_count_rows(column, places))

    def _may_count_rows(self, column: str, places: Mapping[int, int]) -> bool:
        cells = self._table.texts(column)
        if is_numbered(cells):
            most = max(len(self._rows), len(self._parts.examples) + len(self._skipped))
            is_small = max(_numbers(cells).values(), default=0) <= most
            if _counts_rows(cells) or plain_name(column) in ID_NAMES:
                return _counts_rows(cells)
            # Row numbers would not hit every test id and no other by chance.
            is_exact = sorted(places.values()) == list(range(self._size))
            return bool(self._by_row_numbers(column)) or (is_small and not is_exact)
        # relex numbers the examples that have no id, and does not count the records that it skips.
        stem = self._parts.test[0].id.removesuffix("1")
        is_gapless = all(e.id == f"{stem}{n}" for n, e in enumerate(self._parts.test, start=1))
        return bool(self._skipped) and is_gapless and len(places) < len(self._filled_rows())

    def _matched(
        self, groups: Sequence[tuple[list[int], list[int]]], is_in_order: bool = False
    ) -> dict[int, int]:
        """Map each group of rows to its examples, and prefer the examples of the test split."""
        found: dict[int, int] = {}
        for rows, places in groups:
            places = [place for place in places if place < self._size] or places[:1]
            if len(places) > 1 and not (is_in_order or self._are_interchangeable(rows, places)):
                raise RelexError(
                    f"{self._table.places[rows[0]]} fits {len(places)} test examples, such as "
                    f"{brief(tagged(self._parts.test[places[0]]), 90)}. Keep the order of the test "
                    "split, or give each row its marked text, or an id (--fields id=COLUMN)."
                )
            found |= {row: places[min(at, len(places) - 1)] for at, row in enumerate(rows)}
        return found

    def _are_interchangeable(self, rows: list[int], places: list[int]) -> bool:
        """Tell whether every pairing of these rows with these examples gives the same result."""
        examples = {
            (self._parts.pair.of(e), e.label) for e in (self._parts.test[p] for p in places)
        }
        answers = set(map(self._columns.cells, rows))
        return len(examples) == 1 or (len(rows) == len(places) and len(answers) == 1)

    def _filled_rows(self) -> list[int]:
        return [row for row in self._rows if not self._table.is_blank(row)]

    def _in_order(self, unknown_ids: str | None = None) -> list[Join]:
        """Join by row order. An empty row may be a reply or a gap, and a first row a title."""
        joins: list[Join] = []
        for rows in (self._filled_rows(), list(self._rows)):
            while len(rows) > self._size and self._table.is_blank(rows[-1]):
                rows.pop()
            while len(rows) > self._size and self._is_title(rows[0]):
                rows.pop(0)
            if len(rows) == self._size:
                places = {row: place for place, row in enumerate(rows)}
                how = "without its empty rows" if not joins else "with empty rows as empty replies"
                joins.append(Join(how, places, None, bool(unknown_ids)))
        if len(joins) == 2 and joins[0].places != joins[1].places:
            return joins
        return [join._replace(how="in the order of its rows") for join in joins[:1]]

    def _is_title(self, row: int) -> bool:
        """Tell whether the row is a title.

        If the corpus left examples out, an extra row of text may be the reply to one, so it is no
        title.
        """
        filled = sum(cells[row] not in ("", None) for cells in self._table.columns.values())
        if self._table.has_header or self._columns.has_a_label(row) or filled > 1:
            return False
        return not (filled and self._left_out)

    def _by_row_numbers(self, column: str) -> Join | None:
        """Read the numbers as places in the test split, if they number all of it."""
        numbers = _numbers(self._table.texts(column))
        first = min(numbers.values(), default=0)
        if first > 1 or sorted(numbers.values()) != list(range(first, first + self._size)):
            return None
        places = {row: number - first for row, number in numbers.items()}
        return Join(f"by the row numbers in its column {brief(column)}", places, column)

    def _by_content(self) -> Join | None:
        """Look each row up by its sentence, its arguments and the corpus's fields."""
        lookups = [shared for shared in self._shared if shared[0].part]
        if not lookups:
            return None
        groups = defaultdict(list)
        for row in self._rows:
            found = [
                [check.part.places.get(check.cells[row], []) for check in shared if check.part]
                for shared in lookups
                if shared[0].cells[row] is not None
            ]
            fewest = min(found, key=lambda ways: sum(map(len, ways)), default=[])
            places = self._fitting(row, sorted({p for way in fewest for p in way}), lookups)
            # A gold label tells two pairs apart. One that fits neither is reported later.
            if places := self._fitting(row, places, self._shared) or places:
                groups[tuple(places)].append(row)
        columns = ", ".join(dict.fromkeys(brief(shared[0].column) for shared in lookups))
        return Join(f"by {columns}", self._matched([(r, [*p]) for p, r in groups.items()]))

    def _fitting(self, row: int, places: list[int], columns: Sequence[Shared]) -> list[int]:
        return [p for p in places if all(any(c.holds(row, p) for c in each) for each in columns)]

    def passed_over(self, join: Join) -> list[int]:
        """Return the rows that hold an answer, and belong to no example of the corpus."""
        return [r for r in self._rows if r not in join.places and self._columns.has_a_label(r)]

    def _fault(self, join: Join) -> str | None:
        return self._contradiction(join) or self._strangers(join)

    def _contradiction(self, join: Join) -> str | None:
        for shared in self._shared:
            wrong = [[r for r, p in join.places.items() if not c.holds(r, p)] for c in shared]
            if all(wrong):
                rows, check = min(zip(wrong, shared, strict=True), key=lambda each: len(each[0]))
                example = self._parts.examples[join.places[rows[0]]]
                return (
                    f"read {join.how}, its column {brief(check.column)} contradicts the corpus in "
                    f"{len(rows):,} of {len(join.places):,} rows. In {self._table.places[rows[0]]} "
                    f"it has {brief(self._table.columns[check.column][rows[0]])}, and that row's "
                    f"example is {example.id}, {brief(tagged(example), 90)}, with the label "
                    f"{example.label}. {self._table.listing} If the rows are in another order, "
                    "name a column of ids with --fields id=COLUMN. If the column is meant to "
                    f"differ, add --fields ignore={check.column}."
                )
        return None

    def _strangers(self, join: Join) -> str | None:
        """Return an error about the rows that fit no example, or None if they are harmless.

        They are harmless if skipped records explain them, or if every test example has a row.
        """
        rows = self.passed_over(join)
        is_complete = set(range(self._size)) <= set(join.places.values())
        if not rows or is_complete or len(rows) <= len(self._skipped):
            return None
        count = f"{len(rows):,} of its {len(self._filled_rows()):,} answers"
        if join.id_column is None:
            return (
                f"read {join.how}, {count} fit no example of the corpus, such as "
                f"{self._table.places[rows[0]]}. {self._table.listing} {_NAME_THE_IDS}"
            )
        return (
            f"{count} have an id that the corpus lacks, such as "
            f"{brief(self._table.texts(join.id_column)[rows[0]])}. The test ids begin "
            f"{brief([e.id for e in self._parts.test[:2]], 90)}. If a column of your test file has "
            "the file's ids, give that column to relex prepare, with --fields id=COLUMN."
            f"{self._left_out} {self._table.listing} {_NAME_THE_IDS}"
        )

    def _the_only(self, joins: Sequence[Join]) -> Join:
        if not joins:
            raise RelexError(self._wrong_length())
        sound = [join for join in joins if not self._fault(join)]
        if not sound:
            raise RelexError(self._fault(joins[0]))
        answers = [self._answers_under(join) for join in sound]
        if rivals := [j for j, each in zip(sound, answers, strict=True) if each != answers[0]]:
            has_columns = len(self._table.columns) > 1
            advice = (
                f"{self._table.listing} {_NAME_THE_IDS}" if has_columns else "Remove its title."
            )
            raise RelexError(
                f"it can be read {sound[0].how}, or {rivals[0].how}, and the two give different "
                f"answers. {advice}"
            )
        is_proved = any(shared[0].tells_rows_apart for shared in self._shared)
        if is_proved or not all(join.needs_proof for join in sound):
            return sound[0]
        if column := sound[0].id_column:
            raise RelexError(
                f"its column {brief(column)} could hold ids or the numbers of rows, and no other "
                f"column shows which.{self._left_out} {self._table.listing} "
                f"{_NAME_THE_IDS}"
            )
        by_ids = self._by_ids(str(self._unknown_ids(self._table)))
        raise RelexError(self._strangers(by_ids) or self._wrong_length())

    def _answers_under(self, join: Join) -> Counter[object]:
        return Counter((place, self._columns.cells(row)) for row, place in join.places.items())

    def _wrong_length(self) -> str:
        rows = self._filled_rows()
        first = next((at for at, row in enumerate(rows) if not self._is_title(row)), 0)
        listing = f" {self._table.listing}" if len(self._table.columns) > 1 else ""
        return (
            f"it has {len(rows) - first:,} answers without ids, and the test split has "
            f"{self._size:,} examples.{self._left_out} Give one answer for each example "
            "of the prepared test.json, in its order, or add a column with the ids "
            f"(--fields id=COLUMN) or with the sentences.{listing}"
        )


def _numbers(cells: Sequence[str]) -> dict[int, int]:
    return {row: int(cell) for row, cell in enumerate(cells) if cell.isdecimal() and len(cell) < 20}


def _counts_rows(cells: Sequence[str]) -> bool:
    """Tell whether the cells count up from 0 or from 1."""
    numbers = list(_numbers(cells).values()) if is_numbered(cells) else []
    return numbers[:1] in ([0], [1]) and numbers == list(
        range(numbers[0], numbers[0] + len(numbers))
    )


def _what_was_left_out(origin: Mapping[str, Any]) -> str:
    """Return a sentence on the records that were left out of the corpus, or "" if none was."""
    if skipped := origin.get("skipped"):
        return (
            f" The corpus was prepared with --skip-invalid, which left out {len(skipped):,} of "
            f"your records, so later rows have moved. The first was {skipped[0]}"
        )
    notes = origin.get("notes", {})
    counts = [f"{notes[x]:,} {x}" for x in notes if re.search("left out|dropped|kept once", x)]
    return f" The corpus is not the whole of its files: {'; '.join(counts)}." if counts else ""
