"""A study from its plan to its report."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from tqdm import tqdm

from probing.report import terminal_table
from probing.results import files
from probing.results.seeds import join_seeds
from probing.store.output import Output
from probing.study.forecast import Forecast
from probing.study.jobs import PROBE, Job
from probing.study.launch import Outcome, run_on_dask, run_serially
from probing.study.plan import Plan
from probing.study.watch import watching
from relex.errors import RelexError


class Machines(NamedTuple):
    threads: int | None = None
    workers: int | None = None
    scheduler: str | None = None


def run_study(plan: Plan, output: Output, machines: Machines) -> None:
    with output.locked(plan.corpus):
        waiting = [job for job in plan.jobs if not job.has_reached("probed")]
        counts = Counter(job.status for job in plan.jobs)
        print(f"Jobs: {'; '.join(f'{number} {status}' for status, number in counts.items())}.")
        print(f"Each logs to {output.folder}/jobs/*/*/log.txt", flush=True)
        with watching(waiting):
            failures = {str(job): why for job, why in _run_jobs(waiting, machines) if why}
        if finished := [job for job in plan.jobs if str(job) not in failures]:
            parts = [files.read(job.path(PROBE), with_tables=False) for job in finished]
            results = join_seeds(parts, failures)
            report = output.save(results)
            print(f"\nReport: {report}\n\n{terminal_table(results)}")
        elif output.earlier():
            print(
                f"No job finished, so the results in {output.folder} are still an earlier study's."
            )
    if failures:
        reasons = "".join(f"\n  {job}: {reason}" for job, reason in failures.items())
        raise RelexError(
            f"{len(failures)} of {len(plan.jobs)} jobs failed; rerun to retry:{reasons}"
        )


def _run_jobs(jobs: list[Job], machines: Machines) -> Iterator[Outcome]:
    forecast = Forecast(jobs)
    if jobs and (machines.workers or machines.scheduler):
        outcomes = run_on_dask(jobs, forecast.start, *machines)
    else:
        outcomes = run_serially(jobs, forecast.start, machines.threads)
    for done, (job, reason) in enumerate(outcomes, start=1):
        forecast.end(job, failed=bool(reason))
        line = f"[{done}/{len(jobs)}] {job} {'FAILED' if reason else 'finished'}"
        if seconds := forecast.seconds_left():
            line += f"; about {timedelta(seconds=round(seconds))} left"
        with tqdm.external_write_mode():
            print(line, flush=True)
        yield job, reason
