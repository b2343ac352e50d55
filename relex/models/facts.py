"""The facts that an archive keeps beside its vocabulary, and what they add to its config."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from relex.errors import RelexError
from relex.files import PathLike, check_format_version, read_json

# Version 2 has a width for each word embedder, and the model's config after `from_archive`.
FORMAT_VERSION = 2
# Hidden, because AllenNLP takes every other file of the folder for a namespace.
FACTS_FILE = ".relex.json"
# AllenNLP reads its seeds from these keys of a config.
SEED_KEYS = ("random_seed", "numpy_seed", "pytorch_seed")


def read_facts(vocabulary_folder: PathLike) -> dict[str, Any]:
    """Return the facts stored with a vocabulary, or an empty dict if it is not relex's."""
    path = Path(vocabulary_folder, FACTS_FILE)
    if not path.is_file():
        return {}
    facts = read_json(path)
    if not isinstance(facts, dict):
        raise RelexError(f"{FACTS_FILE} is damaged.")
    check_format_version(facts.get("format_version"), FORMAT_VERSION, "The archive")
    return facts


def set_word_widths(model: Any, facts: dict[str, Any]) -> None:
    """Write each word embedder's width into a model's config.

    AllenNLP drops `pretrained_file` from a model that it loads, and with it the rows' width.
    """
    for embedder in _word_embedders(model):
        if "word_width" in facts:  # in version 1, every embedder took this one
            embedder["embedding_dim"] = facts["word_width"]
        elif embedder.get("pretrained_file") in facts.get("word_widths", {}):
            embedder["embedding_dim"] = facts["word_widths"][embedder["pretrained_file"]]


def _word_embedders(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict):
        if config.get("type") == "relex_words":
            yield config
        for inner in config.values():
            yield from _word_embedders(inner)
