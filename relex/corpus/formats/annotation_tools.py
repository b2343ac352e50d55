"""Reads the JSON exports of Label Studio, doccano and Prodigy."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from relex.corpus.formats import values
from relex.corpus.formats.base import PRESET, JsonFormat, as_a_models, register
from relex.corpus.formats.values import Record
from relex.errors import RelexError
from relex.text.example import Example
from relex.text.passages import (
    NOT_ANNOTATED,
    Link,
    Mention,
    WholeDocument,
    document_pairs,
    name_of,
    passages,
)

# In the tasks that relex writes: the name of its predictions, the key of a document's own id, and
# the label of an entity that has no type.
MODEL_VERSION, OWN_ID, UNTYPED = "relex", "relex_id", "(entity)"
_UNLABELLED = "relations without a label (left out, and no negatives either)"


def _place(span: Record, start: str = "start", end: str = "end") -> list[tuple[int, int]]:
    return [(values.number(span, start), values.number(span, end))]


def _examples(
    name: str | None,
    text: Any,
    mentions: list[Mention],
    links: list[Link],
    notes: Counter[str],
    counts_utf16: bool = False,
) -> Iterable[Example | WholeDocument]:
    if not isinstance(text, str):
        raise RelexError("it has no text.")
    notes[_UNLABELLED] += sum(link.label is None for link in links)
    document = passages(text, mentions, notes, is_from_a_browser=counts_utf16)
    return document_pairs(name_of(name, text), document, links, notes)


@register("label_studio")
class LabelStudio(JsonFormat):
    rank = PRESET
    implies_negatives = True

    def fits(self, record: Record) -> bool:
        return isinstance(record.get("data"), dict) and bool(
            record.keys() & {"annotations", "predictions"}
        )

    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        done = [a for a in values.objects(record, "annotations") if not a.get("was_cancelled")]
        if done:
            further = "further annotations of a task (the ground truth or the first is used)"
            notes[further] += len(done) - 1
            chosen = max(done, key=lambda each: bool(each.get("ground_truth")))
            return self._read(record, chosen, notes)
        # An export may list predictions by their numbers alone.
        predictions = values.listed(record.get("predictions") or [], "'predictions'")
        for each in () if record.get("annotations") else predictions:
            if isinstance(each, dict) and each.get("model_version") == MODEL_VERSION:
                return as_a_models(self._read(record, each, notes))
        notes[
            "Label Studio tasks with predictions only, which are no gold labels (left out)"
            if predictions
            else "tasks that were skipped, or not annotated (left out)"
        ] += 1
        return ()

    def _read(
        self, record: Record, annotation: Record, notes: Counter[str]
    ) -> Iterable[Example | WholeDocument]:
        mentions: list[Mention] = []
        links = []
        for result in values.objects(annotation, "result"):
            value = result.get("value")
            if result.get("type") == "relation":
                links += _arrows(result)
            elif isinstance(value, dict) and "start" in value:
                kind = next((each for each in _labels(value) if each != UNTYPED), None)
                entity = values.name(result, "id") or len(mentions)
                mentions.append(Mention(entity, _place(value), kind, values.name(value, "text")))
        data = values.an_object(record.get("data"), "'data'")
        texts = [each for each in data.values() if isinstance(each, str)]
        text = data.get("text") or max(texts, key=len, default=None)
        name = values.name(data, OWN_ID) or values.name(record, "id")
        return _examples(name, text, mentions, links, notes)


def _labels(result: Record) -> tuple[str, ...]:
    return values.strings(result.get("labels") or [], "'labels'")


def _arrows(result: Record) -> list[Link]:
    """Return a relation's links. An arrow to the left points from `to_id` to `from_id`."""
    one, other = values.name(result, "from_id"), values.name(result, "to_id")
    orders = {"left": [(other, one)], "bi": [(one, other), (other, one)]}
    pairs = orders.get(str(result.get("direction")), [(one, other)])
    return [Link(*pair, label) for pair in pairs for label in _labels(result) or [None]]


@register("doccano")
class Doccano(JsonFormat):
    rank = PRESET
    implies_negatives = True

    def fits(self, record: Record) -> bool:
        return record.keys() >= {"text", "entities", "relations"}

    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        mentions = [
            Mention(
                values.name(entity, "id"),
                _place(entity, "start_offset", "end_offset"),
                values.name(entity, "label"),
            )
            for entity in values.objects(record, "entities")
        ]
        links = [
            Link(*(values.name(relation, key) for key in ("from_id", "to_id", "type")))  # type: ignore[arg-type]
            for relation in values.objects(record, "relations")
        ]
        if not (mentions or links):
            notes[NOT_ANNOTATED] += 1
            return ()
        name, text = values.name(record, "id"), record.get("text")
        return _examples(name, text, mentions, links, notes, counts_utf16=True)


@register("prodigy")
class Prodigy(JsonFormat):
    rank = PRESET
    implies_negatives = True

    def fits(self, record: Record) -> bool:
        is_prodigys = bool(record.keys() & {"spans", "answer", "_input_hash"})
        return is_prodigys and record.keys() >= {"text", "relations"}

    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        if (answer := values.name(record, "answer") or "accept") != "accept":
            notes[f"records answered {answer} (left out)"] += 1
            return ()
        spans, links = values.objects(record, "spans"), []
        for relation in values.objects(record, "relations"):
            head, tail = (values.an_object(relation.get(k), k) for k in ("head_span", "child_span"))
            spans += [head, tail]
            links.append(Link(*_place(head), *_place(tail), values.name(relation, "label")))  # type: ignore[call-arg, arg-type]
        kinds = {_place(span)[0]: values.name(span, "label") for span in reversed(spans)}
        # Prodigy's tokens may be parts of a word. Their text shows whether the offsets fit.
        tokens = {_place(each)[0]: each.get("text") for each in values.objects(record, "tokens")}
        mentions = [
            Mention(place, [place], kind, _text_of_tokens(tokens, *place))
            for place, kind in kinds.items()
        ]
        return _examples(None, record.get("text"), mentions, links, notes)


def _text_of_tokens(tokens: dict[tuple[int, int], Any], start: int, end: int) -> str | None:
    """Return the text of the tokens that exactly fill this place, if there are such tokens."""
    inside = sorted(place for place in tokens if start <= place[0] and place[1] <= end)
    is_filled = inside and (inside[0][0], inside[-1][1]) == (start, end)
    return " ".join(str(tokens[place]) for place in inside) if is_filled else None
