"""From documents to triples."""

import gzip
import json
import os
import shutil
import sys
import tarfile
from dataclasses import replace
from itertools import permutations
from types import ModuleType

import pytest
import spacy
import torch
import transformers
from spacy.tokens import DocBin

import probing
import relex
from relex.corpus import Corpus
from relex.errors import RelexError, TooLong
from relex.extraction import extractor
from relex.extraction.document_files import read_documents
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
    module.positive = replace(module.model, labels=labels[:2])
    module.typed = replace(module.model, reads=["types"])
    monkeypatch.setitem(sys.modules, "rules", module)
    monkeypatch.setattr("probing.sources.python_source.import_users_module", sys.modules.get)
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
    assert len(asked) == 6 + 2 and "--data" in caplog.text
    assert plain(found) == [("Ann", "founded", "Acme, Inc."), ("Bo", "spouse", "Ann")]
    assert [each.get("either_direction") for each in found] == [None, True]


def weighted(monkeypatch, answers):
    """Makes python:rules:weighted answer each (head, tail) with a label and its probability."""
    labels = ["owns", "owned_by", "no_relation"]

    def row(each):
        label, probability = answers[each.text_of(each.head), each.text_of(each.tail)]
        return [probability if name == label else (1 - probability) / 2 for name in labels]

    model = probing.Model(predict=lambda examples: list(map(row, examples)), labels=labels)
    monkeypatch.setattr(sys.modules["rules"], "weighted", model, raising=False)
    return "python:rules:weighted"


FIRMS = {"text": "Acme and Bolt", "entities": [[0, 4, "ORG"], [9, 13, "ORG"]]}


@pytest.mark.parametrize(
    ("reverse_in_train", "forward", "expected"),
    [
        ("no_relation", ("owns", 0.9), [("Acme", "owns", "Bolt")]),
        ("no_relation", ("owns", 0.6), [("Bolt", "owns", "Acme")]),
        ("no_relation", ("owned_by", 0.6), [("Bolt", "owns", "Acme")]),
        ("owned_by", ("owns", 0.6), [("Bolt", "owns", "Acme")]),
        ("owned_by", ("owned_by", 0.6), [("Acme", "owned_by", "Bolt"), ("Bolt", "owns", "Acme")]),
        ("owns", ("owns", 0.6), [("Acme", "owns", "Bolt"), ("Bolt", "owns", "Acme")]),
    ],
)
def test_a_pair_keeps_one_direction_unless_training_had_both(
    extract, asked, monkeypatch, tmp_path, reverse_in_train, forward, expected
):
    records = [
        example("a b", (0, 1), (1, 2), id="1", label="owns"),
        example("a b", (1, 2), (0, 1), id="2", label=reverse_in_train),
        example("c d", id="3", label="no_relation"),
    ]
    relex.prepare(records, tmp_path / "firms", test_only=True)
    source = weighted(monkeypatch, {("Acme", "Bolt"): forward, ("Bolt", "Acme"): ("owns", 0.8)})
    assert plain(extract(source, [FIRMS], "--data", tmp_path / "firms")) == expected


def test_a_type_that_training_lacked_is_not_paired(extract, asked, data):
    document = {"text": "Ann founded Oslo", "entities": [[0, 3, "PER"], [12, 16, "LOC"]]}
    assert extract("python:rules:model", [document], "--data", data) == [] == asked


def test_a_model_must_be_able_to_say_no_relation(extract, asked, data, ruler):
    documents = [{"text": "Ann founded Acme", "entities": [[0, 3], [12, 16]]}]
    for flags in ((), ("--data", data), ("--negative-label", "nothing")):
        with pytest.raises(SystemExit, match=r"for no relation.*--negative-label"):
            extract("python:rules:positive", documents, *flags)
    with pytest.raises(RelexError, match="for no relation"):
        ruler.add_pipe("relex", config={"source": "python:rules:positive"})
    assert not asked
    found = extract("python:rules:model", documents, "--negative-label", "Founded")
    assert plain(found) == [("Acme", "no_relation", "Ann")]


def test_offsets_that_cut_a_word_name_their_first_document(extract, asked, caplog, capsys):
    part = {"text": "Ann founded Acmeville", "entities": [[0, 3], [12, 16]]}
    extract("python:rules:model", [part | {"id": name} for name in ("first", "second")])
    assert "document first, the entity 'Acme' begins" in caplog.text and "second" not in caplog.text
    assert "2 entities that begin or end inside a word" in capsys.readouterr().err


