import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relex.corpus import Example
from relex.corpus.formats import FORMATS
from relex.corpus.formats.reading import Reader
from relex.corpus.formats.settings import ReadSettings
from relex.corpus.formats.tacred import COUNTING, to_record
from relex.errors import RelexError
from tests.helpers import SHARED

TOKENS = ["Big", "owls", "eat", "voles", ",", "often"]
TAGGED = "<e1>Big owls</e1> eat <e2>voles</e2>, often"
TACRED = {"id": "7", "token": TOKENS, "relation": "eats"}
TACRED |= {"subj_start": 0, "subj_end": 1, "obj_start": 3, "obj_end": 3}
PARSED = TACRED | {"stanford_head": [2, 3, 0, 3, 3, 3], "stanford_deprel": list("abcdef")}
OPENNRE = {"token": TOKENS, "h": {"pos": [0, 2]}, "t": {"pos": [3, 4]}, "relation": "eats"}
CROSSRE = {"doc_key": "d", "sentence": TOKENS, "ner": [[0, 1, "bird"], [3, 3, "prey"]]}
CROSSRE["relations"] = [[0, 1, 3, 3, "eats", "", False], [0, 1, 3, 3, "hunts", "", False]]
DYGIE = {
    "sentences": [["Look", "!"], TOKENS],
    "ner": [[], [[2, 3, "bird"], [5, 5, "prey"]]],
    "relations": [[[0, 0, 5, 5, "sees"]], [[2, 3, 5, 5, "eats"]]],
}
SPERT = {
    "tokens": TOKENS,
    "entities": [{"type": "bird", "start": 0, "end": 2}, {"type": "prey", "start": 3, "end": 4}],
    "relations": [{"type": "eats", "head": 0, "tail": 1}],
}

SAME_EXAMPLE = {
    "tacred": json.dumps([TACRED], indent=2),
    "tacred lines": f"\n{json.dumps(TACRED)}\n\n",
    "tacred, numbers as text": json.dumps([TACRED | {"subj_end": "1", "obj_end": 3.0}]),
    "opennre tokens": json.dumps(OPENNRE),
    "opennre characters": json.dumps(
        {"text": "Big owls eat voles, often", "h": {"pos": [0, 8]}, "t": {"pos": [13, 18]}, "relation": "eats"}
    ),
    "tagged": json.dumps({"text": TAGGED, "label": "eats"}),
    "spans": json.dumps({"tokens": TOKENS, "head": [0, 2], "tail": [3, 4], "label": "eats"}),
    "semeval": f'7\t"{TAGGED}"\r\neats\r\nComment: not <e1>this</e1> or <e2>that</e2>\r\n\r\n',
    "semeval, spaces and a title": f'Owls\n\n7 "{TAGGED}"\n eats \n',
    "csv": f'text,label\n"{TAGGED}",eats\n',
    "csv from Excel": f'\ufeffsep=;\r\nMy data;;\r\n;;\r\n Sentence ;RELATION;\r\n{TAGGED};eats ;\r\n;;\r\n',
    "csv without a header": f'"{TAGGED}",eats\n',
    "tacred under a comment": f"# my data\n{json.dumps(TACRED)}",
    "csv, typed": f'label, example\neats, "{TAGGED}"\n',
    "tsv with ids": f'id\ttext\tlabel\n7\t"{TAGGED}"\teats\n',
    "tsv, text last": f"label\tid\ttext\neats\t7\t{TAGGED}\n",
    "tsv, numeric first": f"id\ttext\trelation\r7\t{TAGGED}\teats\r",
}  # fmt: skip


def read(text, **options):
    return Reader(**options).parse(text, Path("file.txt"))


@pytest.mark.parametrize("name", SAME_EXAMPLE)
def test_every_format_gives_the_same_example(name, tmp_path):
    (tmp_path / "file").write_bytes(SAME_EXAMPLE[name].encode())
    (found,) = Reader().read(tmp_path / "file")
    assert (list(found.tokens), found.head, found.tail) == (TOKENS, (0, 2), (3, 4))
    assert found.label == "eats"


@pytest.mark.parametrize("record", [CROSSRE, DYGIE, SPERT])
def test_entities_expand_into_pairs_with_negatives(record):
    found = read(json.dumps(record), unrelated_label="NA")
    assert [(e.head, e.tail, e.label, e.head_type) for e in found] == [
        ((0, 2), (3, 4), "eats", "bird"),
        ((3, 4), (0, 2), "NA", "prey"),
    ]
    assert found[0].entity_tags == ("bird", "bird", "O", "prey", "O", "O")


def test_what_expansion_leaves_out_is_counted():
    reader = Reader()
    reader.parse(f"{json.dumps(CROSSRE)}\n{json.dumps(DYGIE)}", Path("file"))
    assert sorted(reader.notes.values()) == [1, 1, 1]
    assert {note.split()[0] for note in reader.notes} == {"pairs", "relations", "sentences"}


