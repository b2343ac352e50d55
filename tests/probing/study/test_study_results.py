import gzip
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import probing
from probing.results.intervals import Estimate
from probing.study.job_results import Finished
from probing.study.plan import parse_grid, variant_name
from relex.corpus import Corpus, sample
from relex.errors import RelexError
from tests.helpers import QUICK, ROOT, allennlp, read_results, values, write_config

OPTIONS = ("--tasks", "ArgOrd", "--analyses", "intervals")

pytestmark = pytest.mark.usefixtures("jobs_in_this_process")


def config(folder, name, encoder="cnn(filters=8)", **options):
    return write_config(
        folder / f"{name}.jsonnet", "learned(8)", encoder, settings=QUICK, **options
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two commands into one folder."""
    folder = tmp_path_factory.mktemp("study")
    allennlp("study", config(folder, "cnn"), *OPTIONS, "-o", folder / "out")
    flags = ("-o", folder / "out", "--export", folder / "exported")
    allennlp("study", config(folder, "boe", "boe()"), *OPTIONS, *flags)
    return folder


@pytest.fixture(scope="module")
def other_corpus(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora") / "elsewhere"
    splits = corpus.splits | {"test": sample.generate(40, seed=9)}
    Corpus(replace(corpus.info, name="elsewhere"), splits).save(folder)
    return folder


def test_results_cover_earlier_commands_with_dev_and_paired_differences(study):
    results = probing.Results.load(study / "out")
    assert sorted(results.models) == ["boe", "cnn"]
    trained = json.loads((study / "out/jobs/cnn/seed-1/run/metrics.json").read_text())
    assert values(results)["cnn", "relation", "dev_f1"] == trained["best_validation_f1"]
    assert "dev F1" in (study / "out/table.md").read_text()

    merged = probing.merge([study / f"out/jobs/{name}/seed-1/probe" for name in results.models])
    ours, theirs = (
        np.array(
            [(r.value, r.low, r.high) for r in each.headline_rows() if "difference" in r.metric]
        )
        for each in (results, merged)
    )
    assert ours.shape == (2, 3)
    assert ours == pytest.approx(theirs, abs=0.002)


def test_exports_hold_no_text_and_merge_to_the_same_results(study, corpus, tmp_path):
    stored = b"".join(gzip.decompress(f.read_bytes()) for f in (study / "exported").iterdir())
    names = {e.words[e.head[0]] for e in corpus.splits["test"] if len(e.words[e.head[0]]) > 6}
    assert names and not [name for name in names if f'"{name}"'.encode() in stored]
    for file in sorted((study / "exported").iterdir()):
        allennlp("study", "--merge", file, "-o", tmp_path / "out")
    found, expected = (values(probing.Results.load(f / "out")) for f in (tmp_path, study))
    assert {k: abs(v) for k, v in found.items() if "diff" not in k[2]} == {
        k: abs(v) for k, v in expected.items() if "diff" not in k[2]
    }
    assert sorted(abs(v) for k, v in found.items() if "diff" in k[2]) == sorted(
        abs(v) for k, v in expected.items() if "diff" in k[2]
    )


@pytest.mark.parametrize(("first", "second"), [("cnn", "boe"), ("boe", "cnn")])
def test_the_first_job_merged_stays_what_others_are_set_against(
    study, first, second, tmp_path, capsys
):
    exports = [study / f"exported/{name}.seed-1.job.json.gz" for name in (first, second)]
    allennlp("study", "--merge", *exports, "--verbose", "-o", tmp_path)
    assert f"Against {first}, that is" in capsys.readouterr().out
    allennlp("study", "-o", tmp_path)
    assert probing.Results.load(tmp_path).models == [first, second]


def test_a_paper_is_told_the_seeds_and_a_rerun_what_it_replaces(study, tmp_path, caplog):
    shutil.copytree(study / "out", tmp_path / "out")
    command = ("study", study / "cnn.jsonnet", "-o", tmp_path / "out")
    allennlp(*command, *OPTIONS, "--seeds", 2)
    for name in ("scores", "methods"):
        text = (tmp_path / f"out/latex/{name}.tex").read_text()
        assert "means over seeds (2 for cnn, 1 for boe)" in text
        assert "paired" in text
    allennlp(*command, "--tasks", "none", "--dry-run")
    assert "new results replace those of cnn seed 1" in caplog.text


def test_a_config_outside_configs_is_told_how_to_import(tmp_path):
    (tmp_path / "mine.jsonnet").write_text("import 'lib/relex.libsonnet'")
    with pytest.raises(SystemExit, match="Move the config into configs/"):
        allennlp("study", tmp_path / "mine.jsonnet", "-o", tmp_path / "out")


@pytest.mark.parametrize(
    "content", [b"text", gzip.compress(b"[]", mtime=0), gzip.compress(b'{"a": 1}', mtime=0)]
)
def test_a_file_that_is_no_export_is_named(content, tmp_path):
    (tmp_path / "x.job.json.gz").write_bytes(content)
    with pytest.raises(SystemExit, match=r"x.job.json.gz: this is not a job"):
        allennlp("study", "--merge", tmp_path, "-o", tmp_path / "out")


def test_seeds_of_another_version_of_a_config_are_not_averaged(study, tmp_path):
    out = shutil.copytree(study / "out", tmp_path / "out")
    allennlp("study", study / "cnn.jsonnet", "--seeds", 2, *OPTIONS, "-o", out)
    assert read_results(out)["sources"]["cnn"]["seeds"] == [1, 2]
    shorter = ("--overrides", '{"trainer.num_epochs": 1}')
    allennlp("study", study / "cnn.jsonnet", *shorter, *OPTIONS, "-o", out)
    assert read_results(out)["sources"]["cnn"]["seeds"] == [1]
    assert "Left out cnn seed 2" in read_results(out)["notes"][0]


def test_a_sweep_tests_only_the_best_on_dev(tmp_path):
    def sweep(rates):
        grid = ("--sweep", f"trainer.optimizer.lr={rates}")
        allennlp("study", config(tmp_path, "cnn"), *grid, *OPTIONS, "-o", tmp_path / "out")
        return read_results(tmp_path / "out")

    assert "cnn@lr=1e-06" in sweep("1e-6")["sources"]
    results, jobs = sweep("1e-6,1e-5,0.05"), tmp_path / "out/jobs"
    devs = {
        path.parts[-4]: json.loads(path.read_text())["best_validation_f1"]
        for path in jobs.glob("*/seed-1/run/metrics.json")
    }
    assert max(devs, key=devs.get) == "cnn@lr=0.05"
    assert [name for name in results["sources"] if "cnn" in name] == ["cnn@lr=0.05"]
    assert sorted(trial["dev_f1"] for trial in results["trials"]) == sorted(devs.values())
    assert not (jobs / "cnn@lr=1e-05/seed-1/probe").exists()


def test_a_grid_takes_values_as_people_type_them():
    grid = parse_grid(["a.lr = .1, 1e-3", "b.widths=[2,3],[4]", "c.kind=tanh,True"])
    assert len(grid) == 8
    assert grid[-1] == {"a.lr": 0.001, "b.widths": [4], "c.kind": True}
    assert variant_name("m", {"a.lr": 1, "b.lr": "x/y"}) == "m@a.lr=1,b.lr=x_y"
    with pytest.raises(RelexError, match="KEY=A,B"):
        parse_grid(["lr"])


@pytest.mark.parametrize(
    ("axis", "message"),
    [("trainer.optimiser.lr=1,2", "no such part"), ("random_seed=1,2", "lucky")],
)
def test_a_wrong_sweep_is_refused_before_training(axis, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        allennlp("study", config(tmp_path, "cnn"), "--sweep", axis, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_several_corpora_give_a_train_by_test_table(study, other_corpus, tmp_path, capsys):
    out = shutil.copytree(study / "out", tmp_path / "out")
    archive = out / "jobs/cnn/seed-1/run/model.tar.gz"
    trained_at = archive.stat().st_mtime_ns
    configs = study / "cnn.jsonnet", config(tmp_path, "far", corpus=other_corpus)
    allennlp("study", *configs, "--test-data", other_corpus, "data/tiny", *OPTIONS, "-o", out)
    assert "Trained on" in capsys.readouterr().out
    assert archive.stat().st_mtime_ns == trained_at
    cells = {
        (c["source"], c["trained_on"], c["tested_on"]): c for c in read_results(out)["transfer"]
    }
    assert sorted(cells) == [
        ("boe", "tiny", "tiny"),
        *(("cnn", "tiny", each) for each in ("elsewhere", "tiny")),
        *(("far", "elsewhere", each) for each in ("elsewhere", "tiny")),
    ]
    direct = values(probing.run({"cnn": archive}, other_corpus, tasks="none", analyses="none"))
    assert cells["cnn", "tiny", "elsewhere"]["f1"] == pytest.approx(direct["cnn", "relation", "f1"])
    assert sorted(probing.Results.load(out / "corpora/elsewhere").models) == ["cnn", "far"]
    for folder, other in ((out, out / "corpora/elsewhere"), (out / "corpora/elsewhere", out)):
        page = (folder / "report.html").read_text()
        (address,) = re.findall(r'href="([^"]*report.html)"', page)
        assert (folder / address).samefile(other / "report.html")
        # On the other corpus only one model has a score on dev.
        assert ("the best of these models" in page) == (folder == out)
    with pytest.raises(SystemExit, match="holds cnn on another corpus"):
        allennlp("study", config(tmp_path, "cnn", corpus=other_corpus), "-o", out)


def test_with_no_test_noise_a_difference_of_seeds_is_welchs():
    ours, theirs = np.array([80.0, 82, 83]), np.array([78.0, 79, 75, 80])
    found = Estimate.between_seeds(*(each[:, None].repeat(9, 1) for each in (ours, theirs)), 10)
    welch = stats.ttest_ind(ours, theirs, equal_var=False)
    assert (found.low, found.high, found.p) == pytest.approx(
        (*welch.confidence_interval(), welch.pvalue)
    )


def test_two_different_jobs_of_one_name_and_seed_are_never_merged_silently(study, tmp_path, capsys):
    export = study / "exported/cnn.seed-1.job.json.gz"
    Finished.read(export).model_copy(update={"dev_f1": 1.0}).export(tmp_path / "other")
    with pytest.raises(SystemExit, match="two of the exports are cnn seed 1, and they differ"):
        allennlp("study", "--merge", export, tmp_path / "other", "-o", tmp_path / "out")
    for _ in range(2):
        allennlp("study", "--merge", export, export, "-o", tmp_path / "out")
    with pytest.raises(SystemExit, match="already holds another export of cnn seed 1"):
        allennlp("study", "--merge", tmp_path / "other", "-o", tmp_path / "out")
    allennlp("study", "--merge", tmp_path / "other", "-o", tmp_path / "out", "--force")
    assert values(probing.Results.load(tmp_path / "out"))["cnn", "relation", "dev_f1"] == 1
    own = shutil.copytree(study / "out", tmp_path / "own")
    allennlp("study", "--merge", tmp_path / "other", "-o", own)
    assert "Left out the export of cnn seed 1" in capsys.readouterr().out


def test_a_study_gates_merged_jobs_over_their_seeds(tmp_path, capsys):
    def gate(*names):
        jobs = ROOT / "docs/jobs/remedies"
        files = [file for name in names for file in sorted(jobs.glob(f"{name}.seed-*"))]
        allennlp("study", "--merge", *files, "--fail-if-worse", 2, "-o", tmp_path / names[0])

    gate("semeval_cnn_glove", "semeval_cnn_glove_augmented")
    assert "No model is clearly worse than semeval_cnn_glove by" in capsys.readouterr().out
    with pytest.raises(SystemExit) as stop:
        gate("semeval_cnn_glove_augmented", "semeval_cnn_glove")
    assert stop.value.code == 3 and "under Direction" in capsys.readouterr().err
