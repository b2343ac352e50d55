import os
import signal
import subprocess
import sys
import threading
import time

import distributed
import numpy as np
import pytest

from probing.study.jobs import Job
from probing.study.watch import LogWatcher
from tests.helpers import allennlp, read_results, read_rows, write_config

OPTIONS = ("--tasks", "ArgOrd,GRHead", "--threads", 1)


def config(
    folder, name="cnn", encoder="cnn(filters=4)", settings="epochs: 25, patience: 25", **options
):
    return write_config(
        folder / f"{name}.jsonnet", "learned(8)", encoder, settings=settings, **options
    )


def statuses(capsys, *arguments):
    capsys.readouterr()
    allennlp("study", *arguments, "--dry-run")
    return [line.split(": ")[1] for line in capsys.readouterr().out.splitlines()]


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
    assert statuses(capsys, *same, "--overrides", '{"trainer.patience": 9}') == ["to redo"]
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
    assert statuses(capsys, *same) == ["to redo"]


def test_every_config_is_checked_before_any_is_trained(tmp_path):
    bad = config(tmp_path, "bad", "seq2vec({type: 'gru'})")
    with pytest.raises(SystemExit, match=r"bad: .*hidden_size"):
        allennlp("study", config(tmp_path), bad, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_failed_job_does_not_stop_the_rest(tmp_path):
    diverging = config(
        tmp_path, "diverging", "boe()", "optimizer: {type: 'sgd', lr: 1e18}, grad_norm: false"
    )
    sound = config(tmp_path, settings="epochs: 1")
    with pytest.raises(SystemExit, match=r"(?s)1 of 2 jobs failed.*diverging seed 1: .*nan loss"):
        allennlp("study", diverging, sound, *OPTIONS, "--workers", 2, "-o", tmp_path / "out")
    assert "cnn" in read_results(tmp_path / "out")["sources"]
    assert "diverging seed 1</b> failed" in (tmp_path / "out/report.html").read_text()


def test_news_is_the_latest_line_of_each_log_that_grew(tmp_path):
    rest = {"inputs": "", "probe_inputs": "", "probe_arguments": [], "packages": [], "config": {}}
    jobs = [
        Job(name="cnn", seed=seed, folder=str(seed), working_folder=str(tmp_path), **rest)
        for seed in (1, 2, 3)
    ]
    for job in jobs[:2]:
        job.path().mkdir()
    jobs[0].path("log.txt").write_text("from an earlier run\n")
    watcher = LogWatcher(jobs)
    assert watcher.news() == []
    jobs[1].path("log.txt").write_text("epoch 1\nepoch 2\n")
    assert watcher.news() == ["cnn seed 2: epoch 2"]
    assert watcher.news() == []


def test_a_cluster_that_loses_a_worker_gives_the_serial_numbers(serial, tmp_path):
    output = tmp_path / "out"
    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp://",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += [
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--host=127.0.0.1",
            "--memory-limit=0",
        ]
        workers = [
            subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        ended = threading.Event()

        def kill_the_worker_of_a_job_that_has_a_checkpoint():
            while not ended.is_set():
                for checkpoint in output.glob("jobs/cnn/*/run/training_state_*.th"):
                    seed = checkpoint.parents[1].name.removeprefix("seed-")
                    (worker,) = (
                        task.processing_on
                        for key, task in list(cluster.scheduler.tasks.items())
                        if key.startswith(f"cnn seed {seed}")
                    )
                    return os.kill(worker.pid, signal.SIGKILL)
                time.sleep(0.005)
            return None

        try:
            cluster.wait_for_workers(2, timeout=120)
            threading.Thread(target=kill_the_worker_of_a_job_that_has_a_checkpoint).start()
            address = cluster.scheduler_address
            allennlp(
                "study",
                config(tmp_path),
                "--seeds",
                2,
                *OPTIONS,
                "--scheduler",
                address,
                "-o",
                output,
            )
            assert [worker.poll() for worker in workers].count(-signal.SIGKILL) == 1
        finally:
            ended.set()
            for worker in workers:
                worker.kill()
                worker.wait()
    logs = [path.read_text() for path in output.rglob("log.txt")]
    assert sorted(log.count("Training on") for log in logs) == [1, 2]
    assert [log.count("epoch   1/") for log in logs] == [1, 1]  # resumed, not restarted
    assert (output / "results.csv").read_bytes() == (serial / "results.csv").read_bytes()
