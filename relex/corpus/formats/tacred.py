"""Reads and writes TACRED's layout, which prepared corpora use too.

Span ends are inclusive, and governors count from 1. Hugging Face's copy has the same keys, but
exclusive ends, and governors from 0.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from relex.corpus.formats import values
from relex.corpus.formats.base import JsonFormat, register
from relex.corpus.formats.offsets import Argument, Occurrence, Survey, check_name, survey
from relex.corpus.formats.settings import EXCLUSIVE, INCLUSIVE, TOKENS, Counting
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import ROOT, Example, Span, Tree
from relex.text.spacing import TIGHT, Margin, Spacing

COUNTING = Counting(TOKENS, INCLUSIVE)

# No field of a user's is likely to have these names.
_SPACING = "relex_spacing"
_FURTHER_LABELS = "relex_further_labels"
_SENTENCE_KEY = "relex_sentence"
_NAME_KEYS = {role: (f"{role}_text", f"{role}_name", role) for role in ("subj", "obj")}
_KEYS = {
    *("id", "token", "tokens", _SPACING, _FURTHER_LABELS, _SENTENCE_KEY, *values.LABEL_KEYS),
    *(f"{role}_{part}" for role in ("subj", "obj") for part in ("start", "end", "type")),
    *(f"stanford_{layer}" for layer in ("pos", "ner", "head", "deprel")),
}


@register("tacred")
class Tacred(JsonFormat):
    def fits(self, record: Record) -> bool:
        has_tokens = any(isinstance(record.get(key), list) for key in ("token", "tokens"))
        return has_tokens and bool(record.keys() & {"subj_end", "obj_end"})

    def survey(self, records: Iterable[Any]) -> Survey | None:
        occurrences: list[Occurrence] = []
        shown: Counter[Counting | None] = Counter()
        for record in records:
            with suppress(RelexError):  # it is reported when it is converted
                occurrences += _occurrences(record)
                shown[_counting_of_writer(record)] += 1
        found = survey(occurrences, self.settings, COUNTING)
        if found and not found.proved and shown:
            return found._replace(proved=shown.most_common(1)[0][0])
        return found

    def convert(self, record: Record, notes: Counter[str]) -> Iterator[Example]:
        counting = self.settings.counting or _counting_of_writer(record) or COUNTING
        tokens = values.strings(values.required(record, "token", "tokens"), "'token'")
        example = Example(
            id=values.name(record, "id") or "",
            tokens=tokens,
            head=_span(record, "subj", counting),
            tail=_span(record, "obj", counting),
            label=values.name(record, *values.LABEL_KEYS),
            head_type=values.name(record, "subj_type"),
            tail_type=values.name(record, "obj_type"),
            pos_tags=_layer(record, "stanford_pos"),
            entity_tags=_layer(record, "stanford_ner"),
            tree=_tree(record),
            fields=values.others(record, _KEYS),
            spacing=_spacing(record, tokens),
            further_labels=_layer(record, _FURTHER_LABELS) or (),
            sentence_key=values.name(record, _SENTENCE_KEY),
        )
        if example.fields:
            for role, span in (("subj", example.head), ("obj", example.tail)):
                check_name(_name(record, role), example, span, notes)
        yield example


def _counting_of_writer(record: Record) -> Counting | None:
    """Return the convention of relex or of Hugging Face's copy, if the record shows its origin."""
    if record.keys() & {_SPACING, _FURTHER_LABELS, _SENTENCE_KEY}:
        return COUNTING
    governors = values.integers(record.get("stanford_head") or [], "'stanford_head'")
    return Counting(TOKENS, EXCLUSIVE) if ROOT in governors else None


def _name(record: Record, role: str) -> str | None:
    names = (record.get(key) for key in _NAME_KEYS[role])
    return next((name for name in names if isinstance(name, str)), None)


def _occurrences(record: Record) -> list[Occurrence]:
    tokens = values.strings(values.required(record, "token", "tokens"), "'token'")
    arguments = [
        Argument(_name(record, role), *_span(record, role, Counting(TOKENS, EXCLUSIVE)))
        for role in ("subj", "obj")
    ]
    return [Occurrence(each, None, tokens, _layer(record, "stanford_ner")) for each in arguments]


def _span(record: Record, role: str, counting: Counting) -> Span:
    start, end = values.number(record, f"{role}_start"), values.number(record, f"{role}_end")
    return Span(start - counting.first, end - counting.first + (counting.ends == INCLUSIVE))


def _layer(record: Record, key: str) -> tuple[str, ...] | None:
    return values.strings(record[key], repr(key)) if record.get(key) else None


def _tree(record: Record) -> Tree | None:
    if not record.get("stanford_head"):
        return None
    heads = values.integers(record["stanford_head"], "'stanford_head'")
    labels = values.strings(values.required(record, "stanford_deprel"), "'stanford_deprel'")
    return Tree(tuple(heads if ROOT in heads else [head - 1 for head in heads]), labels)


def _spacing(record: Record, tokens: tuple[str, ...]) -> Spacing | None:
    if (stored := record.get(_SPACING)) is None:
        text = record.get("text")
        return Spacing.found_in(text, tokens) if isinstance(text, str) else None
    try:
        written = values.strings(stored["written"], "'written'") if "written" in stored else tokens
        margins = stored.get("margins")
        return Spacing(written, _gaps(stored["gaps"]), margins and _margins(margins))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise RelexError(f"{_SPACING!r} is not as relex wrote it: {brief(stored)}.") from None


# The pairs of one sentence follow each other, and share its gaps.
@lru_cache(maxsize=16)
def _gaps(stored: str) -> tuple[str, ...]:
    return tuple(stored.split("|"))


@lru_cache(maxsize=64)
def _margins(stored: str) -> tuple[Margin, ...]:
    """Parse stored margins. One that is also the gap beside its argument ends in "!"."""
    margins = tuple(Margin(each.rstrip("!"), each.endswith("!")) for each in stored.split("|"))
    if len(margins) != len(TIGHT):
        raise ValueError
    return margins


@lru_cache(maxsize=64)
def _stored_margins(margins: tuple[Margin, ...]) -> str:
    return "|".join(each.inside + "!" * each.is_the_gap for each in margins)


def _stored_spacing(spacing: Spacing, tokens: tuple[str, ...]) -> dict[str, Any]:
    stored: dict[str, Any] = {"gaps": "|".join(spacing.gaps)}
    if spacing.margins:
        stored["margins"] = _stored_margins(spacing.margins)
    if spacing.written != tokens:
        stored["written"] = spacing.written
    return stored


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
        _SPACING: example.spacing and _stored_spacing(example.spacing, example.tokens),
        _FURTHER_LABELS: example.further_labels or None,
        _SENTENCE_KEY: example.sentence_key,
    }
    # A field of the user's that has one of the layout's names would be read back as that.
    own = {f"{key}_" if key in _KEYS else key: value for key, value in example.fields.items()}
    return {key: value for key, value in record.items() if value is not None} | own
