"""From documents to triples."""

import gzip
import json
import sys
from dataclasses import replace
from types import ModuleType

import pytest
import spacy
import torch
import transformers
from spacy.tokens import DocBin

import probing
import relex
from probing.extraction import extractor
from probing.extraction.token_classifier import TaggedPiece, entities_of
from relex.errors import TooLong
from relex.text.candidates import Pairing
from relex.text.markers import CONVENTIONS
from tests import helpers
from tests.helpers import example, train, write_lines

TEXT = "😀 Ann founded Acme, Inc. in Oslo.\r\nThen Bo (a cook) married Ann. It rained."
PLACES = {"Ann": "PER", "Acme, Inc.": "ORG", "Oslo": "LOC", "Bo": "PER"}


def entities(text=TEXT, types=PLACES):
    starts = [(at, name) for name in types for at in range(len(text)) if text.startswith(name, at)]
    return [{"start": at, "end": at + len(name), "type": types[name]} for at, name in starts]


def by_rule(each):
    between = [each.words[at] for at in each.between]
    if "married" in between:
        return "spouse"
    return "founded" if between == ["founded"] and each.head < each.tail else "no_relation"


@pytest.fixture
def asked(monkeypatch):
    """Makes python:rules:model a source, and lists what it is asked."""
    questions = []

    def predict(examples):
        if any("unending" in each.words for each in examples):
            raise TooLong("example: too long.")
        questions.extend(examples)
        return list(map(by_rule, examples))

    module = ModuleType("rules")
    labels = ["founded", "spouse", "no_relation"]
    module.model = probing.Model(predict=predict, labels=labels, reads=())
    module.typed = replace(module.model, reads=["types"])
    monkeypatch.setitem(sys.modules, "rules", module)
    monkeypatch.setattr("probing.sources.built_in.import_users_module", sys.modules.get)
    return questions


@pytest.fixture
def data(tmp_path):
    types = {"founded": "ORG", "spouse": "PER", "no_relation": "ORG"}
    records = [
        {"text": text, "label": label, "head_type": "PER", "tail_type": kind}
        for label, kind in types.items()
        for text in (f"<e1>A</e1> {label} <e2>B</e2>", f"<e2>A</e2> {label} by <e1>B</e1>")
    ]
    relex.prepare(records, tmp_path / "data", test_only=True, symmetric="spouse")
    return tmp_path / "data"


@pytest.fixture
def extract(tmp_path):
    def run(source, documents, *flags):
        files = documents if isinstance(documents, tuple) else [write_lines(tmp_path / "in.jsonl", documents)]  # fmt: skip
        helpers.relex("extract", source, *files, "-o", tmp_path / "out.jsonl", *flags)
        return list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))

    return run


def plain(triples):
    return [(each["head"]["text"], each["label"], each["tail"]["text"]) for each in triples]


def test_triples_have_their_documents_offsets(extract, asked, data, capsys):
    documents = [{"id": 7, "text": TEXT, "entities": entities()}]
    first, second = extract("python:rules:typed", documents, "--data", data)
    assert first == {
        "document": 7,
        "sentence": "😀 Ann founded Acme, Inc. in Oslo.",
        "label": "founded",
        "probability": None,
        "head": {"text": "Ann", "start": 2, "end": 5, "type": "PER"},
        "tail": {"text": "Acme, Inc.", "start": 14, "end": 24, "type": "ORG"},
    }
    assert plain([second]) == [("Bo", "spouse", "Ann")]
    assert TEXT[second["tail"]["start"] :].startswith("Ann. It")
    # No head of the corpus is an ORG, and it has no LOC.
    assert sorted(CONVENTIONS["tags"].mark(each).text for each in asked) == [
        "Then <e1>Bo</e1> (a cook) married <e2>Ann</e2>.",
        "Then <e2>Bo</e2> (a cook) married <e1>Ann</e1>.",
        "😀 <e1>Ann</e1> founded <e2>Acme, Inc.</e2> in Oslo.",
    ]
    said = capsys.readouterr().err
    assert "1 entities of the type 'LOC' (left out)" in said and "1 pairs of types" in said


def test_without_its_corpus_every_ordered_pair_is_asked(extract, asked, caplog):
    found = extract("python:rules:model", [{"text": TEXT, "entities": entities()}])
    assert len(asked) == 6 + 2 and len(found) == 3 and "--data" in caplog.text


def test_offsets_that_cut_a_word_name_their_first_document(extract, asked, caplog, capsys):
    inclusive = {"text": "Ann founded Acme", "entities": [[0, 2], [12, 15]]}
    extract("python:rules:model", [inclusive | {"id": name} for name in ("first", "second")])
    assert "document first, the entity 'An' begins" in caplog.text and "second" not in caplog.text
    assert "4 entities that begin or end inside a word" in capsys.readouterr().err