def test_a_tsv_keeps_quotes_that_are_part_of_the_sentence():
    found = read('text\tlabel\n"Go" said <e1>A</e1> to <e2>B</e2>\tx\n"<e1>C</e1> <e2>D</e2>\ty\n')
    assert [each.tokens[:3] for each in found] == [('"', "Go", '"'), ('"', "C", "D")]


def test_own_fields_and_odd_tokens_survive_the_prepared_layout():
    record = PARSED | {"token": ["a b", "", '"', "\u200b", "-LRB-", "\n"], "genre": "news"}
    (found,) = read(json.dumps(record | {"stanford_head": list("230333")}))
    assert json.loads(json.dumps(to_record(found))) == record


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps([TACRED, TACRED | {"obj_end": 7, "id": "b"}]), "record 2 .line 1., id 'b': the tail span .* out of range"),
        (json.dumps([PARSED | {"stanford_head": [2, 1, 0, 3, 3, 3]}]), "id '7': .*cycle"),
        (json.dumps([TACRED | {"stanford_pos": ["NN"]}]), "6 tokens but 1 part-of-speech"),
        (json.dumps([TACRED | {"relation": None}]), "no label"),
        (json.dumps([TACRED, TACRED])[:-9], "broken JSON in record 2"),
        (json.dumps([TACRED])[:-1], "no closing"),
        (json.dumps(TACRED | {"id": "\ud800"}), "surrogate"),
        ('{"subj_start": ' + "[" * 200 + "]" * 200 + "}", "nested deeper"),
        ('{"a": ' * 100_000, "nested deeper"),
        (f'1\t"{TAGGED}" sic\neats', "ends without one"),
        ("[]", "no examples"),
        ("", "no examples"),
        ('{"words": []}', "not a known format.*'words'"),
        (json.dumps(TACRED | OPENNRE), "opennre or tacred.*--format"),
        (f"text,label\n{TAGGED},eats\n", "row 2: .*more cells"),
        (f"text;label\n{TAGGED};a\n<e1>a</e1> b;b", "row 3: .*lacks <e2> and </e2>"),
        (f"text;label;Label\n{TAGGED};a;b", "two columns"),
        (f'1\t"{TAGGED}"\neats\n2\t"no tags"\neats', "line 3, id '2': .*lacks <e1>"),
        (json.dumps(CROSSRE | {"sentence": ["a"] * 300, "ner": [[i, i, "t"] for i in range(300)]}), "pairs, the limit"),
    ],
    ids=lambda value: value[:25],
)  # fmt: skip
def test_faults_are_placed_and_explained(text, message):
    with pytest.raises(RelexError, match=f"^file.txt: .*{message}"):
        read(text)


JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 9)
    | st.integers()
    | st.floats()
    | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=6) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=8,
)


def mutated(value, data):
    """The same JSON, with one place at any depth replaced."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 4)) == 0:
        return data.draw(JSON_VALUES)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    copy[key] = mutated(value[key], data)
    return copy


def check_examples_or_error(text, name):
    try:
        examples = read(text, format=name)
    except RelexError as error:
        assert str(error).startswith("file.txt: ")
    else:
        assert all(isinstance(each, Example) for each in examples)
        written = json.dumps([to_record(each) for each in examples], allow_nan=False)
        again = read(written, settings=ReadSettings(counting=COUNTING))  # as in a prepared corpus
        assert [(e.tokens, e.head, e.tail) for e in again] == [
            (e.tokens, e.head, e.tail) for e in examples
        ]


@settings(max_examples=1000)
@given(
    st.sampled_from([PARSED, OPENNRE, CROSSRE, DYGIE, SPERT, json.loads(SAME_EXAMPLE["spans"])]),
    st.data(),
)
def test_any_json_gives_examples_or_a_clear_error(record, data):
    check_examples_or_error(json.dumps(mutated(record, data)), None)


@settings(max_examples=1000)
@given(
    st.sampled_from(list(SAME_EXAMPLE.values())),
    st.sampled_from([None, None, *FORMATS]),
    st.integers(0, 150),
    st.integers(0, 8),
    st.text(st.sampled_from('"\t\n,;<>/e12 []{}\\\0') | st.characters(codec="utf-8"), max_size=5),
)
def test_any_text_gives_examples_or_a_clear_error(text, name, start, cut, inserted):
    check_examples_or_error(text[:start] + inserted + text[start + cut :], name)


@pytest.mark.shared("data")
@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("semeval/TRAIN_FILE.TXT", 8000),
        ("semeval/TEST_FILE_FULL.TXT", 2717),
        ("tacred_sample/dev.json", 20),
        ("opennre_sample/semeval_val.sample.txt", 200),
    ],
)
def test_real_files_are_read_whole(path, count):
    assert len(Reader().read(SHARED / "data" / path)) == count
