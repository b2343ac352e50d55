"""`documents:FILE` reads the entities and relations that another system found in test's text.

The file has relex's layout, or the predictions of DyGIE++, PURE or SpERT. Its documents are joined
to the gold ones by their text, so their ids, order, spacing and division do not matter.
"""

import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from probing.sources.prefixes import SourceOptions
from probing.sources.source import Source
from relex.corpus import Corpus
from relex.corpus.formats import FORMATS, values
from relex.corpus.formats.annotated_documents import annotation_of
from relex.corpus.formats.base import json_records
from relex.corpus.formats.containers import text_of
from relex.corpus.prepared import NO_DOCUMENTS
from relex.errors import RelexError, brief, located
from relex.files import file_hash
from relex.text.documents import Document, Entity, Relation
from relex.text.passages import WholeDocument, trimmed
from relex.text.spelling import plain
from relex.text.tokens import cuts_a_word, letters

# No system gets this many relations all right.
_TOO_MANY_TO_BE_RIGHT = 100
# A system may invent a name now and then. A larger share of unknown ones has other names for ours.
_MOST_UNKNOWN = 0.1
_OFFSETS = "Offsets must count characters, with exclusive ends."

# Each entity's type or each relation's label, after its place in the documents.
_Named = list[tuple[object, str | None]]


def open_source(location: str, options: SourceOptions) -> Source:
    corpus, path = options.whole_corpus, Path(location)
    if not (gold := corpus.documents.get("test")):
        raise RelexError(f"{NO_DOCUMENTS}.")
    joiner, has_probabilities = _Joiner(corpus), False
    with located(path):
        read = []
        for place, record in json_records(text_of(path)):
            with located(place):
                read.append((place, *_read(values.an_object(record, "a document"))))
            has_probabilities |= "'probability':" in str(record.get("relations"))
        # Whole documents go first, so that no other text is taken for a part of one.
        for place, document, starts in sorted(read, key=lambda each: not joiner.has(each[1])):
            with located(place):
                joiner.add(document, starts)
        annotated = joiner.documents()
        if not has_probabilities and _repeats(annotated, gold):
            raise RelexError("it repeats the gold annotation. Give the system's predictions.")
    source = Source(fingerprint=file_hash(path))
    source.annotated = annotated
    if joiner.strangers:
        source.notes = [f"{joiner.strangers:,} of its texts are not in test, and are passed over"]
    return source


def _read(record: dict[str, Any]) -> tuple[Document, list[int]]:
    """Return a record's document, and where its sentences start."""
    if "tokens" not in record and "sentences" not in record:
        return _of_characters(record), [0]
    if "sentences" in record:  # it has the gold annotation too
        predicted = {
            key: values.required(record, f"predicted_{key}") for key in ("ner", "relations")
        }
        record = {"sentences": record["sentences"], **predicted}
    whole = next(iter(FORMATS["entities"].examples(record, Counter())))
    assert isinstance(whole, WholeDocument)
    # DyGIE++ may relate a span that it did not call an entity. Such a span has no type.
    typed = [each for each in whole.document.entities or () if each.type]
    return whole.document._replace(entities=typed), [start for start, _ in whole.sentences]


def _of_characters(record: dict[str, Any]) -> Document:
    text, mentions, links = annotation_of(record)
    entities = {}
    for each in mentions:
        start, end = each.place
        if not (0 <= start < end <= len(text) and text[start:end].strip()):
            raise RelexError(f"the entity {each.entity} is empty, or out of range in its text.")
        if each.text and letters(each.text) != letters(text[start:end]):
            raise RelexError(
                f"the entity {brief(each.text)} lies at {brief(text[start:end])}. {_OFFSETS}"
            )
        entities[each.entity] = Entity(*trimmed(text, start, end), each.type)
    if unknown := [end for link in links for end in link[:2] if end not in entities]:
        raise RelexError(f"a relation names the entity {unknown[0]}, which is not listed.")
    relations = [Relation(entities[each.head], entities[each.tail], each.label) for each in links]
    return Document("", text, list(entities.values()), relations)


