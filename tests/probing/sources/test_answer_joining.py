"""`answers:` gives each example its own answer from the right column, or stops and names a flag."""

import json
import random
from dataclasses import replace

import pandas
import pytest

import probing
from probing.audit.failed_answers import Failures
from probing.sources.answers_source import AnswerFile
from probing.sources.model import NO_ANSWER
from probing.sources.prefixes import SourceOptions
from relex.corpus import Corpus, CorpusInfo
from relex.errors import RelexError
from relex.text.markers import CONVENTIONS, tagged
from tests.helpers import example, relex, values

LABELS = ["founded", "works for", "no_relation"]
SIZE = 24
NAMES = ["Alder", "Birch", "Cedar", "Damson", "Elm", "Fir"]
FIRMS = ["Quillco", "Rendex", "Sorvia", "Tumbra"]
PLAIN_IDS = [f"r{row}" for row in range(SIZE)]
SHUFFLED = random.Random(0).sample(range(SIZE), SIZE)


def corpus_of(ids=PLAIN_IDS, seed=0, **origin):
    """Each two examples share a sentence, and differ in their tail."""
    generator, test = random.Random(seed), []
    for row, name in enumerate(ids):
        at = row // 2
        text = f"{NAMES[at % 6]} saw {FIRMS[at // 6]} ( and {FIRMS[at // 6 + 2]} ) ."
        tail = (5, 6) if row % 2 else (2, 3)
        label, fields = generator.choice(LABELS), {"pair": f"s{at}.p{row % 2}"}
        test.append(example(text, (0, 1), tail, id=str(name), label=label, fields=fields))
    info = CorpusInfo(name="mine", negative_label="no_relation", origin=origin)
    return Corpus(info, {"train": [], "dev": [], "test": test})


def frame_of(corpus, seed=0):
    """All that a script could write. A third of its answers are wrong."""
    generator, rows = random.Random(seed), []
    for row, e in enumerate(corpus.splits["test"]):
        answer = e.label if row % 3 else generator.choice([x for x in LABELS if x != e.label])
        rows.append(
            {
                "id": e.id,
                "row": row,
                "gold": e.label,
                "prediction": answer,
                "pair": e.fields["pair"],
            }
            | {"text": tagged(e), "sentence": e.text, "tokens": list(e.tokens)}
            | {"head": e.text_of(e.head), "tail": e.text_of(e.tail), "score": 0.5 + row / 100}
            | {label: 0.8 if label == answer else 0.1 for label in LABELS}
        )
    return pandas.DataFrame(rows)


CORPUS = corpus_of()
FRAME = frame_of(CORPUS)
TRUE = list(FRAME.prediction)


def csv(frame, *columns, header=True, sep=",", **renamed):
    chosen = frame[[*columns, *renamed.values()]].set_axis([*columns, *renamed], axis=1)
    return chosen.to_csv(index=False, header=header, sep=sep)


def answers_of(source, examples):
    found = {rows[0]: answers.labels[0] for rows, answers in source.answer(examples)}
    return [found.get(row) for row in range(len(examples))]


