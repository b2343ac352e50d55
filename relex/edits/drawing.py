"""One edit, applied to a split. The draws depend on the seed alone, so every source meets them."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from relex.corpus import Corpus, Example
from relex.corpus.example import MAX_TOKENS
from relex.edits.donors import Donors
from relex.edits.registry import EDITS, INVERSE, SAME, Edit
from relex.edits.relations import inverses
from relex.errors import located

DRAWS = 3
# A large split needs fewer draws for as narrow an interval.
_ENOUGH_TRIALS = 8000


class Trial(NamedTuple):
    """A changed example. Its label is the one that is expected."""

    row: int
    draw: int
    example: Example
    donor: Example | None


@dataclass
class Edited:
    trials: list[Trial] = field(default_factory=list)
    # One for each trial, or none.
    shams: list[Trial] = field(default_factory=list)
    # reason -> ids
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


class _LeftOut(Exception):
    pass


def draws_for(size: int) -> int:
    return min(DRAWS, math.ceil(_ENOUGH_TRIALS / max(size, 1)))


def apply_edit(name: str, corpus: Corpus, split: str, seed: int, draws: int = DRAWS) -> Edited:
    edit, examples, edited = EDITS[name], corpus.splits[split], Edited()
    donors = Donors(examples, edit) if edit.has_donor else None
    inverse = inverses(corpus) if edit.expects == INVERSE else {}
    draws = min(draws, draws_for(len(examples)))
    generator = Random(f"{seed}/{name}/{split}")

    def trial(row: int, draw: int, label: str | None, is_sham: bool) -> Trial:
        example, donor = examples[row], None
        if donors:
            donor = donors.draw(row, generator, is_sham=is_sham)
            if donor is None:
                raise _LeftOut(f"no donor with {'the same' if is_sham else 'another'} relation")
            if len(example.tokens) + len(donor.tokens) > MAX_TOKENS:
                raise _LeftOut(f"over {MAX_TOKENS:,} tokens with its donor")
        with located(f"edit {name}: example {example.id}"):
            changed = edit.change(example, donor or example, generator)
        if changed is None:
            raise _LeftOut("the edit does not apply")
        return Trial(row, draw, replace(changed, id=example.id, label=label), donor)

    for row, example in enumerate(examples):
        trials, shams = [], []
        for draw in range(1, (draws if edit.is_random else 1) + 1):
            try:
                label = _expected(edit, example, corpus.info.negative_label, inverse)
                changed = trial(row, draw, label, is_sham=False)
                if edit.has_sham:
                    shams.append(trial(row, draw, label, is_sham=True))
                trials.append(changed)
            except _LeftOut as refusal:
                reason = str(refusal)
        if not trials:
            edited.left_out[reason].append(example.id)
        edited.trials += trials
        edited.shams += shams
    return edited


def _expected(
    edit: Edit, example: Example, negative: str | None, inverse: dict[str, str | None]
) -> str | None:
    if reason := edit.why_not(example):
        raise _LeftOut(reason)
    if edit.expects == SAME:
        return example.label
    if example.label == negative:
        raise _LeftOut("it has no relation to begin with")
    label = inverse[str(example.label)] if edit.expects == INVERSE else negative
    if label == example.label:
        raise _LeftOut("its relation is symmetric")
    if label is None:
        raise _LeftOut("the corpus has no label for what it should become")
    return label
