"""Donors: other sentences of the same split, with the same order of arguments."""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from relex.corpus import Example
from relex.edits.registry import Edit
from relex.edits.relations import relation_of

_TRIES = 20


class Donors:
    """Never from train, which the model has memorised."""

    def __init__(self, examples: Sequence[Example], edit: Edit) -> None:
        self._examples, self._edit = examples, edit
        self._sentences = [example.sentence_id for example in examples]
        # kind -> label -> rows
        self._rows: dict[tuple, dict[str | None, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for row, example in enumerate(examples):
            if not edit.why_not(example):
                self._rows[self._kind(example)][example.label].append(row)
        self._pools: dict[tuple, list[int]] = {}

    def _kind(self, example: Example) -> tuple:
        types = (example.head_type, example.tail_type) if self._edit.keeps_types else None
        return example.head.start < example.tail.start, types

    def draw(self, row: int, generator: Random, *, is_sham: bool) -> Example | None:
        """Uniformly among those with the same label for a sham, or else with another relation."""
        pool, own = self._pool(self._examples[row], is_sham), self._sentences[row]
        for _ in range(_TRIES if pool else 0):
            if self._sentences[donor := generator.choice(pool)] != own:
                return self._examples[donor]
        others = [donor for donor in pool if self._sentences[donor] != own]
        return self._examples[generator.choice(others)] if others else None

    def _pool(self, example: Example, is_sham: bool) -> list[int]:
        kind, relation = self._kind(example), relation_of(example.label)
        if is_sham:
            return self._rows[kind][example.label]
        if (kind, relation) not in self._pools:
            groups = self._rows[kind].items()
            others = (rows for label, rows in groups if relation_of(label) != relation)
            self._pools[kind, relation] = [row for rows in others for row in rows]
        return self._pools[kind, relation]
