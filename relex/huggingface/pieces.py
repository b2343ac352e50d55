"""From words to a transformer's word pieces. No AllenNLP, so that `probing` shares it."""

import bisect
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from relex.errors import RelexError
from relex.text.example import Span
from relex.text.spacing import joined
from relex.text.windows import widest_window

NO_WORD = -1
# This stands in for a type that training never saw.
UNSEEN = "?"


class Pieces(NamedTuple):
    ids: list[int]
    # For each piece, its word; NO_WORD for special tokens and markers.
    words: list[int]
    # Where the head's and the tail's opening markers stand, if there are markers.
    markers: list[int]

    def edges_of(self, span: Span) -> tuple[int, int]:
        """Return the positions of the first and the last piece of these words."""
        inside = [at for at, word in enumerate(self.words) if span.start <= word < span.end]
        return inside[0], inside[-1]

    def packed_markers(
        self, markers: Sequence["MarkerIds"], arguments: Sequence[Span]
    ) -> tuple[list[int], list[int]]:
        """Return the ids of a pair's four markers, and the positions that they borrow."""
        ids = [piece for pair in markers for piece in pair]
        return ids, [at for span in arguments for at in self.edges_of(span)]


class MarkerIds(NamedTuple):
    """Ids of the pieces that open and close an argument."""

    opening: int
    closing: int


def marker_names(role: str, kind: str | None) -> tuple[str, str]:
    description = f"{role}:{kind}" if kind else role
    return f"@@{description}:start@@", f"@@{description}:end@@"


def marker_ids(
    role: str, kind: str | None, symbols: Mapping[str, int], example_id: str
) -> tuple[MarkerIds, bool]:
    """Return an argument's markers, and whether its type is one that training never saw."""
    for trained in (kind, None, UNSEEN) if kind else (None,):
        if (names := marker_names(role, trained))[0] in symbols:
            return MarkerIds(*(-symbols[name] for name in names)), trained == UNSEEN != kind
    raise RelexError(
        f"example {example_id} has no argument types, and this model's markers are typed. "
        "Give head_type and tail_type."
    )


def words_of_pieces(
    words: Sequence[str],
    gaps: Sequence[str],
    offsets: Sequence[tuple[int, int]],
    arguments: Sequence[Span],
) -> list[int]:
    """Return the word in which each piece ends, or an argument's word if it overlaps one."""
    ends = list(accumulate(len(gap) + len(word) for gap, word in zip(gaps, words, strict=False)))
    owners = []
    for start, end in offsets:
        last = min(bisect.bisect_left(ends, end), len(words) - 1)
        reached = range(bisect.bisect_right(ends, start), last)
        is_outside = reached and not any(last in span.indices for span in arguments)
        ended = (
            [span.end - 1 for span in arguments if span.end - 1 in reached] if is_outside else []
        )
        owners.append(max(ended, default=last))
    return owners


class PieceSplitter:
    def __init__(self, tokenizer: Any, limit: int) -> None:
        self.tokenizer, self.limit = tokenizer, limit
        marked = tokenizer("a", return_special_tokens_mask=True)
        is_special, ids = marked["special_tokens_mask"], marked["input_ids"]
        self._prefix = ids[: is_special.index(0)]
        self._suffix = ids[len(ids) - is_special[::-1].index(0) :]
        self._types = marked.get("token_type_ids")
        self._room = limit - len(self._prefix) - len(self._suffix)
        self._unknown = tokenizer.unk_token_id or 0

    def split(
        self,
        words: Sequence[str | int],
        arguments: tuple[Span, Span],
        example_id: str,
        markers: tuple[MarkerIds, MarkerIds] | None = None,
        gaps: Sequence[str] | None = None,
    ) -> Pieces:
        """Split words into pieces. A word that is given as a number is the piece with that id.

        Without `gaps`, single spaces part the words, and each gets at least one piece. With them,
        the pieces are those of the written text, and only an argument is sure to get one.
        """
        by_word = self._pieces_by_word(words, gaps, arguments)
        ids: list[int] = []
        owners: list[int] = []
        openings = [0, 0]
        # The outer of two nested arguments opens first and closes last.
        order = sorted((0, 1), key=lambda role: (arguments[role].start, -arguments[role].end))
        for index, pieces in enumerate(by_word):
            for role in order:
                if markers and arguments[role].start == index:
                    openings[role] = len(ids)
                    ids.append(markers[role].opening)
                    owners.append(NO_WORD)
            ids += pieces
            owners += [index] * len(pieces)
            for role in reversed(order):
                if markers and arguments[role].end == index + 1:
                    ids.append(markers[role].closing)
                    owners.append(NO_WORD)
        window = self._window(owners, arguments, example_id)
        shift = len(self._prefix) - window.start
        return Pieces(
            self._prefix + ids[window] + self._suffix,
            [NO_WORD] * len(self._prefix) + owners[window] + [NO_WORD] * len(self._suffix),
            [opening + shift for opening in openings] if markers else [],
        )

    def fits(self, words: Sequence[str], gaps: Sequence[str] | None = None) -> bool:
        return sum(map(len, self._pieces_by_word(words, gaps))) <= self._room

    def token_types(self, length: int) -> list[int] | None:
        """Return the token types of a sentence of `length` pieces, if the tokenizer has any."""
        if self._types is None:
            return None
        start, end = len(self._prefix), len(self._types) - len(self._suffix)
        words = [self._types[start]] * (length - len(self._prefix) - len(self._suffix))
        return self._types[:start] + words + self._types[end:]

    def of_text(self, text: str) -> list[int]:
        return [piece for pieces in self._pieces_by_word(text.split()) for piece in pieces]

    def _pieces_by_word(
        self,
        words: Sequence[str | int],
        gaps: Sequence[str] | None = None,
        arguments: Sequence[Span] = (),
    ) -> list[list[int]]:
        texts = [word if isinstance(word, str) else "x" for word in words]
        spaces = list(gaps or ("", *[" "] * (len(words) - 1), ""))
        for at in range(1, len(words)):  # no piece may join a symbol to its neighbour
            if not (spaces[at] or (isinstance(words[at - 1], str) and isinstance(words[at], str))):
                spaces[at] = " "
        # The whole sentence at once, since a byte-pair piece depends on the space before it.
        encoded = self.tokenizer(
            joined(texts, spaces),
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=True,  # "[SEP]" in a sentence is text
            verbose=False,
        )
        owners = words_of_pieces(
            texts, spaces, encoded["offset_mapping"], arguments if gaps else ()
        )
        by_word: list[list[int]] = [[] for _ in words]
        for piece, owner in zip(encoded["input_ids"], owners, strict=True):
            by_word[owner].append(piece)
        for span in arguments if gaps else (Span(at, at + 1) for at in range(len(words))):
            if not any(by_word[span.start : span.end]):
                by_word[span.start].append(self._unknown)
        return [
            [word] if isinstance(word, int) else pieces
            for word, pieces in zip(words, by_word, strict=True)
        ]

    def _window(self, owners: list[int], arguments: tuple[Span, Span], example_id: str) -> slice:
        if len(owners) <= self._room:
            return slice(0, len(owners))
        inside = [
            at for at, word in enumerate(owners) if any(word in span.indices for span in arguments)
        ]
        start, end = inside[0], inside[-1] + 1
        while start and owners[start - 1] == NO_WORD:
            start -= 1
        while end < len(owners) and owners[end] == NO_WORD:
            end += 1

        def fits(window: Span) -> bool:
            return len(window.indices) <= self._room

        return slice(*widest_window(Span(start, end), len(owners), fits, example_id, "word pieces"))
