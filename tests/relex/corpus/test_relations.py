"""Every relation that a file lists is a label of an example, or is counted in its split."""

import json

import pytest

from relex.corpus import Corpus
from tests import layouts
from tests.helpers import relex
from tests.layouts import LAYOUTS, Pair, lines

FOUNDED = Pair(["Ann", "founded", "and", "runs", "Acme"], (0, 1), (4, 5), "founded")
LABELS = ["founded", "runs", "founded", "owns"]


def each_label(relation, key):
    return [relation | {key: label} for label in LABELS]


def with_labels(record, field, key):
    return {"a.jsonl": lines([record | {field: each_label(record[field][0], key)}])}


def label_studio():
    task = layouts.label_studio(FOUNDED)
    task["annotations"][0]["result"][-1]["labels"] = LABELS
    return {"a.json": json.dumps([task])}


def bioc():
    collection = json.loads(layouts.bioc_json([FOUNDED]))
    (document,) = collection["documents"]
    document["relations"] = [document["relations"][0] | {"infons": {"type": x}} for x in LABELS]
    return {"a.json": json.dumps(collection)}


def with_lines(files, name, line):
    return files | {name: files[name].rstrip("\n") + "\n" + "".join(map(line.format, LABELS))}


CROSSRE = {"sentence": FOUNDED.tokens, "ner": [[0, 0, "X"], [4, 4, "X"]]}
SEVERAL_LABELS = {
    "crossre": {"a.jsonl": lines([CROSSRE | {"relations": [[0, 0, 4, 4, x] for x in LABELS]}])},
    "triples": {"a.jsonl": lines([{"text": FOUNDED.text, "triples": [["Ann", x, "Acme"] for x in LABELS]}])},
    "docred": with_labels(layouts.docred(FOUNDED), "labels", "r"),
    "doccano": with_labels(layouts.doccano(FOUNDED), "relations", "type"),
    "prodigy": with_labels(layouts.prodigy(FOUNDED), "relations", "label"),
    "glirel": with_labels(layouts.glirel(FOUNDED), "relations", "relation_text"),
    "label studio": label_studio(),
    "bioc": bioc(),
    "brat": with_lines(layouts.brat([FOUNDED]), "d0.ann", "R2\t{} Arg1:T1 Arg2:T2\n"),
    "drugprot": with_lines(layouts.drugprot([FOUNDED]), "a_relations.tsv", "0\t{}\tArg1:T0\tArg2:T1\n"),
    "pubtator": with_lines({"a.txt": layouts.pubtator(0, FOUNDED)}, "a.txt", "0\t{}\tD0\tD1\n"),
    "flair": {"a.conllu": layouts.flair(FOUNDED).replace("founded\n", "founded|1;1;5;5;runs|1;1;5;5;owns\n", 1)},
}  # fmt: skip


@pytest.fixture
def prepared(tmp_path):
    """Prepare these files, and return the corpus as it was stored."""

    def prepared(files, *flags):
        folder = layouts.write(tmp_path / str(len(list(tmp_path.iterdir()))), files)
        relex("prepare", "mine", "--from", folder, "-o", f"{folder}_out", *flags)
        return Corpus.load(tmp_path / f"{folder.name}_out")

    return prepared


@pytest.mark.parametrize("layout", SEVERAL_LABELS)
def test_a_pair_keeps_each_of_its_labels_once(layout, prepared):
    examples = prepared(SEVERAL_LABELS[layout], "--test-only").splits["test"]
    found = [(e.text_of(e.head), e.label, e.further_labels) for e in examples]
    assert found == [("Ann", "founded", ("runs", "owns")), ("Acme", "no_relation", ())]


def drugprot(*relations):
    """In each abstract, T1 and T2 share a sentence, and T3 stands in the next one."""
    entities = ["T1\tDRUG\t7\t10\tAbc", "T2\tGENE\t18\t21\tDef", "T3\tGENE\t23\t26\tGhi"]
    return {
        "a_abstracts.tsv": "1\tTitle.\tAbc blocks Def. Ghi is idle.\n",
        "a_entities.tsv": "".join(f"1\t{row}\n" for row in entities),
        "a_relations.tsv": "".join(f"1\t{x}\tArg1:T{a}\tArg2:T{b}\n" for a, x, b in relations),
    }


@pytest.mark.parametrize(
    ("listed", "flags", "negative"),
    [("FALSE", [], "no_relation"), ("Not related", [], "no_relation"), ("nix", ["--negative-label", "nix"], "nix")],
)  # fmt: skip
def test_a_pair_that_is_listed_as_unrelated_is_a_negative(listed, flags, negative, prepared):
    files = drugprot((1, listed, 2), (1, "blocks", 2), (2, listed, 1), (1, listed, 3))
    corpus = prepared(files, "--test-only", *flags)
    found = [(e.label, e.further_labels) for e in corpus.splits["test"]]
    assert found == [("blocks", ()), (negative, ())] and corpus.info.negative_label == negative
    assert not any("cross" in note for note in corpus.info.origin["notes"])


