"""Reads a text with a list of triples, as in CasRel's NYT and WebNLG, CMeIE, REBEL and GLiREL."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, ClassVar, NamedTuple

from relex.corpus.formats import values
from relex.corpus.formats.arguments import located_together, occurrences_of
from relex.corpus.formats.base import PRESET, VARIANT, JsonFormat, register
from relex.corpus.formats.fields import (
    TRIPLES,
    TURNED,
    Roles,
    reversing_field,
    roles_among,
    with_roles,
)
from relex.corpus.formats.offsets import Argument, Occurrence, Survey, survey
from relex.corpus.formats.settings import (
    CHARACTERS,
    EXCLUSIVE,
    INCLUSIVE,
    TOKENS,
    Counting,
    ReadSettings,
)
from relex.corpus.formats.values import Record
from relex.errors import RelexError, brief
from relex.text.example import Example, Span
from relex.text.markers import TAG
from relex.text.passages import (
    AnnotatedSentence,
    Link,
    Mention,
    WholeDocument,
    cut_into_passages,
    document_pairs,
    name_of,
    sentence_pairs,
)
from relex.text.spacing import Spacing
from relex.text.tokens import Tokenised

_LISTS = (TRIPLES, "triples", "spo_list", "relationMentions", "relation_list")


class Triple(NamedTuple):
    head: Argument
    label: str
    tail: Argument


@register("triples")
class Triples(JsonFormat):
    rank = PRESET
    implies_negatives = True
    # For a layout with names of its own: role -> path, as `--fields` takes them.
    paths: ClassVar[dict[str, str]] = {}
    usual_counting: Counting | None = None
    has_several_sentences = False

    def fits(self, record: Record) -> bool:
        keys = roles_among(tuple(record)).keys
        texts = [str(record[key]) for key in (*keys["text"], *keys["tokens"])]
        has_triples = any(isinstance(record.get(key), list) for key in _LISTS)
        return has_triples and bool(texts) and not TAG.search(texts[0])

    def survey(self, records: Iterable[Any]) -> Survey | None:
        occurrences: list[Occurrence] = []
        for record in records:
            with suppress(RelexError):  # it is reported when it is converted
                occurrences += self._read(with_roles(record, self.paths), Counter())[1]
        with_offsets = (each for each in occurrences if each.argument.start is not None)
        return survey(with_offsets, self.settings, self.usual_counting)

    def convert(self, record: Record, notes: Counter[str]) -> Iterable[Example | WholeDocument]:
        record = with_roles(record, self.paths)
        roles, (triples, occurrences) = roles_among(tuple(record)), self._read(record, notes)
        settings = replace(self.settings, counting=self.settings.counting or self.usual_counting)
        listed = record.get("entities") or record.get("ner")
        listed = listed if isinstance(listed, list) else []
        others = self._located_entities(record, listed, settings.counting)
        tokens, every, spacing = Tokenised((), [])
        if triples or others:
            # Arguments are located in pairs, so each listed entity is given twice.
            given = [*_usable(occurrences, settings), *(e for e in others for _ in range(2))]
            tokens, every, spacing = located_together(given, settings, notes)
        spans = every[: len(occurrences)]
        labels = [triple.label for triple in triples]
        relations = [*zip(spans[::2], spans[1::2], labels, strict=True)]
        entities = [(span, e.argument.type) for span, e in zip(spans, occurrences, strict=True)]
        for span, each in zip(every[len(spans) :: 2], others, strict=True):
            entities += [] if span in spans else [(span, each.argument.type)]
        unlabelled = _of_other_mentions(
            [*occurrences, *others], [*spans, *every[len(spans) :: 2]], len(spans), notes
        )
        sentence = AnnotatedSentence(tokens, entities, [*relations, *unlabelled], spacing=spacing)
        if not tokens:
            sentence = sentence._replace(rest=roles.value(record, "text") or "")
        notes["listed entities that are in no triple, and cannot be placed (not paired)"] += max(
            len(listed) - len(set(every)), 0
        )
        fields = _other_fields(record, roles)
        if self.has_several_sentences and spacing:
            name = name_of(roles.value(record, "id"), spacing.text)
            return (
                replace(each, fields={**each.fields, **fields})
                if isinstance(each, Example)
                else each
                for each in _by_sentence(name, sentence, spacing, notes)
            )
        return sentence_pairs(sentence, roles.value(record, "id"), fields, notes)

    def entity(self, listed: Any) -> Argument | None:
        """Read an item of the record's list of entities, if the layout gives it offsets."""
        return None

    def _located_entities(
        self, record: Record, listed: list[Any], counting: Counting | None
    ) -> list[Occurrence]:
        """Return the listed entities whose offsets fit. Those in no triple supply negatives."""
        found = occurrences_of(record, filter(None, map(self.entity, listed)))
        return [each for each in found if counting and each.fits(counting)]

    def _read(self, record: Record, notes: Counter[str]) -> tuple[list[Triple], list[Occurrence]]:
        if not (self.settings.fields or record.keys() & _LISTS):
            raise RelexError(f"it has no list of triples, such as {_LISTS[1]!r}.")
        listed: Any = next((record[key] for key in _LISTS if record.get(key) is not None), [])
        triples = [
            _triple(each, self.settings.reversal, notes)
            for each in values.listed(listed, "the triples")
        ]
        arguments = [each for head, _, tail in triples for each in (head, tail)]
        return triples, occurrences_of(record, arguments)


