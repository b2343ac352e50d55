"""spaCy's DocBin, with the relations in `doc._.rel`, as spaCy's own example project keeps them."""

from collections.abc import Iterator
from typing import Any

from relex.corpus.formats.base import Record
from relex.errors import RelexError, brief

# zlib's header, at the level that spaCy uses.
START = b"\x78\x9c"
_RELATIONS = ("._.", "rel", None, None)


def records(data: bytes) -> Iterator[tuple[str, Record | RelexError]]:
    """In the layout of the `entities` format."""
    from spacy.tokens import DocBin  # slow to import
    from spacy.vocab import Vocab

    try:
        docs = list(DocBin().from_bytes(data).get_docs(Vocab()))
    except Exception as error:  # msgpack, NumPy and spaCy each raise their own kinds
        raise RelexError(f"packed with zlib, but no spaCy DocBin: {brief(error, 200)}.") from None
    if not any(_RELATIONS in doc.user_data for doc in docs):
        raise RelexError(
            "it is a spaCy DocBin with no relations in doc._.rel. Was it saved with "
            "store_user_data=True?"
        )
    for number, doc in enumerate(docs, start=1):
        try:
            yield f"document {number}", _record(doc)
        except RelexError as error:
            yield f"document {number}", error


def _record(doc: Any) -> Record:
    """`doc._.rel` maps the first tokens of two entities to a score for each label."""
    spans = {entity.start: [entity.start, entity.end - 1] for entity in doc.ents}
    given, relations = doc.user_data.get(_RELATIONS, {}), []
    if not isinstance(given, dict):
        raise RelexError(f"doc._.rel must map pairs of entities to labels, not {brief(given)}.")
    for pair, scores in given.items():
        is_pair = isinstance(pair, tuple) and len(pair) == 2 and set(pair) <= spans.keys()
        if not (isinstance(scores, dict) and all(each in (0, 1) for each in scores.values())):
            raise RelexError(f"gold labels score 0 or 1, and {brief(pair)} has {brief(scores)}.")
        if any(scores.values()) and not is_pair:
            raise RelexError(f"the relation at {brief(pair)} is not between two of doc.ents.")
        relations += [[*spans[pair[0]], *spans[pair[1]], x] for x in scores if scores[x]]
    return {
        "text": doc.text,
        "sentence": [token.text for token in doc],
        "ner": [[*spans[entity.start], entity.label_] for entity in doc.ents],
        "relations": relations,
    }
