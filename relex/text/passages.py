"""Turns a document's mentions and links into an example for each pair of a sentence's entities."""

import bisect
import re
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, permutations, product
from typing import Any, NamedTuple

from relex.errors import RelexError, brief
from relex.text.documents import Document, Entity, Relation
from relex.text.example import Example, Span, as_words, check_length
from relex.text.sentences import sentence_starts
from relex.text.spacing import Spacing
from relex.text.tokens import cuts_a_word, letters, tokenised

# What a format calls a pair that has no relation; `--negative-label` renames it.
UNRELATED = "no_relation"
MAX_PAIRS = 50_000
CROSSING = "relations that cross sentences (left out)"

# The field that names an example's document.
DOCUMENT = "document"
DISCONTINUOUS = "discontinuous entities (each takes the span that covers it)"
# brat and doccano store an unopened document in the same way as one that has no entity.
NOT_ANNOTATED = "documents without any annotation, which perhaps nobody has read (left out)"
INSIDE_A_WORD = "entities that begin or end inside a word (read as they are marked)"
SHIFTED = "documents in which many entities begin or end inside a word (offsets used)"
BY_ENTITY = (
    "documents that label entities, not mentions, and are read by sentence "
    "(scores are not comparable with document-level ones)"
)
# Between the given sentences of a document. After a space, they might not be told apart again.
_SENTENCE_END = "\n\n"
# This fills the place of an emoji's second half, for offsets that count UTF-16 units.
_SECOND_UNIT = "\ufeff"


class AnnotatedSentence(NamedTuple):
    """A pair whose label is None is neither a positive nor a negative, and gives no example."""

    tokens: tuple[str, ...]
    entities: Sequence[tuple[Span, str | None]]
    relations: Sequence[tuple[Span, Span, str | None]]
    # These are tagged like entities, but not paired.
    further_mentions: Sequence[tuple[Span, str | None]] = ()
    spacing: Spacing | None = None
    # The document's text from the end of these tokens to the next sentence.
    rest: str = _SENTENCE_END

    @property
    def as_written(self) -> Spacing:
        if self.spacing or not self.tokens:
            return self.spacing or Spacing((), ("",))
        return Spacing.of_words(as_words(self.tokens))


class WholeDocument(NamedTuple):
    """A format yields this beside a document's examples, so that the corpus can keep it."""

    document: Document
    # Each sentence's start in the text, with the tokens that its examples have.
    sentences: Sequence[tuple[int, tuple[str, ...]]]
    # The split that its record or its file names.
    split: str | None = None

    def followed_by(self, other: "WholeDocument") -> "WholeDocument":
        """Append another record's sentences. A blank line keeps them apart."""
        document = self.document.followed_by(other.document, _SENTENCE_END)
        shift = len(document.text) - len(other.document.text)
        moved = [(start + shift, tokens) for start, tokens in other.sentences]
        return self._replace(document=document, sentences=[*self.sentences, *moved])


# A mention's sentence, by its number, and its span there.
Place = tuple[int, Span]


class Mention(NamedTuple):
    """A mention's `pieces` are [start, end) in the document's characters. `text` checks them."""

    entity: Hashable
    pieces: Sequence[tuple[int, int]]
    type: str | None
    text: str | None = None

    @property
    def place(self) -> tuple[int, int]:
        return min(start for start, _ in self.pieces), max(end for _, end in self.pieces)


class Link(NamedTuple):
    """A link relates two entities. Without a label, the pair gives no example in either order."""

    head: Hashable
    tail: Hashable
    label: str | None
    # The numbers of the sentences that state it, if they are known.
    evidence: Collection[int] = ()


class PlacedMention(NamedTuple):
    """This is a mention with its span in the tokens of its sentence."""

    entity: Hashable
    span: Span
    type: str | None


class Passage(NamedTuple):
    tokens: tuple[str, ...]
    mentions: list[PlacedMention]
    spacing: Spacing | None = None
    # The document's text from the end of these tokens to the next sentence.
    rest: str = _SENTENCE_END


def crossing_note(label: str) -> str:
    """Return the note for a relation across sentences. Its label lets the reader skip negatives."""
    return f"{CROSSING}: {label}"


