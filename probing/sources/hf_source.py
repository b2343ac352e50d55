"""`hf:MODEL` takes vectors from any Hugging Face encoder or decoder, with no training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from probing.options import MEAN, REPEAT
from probing.results.records import Layer
from probing.sources.prefixes import SourceOptions
from probing.sources.source import Block, Source
from relex.corpus import Example, Span
from relex.devices import DTYPES, find_device, full_precision
from relex.errors import RelexError, located
from relex.files import value_hash
from relex.huggingface import checkpoints
from relex.huggingface.feeding import accepted, by_length
from relex.huggingface.pieces import NO_WORD, Pieces
from relex.huggingface.pretrained import (
    PADDING_TRIED,
    Pretrained,
    is_causal,
    load_pretrained,
    plain_states,
    random_twin,
)
from relex.text.markers import conventions_among
from relex.text.windows import fitted, note_of_windows


def open_source(location: str, options: SourceOptions) -> Source:
    pretrained = load_pretrained(location, dtype=DTYPES[options.dtype])
    with located(location):
        if pretrained.fault:
            raise RelexError(f"{pretrained.fault}.")
        pretrained.model.to(find_device())
        with checkpoints.running():
            plain = plain_states(pretrained.model, pretrained.tokenizer, checkpoints.SENTENCES[0])
            layers = options.whole_layers(list(map(len, plain)), default=(-1,))
            # In a decoder, the first argument has not seen the second. Its repetition has.
            pooling = options.pooling or (REPEAT if is_causal(pretrained) else MEAN)
            source = HuggingFaceModel(pretrained, replace(options, pooling=pooling), layers)
            source.prove()
        test, limit = options.corpus.splits["test"], pretrained.splitter.limit
        source.notes = [*_doubts(location, pretrained), *note_of_windows(test, source.fits, limit)]
    return source


class HuggingFaceModel(Source):
    """The vector joins the mean states of the head, the tail and the sentence."""

    has_vectors = True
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
        super().__init__(fingerprint=fingerprint, reads=())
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
        """Check that the pieces and states, alone and in a batch, equal those of the plain call."""
        tokenizer = self._pretrained.tokenizer
        for text in checkpoints.SENTENCES:
            example = Example(id="", tokens=tuple(text.split()), head=Span(0, 1), tail=Span(1, 2))
            ids = self._split(example).ids
            if ids != tokenizer(text)["input_ids"]:
                raise RelexError(
                    "its tokenizer splits single words differently from a whole sentence, so relex "
                    "cannot find the arguments' pieces. Wrap it in a probing.Model."
                )
            plain = plain_states(self._model, tokenizer, text)
            for batch in ([ids], [ids, ids[::-1]]):
                states = self._states(batch)
                if not all(
                    checkpoints.agree(states[at][0], plain[at], plain[at].dtype)
                    for at in self._layers
                ):
                    raise RelexError(
                        "relex computes other states for it than a plain call of transformers "
                        "does. Wrap it in a probing.Model."
                    )

    def blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        if self._options.pooling == REPEAT:
            # A window that was cut later would lie around the copies, and could lose the arguments.
            examples = [_repeated(fitted(each, self.fits)) for each in examples]
        # A sentence goes through the model once, however many argument pairs it has.
        rows_of: dict[tuple, list[int]] = defaultdict(list)
        for row, example in enumerate(examples):
            pieces = self._split(example)
            rows_of[tuple(pieces.ids), tuple(pieces.words)].append(row)
        sentences = list(rows_of)
        lengths = [len(ids) for ids, _ in sentences]
        for group in by_length(lengths, self._options.batch_size, may_pad=self._pads):
            batch = [sentences[index] for index in group]
            states = self._states([ids for ids, _ in batch])
            owners = [at for at, sentence in enumerate(batch) for _ in rows_of[sentence]]
            rows = [row for sentence in batch for row in rows_of[sentence]]
            words = pad_sequence([torch.tensor(each) for _, each in batch], True, NO_WORD)[owners]
            yield rows, self._pooled(states, owners, words, [examples[row] for row in rows])

    @full_precision()
    def _pooled(
        self,
        states: Sequence[torch.Tensor],
        owners: list[int],
        words: torch.Tensor,
        examples: Sequence[Example],
    ) -> dict[Layer, np.ndarray]:
        """Return the mean states of the head, the tail and the sentence, joined, for each layer.

        `owners` has each example's row of the states, and `words` has the word of each piece.
        """
        # Shape: (examples, 3 pools, start and end)
        spans = torch.tensor([(e.head, e.tail, (0, len(e.tokens))) for e in examples])
        # Shape: (examples, 3 pools, pieces)
        inside = ((spans[..., :1] <= words[:, None]) & (words[:, None] < spans[..., 1:])).float()
        weights = (inside / inside.sum(dim=2, keepdim=True).clamp(min=1)).to(states[0].device)
        rows = slice(None) if len(owners) == len(states[0]) else owners
        return {
            at: (weights @ states[at][rows].float()).flatten(1).cpu().numpy() for at in self._layers
        }

    def fits(self, example: Example) -> bool:
        shown = _repeated(example) if self._options.pooling == REPEAT else example
        return self._pretrained.splitter.fits(*_words_and_gaps(shown))

    def _split(self, example: Example) -> Pieces:
        arguments, (words, gaps) = (example.head, example.tail), _words_and_gaps(example)
        return self._pretrained.splitter.split(words, arguments, example.id, gaps=gaps)

    @cached_property
    def _pads(self) -> bool:
        """Tell whether padding on the right leaves a sentence's states unchanged."""
        ids = self._pretrained.tokenizer(checkpoints.SENTENCES[0])["input_ids"]
        longer = (ids * PADDING_TRIED)[
            : min(len(ids) + PADDING_TRIED, self._pretrained.splitter.limit)
        ]
        alone, padded = self._states([ids]), self._states([ids, longer])
        return all(
            checkpoints.agree(padded[at][0, : len(ids)], alone[at][0], alone[at].dtype)
            for at in self._layers
        )

    @torch.no_grad()
    @full_precision()
    def _states(self, ids: Sequence[Sequence[int]]) -> Sequence[torch.Tensor]:
        def padded(rows: Sequence[Any], filler: int = 0) -> torch.Tensor:
            return pad_sequence(list(map(torch.tensor, rows)), True, filler).to(self._model.device)

        splitter, pad = self._pretrained.splitter, self._pretrained.tokenizer.pad_token_id
        inputs = {
            "input_ids": padded(ids, pad or 0),
            "attention_mask": padded([[1] * len(each) for each in ids]),
        }
        if all(types := [splitter.token_types(len(each)) for each in ids]):
            inputs["token_type_ids"] = padded(types)
        return self._model(**accepted(self._model, inputs), output_hidden_states=True).hidden_states


def _doubts(location: str, pretrained: Pretrained) -> Iterator[str]:
    classes = pretrained.model.config.architectures or ()
    has_head = any(name.endswith("ForSequenceClassification") for name in classes)
    if has_head or conventions_among(pretrained.tokenizer.get_added_vocab()):
        yield (
            "hf: ignores this checkpoint's head and shows it no markers; to measure the classifier "
            f"itself, write classifier:{location}"
        )


def _words_and_gaps(example: Example) -> tuple[Sequence[str], Sequence[str] | None]:
    spacing = example.spacing
    return (spacing.written, spacing.gaps) if spacing else (example.words, None)


def _repeated(example: Example) -> Example:
    """Append copies of the head and the tail to the sentence, and make them its arguments."""
    head, tail = (example.tokens[span.start : span.end] for span in (example.head, example.tail))
    size, middle = len(example.tokens), len(example.tokens) + len(head)
    tokens = example.tokens + head + tail
    if spacing := example.spacing:
        places = (*range(size), *example.head.indices, *example.tail.indices)
        spacing = spacing.edited(tokens, spacing.origins(places))
    return Example(
        id=example.id,
        tokens=tokens,
        head=Span(size, middle),
        tail=Span(middle, len(tokens)),
        spacing=spacing,
    )
