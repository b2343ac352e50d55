"""A model trained with `allennlp train`."""

import copy
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.data.token_indexers import SingleIdTokenIndexer
from allennlp.models.archival import Archive

from probing.solver.features import default_device
from probing.sources.base import Block, Layer, SourceOptions, StreamedSource, register_source
from probing.sources.pooling import pool_layers
from relex.archives import load_run, stored_facts
from relex.callbacks import precompute_features
from relex.compat.internals import token_embedders
from relex.data.batches import Batches
from relex.data.masking import MaskedIndexer, feature_of, unwrapped
from relex.data.vocabulary import WORDS
from relex.embedders.tuned_transformer import TunedTransformer
from relex.errors import RelexError
from relex.files import value_hash
from relex.pretrained import weights_hash

_BATCH_SIZE = 64
_PAPER_ENCODERS = {f"relex_{name}": name for name in ("boe", "cnn", "bilstm", "gcn")}
_PAPER_ENCODERS["stacked_self_attention"] = "self_attention"
_PAPER_TRANSFORMERS = {"bert-base-uncased": "bert_uncased", "bert-base-cased": "bert_cased"}


def training_corpus(run: str) -> Path:
    """The folder that a run was trained on: as its config says, or else where it was then."""
    config, facts = stored_facts(run)
    folders = (Path(config["train_data_path"]).parent, Path(facts["corpus"]["folder"]))
    for folder in folders:
        if (folder / "train.json").is_file():
            return folder
    raise RelexError(f"{run} was trained on {folders[0]}, which is not here. Give it with --data.")


