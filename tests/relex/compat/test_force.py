import json
import shutil

import pytest

from tests.helpers import allennlp, write_config


@pytest.fixture
def run(cnn_run, tmp_path):
    return shutil.copytree(cnn_run, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def force(folder, config, *more):
    allennlp("train", config, "-s", folder, "--force", *more)


@pytest.mark.parametrize(
    ("encoder", "data", "message"),
    [
        ("cnn(", "data/tiny", "STATIC ERROR"),
        ("seq2vec({type: 'nothing'})", "data/tiny", "nothing not in acceptable choices"),
        ("boe()", "data/absent", "does not exist"),
    ],
)
def test_a_run_outlasts_a_config_that_does_not_build(run, tmp_path, encoder, data, message):
    before = contents(run)
    with pytest.raises(SystemExit, match=message):
        force(run, write_config(tmp_path / "c.jsonnet", "learned(4)", encoder, corpus=data))
    assert contents(run) == before


def test_only_a_run_is_replaced(run, tmp_path):
    corpus = shutil.copytree("data/tiny", tmp_path / "corpus")
    config = write_config(tmp_path / "c.jsonnet", "learned(4)", "boe()", corpus=corpus)
    before = contents(tmp_path)
    with pytest.raises(SystemExit, match="which this training reads"):
        force(corpus, config)
    with pytest.raises(SystemExit, match="which this training reads"):
        force(run, run / "config.json")
    force(run, config, "--dry-run")
    assert contents(tmp_path) == before

    (run / "vocabulary/notes.md").write_text("mine")
    with pytest.raises(SystemExit, match=r"notes\.md, which no training wrote"):
        force(run, config)
    (run / "vocabulary/notes.md").unlink()
    force(run, config)
    assert json.loads((run / "config.json").read_text())["model"]["encoder"]["type"] == "relex_boe"


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_an_output_file_may_not_be_an_input(run, tmp_path, command):
    data = shutil.copy("data/tiny/dev.json", tmp_path / "in.json")
    before = contents(tmp_path)
    for output in (data, run / "model.tar.gz"):
        with pytest.raises(SystemExit, match="is an input"):
            allennlp(command, run / "model.tar.gz", data, "--output-file", output)
    assert contents(tmp_path) == before
