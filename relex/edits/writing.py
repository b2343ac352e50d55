"""The edited sentences as a prepared corpus."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relex.corpus import SPLITS, Corpus, CorpusInfo, Example
from relex.corpus.prepared import file_names
from relex.edits.drawing import DRAWS, apply_edit
from relex.edits.registry import EDITS
from relex.edits.reparsing import Reparser, lost
from relex.errors import RelexError
from relex.files import PathLike, is_within

logger = logging.getLogger(__name__)


def check_destination(folder: Path, in_use: Sequence[PathLike]) -> None:
    """Only an earlier corpus of edits is replaced."""
    if used := next((each for each in in_use if is_within(each, folder)), None):
        raise RelexError(f"the edits would replace {used}. Give them a folder of their own.")
    if folder.is_dir() and not any(folder.iterdir()):
        return
    if folder.exists():
        is_corpus = folder.is_dir() and {path.name for path in folder.iterdir()} == file_names(
            folder
        )
        info = CorpusInfo.beside(folder) if is_corpus else None
        if info is None or "edited_from" not in info.origin:
            raise RelexError(f"{folder} holds other files. Give the edits a folder of their own.")


def write_edits(
    folder: Path, corpus: Corpus, corpus_hash: str, names: Sequence[str], seed: int
) -> None:
    """Test holds the sentences that `edits` scores. Train and dev hold their own, each once more
    for every edit that leaves its label true. No sentence crosses from one split to another."""
    reparser = Reparser(corpus)
    splits = {split: list(_edited(corpus, split, names, seed, reparser)) for split in SPLITS}
    if not splits["test"]:
        raise RelexError(
            "none of these edits applies to the test split, so there is none to write."
        )
    like = corpus.splits["test"][0]
    if unparsed := sum(bool(lost(like, each)) for part in splits.values() for each in part):
        logger.warning(
            "%s of the sentences in %s lack their trees or tags. To parse them: relex prepare "
            "NAME --from %s --annotate PIPELINE",
            *(f"{unparsed:,}", folder, folder),
        )
    origin = {"edited_from": corpus_hash, "edits": list(names), "seed": seed}
    info = replace(
        corpus.info, name=f"{corpus.info.name}-edited", origin=origin | {"test_as_released": False}
    )
    Corpus(info, splits).save(folder)


def _edited(
    corpus: Corpus, split: str, names: Sequence[str], seed: int, reparser: Reparser
) -> Iterator[Example]:
    originals, is_test = corpus.splits[split], split == "test"
    if not is_test:
        yield from originals
    for name in names:
        if not (is_test or EDITS[name].keeps_evidence):
            continue
        edited = apply_edit(name, corpus, split, seed, DRAWS if is_test else 1)
        variants = {"edit": edited.trials, "sham": edited.shams if is_test else []}
        for variant, trials in variants.items():
            for _, draw, example, _ in reparser.restored(trials, originals):
                fields = {"edit": name, "variant": variant, "draw": draw, "original": example.id}
                new_id = f"{example.id}/{name}/{variant}-{draw}"
                yield replace(example, id=new_id, fields={**example.fields, **fields})
