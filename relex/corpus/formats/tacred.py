"""TACRED's layout, which prepared corpora use too: inclusive span ends, governors from 1."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from relex.corpus.example import Example, Span
from relex.corpus.formats import values
from relex.corpus.formats.base import JsonFormat, Record, register
from relex.corpus.tree import Tree

_KEYS = {
    *("id", "token", "tokens", *values.LABEL_KEYS),
    *(f"{role}_{part}" for role in ("subj", "obj") for part in ("start", "end", "type")),
    *(f"stanford_{layer}" for layer in ("pos", "ner", "head", "deprel")),
}


@register("tacred")
class Tacred(JsonFormat):
    def fits(self, record: Record) -> bool:
        return "subj_start" in record or "obj_start" in record

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        yield Example(
            id=values.name(record, "id") or "",
            tokens=values.strings(values.required(record, "token", "tokens"), "'token'"),
            head=_span(record, "subj"),
            tail=_span(record, "obj"),
            label=values.name(record, *values.LABEL_KEYS),
            head_type=values.name(record, "subj_type"),
            tail_type=values.name(record, "obj_type"),
            pos_tags=_layer(record, "stanford_pos"),
            entity_tags=_layer(record, "stanford_ner"),
            tree=_tree(record),
            fields=values.others(record, _KEYS),
        )


def _span(record: Record, role: str) -> Span:
    start, end = (
        values.integer(values.required(record, key), repr(key))
        for key in (f"{role}_start", f"{role}_end")
    )
    return Span(start, end + 1)


def _layer(record: Record, key: str) -> tuple[str, ...] | None:
    return values.strings(record[key], repr(key)) if record.get(key) else None


def _tree(record: Record) -> Tree | None:
    if not record.get("stanford_head"):
        return None
    heads = values.integers(record["stanford_head"], "'stanford_head'")
    labels = values.strings(values.required(record, "stanford_deprel"), "'stanford_deprel'")
    return Tree(tuple([head - 1 for head in heads]), labels)


def to_record(example: Example) -> dict[str, Any]:
    tree = example.tree
    record = {
        "id": example.id,
        "relation": example.label,
        "token": example.tokens,
        "subj_start": example.head.start,
        "subj_end": example.head.end - 1,
        "obj_start": example.tail.start,
        "obj_end": example.tail.end - 1,
        "subj_type": example.head_type,
        "obj_type": example.tail_type,
        "stanford_pos": example.pos_tags,
        "stanford_ner": example.entity_tags,
        "stanford_head": tree and [governor + 1 for governor in tree.governors],
        "stanford_deprel": tree and tree.labels,
    }
    # A field of the user's that has one of the layout's names would be read back as that.
    own = {f"{key}_" if key in _KEYS else key: value for key, value in example.fields.items()}
    return {key: value for key, value in record.items() if value is not None} | own
