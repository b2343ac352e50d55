"""Ordinary AllenNLP, on relex models."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from allennlp.common import Params

import relex
from relex.corpus import Corpus
from relex.corpus.prepared import corpus_hash
from tests.helpers import allennlp, train, write_config
from tests.helpers import relex as relex_command

TEXT = "<e1>Ada Corvane</e1> founded <e2>quagga</e2>."
TYPES = {"head_type": "PERSON", "tail_type": "ANIMAL"}


@pytest.fixture(scope="module")
def other(corpus, tmp_path_factory):
    """A corpus with a new word, a new type and a new label."""
    folder = tmp_path_factory.mktemp("other") / "data"

    def changed(e):
        label = "feeds" if len(e.tokens) % 2 else e.label
        return replace(e, tokens=("quagga", *e.tokens[1:]), tail_type="ANIMAL", label=label)

    splits = {s: [*part, *map(changed, part[:20])] for s, part in corpus.splits.items()}
    Corpus(replace(corpus.info, name="other", generated=False), splits).save(folder)
    return folder


def train_with(folder, corpus, embedding="learned(6)", encoder="boe()", extra="", **changes):
    path = write_config(folder / "c.jsonnet", embedding, encoder, extra, corpus=corpus)
    config = Params.from_file(path).as_dict(quiet=True) | changes
    (folder / "c.json").write_text(json.dumps({k: v for k, v in config.items() if v is not None}))
    allennlp("train", folder / "c.json", "-s", folder / "new")
    return relex.load(folder / "new")


def evaluate(capsys, run, data, *more):
    capsys.readouterr()
    allennlp("evaluate", run / "model.tar.gz", data, *more)
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("kind", "place", "knows_new"),
    [("from_files", "vocabulary", False), ("from_files", "model.tar.gz", False), ("extend", "vocabulary", True), (None, "", True)],
)  # fmt: skip
def test_a_new_model_takes_any_vocabulary(cnn_run, other, tmp_path, kind, place, knows_new):
    vocabulary = kind and {"type": kind, "directory": str(cnn_run / place)}
    model = train_with(tmp_path, other, vocabulary=vocabulary)._model
    words = model.vocab.get_token_to_index_vocabulary()
    assert ("quagga" in words, "feeds" in model.labels) == (knows_new, knows_new)
    assert ("zebra" in words) == bool(kind)
    assert model.embedder.get_output_dim() == 6
    assert (model.vocab.corpus.name, model.vocab.corpus.hash) == ("other", corpus_hash(other))


@pytest.mark.parametrize(
    ("embedding", "encoder", "extra"),
    [("learned(6)", "boe()", ""), ("glove()", "boe()", ""), ("markers('bert')", "markers()", ""), ("bert('bert')", "boe()", "masking='type'")],
)  # fmt: skip
def test_training_goes_on_from_an_archive(pretrained, other, tmp_path, embedding, encoder, extra):
    old = train(tmp_path, embedding, encoder, extra)
    before = relex.load(old)._model
    new = train_with(
        tmp_path, other, embedding, encoder, extra,
        model={"type": "from_archive", "archive_file": str(old / "model.tar.gz")},
        trainer={"num_epochs": 1, "optimizer": {"type": "sgd", "lr": 0}},
    )  # fmt: skip
    assert new._model.labels == [*before.labels, "feeds"]
    assert torch.equal(new._model.output.weight[:-1], before.output.weight)
    assert new._model.vocab.corpus.name == "other"
    shutil.rmtree(old)
    alone = relex.load(tmp_path / "new")
    assert alone.predict(TEXT, **TYPES) == new.predict(TEXT, **TYPES)
    for model in (before, alone._model):
        model.reset_to_initial()
    assert torch.equal(alone._model.output.weight[:-1], before.output.weight)


def test_extending_the_vocabulary_changes_only_words_that_get_vectors(
    cnn_run, other, tmp_path, capsys
):
    plain = evaluate(capsys, cnn_run, other / "test.json")
    assert evaluate(capsys, cnn_run, other / "test.json", "--extend-vocab") == pytest.approx(plain)
    (tmp_path / "more.txt").write_text("quagga" + " 9" * 12)
    relex_command("prepare", "glove", "--from", tmp_path / "more.txt", "-o", tmp_path / "more")
    mapping = json.dumps({"embedder.token_embedder_words": str(tmp_path / "more")})
    flags = ("--extend-vocab", "--embedding-sources-mapping", mapping)
    assert evaluate(capsys, cnn_run, other / "test.json", *flags)["loss"] != plain["loss"]


@pytest.mark.parametrize("first", ["learned(6)", "glove()"])
def test_each_word_embedder_has_its_own_width(tmp_path, first):
    config = write_config(tmp_path / "c.jsonnet", first, "boe()")
    second = {
        "dataset_reader.token_indexers.zother": {"type": "single_id"},
        "model.embedder.token_embedders.zother": {"type": "relex_words", "embedding_dim": 3},
    }
    allennlp("train", config, "-s", tmp_path / "run", "--overrides", json.dumps(second))
    embedder = relex.load(tmp_path / "run")._model.embedder
    assert embedder.token_embedder_zother.get_output_dim() == 3
    assert embedder.token_embedder_words.get_output_dim() == (12 if first == "glove()" else 6)


def test_two_processes_train_one_model_and_score_all_of_dev(tmp_path, capsys):
    settings = "epochs: 3, embedding_dropout: 0, optimizer: {type: 'adam', lr: 0.02}"
    config = write_config(tmp_path / "c.jsonnet", "glove()", "cnn(filters=8)", settings=settings)
    overrides = json.dumps({"distributed": {"cuda_devices": [-1, -1]}})
    command = ["train", config, "-s", tmp_path / "run", "--overrides", overrides]
    done = subprocess.run(
        [sys.executable, "-m", "allennlp", *command], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("epoch   3/3") == 1
    assert "INFO" not in done.stdout
    best = json.loads((tmp_path / "run/metrics.json").read_text())["best_validation_f1"]
    assert best > 0
    assert evaluate(capsys, tmp_path / "run", "data/tiny/dev.json")["f1"] == pytest.approx(best)