@pytest.fixture
def opened(tmp_path):
    def open_texts(*texts, corpus=CORPUS, **options):
        paths = [tmp_path / f"answers{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, newline="")
        if "labels" in options:
            (tmp_path / "labels").write_text("\n".join(options["labels"]))
            options["labels"] = str(tmp_path / "labels")
        return AnswerFile(",".join(map(str, paths)), SourceOptions(corpus, **options))

    return open_texts


@pytest.fixture
def read(opened):
    def read_texts(*texts, corpus=CORPUS, **options):
        return answers_of(opened(*texts, corpus=corpus, **options), corpus.splits["test"])

    return read_texts


@pytest.mark.parametrize("name", ["id", "idx"])
def test_row_numbers_are_not_taken_for_numeric_ids(name, read):
    corpus = corpus_of(SHUFFLED)
    frame = frame_of(corpus)
    counted, by_id = frame.assign(id=frame.row), frame.iloc[frame.id.map(int).argsort()]
    for written, column in ((counted, "none"), (by_id, name)):
        assert read(csv(written, "gold", "prediction", **{name: "id"}), corpus=corpus) == TRUE
        text = csv(written, "prediction", **{name: "id"})
        with pytest.raises(RelexError, match=f"columns are 'prediction', '{name}'.*--fields id="):
            read(text, corpus=corpus)
        assert read(text, corpus=corpus, fields={"id": column}) == TRUE


def test_numbers_that_agree_with_the_order_need_no_flag(read):
    for ids in (range(SIZE), range(1, SIZE + 1), SHUFFLED, range(8001, 8001 + SIZE)):
        corpus = corpus_of(ids)
        assert read(csv(frame_of(corpus), "id", "prediction", header=False), corpus=corpus) == TRUE
    corpus = corpus_of(range(1, SIZE + 1))
    frame = frame_of(corpus)
    assert read(csv(frame, "prediction", id="row"), corpus=corpus) == TRUE
    assert read(csv(frame[::-1], "id", "prediction", header=False), corpus=corpus) == TRUE


def test_a_sorted_file_with_its_old_row_numbers_asks_which_order_holds(read):
    text = FRAME.iloc[SHUFFLED][["prediction"]].to_csv()
    with pytest.raises(RelexError, match=r"order of its rows, or by the row numbers.*--fields id="):
        read(text)
    assert read(text, fields={"id": "unnamed1"}) == TRUE


@pytest.mark.parametrize(
    "columns",
    [{"text": "text"}, {"anything": "text"}, {"tokens": "tokens", "subj": "head", "obj": "tail"},
     {"sentence": "sentence", "first": "head", "second": "tail"}, {"pair": "pair"}, {"key": "pair"}],
)  # fmt: skip
def test_a_reordered_file_is_joined_by_what_it_shares(columns, read):
    assert read(csv(FRAME.iloc[SHUFFLED], "prediction", **columns)) == TRUE


def test_a_reordered_file_is_joined_by_other_markers_and_by_offsets(read):
    test = CORPUS.splits["test"]
    marked = [CONVENTIONS["brackets"].mark(e).text.lower().replace("(", "-lrb-") for e in test]
    assert read(csv(FRAME.assign(text=marked).iloc[SHUFFLED], "text", "prediction")) == TRUE
    spans = FRAME.assign(subj_start=0, obj_start=[e.tail.start for e in test]).iloc[SHUFFLED]
    assert read(csv(spans, "sentence", "subj_start", "obj_start", "prediction")) == TRUE


@pytest.mark.parametrize(
    ("text", "fields", "column"),
    [
        (csv(FRAME[::-1], "gold", "prediction"), {}, "gold"),
        (csv(FRAME[::-1], "prediction", label="gold"), {}, "label"),
        (csv(FRAME[::-1], "gold", "prediction", header=False), {"prediction": "2"}, "1"),
        (csv(FRAME[::-1], "text", "prediction"), {"id": "none"}, "text"),
        (csv(FRAME[::-1].assign(id=PLAIN_IDS), "id", "sentence", "prediction"), {}, "sentence"),
        (csv(FRAME.assign(text="Nothing like it at all"), "id", "text", "prediction"), {}, "text"),
    ],
)
def test_a_column_that_contradicts_the_join_stops_it(text, fields, column, read):
    with pytest.raises(RelexError, match=f"'{column}' contradicts.*--fields ignore={column}"):
        read(text, fields=fields)
    assert sorted(read(text, fields=fields | {"ignore": column})) == sorted(TRUE)


def test_a_sentence_alone_cannot_tell_its_pairs_apart(read):
    assert read(csv(FRAME, "sentence", "prediction")) == TRUE
    with pytest.raises(RelexError, match="row 2 fits 2 test examples"):
        read(csv(FRAME[::-1], "sentence", "prediction"))


def test_text_in_a_prompt_and_a_second_gold_label_contradict_nothing(read):
    prompts = FRAME.assign(text="Which relation holds in: " + FRAME.sentence)
    assert read(csv(prompts, "text", "prediction")) == TRUE
    test = [replace(e, further_labels=("advises",)) for e in CORPUS.splits["test"]]
    corpus = Corpus(CORPUS.info, CORPUS.splits | {"test": test})
    second = FRAME.assign(gold=["advises", *FRAME.gold[1:]])
    assert read(csv(second, "prediction", label="gold"), corpus=corpus) == TRUE


@pytest.mark.parametrize("has_ids", [True, False])
def test_rows_do_not_shift_after_a_record_was_skipped(has_ids, read, tmp_path):
    frame = FRAME.assign(id=FRAME.row + 1 if has_ids else [f"test-{n + 1}" for n in FRAME.row])
    broken = frame.assign(text=[*frame.text[:5], "It has no markers.", *frame.text[6:]])
    (tmp_path / "test.csv").write_text(csv(broken, *["id"] * has_ids, "text", label="gold"))
    relex("prepare", "t", "--from", tmp_path / "test.csv", "--skip-invalid", "-o", tmp_path / "t")
    corpus, kept = Corpus.load(tmp_path / "t"), TRUE[:5] + TRUE[6:]
    for text in (
        "\n".join(["unsure", *TRUE[1:]]),
        csv(frame, "prediction", id="row"),
        csv(frame, "id", "prediction"),
    ):
        with pytest.raises(RelexError, match=r"--skip-invalid.*row 7.*--fields id="):
            read(text, corpus=corpus)
    assert read(csv(broken, "text", "prediction", id="row"), corpus=corpus) == kept
    assert read("\n".join(kept), corpus=corpus) == kept
    if has_ids:
        assert read(csv(frame, "id", "prediction"), corpus=corpus, fields={"id": "id"}) == kept


def test_a_failed_first_reply_is_no_title_where_examples_were_left_out(read):
    corpus = corpus_of(notes={"negatives left out by --pair-types": 1})
    del corpus.splits["test"][5]
    with pytest.raises(RelexError, match=r"24 answers without ids.*1 negatives left out by --pair"):
        read("\n".join(["unsure", *TRUE[1:]]), corpus=corpus)


def test_the_submission_format_of_ddi_is_joined_by_its_entities(read):
    test = [
        replace(e, fields={"head_id": f"s{row // 2}.e0", "tail_id": f"s{row // 2}.e{row % 2 + 1}"})
        for row, e in enumerate(CORPUS.splits["test"])
    ]
    rows = [
        f"s{row // 2}|{e.fields['head_id']}|{e.fields['tail_id']}|{TRUE[row]}"
        for row, e in enumerate(test)
        if TRUE[row] != "no_relation"
    ]
    corpus = Corpus(CORPUS.info, CORPUS.splits | {"test": test})
    assert read("\n".join(rows[::-1]), corpus=corpus, unlisted="negative") == TRUE


def test_answers_for_train_and_for_left_out_examples_are_passed_over(opened):
    test = CORPUS.splits["test"]
    corpus = Corpus(CORPUS.info, {"train": test[:8], "dev": test[8:12], "test": test[14:]})
    for column in ("id", "text"):
        source = opened(csv(FRAME, column, "prediction"), corpus=corpus)
        assert answers_of(source, test[8:]) == [*TRUE[8:12], None, None, *TRUE[14:]]
        assert source.notes[0].startswith("2 of its answers are for examples that the corpus")


@pytest.mark.parametrize("reply", ["not founded", "no_relation founded", "Well, founded", ""])
@pytest.mark.parametrize("row", [0, 7, SIZE - 1])
def test_a_reply_that_is_no_label_is_one_failed_answer(reply, row, read):
    replies = [*TRUE[:row], reply, *TRUE[row + 1 :]]
    frame = FRAME.assign(prediction=replies)
    for text in (
        "".join(f"{each}\n" for each in replies),
        "".join(f"{name} {each}\n" for name, each in zip(PLAIN_IDS, replies, strict=True)),
        json.dumps(replies),
        csv(frame, "prediction"),
        csv(frame, "gold", "prediction"),
        csv(frame, "id", "prediction", header=False, sep="\t"),
    ):
        assert read(text) == replies


def test_replies_stay_whole_if_they_have_several_lines_or_most_have_two_words(read):
    replies = ["I think:\nfounded", *["not founded"] * (SIZE - 3), *TRUE[-2:]]
    assert read(csv(FRAME.assign(prediction=replies), "prediction")) == replies
    assert read("\n".join([TRUE[0], *replies[1:]])) == [TRUE[0], *replies[1:]]


def test_a_title_beside_an_empty_row_has_two_readings(read):
    assert read("\n".join(["My model", "", *TRUE[:4], "", *TRUE[4:]])) == TRUE
    with pytest.raises(RelexError, match=r"empty replies.*Remove its title"):
        read("\n".join(["My model", *TRUE[:4], "", *TRUE[5:]]))


@pytest.mark.parametrize(
    "text",
    [
        csv(FRAME, "id", label_true="gold", label_pred="prediction"),
        csv(FRAME, Gold_Labels="gold", Last_Predictions="prediction"),
        csv(FRAME, label="gold", bert="prediction"),
        csv(FRAME, answer="gold", output="prediction"),
        csv(FRAME, "text", labels="prediction"),
        csv(FRAME, "prediction", "gold", header=False, sep="\t"),
        csv(FRAME, "prediction", "score", header=False, sep="\t"),
        csv(FRAME, "id", "prediction", "score", header=False, sep=" "),
        csv(FRAME, *LABELS),
        csv(FRAME, "id", *LABELS, label="gold"),
        csv(FRAME, label="gold", **{f"prob_{label}": label for label in LABELS}),
        FRAME.assign(label=FRAME.gold, probabilities=FRAME[LABELS].to_dict("records"))[["id", "label", "probabilities"]].to_json(orient="records"),
        FRAME[["gold", "prediction"]].to_json(),
        csv(FRAME, "id", "prediction") + "accuracy,0.66\n",
        json.dumps({"model": "mine", "predictions": FRAME[["id", "prediction"]].to_dict("records")}),
        json.dumps({"model": "mine", "results": FRAME[["id", "prediction"]].to_dict("records")}),
        json.dumps({"settings": {"seed": 1}, "predictions": dict(zip(PLAIN_IDS[::-1], TRUE[::-1], strict=True))}),
        json.dumps({"labels": list(FRAME.gold), "preds": TRUE}),
        json.dumps(FRAME[["id", "prediction"]].values.tolist()),
    ],
    ids=lambda text: text[:40],
)  # fmt: skip
def test_the_answers_are_found_under_any_name_and_are_never_the_gold_labels(text, read):
    assert read(text) == TRUE


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        (csv(FRAME.assign(early="founded"), "gold", Early_Predictions="early", Last_Predictions="prediction"), "last predictions", TRUE),
        (csv(FRAME.assign(label="founded"), "label", *LABELS), "probabilities", TRUE),
        (csv(FRAME.assign(label="founded"), "label", *LABELS), "label", ["founded"] * SIZE),
        (csv(FRAME, "id", "text", label="gold"), "label", list(FRAME.gold)),
        (csv(FRAME, "id", "gold"), "gold", list(FRAME.gold)),
        (csv(FRAME.assign(bert=FRAME.prediction.map(LABELS.index)), "bert", label="gold"), "label", list(FRAME.gold)),
    ],
    ids=range(6),
)  # fmt: skip
def test_where_the_column_of_answers_is_in_doubt_it_is_asked_for(text, column, expected, read):
    with pytest.raises(RelexError, match=r"Its columns are '.*--fields prediction=COLUMN"):
        read(text)
    ignored = {"ignore": "label"} if column == "probabilities" else {}
    assert read(text, fields={"prediction": column} | ignored) == expected


