"""Keeps the labels that no person checked out of dev and test, and adds them to train."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from relex.corpus.overlap import is_in_train
from relex.corpus.prepared import Documents, Splits, pooled
from relex.errors import RelexError
from relex.text.documents import LABELLED_BY, MODEL, Document
from relex.text.example import Example
from relex.text.passages import DOCUMENT
from relex.text.tokens import letters

# In letters.
_LONG = 25
_ADDED = "train examples that a model labelled, and no person checked"
_LEFT_OUT = "documents that a model labelled, with a sentence of dev or test (left out)"
_REPLACED = "documents that a model labelled, with a sentence that a person labelled (left out)"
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
    leaking = _sharing_a_sentence(
        examples, unchecked, [*splits["dev"], *splits["test"]],
        [*documents.get("dev", ()), *documents.get("test", ())],
    )  # fmt: skip
    repeated = _sharing_a_sentence(examples, unchecked, splits["train"], []) - leaking
    left_out = leaking | repeated
    kept = [each for each in examples if _document_of(each) not in left_out]
    notes.update({_ADDED: len(kept), _LEFT_OUT: len(leaking), _REPLACED: len(repeated)})
    if documents:
        more = [each for each in unchecked if str(each.id) not in left_out]
        documents = documents | {"train": [*documents.get("train", ()), *more]}
    return splits | {"train": [*splits["train"], *kept]}, documents


def model_labelled(splits: Splits) -> list[Example]:
    return list(filter(is_by_model, pooled(splits)))


def _sharing_a_sentence(
    examples: Sequence[Example],
    unchecked: Sequence[Document],
    held_examples: Sequence[Example],
    held_documents: Sequence[Document],
) -> set[str]:
    """Name the documents that have one of the held sentences, whether or not it gave a pair."""
    is_held = is_in_train(examples, held_examples)
    names = {_document_of(each) for each, held in zip(examples, is_held, strict=True) if held}
    sentences = {letters(each.text) for each in held_examples}
    sentences |= {letters(s.text) for d in held_documents for s in d.sentences() if s.entities}
    # A long sentence counts inside another too, as it stands after a dateline or a bullet.
    by_start = defaultdict(list)
    for sentence in (each for each in sentences if len(each) >= _LONG):
        by_start[sentence[:_LONG]].append(sentence)
    for document in unchecked:
        text = letters(document.text)
        has_one = any(letters(each.text) in sentences for each in (document, *document.sentences()))
        if has_one or any(
            text.startswith(each, at)
            for at in range(len(text))
            for each in by_start.get(text[at : at + _LONG], ())
        ):
            names.add(str(document.id))
    return names


def _document_of(example: Example) -> str:
    return str(example.fields.get(DOCUMENT, example.sentence_id))
