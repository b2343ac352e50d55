"""The data behind the page's list of sentences, packed to keep the file small."""

import json
from typing import Any

from probing.results.sentences import Labels, Sentences

# A label's character. Those below it would need escapes in JSON or HTML, as would a backslash.
_FIRST_CODE = ord("]")


def packed(sentences: Sentences, models: list[str], room: int) -> dict[str, Any] | None:
    """With as many of the sentences as fit in `room` bytes."""
    size = len(sentences.cases)
    while size:
        data = _first(size, sentences, models)
        if len(json.dumps(data)) <= room:
            return data
        size = size * 3 // 4
    return None


def _first(size: int, sentences: Sentences, models: list[str]) -> dict[str, Any]:
    cases, share = sentences.cases[:size], size / len(sentences.cases)
    relations = _Code()
    views = {}
    for task, gold in sentences.gold.items():
        code = _Code()
        answers = {m: sentences.answers.get(m, {}).get(task) for m in models}
        views[task] = {
            "gold": code.text(gold[:size]),
            "answers": {
                model: code.text(found[:size]) for model, found in answers.items() if found
            },
            "labels": code.labels,
        }
    edits: dict[str, dict[str, Any]] = {}
    for edit, edited in sentences.edited.items():
        kept = [each for each in edited[: round(share * len(edited))] if each.at < size]
        code = _Code()
        after = {model: sentences.after.get(model, {}).get(edit) for model in models}
        edits[edit] = {
            "cases": [[each.at, each.text] for each in kept],
            "gold": code.text([each.expected for each in kept]),
            "answers": {m: code.text([*found[: len(kept)]]) for m, found in after.items() if found},
            "labels": code.labels,
        }
        if any(each.donor for each in kept):
            edits[edit]["donors"] = relations.text([each.donor for each in kept])
    return {
        "firstCode": _FIRST_CODE,
        "cases": [[each.id, each.text] for each in cases],
        "relations": {
            "gold": relations.text([e.relation for e in cases]),
            "labels": relations.labels,
        },
        "groups": {
            name: [at for at in held if at < size] for name, held in sentences.groups.items()
        },
        "tasks": views,
        "edits": edits,
    }


class _Code:
    """A list of labels as text, with a character for each."""

    def __init__(self) -> None:
        self._numbers: dict[str | None, int] = {}

    def text(self, labels: Labels) -> str:
        numbers = (self._numbers.setdefault(label, len(self._numbers)) for label in labels)
        return "".join(chr(_FIRST_CODE + number) for number in numbers)

    @property
    def labels(self) -> Labels:
        return list(self._numbers)
