"""The steps from a user's files to a corpus."""

import logging
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from relex.corpus import sample
from relex.corpus.example import Example
from relex.corpus.formats.base import UNRELATED
from relex.corpus.formats.reading import Reader
from relex.corpus.parsing.annotation import SpacyAnnotator, with_parses
from relex.corpus.parsing.conllu_parses import read_parses
from relex.corpus.prepared import INFO_FILE, SPLITS, Corpus, CorpusInfo, Splits, usual_negative
from relex.corpus.preparing import downloads
from relex.corpus.preparing.corrections import correct
from relex.corpus.preparing.spelling import plain, spelled_alike
from relex.corpus.preparing.splitting import (
    DEFAULT_SHARES,
    fill_splits,
    split_named,
    thin_negatives,
)
from relex.errors import RelexError, brief
from relex.files import file_hash

logger = logging.getLogger(__name__)

_DATA_SUFFIXES = {".json", ".jsonl", ".txt", ".csv", ".tsv"}
_SEMEVAL_FILES = {"train": "TRAIN_FILE.TXT", "test": "TEST_FILE_FULL.TXT"}
_MAX_ZIPPED_BYTES = 100_000_000


@dataclass(kw_only=True)
class Options:
    """The options of `relex prepare`, under the same names."""

    sources: list[Path] = field(default_factory=list)
    format: str | None = None
    encoding: str = "utf-8-sig"
    skip_invalid: bool = False
    negative_label: str | None = None
    negatives_per_positive: float | None = None
    resplit: dict[str, float] | None = None
    test_only: bool = False
    seed: int = 0
    patch: list[Path] = field(default_factory=list)
    annotate: str | None = None
    conllu: Path | None = None
    annotator: str | None = None


class _Given(NamedTuple):
    splits: Splits
    files: list[Path]


def _read_files(sources: list[Path], reader: Reader) -> _Given:
    """An example's field "split", its file's name or its folder's says where it belongs."""
    if not sources:
        raise RelexError("give the corpus's files or their folder with --from.")
    files = list(dict.fromkeys(file for source in sources for file in _data_files(source)))
    folders = {file.parent for file in files}
    # Only as in train/ and test/: one folder, or a longer name, says nothing about splits.
    of_folder = {f: split_named(f.name) for f in folders if len(folders) > 1 and f.name.isalpha()}
    named = {file: split_named(file.stem) or of_folder.get(file.parent) for file in files}
    splits: Splits = defaultdict(list)
    for file in files:
        for example in reader.read(file):
            split = _own_split(example, file) or named[file]
            if not split and any(named.values()):
                raise RelexError(
                    f"{file}: the other files' names say which split they are, and this one's "
                    "does not. Put train, dev or test in its name."
                )
            if "split" in example.fields:  # it would be stale after --resplit
                fields = {key: value for key, value in example.fields.items() if key != "split"}
                example = replace(example, fields=fields)
            splits[split or "train"].append(example)
    return _Given(dict(splits), files)


def _own_split(example: Example, file: Path) -> str | None:
    value = example.fields.get("split")
    if value is None:
        return None
    if split := split_named(str(value)):
        return split
    raise RelexError(f"{file}: id {example.id}: split is {brief(value)}, not train, dev or test.")


def _data_files(source: Path) -> list[Path]:
    if source.suffix.lower() in {".xlsx", ".xls", ".ods", ".numbers"}:
        raise RelexError(f"{source}: save the sheet as CSV (UTF-8), and give that file.")
    if not source.is_dir():
        return [source]
    files = [
        path
        for path in sorted(source.iterdir())
        if path.suffix.lower() in _DATA_SUFFIXES
        and path.name != INFO_FILE
        and not path.name.lower().startswith((".", "readme", "licen"))
    ]
    if not files:
        raise RelexError(f"{source} holds no {', '.join(sorted(_DATA_SUFFIXES))} file.")
    return files


def _read_semeval(sources: list[Path], reader: Reader) -> _Given:
    sources = sources or [downloads.SEMEVAL.fetch()]
    source, *others = sources
    if others:
        return _read_files(sources, reader)
    if zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            members = {PurePosixPath(item.filename).name: item for item in archive.infolist()}
            splits = {}
            for split, name in _SEMEVAL_FILES.items():
                if name not in members or members[name].file_size > _MAX_ZIPPED_BYTES:
                    raise RelexError(f"{source} is not SemEval's release, which holds {name}.")
                text = archive.read(members[name]).decode("latin-1")  # the release is ASCII
                splits[split] = reader.parse(text, source / name)
        return _Given(splits, [source])
    released = [next(source.rglob(name), None) for name in _SEMEVAL_FILES.values()]
    return _read_files(list(filter(None, released)) if all(released) else sources, reader)


def _read_tacred(sources: list[Path], reader: Reader) -> _Given:
    """The LDC's release keeps its three files in data/json."""
    for folder in (base / inner for base in sources for inner in (".", "json", "data/json")):
        files = [folder / f"{split}.json" for split in SPLITS]
        if len(sources) == 1 and all(file.is_file() for file in files):
            return _read_files(files, reader)
    return _read_files(sources, reader)


