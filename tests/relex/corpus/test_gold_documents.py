"""`prepare` keeps the gold documents whole, in the splits of their examples."""

import json
import re
from pathlib import Path

import pytest
from allennlp.common import Params

import probing
from relex.corpus import Corpus
from relex.corpus.preparing.preparation import Options, prepare
from relex.data.document_batches import relatable_types
from relex.errors import RelexError
from relex.text.candidates import Pairing
from relex.text.documents import Document, Entity, Relation
from relex.text.example import Span
from relex.text.passages import NOT_ANNOTATED, PlacedMention
from relex.text.tokens import letters
from tests.helpers import SHARED, relex, values, write_lines


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(number, label="works_for"):
    name = f"Ann{number}"
    text = (
        f"It rained on day {number}.\n\n{name} joined Acme{number}.  She left Bolt{number} (Oslo)."
    )
    places = [(text.index(each), len(each)) for each in (name, f"Acme{number}", f"Bolt{number}")]
    entities = [{"start": at, "end": at + size, "type": "Org"} for at, size in places]
    entities[0]["type"] = "Person"
    links = [(1, label), (1, "founded"), (2, "left")]
    relations = [{"head": 0, "tail": tail, "label": each} for tail, each in links]
    return {"id": f"d{number}", "text": text, "entities": entities, "relations": relations}


def prepared(records, *flags):
    relex("prepare", "mine", "--from", write_lines(Path("all.jsonl"), records), "--force", *flags)
    return Corpus.load("data/mine")


def test_documents_come_back_whole_in_the_split_of_their_examples():
    records = [
        *map(record, range(30)),
        {"id": "bare", "text": "Rain.", "entities": [], "relations": []},
    ]
    corpus = prepared(records)
    lines = [line for file in Path("data/mine/documents").iterdir() for line in file.open()]
    assert sorted(map(json.loads, lines), key=str) == sorted(records, key=str)
    for split, examples in corpus.splits.items():
        ids = {each.id for each in corpus.documents[split]} - {"bare"}
        assert ids == {each.fields["document"] for each in examples}
    assert prepared(records).documents == corpus.documents  # it may replace its own folder
    relex("prepare", "again", "--from", "data/mine")
    assert Corpus.load("data/again").documents == corpus.documents


def test_documents_get_the_labels_of_the_examples():
    records = [
        record(at, "Works For" if at == 3 else "NONE" if at == 4 else "works_for")
        for at in range(30)
    ]
    documents = [each for part in prepared(records).documents.values() for each in part]
    labels = {each.id: [r.label for r in each.relations] for each in documents}
    assert (labels["d3"], labels["d4"]) == (["works_for", "founded", "left"], ["founded", "left"])


def test_one_long_document_is_cut_so_that_no_sentence_is_in_two_splits():
    whole = {"id": "book", "text": "", "entities": [], "relations": []}
    for each in map(record, range(40)):
        shift, count = len(whole["text"]), len(whole["entities"])
        whole["text"] += each["text"] + " "
        whole["entities"] += [
            e | {"start": e["start"] + shift, "end": e["end"] + shift} for e in each["entities"]
        ]
        whole["relations"].append({"head": count, "tail": count + 1, "label": "works_for"})
    corpus = prepared([whole])
    for split, examples in corpus.splits.items():
        heads = [
            d.text[r.head.start : r.head.end] for d in corpus.documents[split] for r in d.relations
        ]
        assert sorted(heads) == sorted(
            e.text_of(e.head) for e in examples if e.label == "works_for"
        )


