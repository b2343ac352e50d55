"""Look-ups into results that the tables, figures and page share."""

from collections import defaultdict
from typing import Any

from probing.analyses.subject import RELATION
from probing.results import Results, headline_rows
from probing.verdicts import Row

# The gain, in points, that gets the darkest shade.
FULL_SHADE = 50


class View:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.tasks: dict[str, Any] = results["tasks"]
        self.sources: dict[str, Any] = results["sources"]
        self.models = [name for name, facts in self.sources.items() if facts["kind"] != "baseline"]
        self.rows = headline_rows(results)
        self._rows = {(row["source"], row["task"], row["metric"]): row for row in self.rows}
        self._answers = {
            (v["source"], v["task"], v["question"]): v["answer"] for v in results["verdicts"]
        }
        self._probes: dict[tuple[str, str], Any] = {}
        for probe in results["probes"]:
            if probe["layer"] == self.sources[probe["source"]]["layers"][-1]:
                self._probes.setdefault((probe["source"], probe["task"]), probe)
        self.columns = [*self.tasks, *([RELATION] if self.has("f1") else [])]

    def row(self, source: str, task: str, metric: str | None = None) -> Row | None:
        """By default the task's own score: accuracy, or the relation's F1."""
        return self._rows.get((source, task, metric or ("f1" if task == RELATION else "accuracy")))

    def has(self, metric: str, source: str | None = None) -> bool:
        return any(key[2] == metric and source in (None, key[0]) for key in self._rows)

    def answer(self, source: str, task: str, question: str) -> str | None:
        return self._answers.get((source, task, question))

    def probe(self, source: str, task: str) -> Any:
        return self._probes[source, task]

    def heading(self, task: str) -> str:
        return "F1" if task == RELATION else task + "\u2020" * bool(self.tasks[task]["caveat"])

    def title(self, source: str) -> str:
        layer = self.sources[source]["layers"][-1]
        return source if layer is None else f"{source} (layer {layer})"

    def footnotes(self) -> list[str]:
        flagged = defaultdict(list)
        for name, task in self.tasks.items():
            if task["caveat"]:
                flagged[task["caveat"]].append(name)
        notes = [f"\u2020 {', '.join(names)}: {caveat}." for caveat, names in flagged.items()]
        if RELATION in self.columns:
            notes.append(f"F1 is {self.results['corpus']['score_description']}.")
        return notes

    def caption(self) -> str:
        settings = self.results["settings"]
        width = f", at width {settings['width']} ({settings['reduction']})" * bool(
            settings["width"]
        )
        corpus = self.results["corpus"]["title"]
        return f"Probe accuracy in percent on the test split of {corpus}{width}."

    def interval_note(self) -> str:
        if "intervals" not in self.results["settings"]["analyses"]:
            return "No intervals were computed."
        if any(len(facts.get("seeds", ())) > 1 for facts in self.sources.values()):
            return (
                "95% intervals cover the choice of test sentences and, for a model with several "
                "seeds, the training seed."
            )
        return "95% intervals cover the choice of test sentences, not the training seed."

    def layer_curves(self) -> dict[str, dict[str, list[Row]]]:
        """task -> source -> its accuracy rows, for sources probed at several layers."""
        curves: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in self.results["rows"]:
            layers = self.sources[row["source"]]["layers"]
            if row["metric"] == "accuracy" and row["layer"] is not None and len(layers) > 1:
                curves[row["task"]][row["source"]].append(row)
        return curves

    def slices(self) -> dict[str, list[str]]:
        """slicing -> its metrics."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for row in self.rows:
            if row["metric"].startswith("f1/"):
                found[row["metric"].split("/")[1]][row["metric"]] = None
        return {slicing: list(metrics) for slicing, metrics in found.items()}

    def differences(self) -> dict[str, dict[str, Row]]:
        """source -> task -> its paired difference from the first model."""
        found: dict[str, dict[str, Row]] = defaultdict(dict)
        for row in self.rows:
            if not row["metric"].endswith("_difference"):
                continue
            if row["versus"] == self.models[0]:
                found[row["source"]][row["task"]] = row
            elif row["source"] == self.models[0]:
                low, high = (None if row[end] is None else -row[end] for end in ("high", "low"))
                found[row["versus"]][row["task"]] = {
                    "value": -row["value"],
                    "low": low,
                    "high": high,
                }
        return found

    def gain(self, source: str, task: str) -> float | None:
        row = self.row(source, task, "baseline_gain")
        return row["value"] if row else None

    def shade(self, source: str, task: str) -> str:
        """Blue for a gain over the baseline, orange for a loss."""
        gain = self.gain(source, task)
        if gain is None:
            return "#f4f5f7"
        strength = min(abs(gain) / FULL_SHADE, 1)
        full = (110, 165, 228) if gain > 0 else (238, 150, 84)  # light enough for black text
        return "#" + "".join(f"{round(255 + strength * (part - 255)):02x}" for part in full)