def _generate_sample(sources: list[Path], reader: Reader) -> _Given:
    if sources:
        raise RelexError("the sample corpus is generated. Give your own files another name.")
    return _Given({"train": sample.generate()}, [])


_BUILT_IN: dict[str, tuple[Callable[[list[Path], Reader], _Given], CorpusInfo]] = {
    "sample": (
        _generate_sample,
        CorpusInfo(name="sample", generated=True, annotator="the sample's grammar (UD v1)"),
    ),
    "semeval": (
        _read_semeval,
        CorpusInfo(name="semeval", suite="semeval", score="semeval", negative_label="Other"),
    ),
    "tacred": (_read_tacred, CorpusInfo(name="tacred", suite="tacred", negative_label=UNRELATED)),
}


def prepare(name: str, options: Options) -> Corpus:
    # A corpus that is prepared again, say to parse it, keeps its score and negative label.
    earlier = CorpusInfo.beside(options.sources[0]) if len(options.sources) == 1 else None
    own = replace(earlier, name=name) if earlier else CorpusInfo(name=name)
    read, info = _BUILT_IN.get(name, (_read_files, own))
    reader = Reader(
        "tacred" if earlier else options.format,
        options.encoding,
        options.skip_invalid,
        unrelated_label=options.negative_label or UNRELATED,
    )
    splits, files = read(options.sources, reader)
    for patch in options.patch:
        splits = correct(splits, patch, reader.notes)
    splits = spelled_alike(splits, reader.notes)
    if options.resplit:
        splits = {"train": _pooled(splits)}
    given = [split for split in SPLITS if split in splits and not options.resplit]
    is_test_only = options.test_only or given == ["test"]
    if is_test_only:
        if options.test_only and given not in (["train"], ["test"]):
            raise RelexError("--test-only takes the files of one split, and no --resplit.")
        splits = {"train": [], "dev": [], "test": _pooled(splits)}
    else:
        splits = fill_splits(splits, options.resplit or DEFAULT_SHARES, options.seed)

    negative = _negative_label(splits, options.negative_label or info.negative_label)
    if options.negatives_per_positive is not None:
        splits = _thinned(splits, negative, options, reader.notes)
    splits, annotator = _annotated(splits, options)
    origin = {
        "files": [
            {"name": file.name, "sha256": file_hash(file)} for file in [*files, *options.patch]
        ],
        "made_splits": [] if is_test_only else [s for s in ("dev", "test") if s not in given],
        "test_as_released": "test" in given
        and not (options.patch or reader.skipped or options.negatives_per_positive is not None)
        and (not earlier or earlier.origin.get("test_as_released", True)),
        "seed": options.seed,
        "notes": dict(+reader.notes),
        "skipped": reader.skipped,
    }
    if options.annotate and options.annotator:  # which hides the pipeline's own name
        origin["pipeline"] = annotator
    annotator = options.annotator or annotator or info.annotator
    if annotator is None and any(example.tree or example.pos_tags for example in _pooled(splits)):
        annotator = "as given in the source files"
    return Corpus(
        replace(info, negative_label=negative, annotator=annotator, origin=origin), splits
    )


def _pooled(splits: Splits) -> list[Example]:
    return [example for split in SPLITS for example in splits.get(split, [])]


def _negative_label(splits: Splits, named: str | None) -> str | None:
    labels = {example.label for example in _pooled(splits)}
    spellings = {plain(label): label for label in labels if label}
    negative = spellings.get(plain(named), named) if named else usual_negative(labels)
    if negative not in labels:
        missing = f"no example has the negative label {named!r}" if named else "no negative label"
        logger.warning(
            "%s, so F1 counts every label. If one of %s means no relation, name it with "
            "--negative-label.",
            missing,
            brief(sorted(map(str, labels)), 300),
        )
    return negative


def _thinned(splits: Splits, negative: str | None, options: Options, notes: Counter[str]) -> Splits:
    if negative is None or options.negatives_per_positive is None:
        raise RelexError("--negatives-per-positive needs --negative-label.")
    thinned = {}
    for split, examples in splits.items():
        kept = thin_negatives(examples, negative, options.negatives_per_positive, options.seed)
        if examples and not kept:
            raise RelexError(f"the {split} split holds only negatives, so thinning empties it.")
        notes[f"negatives left out of {split} by subsampling"] = len(examples) - len(kept)
        thinned[split] = kept
    return thinned


def _annotated(splits: Splits, options: Options) -> tuple[Splits, str | None]:
    examples = _pooled(splits)
    if options.annotate:
        annotator = SpacyAnnotator(options.annotate)
        annotator.remember()
        parses, name = annotator.parse(examples), annotator.name
    elif options.conllu:
        parses, name = read_parses(options.conllu, examples), options.conllu.name
    else:
        return splits, None
    return {split: with_parses(part, parses) for split, part in splits.items()}, name
