"""Defines the command `allennlp study`."""

import argparse
from pathlib import Path

from allennlp.commands.subcommand import Subcommand

from probing.commands.flags import add_options, add_output_flags, count, given_options
from probing.options import STUDY, Options
from relex.compat.terminal import relex_command
from relex.errors import RelexError


@Subcommand.register("study")
class Study(Subcommand):
    def add_subparser(self, parser: argparse._SubParsersAction) -> argparse.ArgumentParser:
        summary = "Train, evaluate and probe several configs under several seeds."
        subparser = parser.add_parser(self.name, description=summary, help=summary)
        add = subparser.add_argument
        add(
            "configs",
            nargs="*",
            type=Path,
            metavar="CONFIG",
            help="with none, the results are drawn again from the finished jobs",
        )
        add("--seeds", type=count, default=1, metavar="N", help="train with seeds 1 to N")
        add_output_flags(subparser)
        add_options(subparser, STUDY)
        add("--overrides", default="", help="changes to every config, as for train")
        add(
            "--sweep",
            action="append",
            default=[],
            metavar="KEY=A,B",
            help="try these values of a config's key, and test only the best on dev; "
            "give it again for a grid",
        )
        add(
            "--test-data",
            nargs="+",
            type=Path,
            default=[],
            metavar="DIR",
            help="also score and probe each model on these prepared corpora",
        )
        add(
            "--curve",
            action="store_true",
            help="also train on a half and a quarter of train, and forecast the F1 at twice it",
        )
        add("--export", type=Path, metavar="DIR", help="write each finished job as a small file")
        add(
            "--merge",
            nargs="+",
            type=Path,
            default=[],
            metavar="PATH",
            help="add exported jobs, as files or folders",
        )
        add("--dry-run", action="store_true", help="check everything, and list the jobs")
        add("--threads", type=count, metavar="N", help="the threads of each job")
        add = subparser.add_mutually_exclusive_group().add_argument
        add("--workers", type=count, metavar="N", help="run N jobs at once on this machine")
        add("--scheduler", metavar="ADDRESS", help="a Dask cluster that shares this folder")
        subparser.set_defaults(func=_run)
        return subparser


@relex_command()
def _run(args: argparse.Namespace) -> None:
    # Every `allennlp` command imports this module, and only `study` needs these imports.
    from probing.audit.output_folder import Output
    from probing.study.job_results import exports_in
    from probing.study.plan import parse_grid, plan, read_configs
    from probing.study.running import Machines, check_folder, run_study
    from probing.workflow import gate
    from probing.workflow.defaults import with_analyses
    from relex.models import training

    output = Output(args.output, is_study=True, force=args.force)
    output.check()
    if not args.configs and (args.sweep or args.curve or args.test_data or args.overrides):
        raise RelexError("--sweep, --curve, --test-data and --overrides need configs.")
    points = None if args.fail_if_worse is None else gate.tolerated_points(args.fail_if_worse)
    merged = [job for path in args.merge for job in exports_in(path)]
    options = Options.read(given_options(args, STUDY))
    planned = plan(
        read_configs(args.configs, lambda path: training.read_config(path, args.overrides)),
        training.try_building,
        seeds=args.seeds,
        options=options,
        output=args.output,
        packages=args.include_package,
        included=training.included_modules(args.include_package),
        grid=parse_grid(args.sweep),
        test_data=args.test_data,
        has_curve=args.curve,
        earlier=output.previous_results(),
    )
    # For --fail-if-worse: a merged job is the reference, and the folder's others are not judged.
    names = [j.name for j in merged if not j.part] + [j.name for j in planned if not j.part]
    gated = list(dict.fromkeys(names))
    if points is not None and gated:
        if args.sweep:
            raise RelexError("--fail-if-worse compares configs, and cannot judge a --sweep.")
        gate.check_can_compare(len(gated), with_analyses(options).analyses)
    if args.dry_run:
        check_folder(planned, output)
        print("\n".join(f"{job}: {job.status}" for job in planned))
        return
    machines = Machines(args.threads, args.workers, args.scheduler)
    first = gated[0] if points is not None and gated else None
    found = run_study(
        planned,
        output,
        machines,
        merged=merged,
        export=args.export,
        first=first,
        verbose=args.verbose,
    )
    if points is not None:
        # A corpus that the reference was not tested on has nothing to compare.
        shared = [each for each in found if first in (None, *each.models) and each.models[1:]]
        if not shared:
            raise RelexError("--fail-if-worse found no two models that were tested on one corpus.")
        for results in shared:
            gate.fail_if_worse(results, points, gated or None)
        print(f"\n{gate.passed(shared[0], points)}")