MIXED = FRAME.iloc[SHUFFLED]
CHANCES = MIXED[LABELS].to_dict("records")
BY_ID = MIXED.set_index("id")


@pytest.mark.parametrize(
    "whole",
    [
        {"ids": list(MIXED.id), "probabilities": CHANCES},
        {"ids": list(MIXED.id), "predictions": [{"label": x, "score": 0.9} for x in MIXED.prediction]},
        {"predicted_labels": TRUE, "probabilities": CHANCES},
        {"predicted_labels": TRUE, "examples": FRAME[["id", "gold"]].to_dict("records")},
        {"labels": LABELS, "predictions": TRUE},
        {"results": TRUE, "errors": FRAME[["id", "prediction"]][::3].to_dict("records")},
        BY_ID[["prediction", "score"]].to_dict(),
        BY_ID[["prediction"]].to_dict() | {"probabilities": BY_ID[LABELS].to_dict("index")},
        {"predictions": BY_ID[LABELS].to_dict("index")},
        BY_ID[["gold", "prediction"]].to_dict("index"),
        FRAME[["prediction"]].set_axis([7 * row + 100 for row in SHUFFLED]).to_dict(),
    ],
    ids=lambda whole: " ".join(whole)[:40],
)  # fmt: skip
def test_one_json_object_loses_none_of_its_columns(whole, read):
    assert read(json.dumps(whole)) == TRUE


