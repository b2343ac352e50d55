import json
import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from sklearn.metrics import f1_score

import probing
from probing.results.learning_curve import forecast
from probing.study.job_results import Finished
from probing.study.jobs import Job, input_hasher
from probing.study.one_job import work
from relex.corpus import Corpus
from relex.corpus.parts import with_part_of_train
from relex.data.batches import passes_for
from relex.errors import RelexError
from tests.helpers import QUICK, allennlp, read_rows, values, write_config

OPTIONS = ("--tasks", "none", "--analyses", "errors")

pytestmark = pytest.mark.usefixtures("jobs_in_this_process")


def config(path, **options):
    return write_config(path, "learned(8)", "cnn(filters=8)", settings=QUICK, **options)


@pytest.fixture(scope="module")
def any_curve_gets_a_forecast():
    """These models are too small to follow a power law."""
    with mock.patch("probing.results.learning_curve._MOST_MISFIT", 100):
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory, any_curve_gets_a_forecast):
    folder = tmp_path_factory.mktemp("curve")
    flags = ("--seeds", 2, "--curve", "--export", folder / "exported", "-o", folder / "out")
    allennlp("study", config(folder / "cnn.jsonnet"), *OPTIONS, *flags)
    return folder


def f1_of(study, name, seed):
    results = probing.Results.load(study / f"out/jobs/{name}/seed-{seed}/probe")
    return values(results)[name, "relation", "f1"]


def test_parts_are_nested_and_keep_documents_whole(raw):
    corpus = Corpus.load(raw)
    train = [
        replace(each, fields={"document": f"d{at // 5}"})
        for at, each in enumerate(corpus.splits["train"])
    ]
    grouped = Corpus(corpus.info, corpus.splits | {"train": train})
    quarter, half = (with_part_of_train(grouped, s, 1).splits["train"] for s in (0.25, 0.5))
    names = {each.fields["document"] for each in half}
    assert set(quarter) < set(half) and len(names) == round(len(train) / 10)
    assert half == [each for each in train if each.fields["document"] in names]
    part = with_part_of_train(corpus, 0.5, 1)
    assert {e.text for e in part.splits["train"]} == {d.text for d in part.documents["train"]}
    assert part.documents["test"] == corpus.documents["test"]
    with pytest.raises(RelexError, match="too little to train on"):
        with_part_of_train(grouped, 0.05, 1)


def test_the_forecast_continues_a_power_law():
    law = [100 - 60 * size**-0.3 for size in (1, 2, 4, 8)]
    noise = np.random.default_rng(0).normal(size=(3, 200))
    score, gain = forecast([[[law[at], *(law[at] + noise[at])]] for at in range(3)], 500)
    assert score.value == pytest.approx(law[3]) and gain.value == pytest.approx(law[3] - law[2])
    assert score.low < law[3] < score.high
    _, flat = forecast([[[70, *(70 + noise[at])]] for at in range(3)], 500)
    assert flat.low < 0 < flat.high


@pytest.mark.parametrize("which", [0, 1], ids=["score", "gain"])
def test_the_seeds_add_to_a_forecast_what_a_simulation_shows(which):
    def at(*seeds):
        return forecast([[[60, 60]], [[66, 66]], [[each, each] for each in seeds]], 500)[which]

    def variance(estimate):
        return ((estimate.high - estimate.low) / (2 * 1.959964)) ** 2

    means = np.random.default_rng(0).normal(71, np.sqrt(1 / 3), size=1000)
    simulated = np.var([at(mean).value for mean in means])
    assert variance(at(70, 71, 72)) - variance(at(71)) == pytest.approx(simulated, rel=0.15)


@pytest.mark.parametrize("quarter", [0, 10, 40, 50, 53, 56, 59])
@pytest.mark.parametrize("whole", [58, 60])
def test_no_gain_is_promised_where_the_second_half_gained_nothing(quarter, whole):
    noise = np.random.default_rng(0).normal(scale=0.1, size=(3, 200))
    points = [[[each, *(each + noise[at])]] * 3 for at, each in enumerate((quarter, 60, whole))]
    found = forecast(points, 5000)
    assert found is None if quarter < 50 else found is None or found[1].low < 0


def test_the_curve_is_the_parts_scores_and_they_are_no_models_of_their_own(study):
    results = probing.Results.load(study / "out")
    found = values(results)
    assert results.models == ["cnn"]
    quarter, half, whole = (
        np.mean([f1_of(study, name, seed) for seed in (1, 2)])
        for name in ("cnn@train=0.25", "cnn@train=0.5", "cnn")
    )
    assert found["cnn", "relation", "curve_f1/0.25"] == pytest.approx(quarter, abs=1e-2)
    assert found["cnn", "relation", "curve_gain/0.5"] == pytest.approx(whole - half, abs=1e-2)
    slope, start = np.polyfit([0, 1, 2], np.log([100 - x for x in (quarter, half, whole)]), 1)
    expected = 100 - np.exp(start + 3 * slope)
    assert found["cnn", "relation", "forecast_f1"] == pytest.approx(expected, abs=0.05)
    assert any(metric.startswith("curve_gain_by_relation/") for *_, metric in found)