def _visible(text: str) -> list[int]:
    """Return the places of the characters that are no space."""
    return [at for at, character in enumerate(text) if not character.isspace()]


def _compact(text: str) -> str:
    return "".join(text.split())


class _Joiner:
    """Places predicted texts in the gold text, which is all of test in a row, without spaces."""

    def __init__(self, corpus: Corpus) -> None:
        gold, negative = corpus.documents["test"], corpus.info.negative_label
        every = [each for part in corpus.documents.values() for each in part]
        self._gold, self._negative = gold, negative and plain(negative)
        texts = [_compact(each.text) for each in gold]
        self._whole, self._starts = "".join(texts), [0, *accumulate(map(len, texts))]
        self._characters = [_visible(each.text) for each in gold]
        self._unmatched: dict[str, deque[int]] = defaultdict(deque)
        for text, start in zip(texts, self._starts, strict=False):
            self._unmatched[text].append(start)
        self._sentences: dict[str, deque[int]] = defaultdict(deque)
        for document, start in zip(gold, self._starts, strict=False):
            for text in (_compact(each.text) for each in document.sentences()):
                self._sentences[text].append(start)
                start += len(text)
        self._is_covered, self._cursor = bytearray(len(self._whole)), 0
        self._entities: list[list[Entity]] = [[] for _ in gold]
        self._relations: list[list[Relation]] = [[] for _ in gold]
        self._types = {plain(e.type): e.type for d in every for e in d.entities or () if e.type}
        self._inverses = corpus.info.inverses
        labels = [*self._inverses, *(r.label for d in every for r in d.relations if r.label)]
        self._labels = {plain(label): label for label in labels}
        self.strangers = 0

    def has(self, document: Document) -> bool:
        return _compact(document.text) in self._unmatched

    def add(self, document: Document, sentence_starts: Sequence[int]) -> None:
        # For each character of the document that test has, its place in the gold text.
        places: dict[int, int] = {}
        starts = [0] if self.has(document) else sentence_starts
        for start, part in zip(starts, Document("", document.text).parts(starts), strict=True):
            if (found := self._locate(_compact(part.text))) is not None:
                places |= {start + at: found + n for n, at in enumerate(_visible(part.text))}
        for each in document.entities or ():
            if placed := self._placed(each, places):
                self._entities[placed[0]].append(placed[1])
        for head, tail, label, _ in document.relations:
            first, second = self._placed(head, places), self._placed(tail, places)
            if not (first and second and label) or plain(label) == self._negative:
                continue
            if first[0] != second[0]:
                raise RelexError("one of its relations joins two of the corpus's documents.")
            spelled = self._labels.get(plain(label), label)
            self._relations[first[0]].append(Relation(first[1], second[1], spelled))

    def _locate(self, text: str) -> int | None:
        """Find a text as a gold document, a gold sentence, or else any part that is still free."""
        places = self._candidates(text)
        start = next((at for at in places if not any(self._is_covered[at : at + len(text)])), None)
        if start is None:
            self.strangers += bool(text)
            return None
        self._cursor = start + len(text)
        self._is_covered[start : self._cursor] = b"\1" * len(text)
        return start

    def _candidates(self, text: str) -> Iterator[int]:
        if not text:
            return
        for known in (self._unmatched, self._sentences):
            while waiting := known.get(text):
                yield waiting.popleft()
        for start in (self._cursor, 0):
            while (start := self._whole.find(text, start)) >= 0:
                yield start
                start += 1

    def _placed(self, entity: Entity, places: dict[int, int]) -> tuple[int, Entity] | None:
        """Return the number of an entity's gold document, and the entity in that document."""
        if entity.start not in places or entity.end - 1 not in places:
            return None
        number = bisect.bisect(self._starts, places[entity.start]) - 1
        first, last = (places[at] - self._starts[number] for at in (entity.start, entity.end - 1))
        characters = self._characters[number]
        if not first <= last < len(characters):
            raise RelexError("one of its entities spans two of the corpus's documents.")
        kind = entity.type and self._types.get(plain(entity.type), entity.type)
        return number, Entity(characters[first], characters[last] + 1, kind)

    def documents(self) -> list[Document]:
        """Return the annotation of each gold document. A missing text must not count as empty."""
        spans = zip(self._gold, self._starts, self._starts[1:], strict=False)
        if lacking := [each for each, start, end in spans if 0 in self._is_covered[start:end]]:
            raise RelexError(
                f"it lacks the text of {len(lacking):,} of the {len(self._gold):,} test documents, "
                f"such as {brief(lacking[0].text, 80)}. Give predictions for all of test, with the "
                "text unchanged but for its spacing."
            )
        found = [each for own in self._entities for each in own]
        pairs = zip(self._gold, self._entities, strict=True)
        cut = [name for document, own in pairs for name in _cut_words(document, own)]
        if 2 * len(cut) > len(found):
            raise RelexError(
                f"most of its entities cut a word, as {brief(cut[0])} does. {_OFFSETS}"
            )
        annotated = [
            each._replace(entities=entities, relations=relations)
            for each, entities, relations in zip(
                self._gold, self._entities, self._relations, strict=True
            )
        ]
        _check_names("types", _types(annotated), _types(self._gold), self._types.values())
        given, gold = (_labels(each, self._inverses) for each in (annotated, self._gold))
        known = {_either_way(each, self._inverses) for each in self._labels.values()}
        _check_names("labels", given, gold, known)
        return annotated