def entity_tags(size: int, entities: Sequence[tuple[Span, str | None]]) -> tuple[str, ...]:
    tags = ["O"] * size
    for span, kind in entities:
        if not 0 <= span.start < span.end <= size:
            raise RelexError(f"an entity of type {kind} is out of range in {size} tokens.")
        tags[span.start : span.end] = [kind or "ENTITY"] * len(span.indices)
    return tuple(tags)


def check_pairs(entities: int) -> None:
    if entities * (entities - 1) > MAX_PAIRS:
        raise RelexError(
            f"{entities:,} entities make more than {MAX_PAIRS:,} pairs, the limit for a sentence."
        )


def pairs(
    sentence: AnnotatedSentence, prefix: str | None, fields: Mapping[str, Any], notes: Counter[str]
) -> Iterator[Example]:
    """Yield every ordered pair with all its labels. A pair that no relation lists is a negative."""
    types: dict[Span, str | None] = {}
    for span, kind in sentence.entities:
        if types.setdefault(span, kind) != kind:
            notes["entities with several types (the first is kept)"] += 1
    labels: dict[tuple[Span, Span], list[str]] = {}
    for head, tail, label in sentence.relations:
        of_pair = labels.setdefault((head, tail), [])
        if label is not None and label not in of_pair:
            of_pair.append(label)
        types.setdefault(head, None)
        types.setdefault(tail, None)
    check_pairs(len(types))
    found = [*permutations(sorted(types), 2), *(pair for pair in labels if pair[0] == pair[1])]
    if not found:
        notes["sentences with fewer than two entities (no pairs)"] += 1
        return
    check_length(len(sentence.tokens))
    tags = entity_tags(len(sentence.tokens), [*sentence.further_mentions, *sentence.entities])
    for head, tail in found:
        if of_pair := labels.get((head, tail), [UNRELATED]):
            yield Example(
                id=f"{prefix}:{head.start}-{head.end}:{tail.start}-{tail.end}" if prefix else "",
                tokens=sentence.tokens,
                head=head,
                tail=tail,
                label=of_pair[0],
                further_labels=tuple(of_pair[1:]),
                head_type=types[head],
                tail_type=types[tail],
                entity_tags=tags,
                fields=fields,
                spacing=sentence.spacing,
            )


def passages(
    text: str,
    mentions: Sequence[Mention],
    notes: Counter[str],
    is_one_sentence: bool = False,
    is_from_a_browser: bool = False,
) -> list[Passage]:
    given, text = text, _as_counted(text, mentions, is_from_a_browser)
    notes[DISCONTINUOUS] += sum(len(mention.pieces) > 1 for mention in mentions)
    cuts = _cut_edges(text, mentions)
    notes[INSIDE_A_WORD] += sum(map(bool, cuts))
    # An annotator may mark part of a word now and then. Shifted offsets do so all the time.
    notes[SHIFTED] += sum(cuts) > max(1, len(cuts) / 2)
    found = cut_into_passages(text, mentions, is_one_sentence)
    has_fillers = text.count(_SECOND_UNIT) > given.count(_SECOND_UNIT)
    return list(map(_without_fillers, found)) if has_fillers else found


def cut_into_passages(
    text: str, mentions: Sequence[Mention], is_one_sentence: bool
) -> list[Passage]:
    """Return a passage for each sentence. A sentence without a mention gives an empty passage."""
    places = [trimmed(text, *mention.place) for mention in mentions]
    starts = [0] if is_one_sentence else sentence_starts(text, places)
    members = defaultdict(list)
    for number, (start, _) in enumerate(places):
        members[bisect.bisect_right(starts, start) - 1].append(number)
    found = []
    for sentence, (start, end) in enumerate(pairwise([*starts, len(text)])):
        numbers = members[sentence]
        inner = [(places[n][0] - start, places[n][1] - start) for n in numbers]
        if not numbers:
            found.append(Passage((), [], rest=text[start:end]))
            continue
        # The space after a sentence is the document's.
        written = text[start:end] if is_one_sentence else text[start:end].rstrip()
        tokens, spans, spacing = tokenised(written, inner)
        placed = [
            PlacedMention(mentions[number].entity, span, mentions[number].type)
            for number, span in zip(numbers, spans, strict=True)
        ]
        found.append(Passage(tokens, placed, spacing, text[start + len(written) : end]))
    return found


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    covered = text[start:end]
    return end - len(covered.lstrip()), start + len(covered.rstrip())


