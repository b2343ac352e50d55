"""Sentences with two marked arguments, and the files that they come in. No torch, no AllenNLP."""

from relex.corpus.example import Example, Span
from relex.corpus.prepared import SPLITS, Corpus, CorpusInfo
from relex.corpus.tree import Tree
from relex.moved import redirect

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
