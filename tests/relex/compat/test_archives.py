import io
import json
import shutil
import tarfile

import pytest
import torch
from allennlp.models.archival import archive_model

import relex
from relex.errors import RelexError
from tests.helpers import allennlp, write_config


@pytest.fixture
def unpacked(cnn_run, tmp_path):
    with tarfile.open(cnn_run / "model.tar.gz") as tar:
        tar.extractall(tmp_path / "model", filter="data")
    return tmp_path / "model"


def edit_model(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    config["model"] |= changes
    (folder / "config.json").write_text(json.dumps(config))


def test_a_member_cannot_leave_its_folder(tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    with tarfile.open(tmp_path / "model.tar.gz", "w:gz") as tar:
        tar.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    with pytest.raises(RelexError, match="not a sound model archive"):
        relex.load(tmp_path / "model.tar.gz")
    assert not (tmp_path / "temp/outside").exists()


def test_the_config_is_json_and_not_jsonnet(unpacked):
    config = unpacked / "config.json"
    config.write_text(f"local home = std.extVar('HOME'); {config.read_text()}")
    with pytest.raises(RelexError, match="broken JSON"):
        relex.load(unpacked)


@pytest.mark.parametrize(
    ("encoder", "key"),
    [
        ({"type": "tabnanny.NannyNag"}, "model.encoder.type would import"),
        ("tabnanny.Whitespace", "model.encoder would import"),
        (
            {"type": "bert_pooler", "transformer_kwargs": {"trust_remote_code": True}},
            "trust_remote_code",
        ),
    ],
)
def test_a_config_cannot_run_code(unpacked, encoder, key):
    edit_model(unpacked, encoder=encoder)
    with pytest.raises(RelexError, match=key):
        relex.load(unpacked)


def test_the_user_can_trust_an_archive(unpacked, monkeypatch):
    encoder = {"type": "relex.encoders.cnn.Cnn", "num_filters": 16, "widths": [2, 3, 4, 5]}
    edit_model(unpacked, encoder=encoder)
    monkeypatch.setenv("RELEX_TRUST_ARCHIVES", "1")
    assert "label" in relex.load(unpacked).predict("<e1>a</e1> <e2>b</e2>")


def test_weights_cannot_run_code(unpacked):
    torch.save({"weight": json.loads}, unpacked / "weights.th")
    with pytest.raises(RelexError, match="more than tensors"):
        relex.load(unpacked)


def test_a_failed_write_leaves_the_old_archive(cnn_run, tmp_path):
    run = shutil.copytree(cnn_run, tmp_path / "run")
    shutil.rmtree(run / "vocabulary")
    with pytest.raises(FileNotFoundError):
        archive_model(run)
    assert (run / "model.tar.gz").read_bytes() == (cnn_run / "model.tar.gz").read_bytes()


def test_an_archive_travels(cnn_run, tmp_path, monkeypatch):
    text = "<e1>Ada</e1> founded <e2>zebra</e2>."
    expected = relex.load(cnn_run).predict(text)
    shutil.copy(cnn_run / "model.tar.gz", tmp_path)
    monkeypatch.chdir(tmp_path)  # no data/glove here
    assert relex.load("model.tar.gz").predict(text) == expected


def test_weights_saved_on_a_gpu_load_on_a_cpu(unpacked, monkeypatch):
    weights = torch.load(unpacked / "weights.th")
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(weights, unpacked / "weights.th")
    assert b"cuda:0" in (unpacked / "weights.th").read_bytes()
    assert "label" in relex.load(unpacked).predict("<e1>a</e1> <e2>b</e2>")


def test_missing_or_misshapen_weights_are_refused(unpacked):
    weights = torch.load(unpacked / "weights.th")
    for changed in ({"output.bias": None}, {"output.bias": torch.ones(1)}):
        kept = {key: value for key, value in (weights | changed).items() if value is not None}
        torch.save(kept, unpacked / "weights.th")
        with pytest.raises(RelexError, match=r"do not fit.*output\.bias"):
            relex.load(unpacked)


def test_a_stock_transformer_excuses_only_its_own_constant(pretrained, tmp_path):
    config = write_config(tmp_path / "c.jsonnet", "learned(4)", "boe()")
    stock = {"type": "pretrained_transformer_mismatched", "model_name": "bert"}
    keys = ("dataset_reader.token_indexers.words", "model.embedder.token_embedders.words")
    allennlp("train", config, "-s", tmp_path / "run", "-o", json.dumps(dict.fromkeys(keys, stock)))
    with tarfile.open(tmp_path / "run/model.tar.gz") as tar:
        tar.extractall(tmp_path / "model", filter="data")
    weights = torch.load(tmp_path / "model/weights.th")
    inside = next(key for key in weights if key.endswith("embeddings.word_embeddings.weight"))
    weights[inside.replace("word_embeddings.weight", "position_ids")] = torch.arange(128)[None]
    torch.save(weights, tmp_path / "model/weights.th")
    assert "label" in relex.load(tmp_path / "model").predict("<e1>a</e1> <e2>b</e2>")
    for lacking in ("output.weight", inside):
        torch.save(
            {k: v for k, v in weights.items() if k != lacking}, tmp_path / "model/weights.th"
        )
        with pytest.raises(RelexError, match=lacking):
            relex.load(tmp_path / "model")