def document_pairs(
    name: str, document: Sequence[Passage], links: Sequence[Link], notes: Counter[str]
) -> Iterator[Example | WholeDocument]:
    """Yield the document, and each sentence's pairs. An entity's first mention stands for it."""
    firsts: dict[Hashable, dict[int, Span]] = defaultdict(dict)
    for number, passage in enumerate(document):
        for mention in sorted(passage.mentions, key=lambda each: each.span):
            if firsts[mention.entity].setdefault(number, mention.span) != mention.span:
                notes["further mentions of an entity in one sentence (the first is used)"] += 1
    relations: dict[int, list[tuple[Span, Span, str | None]]] = defaultdict(list)
    crossing: dict[tuple[Hashable, Hashable, str], tuple[Place, Place, str]] = {}
    of_later_mentions: list[tuple[Place, Place, str | None]] = []
    for link in links:
        if unknown := [entity for entity in link[:2] if entity not in firsts]:
            raise RelexError(
                f"a relation names the entity {brief(unknown[0])}, which is not listed."
            )
        heads, tails = firsts[link.head], firsts[link.tail]
        shared = heads.keys() & tails.keys()
        stating = shared & set(link.evidence) or shared
        if not shared and link.label is not None:
            nearest = min(product(heads.items(), tails.items()), key=_sentences_apart)
            crossing[link.head, link.tail, link.label] = (*nearest, link.label)
        notes["pairs of related entities outside their evidence (left out)"] += len(
            shared - stating
        )
        for number in shared:
            label = link.label if number in stating else None
            relations[number].append((heads[number], tails[number], label))
            if link.label is None:
                relations[number].append((tails[number], heads[number], None))
            # Nothing says which of their mentions state the relation, so no pair is a negative.
            ends = (
                [m.span for m in document[number].mentions if m.entity == end] for end in link[:2]
            )
            others = set(product(*ends)) - {(heads[number], tails[number])}
            of_later_mentions += (((number, h), (number, t), None) for h, t in sorted(others))
    notes.update(crossing_note(label) for _, _, label in crossing)
    sentences = []
    for number, (tokens, mentions, spacing, rest) in enumerate(document):
        paired = [(m.span, m.type) for m in mentions if firsts[m.entity][number] == m.span]
        tagged = [(m.span, m.type) for m in mentions]
        sentences.append(
            AnnotatedSentence(tokens, paired, relations[number], tagged, spacing, rest)
        )
    yield whole_document(name, sentences, [*crossing.values(), *of_later_mentions])
    for number, sentence in enumerate(sentences):
        yield from pairs(sentence, f"{name}:{number}", {DOCUMENT: name}, notes)


def whole_document(
    name: str | None,
    sentences: Sequence[AnnotatedSentence],
    more_relations: Iterable[tuple[Place, Place, str | None]] = (),
) -> WholeDocument:
    """Join the sentences into one document. Tokens without a text get single spaces."""
    spacings = [each.as_written for each in sentences]
    texts = [each.as_written.text + each.rest for each in sentences]
    starts = [0, *accumulate(map(len, texts))]
    entities: dict[Place, Entity] = {}

    def entity(place: Place, kind: str | None = None) -> Entity:
        number, span = place
        if place not in entities:
            size = len(sentences[number].tokens)
            if not 0 <= span.start < span.end <= size:
                raise RelexError(f"an entity of type {kind} is out of range in {size} tokens.")
            entities[place] = Entity(*spacings[number].place_of(*span), kind).moved(starts[number])
        return entities[place]

    links = []
    for number, each in enumerate(sentences):
        for span, kind in (*each.entities, *each.further_mentions):
            entity((number, span), kind)
        links += [((number, head), (number, tail), label) for head, tail, label in each.relations]
    relations = [Relation(entity(h), entity(t), label) for h, t, label in (*links, *more_relations)]
    text = "".join(texts).rstrip()
    in_order = [entities[place] for place in sorted(entities)]
    document = Document(name_of(name, text), text, in_order, list(dict.fromkeys(relations)))
    tokens = (each.tokens for each in sentences)
    return WholeDocument(document, list(zip(starts, tokens, strict=False)))