def test_dygies_relations_across_sentences_are_kept():
    records = [
        {
            "doc_key": "k",
            "sentences": [
                ["Ann", "ran", "-LRB-", "fast", "-RRB-", "."],
                ["Acme", "pays", "Bo", "."],
            ],
            "ner": [[[0, 0, "P"]], [[6, 6, "O"], [8, 8, "P"]]],
            "relations": [[], [[8, 8, 6, 6, "works"], [0, 0, 6, 6, "works"]]],
        }
    ]
    (document,) = prepared(records, "--test-only").documents["test"]
    assert document.text == "Ann ran ( fast ) .\n\nAcme pays Bo ."
    assert {(r.head, r.tail) for r in document.relations} == {
        ((30, 32, "P"), (20, 24, "O")), ((0, 3, "P"), (20, 24, "O")),
    }  # fmt: skip


def test_a_file_of_pairs_has_no_documents_and_its_first_config_finds_no_entities(capsys):
    rows = [
        {"text": f"<e1>A{at}</e1> x <e2>B</e2>", "label": ("owns", "none")[at % 2]}
        for at in range(30)
    ]
    assert prepared(rows).documents == {}
    assert Params.from_file("configs/mine.jsonnet")["model"]["type"] == "relex_classifier"
    assert "allennlp train configs/mine.jsonnet -s runs/mine\n" in capsys.readouterr().out


def test_the_first_config_finds_entities_and_is_never_replaced():
    prepared(list(map(record, range(30))))
    assert Params.from_file("configs/mine.jsonnet")["model"]["type"] == "relex_joint"
    Path("configs/mine.jsonnet").write_text("mine")
    prepared(list(map(record, range(30))))
    assert Path("configs/mine.jsonnet").read_text() == "mine"


@pytest.mark.shared("cases")
def test_in_every_layout_the_documents_hold_the_examples_relations():
    with_documents = 0
    for folder in sorted(SHARED.glob("cases/*/*/input")):
        try:
            corpus = prepare("mine", Options(sources=[folder]))
        except RelexError:  # it needs flags, which another test gives
            continue
        with_documents += bool(corpus.documents)
        for split, documents in corpus.documents.items():
            in_documents = {
                (*(letters(d.text[start:end]) for start, end, _ in (r.head, r.tail)), r.label)
                for d in documents
                for r in d.relations
            }
            related = (e for e in corpus.splits[split] if e.label != corpus.info.negative_label)
            of_examples = {
                (*(letters(e.text_of(s)) for s in (e.head, e.tail)), e.label) for e in related
            }
            assert of_examples <= in_documents, folder
    assert with_documents >= 10


def test_later_mentions_of_related_concepts_are_no_negatives():
    lines = [
        "1|t|Aspirin causes ulcers, and aspirin worsens ulcers.", "1|a|It is known.",
        "1\t0\t7\tAspirin\tChemical\tC1", "1\t15\t21\tulcers\tDisease\tD1",
        "1\t27\t34\taspirin\tChemical\tC1", "1\t43\t49\tulcers\tDisease\tD1", "1\tCID\tC1\tD1",
    ]  # fmt: skip
    Path("a.pubtator").write_text("\n".join(lines) + "\n")
    (document,) = prepare("mine", Options(sources=[Path("a.pubtator")], test_only=True)).documents[
        "test"
    ]
    labels = {
        (r.head.start, r.tail.start): r.label
        for r in document.relations
        if r.head.type == "Chemical"
    }
    assert labels == {(0, 15): "CID", (0, 43): None, (27, 15): None, (27, 43): None}


def test_only_a_corpus_without_its_text_came_as_tokens():
    assert not prepared(list(map(record, range(30)))).info.came_as_tokens
    entities = [{"type": "P", "start": 0, "end": 1}, {"type": "L", "start": 2, "end": 3}]
    relations = [{"type": "lives", "head": 0, "tail": 1}]
    as_tokens = [
        {"tokens": [f"Ann{at}", "of", "Idaho."], "entities": entities, "relations": relations}
        for at in range(30)
    ]
    corpus = prepared(as_tokens)
    found = [
        each.with_entities_changed(lambda e: e._replace(end=e.end - (e.type == "L"))).to_record()
        for each in corpus.documents["test"]
    ]
    source = f"documents:{write_lines(Path('found.jsonl'), found)}"
    results = probing.run({"m": source}, "data/mine", tasks="none", analyses="documents")
    assert values(results)["m", "documents", "strict_f1"] == 100


