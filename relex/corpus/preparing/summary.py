"""What `relex prepare` tells about the corpus that it made."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import entry_points
from itertools import combinations

from relex.corpus.example import ANNOTATIONS, Example
from relex.corpus.prepared import SPLITS, Corpus
from relex.scoring import describe

_LISTED = 20


def summarise(corpus: Corpus) -> str:
    examples = [example for split in SPLITS for example in corpus.splits[split]]
    rows = [
        *_contents(corpus, examples),
        *_annotation(corpus, examples),
    ]
    for plugin in entry_points(group="relex.summaries"):
        rows += plugin.load()(corpus)
    rows += _doubts(corpus, examples)
    return "\n".join(f"  {name:<12}{text}" for name, text in rows)


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= _LISTED else [*names[:_LISTED], "..."])


def _contents(corpus: Corpus, examples: list[Example]) -> Iterator[tuple[str, str]]:
    info = corpus.info
    sizes = ", ".join(f"{len(corpus.splits[split]):,} {split}" for split in SPLITS)
    made = " and ".join(info.origin["made_splits"])
    yield "examples", sizes + (f" ({made} drawn with seed {info.origin['seed']})" if made else "")
    if len(names := [file["name"] for file in info.origin["files"]]) > 1:
        yield "from", _listed(names)
    labels = Counter(example.label for example in examples)
    commonest = [f"{label} {count:,}" for label, count in labels.most_common()]
    yield "labels", f"{len(labels)}: {_listed(commonest)}"
    if own := sorted({name for example in examples for name in example.fields}):
        yield "kept fields", _listed(own)
    yield "score", describe(info.score, info.negative_label)
    sentences = {split: {each.sentence_id for each in corpus.splits[split]} for split in SPLITS}
    shared = (f"{a}/{b} {len(sentences[a] & sentences[b]):,}" for a, b in combinations(SPLITS, 2))
    yield "shared", f"sentences in two splits: {', '.join(shared)}"


def _annotation(corpus: Corpus, examples: list[Example]) -> Iterator[tuple[str, str]]:
    counts = {name: sum(example.has(name) for example in examples) for name in ANNOTATIONS}
    found = [
        ANNOTATIONS[name].description + (f" ({count:,} examples)" if count < len(examples) else "")
        for name, count in counts.items()
        if count
    ]
    annotator = f"; annotator: {corpus.info.annotator}" if corpus.info.annotator else ""
    yield "annotation", (", ".join(found) or "none") + annotator


def _doubts(corpus: Corpus, examples: list[Example]) -> Iterator[tuple[str, str]]:
    origin = corpus.info.origin
    several_roots = sum(bool(each.tree and each.tree.has_several_roots) for each in examples)
    notes = origin["notes"] | {"examples with several roots (joined under one)": several_roots}
    for note, count in notes.items():
        if count:
            yield "note", f"{count:,} {note}"
    labels = {str(example.label) for example in examples}
    unseen = labels - {example.label for example in corpus.splits["train"]}
    if unseen and not corpus.is_test_only:
        yield "note", f"labels that train lacks count as misses: {', '.join(sorted(unseen))}"
    for message in origin["skipped"][:_LISTED]:
        yield "left out", message
    if len(origin["skipped"]) > _LISTED:
        yield "left out", f"{len(origin['skipped']):,} in all; corpus.json lists each"