def test_other_types_need_a_mapping(extract, asked, data, tmp_path):
    foreign = entities(types={"Ann": "PERSON", "Acme, Inc.": "COMPANY"})
    documents = [{"text": TEXT, "entities": foreign}]
    (tmp_path / "out.jsonl").write_text("earlier")
    with pytest.raises(SystemExit, match=r"none of \['COMPANY', 'PERSON'\].*'PER'.*--types"):
        extract("python:rules:typed", documents, "--data", data)
    assert (tmp_path / "out.jsonl").read_text() == "earlier"
    with pytest.raises(SystemExit, match="no type 'FIRM'"):
        extract("python:rules:typed", documents, "--data", data, "--types", "COMPANY=FIRM")
    flags = ("--data", data, "--types", "person=per", "COMPANY=ORG")
    (found,) = extract("python:rules:typed", documents, *flags)
    assert (found["head"]["type"], asked[0].head_type) == ("PERSON", "PER")


def test_a_bad_document_is_named_and_the_rest_go_on(extract, asked, tmp_path, caplog, capsys):
    good = {"text": "Ann founded Acme", "entities": [[0, 3], [12, 16]]}
    crowd = [[2 * at, 2 * at + 1] for at in range(3000)]
    documents = [
        good | {"id": "crowd", "text": "a," * 3000, "entities": crowd},
        good | {"id": "range", "entities": [[0, 99]]},
        good | {"id": "inclusive", "entities": [{"start": 0, "end": 2, "text": "Ann"}]},
        {"id": "bare", "text": "No entities."},
        good | {"id": "long", "text": "Ann founded Acme unending"},
        {"ID": "good", "Text": good["text"], "Entities": good["entities"] * 2},
    ]
    lines = "\r\n\r\n".join(['{"text": broken', *map(json.dumps, documents)])
    (tmp_path / "in.jsonl.gz").write_bytes(
        gzip.compress(f"\ufeff{lines}".encode().replace(b"No ent", b"\xe9"))
    )
    found = extract("python:rules:model", (tmp_path / "in.jsonl.gz",))
    assert [each["document"] for each in found] == ["good"]
    for name in ("in.jsonl.gz:1", "crowd", "range", "inclusive", "in.jsonl.gz:9"):
        assert f"{name} is left out" in caplog.text
    said = capsys.readouterr().err
    assert "5 of 7 documents" in said and "2 pairs too long" in said and "2 entities that repeat" in said  # fmt: skip
    with pytest.raises(SystemExit, match="no document could be read"):
        extract("python:rules:model", documents[:2])
    with pytest.raises(SystemExit, match="is an input"):
        extract("python:rules:model", (tmp_path / "out.jsonl",))


def test_batches_do_not_change_the_triples(extract, asked, data, monkeypatch, tmp_path):
    documents = [{"id": at, "text": TEXT[: 9 * at], "entities": entities(TEXT[: 9 * at])} for at in range(12)]  # fmt: skip
    expected = extract("python:rules:model", documents, "--data", data)
    assert len(expected) == 9 + 5
    (tmp_path / "array.json").write_text(json.dumps(documents, indent=1))
    for size in (1, 3):
        monkeypatch.setattr(extractor, "_PAIRS_AT_ONCE", size)
        assert extract("python:rules:model", (tmp_path / "array.json",), "--data", data) == expected


def test_pairing_follows_the_corpus():
    def pair(head, tail, spans=((0, 1), (1, 2))):
        return example("a b", *spans, head_type=head, tail_type=tail)

    ordered = Pairing.of([pair("A", "B"), pair("C", "B")])
    assert ordered.is_in_text_order and ordered.type_pairs == [("A", "B"), ("C", "B")]
    assert len(Pairing.of([pair("A", "B")], symmetric=["x"]).type_pairs) == 4
    assert not Pairing.of([pair("A", "B", ((1, 2), (0, 1)))]).is_in_text_order
    records = [pair(*types) for types in ("AB", "BC", "AC")]
    records = [replace(each, label="x") for each in records]
    corpus = relex.prepare(records, test_only=True, pair_types=["A:B", "B:C"])
    assert corpus.info.pairing(corpus.splits["test"]).type_pairs == [("A", "B"), ("B", "C")]


def as_document(each):
    def place(span, kind):
        start = len(" ".join([*each.words[: span.start], ""]))
        return {"start": start, "end": start + len(each.text_of(span)), "type": kind}

    listed = [place(each.head, each.head_type), place(each.tail, each.tail_type)]
    return {"id": each.id, "text": each.text, "entities": listed}


def test_a_run_gives_what_predict_gives(extract, corpus, tmp_path):
    """With its threshold, and with its corpus gone."""
    folder = tmp_path / "data"
    corpus.save(folder)
    settings = "epochs: 3, optimizer: {type: 'adam', lr: 0.02}"
    run = train(tmp_path, extra="threshold=true, masking='type+role'", corpus=folder, settings=settings)  # fmt: skip
    folder.rename(tmp_path / "moved")
    documents = list(map(as_document, corpus.splits["test"]))
    found = {
        (each["document"], each["head"]["start"]): each
        for each in extract(run, documents, "--no-split")
    }
    model, relations = relex.load(run), 0
    for document in documents:
        head, tail = document["entities"]
        answer = model.predict({"text": document["text"], "h": head | {"pos": [head["start"], head["end"]]}, "t": tail | {"pos": [tail["start"], tail["end"]]}})  # fmt: skip
        triple = found.get((document["id"], head["start"]))
        assert (triple["label"] if triple else "no_relation") == answer["label"]
        if triple:
            relations += 1
            assert triple["probability"] == pytest.approx(answer["probabilities"][answer["label"]], abs=1e-5)  # fmt: skip
    assert relations > 10


