import inspect
import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import dask
import distributed
import numpy as np
import pytest

from probing.results import Row, metrics
from probing.results.seeds import across_seeds
from probing.study import launch
from probing.study.job_progress import Forecast, LogWatcher
from probing.study.jobs import Job, input_hasher
from probing.study.one_job import work
from relex.corpus import word_vectors
from relex.errors import RelexError
from relex.models import training
from tests.helpers import ROOT, allennlp, read_results, read_rows, write_config

OPTIONS = ("--tasks", "ArgOrd,GRHead", "--threads", 1)
LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp://",
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


def config(folder, name="cnn", encoder="cnn(filters=4)", settings="epochs: 5", **options):
    return write_config(
        folder / f"{name}.jsonnet", "learned(8)", encoder, settings=settings, **options
    )


def statuses(capsys, *arguments):
    capsys.readouterr()
    allennlp("study", *arguments, "--dry-run")
    return [line.partition(": ")[2] for line in capsys.readouterr().out.splitlines()]


def jobs_of(folder, names, seeds):
    rest = {"inputs": {}, "labels": "", "options": {}, "packages": [], "config": {}}
    return [
        Job(name=name, seed=seed, folder=f"{name}{seed}", working_folder=str(folder), **rest)
        for seed in range(1, seeds + 1)
        for name in names
    ]


@pytest.fixture
def copied(serial, tmp_path, monkeypatch):
    """That study, with its further jobs run in this process, as a new one is slow to start."""

    def run_job(job, threads):
        try:
            return work(job, training.train)
        except ValueError as error:
            return str(error)

    monkeypatch.setattr(launch, "run_job", run_job)
    return shutil.copytree(serial, tmp_path / "copied")


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    allennlp("study", config(folder), "--seeds", 2, *OPTIONS, "-o", folder / "out")
    return folder / "out"


def test_means_and_spread_are_those_of_the_seeds(serial):
    rows = [
        row
        for row in read_rows(serial / "results.csv")
        if row["task"] == "GRHead" and row["source"] == "cnn"
    ]
    values = {(row["seed"], row["metric"]): float(row["value"]) for row in rows}
    seeds = [values[seed, "accuracy"] for seed in "12"]
    assert seeds[0] != seeds[1]
    assert values["", "accuracy"] == pytest.approx(np.mean(seeds))
    assert values["", "accuracy_sd"] == pytest.approx(np.std(seeds, ddof=1))
    assert "the training seed" in (serial / "report.html").read_text()
    assert len(list(serial.rglob("model.tar.gz"))) == 2
    assert not list(serial.rglob("*.th"))


def test_a_rerun_does_only_what_changed(serial, corpus, tmp_path, capsys, monkeypatch):
    same = (config(tmp_path), *OPTIONS, "-o", serial)
    assert statuses(capsys, *same, "--seeds", 3) == ["finished", "finished", "to train"]
    assert statuses(capsys, *same, "--tasks", "SentLen") == ["to probe"]
    assert statuses(capsys, *same, "--overrides", '{"trainer.patience": 9}') == [
        "to redo: its config changed"
    ]
    before = (serial / "results.csv").read_bytes()
    monkeypatch.setattr(
        "probing.study.launch.run_job", lambda *_: pytest.fail("a finished job ran")
    )
    allennlp("study", *same, "--seeds", 2)
    assert (serial / "results.csv").read_bytes() == before

    monkeypatch.chdir(tmp_path)
    type(corpus)(corpus.info, corpus.splits | {"dev": corpus.splits["dev"][1:]}).save(
        tmp_path / "data/tiny"
    )
    assert statuses(capsys, *same) == ["to redo: its corpus changed"]


def test_a_model_stays_until_it_has_a_replacement(copied, tmp_path, capsys):
    same = (config(tmp_path), *OPTIONS, "-o", copied)
    archive = copied / "jobs/cnn/seed-1/run/model.tar.gz"
    before = archive.read_bytes()
    diverging = '{"trainer.optimizer": {"type": "sgd", "lr": 1e18}}'
    with pytest.raises(SystemExit, match="1 of 1 jobs failed"):
        allennlp("study", *same, "--overrides", diverging)
    printed = capsys.readouterr().out
    assert "1 to redo: its config changed" in printed
    assert "still an earlier study's" in printed
    assert archive.read_bytes() == before
    assert statuses(capsys, *same) == ["finished"]

    (sheet := copied / "jobs/cnn/seed-1/probe/suspects.csv").write_text("my corrections")
    allennlp("study", *same, "--overrides", '{"trainer.num_epochs": 1}')
    assert archive.read_bytes() != before and sheet.read_text() == "my corrections"
    assert statuses(capsys, *same) == ["to redo: its config changed"]


