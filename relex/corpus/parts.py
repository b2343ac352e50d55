"""Takes a share of a corpus's train split, for a learning curve."""

from dataclasses import replace

from relex.corpus.prepared import Corpus
from relex.corpus.preparing.splitting import group_field, shuffled_by_content
from relex.errors import RelexError
from relex.text.documents import Document
from relex.text.tokens import letters

_FEWEST_DOCUMENTS = 5


def with_part_of_train(corpus: Corpus, share: float, seed: int) -> Corpus:
    """Keep this share of train's documents, or of its sentences if it names no documents.

    Under one seed, a larger part holds every smaller one.
    """
    train, documents = corpus.splits["train"], corpus.documents.get("train", [])
    group = group_field(train)
    keys = [str(each.fields.get(group or "", each.sentence_id)) for each in train]
    by_text = {letters(each.text): key for each, key in zip(train, keys, strict=True)}
    named = set(keys)

    def key_of(document: Document) -> str:
        name = str(document.id)
        return name if name in named else by_text.get(letters(document.text), name)

    units = shuffled_by_content({*keys, *map(key_of, documents)}, f"part {seed} ")
    kept = set(units[: round(share * len(units))])
    examples = [each for each, key in zip(train, keys, strict=True) if key in kept]
    if len(kept) < _FEWEST_DOCUMENTS or not examples:
        raise RelexError(
            f"{share:.0%} of the train split of {corpus.info.name} is too little to train on: it "
            f"has only {len(units)} {'documents' if group else 'sentences'}. Leave --curve out."
        )
    of_train = {"train": [each for each in documents if key_of(each) in kept]} if documents else {}
    return replace(
        corpus, splits=corpus.splits | {"train": examples}, documents=corpus.documents | of_train
    )


def is_too_small(corpus: Corpus, share: float) -> bool:
    try:
        with_part_of_train(corpus, share, seed=1)
    except RelexError:
        return True
    return False