def test_a_map_from_ids_keeps_its_name_and_unequal_lists_are_refused(read):
    text = BY_ID[["prediction"]].to_json()
    assert read(text, fields={"prediction": "prediction"}) == TRUE
    with pytest.raises(RelexError, match="'ids' has 24, 'predictions' has 23"):
        read(json.dumps({"ids": PLAIN_IDS, "predictions": TRUE[1:]}))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("write", ["to_json", "to_csv"])
def test_a_shuffled_index_has_two_readings(first, write, read):
    corpus = corpus_of(range(first, first + SIZE))
    text = getattr(FRAME[["prediction"]].set_axis(SHUFFLED), write)()
    with pytest.raises(RelexError, match=r"in the order of its rows.*--fields id="):
        read(text, corpus=corpus)
    assert read(text, corpus=corpus, fields={"id": "none"}) == TRUE


@pytest.mark.parametrize(
    "other", [{"predicted_at": "2026-01-01"}, {"prediction_ms": range(40, 40 + SIZE)}]
)
def test_a_date_or_a_duration_is_no_prediction(other, read):
    assert read(FRAME[["id", *LABELS]].assign(**other).to_csv(index=False)) == TRUE


def test_probabilities_never_stand_in_for_other_predictions(read):
    numbers = FRAME.assign(prediction=FRAME.prediction.map(LABELS.index))
    assert read(csv(numbers, "id", "prediction", *LABELS)) == TRUE
    shy = numbers.assign(prediction=[2] * 12 + list(numbers.prediction[12:]))
    with pytest.raises(RelexError, match="give their names with --labels"):
        read(text := csv(shy, "id", "prediction", *LABELS))
    assert read(text, labels=LABELS) == ["no_relation"] * 12 + TRUE[12:]
    abstaining = FRAME.assign(prediction=["", *TRUE[1:]])
    assert read(csv(abstaining, "id", "prediction", *LABELS)) == ["", *TRUE[1:]]


