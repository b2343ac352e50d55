"""Tokens with their spacing, sentences, markers, documents and their pairs of entities.

The readers, the sources and extraction share it. It knows no file format and no model.
"""