def test_inclusive_ends_give_no_cut_names(extract, asked, caplog):
    places = [{"start": 0, "end": 2}, {"start": 12, "end": 15}]
    document = {"text": "Ann founded Acme", "entities": places}
    with pytest.raises(SystemExit, match="no document could be read"):
        extract("python:rules:model", [document])
    assert "as 'An' does" in caplog.text and not asked
    places[0]["text"], places[1]["text"] = "An", "Acm"
    extract("python:rules:model", [document])
    assert len(asked) == 2


def test_other_types_need_a_mapping(extract, asked, data, tmp_path):
    foreign = entities(types={"Ann": "PERSON", "Acme, Inc.": "COMPANY"})
    documents = [{"text": TEXT, "entities": foreign}]
    (tmp_path / "out.jsonl").write_text(EARLIER)
    with pytest.raises(SystemExit, match=r"none of \['COMPANY', 'PERSON'\].*'PER'.*--types"):
        extract("python:rules:typed", documents, "--data", data)
    assert (tmp_path / "out.jsonl").read_text() == EARLIER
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
        *[good | {"id": "good"}] * 3,
    ]
    lines = "\r\n\r\n".join(['{"text": broken', *map(json.dumps, documents)])
    (tmp_path / "in.jsonl.gz").write_bytes(
        gzip.compress(f"\ufeff{lines}".encode().replace(b"No ent", b"\xe9"))
    )
    found = extract("python:rules:model", (tmp_path / "in.jsonl.gz",))
    assert [each["document"] for each in found] == ["good"] * 4
    for name in ("in.jsonl.gz:1", "crowd", "range", "inclusive", "in.jsonl.gz:9"):
        assert f"{name} is left out" in caplog.text
    said = capsys.readouterr().err
    assert "5 of 10 documents" in said and "2 pairs too long" in said and "2 entities that repeat" in said  # fmt: skip
    with pytest.raises(SystemExit, match="no document could be read"):
        extract("python:rules:model", documents[:2])
    with pytest.raises(SystemExit, match="is an input"):
        extract("python:rules:model", (tmp_path / "out.jsonl",))


GOOD = {"text": "Ann founded Acme", "entities": [[0, 3], [12, 16]]}
EARLIER = '{"document": "earlier", "sentence": "", "head": {}}\n'


@pytest.mark.parametrize(
    "held",
    ["Call Ann.", '{"id": "gold", "text": "Ann"}', '[{"id": 1}]', "\0", "[" * 100_000],
    ids=range(5),
)
def test_only_an_earlier_output_is_replaced(asked, tmp_path, held):
    source = write_lines(tmp_path / "in.jsonl", [GOOD])
    command = ("extract", "python:rules:model", source, "-o", output := tmp_path / "out.json")
    for layout in ("triples", "documents", "label_studio", "triples"):
        helpers.relex(*command, "--format", layout)
    output.write_text(held)
    with pytest.raises(SystemExit, match="did not write"):
        helpers.relex(*command)
    assert output.read_text() == held


@pytest.mark.parametrize("text", ["[ ] Call Ann.", "[[Ann]] left.", "{} is empty.", "["])
def test_a_note_that_begins_with_a_bracket_is_plain_text(tmp_path, text):
    (note := tmp_path / "note.txt").write_text(text)
    assert [each.text for each in read_documents([note])] == [text]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"text": "No entities."}, "2 of 3 documents were left out"),
        (GOOD | {"text": "Ann founded Acme unending"}, "no label for 4 of 6 pairs"),
    ],
)
def test_a_job_that_is_mostly_undone_fails(extract, asked, tmp_path, bad, message):
    (tmp_path / "out.jsonl").write_text(EARLIER)
    with pytest.raises(SystemExit, match=message):
        extract("python:rules:model", [GOOD, bad, bad])
    assert (tmp_path / "out.jsonl").read_text() == EARLIER


def test_the_output_appears_only_when_it_is_whole(extract, asked, monkeypatch, tmp_path):
    output, seen = tmp_path / "out.jsonl", []
    output.write_text(EARLIER)
    output.chmod(0o600)

    def predict(examples):
        seen.append(output.read_text())
        if len(seen) == 3:
            raise KeyboardInterrupt
        return list(map(by_rule, examples))

    rules = sys.modules["rules"]
    rules.stopped = replace(rules.model, predict=predict)
    monkeypatch.setattr(extractor, "_PAIRS_AT_ONCE", 1)
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        extract("python:rules:stopped", [GOOD] * 5)
    assert [*seen, output.read_text()] == [EARLIER] * 4
    assert len(extract("python:rules:model", [GOOD] * 5)) == 5
    assert output.stat().st_mode & 0o777 == 0o600


