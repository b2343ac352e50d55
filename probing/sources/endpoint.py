"""`openai:MODEL`: a chat model behind an OpenAI-compatible API."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

from probing.sources.chat_client import SERVER_ERROR, TOO_LONG, ChatClient, Message, Reply
from probing.sources.label_names import LabelNames, bare
from probing.sources.model import Answers
from probing.sources.options import SourceOptions
from probing.sources.prompt_file import Prompt, made_prompt
from probing.sources.source import Source
from relex.corpus import Example
from relex.errors import RelexError, brief
from relex.files import value_hash

CONCURRENCY, MAX_CONCURRENCY = 4, 256
# After this many paid replies, of which none is a label, more would only cost more.
_PATIENCE = 100
_THOUGHT = re.compile(r"^.*</think>", re.DOTALL)


def open_endpoint(location: str, options: SourceOptions) -> Source:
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
    client = ChatClient(address, location, list(prompt.labels))
    return Endpoint(client, prompt, options.concurrency or CONCURRENCY)


class Endpoint(Source):
    """It gives labels, and no probabilities."""

    answers_directly = True
    may_give_probabilities = False
    likely_faults = "a prompt that does not explain the labels, or a model that is too small"

    def __init__(self, client: ChatClient, prompt: Prompt, concurrency: int) -> None:
        self._client, self._prompt, self._concurrency = client, prompt, concurrency
        self._names = LabelNames(prompt.labels)
        self._has_given_a_label = False
        fingerprint = value_hash(client.address, client.model, prompt.model_dump())
        super().__init__(labels=list(prompt.labels), fingerprint=fingerprint, reads=prompt.reads)

    def describe(self) -> dict[str, Any]:
        return {"address": self._client.address, "prompt": self._prompt.model_dump()}

    def messages(self, example: Example) -> list[Message]:
        prompt = self._prompt
        choices = [
            label if bare(wording.rstrip(".")) == bare(label) else f"{label}: {wording}"
            for label, wording in prompt.labels.items()
        ]
        form = 'Answer as {"label": LABEL}, with one of these labels:'
        turns = []
        for shown in prompt.shown:
            turns += [prompt.question_on(shown), json.dumps({"label": shown.label})]
        turns.append(prompt.question_on(example))
        # Not as a system message, which some servers refuse.
        turns[0] = "\n".join([prompt.instruction, form, *choices, "", turns[0]]).lstrip()
        roles = ("user", "assistant")
        return [{"role": roles[at % 2], "content": turn} for at, turn in enumerate(turns)]

    def question_key(self, example: Example) -> str:
        return value_hash(self._prompt.question_on(example))

    def is_final_failure(self, answer: str) -> bool:
        """A refusal was paid for, as any answer is."""
        return answer not in (TOO_LONG, SERVER_ERROR)

    def before_asking(self, count: int) -> str:
        shown = len(self._prompt.examples)
        examples = f", each with the prompt's {shown} examples" if shown and count else ""
        return f"at most {count:,} sentences will be sent to {self._client.host}{examples}."

    def after_asking(self) -> str:
        return str(self._client.usage)

    def answer(self, examples: Sequence[Example]) -> Iterator[tuple[Sequence[int], Answers]]:
        """Each as it arrives. After an error or Ctrl-C, the calls under way are still awaited."""
        waiting = iter(enumerate(examples))
        running: dict[Future[Reply], int] = {}
        error: BaseException | None = None
        # One call goes first, so that a wrong address, key or option fails only once.
        room = self._concurrency if self._client.usage.calls else 1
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
        self._has_given_a_label |= latest in self._prompt.labels
        if self._has_given_a_label or self._client.usage.calls < _PATIENCE:
            return None
        return RelexError(
            f"none of its first {_PATIENCE} replies is a label, so nothing more is sent. The last "
            f"is {brief(latest, 100)}. Try another --prompt, or another model. If you repair the "
            "server instead, delete its stored answers; the next command names their file."
        )

    def _label_in(self, reply: Reply, example: Example) -> str:
        """The label that it gives, or else what it did."""
        if reply.failure:
            return reply.failure
        text = _THOUGHT.sub("", reply.text).strip()
        if given := re.search(r'"label"\s*:\s*("(?:[^"\\\n]|\\["\\/]|\\u[0-9a-fA-F]{4})*")', text):
            text = json.loads(given[1], strict=False)
        wordings = zip(self._prompt.wordings(example), self._prompt.labels, strict=True)
        by_wording = {bare(wording): label for wording, label in wordings}
        # A label within a longer sentence could be one that the sentence denies.
        plain = re.sub(r"^(label|answer|relation)\s*:", "", text.strip("`*\"' \n"), flags=re.I)
        plain = plain.strip("`*\"'. \n")
        if self._names.knows(plain):
            return self._names.spelled(plain)
        return by_wording.get(bare(plain), f"(said: {text[:200]})")
