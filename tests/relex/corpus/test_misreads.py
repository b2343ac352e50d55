"""Files that could be read wrongly without a word, and those that must be refused truly."""

import io
import json

import openpyxl
import pytest

import relex
from relex.corpus.preparing.preparation import Options, prepare
from relex.corpus.preparing.summary import summarise
from relex.errors import RelexError
from tests import layouts
from tests.layouts import lines


@pytest.fixture
def read(tmp_path):
    """Each example as head, tail and label, and the summary."""

    def read(files, **options):
        folder = layouts.write(tmp_path / str(len(list(tmp_path.iterdir()))), files)
        corpus = prepare("mine", Options(sources=[folder], test_only=True, **options))
        found = [(e.text_of(e.head), e.text_of(e.tail), e.label) for e in corpus.splits["test"]]
        return sorted(found), summarise(corpus)

    return read


def test_an_id_with_bars_is_one_concept_unless_it_lists_several(read):
    def document(ids, relation):
        mentions = f"1\t7\t11\tR88Q\tVariant\t{ids}\n1\t19\t23\tgout\tDisease\tD1\n"
        return {"a.txt": f"1|t|Title.\n1|a|R88Q causes gout.\n{mentions}1\t{relation}\n"}

    found, told = read(document("p|SUB|R|88|Q", "Cause\tp|SUB|R|88|Q\tD1\tNovel"))
    assert found == [("R88Q", "gout", "Cause")] and "no mention" not in told
    found, _ = read(document("C1|C2", "CID\tC2\tD1"))
    assert found == [("R88Q", "gout", "CID"), ("gout", "R88Q", "no_relation")]


def brat(*annotations, name="a"):
    entities = ["T1\tOrg 0 3\tAbc", "T2\tOrg 11 14\tDef", "T3\tOrg 18 21\tGhi"]
    text = "\n".join([*entities, *annotations])
    return {f"{name}.txt": "Abc bought Def or Ghi.", f"{name}.ann": text}


def test_a_relation_that_is_left_out_makes_no_negative(read):
    for line in ("*\tEquiv T2 T3", "T4\tBuy 4 10\tbought\nE1\tBuy:T4 Theme:T2 Theme2:T3"):
        found, _ = read(brat("R1\towns Arg1:T1 Arg2:T2", line))
        assert len(found) == 4 and not any({"Def", "Ghi"} <= set(each) for each in found)
    text = "Bo met Ann . Later on that very long day Cy saw Ann"
    record = {"text": text, "triple_list": [["Bo", "met", "Ann"], ["Cy", "saw", "Ann"]]}
    found, told = read({"a.jsonl": lines([record])})
    assert ("Bo", "Ann", "no_relation") not in found and "other mentions of a related" in told


def test_brats_roles_decide_and_not_their_order_on_the_line(read):
    def positives(files):
        return [each for each in read(files)[0] if each[2] == "owns"]

    turned = brat("R1\towns Bought:T2 Buyer:T1", name="b")
    conf = {"annotation.conf": "[relations]\nowns\tBuyer:Org, Bought:Org\n"}
    assert positives(turned | conf) == [("Abc", "Def", "owns")]
    assert positives(brat("R1\towns Buyer:T1 Bought:T2") | turned) == [("Abc", "Def", "owns")] * 2


def test_flairs_entities_are_found_beside_parts_of_speech(read):
    rows = "1\tAnn\tPROPN\tB-PER\n2\tlikes\tVERB\tO\n3\tBo\tPROPN\tB-PER\n"
    found, told = read({"a.conllu": f"# relations = 1;1;3;3;likes\n{rows}"})
    assert found == [("Ann", "Bo", "likes"), ("Bo", "Ann", "no_relation")] and "(PER, PER)" in told


@pytest.mark.parametrize(
    "text",
    ["<< A >> binds [[[ VEGF ]]].", "<<A>> binds [[[VEGF]]].", "<< A >> [[(x)y]] binds [[ VEGF ]]"],
)
def test_the_texts_own_brackets_are_no_markers(read, text):
    assert read({"a.jsonl": lines([{"text": text, "label": "x"}])})[0] == [("VEGF", "A", "x")]