def test_two_commands_do_not_mix_their_lines(extract, asked, monkeypatch, tmp_path):
    other = write_lines(tmp_path / "other.jsonl", [GOOD | {"id": "other"}] * 20)
    batches = []

    def predict(examples):
        batches.append(examples)
        if len(batches) == 3:
            helpers.relex("extract", "python:rules:model", other, "-o", tmp_path / "out.jsonl")
        return list(map(by_rule, examples))

    rules = sys.modules["rules"]
    rules.slow = replace(rules.model, predict=predict)
    monkeypatch.setattr(extractor, "_PAIRS_AT_ONCE", 1)
    found = extract("python:rules:slow", [GOOD | {"id": "first"}] * 5)
    assert [each["document"] for each in found] == ["first"] * 5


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
    slip = [example("a b", label="in"), example("a b", (1, 2), (0, 1), label="in")]
    others = [example(f"a {number}", label="in") for number in range(30)]
    assert Pairing.of(slip).mutual == ["in"] and Pairing.of(slip + others).mutual == []
    crossed = Pairing.of([pair("A", "B"), pair("C", "D")])
    assert crossed.type_pairs == [("A", "B"), ("C", "D")]
    assert Pairing.of([pair("A", "B")], symmetric=["x"]).type_pairs == [("A", "B"), ("B", "A")]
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
    found = extract(run, documents, "--no-split")
    trained = {(each.head_type, each.tail_type) for each in corpus.splits["train"]}
    model, expected = relex.load(run), []
    for document in documents:
        relations = []
        for head, tail in permutations(document["entities"]):
            answer = model.predict({"text": document["text"], "h": head | {"pos": [head["start"], head["end"]]}, "t": tail | {"pos": [tail["start"], tail["end"]]}})  # fmt: skip
            label = answer["label"]
            if (head["type"], tail["type"]) in trained and label != "no_relation":
                relations.append((answer["probabilities"][label], label, head["start"]))
        if relations:
            probability, label, start = max(relations)
            expected.append((document["id"], start, label, pytest.approx(probability, abs=1e-5)))
    assert len(expected) > 10
    assert [(e["document"], e["head"]["start"], e["label"], e["probability"]) for e in found] == expected  # fmt: skip

    archive = run / "model.tar.gz"
    weights = archive.read_bytes()
    for source, output in (
        (f"run:{run}", archive),
        (f"mine=run:{archive}", archive),
        (f"mine={run}", run / "config.json"),
    ):
        with pytest.raises(SystemExit, match="did not write"):
            helpers.relex("extract", source, tmp_path / "in.jsonl", "-o", output)
    assert archive.read_bytes() == weights
    for _ in range(2):
        helpers.relex("extract", run, tmp_path / "in.jsonl", "--no-split", "-o", run / "triples.jsonl")  # fmt: skip
    assert (run / "triples.jsonl").read_text() == (tmp_path / "out.jsonl").read_text()


@pytest.mark.shared("released")
@pytest.mark.parametrize(
    ("release", "run"),
    [pytest.param("0c66150", "runs/frozen", marks=pytest.mark.hub), ("4215ee9", "runs/packed")],
)
def test_a_released_archive_extracts(extract, tmp_path, monkeypatch, release, run):
    with tarfile.open(helpers.SHARED / f"released/{release}.tar.gz") as tar:
        tar.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / release)
    corpus = Corpus.load("data/small")
    documents = list(map(as_document, corpus.splits["test"]))
    found = extract(run, documents, "--no-split")
    trained = {(each.head_type, each.tail_type) for each in corpus.splits["train"]}
    assert found and {(each["head"]["type"], each["tail"]["type"]) for each in found} <= trained
    shutil.rmtree("data/small")
    names = [each["document"] for each in extract(run, documents, "--no-split")]
    assert len(names) == len(set(names)) >= len(found)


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
    with pytest.raises(SystemExit, match="add --entities"):
        extract("python:rules:typed", (tmp_path / "a.txt",))
    (tmp_path / "b.txt").write_text("café", encoding="utf-16")
    with pytest.raises(SystemExit, match="add --entities"):
        extract("python:rules:typed", (tmp_path / "b.txt",))
    flags = ("--data", data, "--entities", tmp_path / "ruler")
    found = extract("python:rules:typed", (tmp_path / "a.txt",), *flags)
    assert plain(found) == [("Ann", "founded", "Acme, Inc."), ("Bo", "spouse", "Ann")] * 60
    assert all(text[e["tail"]["start"] : e["tail"]["end"]] == e["tail"]["text"] for e in found)


