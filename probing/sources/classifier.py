"""A fine-tuned Hugging Face sequence classifier, on sentences marked as it was trained."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from probing.results.records import Layer
from probing.sources import classifier_loading as loading
from probing.sources.checking import check_source, few
from probing.sources.classifier_markers import Marking, choose_marking
from probing.sources.options import SourceOptions
from probing.sources.pooling import pool_layers, span_masks
from probing.sources.source import Block, Source
from probing.sources.windows import fitted
from relex import checkpoints
from relex.corpus import Example
from relex.devices import DTYPES, find_device
from relex.errors import RelexError, located
from relex.files import value_hash
from relex.pieces import words_of_pieces
from relex.pretrained import PADDING_TRIED, accepted, by_length
from relex.text.markers import Marked, respaced


class _Input:
    """From examples to what the tokenizer gives for their marked text."""

    def __init__(self, marking: Marking, spacing: str, limit: int) -> None:
        self.tokenizer, self.markers, self.limit = marking.tokenizer, marking.markers, limit
        self._marking, self._spacing = marking, spacing

    def mark(self, example: Example) -> Marked:
        return self.markers.mark(respaced(example, self._spacing), self._marking.spelled)

    def encode(self, examples: Sequence[Example], offsets: bool) -> list[tuple[Marked, dict]]:
        marked = list(map(self.mark, examples))
        found = self.tokenizer(
            [m.text for m in marked], return_offsets_mapping=offsets, verbose=False
        )
        result = []
        for at, example in enumerate(examples):
            if len(found["input_ids"][at]) <= self.limit:
                result.append((marked[at], {key: values[at] for key, values in found.items()}))
            else:
                result += self.encode([fitted(example, self._fits)], offsets)
        return result

    def _fits(self, example: Example) -> bool:
        return (
            len(self.tokenizer(self.mark(example).text, verbose=False)["input_ids"]) <= self.limit
        )


class _Pass(NamedTuple):
    logits: torch.Tensor
    vectors: torch.Tensor
    states: Sequence[torch.Tensor]


class _Network:
    """A classifier, cut in two where its last top-level module, the head, begins."""

    def __init__(self, model: Any) -> None:
        self.model = model.to(find_device())
        if model.config.pad_token_id is None:
            # A decoder wants one before it takes a batch. Such a model gets no padding.
            vars(model.config)["pad_token_id"] = -1
        self._head: Any = None
        self._takes_sequences = False

    @torch.no_grad()
    def run(self, inputs: dict[str, Any], with_states: bool = False) -> _Pass:
        calls: list[tuple[Any, torch.Tensor, torch.Tensor]] = []
        parts = [part for part in self.model.children() if part is not self.model.base_model]
        hooks = [
            part.register_forward_hook(
                lambda part, given, result: calls.append((part, given[0], result))
            )
            for part in parts
        ]
        tensors = {
            key: torch.tensor(value, device=self.model.device) for key, value in inputs.items()
        }
        try:
            output = self.model(**accepted(self.model, tensors), output_hidden_states=with_states)
        finally:
            for hook in hooks:
                hook.remove()
        if not calls:
            raise RelexError("it has no head beside its base model.")
        self._head, entering, leaving = calls[-1]
        if leaving.dim() == 3:  # a decoder scores every piece, and then picks one
            picked = (leaving == output.logits[:, None]).all(dim=2).int().argmax(dim=1)
            entering = entering[torch.arange(len(entering)), picked]
        elif entering.dim() == 3:  # the head itself takes the first piece
            entering, self._takes_sequences = entering[:, 0], True
        states = output.get("hidden_states") or output.get("encoder_hidden_states") or ()
        return _Pass(output.logits, entering, states)

    @torch.no_grad()
    def head(self, vectors: np.ndarray) -> np.ndarray:
        rows = torch.as_tensor(vectors, device=self.model.device, dtype=self.model.dtype)
        logits = self._head(rows[:, None] if self._takes_sequences else rows)
        return logits.cpu().double().softmax(dim=1).numpy()


def open_classifier(location: str, options: SourceOptions) -> Source:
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
        network, facts = _Network(model), {"base": checkpoint.base, "dtype": options.dtype}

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
        source.notes = [*notes, *loading.multi_label_doubts(logits, model.config)]
    return source


class Classifier(Source):
    """Its vector is what enters its classification head."""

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
        network: _Network,
        shown: _Input,
        options: SourceOptions,
        labels: list[str],
        fingerprint: str,
        facts: dict[str, Any],
        layers: list[int] | None = None,
    ) -> None:
        self._network, self._input, self._options = network, shown, options
        # Until `prove` has shown that it is safe.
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
        if not self._input.tokenizer.is_fast:
            raise RelexError("its tokenizer gives no character offsets, which --layers needs.")
        inputs = self._input.tokenizer([checkpoints.SENTENCES[0]])
        states = self._network.run(dict(inputs), with_states=True).states
        return self._options.whole_layers([layer.shape[1] for layer in states])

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
            _Network(model), self._input, self._options, labels, fingerprint, {}, self._layers
        )
        with checkpoints.running():
            twin.prove()
        return twin

    def prove(self) -> torch.Tensor:
        """Against the plain call on a few test sentences, one at a time. Returns its logits."""
        model, tokenizer = self._network.model, self._input.tokenizer
        test = self._options.corpus.splits["test"]
        examples = [test[row] for row in few(test)]
        logits = {}
        with torch.no_grad():
            for example, (marked, _) in zip(
                examples, self._input.encode(examples, False), strict=True
            ):
                inputs = tokenizer(marked.text, return_tensors="pt").to(model.device)
                logits[id(example)] = model(**accepted(model, inputs)).logits[0].float().cpu()
        # Twice each, since only sentences of one length share a batch so far.
        check_source(self, examples * 2, lambda example: logits[id(example)].softmax(dim=0))
        self._pads = self._is_blind_to_padding(examples[0])
        return torch.stack(list(logits.values()))

    def _is_blind_to_padding(self, example: Example) -> bool:
        ((_, pieces),) = self._input.encode([example], offsets=False)
        size = len(pieces["input_ids"])
        if "attention_mask" not in pieces or self._network.model.config.pad_token_id < 0:
            return False

        def results(length: int) -> list[torch.Tensor]:
            found = self._network.run(self._padded([pieces], length), with_states=True)
            return [found.vectors, *(found.states[layer][:, :size] for layer in self._layers)]

        longer = min(size + PADDING_TRIED, self._input.limit)
        return longer > size and all(
            checkpoints.agree(one, other, other.dtype)
            for one, other in zip(results(longer), results(size), strict=True)
        )

    def _padded(self, batch: Sequence[dict], length: int) -> dict[str, list]:
        """On the right, so that no piece changes its position."""
        fillers = {"input_ids": self._network.model.config.pad_token_id, "offset_mapping": (0, 0)}
        return {
            key: [each[key] + [fillers.get(key, 0)] * (length - len(each[key])) for each in batch]
            for key in batch[0]
        }

    def blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        encoded = self._input.encode(examples, offsets=bool(self._layers))
        lengths = [len(pieces["input_ids"]) for _, pieces in encoded]
        for rows in by_length(lengths, self._options.batch_size, may_pad=self._pads):
            inputs = self._padded([encoded[row][1] for row in rows], lengths[rows[-1]])
            offsets = inputs.pop("offset_mapping", [])
            result = self._network.run(inputs, with_states=bool(self._layers))
            vectors: dict[Layer, np.ndarray] = {None: result.vectors.float().cpu().numpy()}
            if self._layers:
                marked = [encoded[row][0] for row in rows]
                words = torch.tensor(list(map(_piece_words, marked, offsets)))
                masks = span_masks([(each.head, each.tail) for each in marked], words)
                vectors |= pool_layers(result.states, self._layers, words, *masks)
            yield rows, vectors


def _piece_words(marked: Marked, offsets: Sequence[tuple[int, int]]) -> list[int]:
    """For each piece its part, counted from 1; 0 for a special token or a marker."""
    owners = words_of_pieces(marked.parts, marked.gaps, offsets, (marked.head, marked.tail))
    return [
        part + 1 if end and not marked.is_marker[part] else 0
        for part, (_, end) in zip(owners, offsets, strict=True)
    ]
