"""The time that a source is expected to take, from a trial on a few examples."""

import sys
import time
from collections.abc import Callable, Sequence
from statistics import fmean

from probing.analyses.context import Context
from probing.sources.base import Source
from relex.corpus import Example
from relex.edits import EDITS
from relex.edits.drawing import draws_for

_WORTH_SAYING = 30  # seconds


def announce(name: str, source: Source, context: Context, vector_passes: int) -> None:
    """`vector_passes` over the whole corpus: the model's own, and its untrained twin's."""
    splits = context.corpus.splits
    if not source.trial_size:
        return
    # Those of average length stand for all, and fill one batch.
    length = fmean(len(example.tokens) for example in splits["test"])
    trial = sorted(splits["test"], key=lambda e: abs(len(e.tokens) - length))[: source.trial_size]
    to_encode = vector_passes * sum(map(len, splits.values()))
    to_answer = 0
    if source.can_predict:
        to_answer = _edited_sentences(context)
        if source.model.predict or not vector_passes:
            to_answer += len(splits["test"])
    seconds = to_encode and to_encode * _seconds_each(source.encode, trial)
    seconds += to_answer and to_answer * _seconds_each(source.predict, trial)
    if seconds >= _WORTH_SAYING:
        print(
            f"{name}: about {_duration(seconds)} for {to_encode + to_answer:,} sentences, less "
            "whatever is cached. --max-examples and --edits shorten it.",
            file=sys.stderr,
        )


def _seconds_each(
    function: Callable[[Sequence[Example]], object], trial: Sequence[Example]
) -> float:
    function(trial[:1])  # a first call pays for setting up
    start = time.perf_counter()
    function(trial)
    return (time.perf_counter() - start) / len(trial)


def _edited_sentences(context: Context) -> int:
    test, total = context.corpus.splits["test"], 0
    for edit in map(EDITS.__getitem__, context.settings.edits):
        draws = draws_for(len(test)) if edit.is_random else 1
        variants = 2 if edit.has_sham else 1
        total += draws * variants * sum(not edit.why_not(example) for example in test)
    return total


def _duration(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"