def test_a_sentence_without_a_pair_is_not_in_both_train_and_test():
    ending = " This was first reported by Reuters."
    records = list(map(record, range(30)))
    for each in records:
        each["text"] += ending
        at = each["text"].index("Reuters")
        each["entities"].append({"start": at, "end": at + 7, "type": "Org"})
    corpus = prepared(records)
    assert all(each.text.endswith(ending) for each in corpus.documents["test"])
    for each in corpus.documents["train"]:
        assert each.text.rstrip() == record(int(each.id[1:]))["text"]
        assert [each.text[r.tail.start : r.tail.end] for r in each.relations] == [
            f"Acme{each.id[1:]}"
        ] * 2
    assert "cut out of train" in str(corpus.info.origin["notes"])


def test_added_files_put_no_sentence_of_dev_or_test_in_train():
    before = prepared(list(map(record, range(30))))
    write_lines(Path("export.jsonl"), [before.documents["test"][0].to_record(), record(99)])
    relex("prepare", "more", "--from", "data/mine", "export.jsonl")
    after = Corpus.load("data/more")
    added = after.splits["train"][len(before.splits["train"]) :]
    assert {each.fields["document"] for each in added} == {"d99"}
    assert [d.id for d in after.documents["train"] if d.entities][-2:] == [
        before.documents["train"][-1].id,
        "d99",
    ]
    assert after.documents["test"] == before.documents["test"]


def story(number, dateline=""):
    text = f"{dateline}Ann{number} joined the board of Acme{number} last spring."
    names = (f"Ann{number}", f"Acme{number}")
    entities = [{"start": text.index(x), "end": text.index(x) + len(x), "type": "X"} for x in names]
    relations = [{"head": 0, "tail": 1, "label": "works_for"}]
    return {"id": f"{dateline}{number}", "text": text, "entities": entities, "relations": relations}


def people_in(corpus, *splits):
    """Return the names in the examples, which must be those in the documents too."""
    of_examples, of_documents = (
        {
            name
            for split in splits
            for each in parts[split]
            for name in re.findall(r"Ann\d+", each.text)
        }
        for parts in (corpus.splits, corpus.documents)
    )
    assert of_examples == of_documents
    return of_examples


def test_a_sentence_after_a_dateline_is_not_in_both_train_and_a_drawn_split():
    corpus = prepared(story(n, dateline) for n in range(40) for dateline in ("", "OSLO (AP) - "))
    train, held_out = people_in(corpus, "train"), people_in(corpus, "dev", "test")
    assert not train & held_out
    assert len(train | held_out) == 40


@pytest.mark.parametrize("other", ["data/mine", "test.jsonl"])
def test_a_joined_test_split_takes_its_sentences_out_of_train(other):
    first = prepared(map(story, range(40)))
    Path("data/mine").rename("data/first")
    second = prepared((story(n, "OSLO (AP) - ") for n in range(20, 60)), "--seed", "1")
    write_lines(Path("test.jsonl"), [each.to_record() for each in second.documents["test"]])
    assert people_in(first, "train") & people_in(second, "test")
    relex("prepare", "both", "--from", "data/first", other)
    both = Corpus.load("data/both")
    assert people_in(both, "test") == people_in(first, "test") | people_in(second, "test")
    assert not people_in(both, "train") & people_in(both, "dev", "test")
    assert people_in(both, "train", "dev", "test") >= people_in(first, "train")


def test_a_joined_test_split_that_holds_all_of_train_is_refused():
    prepared(map(story, range(40)))
    write_lines(Path("test.jsonl"), [story(n, "OSLO (AP) - ") for n in range(40)])
    with pytest.raises(RelexError, match="nothing is left to train on"):
        prepare("both", Options(sources=[Path("data/mine"), Path("test.jsonl")]))


