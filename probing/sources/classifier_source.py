"""`classifier:MODEL` runs a Hugging Face sequence classifier on text marked as in its training."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from probing.results.records import Layer
from probing.sources import classifier_loading as loading
from probing.sources.classifier_markers import Marking, choose_marking
from probing.sources.classifier_network import Network
from probing.sources.prefixes import SourceOptions
from probing.sources.proofs import check_source, few
from probing.sources.source import Block, Source
from relex.corpus import Example
from relex.devices import DTYPES
from relex.errors import RelexError, located
from relex.files import value_hash
from relex.huggingface import checkpoints
from relex.huggingface.feeding import accepted, by_length
from relex.huggingface.pretrained import PADDING_TRIED
from relex.text.markers import Marked, respaced
from relex.text.windows import fitted, note_of_windows

# These texts differ in their length, their first word and their last.
_UNLIKE_TEXTS = (checkpoints.SENTENCES[0], "the old town")


class _Input:
    """Marks the arguments in examples, and tokenizes the marked text."""

    def __init__(self, marking: Marking, spacing: str, limit: int) -> None:
        self.tokenizer, self.markers, self.limit = marking.tokenizer, marking.markers, limit
        self._marking, self._spacing = marking, spacing

    def mark(self, example: Example) -> Marked:
        return self.markers.mark(respaced(example, self._spacing), self._marking.spelled)

    def encode(self, examples: Sequence[Example]) -> list[tuple[Marked, dict]]:
        marked = list(map(self.mark, examples))
        found = self.tokenizer([m.text for m in marked], verbose=False)
        result = []
        for at, example in enumerate(examples):
            if len(found["input_ids"][at]) <= self.limit:
                result.append((marked[at], {key: values[at] for key, values in found.items()}))
            else:
                result += self.encode([fitted(example, self.fits)])
        return result

    def fits(self, example: Example) -> bool:
        return (
            len(self.tokenizer(self.mark(example).text, verbose=False)["input_ids"]) <= self.limit
        )


def open_source(location: str, options: SourceOptions) -> Source:
    with located(location):
        checkpoint = loading.load_classifier(location, options.base, DTYPES[options.dtype])
        model, tokenizer = checkpoint.loaded.model, checkpoint.tokenizer
        if fault := checkpoints.tokenizer_fault(tokenizer, model):
            raise RelexError(f"{fault}.")
        with checkpoints.running():
            sentence = accepted(model, tokenizer(checkpoints.SENTENCES[0], return_tensors="pt"))
            if fault := checkpoints.weights_fault(
                checkpoint.loaded, lambda: model(**sentence).logits
            ):
                raise RelexError(
                    f"{fault}. For a model without a head, write hf:{location}; for one with a "
                    "head of its own, wrap it in a probing.Model."
                )
        labels = loading.choose_labels(options.labels, model.config, options.corpus)
        if checkpoint.base:
            loading.check_base(checkpoint.base, model, tokenizer)
        limit = checkpoints.input_limit(tokenizer, model.config)
        network, facts = Network(model), {"base": checkpoint.base, "dtype": options.dtype}

        def trial(marking: Marking, examples: Sequence[Example]) -> np.ndarray:
            shown = _Input(marking, options.spacing, limit)
            plain = Classifier(network, shown, options, labels, "", facts, layers=[])
            chances = network.head(plain.encode(examples))
            return (chances * [[e.label == label for label in labels] for e in examples]).sum(
                axis=1
            )

        renamed = loading.renamed_markers(location)
        with checkpoints.running():
            marking, notes = choose_marking(
                options.markers, tokenizer, renamed, options.whole_corpus, trial
            )
            weights = checkpoints.fingerprint(model, marking.tokenizer)
            fingerprint = value_hash(weights, marking.name, renamed, options.spacing, labels)
            facts |= {"revision": checkpoints.commit_of(location), "markers": marking.name}
            shown = _Input(marking, options.spacing, limit)
            source = Classifier(network, shown, options, labels, fingerprint, facts)
            logits = source.prove()
        lacks_negative = options.corpus.info.negative_label not in (None, *labels)
        notes += loading.multi_label_doubts(logits, model.config, lacks_negative)
        source.notes = [*notes, *note_of_windows(options.corpus.splits["test"], shown.fits, limit)]
    return source


class Classifier(Source):
    """Its vector is what enters its classification head, or would if a layer were the top one."""

    has_vectors = has_head = True
    is_run_by_relex = True
    may_vary = False
    may_read_fields = False
    likely_faults = (
        "other markers than it was trained with (--markers), its labels in another order "
        "(--labels), or head and tail the other way round"
    )

    def __init__(
        self,
        network: Network,
        shown: _Input,
        options: SourceOptions,
        labels: list[str],
        fingerprint: str,
        facts: dict[str, Any],
        layers: list[int] | None = None,
    ) -> None:
        self._network, self._input, self._options = network, shown, options
        # Padding stays off until `prove` has shown that it is safe.
        self._pads = False
        reads = ["types"] if shown.markers.are_typed else []
        super().__init__(labels=labels, fingerprint=fingerprint, reads=reads)
        self._facts = facts
        self.tolerance = checkpoints.tolerance(DTYPES[options.dtype])
        self._layers = self._choose_layers() if layers is None else layers
        self.layers = [*self._layers, None]

    def head(self, vectors: np.ndarray) -> np.ndarray:
        return self._network.head(vectors)

    def _choose_layers(self) -> list[int]:
        if self._options.layers is None:
            return []
        inputs = dict(self._input.tokenizer([checkpoints.SENTENCES[0]]))
        widths = self._network.layer_widths(inputs)
        readable = [layer for layer, width in enumerate(widths) if width == widths[-1]]
        if self._options.layers == "all":
            return readable
        layers = self._options.chosen_layers(len(widths) - 1)
        if others := [layer for layer in layers if layer not in readable]:
            raise RelexError(
                f"its head cannot read layer {others[0]}, which has another width. Choose --layers "
                f"from {','.join(map(str, readable))}."
            )
        return layers

    @property
    def settings(self) -> object:
        return self._input.limit

    def describe(self) -> dict[str, Any]:
        return dict(self._facts)

    def untrained(self, seed: int) -> Source | None:
        if not (base := self._facts["base"]):
            return None
        tokenizer = self._input.tokenizer
        model = loading.load_base(base, self._network.model, seed)
        fingerprint = value_hash(self.fingerprint, checkpoints.fingerprint(model, tokenizer))
        labels = list(self.labels or ())
        twin = Classifier(
            Network(model), self._input, self._options, labels, fingerprint, {}, self._layers
        )
        with checkpoints.running():
            twin.prove()
        return twin

    def prove(self) -> torch.Tensor:
        """Compare with the plain call on a few test sentences, and return that call's logits."""
        model, tokenizer = self._network.model, self._input.tokenizer
        test = self._options.corpus.splits["test"]
        examples = [test[row] for row in few(test)]
        logits = {}
        with torch.no_grad():
            for example, (marked, _) in zip(examples, self._input.encode(examples), strict=True):
                inputs = tokenizer(marked.text, return_tensors="pt").to(model.device)
                logits[id(example)] = model(**accepted(model, inputs)).logits[0].float().cpu()
        # Each goes in twice, since without padding only sentences of one length share a batch.
        check_source(self, examples * 2, lambda example: logits[id(example)].softmax(dim=0))
        if self._layers:
            self._check_top_layer()
        self._pads = self._is_blind_to_padding(examples[0])
        return torch.stack(list(logits.values()))

    def _check_top_layer(self) -> None:
        inputs = dict(self._input.tokenizer([checkpoints.SENTENCES[0]]))
        top, own = self._network.vectors(inputs, [-1]).values()
        if not checkpoints.agree(top, own, own.dtype):
            raise RelexError("relex cannot tell how its head reads a layer. Leave --layers out.")

    def _is_blind_to_padding(self, example: Example) -> bool:
        ((_, pieces),) = self._input.encode([example])
        size = len(pieces["input_ids"])
        if "attention_mask" not in pieces or self._network.model.config.pad_token_id < 0:
            return False

        def results(length: int) -> list[torch.Tensor]:
            inputs = self._padded([pieces], length)
            return list(self._network.vectors(inputs, self._layers).values())

        longer = min(size + PADDING_TRIED, self._input.limit)
        return longer > size and all(
            checkpoints.agree(one, other, other.dtype)
            for one, other in zip(results(longer), results(size), strict=True)
        )

    def _padded(self, batch: Sequence[dict], length: int) -> dict[str, list]:
        """Pad the batch on the right, so that no piece changes its position."""
        fillers = {"input_ids": self._network.model.config.pad_token_id}
        return {
            key: [each[key] + [fillers.get(key, 0)] * (length - len(each[key])) for each in batch]
            for key in batch[0]
        }

    @cached_property
    def _constant_layers(self) -> dict[Layer, torch.Tensor]:
        """Return layer 0's vector if all sentences share it, as when the head reads [CLS].

        It is computed once, because a probe would magnify the rounding of each batch.
        """
        if 0 not in self._layers:
            return {}
        one, other = (
            self._network.vectors(dict(self._input.tokenizer([text])), [0])[0]
            for text in _UNLIKE_TEXTS
        )
        return {0: one} if torch.allclose(one, other, atol=1e-6) else {}

    def blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        encoded = [pieces for _, pieces in self._input.encode(examples)]
        lengths = [len(pieces["input_ids"]) for pieces in encoded]
        for rows in by_length(lengths, self._options.batch_size, may_pad=self._pads):
            inputs = self._padded([encoded[row] for row in rows], lengths[rows[-1]])
            vectors = self._network.vectors(inputs, self._layers)
            vectors |= {at: row.repeat(len(rows), 1) for at, row in self._constant_layers.items()}
            yield rows, {at: each.float().cpu().numpy() for at, each in vectors.items()}
