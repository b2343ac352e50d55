"""Set the edits' drops under a budget against those under `--budget all`.

python scripts/validation/budget.py runs/cnn
python scripts/validation/budget.py runs/cnn --budget 2000
"""

import argparse
from collections import Counter, defaultdict

import probing

WITHIN = 3
METRICS = ("edit_drop", "not_as_expected")
# No other run has it, so `--budget all` shares no draws with the runs that it judges.
SEED_OF_ALL = 20

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("run")
parser.add_argument("--budget")
parser.add_argument("--seeds", type=int, default=20, choices=range(1, SEED_OF_ALL + 1))
args = parser.parse_args()


def figures(**options: object) -> tuple[dict, dict]:
    results = probing.run(args.run, tasks="none", **options)
    rows = {row.task: row for row in results.rows if row.metric in METRICS}
    return rows, {each.task: each.answer for each in results.verdicts if each.metric in METRICS}


whole, _ = figures(budget="all", seed=SEED_OF_ALL, analyses="edits")
found, answers = defaultdict(list), defaultdict(Counter)
for seed in range(args.seeds):
    # With the default analyses, since they share the budget.
    rows, verdicts = figures(budget=args.budget, seed=seed)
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
