"""Samples, devices, a test set alone, and checking a model before it is measured."""

import runpy
import shutil
from collections import Counter
from dataclasses import replace
from itertools import accumulate
from types import SimpleNamespace

import pytest

import probing
from probing.workflow.probed_corpus import sampled_rows
from relex import progress
from relex.corpus import SPLITS, Corpus
from relex.errors import RelexError
from tests.helpers import ROOT, allennlp, example, relex, train, values, word_model


@pytest.fixture(scope="module")
def model(corpus):
    return word_model(corpus)


def test_a_sample_is_of_whole_sentences_and_follows_its_seed():
    examples = [
        example(f"s{n} a b c", (0, 1), (at, at + 1))
        for n in range(60)
        for at in range(1, 2 + n % 3)
    ]
    sizes = Counter(e.sentence_id for e in examples)
    small, large, other = (
        sampled_rows(examples, most, seed) for most, seed in ((20, 0), (50, 0), (50, 1))
    )
    assert 47 < len(large) <= 50 and set(small) < set(large) != set(other)
    assert Counter(examples[row].sentence_id for row in large).items() <= sizes.items()


def test_a_sample_is_stated_and_arrays_follow_it(model, corpus, tmp_path):
    arrays = {split: model.encode(corpus.splits[split]) for split in SPLITS}
    options = {"tasks": "ArgOrd", "analyses": "shortcuts"}
    results = probing.run(
        {"m": model, "arrays": arrays}, "data/tiny", max_examples=40, output=tmp_path, **options
    )
    assert "a sample: 40 of 210 train, 30 of 30 dev, 40 of 60 test examples" in str(results)
    assert "40 of the 60 test examples" in (tmp_path / "report.html").read_text()
    assert values(results)["arrays", "ArgOrd", "accuracy_difference"] == 0
    with pytest.raises(RelexError, match="differ in --max-examples"):
        probing.merge([results, probing.run({"whole": model}, "data/tiny", **options)])


def test_long_work_says_how_long_from_its_first_seconds(monkeypatch, capsys):
    clock = iter(range(0, 1000, 6))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    with progress.Work("m", "answering", [10] * 132) as work:
        for row in range(5):
            work.done([row])
    assert capsys.readouterr().err == "m: answering 132 sentences will take about 13 min more.\n"


def test_a_forecast_is_not_misled_by_the_setting_up_or_by_a_few_slow_steps(monkeypatch):
    seconds = [60, *[15, 15, 1, 1, 1, 1, 1, 1, 2, 2] * 100]
    clock = accumulate(seconds)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    forecast = progress.Forecast(len(seconds), seconds_to_watch=20, steps_to_watch=30)
    told = {step: left for step in range(len(seconds)) if (left := forecast.after_step())}
    assert told == {30: sum(seconds[31:])}


def test_an_absent_device_is_one_line(cnn_run, tmp_path):
    archive, dev = cnn_run / "model.tar.gz", "data/tiny/dev.json"
    for command in (
        ("probe", cnn_run, "-o", tmp_path, "--device", "cuda:99"),
        ("probe", cnn_run, "-o", tmp_path, "--device", "tpu"),
        ("evaluate", archive, dev, "--cuda-device", 99),
        ("predict", archive, dev, "--cuda-device", 99),
    ):
        with pytest.raises(
            SystemExit, match=r"^error: this machine has no device \S+ Choose from .*cpu\.$"
        ):
            allennlp(*command)
    assert (
        probing.run(cnn_run, tasks="none", analyses="none", device="cpu").environment["device"]
        == "cpu"
    )


@pytest.mark.parametrize(("name", "flags"), [("test.json", ()), ("held.json", ("--test-only",))])
def test_a_test_set_alone_gives_all_that_needs_no_train(cnn_run, model, tmp_path, name, flags):
    shutil.copy("data/tiny/test.json", tmp_path / name)
    for _ in range(2):
        relex(
            "prepare",
            "alone",
            "--from",
            tmp_path / name,
            "-o",
            tmp_path / "data",
            "--force",
            *flags,
        )
    options = {"analyses": "all", "edits": "Names,Direction", "tasks": "ArgOrd"}
    results = probing.run(
        {"cnn": cnn_run, "m": model},
        tmp_path / "data",
        output=tmp_path / "out",
        write_edits=tmp_path / "e",
        **options,
    )
    found, expected = (
        values(results),
        values(probing.run({"cnn": cnn_run, "m": model}, "data/tiny", **options)),
    )
    for key in (
        ("m", "relation", "f1_difference"),
        ("cnn", "Names", "edit_drop"),
        ("cnn", "Pairs", "seen_share"),
    ):
        assert found[key] == pytest.approx(expected[key])
    assert results.sources["cnn"].skipped.keys() == {
        "untrained",
        "mdl",
        "selectivity",
        "swap",
    }
    assert "Skipped ArgOrd: the corpus is a test set alone" in str(results)
    assert Corpus.load(tmp_path / "e").is_test_only
    with pytest.raises(RelexError, match="gives only vectors"):
        probing.run(probing.Model(encode=model.encode), tmp_path / "data")
    with pytest.raises(SystemExit, match="is a test set alone"):
        train(tmp_path, corpus=tmp_path / "data")


def test_check_passes_a_sound_model_and_names_each_fault(model, corpus):
    probing.check(model, corpus, plain=lambda each: model.predict([each])[0])

    def padded(examples):
        return model.encode(examples) + max(len(each.tokens) for each in examples)

    def by_batch(examples):
        return model.predict([examples[0]] * len(examples))

    for faulty, plain, message in (
        (probing.Model(encode=padded), None, "off its vector in a batch"),
        (probing.Model(predict=by_batch, labels=model.labels), None, "depends on the batch"),
        (replace(model, head=lambda v: model.head(v)[:, ::-1]), None, "head over encode"),
        (model, lambda each: model.predict([each])[0, ::-1], "not those of the plain call"),
    ):
        with pytest.raises(RelexError, match=message):
            probing.check(faulty, corpus, plain=plain)
    assert "off its vector in a batch" in str(
        probing.run(probing.Model(encode=padded), corpus, tasks="none")
    )


def test_the_custom_head_example(pretrained, tmp_path, workspace, monkeypatch):
    monkeypatch.setenv("BASE_MODEL", str(workspace / "bert"))
    monkeypatch.chdir(tmp_path)
    relex("prepare", "sample")
    model = runpy.run_path(str(ROOT / "examples/custom_head.py"))["model"]
    results = probing.run(model, "data/sample", tasks="ArgOrd", edits="Names", max_examples=100)
    assert {each.question for each in results.verdicts} >= {"readable", "trained", "used", "relies"}


def test_the_black_box_example_resumes_and_asks_nothing_twice(corpus, tmp_path):
    module, asked = runpy.run_path(str(ROOT / "examples/black_box.py")), []

    def failing(texts):
        if len(asked) > 200 and not (tmp_path / "failed").exists():
            (tmp_path / "failed").touch()
            raise ConnectionError
        asked.extend(texts)
        assert len(texts) <= 50
        return module["service"](texts)

    model = module["remote_model"](failing, "first")
    with pytest.raises(ConnectionError):
        probing.run(model, corpus, tasks="none")
    resumed = probing.run(model, corpus, tasks="none")
    # 20 check that it is steady, and 40 that the stored answers are still its own.
    assert len(asked) - 60 == len(set(asked)) > 1000
    unbroken = module["remote_model"](module["service"], "second")
    assert resumed.rows == probing.run(unbroken, corpus, tasks="none").rows
