"""Compares every two seeds of each config in docs/jobs, and counts the pairs with a finding."""

import logging
from collections import defaultdict
from itertools import combinations
from pathlib import Path

from probing.results.comparison import changes, compare_figures
from probing.results.merging import join, renamed
from probing.study.job_results import SUFFIX, Finished

JOBS = Path(__file__).parents[2] / "docs/jobs"

logging.disable(logging.WARNING)  # an export has no predictions, and needs none here
seeds = defaultdict(list)
for path in sorted(JOBS.rglob(f"*{SUFFIX}")):
    job = Finished.read(path)
    for test in job.tests:
        if test.evidence:
            seeds[job.name, job.setup, test.corpus].append(test)

pairs = with_a_finding = 0
for (name, _, _), tests in seeds.items():
    for pair in combinations(tests, 2):
        named = dict(zip(("first", "second"), pair, strict=True))
        results = join([renamed(test.results, {name: new}) for new, test in named.items()])
        triggers = {new: results.sources[new].triggers for new in named}
        compare_figures(results, {new: [test.evidence] for new, test in named.items()}, triggers)
        pairs += 1
        with_a_finding += any(each.is_clear for each in changes(results, "second"))
print(f"{with_a_finding} of {pairs} pairs of seeds have a clear change.")
