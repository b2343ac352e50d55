"""A dependency tree."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from relex.errors import RelexError

ROOT = -1


@dataclass(frozen=True, slots=True)
class Tree:
    """Each token's governor (a token's index, or `ROOT`) and the label of that edge.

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
        """`token`, then its ancestors up to and including `ROOT`."""
        chain = [token]
        while chain[-1] != ROOT:
            chain.append(self.governors[chain[-1]])
        return chain

    def common_ancestor(self, tokens: Iterable[int]) -> int:
        """The lowest one; a token is its own ancestor."""
        first, *others = (self.lineage(token) for token in tokens)
        shared = set(first).intersection(*others)
        return next(token for token in first if token in shared)

    def exits(self, tokens: range) -> list[int]:
        """Those of `tokens` whose governor lies outside them."""
        return [token for token in tokens if self.governors[token] not in tokens]
