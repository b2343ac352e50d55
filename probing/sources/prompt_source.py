"""`prompt:MODEL` scores each label by its likelihood after a prompt. It parses no text."""

import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, permutations, product
from typing import Any

import torch
import transformers
from more_itertools import chunked

from probing.results.records import Layer
from probing.sources.model import Answers, as_answers
from probing.sources.prefixes import SourceOptions
from probing.sources.prompt_file import EXAMPLES, Prompt, made_prompt
from probing.sources.prompt_likelihood import (
    Decoder,
    EncoderDecoder,
    Ids,
    UncachedDecoder,
    shared_length,
)
from probing.sources.source import Block, Source
from relex.corpus import Corpus, Example, Span
from relex.devices import DTYPES, find_device
from relex.errors import RelexError, located
from relex.files import value_hash
from relex.huggingface import checkpoints
from relex.text.markers import CONVENTIONS
from relex.text.windows import fitted, note_of_windows

# What opens a model's thought, and what closes it.
_THOUGHTS = {"<think>": "</think>", "<thought>": "</thought>", "[THINK]": "[/THINK]"}
_ANSWERS_STORED_AT_ONCE = 4
# A wording may take a few pieces more after the prompt than alone.
_SPARE_PIECES = 4
_TAGS, _BRACKETS = CONVENTIONS["tags"].strings, CONVENTIONS["brackets"].strings


def open_source(location: str, options: SourceOptions) -> Source:
    corpus = options.whole_corpus
    if options.prompt or corpus.info.name == "semeval":
        prompt = Prompt.load(options.prompt or "semeval")
    else:
        prompt = _made_to_fit(location, corpus)
    prompt.check_covers(options.corpus)
    source = _load(location, prompt, options)
    source.notes = list(note_of_windows(options.corpus.splits["test"], source.fits, source.limit))
    return source


def _made_to_fit(location: str, corpus: Corpus) -> Prompt:
    """Make a prompt with as many examples as fit in half of the model's input."""
    with located(location):
        tokenizer = checkpoints.load_tokenizer(location)
        room = checkpoints.input_limit(tokenizer, checkpoints.load_config(location)) // 2
    for examples in range(EXAMPLES, -1, -1):
        prompt = _as_multiple_choice(made_prompt(corpus, examples), tokenizer)
        text = "\nAnswer: ".join(prompt.turns(_sample("a")))
        if len(tokenizer(text, verbose=False)["input_ids"]) <= room:
            break
    return prompt


def _as_multiple_choice(prompt: Prompt, tokenizer: Any) -> Prompt:
    """Word each label as letters. A label's own name would be the likelier the shorter it is."""
    codes = _codes_of_equal_length(len(prompt.labels), tokenizer)
    labels = dict(zip(prompt.labels, codes, strict=True))
    options = "".join(f"\n{code}: {label}" for label, code in labels.items())
    instruction = f"{prompt.instruction} Answer with the letters of one of these options.{options}"
    return prompt.model_copy(update={"instruction": instruction, "labels": labels})


def _codes_of_equal_length(count: int, tokenizer: Any) -> list[str]:
    """Return `count` codes of the same number of pieces, such as "A" or "A B"."""
    letters_by_size = defaultdict(list)
    for letter in string.ascii_uppercase:
        # An answer may begin the reply, or follow a space.
        alone, spaced = tokenizer([letter, f" {letter}"], add_special_tokens=False)["input_ids"]
        letters_by_size[len(alone), len(spaced)].append(letter)
    letters = max(letters_by_size.values(), key=len)
    length = next(size for size in range(1, count + 1) if len(letters) ** size >= count)
    return [" ".join(code) for code in islice(product(letters, repeat=length), count)]


def _load(location: str, prompt: Prompt, options: SourceOptions) -> "Prompted":
    with located(location):
        is_two_part = checkpoints.load_config(location).is_encoder_decoder
        kind = (
            transformers.AutoModelForSeq2SeqLM if is_two_part else transformers.AutoModelForCausalLM
        )
        loaded = checkpoints.load_model(kind, location, DTYPES[options.dtype])
        tokenizer = checkpoints.load_tokenizer(location)
        ids = torch.tensor([[1, 2]])
        with checkpoints.running():
            fault = checkpoints.tokenizer_fault(tokenizer, loaded.model)
            fault = fault or checkpoints.weights_fault(
                loaded, lambda: loaded.model(ids, labels=ids).logits
            )
            if fault:
                raise RelexError(f"{fault}.")
            source = Prompted(loaded.model.to(find_device()), tokenizer, prompt, options, location)
            source.prove()
    return source


