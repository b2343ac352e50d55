"""The process of one job of a study: train, then probe. It reads the job from standard input."""

import json
import os
import shutil
import sys
import threading

from allennlp import commands
from filelock import FileLock

from probing import results
from probing.study.inputs import input_hasher
from probing.study.jobs import PROBE, RUN, TRAINING, Job
from relex.errors import RelexError
from relex.files import write_json


def _allennlp(job: Job, command: str, *arguments: object) -> None:
    packages = [f"--include-package={name}" for name in job.packages]
    sys.argv = ["allennlp", command, *packages, *map(str, arguments)]
    commands.main("allennlp")


def _check_inputs(job: Job, labels: str | None = None) -> None:
    """A study takes days, and must not average seeds that saw different files."""
    changed = [name for name, now in input_hasher()(job.config).items() if now != job.inputs[name]]
    changed += ["suite"] * (labels not in (None, job.labels))
    if changed:
        raise RelexError(f"the {changed[0]} changed while the study ran.")


def _train(job: Job) -> None:
    training = os.path.join(job.folder, TRAINING)
    _check_inputs(job)
    recover = job.can_recover
    if not recover:
        shutil.rmtree(training, ignore_errors=True)
        job.reach("started")
    write_json(job.path("config.json"), job.config)
    _allennlp(job, "train", job.path("config.json"), "-s", training, *["--recover"] * recover)
    job.forget("trained", "probed")
    for replaced in (RUN, PROBE):
        shutil.rmtree(job.path(replaced), ignore_errors=True)
    job.reach("trained")
    os.rename(training, job.path(RUN))


def _probe(job: Job) -> None:
    run, probe = (os.path.join(job.folder, name) for name in (RUN, PROBE))
    job.forget("probed")
    _allennlp(job, "probe", "-o", probe, *job.probe_arguments, "--", f"{job.name}=run:{run}")
    # Hundreds of jobs' vectors would fill a disk, and the archive can make them again.
    shutil.rmtree(job.path(PROBE, "vectors"))
    _check_inputs(job, results.load(job.path(PROBE, "results.json"))["corpus"]["labels_hash"])
    job.reach("probed")


def work(job: Job) -> None:
    if not job.has_reached("trained"):
        _train(job)
    for checkpoint in job.path(RUN).glob("*.th"):
        checkpoint.unlink()
    if not job.has_reached("probed"):
        _probe(job)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job = Job(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with FileLock(job.path("lock")):
        try:
            work(job)
        except (RelexError, OSError) as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