@register_source("run")
class TrainedModel(StreamedSource):
    """The encoder's pooled output, on the input that the model was trained on."""

    def __init__(self, location: str, options: SourceOptions) -> None:
        super().__init__(location, options)
        self._is_reset = False
        self._archive = self._load()
        self._reader = self._archive.validation_dataset_reader
        self._masking = next(
            (i.mode for i in self._reader.token_indexers.values() if isinstance(i, MaskedIndexer)),
            None,
        )
        if options.unmasked:
            self._reader = self._reader.unmasked()
        self._tuned = self._tuned_transformer(self._archive.model)
        top = self._tuned[1].transformer.config.num_hidden_layers if self._tuned else None
        self._layers = [] if top is None else options.chosen_layers(top)

    def _load(self) -> Archive:
        device = 0 if default_device().type == "cuda" else -1
        return load_run(self.location, cuda_device=device, overrides=self.options.overrides)

    @staticmethod
    def _tuned_transformer(model: Any) -> tuple[str, TunedTransformer] | None:
        embedders = token_embedders(model).items()
        return next((each for each in embedders if isinstance(each[1], TunedTransformer)), None)

    @cached_property
    def _model(self) -> Any:
        if not self._is_reset:
            return self._archive.model
        model = self._load().model
        model.reset_to_initial()
        return model

    @cached_property
    def _content(self) -> str:
        model, config = self._archive.model, self._archive.config.as_dict(quiet=True)
        vocabulary = model.vocab
        return value_hash(
            weights_hash(model.state_dict()),
            {
                n: list(vocabulary.get_token_to_index_vocabulary(n))
                for n in vocabulary.get_namespaces()
            },
            vocabulary.fingerprints,
            [config.get(key) for key in ("model", "dataset_reader", "validation_dataset_reader")],
        )

    def fingerprint(self) -> str:
        return value_hash(
            self._content, self._is_reset, bool(self._masking) and self.options.unmasked
        )

    def layers(self) -> list[Layer]:
        return [*self._layers, None]

    def untrained(self, seed: int) -> "TrainedModel":
        """The archive keeps the weights that training started from, so `seed` plays no part."""
        twin = copy.copy(self)
        twin._is_reset = True
        vars(twin).pop("_model", None)
        return twin

    def blocks(self, split: str) -> Iterator[Block]:
        instances = list(map(self._reader.text_to_instance, self.options.corpus.splits[split]))
        for instance in instances:
            self._reader.apply_token_indexers(instance)
        batches = Batches(instances, _BATCH_SIZE)
        batches.index_with(self._model.vocab)
        batches.set_target_device(default_device())
        precompute_features(self._model, batches)
        for rows, batch in batches.in_length_order():
            yield rows, self._encode(batch)

    @torch.no_grad()
    def _encode(self, batch: dict[str, Any]) -> dict[Layer, np.ndarray]:
        tuned = self._tuned_transformer(self._model)
        if not (tuned and self._layers):
            return {None: self._model.encode(**batch).cpu().numpy()}
        name, embedder = tuned
        outputs = []
        with embedder.transformer.register_forward_hook(lambda *call: outputs.append(call[-1])):
            own = self._model.encode(**batch).cpu().numpy()
        places = (batch["tokens"][name]["piece_words"], batch["head_mask"], batch["tail_mask"])
        return pool_layers(outputs[0].hidden_states, self._layers, *places) | {None: own}

    @torch.no_grad()
    def classify(self, vectors: np.ndarray) -> list[str]:
        logits = self._model.classify(torch.tensor(vectors, device=default_device()).float())
        return [self._model.labels[index] for index in logits.argmax(dim=1).tolist()]

    def describe(self) -> dict[str, Any]:
        config = self._archive.config.as_dict(quiet=True)
        corpus = self._archive.model.vocab.corpus
        return {
            "seed": config.get("pytorch_seed"),
            "trained_on": {"name": corpus.name, "hash": corpus.hash},
            "masking": self._masking,
            "probed_unmasked": bool(self._masking) and self.options.unmasked,
            "paper_variant": _paper_variant(config["model"], self._masking),
            "unknown_words": self._unknown_words(),
        }

    def _unknown_words(self) -> dict[str, float] | None:
        """On test, in percent: of tokens, and of examples with one in an argument."""
        for indexer in map(unwrapped, self._reader.token_indexers.values()):
            if isinstance(indexer, SingleIdTokenIndexer) and feature_of(indexer) == "text":
                break
        else:
            return None
        known = self._archive.model.vocab.get_token_to_index_vocabulary(indexer.namespace or WORDS)
        tokens, arguments = [], []
        for example in self.options.corpus.splits["test"]:
            words = [word.lower() if indexer.lowercase_tokens else word for word in example.words]
            unknown = [word not in known for word in words]
            tokens += unknown
            arguments.append(
                any(unknown[i] for i in (*example.head.indices, *example.tail.indices))
            )
        return {
            "tokens": 100 * float(np.mean(tokens)),
            "arguments": 100 * float(np.mean(arguments)),
        }


def _paper_variant(model: dict[str, Any], masking: str | None) -> list[str] | None:
    """The row of the paper's tables with this kind of encoder, embedding and masking."""
    encoder = model["encoder"]
    while isinstance(encoder, dict):
        encoder = encoder.get("encoder") or encoder.get("type")
    embeddings = set()
    for embedder in model["embedder"].get("token_embedders", {}).values():
        if embedder.get("type") == "relex_frozen_transformer":
            embeddings.add(_PAPER_TRANSFORMERS.get(embedder["model_name"].split("/")[-1]))
        elif embedder.get("type") == "relex_words":
            embeddings.add("glove" if embedder.get("pretrained_file") else None)
        else:
            embeddings.add("elmo" if embedder.get("type") == "relex_elmo" else None)
    embedding = "elmo" if embeddings == {"elmo", "glove"} else embeddings.pop()
    is_known = encoder in _PAPER_ENCODERS and masking in (None, "type+role")
    if not is_known or embedding is None or embeddings - {"elmo", "glove"}:
        return None
    return [_PAPER_ENCODERS[encoder], embedding, "true" if masking else "false"]