def test_doccano_counts_an_emoji_twice_in_chinese_too(read):
    def entity(number, start):
        return {"id": number, "label": "X", "start_offset": start, "end_offset": start + 2}

    record = {"text": "😀小明喜欢北京的天气", "entities": [entity(1, 2), entity(2, 6)]}
    record["relations"] = [{"from_id": 1, "to_id": 2, "type": "likes"}]
    assert ("小明", "北京", "likes") in read({"a.jsonl": lines([record])})[0]


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for at, rows in enumerate(sheets):
        sheet = book.create_sheet() if at else book.active
        sheet.sheet_state = "hidden" if at else "visible"
        for row in [("text", "label"), *rows]:
            sheet.append(row)
    book.save(data)
    return {"a.xlsx": data.getvalue()}


def test_a_workbook_is_read_as_it_is_seen(read):
    seen, hidden = ("<e1>Ann_x000D_</e1> met <e2>Bo</e2>", "met"), ("<e1>A</e1> <e2>B</e2>", "old")
    found, told = read(workbook([seen], [hidden]))
    assert found == [("Ann", "Bo", "met")] and "hidden sheets" in told
    for files in (workbook([(seen[0], "#N/A")]), {"a.csv": f"text,label\n{seen[0]},#REF!\n"}):
        with pytest.raises(RelexError, match=r"row 2: its 'label' is #.*formula's error"):
            read(files)


def test_offsets_decide_beside_a_full_name_if_most_names_agree(read):
    def record(name, start=0):
        places = {"head_start": start, "head_end": start + 4, "tail_start": 9, "tail_end": 11}
        return {"text": "Acme met Bo", "head": name, "tail": "Bo", "label": "met"} | places

    found, told = read({"a.jsonl": lines([record("Acme"), record("Acme, Inc.")])})
    assert found == [("Acme", "Bo", "met")] * 2 and "1 arguments whose name is not the text" in told
    with pytest.raises(RelexError, match="holds 'me m', not 'Acme'"):
        read({"a.jsonl": lines([record("Acme"), record("Acme", start=2)])})


def test_a_dotted_path_reaches_into_records_and_lists_of_triples(read):
    nested = {"doc": {"body": "Ann met Bo"}, "who": [{"n": "Ann"}, {"n": "Bo"}], "y": {"is": "met"}}
    fields = ["text=doc.body", "head=who.0.n", "tail=who.1.n", "label=y.is"]
    assert read({"a.jsonl": lines([nested])}, fields=fields)[0] == [("Ann", "Bo", "met")]
    facts = [{"a": {"n": "Ann"}, "b": other, "is": "met"} for other in ("Bo", "Cy")]
    listed = {"a.jsonl": lines([{"text": "Ann met Bo and Cy", "facts": facts}])}
    found, _ = read(listed, fields=["head=facts.a.n", "tail=facts.b", "label=facts.is"])
    assert len(found) == 6 and [each[1] for each in found if each[2] == "met"] == ["Bo", "Cy"]
    with pytest.raises(RelexError, match=r"no field is called 'facts\.a\.name'"):
        read(listed, fields=["head=facts.a.name", "tail=facts.b"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", '<?xml version="1.0"?>\n<set>\n<a b="c, d">e, f</a>\n</set>', "XML, with the root <set>"),
        ("a.txt", "Once upon a time\nthere was a mill", "plain text"),
        ("a.json", json.dumps([{"q": 1, "r": 2}]), "it has the fields"),
    ],
)  # fmt: skip
def test_any_other_file_is_named_with_the_lines_that_would_read_it(read, name, content, message):
    with pytest.raises(RelexError, match=message) as refusal:
        read({name: content})
    assert "relex.prepare(records" in str(refusal.value)


def bioc(*documents):
    """A document is a list of passages, and a passage a text with its relations' nodes."""

    def passage(text, relations, offset):
        words = [(text.split()[at], text.index(text.split()[at])) for at in (0, 2)]
        annotations = [
            {
                "id": f"T{n}",
                "infons": {"type": "X"},
                "text": word,
                "locations": [{"offset": offset + at, "length": len(word)}],
            }
            for n, (word, at) in enumerate(words, start=1)
        ]
        listed = [
            {
                "id": "R",
                "infons": {"type": "causes"},
                "nodes": [{"refid": r, "role": role} for role, r in nodes],
            }
            for nodes in relations
        ]
        return {
            "offset": offset,
            "infons": {},
            "text": text,
            "sentences": [],
            "annotations": annotations,
            "relations": listed,
        }

    found = [
        {
            "id": str(n),
            "infons": {},
            "annotations": [],
            "relations": [],
            "passages": [passage(*each, 100 * at) for at, each in enumerate(passages)],
        }
        for n, passages in enumerate(documents)
    ]
    return {"a.json": lines([{"source": "", "date": "", "key": "", "infons": {}, "documents": found}])}  # fmt: skip