@pytest.fixture
def ruler():
    nlp = spacy.blank("en")
    patterns = [{"label": kind, "pattern": name} for name, kind in PLACES.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


def test_a_text_file_gets_its_entities_from_spacy(extract, asked, data, ruler, tmp_path):
    ruler.to_disk(tmp_path / "ruler")
    text = "\n\n".join([TEXT] * 60)
    (tmp_path / "a.txt").write_bytes(text.encode())
    with pytest.raises(SystemExit, match="Add --entities"):
        extract("python:rules:typed", (tmp_path / "a.txt",))
    (tmp_path / "b.txt").write_text("café", encoding="utf-16")
    with pytest.raises(SystemExit, match="Add --entities"):
        extract("python:rules:typed", (tmp_path / "b.txt",))
    flags = ("--data", data, "--entities", tmp_path / "ruler")
    found = extract("python:rules:typed", (tmp_path / "a.txt",), *flags)
    assert plain(found) == [("Ann", "founded", "Acme, Inc."), ("Bo", "spouse", "Ann")] * 60
    assert all(text[e["tail"]["start"] : e["tail"]["end"]] == e["tail"]["text"] for e in found)


def test_a_token_classifier_finds_entities_past_its_window(extract, asked, pretrained, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained("bert")
    names = {"id2label": {0: "O", 1: "B-PER"}, "num_hidden_layers": 0}
    model = transformers.AutoModelForTokenClassification.from_pretrained("bert", **names)
    with torch.no_grad():  # so that it finds the word "a", and nothing else
        for weight in model.parameters():
            weight.zero_()
        model.bert.embeddings.LayerNorm.weight.fill_(1)
        model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids("a"), 0] = 1
        model.classifier.weight[1, 0], model.classifier.bias[0] = 1, 1
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "ner")
    text = "The firm was sold. " * 60 + "A founded a."
    (found,) = extract("python:rules:model", [{"text": text}], "--entities", f"hf:{tmp_path}/ner")
    assert found["tail"] == {"text": "a", "start": len(text) - 2, "end": len(text) - 1, "type": "PER"}  # fmt: skip
    with pytest.raises(SystemExit, match="Is it a token classifier"):
        extract("python:rules:model", [{"text": text}], "--entities", "hf:bert")


def test_the_spacy_component_gives_the_same(extract, asked, data, ruler, tmp_path):
    documents = [{"text": TEXT, "entities": entities()}]
    expected = extract("python:rules:typed", documents, "--data", data)
    for each in expected:
        del each["document"]
    ruler.add_pipe("relex", config={"source": "python:rules:typed", "data": str(data)})
    assert ruler(TEXT)._.relations == expected
    ruler.to_disk(tmp_path / "pipeline")
    docs = list(spacy.load(tmp_path / "pipeline").pipe(["Nothing.", TEXT, "Ann " * 300]))
    assert [doc._.relations for doc in docs] == [[], expected, None]
    assert DocBin(docs=docs, store_user_data=True).to_bytes()


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ("Ac/B-ORG me/O _Labs/E-ORG _Bo/I-ORG ,/O", ["Acme Labs", "Bo"]),
        ("(/O Ann/U-PER )/O _Bo/B-PER _Li/L-PER _Al/S-PER ./O", ["Ann", "Bo Li", "Al"]),
        ("Ann/PER _Lee/PER _Acme/ORG _un/O der/ORG", ["Ann Lee", "Acme"]),
        ("Ann/B-PER _Bo/B-PER _Li/I-PER", ["Ann", "Bo Li"]),
        ("拜/B-ORG 耳/I-ORG 收/O 华/B-ORG", ["拜耳", "华"]),
    ],
)
def test_tags_of_any_scheme_give_whole_entities(pieces, expected):
    text, tagged = "", []
    for piece, tag in (each.split("/") for each in pieces.split()):
        text += piece.replace("_", " ")
        tagged.append(TaggedPiece(len(text) - len(piece.lstrip("_")), len(text), tag))
    assert [text[each.start : each.end] for each in entities_of(text, tagged)] == expected


def test_a_wrapped_line_ends_no_sentence(extract, asked):
    text = "News\nIt was in the spring of the year in which\nthe long war ended that Ann founded\nAcme, Inc. there."
    found = extract("python:rules:model", [{"text": text, "entities": entities(text)}])
    assert plain(found) == [("Ann", "founded", "Acme, Inc.")]
    assert found[0]["sentence"] == text.removeprefix("News\n")
