"""The vocabulary, and the facts that an archive keeps with it."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from allennlp.data import Instance, Vocabulary
from allennlp.data.vocabulary import DEFAULT_OOV_TOKEN

from relex.corpus.word_vectors import WordVectors
from relex.data.fields import CorpusFacts
from relex.errors import RelexError
from relex.files import PathLike, check_format_version, read_json, write_json
from relex.pieces import PieceSplitter

WORDS = "tokens"
FORMAT_VERSION = 1
# Hidden, because AllenNLP takes every other file of the folder for a namespace.
FACTS_FILE = ".relex.json"


class RelationVocabulary(Vocabulary):
    """The train words, then the lower-case ones among the first `extra_words` of `word_vectors`.

    It is the one object that reaches both a new model and a loaded one before their weights do, so
    it also carries `facts`: the corpus, and what each embedder must know to be built again.
    Registered as "relex".
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.facts: dict[str, Any] = {"format_version": FORMAT_VERSION}
        # Transformer embedders leave their tokenizers here for the piece indexer.
        self.splitters: dict[str, PieceSplitter] = {}

    @classmethod
    def from_train_instances(
        cls,
        instances: Iterable[Instance],
        word_vectors: str | None = None,
        extra_words: int = 100_000,
    ) -> "RelationVocabulary":
        instances = list(instances)
        corpus = instances[0]["gold"].corpus
        if any(instance["gold"].label is None for instance in instances):
            raise RelexError(f"the train file in {corpus.folder} has examples with no label.")
        vocabulary = cls.from_instances(instances)
        vocabulary.facts["corpus"] = asdict(corpus)
        vocabulary.facts["train_words"] = vocabulary.get_vocab_size(WORDS)
        if word_vectors:
            for word in WordVectors.load(Path(word_vectors)).words[:extra_words]:
                if word == word.lower():  # words are looked up in lower case
                    vocabulary.add_token_to_namespace(word, WORDS)
        return vocabulary

    @classmethod
    def from_files(cls, directory: PathLike, *args: Any, **kwargs: Any) -> "RelationVocabulary":
        vocabulary = super().from_files(directory, *args, **kwargs)
        vocabulary.facts = read_json(Path(directory) / FACTS_FILE)
        check_format_version(vocabulary.facts.get("format_version"), FORMAT_VERSION, "The archive")
        return vocabulary

    def save_to_files(self, directory: str) -> None:
        if (Path(directory) / FACTS_FILE).is_file():  # as under --recover
            for name in (FACTS_FILE, ".lock", "non_padded_namespaces.txt"):
                (Path(directory) / name).unlink(missing_ok=True)
            for namespace in self.get_namespaces():
                (Path(directory) / f"{namespace}.txt").unlink(missing_ok=True)
        super().save_to_files(directory)
        write_json(Path(directory) / FACTS_FILE, self.facts)

    def get_token_index(self, token: str, namespace: str = WORDS) -> int:
        # The "unknown" mask is the unknown word, after lower-casing too.
        is_unknown = token == DEFAULT_OOV_TOKEN.lower()
        return super().get_token_index(DEFAULT_OOV_TOKEN if is_unknown else token, namespace)

    @property
    def corpus(self) -> CorpusFacts:
        return CorpusFacts(**self.facts["corpus"])

    @property
    def fingerprints(self) -> dict[str, str]:
        """Of the weights that live outside the archive."""
        return {key: value for key, value in self.facts.items() if key.endswith(".fingerprint")}

    def check_unchanged(self, key: str, fingerprint: str, what: str) -> None:
        """Record weights that live outside the archive, or check them against the record."""
        if self.facts.setdefault(f"{key}.fingerprint", fingerprint) != fingerprint:
            raise RelexError(f"{what} is not the one that this model was trained with.")


Vocabulary.register("relex", constructor="from_train_instances")(RelationVocabulary)
