"""Runs the steps that turn a user's files into a corpus."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

from relex.corpus.formats.concepts import UNDIRECTED
from relex.corpus.formats.containers import Records
from relex.corpus.formats.fields import parse_roles
from relex.corpus.formats.reading import InvalidExample, Reader, collector_paused
from relex.corpus.formats.recognising import EmptyFile, UnknownLayout
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.tacred import COUNTING
from relex.corpus.negative_label import label_counts
from relex.corpus.overlap import with_sentence_keys
from relex.corpus.parsers import SpacyAnnotator, read_parses, with_parses
from relex.corpus.prepared import (
    CAME_AS_TOKENS,
    INVERSES,
    NO_NEGATIVE_LABEL,
    SPLITS,
    SYMMETRIC,
    TYPE_PAIRS,
    Corpus,
    CorpusInfo,
    Splits,
    inverses_of,
    pooled,
)
from relex.corpus.preparing import corrections, gold_documents, model_labels, pairing, repeats
from relex.corpus.preparing.input_files import Given, on_disk, read_records, read_sources
from relex.corpus.preparing.known_corpora import DDI_TEST_PAIRS, SEMEVAL_LABELS, correct, reading_of
from relex.corpus.preparing.labels import (
    check_all_are_relations,
    with_label_names,
    with_one_negative,
    with_one_row_a_pair,
)
from relex.corpus.preparing.pairing import thin_negatives
from relex.corpus.preparing.splitting import DEFAULT_SHARES, Draw, fill_splits, group_field
from relex.corpus.preparing.summary import WARNINGS, corpus_warnings
from relex.errors import RelexError
from relex.files import file_hash
from relex.scoring import SCORERS, true_score
from relex.text.markers import Markers
from relex.text.passages import UNRELATED
from relex.text.spelling import names_in, plain, spelled_alike

logger = logging.getLogger(__name__)

# What corpus.json says of where a corpus came from.
Origin = dict[str, Any]
_IS_UNORDERED = "is_unordered"

_IN_PYTHON = """A few lines of Python can read any layout. Make a record for each pair in your file:
  import relex
  records = [{"text": "Bayer bought Roche.", "head": "Bayer", "tail": "Roche", "label": "owns"}]
  relex.prepare(records, output="data/mine")"""


@dataclass(kw_only=True)
class Options:
    """These are the options of `relex prepare`, under the same names."""

    sources: list[Path] = field(default_factory=list)
    format: str | None = None
    encoding: str = "utf-8-sig"
    skip_invalid: bool = False
    negative_label: str | Sequence[str] | None = None
    no_negative_label: bool = False
    negatives_per_positive: float | None = None
    resplit: dict[str, float] | None = None
    test_only: bool = False
    seed: int = 0
    patch: list[Path] = field(default_factory=list)
    annotate: str | None = None
    conllu: Path | None = None
    annotator: str | None = None
    fields: list[str] = field(default_factory=list)
    markers: str | None = None
    offsets: str | None = None
    ends: str | None = None
    labels: str | Sequence[str] | None = None
    score: str | None = None
    group: str | None = None
    pair_types: list[str] = field(default_factory=list)
    symmetric: list[str] = field(default_factory=list)
    inverses: list[str] = field(default_factory=list)


@collector_paused()
def prepare(name: str, options: Options, records: Records | None = None) -> Corpus:
    """Make a corpus from `records` if they are given, and otherwise from the options' sources."""
    folders = _prepared_folders(options)
    base = folders[0] if len(folders) == 1 else None
    earlier = CorpusInfo.beside(base) if base else None
    of_folders = gold_documents.stored_in(folders)
    reader = _reader(options, is_prepared=earlier is not None)
    if records is None:
        read, info = reading_of(name, earlier)
        given = _from_files(read, [base] if base else options.sources, reader)
    else:
        given, info = _from_memory(records, reader), CorpusInfo(name=name)
    spellings = names_in(pooled(given.splits)) if base else set()
    # These are the examples whose documents the files must give.
    new = {} if base or (folders and folders == options.sources) else given.splits
    is_spared: Callable[[repeats.Sentence], bool] | None = None
    if base and (more := [each for each in options.sources if each != base]):
        # Its train split stays whole, so that models with and without the new files compare.
        is_spared = repeats.is_among(given.splits.get("train", []), of_folders.get("train", []))
        new = _add_files(given, more, options, reader, info.negative_label)
    notes, stored = reader.notes, earlier.origin if earlier else _shared_rules(folders)
    # Negatives that an earlier preparation left out are still missing.
    notes.update({k: n for k, n in stored.get("notes", {}).items() if k.endswith("by subsampling")})
    splits = _corrected(given, options, spellings, notes)
    splits, negative = _with_negative(splits, options, info, notes)
    # TACRED's patches correct pairs and not documents, and a file of pairs has no documents.
    has_patch = not all(map(corrections.is_sheet, options.patch))
    has_documents = not has_patch and gold_documents.cover(given.documents, new)
    wholes = []
    if has_documents:
        relabelled = gold_documents.relabelling(given.splits, splits, negative)
        # The stored documents come first, so that their spellings stay.
        of_folders = {split: list(map(relabelled, part)) for split, part in of_folders.items()}
        wholes = [each._replace(document=relabelled(each.document)) for each in given.documents]
    labels = set(label_counts(pooled(splits)))
    if notes[UNDIRECTED]:
        given.side.symmetric |= gold_documents.undirected_labels(w.document for w in wholes)
    rules = _pair_rules(splits, options, given.side.symmetric, stored, negative)
    splits = _paired(splits, rules, negative, notes)
    by_model = model_labels.model_labelled(splits := with_sentence_keys(splits))
    splits, division, warnings = _divided(model_labels.checked_only(splits), options)
    shares = options.resplit or DEFAULT_SHARES
    draw = Draw(division.drawn, shares, options.seed, is_test_only=not splits["train"])
    crossing = pairing.crossing_origin(given.crossing, stored, splits, draw)
    checked = [each for each in wholes if not each.document.is_by_model]
    unchecked = [each.document for each in wholes if each.document.is_by_model]
    documents = gold_documents.divided(checked, splits, draw, notes)
    if folders:
        # The documents do not list the pairs of a negative label that is now a relation.
        still_fit = has_documents and not (
            division.drawn or info.negative_label in labels - {negative}
        )
        documents = gold_documents.joined(of_folders, documents, still_fit, notes)
        unchecked = [*(d for d in of_folders.get("train", ()) if d.is_by_model), *unchecked]
    apart = ["dev", "test"] if folders and len(options.sources) > 1 else division.drawn
    # A folder's documents stay held out even where the new corpus cannot keep them.
    gold = documents or ({} if division.drawn else of_folders)
    held_out = [e for s in apart for e in splits[s]], [d for s in apart for d in gold.get(s, ())]
    if apart == ["dev"]:  # a corpus that came with its test split keeps its published counts
        is_spared = repeats.has_a_pair
    elif division.drawn or new.get("dev") or new.get("test"):
        is_spared = None
    splits, documents = repeats.kept_apart(splits, documents, held_out, is_spared, notes)
    splits, documents = model_labels.added_to_train(splits, documents, by_model, unchecked, notes)
    if rules.type_pairs:
        documents = gold_documents.of_types(documents, rules.type_pairs)
    test_rows = len(splits["test"])
    # A published score counts each of these corpora's rows.
    if info.suite not in ("semeval", "tacred") and not SCORERS[info.score].is_official:
        splits = with_one_row_a_pair(splits, negative, notes)
    for sheet in filter(corrections.is_sheet, options.patch):
        inverses = inverses_of(rules.symmetric, rules.inverses, negative)
        splits, documents = corrections.corrected(
            splits, documents, sheet, options.encoding, negative, inverses, notes
        )
        splits = _paired(splits, rules, negative, notes)
    if options.negatives_per_positive is not None:
        splits = _thinned(splits, negative, options, notes)
    splits, annotator = _annotated(splits, options)

    is_changed = options.patch or options.pair_types or len(splits["test"]) < test_rows
    is_as_released = (
        division.keeps_test
        and not (is_changed or reader.skipped)
        and stored.get("test_as_released", True)
    )
    info = replace(info, score=options.score or info.score, negative_label=negative)
    info, is_as_released = _truly_scored(info, splits, labels, is_as_released, warnings)
    origin = _origin(given, options, reader, division, is_as_released, rules) | crossing
    if negative is None:
        origin[NO_NEGATIVE_LABEL] = True
    if documents and not any(each.spacing for each in (*splits["dev"], *splits["test"])):
        origin[CAME_AS_TOKENS] = True
    if options.annotate and options.annotator:  # --annotator hides the pipeline's own name
        origin["pipeline"] = annotator
    annotator = options.annotator or annotator or info.annotator or _given_annotation(splits)
    corpus = Corpus(replace(info, annotator=annotator, origin=origin), splits, documents)
    origin[WARNINGS] = warnings + corpus_warnings(corpus)
    return corpus


