"""Defines `Example`, a sentence with two arguments, and its dependency tree."""

import hashlib
import operator
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from relex.errors import RelexError, brief
from relex.text.spacing import Spacing

ROOT = -1

MAX_TOKENS = 5_000

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}

_PARSE = "prepare the corpus with --annotate en_core_web_sm or --conllu FILE"


@dataclass(frozen=True, slots=True)
class Tree:
    """A tree has each token's governor (a token's index, or `ROOT`) and the label of that edge.

    Several roots hang from one virtual root, `ROOT` itself, which then adds an edge to each depth.
    """

    governors: tuple[int, ...]
    labels: tuple[str, ...]
    depths: tuple[int, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        size = len(self.governors)
        if len(self.labels) != size:
            raise RelexError(f"{size} governors but {len(self.labels)} dependency labels.")
        if size and not (min(self.governors) >= ROOT and max(self.governors) < size):
            raise RelexError(f"a governor lies outside the sentence of {size} tokens.")
        object.__setattr__(self, "depths", self._depths())

    def _depths(self) -> tuple[int, ...]:
        governors = self.governors
        # The extra last place is ROOT's.
        depths: list = [None] * len(governors) + [0 if self.has_several_roots else -1]
        for token in range(len(governors)):
            chain = []
            while depths[token] is None:
                chain.append(token)
                if len(chain) > len(governors):
                    raise RelexError(f"its governors form a cycle through token {token + 1}.")
                token = governors[token]
            depth = depths[token]
            while chain:
                depth += 1
                depths[chain.pop()] = depth
        return tuple(depths[:-1])

    @property
    def has_several_roots(self) -> bool:
        return self.governors.count(ROOT) > 1

    @property
    def height(self) -> int:
        return max(self.depths)

    def depth(self, token: int) -> int:
        return 0 if token == ROOT else self.depths[token]

    def lineage(self, token: int) -> list[int]:
        """Return `token`, and then its ancestors up to and including `ROOT`."""
        chain = [token]
        while chain[-1] != ROOT:
            chain.append(self.governors[chain[-1]])
        return chain

    def common_ancestor(self, tokens: Iterable[int]) -> int:
        """Return the lowest common ancestor of the tokens. A token is its own ancestor."""
        first, *others = (self.lineage(token) for token in tokens)
        shared = set(first).intersection(*others)
        return next(token for token in first if token in shared)

    def exits(self, tokens: range) -> list[int]:
        """Return those of `tokens` whose governor lies outside them."""
        return [token for token in tokens if self.governors[token] not in tokens]


_BRACKETS |= {name.lower(): bracket for name, bracket in _BRACKETS.items()}


class Span(NamedTuple):
    """A span counts tokens from 0 and excludes `end`, as a Python slice does."""

    start: int
    end: int

    @property
    def indices(self) -> range:
        return range(self.start, self.end)


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """A sentence with two arguments. `head` and `tail` are spans `[start, end)` of its tokens.

    The two may come in either order, touch or nest. A span may be given as a plain pair, and tokens
    and tags as lists. `fields` holds whatever else the record had. `spacing` is None for a sentence
    that came as tokens, and it follows the tokens when `dataclasses.replace` changes them.
    `further_labels` are the other relations that the corpus gives the same pair. `sentence_key`
    is shared by the rows of one sentence if they hide different names behind placeholders.
    """

    id: str
    tokens: tuple[str, ...]
    head: Span
    tail: Span
    label: str | None = None
    head_type: str | None = None
    tail_type: str | None = None
    pos_tags: tuple[str, ...] | None = None
    entity_tags: tuple[str, ...] | None = None
    tree: Tree | None = None
    fields: Mapping[str, Any] = field(default_factory=dict, hash=False)
    spacing: Spacing | None = field(default=None, compare=False)
    further_labels: tuple[str, ...] = ()
    sentence_key: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not (type(self.head) is type(self.tail) is Span and type(self.tokens) is tuple):
            self._from_plain_values()
        size = len(self.tokens)
        check_length(size)
        if self.spacing and self.spacing.written != self.tokens:
            object.__setattr__(self, "spacing", self.spacing.carried_to(self.tokens))
        for role, span in (("head", self.head), ("tail", self.tail)):
            if span.start >= span.end:
                raise RelexError(f"the {role} span is empty, or ends before it starts.")
            if span.start < 0 or span.end > size:
                raise RelexError(
                    f"the {role} span (tokens {span.start} to {span.end - 1}, counted from 0) is "
                    f"out of range: the sentence has {size} tokens. Correct the span."
                )
        for name, layer in (
            ("part-of-speech tags", self.pos_tags),
            ("entity tags", self.entity_tags),
            ("governors", self.tree.governors if self.tree else None),
        ):
            if layer is not None and len(layer) != size:
                raise RelexError(f"{size} tokens but {len(layer)} {name}.")

    def _from_plain_values(self) -> None:
        if isinstance(self.tokens, str):
            raise RelexError("tokens must be a list of words, and not one text.")
        for role in ("head", "tail"):
            try:
                object.__setattr__(self, role, Span(*map(operator.index, getattr(self, role))))
            except TypeError:
                given = brief(getattr(self, role))
                raise RelexError(f"the {role} must be (start, end), not {given}.") from None
        for name in ("tokens", "pos_tags", "entity_tags", "further_labels"):
            if (layer := getattr(self, name)) is not None:
                object.__setattr__(self, name, tuple(layer))

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the label and the further labels. Each of them is a right answer."""
        return () if self.label is None else (self.label, *self.further_labels)

    def with_labels(self, labels: Iterable[str]) -> "Example":
        """Return the example with these labels instead. A repeated label is kept once."""
        distinct = tuple(dict.fromkeys(labels))
        if distinct == self.labels:
            return self
        return replace(self, label=distinct[0], further_labels=distinct[1:])

    @property
    def words(self) -> tuple[str, ...]:
        """Return the tokens as models and parsers see them: `-LRB-` and the like are brackets."""
        return as_words(self.tokens)

    def turned(self) -> "Example":
        """Return the example with head and tail exchanged. Its label stays."""
        spacing = self.spacing
        if spacing and spacing.margins:
            spacing = replace(spacing, margins=(*spacing.margins[2:], *spacing.margins[:2]))
        return replace(
            self,
            head=self.tail,
            tail=self.head,
            head_type=self.tail_type,
            tail_type=self.head_type,
            spacing=spacing,
        )

    @property
    def as_written(self) -> Spacing:
        """Return the example's own spacing, or else its words with single spaces between them."""
        return self.spacing or Spacing.of_words(self.words)

    @property
    def text(self) -> str:
        """Return the sentence as it was written, without markers."""
        return self.as_written.text

    @property
    def sentence_id(self) -> str:
        """Return an id that all examples of one sentence share, however it was tokenised."""
        text = self.sentence_key or self.joined_text
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def joined_text(self) -> str:
        """Return the words without spaces, in one Unicode normal form."""
        text = "".join(self.tokens)
        return unicodedata.normalize("NFC", "".join(self.words) if "-" in text else text)

    @property
    def folded_text(self) -> str:
        """Return a text that is equal for sentences that differ only in case and tokenisation."""
        return self.joined_text.casefold()

    @property
    def extent(self) -> Span:
        """The shortest span that holds both arguments."""
        return Span(min(self.head.start, self.tail.start), max(self.head.end, self.tail.end))

    @property
    def between(self) -> range:
        """Return the indices of the tokens strictly between the arguments."""
        return range(min(self.head.end, self.tail.end), max(self.head.start, self.tail.start))

    @property
    def distance(self) -> int:
        """Return how far apart the arguments are: 1 if they are adjacent, 0 if they overlap."""
        return max(0, self.between.stop - self.between.start + 1)

    def text_of(self, span: Span) -> str:
        """Return the text of these tokens, as it was written."""
        if self.spacing:
            return self.spacing.part(span.start, span.end).text
        return " ".join(as_words(self.tokens[span.start : span.end]))

    def has(self, annotation: str) -> bool:
        """Tell whether the example has this annotation: "types", "pos", "entities" or "tree"."""
        return all(getattr(self, name) is not None for name in ANNOTATIONS[annotation].attributes)


class Annotation(NamedTuple):
    description: str
    attributes: tuple[str, ...]
    remedy: str


ANNOTATIONS = {
    "types": Annotation(
        "argument types", ("head_type", "tail_type"), "give each example head_type and tail_type"
    ),
    "pos": Annotation("part-of-speech tags", ("pos_tags",), _PARSE),
    "entities": Annotation(
        "entity tags", ("entity_tags",), "prepare the corpus with --annotate en_core_web_sm"
    ),
    "tree": Annotation("dependency trees", ("tree",), _PARSE),
}


def as_words(tokens: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_BRACKETS.get, tokens, tokens))


def check_length(tokens: int) -> None:
    if not tokens:
        raise RelexError("the sentence has no tokens.")
    if tokens > MAX_TOKENS:
        raise RelexError(f"{tokens:,} tokens; the limit is {MAX_TOKENS:,}. Split the text.")
