"""A prompt: what a generative model is told, and how it would word each label."""

import json
import re
from pathlib import Path
from typing import Any

import _jsonnet
from pydantic import BaseModel, ConfigDict, ValidationError

from relex.corpus import Example
from relex.corpus.formats.reading import record_example
from relex.corpus.formats.text import tagged
from relex.errors import RelexError, brief, located
from relex.files import read_text

_SHIPPED = Path(__file__).parent / "prompts"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NAMES = ("sentence", "marked", "head", "tail", "head_type", "tail_type")


class Prompt(BaseModel):
    model_config = ConfigDict(extra="forbid")

    instruction: str = ""
    question: str
    # label -> its wording
    labels: dict[str, str]
    # Records as for `allennlp predict`, each with its label.
    examples: list[dict[str, Any]] = []
    # Whether to use the tokenizer's chat template, if it has one.
    chat: bool = True

    @classmethod
    def load(cls, name: str) -> "Prompt":
        """A Jsonnet or JSON file, or the name of a prompt that relex ships."""
        shipped = {path.stem: path for path in _SHIPPED.glob("*.jsonnet")}
        path = shipped.get(name, Path(name))
        with located(f"prompt {name}"):
            try:
                text = _jsonnet.evaluate_snippet(str(path), read_text(path))
                prompt = cls.model_validate(json.loads(text))
            except RuntimeError as error:
                raise RelexError(str(error).strip()) from None
            except ValidationError as error:
                first = error.errors()[0]
                raise RelexError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
            prompt.check()
        return prompt

    def check(self) -> None:
        if unknown := sorted(self.placeholders - set(_NAMES)):
            raise RelexError(f"there is no {{{unknown[0]}}}. Choose from {', '.join(_NAMES)}.")
        if not {"sentence", "marked"} & set(_PLACEHOLDER.findall(self.question)):
            raise RelexError("the question must hold {sentence} or {marked}.")
        if len(self.labels) < 2:
            raise RelexError("it needs a wording for two labels or more.")
        for label, wording in self.labels.items():
            for other, longer in self.labels.items():
                if other != label and f"{longer} ".startswith(f"{wording.strip()} "):
                    raise RelexError(
                        f"the wording of {label} begins that of {other}, so it would always be "
                        "at least as likely. End it with a period."
                    )
        for shown in self.shown:
            if shown.label not in self.labels:
                raise RelexError(f"an example's label, {brief(shown.label)}, has no wording.")

    @property
    def placeholders(self) -> set[str]:
        return set(_PLACEHOLDER.findall(" ".join([self.question, *self.labels.values()])))

    @property
    def shown(self) -> list[Example]:
        return list(map(record_example, self.examples))

    def wordings(self, example: Example) -> list[str]:
        return [_filled(wording, example) for wording in self.labels.values()]

    def turns(self, example: Example) -> list[str]:
        """Questions and answers in turn, ending with this example's question."""
        turns = []
        for shown in self.shown:
            turns += [_filled(self.question, shown), _filled(self.labels[str(shown.label)], shown)]
        turns.append(_filled(self.question, example))
        # Not as a system message, which some chat templates refuse.
        turns[0] = f"{self.instruction}\n\n{turns[0]}".lstrip()
        return turns


def _filled(template: str, example: Example) -> str:
    """In one pass, so that braces in a sentence stay text."""

    def value(match: re.Match[str]) -> str:
        name = match[1]
        if name == "sentence":
            return " ".join(example.words)
        if name == "marked":
            return tagged(example.words, example.head, example.tail)
        if name in ("head", "tail"):
            return example.text_of(getattr(example, name))
        if getattr(example, name) is None:
            raise RelexError(f"the prompt holds {{{name}}}, and example {example.id} has none.")
        return getattr(example, name)

    return _PLACEHOLDER.sub(value, template)
