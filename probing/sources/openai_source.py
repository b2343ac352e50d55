"""`openai:MODEL` asks a chat model behind an OpenAI-compatible API, and reads its final answer."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, NamedTuple

from probing.sources.label_names import LabelNames, bare
from probing.sources.model import Answers
from probing.sources.openai_client import REFUSED, Address, ChatClient, Message, Reply
from probing.sources.prefixes import SourceOptions
from probing.sources.prompt_file import Prompt, made_prompt
from probing.sources.source import Source
from relex.corpus import Example
from relex.errors import RelexError, brief
from relex.files import value_hash
from relex.progress import say

CONCURRENCY, MAX_CONCURRENCY = 4, 256
# Asking stops if none of this many first replies is a label, since more would only add cost.
_PATIENCE = 100

_THOUGHT = r"(?:think|thinking|thought|reasoning)"
_UP_TO_THE_ANSWER = re.compile(
    rf"^.*(?:[<\[◁]/{_THOUGHT}[>\]▷]|<\|channel\|>final<\|message\|>)", re.DOTALL | re.IGNORECASE
)
_OPEN_THOUGHT = re.compile(rf"[<\[◁]{_THOUGHT}[>\]▷]", re.IGNORECASE)
_LEAD_IN = re.compile(r"^(final )?(label|answer|relation)\W?\W?:", re.IGNORECASE)
_DECORATION = "`*\"'. \t\r\n"


def open_source(location: str, options: SourceOptions) -> Source:
    address = options.base_url or os.environ.get("OPENAI_BASE_URL")
    if not location:
        raise RelexError("write openai:MODEL, with the name that the server gives the model.")
    if not address:
        raise RelexError(
            f"openai:{location} needs the server's address, as --base-url or OPENAI_BASE_URL. "
            "relex sends text only to an address that you give. OpenAI's own is "
            "https://api.openai.com/v1."
        )
    if (options.concurrency or 0) > MAX_CONCURRENCY:
        raise RelexError(f"--concurrency is at most {MAX_CONCURRENCY}.")
    corpus = options.whole_corpus
    prompt = Prompt.load(options.prompt) if options.prompt else made_prompt(corpus)
    prompt.check_covers(corpus)
    client = ChatClient(Address.parse(address), location, list(prompt.labels), options.max_tokens)
    return Endpoint(client, prompt, options.concurrency or CONCURRENCY)


class Endpoint(Source):
    """An endpoint gives labels, but no probabilities."""

    answers_directly = True
    may_give_probabilities = False
    likely_faults = "a prompt that does not explain the labels, or a model that is too small"

    def __init__(self, client: ChatClient, prompt: Prompt, concurrency: int) -> None:
        self._client, self._prompt, self._concurrency = client, prompt, concurrency
        self._names = LabelNames(prompt.labels)
        self._replies, self._has_given_a_label = 0, False
        fingerprint = value_hash(client.address.public, client.model, prompt.model_dump())
        super().__init__(labels=list(prompt.labels), fingerprint=fingerprint, reads=prompt.reads)

    def describe(self) -> dict[str, Any]:
        return {"address": self._client.address.public, "prompt": self._prompt.model_dump()}

    def messages(self, example: Example) -> list[Message]:
        prompt = self._prompt
        form = 'Answer as {"label": LABEL}, with one of these labels:'
        turns = []
        for shown in prompt.shown:
            answer = json.dumps({"label": shown.label}, ensure_ascii=False)
            turns += [self._own_text(shown), answer]
        # The instruction is in the last message. Ollama drops earlier ones when its context is
        # full, and some servers refuse a system message.
        last = [prompt.instruction, form, *self._choices(example), "", prompt.question_on(example)]
        turns.append("\n".join(last).lstrip())
        roles = ("user", "assistant")
        return [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(turns)]

    def _wordings(self, example: Example) -> dict[str, str]:
        return dict(zip(self._prompt.labels, self._prompt.wordings(example), strict=True))

    def _choices(self, example: Example) -> list[str]:
        return [
            label if bare(wording.rstrip(".")) == bare(label) else f"{label}: {wording}"
            for label, wording in self._wordings(example).items()
        ]

    def _own_text(self, example: Example) -> str:
        """Return the parts of a message that depend on the example."""
        choices = [*self._choices(example), ""] if self._prompt.has_varying_wordings else []
        return "\n".join([*choices, self._prompt.question_on(example)])

    def question_key(self, example: Example) -> str:
        return value_hash(self._own_text(example))

    def is_final_failure(self, answer: str) -> bool:
        """Count a refusal or a cut-off reply as final, since it was paid for. Others may pass."""
        return answer in (REFUSED, self._client.cut_off)

    def before_asking(self, count: int) -> str:
        shown = len(self._prompt.examples)
        examples = f", each with the prompt's {shown} examples" if shown and count else ""
        route = self._client.address.route
        return f"at most {count:,} sentences will be sent to {route}{examples}."

    def after_asking(self) -> str:
        return str(self._client.usage)

    def answer(self, examples: Sequence[Example]) -> Iterator[tuple[Sequence[int], Answers]]:
        """Yield each answer as it arrives. After an error or Ctrl-C, await the calls under way."""
        if not self._replies:
            say(f"Calling {self._client.model} at {self._client.address.route}.")
        waiting = iter(enumerate(examples))
        running: dict[Future[Reply], int] = {}
        error: BaseException | None = None
        # One call goes first, so that a wrong address, key or option fails only once.
        room = self._concurrency if self._replies else 1
        with ThreadPoolExecutor(self._concurrency) as threads:
            while True:
                for row, example in islice(waiting, 0 if error else room - len(running)):
                    running[threads.submit(self._client.ask, self.messages(example))] = row
                if not running:
                    break
                try:
                    done = wait(running, return_when=FIRST_COMPLETED).done
                except KeyboardInterrupt as interrupt:
                    if isinstance(error, KeyboardInterrupt):
                        raise
                    error, done = interrupt, set()
                for call in done:
                    row, room = running.pop(call), self._concurrency
                    if call.exception() is None:
                        label = self._label_in(call.result(), examples[row])
                        yield [row], Answers([label], None)
                        error = error or self._useless(label)
                    else:
                        error = error or call.exception()
        if error:
            raise error

    def _useless(self, latest: str) -> RelexError | None:
        self._replies += 1
        self._has_given_a_label |= latest in self._prompt.labels
        if self._has_given_a_label or self._replies < _PATIENCE:
            return None
        return RelexError(
            f"none of its first {_PATIENCE} replies is a label, so nothing more is sent. The last "
            f"is {brief(latest, 100)}. Try another --prompt, or another model."
        )

    def _label_in(self, reply: Reply, example: Example) -> str:
        """Return the reply's label, or else its failure or its text in brackets."""
        if reply.failure:
            return reply.failure
        text = without_thoughts(reply.text)
        return final_label(text, self._names, self._wordings(example)) or f"(said: {text[:200]})"