def test_probabilities_under_another_name_for_a_label_are_refused(read):
    chances = FRAME[LABELS].rename(columns={"no_relation": "Other"}).to_dict("records")
    text = FRAME[["id"]].assign(probabilities=chances).to_json(orient="records")
    with pytest.raises(RelexError, match=r"for \['Other'\].*not for \['no_relation'\]. Rename"):
        read(text)
    assert "Other" in read(text, labels=[*LABELS[:2], "Other"])


@pytest.mark.parametrize("changed", ["", "works for"])
def test_gold_labels_with_one_changed_cell_are_not_scored_as_answers(changed, read):
    gold = ["founded"] * 60 + ["no_relation"] * 900 + ["works for"] * 40
    test = [example(f"w{at} b", id=f"r{at}", label=label) for at, label in enumerate(gold)]
    corpus = Corpus(CORPUS.info, CORPUS.splits | {"test": test})
    frame = pandas.DataFrame({"id": [e.id for e in test], "label": [changed, *gold[1:]]})
    with pytest.raises(RelexError, match=r"'label' repeats the gold.*--fields prediction="):
        read(frame.assign(output=1).to_csv(index=False), corpus=corpus)
    # This model is right on 99% of the pairs, but misses a tenth of the relations.
    answers = ["no_relation"] * 10 + gold[10:]
    assert read(frame.assign(label=answers).to_csv(index=False), corpus=corpus) == answers


def test_numbered_labels_may_have_a_fraction_of_zero(read):
    numbers = FRAME.assign(prediction=FRAME.prediction.map(LABELS.index).map(float))
    assert read(csv(numbers, "id", "prediction"), labels=LABELS) == TRUE
    assert read(csv(numbers, "prediction", "score", header=False), labels=LABELS) == TRUE
    assert read(csv(FRAME, *LABELS, header=False, sep="\t"), labels=LABELS) == TRUE
    assert read(FRAME[LABELS].set_axis(range(3), axis=1).to_csv(), labels=LABELS) == TRUE
    test = [replace(e, label=str(LABELS.index(e.label))) for e in CORPUS.splits["test"]]
    corpus = Corpus(CorpusInfo(name="numbered"), CORPUS.splits | {"test": test})
    assert read(csv(numbers, "prediction"), corpus=corpus) == [str(LABELS.index(x)) for x in TRUE]