class _PairRules(NamedTuple):
    symmetric: set[str]
    inverses: list[list[str]]
    # Empty if any two types may be paired.
    type_pairs: set[tuple[str, str]]
    # Whether every relation is symmetric.
    is_unordered: bool


class _Division(NamedTuple):
    """This records how the examples came to their splits."""

    drawn: list[str]
    # The field whose examples stay together.
    group: str | None
    keeps_test: bool


def _corrected(given: Given, options: Options, spellings: set[str], notes: Counter[str]) -> Splits:
    splits = with_label_names(given, options.labels, notes)
    for patch in filterfalse(corrections.is_sheet, options.patch):
        splits = correct(splits, patch, notes)
    return spelled_alike(splits, notes, spellings)


def _shared_rules(folders: list[Path]) -> Origin:
    """Return the pairing rules that all these prepared corpora have alike."""
    origins = [info.origin for info in map(CorpusInfo.beside, folders) if info]
    first = origins[0] if origins else {}
    keys = first.keys() & {SYMMETRIC, INVERSES, TYPE_PAIRS, _IS_UNORDERED}
    return {key: first[key] for key in keys if all(x.get(key) == first[key] for x in origins)}


def _pair_rules(
    splits: Splits, options: Options, declared: set[str], stored: Origin, negative: str | None
) -> _PairRules:
    """Gather the pairing rules from the options, the side files and an earlier preparation."""
    labels = set(label_counts(pooled(splits)))
    declared = declared | set(stored.get(SYMMETRIC, []))
    if stored.get(_IS_UNORDERED):
        declared.add(pairing.ALL)
    is_unordered = pairing.ALL in {*declared, *map(plain, options.symmetric)}
    type_pairs = pairing.type_pairs(splits, options.pair_types)
    type_pairs = type_pairs or set(map(tuple, stored.get(TYPE_PAIRS, ())))
    if is_unordered:
        type_pairs |= {(tail, head) for head, tail in type_pairs}
    return _PairRules(
        pairing.symmetric_labels(options.symmetric, declared, labels, negative),
        pairing.inverse_pairs(options.inverses, labels, negative) or stored.get(INVERSES, []),
        type_pairs,
        is_unordered,
    )


