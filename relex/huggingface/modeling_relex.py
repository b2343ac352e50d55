"""A relation extractor as a transformers model. `relex export` copies this file into a folder.

It also copies every module that this one imports, so they may import only each other, the standard
library, torch and transformers.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    PretrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)

from relex.huggingface.marker_model import MarkerModel, Settings
from relex.huggingface.spans import SpanClassifier

# Of `from_pretrained`'s options, these say where the files are.
_PLACE = ("cache_dir", "local_files_only", "revision", "subfolder", "token")
# Under these names, a config could ask transformers to fetch code, such as an attention kernel.
_NOT_READ = ("_", "attn_implementation", "auto_map", "experts_implementation", "quantization")


class RelexConfig(PretrainedConfig):
    """`encoder` is the transformer's own config, and `settings` are those of a `MarkerModel`."""

    model_type = "relex"

    def __init__(
        self,
        format_version: int | None = None,
        encoder: dict[str, Any] | None = None,
        settings: dict[str, Any] | None = None,
        **others: Any,
    ) -> None:
        super().__init__(**others)
        self.format_version, self.encoder, self.settings = format_version, encoder, settings


class RelexModel(PreTrainedModel):
    """Finds relations with `extract`, and labels a marked pair with `predict`."""

    config_class = RelexConfig
    _supports_sdpa = True

    def __init__(self, config: RelexConfig) -> None:
        super().__init__(config)
        given = config.settings or {}
        self.settings = Settings(**{each.name: given[each.name] for each in fields(Settings)})
        shape = {k: v for k, v in (config.encoder or {}).items() if not k.startswith(_NOT_READ)}
        self.transformer = AutoModel.from_config(
            AutoConfig.for_model(**shape), trust_remote_code=False
        )
        width = self.transformer.config.hidden_size
        self.symbols = torch.nn.Embedding(len(self.settings.symbols), width)
        self.output = torch.nn.Linear(2 * width, len(self.settings.labels))
        self.span_classifier = None
        if entities := self.settings.entities:
            classes = 1 + len(entities["types"])
            self.span_classifier = SpanClassifier(width, classes, entities["widest"], dropout=0)
        self.tokenizer: Any = None
        self.post_init()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **options: Any) -> Any:
        """Load the model together with its tokenizer."""
        loaded = super().from_pretrained(name, *args, **options)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        place = {key: options[key] for key in _PLACE if key in options}
        model.tokenizer = PreTrainedTokenizerFast.from_pretrained(name, **place)
        return loaded

    def save_pretrained(self, folder: Any, *args: Any, **options: Any) -> Any:
        self.tokenizer.save_pretrained(folder)
        return super().save_pretrained(folder, *args, **options)

    def marker_model(self) -> MarkerModel:
        parts = (self.transformer, self.symbols.weight, self.output, self.span_classifier)
        return MarkerModel(self.settings, self.tokenizer, *parts)

    def extract(self, text: Any) -> Any:
        """Return the triples of a text, or a list of triples for each text of a list.

        In place of a text, give {"text": ..., "entities": [{"start", "end", "type"}, ...]} to use
        your own entities.
        """
        return self.marker_model().extract(text)

    def predict(self, text: Any = None, **record: Any) -> Any:
        """Return the label and the probabilities of a marked pair, or of each pair of a list.

        Mark it as in "<e1>Bayer</e1> bought <e2>Monsanto</e2>.". A model with typed markers also
        needs `head_type` and `tail_type`, as keywords or beside "text" in a dict.
        """

        def completed(given: Any) -> dict[str, Any]:
            return record | ({"text": given} if isinstance(given, str) else dict(given or {}))

        if record:
            is_one = text is None or isinstance(text, str | Mapping)
            text = completed(text) if is_one else list(map(completed, text))
        return self.marker_model().predict(text)
