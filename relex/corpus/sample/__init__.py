"""The generated sample corpus. Figures on it say nothing about real text."""

from relex.corpus.sample.grammar import generate

__all__ = ["generate"]