def _divided(splits: Splits, options: Options) -> tuple[Splits, _Division, list[str]]:
    """Draw the splits that the files lack. Return all splits, how they arose, and any warnings."""
    kept = [] if options.resplit else [split for split in SPLITS if split in splits]
    group = group_field(pooled(splits), options.group)
    if options.test_only and options.resplit:
        raise RelexError("--test-only makes one split, so it cannot go with --resplit.")
    if options.test_only and len(kept) > 1:
        raise RelexError(
            f"--test-only takes one split, and these examples are from {' and '.join(kept)}. "
            "Give only the one to test on, or leave --test-only out."
        )
    if options.test_only or kept == ["test"]:
        alone = {"train": [], "dev": [], "test": pooled(splits)}
        return alone, _Division([], group, "test" in kept), []
    warnings: list[str] = []
    drawn = [split for split in ("dev", "test") if split not in kept]
    splits = _drawn(splits, options, group, warnings)
    return splits, _Division(drawn, group, "test" in kept), warnings


def _truly_scored(
    info: CorpusInfo, splits: Splits, labels: set[str], is_as_released: bool, warnings: list[str]
) -> tuple[CorpusInfo, bool]:
    """Rename an official score unless the corpus has that score's own labels and test split."""
    score = true_score(info.score, labels, info.negative_label)
    if score != info.score or _are_semevals_without_direction(labels - {info.negative_label}):
        warnings.append(
            "The labels have no direction, as (e1,e2) would give, so the score is not SemEval's "
            "official one, and is not comparable with published ones."
        )
    if score != info.score:
        return replace(info, score=score, suite="auto"), False
    if score == "ddi" and not (is_as_released and len(splits["test"]) == DDI_TEST_PAIRS):
        return replace(info, score="micro"), is_as_released
    return info, is_as_released


