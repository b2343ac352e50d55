"""Tags, entities and trees from a spaCy pipeline, on the given tokens."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

from relex import cache_folder
from relex.errors import RelexError
from relex.files import read_text, value_hash, write_text
from relex.progress import progress
from relex.text.example import Example
from relex.text.tree import ROOT, Tree

Words = tuple[str, ...]


class Parse(NamedTuple):
    pos_tags: tuple[str, ...] | None
    entity_tags: tuple[str, ...] | None
    tree: Tree | None


def with_parses(examples: list[Example], parses: Mapping[Words, Parse]) -> list[Example]:
    """Tags and trees are replaced; entity tags that came with the corpus are kept."""
    result = []
    for example in examples:
        parse = parses[example.words]
        result.append(
            replace(
                example,
                pos_tags=parse.pos_tags or example.pos_tags,
                entity_tags=example.entity_tags or parse.entity_tags,
                tree=parse.tree or example.tree,
            )
        )
    return result


def load_pipeline(model: str) -> Any:
    import spacy  # slow to import, and it brings torch

    try:
        return spacy.load(model)
    except (OSError, AttributeError):
        raise RelexError(
            f"spaCy cannot load {model!r}. Install it with `python -m spacy download {model}`, "
            "or give the path of a pipeline's folder."
        ) from None


class SpacyAnnotator:
    def __init__(self, model: str) -> None:
        self._pipeline = load_pipeline(model)
        meta = self._pipeline.meta
        self.name = f"spaCy {meta['lang']}_{meta['name']} {meta['version']}"
        self._model = model

    def remember(self) -> None:
        """Note the folder of a pipeline that is not installed, for `pipeline_of`."""
        if os.path.isdir(self._model):
            with suppress(OSError):  # without the note, edited sentences only go unparsed
                write_text(_note_on(self.name), os.path.abspath(self._model))

    def parse(self, examples: list[Example]) -> dict[Words, Parse]:
        sentences = sorted({example.words for example in examples}, key=lambda s: (len(s), s))
        documents = self._pipeline.pipe(map(self._document, sentences), batch_size=128)
        parses = map(_read_document, progress(documents, "parsing", len(sentences)))
        return dict(zip(sentences, parses, strict=True))

    def _document(self, words: Words) -> Any:
        from spacy.tokens import Doc

        # spaCy refuses empty tokens and treats blank ones apart. One sentence gives one tree.
        return Doc(
            self._pipeline.vocab,
            words=[word if word.strip() else "_" for word in words],
            sent_starts=[index == 0 for index in range(len(words))],
        )


def pipeline_of(annotator: object) -> SpacyAnnotator | None:
    """The pipeline that a corpus names, if it is installed or was used on this machine.

    A corpus may be a stranger's, so it cannot itself name a folder or a module to load.
    """
    match = re.fullmatch(r"spaCy (\w+) \S+", str(annotator))
    if match is None:
        return None
    note = _note_on(match[0])
    if note.is_file() and os.path.isdir(folder := read_text(note)):
        return SpacyAnnotator(folder)
    is_installed = match[1] in entry_points(group="spacy_models").names
    return SpacyAnnotator(match[1]) if is_installed else None


def _note_on(pipeline: str) -> Path:
    return cache_folder.path("pipelines", value_hash(pipeline))


def _read_document(document: Any) -> Parse:
    pos_tags = entity_tags = tree = None
    if document.has_annotation("TAG") or document.has_annotation("POS"):
        pos_tags = tuple(token.tag_ or token.pos_ for token in document)
    if document.has_annotation("ENT_IOB"):
        entity_tags = tuple(token.ent_type_ or "O" for token in document)
    if document.has_annotation("DEP"):
        tree = Tree(
            tuple(ROOT if token.head.i == token.i else token.head.i for token in document),
            tuple(token.dep_ for token in document),
        )
    return Parse(pos_tags, entity_tags, tree)
