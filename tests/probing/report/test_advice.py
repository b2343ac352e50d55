"""The next step follows from what was measured, and its line works as it is printed."""

import shlex
from collections import Counter

import numpy as np
import pytest

import probing
from probing.report.narrator.advice import for_weakness, next_step
from probing.report.view import View
from probing.results import metrics
from probing.results.intervals import Estimate
from probing.results.records import Remedies
from relex.corpus import Corpus, sample
from relex.models import training
from tests.helpers import ROOT, relex, said, word_model


def step_of(results):
    return next_step(View(results), results.models[0])


@pytest.fixture
def of_a_run(cnn_run):
    return probing.run({"m": cnn_run}, tasks="none", analyses="intervals")


def gaining(results, metric, value, error=0.5):
    results.add_row("m", None, "relation", metric, Estimate.student(value, 2000, error**2))
    results.corpus.test_relations = 2000
    results.judge()
    return results


def test_a_small_model_is_told_a_line_that_makes_a_config(of_a_run, tmp_path):
    line = step_of(of_a_run).line
    (config := tmp_path / "next.jsonnet").write_text(
        f"local relex = import '{ROOT}/configs/lib/relex.libsonnet';\n"
        f"relex.experiment(corpus=relex.corpus('tiny'), {line})"
    )
    embedder = training.read_config(config, "")["model"]["embedder"]["token_embedders"]["pieces"]
    assert embedder == {"type": "relex_markers", "model_name": "google-bert/bert-base-uncased"}


def test_a_base_size_model_is_told_to_measure(of_a_run, cnn_run):
    of_a_run.sources["m"].tuned_width = 768
    words = shlex.split(step_of(of_a_run).line)
    assert words[:3] == ["allennlp", "study", str(cnn_run / "config.json")] and "--curve" in words


def test_each_run_is_measured_in_a_folder_of_its_own(cnn_run):
    results = probing.run({"a": cnn_run, "b": cnn_run}, tasks="none", analyses="none")
    for name in results.models:
        results.sources[name].tuned_width = 768
    assert len({next_step(View(results), name).line.split()[-1] for name in "ab"}) == 2


@pytest.mark.parametrize(("seeds", "line"), [([1], "--seeds=3 --curve"), ([1, 2, 3], "--curve")])
def test_a_study_is_told_only_the_flags_that_it_lacks(of_a_run, seeds, line):
    of_a_run.sources["m"].tuned_width, of_a_run.sources["m"].seeds = 768, seeds
    assert step_of(of_a_run).line == line


def test_no_curve_is_offered_for_a_corpus_that_would_refuse_it(cnn_run, corpus):
    few = Corpus(corpus.info, corpus.splits | {"train": corpus.splits["train"][:15]})
    results = probing.run({"m": cnn_run}, few, tasks="none", analyses="none")
    results.sources["m"].tuned_width = 768
    assert "--seeds=3 -o" in step_of(results).line


def test_the_largest_clear_gain_wins(of_a_run):
    of_a_run.corpus.test_relations = 2000
    assert "markers" in step_of(gaining(of_a_run, metrics.FORECAST_GAIN, 9, error=8)).line
    assert step_of(gaining(of_a_run, metrics.TUNED_GAIN, 2)).line == "threshold=true,"
    assert "ensemble:" in step_of(gaining(of_a_run, metrics.ENSEMBLE_GAIN, 3)).line
    assert "prepare more" in step_of(gaining(of_a_run, metrics.FORECAST_GAIN, 5)).line
    # Only a model that finds entities can label raw text.
    of_a_run.sources["m"].finds_entities = True
    assert "label_studio" in step_of(of_a_run).line


def test_another_model_is_told_only_what_was_measured_on_it(corpus):
    splits = {split: sample.generate(500, seed=at) for at, split in enumerate(corpus.splits)}
    larger = Corpus(corpus.info, splits)
    model = word_model(larger)
    negative = np.array(model.labels) == "no_relation"
    shy = probing.Model(
        predict=lambda x: 0.52 * negative + 0.48 * model.predict(x), labels=model.labels
    )
    options = {"tasks": "none", "analyses": "errors"}
    assert "Answer no_relation only if" in step_of(probing.run(shy, larger, **options)).text
    labels_only = probing.Model(predict=lambda batch: ["owns"] * len(batch))
    assert step_of(probing.run(labels_only, larger, **options)) is None


def test_a_clear_loss_is_called_one(of_a_run):
    of_a_run.corpus.test_relations = 2000
    gaining(of_a_run, metrics.TUNED_F1, 70)
    assert "would lower its F1" in said(gaining(of_a_run, metrics.TUNED_GAIN, -0.6, error=0.2))


def test_a_weakness_is_offered_training_on_its_edit(corpus, tmp_path, monkeypatch):
    corpus.save(tmp_path / "my data")
    monkeypatch.chdir(tmp_path)
    options = {"tasks": "none", "analyses": "edits", "edits": "Distractor"}
    view = View(probing.run({"m": word_model(corpus)}, "my data", **options))
    relex(*shlex.split(for_weakness(view, "m", "Distractor").line)[1:])
    written = Corpus.load("data/edited").splits["train"]
    size = len(corpus.splits["train"])
    assert Counter(e.fields.get("edit") for e in written) == {None: size, "Distractor": size}

    view.sources["m"].remedies = Remedies(augment={"Direction": 0.2})
    advice = for_weakness(view, "m", "Distractor")
    assert advice.line == "augment={ Distractor: 0.3, Direction: 0.2 },"
    assert "Do not expect a gain" in advice.text
    view.sources["m"].remedies = Remedies(augment={"Distractor": 0.3})
    assert for_weakness(view, "m", "Distractor") is None
