"""A model's labels and a person's corrections come back through `prepare`."""

import csv
import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest

import probing
from relex.corpus import Corpus, sample
from relex.extraction.label_studio import as_task
from relex.text.documents import Document, Entity, Relation
from relex.text.markers import tagged
from tests.helpers import relex, write_lines

TEACHER = """
import probing
def predict(examples):
    return ["ERROR" if "Bo" in e.tokens else "founded" if e.head < e.tail else "no_relation" for e in examples]
model = probing.Model(predict=predict, labels=["founded", "no_relation", "owns <&>"])
"""


def documents(count, seed):
    examples = sample.generate(count, seed=seed)
    return [sample.as_document(e).document._replace(id=f"{seed}-{e.id}") for e in examples]


def prepared(folder, *sources):
    relex("prepare", "mine", "--from", *sources, "-o", folder, "--force")
    return Corpus.load(folder)


def labelled(tmp_path, given, name, layout):
    Path("teacher.py").write_text(TEACHER)
    file = write_lines(
        tmp_path / "raw.jsonl", [d._replace(relations=[]).to_record() for d in given]
    )
    relex("extract", "python:teacher.py:model", file, "--format", layout, "-o", tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "layout"), [("test.jsonl", "documents"), ("more.json", "label_studio")]
)
def test_a_models_labels_only_join_train(tmp_path, name, layout):
    gold = write_lines(tmp_path / "gold.jsonl", [each.to_record() for each in documents(120, 1)])
    alone = prepared(tmp_path / "alone", gold)
    new, known = documents(30, 2), [alone.documents[s][0] for s in ("train", "dev", "test")]
    more = labelled(tmp_path, [*new, *(d._replace(id=f"x{d.id}") for d in known)], name, layout)
    if name == "test.jsonl":
        gold = gold.rename(tmp_path / "train.jsonl")
    both = prepared(tmp_path / "both", gold, more)
    for split in ("dev", "test"):
        assert both.splits[split] == alone.splits[split]
        assert both.documents[split] == alone.documents[split]
    added = [each for each in both.splits["train"] if each not in alone.splits["train"]]
    assert {each.fields["labelled_by"] for each in added} == {"model"}
    assert {each.fields["document"] for each in added} == {each.id for each in new}
    assert len(both.documents["train"]) == len(alone.documents["train"]) + len(new)
    relex("prepare", "mine", "--from", tmp_path / "both", "--resplit", "-o", tmp_path / "again")
    again = Corpus.load(tmp_path / "again").splits
    assert not any("labelled_by" in each.fields for each in (*again["dev"], *again["test"]))
    with pytest.raises(SystemExit, match="no person checked"):
        prepared(tmp_path / "unchecked", more)


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_persons_labels_replace_a_models_that_were_stored(tmp_path, split):
    gold = write_lines(tmp_path / "gold.jsonl", [each.to_record() for each in documents(120, 1)])
    prepared(tmp_path / "first", gold)
    first, *others = new = documents(5, 2)
    more = labelled(tmp_path, new, "more.jsonl", "documents")
    prepared(tmp_path / "second", tmp_path / "first", more)
    checked = write_lines(tmp_path / f"{split}.jsonl", [first.to_record()])
    found = prepared(tmp_path / "third", tmp_path / "second", checked).documents
    assert [(s, d) for s in found for d in found[s] if d.text == first.text] == [(split, first)]
    assert [d.id for d in found["train"] if d.is_by_model] == [d.id for d in others]


def test_a_pair_without_an_answer_is_no_negative(tmp_path):
    odd = Document("odd", "Bo met Al.", [Entity(0, 2, "PERSON"), Entity(7, 9, "PERSON")])
    lines = labelled(tmp_path, [odd, *documents(5, 2)], "out.jsonl", "documents").read_text()
    assert {each["label"] for each in json.loads(lines.splitlines()[0])["relations"]} == {None}
    tasks = json.loads(
        labelled(tmp_path, [odd, *documents(5, 2)], "out.json", "label_studio").read_text()
    )
    assert tasks[0]["predictions"][0]["result"][-1]["labels"] == []


