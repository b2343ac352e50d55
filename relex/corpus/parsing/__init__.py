"""Tags and trees for a corpus that has none: from spaCy, or from another parser's CoNLL-U."""