@pytest.mark.parametrize("edited", ["corpus", "suite"])
def test_a_job_fails_if_a_file_changed_since_the_study_began(
    edited, copied, corpus, tmp_path, monkeypatch
):
    shutil.copytree("data/tiny", tmp_path / "data/tiny")
    monkeypatch.chdir(tmp_path)
    suite = tmp_path / "suite.jsonnet"
    suite.write_text("{SentLen: {bins: [[1, 12], [13, null]]}}")
    run_job = launch.run_job

    def edit_then_run(*arguments):
        if edited == "suite":
            suite.write_text("{SentLen: {bins: [[1, 9], [10, null]]}}")
        else:
            shorter = corpus.splits | {"test": corpus.splits["test"][1:]}
            type(corpus)(corpus.info, shorter).save(tmp_path / "data/tiny")
        return run_job(*arguments)

    monkeypatch.setattr(launch, "run_job", edit_then_run)
    with pytest.raises(SystemExit, match=f"the {edited} changed while the study ran"):
        allennlp("study", config(tmp_path), "--suite", suite, "--threads", 1, "-o", copied)


def test_word_vectors_count_by_their_words_and_values_alone(tmp_path):
    files = {
        "train_data_path": "data/tiny/train.json",
        "validation_data_path": "data/tiny/dev.json",
    }

    def hashes(word, value, source):
        word_vectors.save([(word, np.array([value]))], tmp_path / "vectors", source)
        (tmp_path / "vectors/.DS_Store").write_text(source)
        return input_hasher()(files | {"vocabulary": {"word_vectors": tmp_path / "vectors"}})

    first = hashes("a", 1.0, "one.txt")
    assert hashes("a", 1.0, "renamed.txt") == first
    assert first not in (hashes("b", 1.0, "one.txt"), hashes("a", 2.0, "one.txt"))