def test_corrected_tasks_are_a_persons_and_the_config_has_every_label(tmp_path):
    tasks = json.loads(
        labelled(tmp_path, documents(60, 3), "tasks.json", "label_studio").read_text()
    )
    config = ElementTree.parse(tmp_path / "tasks.xml")
    assert [each.get("value") for each in config.iter("Relation")] == ["founded", "owns <&>"]
    for task in tasks:
        task["annotations"] = [{"result": task["predictions"][0]["result"]}]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    corpus = prepared(tmp_path / "data", tmp_path / "export.json")
    examples = [each for part in corpus.splits.values() for each in part]
    assert corpus.splits["test"] and not any("labelled_by" in each.fields for each in examples)
    assert all((each.label == "founded") == (each.head < each.tail) for each in examples)
    assert {e.head_type for e in examples} == {each.get("value") for each in config.iter("Label")}
    (tmp_path / "tasks.xml").write_text("<mine/>")
    with pytest.raises(SystemExit, match="would replace"):
        labelled(tmp_path, documents(5, 3), "tasks.json", "label_studio")


def test_a_tasks_offsets_count_a_line_end_once():
    task = as_task(Document(1, "\U0001f600 a\r\n\r\nAnn", [Entity(7, 10)]))
    value = task["predictions"][0]["result"][0]["value"]
    assert task["data"]["text"][value["start"] : value["end"]] == value["text"] == "Ann"


@pytest.fixture
def spoiled(corpus, tmp_path):
    """A corpus with four wrong test labels, and the report of a model that knows the right ones."""
    test = corpus.splits["test"]
    truth, labels = {e.id: e.label for e in test}, sorted({e.label for e in test})
    related = [e.id for e in test if e.label != "no_relation"]
    unrelated = [e.id for e in test if e.label == "no_relation"]
    wrong = dict.fromkeys(related[:2], "no_relation") | dict.fromkeys(unrelated[:2], labels[0])
    splits = corpus.splits | {"test": [replace(e, label=wrong.get(e.id, e.label)) for e in test]}
    gold = {s: [sample.as_document(e).document for e in part] for s, part in splits.items()}
    Corpus(corpus.info, splits, gold).save(tmp_path / "data")

    def model(unsure):
        def predict(examples):
            sure = np.eye(len(labels))[[labels.index(truth.get(e.id, labels[0])) for e in examples]]
            # Its own errors are unsure ones.
            errs = np.array([[each.id in unsure] for each in examples])
            return np.where(errs, 0.4 * sure + 0.6 * np.roll(sure, 1, axis=1), sure)

        return probing.Model(predict=predict, labels=labels)

    models = {"a": model(related[5:9]), "b": model([*related[9:12], related[0]])}
    probing.run(models, tmp_path / "data", tasks="none", analyses="errors", output=tmp_path / "out")
    with (tmp_path / "out/suspects.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["id"]: row["suggested"] for row in rows} == {key: truth[key] for key in wrong}
    assert [row["models_agreeing"] for row in rows] == ["2", "2", "2", "1"]
    return rows


def save(path, rows):
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in (["My corrections"], [], *table):
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=";").writerows(table)
    return path


@pytest.mark.parametrize("name", ["out/suspects.csv", "sheet.xlsx"])
def test_a_filled_sheet_mends_the_pairs_and_the_documents(spoiled, raw, tmp_path, name):
    rows = [row | {"id": "7", "right_label": f" {row['suggested'].upper()}"} for row in spoiled]
    sheet = save(tmp_path / name, rows)
    written = sheet.read_bytes()
    probing.report.write_report(tmp_path / "out")
    assert sheet.read_bytes() == written
    relex("prepare", "mine", "--from", tmp_path / "data", "--patch", sheet, "-o", tmp_path / "new")
    mended, clean = Corpus.load(tmp_path / "new"), Corpus.load(raw)
    assert mended.splits == clean.splits and mended.documents == clean.documents


