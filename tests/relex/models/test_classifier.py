import json
import re
import shutil
from dataclasses import replace

import pytest
import torch
from sklearn.metrics import accuracy_score, f1_score

import relex
from relex.corpus import Corpus
from relex.corpus.formats.tacred import to_record
from relex.data.batches import Batches
from relex.errors import RelexError
from relex.models.trainer import RelationCallback
from tests.helpers import allennlp, train, write_config, write_lines

TEXT = "<e1>Ada Corvane</e1> founded <e2>Arvex</e2>."


def evaluate(run, path, capsys):
    capsys.readouterr()
    allennlp("evaluate", run / "model.tar.gz", path)
    return json.loads(capsys.readouterr().out)


def test_evaluate_equals_scikit_learn_and_an_unseen_label_is_a_miss(
    cnn_run, corpus, tmp_path, capsys
):
    test = [
        replace(e, label="unseen") if i % 5 == 0 else e for i, e in enumerate(corpus.splits["test"])
    ]
    records = json.loads(json.dumps(list(map(to_record, test))))
    predicted = [each["label"] for each in relex.load(cnn_run).predict_batch_json(records)]
    gold = [each.label for each in test]
    expected = f1_score(
        gold, predicted, labels=list({*gold, *predicted} - {"no_relation"}), average="micro"
    )
    assert expected > 0.2
    found = evaluate(cnn_run, write_lines(tmp_path / "a.jsonl", records), capsys)
    assert found["f1"] == pytest.approx(100 * expected)
    assert found["accuracy"] == pytest.approx(100 * accuracy_score(gold, predicted))


def test_the_archive_holds_the_best_dev_epoch(cnn_run, capsys):
    epochs = [json.loads(path.read_text()) for path in cnn_run.glob("metrics_epoch_*.json")]
    best = max(each["validation_f1"] for each in epochs)
    assert evaluate(cnn_run, "data/tiny/dev.json", capsys)["f1"] == best


def test_the_vocabulary_is_train_plus_frozen_extra_words(cnn_run, corpus):
    model = relex.load(cnn_run)._model
    words = model.vocab.get_token_to_index_vocabulary()
    train_words = {word.lower() for each in corpus.splits["train"] for word in each.words}
    assert words.keys() == train_words | {"zebra", "@@PADDING@@", "@@UNKNOWN@@"}
    rows = dict(
        line.split(" ", 1) for line in (cnn_run.parents[1] / "glove.txt").read_text().split("\n")
    )
    embed = model.embedder.token_embedder_words

    def is_as_in_the_file(word):
        row = torch.tensor(list(map(float, rows[word].split())))
        return torch.allclose(embed(torch.tensor([[words[word]]]))[0, 0], row)

    assert (is_as_in_the_file("zebra"), is_as_in_the_file("founded")) == (True, False)


@pytest.mark.parametrize(
    ("embedding", "encoder"), [("glove()", "cnn(4)"), ("markers('bert')", "markers()")]
)
def test_the_archive_rebuilds_the_model_before_training(
    embedding, encoder, pretrained, tmp_path, monkeypatch
):
    before, on_start = {}, RelationCallback.on_start

    def remember(self, trainer, **options):
        before.update({key: value.clone() for key, value in trainer.model.state_dict().items()})
        on_start(self, trainer, **options)

    monkeypatch.setattr(RelationCallback, "on_start", remember)
    model = relex.load(train(tmp_path, embedding, encoder))._model
    assert not torch.equal(model.output.weight, before["output.weight"])
    model.reset_to_initial()
    torch.testing.assert_close(dict(model.state_dict()), before, rtol=0, atol=0)


def test_initial_values_do_not_depend_on_the_order_of_the_parts(tmp_path):
    """An override appends its embedder, and the archive's config has it in sorted order."""
    config = write_config(
        tmp_path / "still.jsonnet", "learned(8)", "boe()", settings="epochs: 1, optimizer: {type: 'sgd', lr: 0}"
    )  # fmt: skip
    tags = {
        "dataset_reader.token_indexers.pos": {"type": "single_id", "namespace": "pos", "feature_name": "tag_"},
        "model.embedder.token_embedders.pos": {"type": "embedding", "vocab_namespace": "pos", "embedding_dim": 4},
    }  # fmt: skip
    allennlp("train", config, "-s", tmp_path / "run", "--overrides", json.dumps(tags))
    model = relex.load(tmp_path / "run")._model
    unmoved = {key: value.clone() for key, value in model.state_dict().items()}
    model.reset_to_initial()
    torch.testing.assert_close(dict(model.state_dict()), unmoved, rtol=0, atol=0)


