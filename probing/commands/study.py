"""`allennlp study`."""

import argparse
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from allennlp.commands.subcommand import Subcommand
from tqdm import tqdm

from probing import results
from probing.commands.options import add_probe_options, count
from probing.commands.plan import plan
from probing.report import terminal_table, write_report
from probing.study.forecast import Forecast
from probing.study.jobs import PROBE, Job
from probing.study.launch import Outcome, run_on_dask, run_serially
from probing.study.merge import merge
from probing.study.watch import watching
from relex.compat.terminal import relex_command
from relex.errors import RelexError


@Subcommand.register("study")
class Study(Subcommand):
    def add_subparser(self, parser: argparse._SubParsersAction) -> argparse.ArgumentParser:
        summary = "Train, evaluate and probe several configs under several seeds."
        subparser = parser.add_parser(self.name, description=summary, help=summary)
        add = subparser.add_argument
        add("configs", nargs="+", type=Path, metavar="CONFIG", help="all on one corpus")
        add("--seeds", type=count, default=1, metavar="N", help="train with seeds 1 to N")
        add_probe_options(subparser)
        add("--overrides", default="", help="changes to every config, as for train")
        add("--dry-run", action="store_true", help="check everything, and list the jobs")
        add("--threads", type=count, metavar="N", help="for each job")
        add = subparser.add_mutually_exclusive_group().add_argument
        add("--workers", type=count, metavar="N", help="run N jobs at once on this machine")
        add("--scheduler", metavar="ADDRESS", help="a Dask cluster that shares this folder")
        subparser.set_defaults(func=_run)
        return subparser


@relex_command()
def _run(args: argparse.Namespace) -> None:
    results.check_output(args.output)
    jobs = plan(args)
    if args.dry_run:
        print("\n".join(f"{job}: {job.status}" for job in jobs))
        return
    waiting = [job for job in jobs if not job.has_reached("probed")]
    counts = Counter(job.status for job in jobs)
    print(f"Jobs: {'; '.join(f'{number} {status}' for status, number in counts.items())}.")
    print(f"Each logs to {args.output}/jobs/*/*/log.txt", flush=True)
    with watching(waiting):
        failures = {str(job): reason for job, reason in _run_jobs(waiting, args) if reason}
    finished = [job for job in jobs if str(job) not in failures]
    if finished:
        parts = [results.load(job.path(PROBE, "results.json")) for job in finished]
        merged = merge(parts) | {"failed_jobs": failures}
        results.save(merged, args.output)
        print(f"\n{terminal_table(merged)}\n\nReport: {write_report(args.output)}")
    elif (args.output / "results.json").exists():
        print(f"No job finished, so the results in {args.output} are still an earlier study's.")
    if failures:
        reasons = "".join(f"\n  {job}: {reason}" for job, reason in failures.items())
        raise RelexError(f"{len(failures)} of {len(jobs)} jobs failed; rerun to retry:{reasons}")


def _run_jobs(jobs: list[Job], args: argparse.Namespace) -> Iterator[Outcome]:
    forecast = Forecast(jobs)
    if jobs and (args.workers or args.scheduler):
        outcomes = run_on_dask(jobs, forecast.start, args.threads, args.workers, args.scheduler)
    else:
        outcomes = run_serially(jobs, forecast.start, args.threads)
    for done, (job, reason) in enumerate(outcomes, start=1):
        forecast.end(job, failed=bool(reason))
        line = f"[{done}/{len(jobs)}] {job} {'FAILED' if reason else 'finished'}"
        if seconds := forecast.seconds_left():
            line += f"; about {timedelta(seconds=round(seconds))} left"
        with tqdm.external_write_mode():
            print(line, flush=True)
        yield job, reason