@pytest.mark.parametrize(
    ("encoder", "overrides", "message"),
    [
        ("seq2vec({type: 'gru'})", "", r"bad: .*hidden_size"),
        ("self_attention(heads=6)", "", r"bad: .*divisible"),
        ("boe()", '{"model.encoder.widths.0": 1}', r"bad: .*widths"),
        ("boe()", '{"trainer.validation_metric": "+F1"}', r"no metric 'F1'"),
    ],
)
def test_every_config_is_checked_before_any_is_trained(encoder, overrides, message, tmp_path):
    configs = config(tmp_path), config(tmp_path, "bad", encoder)
    with pytest.raises(SystemExit, match=message):
        allennlp("study", *configs, "--overrides", overrides, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("metric", ["precision", "recall", "f1", "accuracy"])
def test_any_metric_of_the_model_can_pick_the_epoch(metric, tmp_path, capsys):
    chosen = config(tmp_path, settings=f"dev_metric: '{metric}'")
    assert statuses(capsys, chosen, "--seeds", 1, "-o", tmp_path / "out") == ["to train"]


def test_the_check_of_a_config_does_not_warn_of_a_type_that_train_has(corpus, tmp_path, caplog):
    train, dev = list(corpus.splits["train"]), list(corpus.splits["dev"])
    train[-1], dev[0] = replace(train[-1], tail_type="RARE"), replace(dev[0], tail_type="RARE")
    replace(corpus, splits=corpus.splits | {"train": train, "dev": dev}).save(tmp_path / "rare")
    typed = config(tmp_path, settings="type_dim: 2", corpus=tmp_path / "rare")
    training.try_building(training.read_config(typed, ""), [])
    assert "was in train" not in caplog.text


def test_one_failed_job_does_not_stop_the_rest(tmp_path):
    diverging = config(
        tmp_path, "diverging", "boe()", "optimizer: {type: 'sgd', lr: 1e18}, grad_norm: false"
    )
    sound = config(tmp_path, "epochs=1", settings="epochs: 1")
    with pytest.raises(SystemExit, match=r"(?s)1 of 2 jobs failed.*diverging seed 1: .*nan loss"):
        allennlp("study", diverging, sound, *OPTIONS, "--workers", 2, "-o", tmp_path / "out")
    assert "epochs=1" in read_results(tmp_path / "out")["sources"]
    assert "diverging seed 1</b> failed" in (tmp_path / "out/report.html").read_text()


def test_news_is_the_latest_line_of_each_log_that_grew(tmp_path):
    jobs = jobs_of(tmp_path, ["cnn"], 3)
    for job in jobs[:2]:
        job.path().mkdir()
    jobs[0].path("log.txt").write_text("from an earlier run\n")
    watcher = LogWatcher(jobs)
    assert watcher.news() == []
    jobs[1].path("log.txt").write_text("epoch 1\nepoch 2\n")
    assert watcher.news() == ["cnn seed 2: epoch 2"]
    assert watcher.news() == []


@pytest.mark.parametrize("workers", [1, 2, 3, 8])
def test_the_forecast_is_exact_once_each_config_has_been_timed(workers, tmp_path):
    lengths, now = {"quick": 3, "slow": 10}, 0
    waiting = jobs_of(tmp_path, lengths, 6)
    forecast, ends, seen, foretold = Forecast(waiting, lambda: now), [], set(), []
    assert forecast.seconds_left() is None
    while waiting or ends:
        while waiting and len(ends) < workers:
            job = waiting.pop(0)
            forecast.start(job)
            ends.append((now + lengths[job.name], job))
        ends.sort(key=lambda end: end[0])
        now, job = ends.pop(0)
        forecast.end(job, failed=False)
        seen.add(job.name)
        if len(seen) == len(lengths):
            foretold.append(now + forecast.seconds_left())
    assert set(foretold) == {now}


@pytest.mark.parametrize(
    ("metric", "is_bounded"),
    [(metrics.F1, True), (metrics.F1_BY_NAMES.at("0"), True), (metrics.EDIT_DROP, False)],
)
def test_the_interval_of_a_mean_percentage_stays_above_zero(metric, is_bounded):
    place = {"source": "s", "task": "t", "metric": metric.name}
    rows = [Row(**place, value=v, low=v - 1, high=v + 1) for v in (1.0, 8.0)]
    assert (next(across_seeds(rows, metric)).low >= 0) == is_bounded


@pytest.mark.parametrize(("value", "low", "high"), [(0, 0, 8.6), (100, 91.4, 100)])
def test_equal_seeds_at_a_bound_are_together_no_surer_than_each(value, low, high):
    row = Row(source="s", task="t", metric="f1", value=value, low=low, high=high)
    mean = next(across_seeds([row, row], metrics.F1))
    assert (mean.low, mean.high) == pytest.approx((low, high))


def test_local_workers_outlast_a_pause(tmp_path, monkeypatch):
    def oversleep(jobs, client, *_):
        """After a sleep, Dask's next look finds no recent heartbeat."""
        scheduler = client.cluster.scheduler

        async def look():
            for worker in scheduler.workers.values():
                worker.last_seen -= 3600
            for check in list(scheduler.periodic_callbacks.values()):
                if inspect.isawaitable(result := check.callback()):
                    await result

        client.sync(look)
        yield len(scheduler.workers)

    monkeypatch.setattr(launch, "_hand_out", oversleep)
    assert list(launch.run_on_dask([], print, 1, workers=1, scheduler=None)) == [1]


def test_a_study_and_a_probe_keep_out_of_each_others_folders(serial, cnn_run, tmp_path):
    before = (serial / "results.json").read_bytes()
    with pytest.raises(SystemExit, match="holds a study"):
        allennlp("probe", cnn_run, "-o", serial, "--force")
    assert (serial / "results.json").read_bytes() == before
    allennlp("probe", cnn_run, "--tasks", "none", "--analyses", "none", "-o", tmp_path / "out")
    with pytest.raises(SystemExit, match="holds the results of `allennlp probe`"):
        allennlp("study", config(tmp_path), "-o", tmp_path / "out")


def test_a_scheduler_without_workers_or_gone_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "_SECONDS_BETWEEN_LOOKS", 0.05)
    is_over = threading.Event()
    monkeypatch.setattr(launch, "run_job", lambda *_: is_over.wait())
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        distributed.LocalCluster(n_workers=0, processes=False, **LOOPBACK) as cluster,
    ):
        monkeypatch.setattr(launch.logger, "warning", lambda _: cluster.scale(1))
        outcomes = launch.run_on_dask(
            jobs_of(tmp_path, ["cnn"], 1),
            lambda _: cluster.sync(cluster.scheduler.close),
            threads=1,
            workers=None,
            scheduler=cluster.scheduler_address,
        )
        try:
            with pytest.raises(RelexError, match="scheduler went away"):
                list(outcomes)
        finally:
            is_over.set()


def test_a_cluster_that_loses_a_worker_gives_the_serial_numbers(serial, tmp_path):
    output = tmp_path / "out"
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += [
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--host=127.0.0.1",
            "--memory-limit=0",
        ]
        killing = {"KILL_ONCE": str(tmp_path / "killed"), "KILL_PARENT": "1"}
        environment = os.environ | killing | {"PYTHONPATH": str(ROOT)}
        workers = [
            subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL, env=environment)
            for _ in range(2)
        ]
        try:
            cluster.wait_for_workers(2, timeout=120)
            address = cluster.scheduler_address
            allennlp(
                "study",
                config(tmp_path),
                "--seeds",
                2,
                *OPTIONS,
                "--scheduler",
                address,
                "--include-package",
                "tests.kill_once",
                "-o",
                output,
            )
            assert [worker.poll() for worker in workers].count(-signal.SIGKILL) == 1
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    logs = [path.read_text() for path in output.rglob("log.txt")]
    assert sorted(log.count("Training on") for log in logs) == [1, 2]
    assert [log.count("epoch   1/") for log in logs] == [1, 1]  # resumed, not restarted
    assert (output / "results.csv").read_bytes() == (serial / "results.csv").read_bytes()
