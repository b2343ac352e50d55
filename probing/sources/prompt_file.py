"""A prompt holds what a generative model is told, and how the model would word each label."""

import json
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import _jsonnet
from pydantic import BaseModel, ConfigDict, ValidationError

from probing.sources.label_names import labels_of
from relex.corpus import Corpus, Example
from relex.corpus.formats.reading import record_example
from relex.errors import RelexError, brief, located
from relex.files import read_text
from relex.text.directed_labels import names_tail_first
from relex.text.markers import tagged

_SHIPPED = Path(__file__).parent / "prompts"
# A prompt that relex makes shows at most this many examples.
EXAMPLES = 10
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
# In doubled braces, a word is no placeholder: {{x}} stands for the text {x}.
_ESCAPED = re.compile(r"\{(\{\w+\})\}")
_EITHER = re.compile(f"{_ESCAPED.pattern}|{_PLACEHOLDER.pattern}")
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
        """Load a Jsonnet or JSON file, or a prompt that relex ships, by its name."""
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
            raise RelexError(
                f"there is no {{{unknown[0]}}}. Choose from {', '.join(_NAMES)}, or double the "
                "braces to keep them as text."
            )
        if not {"sentence", "marked"} & _placeholders(self.question):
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

    def check_covers(self, corpus: Corpus) -> None:
        gold = {example.label for example in corpus.splits["test"] if example.label}
        if lacking := sorted(gold - self.labels.keys()):
            raise RelexError(f"the prompt has no wording for the labels {brief(lacking, 200)}.")

    @property
    def reads(self) -> list[str]:
        return ["types"] if self.placeholders & {"head_type", "tail_type"} else []

    @property
    def placeholders(self) -> set[str]:
        return _placeholders(" ".join([self.question, *self.labels.values()]))

    @property
    def has_varying_wordings(self) -> bool:
        return any(map(_placeholders, self.labels.values()))

    @cached_property
    def shown(self) -> list[Example]:
        return list(map(record_example, self.examples))

    def wordings(self, example: Example) -> list[str]:
        return [_filled(wording, example) for wording in self.labels.values()]

    def question_on(self, example: Example) -> str:
        return _filled(self.question, example)

    def turns(self, example: Example) -> list[str]:
        """Return questions and answers in turn, ending with this example's question."""
        turns = []
        for shown in self.shown:
            turns += [self.question_on(shown), _filled(self.labels[str(shown.label)], shown)]
        turns.append(self.question_on(example))
        # The instruction is not a system message, because some chat templates refuse those.
        turns[0] = f"{self.instruction}\n\n{turns[0]}".lstrip()
        return turns


def made_prompt(corpus: Corpus, examples: int = EXAMPLES) -> Prompt:
    """Make a prompt from the labels' names and a short train sentence for each common label."""
    labels, negative = labels_of(corpus), corpus.info.negative_label
    if len(labels) < 2:
        raise RelexError(
            "a prompt needs two labels or more. Give --data that has them, or --prompt."
        )
    instruction = (
        "In each sentence, <e1> and </e1> mark the head, and <e2> and </e2> mark the tail. Name "
        "the relation that the sentence states between the head and the tail."
    )
    if any(names_tail_first(label) is not None for label in labels):
        instruction += (
            " In a label, (e1,e2) means that the head has the first role that the label names, and "
            "(e2,e1) means that the tail has it."
        )
    if negative in labels:
        instruction += f" If it states none of the relations, the answer is {negative}."
    by_label = defaultdict(list)
    for example in corpus.splits["train"]:
        by_label[example.label].append(example)
    commonest = sorted(by_label.values(), key=len, reverse=True)[:examples]
    # The very shortest sentences are often fragments.
    shown = [sorted(each, key=lambda e: len(e.tokens))[len(each) // 5] for each in commonest]
    return Prompt(
        instruction=instruction,
        question="{marked}",
        # The period keeps one wording from being the start of another.
        labels={label: _PLACEHOLDER.sub(r"{\g<0>}", label) + "." for label in labels},
        examples=[_record(each) | {"label": each.label} for each in shown],
    )


def _filled(template: str, example: Example) -> str:
    """Fill in the placeholders in one pass, so that braces in a sentence stay text."""

    def value(match: re.Match[str]) -> str:
        text, name = match.groups()
        if text:
            return text
        if name == "sentence":
            return example.text
        if name == "marked":
            return tagged(example)
        if name in ("head", "tail"):
            return example.text_of(getattr(example, name))
        if getattr(example, name) is None:
            raise RelexError(f"the prompt holds {{{name}}}, and example {example.id} has none.")
        return getattr(example, name)

    return _EITHER.sub(value, template)


def _record(example: Example) -> dict[str, Any]:
    """Return the example as a record, with its original text if that is known."""
    head, tail = list(example.head), list(example.tail)
    record = {"tokens": list(example.tokens), "head": head, "tail": tail}
    return record | {"text": example.text} if example.spacing else record


def _placeholders(template: str) -> set[str]:
    return {name for _, name in _EITHER.findall(template) if name}