def _other_fields(record: Record, roles: Roles) -> Record:
    read = {*roles.keys["text"], *roles.keys["id"]}
    return {
        key: value
        for key, value in values.others(record, read).items()
        if not isinstance(value, list | dict | None)
    }


def _by_sentence(
    name: str, whole: AnnotatedSentence, spacing: Spacing, notes: Counter[str]
) -> Iterator[Example | WholeDocument]:
    mentions = [
        Mention(span, [spacing.place_of(*span)], kind)
        for span, kind in dict(whole.entities).items()
    ]
    links = [Link(*relation) for relation in whole.relations]
    return document_pairs(name, cut_into_passages(spacing.text, mentions, False), links, notes)


def _triple(given: Any, reversal: str | None, notes: Counter[str]) -> Triple:
    if isinstance(given, list) and len(given) == 3:
        head, label, tail = (each.strip() for each in values.strings(given, "a triple"))
        return Triple(Argument(head), label, Argument(tail))
    if isinstance(given, dict) and all((roles := roles_among(tuple(given))).parts):
        first, second = roles.arguments(given)
        if name := roles.value(given, "label"):
            if reversing_field(given, name, reversal):
                notes[TURNED] += 1
                return Triple(second, name, first)
            return Triple(first, name, second)
    raise RelexError(f"expected a triple such as [head, relation, tail], not {brief(given)}.")


def _usable(occurrences: list[Occurrence], settings: ReadSettings) -> list[Occurrence]:
    """Drop the offsets of named arguments unless most fit, as they may count word pieces."""
    if settings.names_agree:
        return occurrences
    return [
        each._replace(argument=each.argument._replace(start=None, end=None))
        if each.argument.text
        else each
        for each in occurrences
    ]


def _of_other_mentions(
    occurrences: list[Occurrence], spans: list[Span], in_triples: int, notes: Counter[str]
) -> Iterator[tuple[Span, Span, None]]:
    """Return the other mention pairs of related names, unlabelled, so that they are no negatives.

    The first `in_triples` occurrences are the heads and tails of the triples, in turn.
    """
    names = [each.argument.text or span for each, span in zip(occurrences, spans, strict=True)]
    mentions: dict[object, set[Span]] = defaultdict(set)
    for name, span in zip(names, spans, strict=True):
        mentions[name].add(span)
    related = set(zip(spans[:in_triples:2], spans[1:in_triples:2], strict=True))
    others = {
        (head, tail)
        for one, other in zip(names[:in_triples:2], names[1:in_triples:2], strict=True)
        for head, tail in product(mentions[one], mentions[other])
        if head != tail
    }
    notes["other mentions of a related pair (left out)"] += len(others - related)
    return ((head, tail, None) for head, tail in sorted(others - related))


def _first_has(record: Record, key: str, inner: str, innermost: str) -> bool:
    items = record.get(key)
    first = items[0] if isinstance(items, list) and items else None
    value = first.get(inner) if isinstance(first, dict) else None
    return isinstance(value, dict) and innermost in value


@register("cmeie")
class Cmeie(Triples):
    rank = VARIANT
    paths: ClassVar = {
        "head": "spo_list.subject",
        "head_type": "spo_list.subject_type",
        "tail": "spo_list.object.@value",
        "tail_type": "spo_list.object_type.@value",
    }

    def fits(self, record: Record) -> bool:
        return _first_has(record, "spo_list", "object", "@value")


@register("rebel")
class Rebel(Triples):
    rank = VARIANT
    usual_counting = Counting(CHARACTERS, EXCLUSIVE)
    has_several_sentences = True
    paths: ClassVar = {
        "head": "triples.subject.surfaceform",
        "head_start": "triples.subject.boundaries.0",
        "head_end": "triples.subject.boundaries.1",
        "tail": "triples.object.surfaceform",
        "tail_start": "triples.object.boundaries.0",
        "tail_end": "triples.object.boundaries.1",
        "label": "triples.predicate.surfaceform",
    }

    def fits(self, record: Record) -> bool:
        return _first_has(record, "triples", "predicate", "surfaceform")

    def entity(self, listed: Any) -> Argument | None:
        if not (isinstance(listed, dict) and listed.get("boundaries")):
            return None
        start, end = values.pair(listed["boundaries"], "'boundaries'")
        return Argument(values.name(listed, "surfaceform"), start, end)


@register("glirel")
class Glirel(Triples):
    rank = VARIANT
    usual_counting = Counting(TOKENS, INCLUSIVE)
    paths: ClassVar = {
        "tokens": "tokenized_text",
        "head_start": "relations.head.position.0",
        "head_end": "relations.head.position.1",
        "tail_start": "relations.tail.position.0",
        "tail_end": "relations.tail.position.1",
        "label": "relations.relation_text",
    }

    def fits(self, record: Record) -> bool:
        return "tokenized_text" in record and _first_has(record, "relations", "head", "position")

    def entity(self, listed: Any) -> Argument | None:
        if not (isinstance(listed, list) and len(listed) > 2):
            return None
        start, end = values.pair(listed[:2], "an entity of 'ner'")
        return Argument(" ".join(map(str, listed[3:4])) or None, start, end, str(listed[2]))
