"""Does the work of one job of a study: it trains the model, and then probes it."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from probing.api import Results, run
from probing.audit.output_folder import Output
from probing.report.suspects import is_changed_sheet
from probing.study.jobs import (
    ELSEWHERE,
    PART,
    PART_FILE,
    PROBE,
    RUN,
    TRAINING,
    Job,
    code_hashes,
    input_hasher,
    stage_on,
)
from relex.corpus import Corpus
from relex.corpus.parts import with_part_of_train
from relex.errors import RelexError
from relex.files import write_json

# (config file, folder, whether to recover, packages to include)
Trainer = Callable[[Path, str, bool, list[str]], None]


def work(job: Job, train: Trainer) -> None:
    if not job.has_reached("trained"):
        _train(job, train)
    for checkpoint in job.path(RUN).glob("*.th"):
        checkpoint.unlink()
    if not job.is_tested:
        return
    if not job.has_reached("probed"):
        results = _probe(job, "probed", PROBE, job.probed_on and job.probed_on[0])
        _check_inputs(job, job.labels and results.corpus.labels_hash)
        job.reach("probed")
    for corpus in job.test_data:
        if not job.has_reached(stage := stage_on(corpus)):
            _probe(job, stage, stage, corpus)
            _check_inputs(job)
            job.reach(stage)


def _check_inputs(job: Job, labels: str | None = None) -> None:
    """Raise an error if an input has changed since the study was planned.

    A study takes days, and must not average seeds that saw different files.
    """
    now, planned = input_hasher()(job.config), job.inputs | job.probing_code
    for key, modules in job.modules.items():
        now |= code_hashes(modules, key)
    changed = [name for name in now if now[name] != planned[name]]
    if labels not in (None, job.labels):
        changed.append("suite")
    if changed:
        raise RelexError(f"the {changed[0]} changed while the study ran.")


def _train(job: Job, train: Trainer) -> None:
    training = os.path.join(job.folder, TRAINING)
    _check_inputs(job)
    recover = job.can_recover
    if not recover:
        shutil.rmtree(training, ignore_errors=True)
        job.reach("started")
    config = job.path("to_train.json")
    write_json(config, _with_part(job, job.part) if job.part else job.config)
    train(config, training, recover, job.packages)
    job.forget("trained", "probed")
    # Until now, this file described the earlier run.
    write_json(job.path("config.json"), job.config)
    config.unlink()
    for replaced in (RUN, PROBE, ELSEWHERE):
        _remove(job.path(replaced))
    job.reach("trained")
    os.rename(training, job.path(RUN))


def _remove(path: Path) -> None:
    """Remove a file or a folder, but keep a sheet of suspects that the user has filled in."""
    if path.is_dir() and not path.is_symlink():
        for inner in sorted(path.iterdir(), reverse=True):  # a sheet comes before its stamp
            _remove(inner)
        if not any(path.iterdir()):
            path.rmdir()
    elif not is_changed_sheet(path):
        path.unlink(missing_ok=True)


def _with_part(job: Job, part: dict[str, Any]) -> dict[str, Any]:
    """Write the job's smaller corpus, and return a config that takes as many steps on it."""
    whole = Corpus.load(Path(job.config["train_data_path"]).parent)
    with_part_of_train(whole, part["share"], job.seed).save(job.path(PART))
    write_json(job.path(PART_FILE), part)
    loader = job.config["data_loader"]
    repeats = round(loader.get("repeats", 1) / part["share"])
    return job.config | {
        "train_data_path": os.path.join(job.folder, PART, "train.json"),
        "data_loader": loader | {"repeats": repeats},
    }


def _probe(job: Job, stage: str, folder: str, corpus: str | None = None) -> Results:
    job.forget(stage)
    source, output = Path(job.folder, RUN), Path(job.folder, folder)
    destination = Output(output, force=True)
    results = run({job.name: source}, corpus, output=destination, **job.options)
    print(results)
    # Hundreds of jobs' vectors would fill a disk, and the archive can make them again.
    for bulk in (output / "vectors", destination.kept):
        shutil.rmtree(bulk, ignore_errors=True)
    return results
