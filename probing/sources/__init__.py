"""Whatever yields a vector for each example: a run, a Hugging Face model, .npy files."""

from probing.sources import files, huggingface  # noqa: F401 (importing registers them)
from probing.sources.base import SourceOptions, VectorSource, register_source

__all__ = ["SourceOptions", "VectorSource", "register_source"]
