"""The released home of these names."""

from probing.sources.options import SourceOptions
from probing.sources.registry import SOURCES, register_source
from probing.sources.source import Block, Source
from probing.sources.vector_source import StreamedSource, VectorSource

__all__ = [
    "SOURCES",
    "Block",
    "Source",
    "SourceOptions",
    "StreamedSource",
    "VectorSource",
    "register_source",
]
