"""What the releases stored still opens, and programs written against them still run.

`format_1/stored` is what 0c66150 wrote for 50 generated examples. Its archive has two word
embedders, of which the second took the first one's width.
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import probing
from probing.study import launch
from tests.format_1.weights import pack
from tests.helpers import ROOT, SHARED, allennlp, read_rows, values


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/format_1/stored", tmp_path / "stored"))
    for run in ("run", "study/jobs/cnn/seed-1/run"):
        pack(Path("archive"), Path(run, "model.tar.gz"))


@pytest.fixture(params=["0c66150", "dd5457a", "4215ee9"])
def shared(request, tmp_path, monkeypatch):
    with tarfile.open(SHARED / f"released/{request.param}.tar.gz") as tar:
        tar.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / request.param)
    return request.param


def check_predictions(run, sentences, expected, tolerance=1e-5):
    allennlp("predict", f"{run}/model.tar.gz", sentences, "--output-file", "now.jsonl", "--silent")
    now, then = (Path(name).read_text().splitlines() for name in ("now.jsonl", expected))
    for ours, theirs in zip(map(json.loads, now), map(json.loads, then), strict=True):
        assert ours.pop("probabilities") == pytest.approx(
            theirs.pop("probabilities"), abs=tolerance
        )
        assert ours == theirs


def is_kept(old, new):
    if isinstance(old, dict):
        return all(is_kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_kept, old, new))
    return old == new


def check_results(folder):
    """Every row and verdict is kept, through saving in today's format too."""
    stored = json.loads(Path(folder, "results.json").read_text())
    page = probing.report.write_report(folder).read_text()
    probing.Results.load(folder).save("saved")
    saved = json.loads(Path("saved/results.json").read_text())
    assert Path("saved/results.csv").read_bytes() == Path(folder, "results.csv").read_bytes()
    for key in ("rows", "probes", "verdicts", "tasks", "sources", "corpus", "settings"):
        assert is_kept(stored[key], saved[key]), key
    assert Path("saved/report.html").read_text() == page
    assert "F1 by distance" in page and "Compression" in page
    assert "relation F1" in str(probing.Results.load(folder))


def mended_mean_loss(rows, old, new):
    """4215ee9 left the seeds that lost nothing out of a mean, so its losses added up to 180."""
    of_seeds = [row for row in rows if row["seed"] and row["source"] == old["source"]]
    losses = [float(row["value"]) for row in of_seeds if row["metric"] == old["metric"]]
    seeds = len({row["seed"] for row in of_seeds})
    if len(losses) == seeds:
        return {}
    assert float(new["low"]) == 0 and max(losses) <= float(new["high"]) <= 100
    return {"value": sum(losses) / seeds, "low": new["low"], "high": new["high"]}


def check_study_is_finished(monkeypatch, folder, *arguments):
    monkeypatch.setattr(launch, "run_job", lambda *_: pytest.fail("a finished job ran"))
    before = read_rows(Path(folder, "results.csv"))
    if not Path(folder, "results.json").exists():
        Path(folder, "results.csv").unlink()
    allennlp("study", *arguments, "--threads", 1, "-o", folder)
    known = {row["metric"] for row in before}
    now = [
        row
        for row in read_rows(Path(folder, "results.csv"))
        if row["metric"] in known or row["metric"] not in ("dev_f1", "ensemble_f1", "ensemble_gain")
    ]
    for old, new in zip(before, now, strict=True):
        if old["metric"].startswith("f1_lost/") and not old["seed"]:
            old = old | mended_mean_loss(before, old, new)
        numbers = {name: old[name] for name in ("value", "low", "high")}
        for name, number in numbers.items():
            assert float(new[name] or 0) == pytest.approx(float(number or 0))
        assert new | numbers == old


def test_own_files_open(own, monkeypatch):
    check_predictions("run", "data/few/dev.json", "predicted.jsonl")
    check_results("probe")
    check_study_is_finished(monkeypatch, "study", "cnn.json", "--tasks", "ArgOrd")


def test_a_new_model_joins_released_results(own):
    results = probing.run(["results:probe", "again=run"], "data/few")
    differences = [row for row in results.rows if row.versus == "run"]
    assert [(row.task, row.value, row.low + row.high) for row in differences] == [
        (task, 0, 0) for task in ("ArgOrd", "PosHeadL", "relation")
    ]


@pytest.mark.shared("released")
@pytest.mark.draws
def test_shared_files_open(shared, monkeypatch):
    check_predictions("runs/masked", "sentences.jsonl", "predicted_masked.jsonl")
    check_results("probes/both")
    check_study_is_finished(monkeypatch, "studies/cnn", "configs/cnn.jsonnet", "--seeds", 2)


@pytest.mark.shared("released")
@pytest.mark.parametrize("shared", ["4215ee9"], indirect=True)
@pytest.mark.parametrize("name", ["packed", "blinded"])
def test_the_shared_archives_with_thresholds_predict_what_they_did(shared, name):
    check_predictions(f"runs/{name}", "sentences.jsonl", f"predicted_{name}.jsonl")


@pytest.mark.shared("released")
@pytest.mark.hub
def test_the_shared_frozen_archive_predicts_what_it_did(shared):
    check_predictions("runs/frozen", "sentences.jsonl", "predicted_frozen.jsonl", 2e-3)


@pytest.mark.shared("released")
def test_the_shared_programs_run(shared):
    for path in (SHARED / "released/program.py", *SHARED.glob(f"released/program_{shared}.py")):
        shutil.copy(path, path.name)
        printed = subprocess.check_output([sys.executable, path.name], text=True)
        assert printed.splitlines()[-1] == "the program ran"


@pytest.mark.shared("released")
def test_a_new_model_joins_shared_results_in_their_own_folder(shared):
    before = probing.Results.load("probes/both")
    options = {"analyses": "edits", "edits": "Names", "output": "probes/both"}
    probing.run(["results:probes/both", "again=runs/masked"], "data/small", **options)
    after = probing.Results.load("probes/both")
    # A difference between two models is computed again, with today's interval.
    assert all(row.versus for row in before.rows if row not in after.rows)
    assert values(after).items() >= values(before).items()
    assert {key: len(table) for key, table in before.tables.items()}.items() <= {
        key: len(table) for key, table in after.tables.items()
    }.items()
    assert values(after)["again", "relation", "f1"] == values(before)["masked", "relation", "f1"]