def test_a_sheet_that_does_not_fit_is_refused(spoiled, tmp_path):
    for change, message in (
        ({}, "no row has a label"),
        ({"right_label": "fonded"}, "none of the corpus's labels"),
        ({"right_label": "no_relation", "text": "<e1>A</e1> <e2>B</e2>"}, "has no pair"),
    ):
        sheet = save(tmp_path / "sheet.csv", [spoiled[0] | change, *spoiled[1:]])
        with pytest.raises(SystemExit, match=message):
            relex(
                "prepare", "x", "--from", tmp_path / "data", "--patch", sheet, "-o", tmp_path / "x"
            )


def test_more_files_join_a_prepared_corpus_and_its_settings_stay(tmp_path):
    gold = write_lines(tmp_path / "gold.jsonl", [each.to_record() for each in documents(120, 1)])
    base = prepared(tmp_path / "base", gold, "--score", "macro", "--symmetric", "married_to")
    checked = write_lines(tmp_path / "checked.jsonl", [d.to_record() for d in documents(10, 4)])
    held = max(base.documents["test"], key=lambda each: len(each.text))
    dated = Document("dated", "OSLO -", []).followed_by(held, " ")
    more = labelled(tmp_path, [*documents(5, 5), dated], "more.jsonl", "documents")
    plus = prepared(tmp_path / "plus", tmp_path / "base", checked, more)
    assert (plus.info.score, plus.info.inverses) == ("macro", {"married_to": "married_to"})
    for split in ("dev", "test"):
        assert plus.splits[split] == base.splits[split]
        assert plus.documents[split] == base.documents[split]
    new = [each.id for each in (*documents(10, 4), *documents(5, 5))]
    assert [d.id for d in plus.documents["train"]] == [d.id for d in base.documents["train"]] + new
    assert {e.fields["document"] for e in plus.splits["train"][len(base.splits["train"]) :]} == {
        *new
    }


def written(path, given):
    return write_lines(path, [each.to_record() for each in given])


def assert_same_dev_and_test(one, other):
    for split in ("dev", "test"):
        assert one.splits[split] == other.splits[split]
        assert one.documents[split] == other.documents[split]


def test_a_prepared_corpus_keeps_its_spellings_against_a_larger_file(tmp_path):
    def respelled(document):
        changed = document.with_entities_changed(lambda e: e._replace(type=e.type.title()))
        relations = [each._replace(label=each.label.upper()) for each in changed.relations]
        return changed._replace(relations=relations)

    base = prepared(tmp_path / "base", written(tmp_path / "gold.jsonl", documents(120, 1)))
    clean = written(tmp_path / "clean.jsonl", documents(300, 2))
    odd = written(tmp_path / "odd.jsonl", map(respelled, documents(300, 2)))
    wanted = prepared(tmp_path / "wanted", tmp_path / "base", clean)
    found = prepared(tmp_path / "found", tmp_path / "base", odd)
    assert (found.splits, found.documents) == (wanted.splits, wanted.documents)
    assert_same_dev_and_test(found, base)


@pytest.mark.parametrize("is_by_model", [False, True])
@pytest.mark.parametrize("dated", ["added", "held"])
def test_a_sentence_of_test_stays_out_of_train_with_or_without_a_dateline(
    tmp_path, is_by_model, dated
):
    def maybe_dated(document, side):
        start = Document(document.id, "OSLO -", [], is_by_model=document.is_by_model)
        return start.followed_by(document, " ") if side == dated else document

    held = [each for each in documents(30, 3) if len(each.text) > 40]
    files = [
        written(tmp_path / "train.jsonl", documents(120, 1)),
        written(tmp_path / "test.jsonl", [maybe_dated(each, "held") for each in held]),
    ]
    base = prepared(tmp_path / "base", *files)
    again = [maybe_dated(each._replace(is_by_model=is_by_model), "added") for each in held]
    plus = prepared(tmp_path / "plus", tmp_path / "base", written(tmp_path / "new.jsonl", again))
    assert held and (plus.splits, plus.documents) == (base.splits, base.documents)


