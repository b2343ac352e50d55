"""Gives a corpus's gold documents the labels and the splits that their examples got."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from relex.corpus.formats.reading import text_key
from relex.corpus.prepared import SPLITS, Documents, Splits, pooled, read_documents_of
from relex.corpus.preparing.splitting import Draw
from relex.text.documents import Document, Entity, Relation
from relex.text.example import Example
from relex.text.passages import WholeDocument
from relex.text.spacing import composed
from relex.text.spelling import plain


def cover(documents: Sequence[WholeDocument], splits: Splits) -> bool:
    """Tell whether every example comes from one of the documents."""
    sentences = {tokens for whole in documents for _, tokens in whole.sentences}
    return all(example.tokens in sentences for example in pooled(splits))


def stored_in(folders: Sequence[Path]) -> Documents:
    """Return the documents of prepared corpora, or none unless each corpus has its own."""
    stored = list(map(read_documents_of, folders))
    found: Documents = {}
    for corpus in stored if all(stored) else ():
        for split, part in corpus.items():
            # One corpus may have been made from another.
            known = {each.text for each in found.setdefault(split, [])}
            found[split] += [each for each in part if each.text not in known]
    return found


def relabelling(
    before: Splits, after: Splits, negative: str | None
) -> Callable[[Document], Document]:
    """Return a function that renames a document's labels and types as the examples' were."""
    rows = list(zip(pooled(before), pooled(after), strict=True))
    labels = {old.label: new.label for old, new in rows if not old.further_labels}
    types = {
        was: now for old, new in rows for was, now in zip(_types(old), _types(new), strict=True)
    }
    # A name may also occur only in a document, as in a relation across sentences.
    of_label, of_type = _Names(labels), _Names(types)

    def entity(old: Entity) -> Entity:
        return old._replace(type=of_type(old.type))

    def document(old: Document) -> Document:
        relations = (
            Relation(entity(each.head), entity(each.tail), of_label(each.label))
            for each in old.relations
        )
        kept = dict.fromkeys(r for r in relations if r.label is None or r.label != negative)
        return old._replace(entities=list(map(entity, old.entities or ())), relations=list(kept))

    return document


def undirected_labels(documents: Iterable[Document]) -> set[str]:
    """Return the labels of the relations whose reverse is stored as a pair without a label."""
    found = set()
    for document in documents:
        unknown = {(head, tail) for head, tail, label, _ in document.relations if label is None}
        found |= {r.label for r in document.relations if r.label and (r.tail, r.head) in unknown}
    return found


def of_types(documents: Documents, allowed: set[tuple[str, str]]) -> Documents:
    """Take the label from each relation of other types, so that it is not learned or scored."""

    def kept(r: Relation) -> Relation:
        return r if (r.head.type, r.tail.type) in allowed else r._replace(label=None)

    return {
        split: [each._replace(relations=list(map(kept, each.relations))) for each in part]
        for split, part in documents.items()
    }


def divided(
    documents: Sequence[WholeDocument], splits: Splits, draw: Draw, notes: Counter[str]
) -> Documents:
    """Put each document where its examples went, and draw the split of one that has none."""
    homes = {example.tokens: split for split in draw.pool for example in splits[split]}
    result: Documents = {split: [] for split in SPLITS}
    for whole in documents:
        if fixed := draw.fixed_split(whole.split):
            result[fixed].append(whole.document)
            continue
        # The examples' tokens have been brought into one normal form.
        sentences = [(start, tuple(map(composed, tokens))) for start, tokens in whole.sentences]
        if known := [(start, homes[t]) for start, t in sentences if t in homes]:
            for split, part in _by_split(whole.document, known, notes):
                result[split].append(part)
        else:
            result[draw.split_of(text_key(whole))].append(whole.document)
    return {split: with_distinct_ids(part) for split, part in result.items() if part}


def joined(stored: Documents, more: Documents, still_fit: bool, notes: Counter[str]) -> Documents:
    """Return a prepared corpus's checked documents with the added ones, if they still fit."""
    if not (still_fit and stored):
        lost = "gold documents that no longer cover the examples (left out; prepare from the files)"
        notes[lost] += sum(map(len, (*stored.values(), *more.values())))
        return {}
    return {
        split: with_distinct_ids([*(d for d in part if not d.is_by_model), *more.get(split, ())])
        for split, part in stored.items()
    }


class _Names:
    def __init__(self, renamed: Mapping[str | None, str | None]) -> None:
        self._renamed = renamed
        self._spellings = {plain(name): name for name in renamed.values() if name}

    def __call__(self, name: str | None) -> str | None:
        if name is None or name in self._renamed:
            return name and self._renamed[name]
        return self._spellings.setdefault(plain(name), name)


def _types(example: Example) -> tuple[str | None, str | None]:
    return example.head_type, example.tail_type


def _by_split(
    document: Document, sentences: Sequence[tuple[int, str]], notes: Counter[str]
) -> Iterator[tuple[str, Document]]:
    """Cut a document wherever the split of its sentences changes, so that none is in two."""
    firsts = [next(run) for _, run in groupby(sentences, key=lambda each: each[1])]
    parts = list(document.parts([0, *(start for start, _ in firsts[1:])]))
    notes["documents whose sentences went to several splits (stored in parts)"] += len(parts) > 1
    lost = len(document.relations) - sum(len(part.relations) for part in parts)
    notes["relations between such parts (left out of the documents)"] += lost
    return zip((split for _, split in firsts), parts, strict=True)


def with_distinct_ids(documents: Sequence[Document]) -> list[Document]:
    uses: Counter[str | int] = Counter()
    distinct = []
    for each in documents:
        uses[each.id] += 1
        is_repeated = uses[each.id] > 1
        distinct.append(each._replace(id=f"{each.id}#{uses[each.id]}") if is_repeated else each)
    return distinct