def test_bioc_goes_by_roles_and_by_each_passages_own_ids(read):
    cause, effect = ("Cause", "T1"), ("Effect", "T2")
    first = [("Aspirin causes ulcers", [[cause, effect]]), ("Heparin misses fevers", [])]
    found, told = read(bioc(first, [("Salt causes thirst", [[effect, cause]])], [("A and B", [])]))
    assert [each[:2] for each in found if each[2] == "causes"] == [("Aspirin", "ulcers"), ("Salt", "thirst")]  # fmt: skip
    assert "not comparable" not in told
    with pytest.raises(RelexError, match="a node for each of its arguments"):
        read(bioc([("Salt causes thirst", [[("0,1", "0")]])]))


def test_an_arguments_type_moves_with_it():
    record = {"text": "Ann founded Acme.", "e1": "Ann", "e1_type": "PER", "e2": "Acme", "e2_type": "ORG", "label": 0}  # fmt: skip
    corpus = relex.prepare([record], fields={"head": "e2", "tail": "e1"}, test_only=True, negative_label=0)  # fmt: skip
    (each,) = corpus.splits["test"]
    assert (each.text_of(each.head), each.head_type, each.tail_type) == ("Acme", "ORG", "PER")
    assert corpus.info.negative_label == "0"
    named = relex.prepare([record], test_only=True, labels=["x"], pair_types=[("PER", "ORG")])
    assert named.splits["test"][0].label == "x"
    for wrong in ({"ends": True}, {"offsets": "bytes"}, {"negatives_per_positive": -1}):
        with pytest.raises(RelexError, match=next(iter(wrong))):
            relex.prepare([record], test_only=True, **wrong)


def test_chemprots_scored_label_wins(read):
    files = {
        "c_abstracts.tsv": "1\tAbc stops Def\tNothing.\n",
        "c_entities.tsv": "1\tT1\tCHEMICAL\t0\t3\tAbc\n1\tT2\tGENE-Y\t10\t13\tDef\n",
        "c_relations.tsv": "1\tCPR:2\tN \tX\tArg1:T1\tArg2:T2\n1\tCPR:4\tY \tY\tArg1:T1\tArg2:T2\n",
        "c_gold_standard.tsv": "1\tCPR:4\tArg1:T1\tArg2:T2\n",
    }
    found, told = read(files)
    assert ("Abc", "Def", "CPR:4") in found and "1 relations that ChemProt" in told


def test_rebel_is_read_by_sentence_whatever_its_first_records(read):
    text = "Ann founded Acme. Bo lives in Rome."

    def triple(*names):
        parts = [{"surfaceform": n, "boundaries": [text.index(n), text.index(n) + len(n)]} for n in names]  # fmt: skip
        return dict(zip(("subject", "predicate", "object"), parts, strict=True))

    triples = [triple("Ann", "founded", "Acme"), triple("Bo", "lives", "Rome"), triple("Ann", "lives", "Rome")]  # fmt: skip
    records = [{"text": "Nothing.", "triples": []}] * 6 + [{"text": text, "topic": "x", "triples": triples}]  # fmt: skip
    found, told = read({"a.jsonl": lines(records)})
    assert len(found) == 4 and {("Ann", "Acme", "founded"), ("Bo", "Rome", "lives")} <= set(found)
    assert "1 relations that cross sentences" in told and "topic" in told


@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_any_one_split_can_be_the_test_set(split):
    record = {"text": "<e1>Ann</e1> owns <e2>Acme</e2>.", "label": "owns"}
    corpus = relex.prepare({split: [record]}, test_only=True)
    assert [len(corpus.splits[each]) for each in ("train", "dev", "test")] == [0, 0, 1]
    with pytest.raises(RelexError, match="examples are from dev and test"):
        relex.prepare({"dev": [record], "test": [record]}, test_only=True)
