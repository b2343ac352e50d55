"""Which of a relation's two roles is the head, where a file may give them in either order."""

import re

_DECLARED = re.compile(r"^\s*(\S+)\s+([^\s:<]+):[^,\n]+,\s*([^\s:<]+):", re.MULTILINE)


class RoleOrders:
    """Shared by all of a corpus's files."""

    def __init__(self) -> None:
        self.files: set[str] = set()
        self._heads: dict[tuple[str, frozenset[str]], str] = {}

    def declare(self, file: str, conf: str) -> None:
        """From brat's annotation.conf."""
        self.files.add(file)
        for label, head, tail in _DECLARED.findall(conf):
            self._heads.setdefault((label, frozenset((head, tail))), head)

    def head(self, label: str, one: str, other: str) -> str:
        """Arg1 before Arg2; or else as it is declared; or else as the corpus first gave it."""
        if one[:-1] == other[:-1] and {one[-1:], other[-1:]} == {"1", "2"}:
            return min(one, other)
        return self._heads.setdefault((label, frozenset((one, other))), one)