def test_a_marker_model_is_batched_by_pieces(pretrained, corpus, tmp_path):
    predictor = relex.load(train(tmp_path, "markers('bert')", "markers()"))
    reader = predictor._dataset_reader
    instances = list(map(reader.text_to_instance, corpus.splits["dev"]))
    for instance in instances:
        reader.apply_token_indexers(instance)
    batches = Batches(instances, 8)
    batches.index_with(predictor._model.vocab)
    pieces = torch.cat([batch["tokens"]["pieces"]["piece_mask"].sum(dim=1) for batch in batches])
    words = torch.cat([batch["length"] for batch in batches])
    assert (pieces.diff() >= 0).all()
    assert (words.diff() < 0).any()


def test_text_and_tokens_give_one_prediction_and_no_score(cnn_run):
    predictor = relex.load(cnn_run)
    found = predictor.predict(TEXT)
    tokens = ["Ada", "Corvane", "founded", "Arvex", "."]
    assert found == predictor.predict(tokens=tokens, head=(0, 2), tail=(3, 4), label="anything")
    assert found.keys() == {"label", "probabilities"}
    assert sum(found["probabilities"].values()) == pytest.approx(1)
    assert found["label"] == max(found["probabilities"], key=found["probabilities"].get)


def test_a_model_that_needs_trees_or_types_says_so_or_annotates(tmp_path, spacy_model):
    run = train(tmp_path, encoder="gcn(hidden=4)", extra="masking='type'")
    types = {"head_type": "PERSON", "tail_type": "ORGANIZATION"}
    with pytest.raises(RelexError, match=r"needs dependency trees.*annotate"):
        relex.load(run).predict(TEXT, **types)
    predictor = relex.load(run, annotate=spacy_model)
    with pytest.raises(RelexError, match="head_type and tail_type"):
        predictor.predict(TEXT)
    assert "label" in predictor.predict(TEXT, **types)


