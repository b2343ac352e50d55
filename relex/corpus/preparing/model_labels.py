"""Keeps the labels that no person checked out of dev and test, and adds them to train."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from relex.corpus.prepared import Documents, Splits, pooled
from relex.corpus.preparing.gold_documents import with_distinct_ids
from relex.corpus.preparing.repeats import Repeats
from relex.errors import RelexError
from relex.text.documents import LABELLED_BY, MODEL, Document
from relex.text.example import Example
from relex.text.passages import DOCUMENT
from relex.text.tokens import letters

_ADDED = "train examples that a model labelled, and no person checked"
_LEFT_OUT = "{} that a model labelled, with a sentence that a person labelled (left out)"
_NEEDS_CHECKED = (
    "labels that no person checked can only be trained on, and dev and test need checked ones. "
    "Give annotated files too. If a person has checked a document, remove its key labelled_by."
)


def is_by_model(example: Example) -> bool:
    return example.fields.get(LABELLED_BY) == MODEL


def checked_only(splits: Splits) -> Splits:
    kept = {split: [e for e in part if not is_by_model(e)] for split, part in splits.items()}
    if not any(kept.values()):
        raise RelexError(_NEEDS_CHECKED)
    return {split: part for split, part in kept.items() if part or not splits[split]}


def added_to_train(
    splits: Splits,
    documents: Documents,
    examples: Sequence[Example],
    unchecked: Sequence[Document],
    notes: Counter[str],
) -> tuple[Splits, Documents]:
    """Add a model's examples and documents to the checked ones, unless those have their text."""
    if not (examples or unchecked):
        return splits, documents
    if not splits["dev"]:
        raise RelexError(_NEEDS_CHECKED)
    checked = [each for part in documents.values() for each in part]
    repeats = Repeats(examples, unchecked, pooled(splits), checked)
    more: list[Document] = []
    # The documents of two files may share an id, so an example must be in the text too.
    left_out: dict[str, str] = defaultdict(str)
    for document in unchecked:
        if any(each in repeats for each in document.sentences()):
            left_out[str(document.id)] += letters(document.text)
        else:
            more.append(document)
    kept = [
        each
        for each in examples
        if each not in repeats
        and letters(each.text) not in left_out[str(each.fields.get(DOCUMENT))]
    ]
    notes[_ADDED] += len(kept)
    notes[_LEFT_OUT.format("examples")] += len(examples) - len(kept)
    notes[_LEFT_OUT.format("documents")] += len(unchecked) - len(more)
    if documents:
        documents = documents | {"train": with_distinct_ids([*documents.get("train", ()), *more])}
    return splits | {"train": [*splits["train"], *kept]}, documents


def model_labelled(splits: Splits) -> list[Example]:
    return list(filter(is_by_model, pooled(splits)))
