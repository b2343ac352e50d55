"""What `relex prepare` tells about the corpus that it made."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from relex.corpus.example import ANNOTATIONS, Example
from relex.corpus.prepared import SPLITS, Corpus
from relex.scoring import describe

_LISTED = 20

# The paper's tasks by the annotation that they need; a test holds this to `probing`'s own list.
TASKS_BY_NEED = {
    None: ("SentLen", "ArgDist", "ArgOrd"),
    "types": ("TypeHead", "TypeTail"),
    "entities": ("EntExist",),
    "pos": ("PosHeadL", "PosHeadR", "PosTailL", "PosTailR"),
    "tree": ("TreeDepth", "SDPTreeDepth", "GRHead", "GRTail"),
}


def summarise(corpus: Corpus) -> str:
    examples = [example for split in SPLITS for example in corpus.splits[split]]
    rows = [
        *_contents(corpus, examples),
        *_annotation(corpus, examples),
        *_doubts(corpus, examples),
    ]
    return "\n".join(f"  {name:<12}{text}" for name, text in rows)


def _contents(corpus: Corpus, examples: list[Example]) -> Iterator[tuple[str, str]]:
    info = corpus.info
    sizes = ", ".join(f"{len(corpus.splits[split]):,} {split}" for split in SPLITS)
    made = " and ".join(info.origin["made_splits"])
    yield "examples", sizes + (f" ({made} drawn with seed {info.origin['seed']})" if made else "")
    if len(names := [file["name"] for file in info.origin["files"]]) > 1:
        yield "from", ", ".join(names[:_LISTED]) + ", ..." * (len(names) > _LISTED)
    labels = Counter(example.label for example in examples)
    commonest = ", ".join(f"{label} {count:,}" for label, count in labels.most_common(_LISTED))
    yield "labels", f"{len(labels)}: {commonest}{', ...' if len(labels) > _LISTED else ''}"
    if own := sorted({name for example in examples for name in example.fields}):
        yield "kept fields", ", ".join(own[:_LISTED])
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
    if corpus.info.suite == "semeval":  # its types are read off the label, and e1 is always first
        counts["types"] = len(examples)
        unused = {"ArgOrd", "EntExist"}
    else:
        unused = set()
    tasks = {need: [t for t in names if t not in unused] for need, names in TASKS_BY_NEED.items()}
    possible = [task for need in tasks if need is None or counts[need] for task in tasks[need]]
    yield "tasks", ", ".join(possible)
    for need, count in counts.items():
        if not count and tasks[need]:
            yield "not yet", f"{', '.join(tasks[need])}: {ANNOTATIONS[need].remedy}"


def _doubts(corpus: Corpus, examples: list[Example]) -> Iterator[tuple[str, str]]:
    origin = corpus.info.origin
    several_roots = sum(bool(each.tree and each.tree.has_several_roots) for each in examples)
    notes = origin["notes"] | {"examples with several roots (joined under one)": several_roots}
    for note, count in notes.items():
        if count:
            yield "note", f"{count:,} {note}"
    labels = {str(example.label) for example in examples}
    if unseen := labels - {example.label for example in corpus.splits["train"]}:
        yield "note", f"labels that train lacks count as misses: {', '.join(sorted(unseen))}"
    for message in origin["skipped"][:_LISTED]:
        yield "left out", message
    if len(origin["skipped"]) > _LISTED:
        yield "left out", f"{len(origin['skipped']):,} in all; corpus.json lists each"
