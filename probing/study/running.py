"""Runs the jobs of a planned study, and writes its reports."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from probing.audit.output_folder import Output
from probing.report.tables import study_tables
from probing.report.terminal import terminal_text
from probing.results import ResultSet, files, metrics
from probing.study.collecting import Collected, add_exports, collect, results_by_corpus
from probing.study.job_progress import Forecast, watching
from probing.study.job_results import Finished, is_finished
from probing.study.jobs import PROBE, SWEEP_FILE, Job
from probing.study.launch import Outcome, run_on_dask, run_serially
from relex.corpus import CorpusInfo
from relex.errors import RelexError
from relex.files import write_json

logger = logging.getLogger(__name__)


class Machines(NamedTuple):
    threads: int | None = None
    workers: int | None = None
    scheduler: str | None = None


def run_study(
    jobs: Sequence[Job],
    output: Output,
    machines: Machines,
    *,
    merged: Sequence[Finished] = (),
    export: Path | None = None,
    first: str | None = None,
    verbose: bool = False,
) -> list[ResultSet]:
    """Run the study and return its results by corpus. Other models are compared with `first`."""
    check_folder(jobs, output)
    with output.locked(None):
        add_exports(merged, output)
        for job in jobs:
            if job.swept:
                write_json(job.path(SWEEP_FILE), job.swept)
        failures = _run_waiting(jobs, output, machines, export)
        collected = collect(output.folder, jobs, failures)
        if best := [job for job in jobs if job.swept and job.name in collected.chosen]:
            print(f"The best on dev: {', '.join(dict.fromkeys(job.name for job in best))}.")
            tested = [replace(job, is_tested=True) for job in best if str(job) not in failures]
            failures |= _run_waiting(tested, output, machines, export)
            collected = collect(output.folder, jobs, failures)
        collected.notes.extend(_unfinished(output.folder, failures))
        if export:
            for finished in collected.jobs:
                finished.export(export)
            print(f"Exported {len(collected.jobs)} jobs to {export}.")
        earlier = output.previous_results()
        shown = earlier.models if earlier else []
        leading = [*(job.name for job in jobs), *shown, *(job.name for job in merged)]
        leading = [first, *leading] if first else leading
        if by_corpus := results_by_corpus(collected, failures, leading):
            _save(by_corpus, output, earlier, verbose)
        elif not jobs:
            raise RelexError(f"{output.folder} holds no finished job. Name configs, or --merge.")
        elif earlier:
            print(
                f"No job finished, so the results in {output.folder} are still an earlier study's."
            )
    if failures:
        reasons = "".join(f"\n  {job}: {reason}" for job, reason in failures.items())
        raise RelexError(f"{len(failures)} of {len(jobs)} jobs failed; rerun to retry:{reasons}")
    _check_has_f1(jobs, collected, by_corpus.values())
    return list(by_corpus.values())


def _unfinished(folder: Path, failures: dict[str, str]) -> Iterator[str]:
    """Yield a note for each job that an earlier command began and did not finish."""
    for log in sorted(folder.glob("jobs/*/seed-*/log.txt")):
        job = f"{log.parents[1].name} seed {log.parent.name.removeprefix('seed-')}"
        if job not in failures and not is_finished(log.parent):
            yield f"Left out {job}: it failed or was stopped. Its log is {log}."


def _check_has_f1(jobs: Sequence[Job], collected: Collected, results: Iterable[ResultSet]) -> None:
    """Raise an error if a config, or a sweep's best setting, lacks an F1 on one of its corpora."""
    scores = Counter(
        row.source
        for each in results
        for row in each.headline_rows()
        if row.metric == metrics.F1.name
    )
    decided = {trial.config for trial in collected.trials if trial.is_chosen}
    lacking = [
        job.name
        for job in jobs
        if not job.part
        and scores[job.name] <= len(job.test_data)
        and (job.name in collected.chosen or not (job.swept and job.swept["config"] in decided))
    ]
    if lacking or not scores:
        names = ", ".join(dict.fromkeys(lacking)) or "any model"
        raise RelexError(f"the study has no F1 for {names}. The report or the jobs' logs say why.")