def test_added_files_leave_the_train_split_of_a_prepared_folder_whole():
    splits = {"train": range(20), "dev": range(20, 25), "test": range(18, 30)}
    before = prepared(story(n) | {"split": name} for name, part in splits.items() for n in part)
    relex(
        "prepare",
        "more",
        "--from",
        "data/mine",
        write_lines(Path("new.jsonl"), [story(99), story(19) | {"id": "copy"}]),
    )
    after = Corpus.load("data/more")
    assert [each.id for each in after.documents["train"]] == [*map(str, range(20)), "99"]
    assert len(after.splits["train"]) == len(before.splits["train"]) + 2


def test_a_title_that_is_a_name_takes_no_sentence_out_of_train():
    name = "Massachusetts Institute of Technology"
    title = {"id": "t", "text": name, "entities": [{"start": 0, "end": len(name), "type": "X"}]}
    prepared(story(n, f"At the {name}, ") for n in range(40))
    write_lines(Path("test.jsonl"), [title | {"relations": []}, story(99)])
    relex("prepare", "more", "--from", "data/mine", "test.jsonl")
    assert Corpus.load("data/more").splits["train"] == Corpus.load("data/mine").splits["train"]


def test_added_pairs_take_no_sentence_from_the_documents_of_test():
    alone = {"text": "Zed left the board.", "entities": [{"start": 0, "end": 3, "type": "X"}]}
    splits = {"train": range(20), "dev": range(20, 25), "test": range(25, 30)}
    records = [story(n) | {"split": name} for name, part in splits.items() for n in part]
    before = prepared([*records, alone | {"relations": [], "split": "test"}])
    pairs = [
        {"text": f"<e1>{who}</e1> left the <e2>board</e2>.", "label": "left"}
        for who in ("Zed", "Bo")
    ]
    relex("prepare", "more", "--from", "data/mine", write_lines(Path("pairs.jsonl"), pairs))
    added = Corpus.load("data/more").splits["train"][len(before.splits["train"]) :]
    assert [each.text for each in added] == ["Bo left the board."]


def test_decomposed_accents_keep_a_document_in_the_split_of_its_examples():
    def accented(number):
        each = record(number)
        return each | {"text": each["text"].replace("Ann", "Ae\u0301")}

    corpus = prepared(map(accented, range(40)))
    for split, examples in corpus.splits.items():
        named = {each.fields["document"] for each in examples}
        assert {each.id for each in corpus.documents[split]} == named


@pytest.mark.parametrize(
    ("begin", "inside", "kind"),
    [
        ("B-ent", "I-ent", "ent"),
        ("b-ent", "i-ent", "ent"),
        ("ent_B", "ent_I", "ent"),
        ("B", "I", None),
        *((name, name, name) for name in ("L", "I", "VITAMIN_B", "e-mail")),
    ],
)
def test_every_scheme_of_tags_gives_the_same_entities(begin, inside, kind):
    given = {
        "tokens": ["Ann", "Lee", "founded", "Acme", "Corp"],
        "tags": [begin, inside, "O", begin, inside],
        "relations": [{"head": 0, "tail": 1, "type": "founded"}],
    }
    (document,) = prepared([given], "--test-only").documents["test"]
    assert document.relations == [Relation(Entity(0, 7, kind), Entity(16, 25, kind), "founded")]


def test_a_sentence_of_one_word_entities_takes_the_scheme_of_its_file():
    relations = [{"head": 0, "tail": 1, "type": "met"}]
    records = [
        {"tokens": ["Ann", "met", "Bo"], "tags": ["PER_B", "O", "PER_B"]},
        {"tokens": ["Ann", "Lee", "met", "Bo"], "tags": ["PER_B", "PER_I", "O", "PER_B"]},
    ]
    corpus = prepared([each | {"relations": relations} for each in records], "--test-only")
    assert {e.type for each in corpus.documents["test"] for e in each.entities} == {"PER"}