def test_logits_beside_the_answers_are_named_and_not_read(opened):
    logits = FRAME.assign(**{label: FRAME[label] * 9 - 2 for label in LABELS})
    source = opened(csv(logits, "prediction", *LABELS))
    assert answers_of(source, CORPUS.splits["test"]) == TRUE and "softmax" in source.notes[0]
    with pytest.raises(RelexError, match=r"softmax.*--fields prediction="):
        opened(csv(logits, *LABELS, label="gold"))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"label": "prediction"}, "no role 'label'. Choose from id, prediction, ignore"),
        ({"prediction": "output"}, "'output', which it lacks. Its columns are 'id', 'prediction'"),
        ({"id": "id", "ignore": "id"}, "two roles"),
    ],
)
def test_faulty_fields_are_explained(fields, message, read):
    with pytest.raises(RelexError, match=message):
        read(csv(FRAME, "id", "prediction"), fields=fields)


def test_fields_and_unlisted_are_part_of_the_fingerprint(opened):
    options = [{}, {"fields": {"id": "none"}}, {"unlisted": "negative"}]
    assert len({opened(csv(FRAME, "id", "prediction"), **x).fingerprint for x in options}) == 3


def test_unlisted_pairs_are_negative_only_on_request_and_never_when_edited(opened):
    test, text = (
        CORPUS.splits["test"],
        csv(FRAME[FRAME.prediction != "no_relation"], "id", "prediction"),
    )
    with pytest.raises(RelexError, match=r"lists only relations.*--unlisted negative"):
        opened(text)
    waiting = opened(text, unlisted="unanswered")
    assert answers_of(waiting, test) == [None if x == "no_relation" else x for x in TRUE]
    edited = replace(test[0], tokens=("Yew", *test[0].tokens[1:]))
    on_dev = replace(test[1], id="d1", tokens=("Oak", *test[1].tokens[1:]))
    corpus = Corpus(CORPUS.info, CORPUS.splits | {"dev": [on_dev]})
    source = opened(text, corpus=corpus, unlisted="negative")
    assert answers_of(source, [*test, edited, on_dev]) == [*TRUE, None, None]
    with pytest.raises(RelexError, match="the corpus has none"):
        opened(text, corpus=Corpus(CorpusInfo(name="x"), CORPUS.splits), unlisted="negative")


@pytest.mark.parametrize("markers", [*CONVENTIONS, "THE_HEAD,,THE_TAIL,"])
def test_the_questions_may_come_back_whole_under_any_markers(markers, opened, read):
    types = {"head_type": "NATURAL_PERSON", "tail_type": "ORGANISATION"}
    test = [replace(each, **types) for each in CORPUS.splits["test"]]
    options = {"corpus": Corpus(CORPUS.info, CORPUS.splits | {"test": test}), "markers": markers}
    asked = map(opened(**options).line, test)
    lines = [json.dumps(line | {"label": x}) for line, x in zip(asked, TRUE, strict=True)]
    assert read("\n".join(lines[::-1]), **options) == TRUE


def test_a_few_right_relations_are_no_copy_of_the_gold_labels(opened):
    found = FRAME[(FRAME.prediction == FRAME.gold) & (FRAME.gold != "no_relation")]
    source = opened(csv(found, "text", label="prediction"), unlisted="negative")
    expected = [TRUE[row] if row in found.index else "no_relation" for row in range(SIZE)]
    assert answers_of(source, CORPUS.splits["test"]) == expected and not source.notes


def test_fields_leave_the_answers_to_further_questions_alone(opened):
    edited = replace(CORPUS.splits["test"][0], tokens=("Yew", "saw", "Elm"))
    more = json.dumps(opened().line(edited) | {"label": "founded"})
    first = csv(FRAME.assign(early="founded"), "early", late="prediction")
    source = opened(first, more, fields={"id": "none", "prediction": "late"})
    assert answers_of(source, [*CORPUS.splits["test"], edited]) == [*TRUE, "founded"]


def test_a_workbook_keeps_its_first_row_and_its_empty_replies(tmp_path):
    replies = ["unsure", "", *TRUE[2:]]
    with pandas.ExcelWriter(tmp_path / "a.xlsx") as book:
        pandas.DataFrame({"About": ["Run 3"]}).to_excel(book, sheet_name="notes", index=False)
        frame = FRAME.assign(prediction=replies)[["id", "prediction"]]
        frame.to_excel(book, sheet_name="answers", index=False, header=False)
    source = AnswerFile(str(tmp_path / "a.xlsx"), SourceOptions(CORPUS))
    assert answers_of(source, CORPUS.splits["test"]) == replies