def check_folder(jobs: Sequence[Job], output: Output) -> None:
    """Check that no job would replace the results of a job of its name on another corpus."""
    output.check()
    if again := [str(job) for job in jobs if job.replaces_its_results]:
        logger.warning(
            "The options or your code changed, so new results replace those of %s.",
            ", ".join(again),
        )
    for job in jobs:
        if job.status.startswith("to redo") and job.path(PROBE, files.RESULTS_FILE).is_file():
            results = files.read(job.path(PROBE), with_tables=False)
            trained_on = results.sources[job.name].trained_on
            before = trained_on.name if trained_on else results.corpus.title
            now = CorpusInfo.beside(Path(job.config["train_data_path"]).parent)
            if now and now.title != before and not output.force:
                raise RelexError(
                    f"{output.folder} holds {job.name} on another corpus ({before}). Rename "
                    "the config, choose another -o, or add --force to replace it."
                )


def _run_waiting(
    jobs: Sequence[Job], output: Output, machines: Machines, export: Path | None
) -> dict[str, str]:
    """Run the jobs that are not done, and return the reason for each failure."""
    if not jobs:
        return {}
    counts = Counter(job.status for job in jobs)
    print(f"Jobs: {'; '.join(f'{number} {status}' for status, number in counts.items())}.")
    print(f"Each logs to {output.folder}/jobs/*/*/log.txt", flush=True)
    waiting, failures = [job for job in jobs if not job.is_done], {}
    with watching(waiting):
        for job, reason in _run_jobs(waiting, machines):
            if reason:
                failures[str(job)] = reason
            elif export and (finished := Finished.in_folder(job.path())):
                finished.export(export)  # at once, since the machine may not see the study's end
    return failures


def _save(
    by_corpus: dict[str, ResultSet], output: Output, earlier: ResultSet | None, verbose: bool
) -> None:
    """Save each corpus's results. The corpus that was at the top of the folder stays there."""
    tops = [
        c for c, each in by_corpus.items() if earlier and each.corpus.hash == earlier.corpus.hash
    ]
    top = next(iter(tops or by_corpus))
    others = {
        c: Output(output.folder / files.OTHER_CORPORA / c, is_study=True)
        for c in by_corpus
        if c != top
    }
    for stale in (output.folder / files.OTHER_CORPORA).glob(f"*/{files.RESULTS_FILE}"):
        if stale.parent.name not in others:
            logger.warning("%s holds an earlier study's results, and is not updated.", stale.parent)
    for corpus, place in {top: output, **others}.items():
        if others:
            by_corpus[corpus].study_corpora, by_corpus[corpus].own_corpus = [top, *others], corpus
        report = place.save(by_corpus[corpus])
        print(f"\n{terminal_text(by_corpus[corpus], verbose=verbose)}\n\nReport: {report}")
    for table in study_tables(by_corpus[top]):
        print(f"\n{table.as_text()}")


def _run_jobs(jobs: list[Job], machines: Machines) -> Iterator[Outcome]:
    forecast = Forecast(jobs)
    if jobs and (machines.workers or machines.scheduler):
        outcomes = run_on_dask(jobs, forecast.start, *machines)
    else:
        outcomes = run_serially(jobs, forecast.start, machines.threads)
    for done, (job, reason) in enumerate(outcomes, start=1):
        if not (reason or job.is_done):  # the user's code can end the process with status 0
            reason = f"it ended before its work was done; see {job.path('log.txt')}"
        forecast.end(job, failed=bool(reason))
        line = f"[{done}/{len(jobs)}] {job} {'FAILED' if reason else 'finished'}"
        if seconds := forecast.seconds_left():
            line += f"; about {timedelta(seconds=round(seconds))} left"
        with tqdm.external_write_mode():
            print(line, flush=True)
        yield job, reason
