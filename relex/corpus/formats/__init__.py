"""File formats, a module each. Subclass `Format` and `register` it to add one."""

from relex.corpus.formats import (  # noqa: F401
    annotation_tools,
    bioc_collections,
    brat,
    ddi,
    docred,
    drugprot,
    entities,
    fewrel,
    flair,
    opennre,
    pubtator,
    semeval,
    table,
    tacred,
    tagged,
    triples,
)
from relex.corpus.formats.base import FORMATS, Format, JsonFormat, register
from relex.moved import redirect

__all__ = ["FORMATS", "Format", "JsonFormat", "register"]

_MOVED = ("documents", "marked", "pairs", "sentences")
redirect(__name__, {name: name for name in _MOVED}, to="relex.text")
redirect(__name__, {"recognising": "layouts"}, to="relex.corpus.guessing")