def _origin(
    given: Given,
    options: Options,
    reader: Reader,
    division: _Division,
    is_as_released: bool,
    rules: _PairRules,
) -> Origin:
    files = dict.fromkeys([*map(on_disk, given.files), *options.patch])
    optional = {TYPE_PAIRS: sorted(map(list, rules.type_pairs)), _IS_UNORDERED: rules.is_unordered}
    return {
        "files": [{"name": file.name, "sha256": file_hash(file)} for file in files],
        "other_files": given.other_files,
        "made_splits": division.drawn,
        "group": division.group,
        "test_as_released": is_as_released,
        "seed": options.seed,
        SYMMETRIC: sorted(rules.symmetric),
        INVERSES: rules.inverses,
        "notes": dict(+reader.notes),
        "places": dict(reader.places),
        "skipped": reader.skipped,
    } | {key: value for key, value in optional.items() if value}


def _given_annotation(splits: Splits) -> str | None:
    is_parsed = any(example.tree or example.pos_tags for example in pooled(splits))
    return "as given in the source files" if is_parsed else None


def _from_files(
    read: Callable[[list[Path], Reader], Given], sources: list[Path], reader: Reader
) -> Given:
    try:
        return read(sources, reader)
    except InvalidExample as error:
        raise RelexError(f"{error} To leave such examples out, add --skip-invalid.") from None
    except EmptyFile:
        raise
    except UnknownLayout as error:
        raise RelexError(f"{error}\n{_IN_PYTHON}") from None


def _add_files(
    given: Given,
    sources: list[Path],
    options: Options,
    reader: Reader,
    negative: str | None,
) -> Splits:
    """Add files to a prepared corpus, and return their examples. They join train by default."""
    own = _reader(options, is_prepared=False)
    own.notes, own.places, own.skipped = reader.notes, reader.places, reader.skipped
    own.unrelated_label = next(iter(_negative_labels(options)), negative or UNRELATED)
    more = _from_files(read_sources, sources, own)
    for split, examples in more.splits.items():
        given.splits[split] = [*given.splits.get(split, ()), *examples]
    given.files += more.files
    given.documents += more.documents
    given.crossing += more.crossing
    given.other_files |= more.other_files
    return more.splits


def _from_memory(records: Records, reader: Reader) -> Given:
    if not records:
        raise RelexError("there are no records.")
    try:
        return read_records(records, reader)
    except InvalidExample as error:
        raise RelexError(f"{error} To leave such examples out, give skip_invalid=True.") from None


def _are_semevals_without_direction(positives: set[str]) -> bool:
    relations = {label.partition("(")[0] for label in SEMEVAL_LABELS}
    return len(positives) > 1 and positives <= relations


def _prepared_folders(options: Options) -> list[Path]:
    return [each for each in options.sources if CorpusInfo.beside(each)]


