"""`allennlp probe` and `allennlp study`. They parse flags, and call the library."""

from probing.commands import probe, study  # noqa: F401 (importing registers them)