@pytest.mark.parametrize("flags", [["--symmetric", "all"], ["--pair-types", "PERSON:ORGANIZATION"]])
def test_added_files_are_paired_as_the_prepared_corpus_was(tmp_path, flags):
    prepared(tmp_path / "base", written(tmp_path / "gold.jsonl", documents(200, 1)), *flags)
    more = written(tmp_path / "more.jsonl", documents(40, 2))
    plain = prepared(tmp_path / "plain", tmp_path / "base", more)
    assert plain.splits == prepared(tmp_path / "told", tmp_path / "base", more, *flags).splits


@pytest.mark.parametrize("entities", [0, 1])
def test_a_models_labels_go_when_a_person_has_deleted_them(tmp_path, entities):
    base = prepared(tmp_path / "first", written(tmp_path / "gold.jsonl", documents(120, 1)))
    wrong, other = documents(2, 2)
    by_model = written(tmp_path / "model.jsonl", [wrong._replace(is_by_model=True)])
    prepared(tmp_path / "second", tmp_path / "first", by_model)
    right = wrong._replace(entities=wrong.entities[:entities], relations=[])
    checked = written(tmp_path / "checked.jsonl", [right, other])
    found = prepared(tmp_path / "third", tmp_path / "second", checked)
    assert found.documents["train"] == [*base.documents["train"], right, other]
    assert not any("labelled_by" in each.fields for each in found.splits["train"])


def test_a_line_without_entities_on_every_page_is_no_repeat(tmp_path):
    line = Document("line", "Printed by the Daily Planet for its readers", [])

    def with_line(document, gap):
        return line._replace(id=document.id).followed_by(document, gap)

    gold = written(tmp_path / "gold.jsonl", [with_line(each, "\n\n") for each in documents(120, 1)])
    base = prepared(tmp_path / "base", gold)
    checked = [with_line(each, ": ") for each in documents(5, 2)]
    mistaken, *by_model = (with_line(d, "\n\n")._replace(is_by_model=True) for d in documents(5, 3))
    mistaken = mistaken._replace(entities=[*mistaken.entities, Entity(15, 27, "ORGANIZATION")])
    more = written(tmp_path / "more.jsonl", [*checked, mistaken, *by_model])
    found = prepared(tmp_path / "plus", tmp_path / "base", more).documents["train"]
    assert found == [*base.documents["train"], *checked, *by_model]


def test_stored_pair_types_hold_in_both_orders_once_all_is_symmetric(tmp_path):
    gold = written(tmp_path / "gold.jsonl", documents(200, 1))
    base = prepared(tmp_path / "base", gold, "--pair-types", "PERSON:ORGANIZATION")
    again = prepared(tmp_path / "again", tmp_path / "base", "--symmetric", "all")
    assert len(again.splits["train"]) == len(base.splits["train"])


def test_a_models_document_is_not_left_out_for_its_id(tmp_path):
    base = prepared(tmp_path / "base", written(tmp_path / "gold.jsonl", documents(120, 1)))
    given = base.documents["test"][0], *documents(1, 2)
    held, new = (each._replace(id="one", is_by_model=True) for each in given)
    files = written(tmp_path / "a.jsonl", [held]), written(tmp_path / "b.jsonl", [new])
    found = prepared(tmp_path / "plus", tmp_path / "base", *files)
    assert found.documents["train"] == [*base.documents["train"], new]
    assert {e.text for e in found.splits["train"] if "labelled_by" in e.fields} == {new.text}