def _cut_words(gold: Document, found: Sequence[Entity]) -> Iterator[str]:
    """Yield each found name that begins or ends inside a word, where no gold entity does."""
    edges = {at for each in gold.entities or () for at in each[:2]}
    for start, end, _ in found:
        if any(cuts_a_word(gold.text, at) and at not in edges for at in (start, end)):
            yield gold.text[start:end]


def _types(documents: Sequence[Document]) -> _Named:
    return [((at, e[:2]), e.type) for at, each in enumerate(documents) for e in each.entities or ()]


def _labels(documents: Sequence[Document], inverses: Mapping[str, str]) -> _Named:
    return [
        ((at, frozenset([r.head[:2], r.tail[:2]])), r.label and _either_way(r.label, inverses))
        for at, each in enumerate(documents)
        for r in each.relations
    ]


def _either_way(label: str, inverses: Mapping[str, str]) -> str:
    """Return one name for a label and its inverse, since a system may give either."""
    return min(label, inverses.get(label, label))


def _check_names(what: str, given: _Named, gold: _Named, known: Collection[str]) -> None:
    """Refuse a file that never uses some of the corpus's names, and has its own in their place."""
    unused, gold_at = set(known).difference(name for _, name in given), dict(gold)
    unknown = [(place, str(name)) for place, name in given if name not in known]
    on_gold = [(name, gold_at[place]) for place, name in set(unknown) if place in gold_at]
    uses = Counter(name for name, _ in on_gold)
    is_renamed = any(
        meant in unused and count > max(1, uses[name] / 2)
        for (name, meant), count in Counter(on_gold).items()
    )
    if is_renamed or (unused and len(unknown) > _MOST_UNKNOWN * len(given)):
        raise RelexError(
            f"its {what} {brief(sorted({name for _, name in unknown}), 150)} are none of the "
            f"corpus's, and it never gives {brief(sorted(unused), 150)}. Rename them."
        )


def _repeats(annotated: Sequence[Document], gold: Sequence[Document]) -> bool:
    pairs = zip(annotated, gold, strict=True)
    is_same = all(
        {*one.relations} == {r for r in other.relations if r.label} for one, other in pairs
    )
    return is_same and sum(len(each.relations) for each in gold) >= _TOO_MANY_TO_BE_RIGHT
