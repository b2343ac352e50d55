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

    A sentence in which neither side has an entity, such as a page's footer, does not count.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        documents: Sequence[Document],
        known_examples: Sequence[Example],
        known_documents: Sequence[Document],
    ) -> None:
        new, known = _sentences(examples, documents), _sentences(known_examples, known_documents)
        pairs = [
            *((each, each) for each in new if each in known),
            *_inside(new, known),
            *((outer, inner) for inner, outer in _inside(known, new)),
        ]
        self._texts = {one for one, other in pairs if new[one] or known[other]}
        # Placeholders make the rows of one sentence differ.
        is_known = is_in_train(examples, known_examples)
        self._texts |= {letters(e.text) for e, at in zip(examples, is_known, strict=True) if at}

    def __contains__(self, sentence: Example | Document) -> bool:
        return letters(sentence.text) in self._texts


def _sentences(examples: Sequence[Example], documents: Sequence[Document]) -> dict[str, bool]:
    """Map each sentence's letters to whether it has an entity."""
    found = dict.fromkeys(map(letters, {each.text for each in examples}), True)
    for sentence in (each for document in documents for each in document.sentences()):
        key = letters(sentence.text)
        found[key] = found.get(key, False) or bool(sentence.entities)
    return found


def _inside(texts: Collection[str], others: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each long text with each of the others that holds it."""
    by_start = defaultdict(list)
    for text in (each for each in texts if len(each) >= _LONG):
        by_start[text[:_LONG]].append(text)
    for other in others if by_start else ():
        for at in range(len(other) - _LONG + 1):
            for text in by_start.get(other[at : at + _LONG], ()):
                if other.startswith(text, at):
                    yield text, other
