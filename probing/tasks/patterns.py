"""Constructions that link the arguments, which the paper left open. For UD and ClearNLP trees."""

from probing.tasks.paper import head_word, tree_of
from probing.tasks.registry import register_task
from relex.corpus import Example
from relex.text.tree import ROOT

_PASSIVE = {"nsubjpass", "csubjpass", "auxpass", "agent"}
_PASSIVE |= {"nsubj:pass", "csubj:pass", "aux:pass", "obl:agent", "nmod:agent"}
_CLAUSE = {"nsubj", "csubj", "aux", "cop", "expl", "dobj", "obj", *_PASSIVE}
_CLAUSE_EDGES = {"acl", "acl:relcl", "relcl", "advcl", "ccomp", "xcomp", "csubj", "parataxis"}


def _path(example: Example) -> tuple[int, list[int]]:
    """The top of the path between the arguments' head words, and the path's other tokens."""
    tree = tree_of(example)
    ends = [head_word(example, example.head), head_word(example, example.tail)]
    top = tree.common_ancestor(ends)
    lineages = (tree.lineage(end) for end in ends)
    return top, [token for lineage in lineages for token in lineage[: lineage.index(top)]]


def _path_has(example: Example, labels: set[str]) -> bool:
    return any(tree_of(example).labels[token].lower() in labels for token in _path(example)[1])


@register_task("Apposition", needs="tree")
def apposition(example: Example) -> bool:
    """Whether an apposition lies on the dependency path between the arguments."""
    return _path_has(example, {"appos"})


@register_task("Possessive", needs="tree")
def possessive(example: Example) -> bool:
    """Whether a possessive lies on the dependency path between the arguments."""
    return _path_has(example, {"poss", "nmod:poss"})


@register_task("Compound", needs="tree")
def compound(example: Example) -> bool:
    """Whether a noun compound lies on the dependency path between the arguments."""
    return _path_has(example, {"compound", "nn"})


@register_task("Passive", needs="tree")
def passive(example: Example) -> bool | None:
    """Whether the clause that joins the arguments is passive.

    That clause is the highest on the path between them; without one there is no label.
    """
    tree = tree_of(example)
    top, below = _path(example)
    for token in sorted({top, *below} - {ROOT}, key=lambda token: (tree.depth(token), token)):
        edges = zip(tree.governors, tree.labels, strict=True)
        dependents = {label.lower() for governor, label in edges if governor == token}
        own = tree.labels[token].lower()
        if dependents & _CLAUSE or own in _CLAUSE_EDGES:
            # "a firm founded by her" has no auxiliary, and UD v1 does not mark its agent.
            is_participle = bool(example.pos_tags and example.pos_tags[token] == "VBN")
            is_reduced = own == "acl" and is_participle and "aux" not in dependents
            return bool(dependents & _PASSIVE) or is_reduced
    return None
