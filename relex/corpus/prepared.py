"""Loads and saves a prepared corpus: its splits in TACRED's layout, and corpus.json."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from relex.corpus.formats.reading import Reader
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.tacred import COUNTING, to_record
from relex.corpus.negative_label import check_unprepared, label_counts, usual_negative
from relex.errors import RelexError, located
from relex.files import (
    PathLike,
    atomic_path,
    check_format_version,
    file_hash,
    read_json,
    read_text,
    value_hash,
    write_json,
)
from relex.scoring import SCORERS, Scoring, true_score
from relex.text.candidates import Pairing
from relex.text.documents import Document
from relex.text.example import Example

SPLITS = ("train", "dev", "test")
INFO_FILE = "corpus.json"
FILE_NAMES = {INFO_FILE, *(f"{split}.json" for split in SPLITS)}
DOCUMENTS = "documents"
FORMAT_VERSION = 1
# These are keys of a corpus's origin.
TEST_ONLY = "test_only"
SYMMETRIC = "symmetric"
INVERSES = "inverses"
TYPE_PAIRS = "type_pairs"
CROSSING_RELATIONS = "crossing_relations"
NO_NEGATIVE_LABEL = "no_negative_label"
CAME_AS_TOKENS = "came_as_tokens"
NO_DOCUMENTS = (
    "the corpus has no gold documents. Prepare it again, from files that list each text's "
    "entities and relations"
)

Splits = dict[str, list[Example]]
Documents = dict[str, list[Document]]

_as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def pooled(splits: Splits) -> list[Example]:
    return [example for split in SPLITS for example in splits.get(split, [])]


def inverses_of(
    symmetric: Iterable[str], declared: Iterable[Sequence[str]], negative: str | None
) -> dict[str, str]:
    pairs = [each for each in declared if negative not in each]
    pairs += [(label, label) for label in symmetric]
    return {one: other for pair in pairs for one, other in (pair, pair[::-1])}


@dataclass(frozen=True, kw_only=True)
class CorpusInfo:
    name: str
    suite: str = "auto"
    score: str = "micro"
    negative_label: str | None = None
    annotator: str | None = None
    generated: bool = False
    origin: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.score not in SCORERS:
            raise RelexError(f"no score {self.score!r}. Choose from {', '.join(SCORERS)}.")

    @property
    def title(self) -> str:
        return f"{self.name} (generated)" if self.generated else self.name

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.score, self.negative_label)

    def crossing_relations(self, split: str) -> int:
        """Count the split's gold relations across sentences, for which it has no example."""
        return self.origin.get(CROSSING_RELATIONS, {}).get(split, 0)

    @property
    def inverses(self) -> dict[str, str]:
        """Map each label that was declared to hold from the tail too, to its label from there."""
        symmetric, pairs = (self.origin.get(key, ()) for key in (SYMMETRIC, INVERSES))
        return inverses_of(symmetric, pairs, self.negative_label)

    @property
    def came_as_tokens(self) -> bool:
        """Tell whether the documents of dev and test are tokens, which relex joined by spaces."""
        return self.origin.get(CAME_AS_TOKENS, False)

    def pairing(self, examples: Sequence[Example]) -> Pairing:
        """Return the rules by which these examples of the corpus pair their entities."""
        symmetric, type_pairs = (self.origin.get(key, ()) for key in (SYMMETRIC, TYPE_PAIRS))
        annotator = self.origin.get("pipeline") or self.annotator
        return Pairing.of(examples, symmetric, type_pairs, annotator, self.origin.get(INVERSES, ()))

    @classmethod
    def beside(cls, folder: Path) -> "CorpusInfo | None":
        path = folder / INFO_FILE
        if not path.is_file():
            return None
        stored = read_json(path)
        if not isinstance(stored, dict) or not {"format_version", "name"} <= stored.keys():
            raise RelexError(f"{path} does not describe a prepared corpus. Prepare it again.")
        check_format_version(stored["format_version"], FORMAT_VERSION, path)
        with located(path):
            return cls(**{key.name: stored[key.name] for key in fields(cls) if key.name in stored})