def document(number, has_pair=True, **fields):
    """A DocRED record with number + 1 relations across sentences, one of them listed twice."""
    mentions = [(0, 0), (1, 0), *[(0, 2)] * has_pair]
    labels = [{"h": 0, "t": 1, "r": f"far{n}"} for n in (0, *range(number + 1))]
    return fields | {
        "title": f"d{number}",
        "sents": [[f"Ann{number}", "runs", "Acme"], ["Rome", "sleeps"]],
        "vertexSet": [[{"sent_id": n, "pos": [at, at + 1], "type": "X"}] for n, at in mentions],
        "labels": labels + [{"h": 0, "t": 2, "r": "runs"}] * has_pair,
    }


def test_a_documents_own_split_is_kept(prepared):
    names = ["train"] * 5 + ["dev"] * 2 + ["test"] * 13
    corpus = prepared({"a.jsonl": lines(document(n, split=x) for n, x in enumerate(names))})
    for split, examples in corpus.splits.items():
        wanted = {f"d{n}" for n, name in enumerate(names) if name == split}
        assert {e.fields["document"] for e in examples} == wanted


def crossing(corpus):
    return {split: corpus.info.crossing_relations(split) for split in corpus.splits}


def by_their_documents(corpus):
    """Count from the examples alone, for documents that `document` made."""
    names = {split: {e.fields["document"] for e in part} for split, part in corpus.splits.items()}
    return {split: sum(int(name[1:]) + 1 for name in each) for split, each in names.items()}


APART = Pair(["Ann", "left.", "Then", "Acme", "fell."], (0, 1), (3, 4), "founded")
DYGIE = [
    {"sentences": [["Ann", "runs", "Acme"]], "ner": [[[0, 0, "X"], [2, 2, "X"]]], "relations": [[[0, 0, 2, 2, "runs"]]]},
    {"sentences": [["Ann"], ["Acme"]], "ner": [[[0, 0, "X"]], [[1, 1, "X"]]], "relations": [[[0, 0, 1, 1, "runs"]], []]},
]  # fmt: skip
DOCUMENTS = ["brat", "label studio", "doccano", "prodigy", "pubtator", "bioc json", "drugprot", "rebel"]  # fmt: skip


@pytest.mark.parametrize("layout", [*DOCUMENTS, "dygie"])
def test_a_document_without_examples_is_counted_in_every_format(layout, prepared):
    files = LAYOUTS[layout]([FOUNDED, APART]) if layout in LAYOUTS else {"a.json": lines(DYGIE)}
    corpus = prepared(files, "--test-only")
    assert len(corpus.splits["test"]) == 2
    assert crossing(corpus) == {"train": 0, "dev": 0, "test": 1}


def test_each_given_split_counts_its_own_relations_across_sentences(prepared):
    files = {
        "train.json": lines(map(document, (0, 1))),
        "dev.json": lines([document(0), document(4, has_pair=False)]),
        "test.json": lines([document(1), document(9, has_pair=False)]),
    }
    assert crossing(prepared(files)) == {"train": 1 + 2, "dev": 1 + 5, "test": 2 + 10}
    rows = [document(n, n < 3, split=x) for n, x in enumerate(["train", "dev", "test", "test"])]
    assert crossing(prepared({"a.json": lines(rows)})) == {"train": 1, "dev": 2, "test": 3 + 4}


@pytest.mark.parametrize("seed", range(3))
def test_relations_across_sentences_follow_their_document_into_a_drawn_split(
    seed, prepared, tmp_path
):
    corpus = prepared({"a.json": lines(map(document, range(20)))}, "--seed", seed)
    assert crossing(corpus) == by_their_documents(corpus) and all(crossing(corpus).values())
    relex("prepare", "mine", "--from", tmp_path / "0_out", "-o", tmp_path / "anew", "--resplit", "40/20/40")  # fmt: skip
    anew = Corpus.load(tmp_path / "anew")
    assert crossing(anew) == by_their_documents(anew) != crossing(corpus)


def test_documents_without_examples_are_drawn_like_the_others(prepared):
    lonely = [
        document(0, has_pair=False) | {"sents": [[f"Bo{n}", "runs"], [f"Rome{n}", "sleeps"]]}
        for n in range(500)
    ]
    corpus = prepared({"a.json": lines([*map(document, range(20)), *lonely])})
    drawn = [crossing(corpus)[split] - count for split, count in by_their_documents(corpus).items()]
    assert sum(drawn) == 500 and drawn == pytest.approx([350, 50, 100], abs=30)


def test_a_document_without_examples_is_counted_in_the_split_that_stores_it(prepared):
    def record(n):
        words = [[f"Ann{n}", "runs", "Acme"]] if n % 2 else [[f"Ann{n}"], ["near", f"Acme{n}"]]
        entities = [[[0, 0, "X"], [2, 2, "X"]]] if n % 2 else [[[0, 0, "X"]], [[2, 2, "X"]]]
        relations = [[[0, 0, 2, 2, "runs"]], []][: len(words)]
        return {"doc_key": f"d{n}", "sentences": words, "ner": entities, "relations": relations}

    corpus = prepared({"a.json": lines(map(record, range(200)))})
    stored = {
        split: sum("near" in each.text for each in part) for split, part in corpus.documents.items()
    }
    assert crossing(corpus) == stored and sum(stored.values()) == 100
