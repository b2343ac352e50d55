"""Typed, tagged and parsed sentences from a seeded grammar."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field

from relex.corpus.sample import lexicon
from relex.text.example import Example, Span
from relex.text.tree import ROOT, Tree


@dataclass(eq=False)
class _Node:
    word: str
    tag: str
    edge: str
    entity: str = "O"
    left: list["_Node"] = field(default_factory=list)
    right: list["_Node"] = field(default_factory=list)

    def walk(self, governor: "_Node | None" = None) -> Iterator[tuple["_Node", "_Node | None"]]:
        for child in self.left:
            yield from child.walk(self)
        yield self, governor
        for child in self.right:
            yield from child.walk(self)


class _Grammar:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def example(self, number: int) -> Example:
        choose = self._random.choice
        label, head_type, tail_type, patterns = choose(lexicon.RELATIONS)
        if self._chance(0.25):
            label, patterns = lexicon.NEGATIVE, lexicon.UNRELATED_PATTERNS
        names = {"H": self._name(head_type), "T": self._name(tail_type)}
        arguments = {role: [*name.left, name] for role, name in names.items()}
        root = self._phrase(choose(patterns), names)
        for name in names.values():
            if name.edge not in ("nmod:poss", "compound") and self._chance(0.35):
                self._attach(name, choose(lexicon.NAME_MODIFIERS[name.entity]))
        for _ in range(choose((0, 0, 1, 1, 2))):
            self._attach(root, choose(lexicon.CLAUSE_MODIFIERS))
        for _ in range(choose((0, 0, 0, 1, 1, 2))):
            root = self._phrase(choose(lexicon.REPORTS), {"S": root})
        root.right.append(_Node(".", ".", "punct"))

        nodes, governors = zip(*root.walk(), strict=True)
        index: dict[_Node | None, int] = {None: ROOT} | {node: i for i, node in enumerate(nodes)}
        head, tail = (Span(index[words[0]], index[words[-1]] + 1) for words in arguments.values())
        words = [node.word for node in nodes]
        return Example(
            id=f"generated-{number}",
            tokens=(words[0][0].upper() + words[0][1:], *words[1:]),
            head=head,
            tail=tail,
            label=label,
            head_type=head_type,
            tail_type=tail_type,
            pos_tags=tuple(node.tag for node in nodes),
            entity_tags=tuple(node.entity for node in nodes),
            tree=Tree(tuple(map(index.__getitem__, governors)), tuple(n.edge for n in nodes)),
        )

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _name(self, kind: str) -> _Node:
        parts = [self._random.choice(options.split()) for options in lexicon.NAMES[kind]]
        if len(parts) > 1 and self._chance(0.35):
            parts.pop(0 if kind == "PERSON" else -1)
        tag = "CD" if kind == "DATE" else "NNP"
        compounds = [_Node(part, tag, "compound", kind) for part in parts[:-1]]
        return _Node(parts[-1], tag, "", kind, left=compounds)

    def _attach(self, node: _Node, pattern: str) -> None:
        self._phrase(pattern, {"X": node})

    def _phrase(self, pattern: str, slots: dict[str, _Node]) -> _Node:
        """Build a pattern of `sample_lexicon`, and return its top node."""
        nodes, governors = [], []
        for item in pattern.split():
            word, *tag, governor, edge = item.split("/")
            if tag:
                node = _Node(self._random.choice(word.split("|")), tag[0], edge)
            else:
                node = slots.get(word) or self._name(word)
                node.edge = edge if word != "X" else node.edge
            nodes.append(node)
            governors.append(int(governor) - 1)
        for position, governor_at in reversed(list(enumerate(governors))):
            if position < governor_at:
                nodes[governor_at].left.insert(0, nodes[position])
        for position, governor_at in enumerate(governors):
            if ROOT != governor_at < position:
                nodes[governor_at].right.append(nodes[position])
        return nodes[governors.index(ROOT)]


def generate(size: int = 3_000, seed: int = 0) -> list[Example]:
    grammar = _Grammar(seed)
    return [grammar.example(number) for number in range(1, size + 1)]
