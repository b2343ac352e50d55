"""JSON with `<e1>` and `<e2>` in "text", or with "tokens" and the spans "head" and "tail"."""

from collections import Counter
from collections.abc import Iterator

from relex.corpus.example import Example, Span
from relex.corpus.formats import values
from relex.corpus.formats.base import JsonFormat, Record, register
from relex.corpus.formats.text import split_tagged

TEXT_KEYS = ("text", "sentence")
_HEAD_TYPE_KEYS = ("head_type", "e1_type", "subj_type")
_TAIL_TYPE_KEYS = ("tail_type", "e2_type", "obj_type")
_KEYS = {"id", *values.LABEL_KEYS, *_HEAD_TYPE_KEYS, *_TAIL_TYPE_KEYS}


@register("tagged")
class Tagged(JsonFormat):
    def fits(self, record: Record) -> bool:
        if record.keys() & {"h", "subj_start", "relations"}:
            return False
        return _has_spans(record) or any(isinstance(record.get(key), str) for key in TEXT_KEYS)

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        used: tuple[str, ...]
        if _has_spans(record):
            used = ("tokens", "head", "tail")
            tokens = values.strings(record["tokens"], "'tokens'")
            head, tail = (Span(*values.pair(record[key], repr(key))) for key in ("head", "tail"))
        else:
            used = TEXT_KEYS
            tokens, head, tail = split_tagged(str(values.required(record, *TEXT_KEYS)))
        yield Example(
            id=values.name(record, "id") or "",
            tokens=tokens,
            head=head,
            tail=tail,
            label=values.name(record, *values.LABEL_KEYS),
            head_type=values.name(record, *_HEAD_TYPE_KEYS),
            tail_type=values.name(record, *_TAIL_TYPE_KEYS),
            fields=values.others(record, {*_KEYS, *used}),
        )


def _has_spans(record: Record) -> bool:
    return record.keys() >= {"tokens", "head", "tail"}