@dataclass(frozen=True)
class Corpus:
    """A prepared corpus. `splits` maps "train", "dev" and "test" to lists of examples.

    `info` has its `name`, its `score` and its `negative_label`. `documents` maps each split to its
    gold documents. It is empty for a corpus that was made from pairs alone.
    """

    info: CorpusInfo
    splits: Splits
    documents: Documents = field(default_factory=dict)

    @classmethod
    def load(cls, folder: PathLike) -> "Corpus":
        """Read a prepared folder. It may lack corpus.json, as TACRED's release does."""
        folder = Path(folder)
        paths = {split: folder / f"{split}.json" for split in SPLITS}
        info = CorpusInfo.beside(folder)
        is_alone = not (paths["train"].exists() or paths["dev"].exists())
        # A described corpus that has lost its train file is damaged, not a test set.
        if paths["test"].is_file() and is_alone and (info is None or info.origin.get(TEST_ONLY)):
            paths = {"test": paths["test"]}
        check_prepared(folder, tuple(paths))
        splits: Splits = {split: [] for split in SPLITS}
        splits |= {split: reader_of(path).read(path) for split, path in paths.items()}
        labels = label_counts(pooled(splits))
        info = info or CorpusInfo(name=folder.resolve().name, negative_label=usual_negative(labels))
        if (score := true_score(info.score, labels, info.negative_label)) != info.score:
            info = replace(info, score=score, origin=info.origin | {"test_as_released": False})
        return cls(info, splits, read_documents_of(folder))

    @property
    def is_test_only(self) -> bool:
        """Tell whether the corpus has neither train nor dev examples."""
        return not (self.splits["train"] or self.splits["dev"])

    def check_negative_label(self) -> None:
        """Raise an error if it was never prepared, and its labels leave the negative in doubt."""
        if not self.info.origin:
            check_unprepared(self.info.name, pooled(self.splits), self.info.negative_label)

    @property
    def _saved_splits(self) -> tuple[str, ...]:
        return ("test",) if self.is_test_only else SPLITS

    def save(self, folder: Path) -> None:
        """Write the corpus to this folder, in place of whatever is there."""
        with atomic_path(folder) as draft:
            draft.mkdir()
            for split in self._saved_splits:
                with (draft / f"{split}.json").open("w", encoding="utf-8", newline="") as file:
                    file.writelines(_file_parts(self.splits[split]))
            for split, documents in self.documents.items():
                path = documents_file(draft, split)
                path.parent.mkdir(exist_ok=True)
                with path.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(f"{_as_json(each.to_record())}\n" for each in documents)
            info = asdict(self.info)
            if self.is_test_only:
                info["origin"][TEST_ONLY] = True
            write_json(draft / INFO_FILE, {"format_version": FORMAT_VERSION, **info})

    def hash_when_saved(self) -> str:
        """Return the hash that the saved corpus would have, by which results identify it."""
        digests = []
        for split in self._saved_splits:
            digests.append(digest := hashlib.sha256())
            for part in _file_parts(self.splits[split]):
                digest.update(part.encode())
        return value_hash([digest.hexdigest() for digest in digests])


def file_names(folder: Path) -> set[str]:
    """Return the names of the files that a prepared corpus in this folder would have."""
    names = FILE_NAMES if (folder / "train.json").exists() else {INFO_FILE, "test.json"}
    inside = set((folder / DOCUMENTS).glob("[!.]*"))
    is_ours = inside and inside <= {documents_file(folder, split) for split in SPLITS}
    return names | {DOCUMENTS} if is_ours else names


def documents_file(folder: Path, split: str) -> Path:
    return folder / DOCUMENTS / f"{split}.jsonl"


def read_documents_of(folder: Path, splits: Sequence[str] = SPLITS) -> Documents:
    """Return a prepared folder's gold documents, for each of these splits that has them."""
    documents = {}
    for split in splits:
        if (path := documents_file(folder, split)).is_file():
            try:
                # Only a line feed ends a line, though a text may hold other line ends.
                lines = filter(None, read_text(path).split("\n"))
                documents[split] = [Document.from_record(json.loads(line)) for line in lines]
            except (ValueError, LookupError, TypeError, RecursionError):
                raise RelexError(f"{path} is damaged. Prepare the corpus again.") from None
    return documents


def known_format(path: Path) -> str | None:
    """Return a prepared file's format, since the user's own fields could mislead recognition."""
    return "tacred" if path.name in FILE_NAMES and path.with_name(INFO_FILE).is_file() else None


def reader_of(path: Path, needs_labels: bool = True) -> Reader:
    name = known_format(path)
    settings = ReadSettings(counting=COUNTING if name else None)
    return Reader(name, needs_labels=needs_labels, settings=settings)


def check_prepared(folder: Path, splits: tuple[str, ...] = SPLITS) -> None:
    if folder.is_file():
        raise RelexError(
            f"{folder} is a file, and not a prepared corpus. Make one with `relex prepare NAME "
            f"--from {folder}`, and add --test-only if all of it is for testing."
        )
    for path in (folder / f"{split}.json" for split in splits):
        if not path.is_file():
            if (info := CorpusInfo.beside(folder)) and info.origin.get(TEST_ONLY):
                raise RelexError(
                    f"{folder} is a test set alone. To train on it, prepare it with --resplit."
                )
            raise RelexError(
                f"{path} does not exist. Make it with `relex prepare {folder.name}`, "
                "adding --from and your files if the corpus is not built in."
            )


def documents_hash(documents: Sequence[Document], info: CorpusInfo) -> str:
    """Hash gold documents together with the rules by which they are scored."""
    return value_hash([each.to_record() for each in documents], info.inverses, info.came_as_tokens)


def corpus_hash(folder: Path) -> str:
    paths = (folder / f"{split}.json" for split in SPLITS)
    return value_hash([file_hash(path) for path in paths if path.is_file()])


def largest_with_same_test(folder: Path, others: Sequence[Path]) -> Path:
    """Return the corpus with the most train data, among those with this folder's test split.

    Models that were trained on any of them can be probed on it, and compared in pairs.
    """
    alike = [each for each in others if has_same_test(each, folder)]
    return max(alike, key=lambda each: (each / "train.json").stat().st_size, default=folder)


def has_same_test(other: Path, folder: Path) -> bool:
    def test_of(each: Path) -> object:
        info, files = CorpusInfo.beside(each), (each / "test.json", documents_file(each, "test"))
        return info and info.scoring, [file_hash(file) for file in files if file.is_file()]

    return (other / "train.json").is_file() and test_of(other) == test_of(folder)


def _file_parts(examples: list[Example]) -> Iterator[str]:
    for index, example in enumerate(examples):
        yield (",\n" if index else "[\n") + _as_json(to_record(example))
    yield "\n]\n"
