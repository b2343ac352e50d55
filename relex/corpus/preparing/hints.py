"""Flags of `relex prepare` that a corpus seems to call for."""

import shlex
from collections.abc import Iterator, Sequence

from relex.corpus.prepared import Corpus
from relex.corpus.preparing.built_in import SEMEVAL_LABELS
from relex.text.example import Example

_MOST_TYPE_PAIRS = 8
_SHARE_UNRELATABLE = 0.25


def hints(corpus: Corpus, examples: Sequence[Example]) -> Iterator[str]:
    info = corpus.info
    if "test" in info.origin.get("made_splits", []) and len(info.origin.get("files", [])) == 1:
        yield "To test a model that you already have on the whole file, add --test-only."
    labels = {str(example.label) for example in examples}
    if info.score != "semeval" and len(labels) > 2 and labels <= set(SEMEVAL_LABELS):
        yield "These are SemEval's labels. For its official macro F1, add --score semeval."
    yield from _of_type_pairs(examples, info.negative_label)


def _of_type_pairs(examples: Sequence[Example], negative: str | None) -> Iterator[str]:
    related = {(e.head_type, e.tail_type) for e in examples if e.label != negative}
    if not 0 < len(related) <= _MOST_TYPE_PAIRS or not all(map(all, related)):
        return
    count = sum((e.head_type, e.tail_type) not in related for e in examples)
    if count >= _SHARE_UNRELATABLE * len(examples):
        pairs = shlex.join(sorted(f"{head}:{tail}" for head, tail in related))
        yield (
            f"{count:,} negatives have a pair of types that no positive has. To leave them out, "
            f"add --pair-types {pairs}"
        )
