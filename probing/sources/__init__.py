"""Adapters that make a model of a run, a Hugging Face folder, arrays or functions."""

from probing.sources import built_in  # noqa: F401 (importing registers them)
from probing.sources.model import Model
from probing.sources.options import SourceOptions
from probing.sources.registry import register_source
from probing.sources.vector_source import VectorSource

__all__ = ["Model", "SourceOptions", "VectorSource", "register_source"]