def test_documents_stay_when_corpora_are_joined_or_a_label_becomes_negative(tmp_path):
    one, other = (
        prepared(
            tmp_path / f"data{at}",
            written(tmp_path / f"{at}.jsonl", documents(120, at)),
            "--symmetric",
            "married_to",
        )
        for at in (1, 2)
    )
    both = prepared(tmp_path / "both", tmp_path / "data1", tmp_path / "data2")
    assert both.documents == {s: one.documents[s] + other.documents[s] for s in one.documents}
    assert both.info.inverses == {"married_to": "married_to"}
    assert (
        prepared(tmp_path / "again", tmp_path / "data1", tmp_path / "both").documents
        == both.documents
    )
    flags = "--negative-label", "no_relation", "--negative-label", "owns"
    fewer = prepared(tmp_path / "fewer", tmp_path / "data1", *flags)
    wanted = [
        each._replace(relations=[r for r in each.relations if r.label != "owns"])
        for each in one.documents["train"]
    ]
    assert fewer.documents["train"] == wanted != one.documents["train"]


def test_a_patch_leaves_a_longer_sentence_that_holds_the_same_words(tmp_path):
    short = Document("short", "Ann met Bo.", [Entity(0, 3, "P"), Entity(8, 10, "P")])
    longer = Document("long", "It is false that", []).followed_by(short, " ")
    related = Document("other", "Eve met Al.", short.entities, [Relation(*short.entities, "met")])
    file = written(tmp_path / "test.jsonl", [short, longer, related])
    prepared(tmp_path / "data", file, "--pair-types", "P:P")
    row = {"text": "<e1>Ann</e1> met <e2>Bo</e2>.", "right_label": "met"}
    sheet = save(tmp_path / "s.csv", [row])
    mended = prepared(tmp_path / "mended", tmp_path / "data", "--patch", sheet)
    assert [len(each.relations) for each in mended.documents["test"]] == [1, 0, 1]


@pytest.mark.parametrize("symmetric", ["all", "met"])
@pytest.mark.parametrize("orders", [[], [(0, 1)], [(1, 0)], [(0, 1), (1, 0)]])
def test_a_patch_of_a_symmetric_relation_holds_in_both_orders(tmp_path, symmetric, orders):
    def record(name, orders):
        ends = [Entity(0, 4, "P"), Entity(9, 11, "P")]
        relations = [Relation(ends[head], ends[tail], "met") for head, tail in orders]
        return Document(name, f"{name} met Bo.", ends, relations).to_record()

    records = [record("Ann1", [(0, 1)]), record("Ann2", []), record("Ann3", orders)]
    file, flags = write_lines(tmp_path / "d.jsonl", records), ("--test-only", "--symmetric")
    relex("prepare", "mine", "--from", file, *flags, symmetric, "-o", tmp_path / "data")
    listed = next(e for e in Corpus.load(tmp_path / "data").splits["test"] if "Ann3" in e.tokens)
    right = "no_relation" if orders else "met"
    save(tmp_path / "s.csv", [{"text": tagged(listed), "right_label": right}])
    flags = ("--patch", tmp_path / "s.csv", "-o", tmp_path / "mended")
    relex("prepare", "mine", "--from", tmp_path / "data", *flags)
    mended = Corpus.load(tmp_path / "mended")
    assert {e.label for e in mended.splits["test"] if "Ann3" in e.tokens} == {right}
    assert [r.label for r in mended.documents["test"][2].relations] == ["met"] * (not orders)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("folders", [["base"], ["base", "other"]])
def test_the_encoding_of_a_users_file_is_not_that_of_a_prepared_corpus(tmp_path, encoding, folders):
    def accented(count, seed):
        return [d._replace(text=d.text.replace("e", "\u00eb")) for d in documents(count, seed)]

    for seed, name in enumerate(folders):
        gold = write_lines(tmp_path / "gold.jsonl", [d.to_record() for d in accented(60, seed)])
        prepared(tmp_path / name, gold)
    more = "".join(json.dumps(d.to_record(), ensure_ascii=False) + "\n" for d in accented(9, 5))
    found = []
    for each in ("utf-8", encoding):
        (tmp_path / "train.jsonl").write_text(more, encoding=each)
        sources = [tmp_path / name for name in (*folders, "train.jsonl")]
        found.append(prepared(tmp_path / each, *sources, "--encoding", each).splits)
    assert found[0] == found[1] and "\u00eb" in found[1]["test"][0].text
