"""Any Hugging Face encoder or decoder, with no training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch

from probing.sources.base import REPEAT, Block, Source, SourceOptions
from probing.sources.model import Model
from probing.sources.pooling import pool_layers, span_masks
from relex import checkpoints
from relex.corpus import Example, Span
from relex.corpus.markers import conventions_among
from relex.devices import DTYPES, find_device
from relex.errors import RelexError, located
from relex.files import value_hash
from relex.pieces import Pieces
from relex.pretrained import (
    Pretrained,
    accepted,
    is_causal,
    load_pretrained,
    of_equal_length,
    plain_states,
    random_twin,
)


def open_encoder(location: str, options: SourceOptions) -> Source:
    pretrained = load_pretrained(location, dtype=DTYPES[options.dtype])
    with located(location):
        if pretrained.fault:
            raise RelexError(f"{pretrained.fault}.")
        pretrained.model.to(find_device())
        with checkpoints.running():
            plain = plain_states(pretrained.model, pretrained.tokenizer, checkpoints.SENTENCES[0])
            layers = options.whole_layers(list(map(len, plain)), default=(-1,))
            source = HuggingFaceModel(pretrained, options, layers)
            source.prove()
        source.notes = list(_doubts(location, pretrained, options))
    return source


def _doubts(location: str, pretrained: Pretrained, options: SourceOptions) -> Iterator[str]:
    classes = pretrained.model.config.architectures or ()
    has_head = any(name.endswith("ForSequenceClassification") for name in classes)
    if has_head or conventions_among(pretrained.tokenizer.get_added_vocab()):
        yield (
            "hf: ignores this checkpoint's head and shows it no markers; to measure the classifier "
            f"itself, write classifier:{location}"
        )
    if options.pooling != REPEAT and is_causal(pretrained):
        yield (
            "in a decoder, the first argument's states have not seen the second; with "
            "--pooling repeat, both have seen the whole sentence"
        )


def _repeated(example: Example) -> Example:
    """The sentence, then the head and the tail again. Those copies are the arguments."""
    head, tail = (example.tokens[span.start : span.end] for span in (example.head, example.tail))
    size, middle = len(example.tokens), len(example.tokens) + len(head)
    tokens = example.tokens + head + tail
    return Example(
        id=example.id, tokens=tokens, head=Span(size, middle), tail=Span(middle, len(tokens))
    )


class HuggingFaceModel(Source):
    """The vector joins the mean states of the head, the tail and the sentence."""

    is_run_by_relex = True
    may_vary = False

    def __init__(
        self,
        pretrained: Pretrained,
        options: SourceOptions,
        layers: list[int],
        random_seed: int | None = None,
    ) -> None:
        fingerprint = value_hash(pretrained.fingerprint, options.pooling, random_seed)
        super().__init__(Model(encode=self.encode, fingerprint=fingerprint, reads=()))
        self.layers = self._layers = layers
        self.tolerance = checkpoints.tolerance(DTYPES[options.dtype])
        self._pretrained, self._options = pretrained, options
        self._random_seed = random_seed

    @property
    def settings(self) -> object:
        return self._pretrained.splitter.limit

    def describe(self) -> dict[str, Any]:
        options = self._options
        return {
            "revision": self._pretrained.revision,
            "dtype": options.dtype,
            "pooling": options.pooling,
        }

    def untrained(self, seed: int) -> Source:
        return HuggingFaceModel(self._pretrained, self._options, self._layers, seed)

    @cached_property
    def _model(self) -> Any:
        model, seed = self._pretrained.model, self._random_seed
        return (model if seed is None else random_twin(model, seed)).to(find_device())

    def prove(self) -> None:
        """Its pieces and its states, alone and in a batch, are those of the plain call."""
        tokenizer = self._pretrained.tokenizer
        for text in checkpoints.SENTENCES:
            example = Example(id="", tokens=tuple(text.split()), head=Span(0, 1), tail=Span(1, 2))
            ids = self._split(example).ids
            if ids != tokenizer(text)["input_ids"]:
                raise RelexError(
                    "word by word, its tokenizer gives other pieces than for a sentence."
                )
            plain = plain_states(self._model, tokenizer, text)
            for batch in ([ids], [ids, ids[::-1]]):
                states = self._states(batch)
                if not all(
                    checkpoints.agree(states[at][0], plain[at], plain[at].dtype)
                    for at in self._layers
                ):
                    raise RelexError("its states here are not those of the library's plain call.")

    def blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        if self._options.pooling == REPEAT:
            examples = list(map(_repeated, examples))
        # A sentence goes through the model once, however many argument pairs it has.
        rows_of: dict[tuple, list[int]] = defaultdict(list)
        for row, example in enumerate(examples):
            pieces = self._split(example)
            rows_of[tuple(pieces.ids), tuple(pieces.words)].append(row)
        sentences = list(rows_of)
        for group in of_equal_length([len(ids) for ids, _ in sentences], self._options.batch_size):
            batch = [sentences[index] for index in group]
            states = self._states([ids for ids, _ in batch])
            owners = [at for at, sentence in enumerate(batch) for _ in rows_of[sentence]]
            rows = [row for sentence in batch for row in rows_of[sentence]]
            words = torch.tensor([words for _, words in batch])[owners] + 1
            masks = span_masks([(examples[row].head, examples[row].tail) for row in rows], words)
            yield rows, pool_layers(states, self._layers, words, *masks, owners=owners)

    def _split(self, example: Example) -> Pieces:
        arguments = (example.head, example.tail)
        return self._pretrained.splitter.split(example.words, arguments, example.id)

    @torch.no_grad()
    def _states(self, ids: Sequence[Sequence[int]]) -> Sequence[torch.Tensor]:
        """The sentences are of one length."""
        pieces = torch.tensor(ids, device=self._model.device)
        inputs = {"input_ids": pieces, "attention_mask": torch.ones_like(pieces)}
        if types := self._pretrained.splitter.token_types(pieces.shape[1]):
            inputs["token_type_ids"] = pieces.new_tensor(types).expand_as(pieces)
        return self._model(**accepted(self._model, inputs), output_hidden_states=True).hidden_states
