"""Collects the finished jobs in a study's folder into one set of results for each corpus."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from probing.audit.output_folder import Output
from probing.results import RELATION, ResultSet, Row, metrics
from probing.results.comparison import Scores, compare_figures, compare_scores
from probing.results.csv_files import PREDICTIONS, read_table
from probing.results.learning_curve import SHARES, add_curve, add_gains_by_relation
from probing.results.merging import check_comparable
from probing.results.records import Layer, Transfer, Trial
from probing.results.seeds import add_ensemble, join_seeds
from probing.study.job_results import SUFFIX, Finished, Tested
from probing.study.jobs import Job
from relex.errors import RelexError

MERGED = "merged"


class Collected(NamedTuple):
    # This command's jobs come first, then the newest. Where jobs disagree, the first one wins.
    jobs: list[Finished]
    trials: list[Trial]
    notes: list[str]

    @property
    def chosen(self) -> set[str]:
        return {job.name for job in self.jobs if self.is_reported(job)}

    def is_reported(self, job: Finished) -> bool:
        if job.swept is None:
            return job.part is None
        best = [(each.config, each.settings) for each in self.trials if each.is_chosen]
        return (job.swept.config, job.swept.settings) in best


def add_exports(merged: Sequence[Finished], output: Output) -> None:
    """Copy exported jobs into the study's folder.

    Two different jobs with one name and seed cannot both stay. That is an error, so that neither is
    dropped silently.
    """
    held = {} if output.force else {str(job): job for job in _merged_in(output.folder)}
    given: dict[str, Finished] = {}
    for job in merged:
        if not given.setdefault(str(job), job).is_same(job):
            raise RelexError(f"two of the exports are {job}, and they differ. Merge only one.")
        if not held.get(str(job), job).is_same(job):
            raise RelexError(
                f"{output.folder} already holds another export of {job}. Add --force to replace it."
            )
    for job in given.values():
        job.export(output.folder / MERGED)


def collect(folder: Path, planned: Sequence[Job], failed: Collection[str]) -> Collected:
    states = sorted(folder.glob("jobs/*/seed-*/state.json"), key=lambda p: -p.stat().st_mtime)
    found = [job for state in states if (job := Finished.in_folder(state.parent))]
    local, notes = {str(job): job for job in found}, []
    for job in _merged_in(folder):
        if str(job) not in local:
            found.append(job)
        elif not local[str(job)].is_same(job):
            notes.append(f"Left out the export of {job}: this folder has its own, which differs.")
    order = {str(job): at for at, job in enumerate(planned)}
    found.sort(key=lambda job: order.get(str(job), len(order)))

    # If every planned seed of a config failed, its other seeds may be of an earlier version.
    lost = {job.name for job in planned} - {job.name for job in planned if str(job) not in failed}
    jobs = []
    setups: dict[tuple[str, str], str] = {}
    for job in found:
        if str(job) in failed or job.name in lost:
            continue
        claims = {("job", job.name): job.setup}
        if job.swept:
            claims["sweep", job.swept.config] = job.swept.setup
        if all(setups.get(key, setup) == setup for key, setup in claims.items()):
            setups |= claims
            jobs.append(job)
        else:
            notes.append(
                f"Left out {job}: its config or inputs differ from those of the other jobs of its "
                "config. To include it, run the study again with its config and enough --seeds."
            )
    return Collected(jobs, list(_trials(jobs)), notes)


def results_by_corpus(
    collected: Collected, failures: Mapping[str, str], leading: Sequence[str] = ()
) -> dict[str, ResultSet]:
    """Join the jobs' results for each corpus.

    The `leading` models come first, because the other models are compared with the first.
    """
    notes = list(collected.notes)
    groups: dict[str, list[tuple[Finished, Tested]]] = defaultdict(list)
    names: dict[str, str] = {}  # a corpus may lie in folders of different names
    reported = list(filter(collected.is_reported, collected.jobs))
    notes += [f"{job} is the best on dev, and not yet tested." for job in reported if not job.tests]
    for job in reported:
        for test in job.tests:
            group = groups[names.setdefault(test.results.corpus.hash, test.corpus)]
            try:
                for _, other in group:
                    check_comparable(other.results, test.results)
            except RelexError as error:
                notes.append(f"Left out {job} on {test.corpus}: {error}")
            else:
                group.append((job, test))
    found = {corpus: _joined(group, failures, leading) for corpus, group in groups.items()}
    for corpus, results in found.items():
        for name in results.models:
            seeds = [(job, test) for job, test in groups[corpus] if job.name == name]
            _add_gains(results, name, seeds, collected.jobs)
        results.judge()
    for job in collected.jobs:
        if job.part and job.setup not in (each.setup for each in reported):
            notes.append(f"Left out {job}: its config has no finished job on all of train.")
    homes = {job.name: _trained_on(job, names) for job in reported if job.tests}
    transfer = [
        Transfer(
            source=row.source,
            trained_on=homes[row.source],
            tested_on=corpus,
            f1=row.value,
            low=row.low,
            high=row.high,
        )
        for corpus, results in found.items()
        for row in results.headline_rows()
        if row.metric == metrics.F1.name
    ]
    for results in found.values():
        results.notes, results.trials = [*results.notes, *notes], collected.trials
        results.transfer = transfer if len(found) > 1 else []
    return found


def _trained_on(job: Finished, names: Mapping[str, str]) -> str:
    """Name the job's own corpus. It may have been probed on another with the same test split."""
    results = job.tests[0].results
    own = results.sources[job.name].trained_on
    return names.get(own.hash, own.name) if own else names[results.corpus.hash]


