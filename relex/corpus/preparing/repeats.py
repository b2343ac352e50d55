"""Finds the sentences of new text that a corpus has already, so that none leaks into train."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial, reduce
from itertools import chain

from relex.corpus.prepared import Documents, Splits
from relex.errors import RelexError
from relex.text.documents import Document
from relex.text.example import Example
from relex.text.tokens import letters

# A sentence of this many letters also counts inside another, where it may follow a dateline.
_LONG = 25
_LEFT_OUT = "train examples whose sentence dev or test has too (left out)"
_CUT = "sentences of train's documents that dev or test has too (cut out of train)"

Sentence = Example | Document
# What a sentence holds. A title that is only a name may stand inside any other sentence.
_NO_ENTITY, _ONLY_A_NAME, _ANNOTATION = range(3)


def kept_apart(
    splits: Splits,
    documents: Documents,
    held_out: tuple[Sequence[Example], Sequence[Document]],
    is_spared: Callable[[Sentence], bool] | None,
    notes: Counter[str],
) -> tuple[Splits, Documents]:
    """Take from train each sentence that the held-out examples or documents have too."""
    if not any(held_out):
        return splits, documents
    train = splits["train"]
    repeats = Repeats(train, documents.get("train", []), *held_out)

    def may_stay(sentence: Sentence) -> bool:
        return sentence not in repeats or (is_spared is not None and is_spared(sentence))

    examples = list(filter(may_stay, train))
    notes[_LEFT_OUT] += len(train) - len(examples)
    if train and not examples:
        raise RelexError("nothing is left to train on, since dev and test have all its sentences.")
    kept = []
    for document in documents.get("train", ()):
        sentences = list(document.sentences())
        others = list(filter(may_stay, sentences))
        notes[_CUT] += len(sentences) - len(others)
        if len(others) == len(sentences):
            kept.append(document)
        elif others:
            kept.append(reduce(partial(Document.followed_by, gap=""), others))
    of_train = {"train": kept} if "train" in documents else {}
    return splits | {"train": examples}, documents | of_train


def is_among(
    examples: Sequence[Example], documents: Sequence[Document]
) -> Callable[[Sentence], bool]:
    """Return a test for these very sentences, and not for copies under other ids."""
    sentences = (each for document in documents for each in document.sentences())
    known = {(each.id, each.text) for each in chain[Sentence](examples, sentences)}
    return lambda sentence: (sentence.id, sentence.text) in known


def has_a_pair(sentence: Sentence) -> bool:
    return isinstance(sentence, Example) or len(sentence.entities or ()) > 1


class Repeats:
    """Holds those sentences of the new examples and documents that the known ones have too.

    One of the two must have an entity, since a heading or a footer may stand on every page.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        documents: Sequence[Document],
        known_examples: Sequence[Example],
        known_documents: Sequence[Document],
    ) -> None:
        new, known = _sentences(examples, documents), _sentences(known_examples, known_documents)
        annotated = {text for text, held in known.items() if held == _ANNOTATION}
        self._of_annotated = {text for text, held in known.items() if held != _NO_ENTITY}
        self._of_annotated |= {outer for _, outer in _inside(annotated, new)}
        self._of_any = known.keys() | {inner for inner, _ in _inside(new, known)}
        # Placeholders make the rows of one sentence differ.
        keys = {each.sentence_key for each in known_examples if each.sentence_key}
        self._of_any |= {letters(each.text) for each in examples if each.sentence_key in keys}

    def __contains__(self, sentence: Sentence) -> bool:
        text = letters(sentence.text)
        has_entity = isinstance(sentence, Example) or bool(sentence.entities)
        return text in self._of_annotated or (has_entity and text in self._of_any)


def _sentences(examples: Sequence[Example], documents: Sequence[Document]) -> dict[str, int]:
    """Map each sentence's letters to what it holds."""
    found = dict.fromkeys(map(letters, {each.text for each in examples}), _ANNOTATION)
    for sentence in (each for document in documents for each in document.sentences()):
        key = letters(sentence.text)
        found[key] = max(found.get(key, _NO_ENTITY), _held_by(sentence))
    return found


def _held_by(sentence: Document) -> int:
    if not sentence.entities:
        return _NO_ENTITY
    start, end, _ = sentence.entities[0]
    is_mostly_one_name = 2 * (end - start) > len(sentence.text.strip())
    return _ONLY_A_NAME if is_mostly_one_name and not has_a_pair(sentence) else _ANNOTATION


def _inside(texts: Collection[str], others: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each long text with each of the others that holds it."""
    lengths = defaultdict(set)
    for text in (each for each in texts if len(each) >= _LONG):
        lengths[text[:_LONG]].add(len(text))
    for other in others if lengths else ():
        for at in range(len(other) - _LONG + 1):
            for length in lengths.get(other[at : at + _LONG], ()):
                if (part := other[at : at + length]) in texts:
                    yield part, other