class Prompted(Source):
    """Its vector is the state before the answer. That alone gives no answer, so it has no head."""

    has_vectors = answers_directly = True
    is_run_by_relex = True
    may_vary = False
    may_read_fields = False
    likely_faults = (
        "wordings of unequal length or frequency, a prompt without examples, or a model that is "
        "too small for the task"
    )

    def __init__(
        self, model: Any, tokenizer: Any, prompt: Prompt, options: SourceOptions, location: str
    ) -> None:
        self._network, self._tokenizer, self._prompt = model, tokenizer, prompt
        self._options, self._location = options, location
        self._is_chat = prompt.chat and bool(tokenizer.chat_template)
        self.limit = checkpoints.input_limit(tokenizer, model.config)
        if not self.fits(_sample("a")):
            raise RelexError(
                f"the prompt leaves no room for a sentence in its {self.limit:,} word pieces. "
                "Give a shorter --prompt."
            )
        self.tolerance = checkpoints.tolerance(model.dtype)
        # A chat template may hold today's date, so the hash is of what it makes.
        sample = self.text(_sample("a"))
        fingerprint = value_hash(
            checkpoints.fingerprint(model, tokenizer), prompt.model_dump(), sample
        )
        super().__init__(labels=list(prompt.labels), fingerprint=fingerprint, reads=prompt.reads)
        top = len(self._scorer.states(self._ids(sample))) - 1
        self._layers = options.chosen_layers(top)
        self.layers = [*self._layers, None]

    @cached_property
    def _scorer(self) -> Decoder | EncoderDecoder:
        if self._network.config.is_encoder_decoder:
            return EncoderDecoder(self._network, self._options.batch_size)
        prompts = [self._ids(self.text(_sample(word))) for word in ("a", "Z")]
        # The last shared piece is left out, since it may join with whatever follows it.
        stem = prompts[0][: max(0, shared_length(prompts) - 1)]
        return Decoder(self._network, stem, self._options.batch_size)

    @property
    def settings(self) -> object:
        return self.limit

    def describe(self) -> dict[str, Any]:
        return {
            "revision": checkpoints.commit_of(self._location),
            "dtype": self._options.dtype,
            "base": self._options.base,
            "prompt": self._prompt.model_dump() | {"chat": self._is_chat},
        }

    def untrained(self, seed: int) -> Source | None:
        base = self._options.base
        return _load(base, self._prompt, self._options) if base else None

    def text(self, example: Example) -> str:
        """Return all the text that comes before the answer."""
        turns = list(map(self._readable, self._prompt.turns(example)))
        if self._is_chat:
            roles = ("user", "assistant")
            messages = [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(turns)]
            return self._tokenizer.apply_chat_template(
                messages,
                tokenize=False,
                add_generation_prompt=True,
                # Templates use one or the other of these names.
                enable_thinking=False,
                thinking=False,
            )
        solved = [f"{q}\nAnswer: {a}" for q, a in zip(turns[:-1:2], turns[1::2], strict=True)]
        return "\n\n".join([*solved, f"{turns[-1]}\nAnswer:"])

    def _has_unknown(self, text: str) -> bool:
        ids = self._tokenizer(text, add_special_tokens=False)["input_ids"]
        return self._tokenizer.unk_token_id in ids

    @cached_property
    def _lacks_tags(self) -> bool:
        """Tell whether the tokenizer cannot spell the tags. T5's has no piece for `<`."""
        return self._has_unknown(" ".join(_TAGS))

    def _readable(self, text: str) -> str:
        for tag, bracket in zip(_TAGS, _BRACKETS, strict=True) if self._lacks_tags else ():
            text = text.replace(tag, bracket)
        return text

    def _ids(self, text: str) -> Ids:
        if self._network.config.is_encoder_decoder:
            return self._tokenizer(text, verbose=False)["input_ids"]
        ids = self._tokenizer(text, add_special_tokens=not self._is_chat, verbose=False)[
            "input_ids"
        ]
        ends_itself = not self._is_chat and ids[-1] in (
            self._tokenizer.eos_token_id,
            self._tokenizer.sep_token_id,
        )
        return ids[:-1] if ends_itself else ids

    def fits(self, example: Example) -> bool:
        size = len(self._ids(self.text(example)))
        if not self._network.config.is_encoder_decoder:
            answers = self._tokenizer(self._prompt.wordings(example), add_special_tokens=False)
            size += max(map(len, answers["input_ids"])) + _SPARE_PIECES
        return size <= self.limit

    def pieces(self, example: Example) -> tuple[Ids, list[Ids]]:
        """Return the pieces of the prompt, and the pieces of each label's wording after it."""
        example = fitted(example, self.fits)
        text, wordings = self.text(example), self._prompt.wordings(example)
        prompt = self._ids(text)
        if self._network.config.is_encoder_decoder:
            return prompt, self._tokenizer(text_target=wordings)["input_ids"]
        # Prompt and answer are tokenized together, since one piece may span both.
        gap = "" if self._is_chat else " "
        wholes = [self._ids(text + gap + wording) for wording in wordings]
        prompt = prompt[: shared_length([prompt, *wholes])]
        return prompt, [whole[len(prompt) :] for whole in wholes]

    def answer(self, examples: Sequence[Example]) -> Iterator[tuple[Sequence[int], Answers]]:
        for rows in chunked(range(len(examples)), _ANSWERS_STORED_AT_ONCE):
            scores = torch.stack([self._scorer.scores(*self.pieces(examples[at])) for at in rows])
            chances = scores.cpu().double().softmax(dim=1).numpy()
            yield rows, as_answers(chances, len(rows), self.labels, "the model")

    def blocks(self, examples: Sequence[Example]) -> Iterator[Block]:
        for row, example in enumerate(examples):
            states = self._scorer.states(self.pieces(example)[0])
            chosen: dict[Layer, torch.Tensor] = {layer: states[layer] for layer in self._layers}
            chosen[None] = states[-1]
            yield (
                [row],
                {layer: state[None].float().cpu().numpy() for layer, state in chosen.items()},
            )

    def prove(self) -> None:
        """Check the scores of the shortest and the longest answer against a plain forward pass."""
        prompt, answers = self.pieces(self._options.corpus.splits["test"][0])
        self._check_can_read(answers)
        self._check_does_not_think(prompt)
        order = sorted(range(len(answers)), key=lambda at: len(answers[at]))
        ends = [order[0], order[-1]]
        plain = torch.stack([self._scorer.plain_score(prompt, answers[at]) for at in ends])

        def agrees() -> bool:
            ours = self._scorer.scores(prompt, answers)
            return checkpoints.agree(ours[ends], plain, self._network.dtype)

        if agrees():
            return
        if isinstance(self._scorer, Decoder):
            self._scorer = UncachedDecoder(self._network, self._options.batch_size)
        if not agrees():
            raise RelexError(
                "relex computes other scores for its labels than a plain forward pass does. If it "
                "is not a generative model, write hf: or classifier:."
            )

    def _check_can_read(self, answers: Sequence[Ids]) -> None:
        is_marked = "marked" in self._prompt.placeholders
        if is_marked and self._lacks_tags and self._has_unknown(" ".join(_BRACKETS)):
            raise RelexError(
                "its tokenizer can spell neither <e1> nor [E1]. Give a --prompt that uses "
                "{sentence}, {head} and {tail}."
            )
        for (label, pieces), (other, longer) in permutations(
            zip(self._prompt.labels, answers, strict=True), 2
        ):
            if longer[: len(pieces)] == pieces:
                relation = "is the same as" if pieces == longer else "begins"
                raise RelexError(
                    f"in this tokenizer's pieces, the wording of {label} {relation} that of "
                    f"{other}, so they cannot be told apart. Give a --prompt with other wordings."
                )

    def _check_does_not_think(self, prompt: Ids) -> None:
        """Refuse a model that thinks first, since labels would be scored where it thinks."""
        if not isinstance(self._scorer, Decoder):
            return
        ending = self.text(_sample("a"))[-100:]
        following = self._tokenizer.decode(self._scorer.likeliest_next(prompt)).strip()
        if following in _THOUGHTS or any(
            ending.rfind(opening) > ending.rfind(closing) for opening, closing in _THOUGHTS.items()
        ):
            raise RelexError(
                "it thinks before it answers, and its chat template cannot turn that off. Serve "
                "it, and audit it as openai:MODEL, which lets it think."
            )


def _sample(word: str) -> Example:
    return Example(
        id="", tokens=(word, word), head=Span(0, 1), tail=Span(1, 2), head_type=word, tail_type=word
    )