def save_tagger(folder, tags):
    tokenizer = transformers.AutoTokenizer.from_pretrained("bert")
    names = {"id2label": dict(enumerate(tags)), "num_hidden_layers": 0}
    model = transformers.AutoModelForTokenClassification.from_pretrained("bert", **names)
    with torch.no_grad():  # so that it finds the word "a", and nothing else
        for weight in model.parameters():
            weight.zero_()
        model.bert.embeddings.LayerNorm.weight.fill_(1)
        model.get_input_embeddings().weight[tokenizer.convert_tokens_to_ids("a"), 0] = 1
        model.classifier.weight[1, 0], model.classifier.bias[0] = 1, 1
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return f"hf:{folder}"


@pytest.mark.parametrize("tags", [("O", "B-PER"), ("0", "B_PER"), ("O", "PER-B")])
def test_a_token_classifier_finds_entities_past_its_window(
    extract, asked, pretrained, tmp_path, tags
):
    text = "The firm was sold. " * 60 + "A founded a."
    finder = save_tagger(tmp_path / "ner", tags)
    (found,) = extract("python:rules:model", [{"text": text}], "--entities", finder)
    assert found["tail"] == {"text": "a", "start": len(text) - 2, "end": len(text) - 1, "type": "PER"}  # fmt: skip


def test_a_token_classifier_without_a_head_or_names_is_refused(
    extract, asked, pretrained, tmp_path
):
    numbered = save_tagger(tmp_path / "ner", ("LABEL_0", "LABEL_1"))
    for finder, message in (("hf:bert", "Is it a token classifier"), (numbered, "id2label")):
        with pytest.raises(SystemExit, match=message):
            extract("python:rules:model", [{"text": "A founded a."}], "--entities", finder)


def test_no_file_of_a_model_is_replaced(asked, data, ruler, pretrained, tmp_path):
    documents = write_lines(tmp_path / "in.jsonl", [GOOD])
    ruler.to_disk(tmp_path / "ruler")
    tagger = save_tagger(tmp_path / "ner", ("O", "B-PER"))
    (tmp_path / "labels.txt").write_text("founded\nspouse\nno_relation\n")
    rules = sys.modules["rules"]
    (tmp_path / "rules.py").write_text("model = ...")
    rules.__file__ = str(tmp_path / "rules.py")
    rules.read = lambda: replace(rules.model, labels=(tmp_path / "labels.txt").read_text().split())
    for source, output, *flags in (
        ("model", "rules.py"),
        ("read", "labels.txt"),
        ("model", "data/corpus.json", "--data", data),
        ("model", "ruler/meta.json", "--entities", tmp_path / "ruler"),
        ("model", "ner/tokenizer.json", "--entities", tagger),
        ("model", "ner/model.safetensors"),
    ):
        before = (tmp_path / output).read_bytes()
        with pytest.raises(SystemExit, match="Write to another file"):
            helpers.relex("extract", f"python:rules:{source}", documents, "-o", tmp_path / output, *flags)  # fmt: skip
        assert (tmp_path / output).read_bytes() == before and not asked


def test_triples_go_through_a_link_and_into_a_pipe(extract, asked, tmp_path):
    (tmp_path / "out.jsonl").symlink_to("real.jsonl")
    expected = extract("python:rules:model", [GOOD])
    assert [json.loads((tmp_path / "real.jsonl").read_text())] == expected
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    helpers.relex("extract", "python:rules:model", tmp_path / "in.jsonl", "-o", tmp_path / "pipe")
    assert [json.loads(os.read(reader, 4096))] == expected
    os.close(reader)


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


def test_a_wrapped_line_ends_no_sentence(extract, asked):
    text = "News\nIt was in the spring of the year in which\nthe long war ended that Ann founded\nAcme, Inc. there."
    found = extract("python:rules:model", [{"text": text, "entities": entities(text)}])
    assert plain(found) == [("Ann", "founded", "Acme, Inc.")]
    assert found[0]["sentence"] == text.removeprefix("News\n")


def test_a_short_wrapped_document_has_all_its_pairs(extract, asked):
    text = "It was late in the year when Bo learned that\nAnn founded\nAcme, Inc. in Oslo."
    found = extract("python:rules:model", [{"text": text, "entities": entities(text)}])
    assert plain(found) == [("Ann", "founded", "Acme, Inc.")] and len(asked) == 4 * 3