def test_the_flags_reach_the_score(tmp_path):
    CORPUS.save(tmp_path / "mine")
    found = FRAME[FRAME.prediction != "no_relation"].assign(early="founded")
    (tmp_path / "a.csv").write_text(csv(found, "id", "early", late="prediction"))
    flags = ("--fields", "prediction=late", "--unlisted", "negative", "--analyses", "intervals")
    relex("probe", f"answers:{tmp_path}/a.csv", "--data", tmp_path / "mine", "-o", tmp_path / "out", *flags)  # fmt: skip
    hits, gold = sum(found.gold == found.prediction), sum(FRAME.gold != "no_relation")
    f1 = values(probing.Results.load(tmp_path / "out"))["a", "relation", "f1"]
    assert f1 == pytest.approx(200 * hits / (gold + len(found)))


def test_an_unanswered_question_is_not_called_a_failure():
    (waiting,) = Failures(["unsure"] * 2 + [NO_ANSWER] * 50, 100).notes("the edit")
    assert waiting.text.startswith("the edit waits for answers: 50 of 100 questions")
    (failed,) = Failures(["unsure"] * 20 + [NO_ANSWER] * 50, 100).notes("the edit")
    assert "not judged, since 20 of 50 answers are not labels ('unsure'); 50 of 100" in failed.text


ID_KINDS = {
    "words": lambda g: PLAIN_IDS,
    "from 0": lambda g: range(SIZE),
    "from 1": lambda g: range(1, SIZE + 1),
    "shuffled": lambda g: g.sample(range(SIZE), SIZE),
    "sparse": lambda g: g.sample(range(3 * SIZE), SIZE),
}


def random_file(g, frame, is_changed):
    """Return a file's text, and the flags that say truly how to read it, or None if none can."""
    key = g.choice(["ids", "counted", "old row numbers", None])
    evidence = g.sample(["gold", "text", "pair"], g.choice([0, 0, 1, 2]))
    # Nothing could reveal that a file of bare labels was reordered.
    may_move = key == "ids" or evidence or (key == "old row numbers" and not is_changed)
    is_moved = may_move and g.random() < 0.6
    if is_moved:
        by_id = frame.id.map(lambda name: int(name.strip("r"))).argsort()
        frame = frame.iloc[g.choice([by_id, g.sample(range(SIZE), SIZE)])]
    keys = {"ids": frame.id, "counted": range(first := g.choice([0, 1]), SIZE + first)}
    frame = frame.assign(key=keys.get(key, frame.row + first))
    names = {
        "key": g.choice(["id", "idx", "guid"]),
        "gold": g.choice(["gold", "label", "y_true"]),
        "prediction": g.choice(["prediction", "label_pred", "bert", "output"]),
    }
    columns = ["prediction", *evidence, *["score"] * g.choice([0, 1])]
    columns = ["key"] * bool(key) + g.sample(columns, len(columns))
    frame = frame[columns].rename(columns=names)
    form = g.choice(["jsonl", "header", "bare"])
    if form == "jsonl":
        text = frame.to_json(orient="records", lines=True)
    else:
        text = frame.to_csv(index=False, header=form == "header", sep=g.choice(",;\t|"))
    if form == "bare":
        names = {column: str(number) for number, column in enumerate(columns, start=1)}
    fields = {"prediction": names["prediction"]}
    if key == "ids":
        return text, fields | {"id": names["key"]}
    return text, None if is_moved or is_changed else fields | {"id": "none"}


def test_any_layout_gives_the_true_answers_or_names_the_flag(read):
    unaided = 0
    for seed in range(200):
        g = random.Random(seed)
        corpus = corpus_of(ID_KINDS[g.choice(list(ID_KINDS))](g), seed)
        frame = frame_of(corpus, seed)
        test, true = corpus.splits["test"], list(frame.prediction)
        if is_changed := g.random() < 0.25:
            row = g.randrange(SIZE)
            del test[row], true[row]
            corpus.info.origin["skipped"] = [f"test.csv: row {row + 2}: it has no label."]
        text, fields = random_file(g, frame, is_changed)
        try:
            assert read(text, corpus=corpus) == true, (seed, text)
            unaided += 1
        except RelexError as error:
            assert "--fields" in str(error), (seed, text)
        if fields:
            assert read(text, corpus=corpus, fields=fields) == true, (seed, text)
    assert unaided > 140
