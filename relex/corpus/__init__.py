"""Sentences with two marked arguments, and the files that they come in. No torch, no AllenNLP."""

from relex.corpus.prepared import SPLITS, Corpus, CorpusInfo
from relex.moved import redirect
from relex.text.example import Example, Span
from relex.text.tree import Tree

# The released names of these modules.
from relex.text import example, markers, tree  # noqa: F401  # isort: skip

__all__ = ["SPLITS", "Corpus", "CorpusInfo", "Example", "Span", "Tree"]

redirect(
    __name__,
    {
        "annotation": "parsing.annotation",
        "conllu_parses": "parsing.conllu_parses",
        "corrections": "preparing.corrections",
        "downloads": "preparing.downloads",
        "preparation": "preparing.preparation",
        "reading": "formats.reading",
        "sample_lexicon": "sample.lexicon",
        "spelling": "preparing.spelling",
        "splitting": "preparing.splitting",
        "summary": "preparing.summary",
        "text": "formats.text",
    },
)
redirect(__name__, {name: name for name in ("example", "markers", "tree")}, to="relex.text")