def _reader(options: Options, is_prepared: bool) -> Reader:
    settings = ReadSettings(
        fields=parse_roles(options.fields),
        markers=Markers.parse(options.markers) if options.markers else None,
        unit=options.offsets,
        ends=options.ends,
    )
    return Reader(
        "tacred" if is_prepared else options.format,
        options.encoding,
        options.skip_invalid,
        unrelated_label=next(iter(_negative_labels(options)), UNRELATED),
        settings=ReadSettings(counting=COUNTING) if is_prepared else settings,
        prepared_folders=_prepared_folders(options),
    )


def _paired(splits: Splits, rules: _PairRules, negative: str | None, notes: Counter[str]) -> Splits:
    reversible = {
        "a symmetric relation": rules.symmetric,
        "a relation with an inverse": {
            label for pair in rules.inverses if negative not in pair for label in pair
        },
    }
    for what, labels in reversible.items():
        if labels:
            splits = {
                split: pairing.without_reverses(part, labels, what, negative, notes)
                for split, part in splits.items()
            }
    if rules.is_unordered:
        splits = {split: pairing.in_text_order(part, notes) for split, part in splits.items()}
    if rules.type_pairs:
        splits = pairing.of_types(splits, rules.type_pairs, negative, notes)
    return splits


def _drawn(splits: Splits, options: Options, group: str | None, warnings: list[str]) -> Splits:
    given = {"train": pooled(splits)} if options.resplit else splits
    shares = options.resplit or DEFAULT_SHARES
    try:
        drawn = fill_splits(given, shares, options.seed, group)
    except RelexError:
        if options.group or not group:
            raise
        drawn = fill_splits(given, shares, options.seed)
        warnings.append("There are too few documents to split by, so the splits share documents.")
    pool = len(given.get("train", []))
    for split in (split for split in ("dev", "test") if split not in given):
        share = len(drawn[split]) / pool
        if pool >= 100 and not shares[split] / 2 <= share <= 2 * shares[split]:
            warnings.append(
                f"The {split} split got {share:.1%} of the examples in place of "
                f"{shares[split]:.0%}, since a sentence's or a document's examples stay together."
            )
    return drawn


def _with_negative(
    splits: Splits, options: Options, info: CorpusInfo, notes: Counter[str]
) -> tuple[Splits, str | None]:
    """Take the negative label from the options, from an earlier preparation, or from the labels."""
    named = _negative_labels(options)
    if options.no_negative_label and named:
        raise RelexError("give --negative-label or --no-negative-label, and not both.")
    if options.no_negative_label or (info.origin.get(NO_NEGATIVE_LABEL) and not named):
        check_all_are_relations(splits)
        return splits, None
    known = [info.negative_label] if info.negative_label else []
    return with_one_negative(splits, named or known, notes)


def _negative_labels(options: Options) -> list[str]:
    named = options.negative_label or []
    return [named] if isinstance(named, str) else list(named)


def _thinned(splits: Splits, negative: str | None, options: Options, notes: Counter[str]) -> Splits:
    """Thin train alone. Dev chooses the epoch and the threshold, so it must look like test."""
    if negative is None or options.negatives_per_positive is None:
        raise RelexError("--negatives-per-positive needs --negative-label.")
    train = splits["train"]
    kept = thin_negatives(train, negative, options.negatives_per_positive, options.seed)
    if not train:
        logger.warning("--negatives-per-positive thins only train, so this test set stays whole.")
    elif not kept:
        raise RelexError("the train split holds only negatives, so thinning empties it.")
    notes["negatives left out of train by subsampling"] += len(train) - len(kept)
    return splits | {"train": kept}


def _annotated(splits: Splits, options: Options) -> tuple[Splits, str | None]:
    examples = pooled(splits)
    if options.annotate:
        annotator = SpacyAnnotator(options.annotate)
        annotator.remember()
        parses, name = annotator.parse(examples), annotator.name
    elif options.conllu:
        parses, name = read_parses(options.conllu, examples), options.conllu.name
    else:
        return splits, None
    return {split: with_parses(part, parses) for split, part in splits.items()}, name
