"""Finding a document's entities, with a spaCy pipeline or a Hugging Face token classifier."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from probing.extraction.documents import Entity
from relex.corpus.parsing.annotation import load_pipeline
from relex.corpus.preparing.spelling import bare_tag
from relex.errors import RelexError, located
from relex.text.sentences import sentence_starts

# A finder's memory grows with its input, so a long document goes to it in parts.
_CHARACTERS_AT_ONCE = 2_000
# Pieces that two windows of a token classifier share.
_OVERLAP = 32


class EntityFinder(ABC):
    # The types that it can give.
    types: Collection[str]

    @abstractmethod
    def _find(self, text: str) -> Iterable[Entity]: ...

    def __call__(self, text: str) -> list[Entity]:
        return [
            Entity(start + each.start, start + each.end, each.type)
            for start, end in _parts(text)
            for each in self._find(text[start:end])
            if text[start + each.start : start + each.end].strip()
        ]


def _parts(text: str) -> Iterator[tuple[int, int]]:
    """Of whole sentences."""
    start = 0
    for end in sentence_starts(text, ()):
        if end - start >= _CHARACTERS_AT_ONCE:
            yield start, end
            start = end
    if text[start:].strip():
        yield start, len(text)


def entity_types(pipeline: Any) -> set[str]:
    """Those that the parts of a spaCy pipeline declare."""
    return {
        label
        for name, part in pipeline.pipeline
        if "doc.ents" in pipeline.get_pipe_meta(name).assigns
        for label in getattr(part, "labels", ())
    }


class _Spacy(EntityFinder):
    def __init__(self, name: str) -> None:
        self._pipeline = load_pipeline(name)
        self.types = entity_types(self._pipeline)

    def _find(self, text: str) -> Iterable[Entity]:
        if len(text) > self._pipeline.max_length:
            raise RelexError(f"one of its sentences has {len(text):,} characters.")
        return (Entity(e.start_char, e.end_char, e.label_) for e in self._pipeline(text).ents)


class _TokenClassifier(EntityFinder):
    def __init__(self, name: str) -> None:
        import torch  # slow to import, like the next two

        from relex import checkpoints
        from relex.devices import find_device

        library = checkpoints.library()
        loaded = checkpoints.load_model(
            library.AutoModelForTokenClassification, name, torch.float32
        )
        model, tokenizer = loaded.model, checkpoints.load_tokenizer(name)
        with located(name), checkpoints.running():
            ids = tokenizer(checkpoints.SENTENCES[0], return_tensors="pt").input_ids
            fault = checkpoints.tokenizer_fault(tokenizer, model)
            if fault := fault or checkpoints.weights_fault(loaded, lambda: model(ids).logits):
                raise RelexError(f"{fault}. Is it a token classifier?")
        tokenizer.model_max_length = checkpoints.input_limit(tokenizer, model.config)
        self._pipeline = library.pipeline(
            "token-classification",
            model=model,
            tokenizer=tokenizer,
            aggregation_strategy="first",
            stride=_OVERLAP,
            device=find_device(),
        )
        self.types = set(map(bare_tag, model.config.id2label.values())) - {"O"}

    def _find(self, text: str) -> Iterable[Entity]:
        found = self._pipeline(text)
        return (Entity(int(e["start"]), int(e["end"]), e["entity_group"]) for e in found)


def open_finder(given: str) -> EntityFinder:
    """`hf:MODEL`, or else a spaCy pipeline, with or without `spacy:`."""
    if given.startswith("hf:"):
        return _TokenClassifier(given.removeprefix("hf:"))
    return _Spacy(given.removeprefix("spacy:"))