def sentence_pairs(
    sentence: AnnotatedSentence, name: str | None, fields: Mapping[str, Any], notes: Counter[str]
) -> Iterator[Example | WholeDocument]:
    """Yield a sentence that is a document of its own, and then its pairs."""
    yield whole_document(name, [sentence])
    yield from pairs(sentence, name, fields, notes)


def name_of(given: str | None, text: str) -> str:
    """Return a document's id, or a checksum of its text if it has none."""
    return given or f"{zlib.crc32(text.encode()):08x}"


def _sentences_apart(places: tuple[Place, Place]) -> int:
    return abs(places[0][0] - places[1][0])


def _without_fillers(passage: Passage) -> Passage:
    passage = passage._replace(rest=passage.rest.replace(_SECOND_UNIT, ""))
    if passage.spacing is None:
        return passage
    gaps = tuple(gap.replace(_SECOND_UNIT, "") for gap in passage.spacing.gaps)
    return passage._replace(spacing=Spacing(passage.tokens, gaps))


def _as_counted(text: str, mentions: Sequence[Mention], is_from_a_browser: bool) -> str:
    """Return the form of the text whose characters the mentions' offsets count.

    A form fits if each mention covers its own text or, without one, whole words. Tools on Windows
    count a line's end twice, and those in a browser count an emoji twice.
    """

    def in_utf16_units() -> str:
        return re.sub("([\U00010000-\U0010ffff])", rf"\1{_SECOND_UNIT}", text)

    forms = (
        # In a script without spaces, either way of counting covers whole words.
        *[in_utf16_units] * is_from_a_browser,
        lambda: text,
        lambda: text.replace("\r\n", "\n"),
        lambda: re.sub("\r?\n", "\r\n", text),
        in_utf16_units,
        lambda: unicodedata.normalize("NFC", text),
        lambda: unicodedata.normalize("NFD", text),
        # brat counts a byte order mark. Only the names can confirm a shift by one.
        *[lambda: _SECOND_UNIT + text] * all(mention.text for mention in mentions),
    )
    fitting = []
    for form in forms:
        if not any(_misfits(counted := form(), mentions)):
            if not _cut_words(counted, mentions):
                return counted
            fitting.append(counted)
    if fitting:
        return min(fitting, key=lambda counted: _cut_words(counted, mentions))
    misfit = next(_misfits(text, mentions))
    start, end = misfit.place
    stated = f"not {brief(misfit.text)}" if misfit.text else f"in a text of {len(text):,}"
    raise RelexError(
        f"characters {start} to {end} of entity {brief(misfit.entity)} hold "
        f"{brief(text[max(start, 0) : max(end, 0)])}, {stated}. Was the text changed afterwards?"
    )


def _cut_words(text: str, mentions: Sequence[Mention]) -> int:
    return sum(map(bool, _cut_edges(text, mentions)))


def _cut_edges(text: str, mentions: Sequence[Mention]) -> list[int]:
    """Count the edges inside a word, for each mention that has no text to check its offsets."""
    unchecked = (mention.place for mention in mentions if not mention.text)
    return [cuts_a_word(text, start) + cuts_a_word(text, end) for start, end in unchecked]


def _misfits(text: str, mentions: Sequence[Mention]) -> Iterator[Mention]:
    for mention in mentions:
        covered = letters("".join(text[start:end] for start, end in mention.pieces))
        is_within = all(0 <= start < end <= len(text) for start, end in mention.pieces)
        # Of a discontinuous name, tools store the pieces, or a name that they edited.
        stated = mention.text.replace("\\n", " ") if mention.text else None
        is_same = (
            not stated
            or len(mention.pieces) > 1
            or covered in map(letters, (stated, mention.text or ""))
        )
        if not (is_within and covered and is_same):
            yield mention