def _joined(
    group: list[tuple[Finished, Tested]], failures: Mapping[str, str], leading: Sequence[str]
) -> ResultSet:
    names = [job.name for job, _ in group]
    models = [name for name in dict.fromkeys([*leading, *names]) if name in names]
    group = sorted(group, key=lambda pair: (pair[0].seed, models.index(pair[0].name)))
    parts = []
    for job, test in group:
        part = test.results.model_copy()
        if job.dev_f1 is not None and test is job.tests[0]:
            source = part.sources[job.name]
            place = {"source": job.name, "seed": source.seed, "layer": source.headline_layer}
            cells = {"task": RELATION, "metric": metrics.DEV_F1.name, "value": job.dev_f1}
            part.rows = [*part.rows, Row.model_validate(place | cells)]
            part.metrics = part.metrics | {metrics.DEV_F1.name: metrics.DEV_F1}
        parts.append(part)
    results = join_seeds(parts, failures)
    tests = {name: [test for job, test in group if job.name == name] for name in models}
    layers = {name: results.sources[name].headline_layer for name in results.models}
    compare_scores(results, {name: _scores(tests[name], layers[name]) for name in layers})
    evidence = {name: [test.evidence for test in tests[name] if test.evidence] for name in models}
    triggers = {
        name: [each for test in tests[name] for each in test.results.sources[name].triggers]
        for name in models
    }
    # Every seed needs evidence, or the difference would not match the model's mean figures.
    whole = {name: each for name, each in evidence.items() if len(each) == len(tests[name])}
    compare_figures(results, whole, triggers)
    return results


def _add_gains(
    results: ResultSet, name: str, seeds: list[tuple[Finished, Tested]], jobs: Sequence[Finished]
) -> None:
    """Add what the model gains from its seeds together, and from more train data."""
    tests, layer = [test for _, test in seeds], results.sources[name].headline_layer
    if all(test.predictions for test in tests):
        paths = filter(None, (test.predictions for test in tests))
        add_ensemble(results, name, [read_table(path, PREDICTIONS) for path in paths])
    parts: dict[float, list[Tested]] = defaultdict(list)
    for job in jobs:
        if job.part and (job.part.config, job.setup) == (name, seeds[0][0].setup):
            for test in job.tests:
                if _share_resamples(test.results, results):
                    parts[job.part.share].append(test)
    by_share = {share: _scores(each, layer)[layer] for share, each in sorted(parts.items())}
    add_curve(results, name, by_share, _scores(tests, layer)[layer])
    half, whole = ([t.evidence for t in each if t.evidence] for each in (parts[max(SHARES)], tests))
    add_gains_by_relation(results, name, half, whole)


def _share_resamples(one: ResultSet, other: ResultSet) -> bool:
    ours, theirs = ((r.corpus.hash, r.corpus.sizes["test"], r.settings.seed) for r in (one, other))
    return ours == theirs


def _scores(seeds: Sequence[Tested], layer: Layer) -> Scores:
    tasks = {task for seed in seeds for task in seed.draws}
    return {layer: {task: [s.draws[task] for s in seeds if task in s.draws] for task in tasks}}


def _merged_in(folder: Path) -> list[Finished]:
    return list(map(Finished.read, sorted((folder / MERGED).glob(f"*{SUFFIX}"))))


def _trials(jobs: Sequence[Finished]) -> Iterator[Trial]:
    sweeps: dict[str, dict[str, list[Finished]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        if job.swept and job.dev_f1 is not None:
            sweeps[job.swept.config][job.name].append(job)
    for config, variants in sweeps.items():
        means = {name: fmean(job.dev_f1 or 0 for job in runs) for name, runs in variants.items()}
        best = max(sorted(means), key=means.__getitem__)
        for name, runs in variants.items():
            yield Trial(
                config=config,
                settings=runs[0].swept.settings if runs[0].swept else {},
                dev_f1=means[name],
                seeds=len(runs),
                is_chosen=name == best,
            )
