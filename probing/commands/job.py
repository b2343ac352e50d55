"""The process of one job of a study: train, then probe. It reads the job from standard input."""

import json
import os
import shutil
import sys
import threading

from allennlp import commands
from filelock import FileLock

from probing.study.jobs import Job
from relex.files import write_json


def _allennlp(job: Job, *arguments: object) -> None:
    packages = [f"--include-package={name}" for name in job.packages]
    sys.argv = ["allennlp", *map(str, arguments), *packages]
    commands.main("allennlp")


def work(job: Job) -> None:
    run, probe = (os.path.join(job.folder, name) for name in ("run", "probe"))
    if not job.has_reached("trained"):
        recover = job.can_recover
        if not recover:
            shutil.rmtree(run, ignore_errors=True)
            job.reach("started")
        write_json(job.path("config.json"), job.config)
        _allennlp(job, "train", job.path("config.json"), "-s", run, *["--recover"] * recover)
        job.reach("trained")
    for checkpoint in job.path("run").glob("*.th"):
        checkpoint.unlink()
    if not job.has_reached("probed"):
        job.forget("probed")
        _allennlp(job, "probe", "-o", probe, *job.probe_arguments, f"{job.name}=run:{run}")
        # Hundreds of jobs' vectors would fill a disk, and the archive can make them again.
        shutil.rmtree(job.path("probe", "vectors"))
        job.reach("probed")


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job = Job(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with FileLock(job.path("lock")):
        work(job)


if __name__ == "__main__":
    main()