def test_a_part_takes_as_many_steps_and_survives_an_export(study, corpus, tmp_path, capsys):
    job = study / "out/jobs/cnn@train=0.25/seed-1"
    passes = json.loads((job / "run/config.json").read_text())["data_loader"]["repeats"]
    size = len(Corpus.load(job / "part").splits["train"])
    assert passes * size == pytest.approx(len(corpus.splits["train"]), rel=0.1)
    allennlp("study", "--merge", study / "exported", "-o", tmp_path)
    merged, local = (values(probing.Results.load(each)) for each in (tmp_path, study / "out"))
    printed = " ".join(capsys.readouterr().out.split())
    assert f"the forecast is {local['cnn', 'relation', 'forecast_f1']:.1f} (" in printed
    assert merged["cnn", "relation", "forecast_f1"] == local["cnn", "relation", "forecast_f1"]


def test_the_seeds_together_score_as_the_ensemble_source_does(study, corpus):
    tables = [read_rows(study / f"out/jobs/cnn/seed-{s}/probe/predictions/cnn.csv") for s in (1, 2)]
    answers = []
    for rows in zip(*tables, strict=True):
        one, other = (json.loads(row["probabilities"]) for row in rows)
        answers.append(max(one, key=lambda label: one[label] + other[label]))
    gold = [each.label for each in corpus.splits["test"]]
    labels = sorted({*gold, *answers} - {"no_relation"})
    expected = 100 * f1_score(gold, answers, labels=labels, average="micro")
    in_study = values(probing.Results.load(study / "out"))["cnn", "relation", "ensemble_f1"]
    asked = probing.run(f"ensemble:{study}/out/jobs/cnn", tasks="none", analyses="none")
    assert in_study == pytest.approx(expected) == values(asked)["ensemble", "relation", "f1"]


def test_models_that_share_only_a_test_split_are_paired(corpus, tmp_path):
    with_part_of_train(corpus, 0.5, 1).save(tmp_path / "half")
    configs = [
        config(tmp_path / "small.jsonnet", corpus=tmp_path / "half"),
        config(tmp_path / "large.jsonnet"),
    ]
    allennlp("study", *configs, *OPTIONS, "-o", tmp_path / "out")
    runs = {name: tmp_path / f"out/jobs/{name}/seed-1/run" for name in ("small", "large")}
    for results in (
        probing.Results.load(tmp_path / "out"),
        probing.run(runs, tasks="none", analyses="intervals"),
    ):
        found = values(results)
        difference = found["large", "relation", "f1"] - found["small", "relation", "f1"]
        assert found["large", "relation", "f1_difference"] == pytest.approx(difference)
        assert results.corpus.sizes["train"] == len(corpus.splits["train"])


def test_they_are_paired_whichever_command_trained_them(corpus, tmp_path, capsys):
    half = with_part_of_train(corpus, 0.5, 1)
    replace(half, info=replace(half.info, name="half")).save(tmp_path / "half")
    small = config(tmp_path / "small.jsonnet", corpus=tmp_path / "half")
    large = config(tmp_path / "large.jsonnet")
    for each in (small, large):
        allennlp("study", each, *OPTIONS, "-o", tmp_path / "out")
    results = probing.Results.load(tmp_path / "out")
    assert {row.metric for row in results.rows if row.versus} >= {"f1_difference"}
    changed = ("--overrides", '{"trainer.num_epochs": 1}')
    for given, status in (
        ([small], "finished"),
        ([large], "finished"),
        ([large, *changed], "to redo"),
    ):
        capsys.readouterr()
        allennlp("study", *given, *OPTIONS, "--dry-run", "-o", tmp_path / "out")
        assert f"seed 1: {status}" in capsys.readouterr().out


def test_a_stopped_part_does_not_pass_for_one_of_a_changed_config(study, tmp_path):
    out = shutil.copytree(study / "out", tmp_path / "out")
    before = Finished.in_folder(folder := out / "jobs/cnn@train=0.25/seed-1")
    changed = json.loads((folder / "config.json").read_text())
    changed["trainer"]["num_epochs"] += 1
    place = {"name": before.name, "seed": 1, "folder": str(folder), "working_folder": "."}
    rest = {"labels": None, "options": {}, "packages": [], "part": before.part.model_dump()}
    job = Job(**place, config=changed, inputs=input_hasher()(changed), **rest)
    with pytest.raises(KeyboardInterrupt):
        work(job, mock.Mock(side_effect=KeyboardInterrupt))
    assert Finished.in_folder(folder).setup == before.setup


@pytest.mark.parametrize("whole", [8, 40, 48, 400])
def test_a_part_of_a_small_corpus_takes_the_steps_of_the_whole(whole):
    steps = {passes_for(50, whole // n, n) * (whole // n) for n in (1, 2, 4)}
    assert len(steps) == 1 and min(steps) >= 50


def test_a_threshold_is_not_chosen_on_what_the_model_trained_on(cnn_run, corpus):
    dev = [*corpus.splits["dev"], *corpus.splits["train"][:50]]
    other = Corpus(corpus.info, corpus.splits | {"dev": dev})
    results = probing.run(cnn_run, other, tasks="none", analyses="errors")
    (row,) = (each for each in results.rows if each.metric == "threshold_share")
    assert row.n == len(corpus.splits["dev"])


def test_a_part_runs_only_the_analyses_that_the_curve_reads(tmp_path):
    flags = ("--curve", "--tasks", "none", "--analyses", "errors,edits", "--edits", "Names")
    allennlp("study", config(tmp_path / "cnn.jsonnet"), *flags, "-o", tmp_path / "out")
    whole, half = (
        probing.Results.load(tmp_path / f"out/jobs/{name}/seed-1/probe").settings.analyses
        for name in ("cnn", "cnn@train=0.5")
    )
    assert set(whole) - set(half) == {"edits"}
    found = values(probing.Results.load(tmp_path / "out"))
    assert any(metric.startswith("curve_gain_by_relation/") for *_, metric in found)
