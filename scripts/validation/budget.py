"""Set the edits' drops under a budget against those under `--budget all`.

python scripts/validation/budget.py runs/cnn         # the default budget
python scripts/validation/budget.py runs/cnn 2000
"""

import sys
from collections import Counter, defaultdict

import probing

SEEDS, WITHIN = 20, 3
METRICS = ("edit_drop", "not_as_expected")
run, budget = sys.argv[1], (sys.argv[2:] or [None])[0]


def figures(budget: str | None, seed: int) -> tuple[dict, dict]:
    """With the default analyses, since they share the budget."""
    results = probing.run(run, tasks="none", budget=budget, seed=seed)
    rows = {row.task: row for row in results.rows if row.metric in METRICS}
    return rows, {each.task: each.answer for each in results.verdicts if each.metric in METRICS}


# Under another seed, so that it shares no draws with the runs that it judges.
whole, _ = figures("all", SEEDS)
found, answers = defaultdict(list), defaultdict(Counter)
for seed in range(SEEDS):
    rows, verdicts = figures(budget, seed)
    for edit, row in rows.items():
        found[edit].append(row)
        answers[edit][verdicts.get(edit)] += 1

print(f"| Edit | All | Mean | Within {WITHIN} | Largest gap | Covered | Mean width | Verdicts |")
for edit, rows in found.items():
    value = whole[edit].value
    gaps = [abs(row.value - value) for row in rows]
    covered = sum(row.low <= value <= row.high for row in rows)
    width = sum(row.high - row.low for row in rows) / len(rows)
    print(
        f"| {edit} | {value:.1f} | {sum(row.value for row in rows) / len(rows):.1f} "
        f"| {sum(gap <= WITHIN for gap in gaps)} of {len(rows)} "
        f"| {max(gaps):.1f} | {covered} | {width:.1f} | {dict(answers[edit])} |"
    )