def test_a_bad_record_to_predict_is_named_and_nothing_is_written(cnn_run, tmp_path):
    records = write_lines(tmp_path / "in.jsonl", [{"text": TEXT}, {"text": "no tags"}])
    with pytest.raises(SystemExit, match=r"in.jsonl: record 2 \(line 2\): the text lacks"):
        allennlp("predict", cnn_run / "model.tar.gz", records, "--output-file", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [records]


def test_score_and_negative_label_come_from_the_corpus(corpus, tmp_path):
    Corpus(replace(corpus.info, score="macro", negative_label="owns"), corpus.splits).save(
        tmp_path / "c"
    )
    facts = relex.load(train(tmp_path, corpus=tmp_path / "c"))._model.vocab.corpus
    assert (facts.score, facts.negative_label, len(facts.hash)) == ("macro", "owns", 64)


@pytest.mark.parametrize(
    ("dev", "message"),
    [
        (None, "dev.json does not exist.*relex prepare"),
        ("", "dev.json: the file holds no examples"),
        ("[]", "dev.json: the file holds no examples"),
        ('[{"token": ', "dev.json: broken JSON"),
        ('{"id": "z", "token": ["a"], "subj_start": 0, "subj_end": 0, "obj_start": 4, "obj_end": 4}', "id 'z'.*out of range"),
    ],
)  # fmt: skip
def test_bad_data_is_one_message_and_leaves_no_run(tmp_path, dev, message):
    shutil.copytree("data/tiny", tmp_path / "c")
    (tmp_path / "c/dev.json").unlink()
    if dev is not None:
        (tmp_path / "c/dev.json").write_text(dev)
    with pytest.raises(SystemExit, match=message):
        train(tmp_path, corpus=tmp_path / "c")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("encoder", "settings", "message"),
    [
        ("cnn(", "", "STATIC ERROR"),
        ("cnn()", "epoch: 3", "unknown settings"),
        ("cnn(filters='many')", "", "Expected num_filters to be a int"),
        ("seq2vec({type: 'nothing'})", "", "nothing not in acceptable choices"),
    ],
)
def test_a_bad_config_is_one_message(tmp_path, encoder, settings, message):
    config = write_config(tmp_path / "c.jsonnet", "learned()", encoder, settings=settings)
    with pytest.raises(SystemExit, match=message):
        allennlp("train", config, "-s", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_interrupted_run_does_not_pass_for_finished(tmp_path, monkeypatch):
    def interrupt(self, trainer, epoch, **_):
        if epoch:
            raise KeyboardInterrupt

    monkeypatch.setattr(RelationCallback, "on_epoch", interrupt)
    with pytest.raises(SystemExit, match="130"):
        train(tmp_path, settings="epochs: 3")
    with pytest.raises(RelexError, match="--recover"):
        relex.load(tmp_path / "run")
    assert "label" in relex.load(tmp_path / "run/interrupted.tar.gz").predict(TEXT)


def test_typed_markers_and_masks_need_types_that_they_know(pretrained, tmp_path, caplog):
    marked = relex.load(train(tmp_path / "a", "markers('bert')", "markers()"))
    masked = relex.load(train(tmp_path / "b", extra="masking='type+role'"))
    with pytest.raises(RelexError, match="markers are typed"):
        marked.predict(TEXT)
    for predictor, unseen in ((marked, "PER"), (masked, "HUMAN")):
        caplog.clear()
        predictor.predict(TEXT, head_type=unseen, tail_type="ORGANIZATION")
        assert [each.split(" was")[0] for each in caplog.messages] == [
            f"No head of type {unseen!r}"
        ]


def test_evaluates_predictions_carry_ids_and_gold_labels(cnn_run, corpus, tmp_path):
    output = tmp_path / "out"
    allennlp(
        "evaluate",
        cnn_run / "model.tar.gz",
        "data/tiny/dev.json",
        "--predictions-output-file",
        output,
    )
    batch = json.loads(output.read_text())
    assert dict(zip(batch["id"], batch["gold"], strict=True)) == {
        e.id: e.label for e in corpus.splits["dev"]
    }


def test_saving_a_vocabulary_keeps_other_files(cnn_run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        relex.load(cnn_run)._model.vocab.save_to_files(str(tmp_path))
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_predict_takes_a_record_or_a_list_of_them(cnn_run, corpus):
    predictor, records = relex.load(cnn_run), list(map(to_record, corpus.splits["train"][:70]))
    singly = [predictor.predict(each) for each in [*records, TEXT]]
    assert singly[-1] == predictor.predict({"text": TEXT})
    for together, alone in zip(predictor.predict([*records, TEXT]), singly, strict=True):
        assert together.pop("probabilities") == pytest.approx(alone.pop("probabilities"), abs=1e-5)
        assert together == alone
    assert predictor.predict([]) == []
    with pytest.raises(RelexError, match=r"record 1 .*lacks"):
        predictor.predict([TEXT, "no tags"])


def test_bfloat16_is_used_only_when_asked_for_and_present(pretrained, tmp_path, monkeypatch):
    def chances(run):
        record = {"text": "<e1>Ann</e1> met <e2>Bo</e2>.", "head_type": "PERSON"}
        found = relex.load(run).predict(record | {"tail_type": "PERSON"})["probabilities"]
        return [found[label] for label in sorted(found)]

    monkeypatch.setattr("relex.devices.has_bfloat16", lambda device: True)
    run = train(tmp_path, "markers('bert', bfloat16=true)", "markers()")
    rough = chances(run)
    assert {each.dtype for each in relex.load(run)._model.parameters()} == {torch.float32}
    monkeypatch.setattr("relex.devices.has_bfloat16", lambda device: False)
    exact = chances(run)
    assert rough != exact
    assert rough == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize(("patience", "ending"), [(1, " It may stop earlier."), (10, "")])
def test_training_says_once_how_long_it_will_take(patience, ending, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("relex.models.trainer._SECONDS_BEFORE_A_FORECAST", 0)
    monkeypatch.setattr("relex.models.trainer._BATCHES_BEFORE_A_FORECAST", 1)
    train(tmp_path, settings=f"epochs: 3, patience: {patience}")
    (line,) = [each for each in capsys.readouterr().out.splitlines() if "will take" in each]
    assert re.fullmatch(
        rf"Training will take about \d+ min more, and the scoring on dev.{ending}", line
    )