def test_documents_that_nobody_annotated_are_no_gold():
    Path("brat").mkdir()
    marks = "T1\tP 1 4\tAnn\nT2\tP 9 11\tBo\nR1\tmet Arg1:T1 Arg2:T2\n"
    for name, text, annotations in (("a", "\ufeffAnn met Bo.", marks), ("b", "Al met Eve.", "\n")):
        Path(f"brat/{name}.txt").write_text(text, encoding="utf-8")
        Path(f"brat/{name}.ann").write_text(annotations)
    places = enumerate([(0, 3), (8, 10)])
    entities = [{"id": n, "start_offset": a, "end_offset": b, "label": "P"} for n, (a, b) in places]
    relations = [{"from_id": 0, "to_id": 1, "type": "met"}]
    records = [
        {"id": "a", "text": "Ann met Bo.", "entities": entities, "relations": relations},
        {"id": "b", "text": "Al met Eve.", "entities": [], "relations": []},
    ]
    ends = [Entity(0, 3, "P"), Entity(8, 10, "P")]
    for source in (Path("brat"), write_lines(Path("doccano.jsonl"), records)):
        corpus = prepare("mine", Options(sources=[source], test_only=True))
        assert corpus.documents["test"] == [
            Document("a", "Ann met Bo.", ends, [Relation(*ends, "met")])
        ]
        assert corpus.info.origin["notes"][NOT_ANNOTATED] == 1


@pytest.mark.parametrize(("novelty", "inverses"), [("\tNovel", {"Bind": "Bind"}), ("", {})])
def test_bioreds_relations_are_symmetric(novelty, inverses):
    Path("b.pubtator").write_text(
        "1|t|Title.\n1|a|ABC binds XYZ.\n1\t7\t10\tABC\tGene\tG1\n1\t17\t20\tXYZ\tGene\tG2\n"
        f"1\tBind\tG1\tG2{novelty}\n"
    )
    corpus = prepare("mine", Options(sources=[Path("b.pubtator")], test_only=True))
    assert corpus.info.inverses == inverses


def test_relations_of_types_that_were_left_out_are_not_gold():
    def with_a_place(each):
        each["entities"][2]["type"] = "Place"
        return each

    corpus = prepared((with_a_place(record(n)) for n in range(30)), "--pair-types", "Person:Org")
    labels = {r.label for part in corpus.documents.values() for d in part for r in d.relations}
    assert labels == {"works_for", "founded", None}


def test_a_relation_with_one_untyped_argument_is_asked_about():
    ann, acme, oslo = Entity(0, 3, "P"), Entity(12, 16, "O"), Entity(20, 24)
    relations = [Relation(ann, acme, "founded"), Relation(acme, oslo, "based_in")]
    document = Document("d", "Ann founded Acme in Oslo.", [ann, acme, oslo], relations)
    mentions = [
        PlacedMention(e, Span(at, at + 1), e.type) for at, e in enumerate(document.entities)
    ]
    pairing = Pairing(relatable_types([document], {}))
    asked = {(head.entity, tail.entity) for head, tail, ok in pairing.pairs(mentions) if ok}
    assert asked >= {each[:2] for each in relations} and (acme, ann) not in asked
    assert pairing.types == {"P", "O"}
    # A corpus that types one side only sets no rule for typed entities.
    assert relatable_types([document._replace(relations=relations[1:])], {}) == []


def test_the_given_sentences_of_a_document_stay_apart_in_lower_case():
    given = {
        "sentences": [["ann", "met", "bo", "."], ["al", "met", "eve"], ["it", "rained", "."]],
        "ner": [[[0, 0, "P"], [2, 2, "P"]], [[4, 4, "P"], [6, 6, "P"]], []],
        "relations": [[[0, 0, 2, 2, "met"]], [], []],
    }
    (document,) = prepared([given], "--test-only").documents["test"]
    assert [len(each.entities) for each in document.sentences()] == [2, 2, 0]
