"""Defines the spaCy component "relex", which sets `doc._.relations`.

spaCy imports this module for every pipeline, so most of relex is imported only when it is used.
"""

import logging
import os
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_config

from relex.errors import RelexError, brief
from relex.files import atomic_path, file_hash, read_json, write_json

if TYPE_CHECKING:
    from relex.extraction.extractor import Extractor

logger = logging.getLogger(__name__)

# In a saved pipeline's config, this source stands for the model that the pipeline holds.
_STORED = "stored:"
_MODEL, _RULES = "model", "rules.json"

_DEFAULTS: dict[str, Any] = {
    "data": None,
    "types": {},
    "split": True,
    "annotate": None,
    "negative_label": None,
    "device": None,
    "options": {},
}


@Language.factory(
    "relex", default_config=_DEFAULTS, requires=["doc.ents"], assigns=["doc._.relations"]
)
class RelationComponent:
    """The settings are the flags of `relex extract`. `options` holds the source's options."""

    def __init__(
        self,
        nlp: Language,
        name: str,
        source: str,
        data: str | None,
        types: dict[str, str],
        split: bool,
        annotate: str | None,
        negative_label: str | None,
        device: str | None,
        options: dict[str, Any],
    ) -> None:
        from relex.extraction.borrowed_taggers import entity_types

        self.name, self._device = name, device
        self._source, self._data, self._options = source, data, options
        self._types, self._split = types, split
        self._annotate, self._negative_label = annotate, negative_label
        # What the corpus `data` said, once a saved pipeline does without it.
        self._rules: dict[str, Any] | None = None
        self._extractor: Extractor | None = None
        self._process = os.getpid()
        if source != _STORED:
            extractor = self._opened()
            if not self._finds_entities(extractor):
                extractor.types.check_shares_one(entity_types(nlp))

    def _opened(self) -> "Extractor":
        from probing.extracting import open_for_extraction
        from probing.options import Options
        from relex.devices import using_device
        from relex.extraction.extractor import Extractor
        from relex.text.candidates import Pairing

        if not Doc.has_extension("relations"):
            Doc.set_extension("relations", default=None)
        if self._extractor is None:
            options = Options.read(self._options)
            self._fingerprint = _fingerprint(self._source)
            with using_device(self._device):
                _, classifier = open_for_extraction(
                    self._source, self._data, options, self._annotate, self._negative_label
                )
            if self._rules:
                classifier = classifier._replace(pairing=Pairing(**self._rules["pairing"]))
            self._rules = {
                "pairing": classifier.pairing._asdict(),
                "negative_label": classifier.negative_label,
            }
            self._extractor = Extractor(classifier, self._types, splits_sentences=self._split)
        return self._extractor

    def _finds_entities(self, extractor: "Extractor") -> bool:
        """With `types`, the user has asked for the pipeline's entities."""
        return extractor.finds_entities and not self._types

    def __getstate__(self) -> dict[str, Any]:
        """A process that spaCy spawns opens the model again."""
        return vars(self) | {"_extractor": None}

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Store a run or an export in the pipeline, so that it can move and does not change."""
        self._opened()
        if _fingerprint(self._source) != self._fingerprint:
            raise RelexError(f"{self._source} has changed since it was loaded. Add the pipe again.")
        if (model := _model_files(self._source)) is None:
            logger.warning(
                "The pipeline stores only the name %s, and not that model.", self._source
            )
            return
        with atomic_path(Path(path)) as draft:
            draft.mkdir()
            copy = shutil.copytree if model.is_dir() else shutil.copyfile
            copy(model, draft / _MODEL)
            write_json(draft / _RULES, self._rules)
        # spaCy has written its config already, and builds the component from it before `from_disk`.
        if (file := Path(path).with_name("config.cfg")).is_file():
            config = load_config(file, interpolate=False)
            config["components"][self.name] |= {"source": _STORED, "data": None}
            config.to_disk(file, interpolate=False)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "RelationComponent":
        if (rules := Path(path, _RULES)).is_file():
            self._rules = read_json(rules)
            self._source, self._data = str(Path(path, _MODEL).absolute()), None
            self._negative_label, self._extractor = self._rules["negative_label"], None
            self._opened()
        return self

    def __call__(self, doc: Doc) -> Doc:
        (result,) = self.pipe([doc])
        return result

    def pipe(self, docs: Iterable[Doc], batch_size: int = 0) -> Iterator[Doc]:
        """Set each document's relations, or None if it is refused. Documents share batches."""
        from relex.devices import using_device
        from relex.extraction.borrowed_taggers import entities_in
        from relex.text.documents import Document

        extractor = self._opened()
        if os.getpid() != self._process:
            import torch

            # In a forked process, a pool of threads that the parent has used would hang.
            torch.set_num_threads(1)
        waiting: deque[Doc] = deque()

        def documents() -> Iterator[Document]:
            for doc in docs:
                waiting.append(doc)
                entities = None if self._finds_entities(extractor) else entities_in(doc)
                yield Document(brief(doc.text, 40), doc.text, entities)

        results = extractor.extract(documents())
        while True:
            # The caller's device is restored before each document is yielded.
            with using_device(self._device):
                result = next(results, None)
            if result is None:
                return
            doc = waiting.popleft()
            triples = [
                {k: v for k, v in each.items() if k != "document"} for each in result.triples
            ]
            doc._.relations = None if result.refusal else triples
            yield doc


def _model_files(source: str) -> Path | None:
    """Return a run's archive or an export's folder, or None for any other kind of source."""
    from probing.sources.prefixes import EXPORT, RUN
    from probing.sources.specifications import parse_sources

    spec = parse_sources(source)[0]
    path = Path(spec.location)
    if spec.prefix == RUN and (path / "model.tar.gz").is_file():
        return path / "model.tar.gz"
    return path if spec.prefix in (RUN, EXPORT) and path.exists() else None


def _fingerprint(source: str) -> list[str]:
    model = _model_files(source)
    files = sorted(model.rglob("*")) if model and model.is_dir() else filter(None, [model])
    return [file_hash(each) for each in files if each.is_file()]