def without_thoughts(reply: str) -> str:
    return _UP_TO_THE_ANSWER.sub("", reply).strip()


def final_label(text: str, names: LabelNames, wordings: Mapping[str, str]) -> str | None:
    """Return the label that the text ends with, or the only one that it gives as an answer.

    A label within a longer sentence does not count, since the sentence may deny it.
    """
    if _OPEN_THOUGHT.search(text):
        return None
    by_wording = {bare(wording.strip(_DECORATION)): label for label, wording in wordings.items()}

    def label_of(said: str) -> str | None:
        plain = _LEAD_IN.sub("", said.strip(_DECORATION)).strip(_DECORATION)
        known = next(filter(names.knows, (said.strip(), plain)), None)
        return by_wording.get(bare(plain)) if known is None else names.spelled(known)

    objects = list(_objects(text))
    if objects and not objects[-1].after.strip(f"{_DECORATION}]}}"):
        return label_of(objects[-1].label)
    *earlier, last = text.strip(_DECORATION).split("\n")
    # The last line of a list of labels is no answer.
    is_final = _LEAD_IN.match(last.strip(_DECORATION)) or not any(map(label_of, earlier))
    if label := label_of(text) or (is_final and label_of(last)):
        return label
    if len(objects) != 1:
        return None
    before, said, after = objects[0]
    label = label_of(said)
    stands_alone = re.search(r"(^|[\n:])[\s`*]*$", before)
    is_revised = any(bare(other) in bare(after) for other in wordings if other != label)
    return label if stands_alone and not is_revised else None


class _Object(NamedTuple):
    """This holds the label in a JSON object, and the text around that object."""

    before: str
    label: str
    after: str


def _objects(text: str) -> Iterator[_Object]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for brace in re.finditer(r'\{\s*"', text):
        if brace.start() < end:
            continue
        try:
            found, stop = decoder.raw_decode(text, brace.start())
        except json.JSONDecodeError:
            continue
        if "label" in found:
            end = stop
            yield _Object(text[: brace.start()], str(found["label"]), text[end:])
