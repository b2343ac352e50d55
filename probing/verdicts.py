"""The three answers for each source and task: readable, trained in, used."""

from typing import Any

from scipy.stats import false_discovery_control

QUESTIONS = {"baseline_gain": "readable", "gain": "trained", "excess_drop": "used"}
FALSE_DISCOVERY_RATE = 0.05
NEGLIGIBLE = 1.0

Row = dict[str, Any]


def decide(rows: list[Row]) -> list[Row]:
    """A verdict for each of `rows` that answers a question, corrected across all of them."""
    asked = [row for row in rows if row["metric"] in QUESTIONS]
    # Only an effect above zero can be a yes.
    chances = [row["p"] if row["p"] is not None and row["value"] > 0 else 1.0 for row in asked]
    adjusted = false_discovery_control(chances) if asked else []
    return [
        {key: row[key] for key in ("source", "layer", "task")}
        | {"question": QUESTIONS[row["metric"]], "answer": _answer(row, chance)}
        for row, chance in zip(asked, adjusted, strict=True)
    ]


def _answer(row: Row, adjusted_chance: float) -> str:
    if row["low"] is None:
        return "undecided"
    # When no test example differs, the bootstrap sees no spread; the rule of three gives one.
    margin = 300 / row["n"] if row["low"] == row["high"] else 0
    low, high = row["low"] - margin, row["high"] + margin
    if low >= -NEGLIGIBLE and high <= NEGLIGIBLE:
        return "negligible"
    return "yes" if adjusted_chance <= FALSE_DISCOVERY_RATE and low > 0 else "undecided"
