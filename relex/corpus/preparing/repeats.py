"""Finds the sentences of new text that a corpus has already, so that none leaks into train."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from relex.corpus.overlap import is_in_train
from relex.text.documents import Document
from relex.text.example import Example
from relex.text.tokens import letters

# A sentence of this many letters also counts inside another, where it may follow a dateline.
_LONG = 25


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
        annotated = {text for text, has_entity in known.items() if has_entity}
        self._of_annotated = annotated | {outer for _, outer in _inside(annotated, new)}
        self._of_any = known.keys() | {inner for inner, _ in _inside(new, known)}
        # Placeholders make the rows of one sentence differ.
        is_known = is_in_train(examples, known_examples)
        self._of_any |= {letters(e.text) for e, at in zip(examples, is_known, strict=True) if at}

    def __contains__(self, sentence: Example | Document) -> bool:
        text = letters(sentence.text)
        has_entity = isinstance(sentence, Example) or bool(sentence.entities)
        return text in self._of_annotated or (has_entity and text in self._of_any)


def _sentences(examples: Sequence[Example], documents: Sequence[Document]) -> dict[str, bool]:
    """Map each sentence's letters to whether it has an entity."""
    found = dict.fromkeys(map(letters, {each.text for each in examples}), True)
    for sentence in (each for document in documents for each in document.sentences()):
        key = letters(sentence.text)
        found[key] = found.get(key, False) or bool(sentence.entities)
    return found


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
