"""From sources and labels to results: the work of `allennlp probe`."""

import functools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from probing import details
from probing.analyses import ANALYSES
from probing.analyses.subject import RELATION, Context, Finding, Subject
from probing.baselines import best_baseline, fit_baselines
from probing.paper import published
from probing.probes import ProbeResult, Vectors
from probing.results import Results
from probing.sources.base import Layer, VectorSource
from probing.sources.store import VectorStore
from relex.errors import located
from relex.progress import progress

logger = logging.getLogger(__name__)


class Pipeline:
    """Sources are added one at a time, so that only one model is in memory."""

    def __init__(self, context: Context, corpus_hash: str, folder: Path) -> None:
        self._context = context
        self._folder = folder
        self._store = VectorStore(context.corpus)
        self._results: Results = details.header(context, corpus_hash) | {
            "sources": {},
            "rows": [],
            "probes": [],
        }
        # source -> layer -> task -> draws of its score, for the paired differences
        self._scores: dict[str, dict[Layer, dict[str, np.ndarray]]] = {}
        self._predictions: dict[str, tuple[Mapping[str, ProbeResult], list[str] | None]] = {}
        self._baselines = fit_baselines(context.corpus, context.targets)
        for name, probes in self._baselines.items():
            self._describe(name, {"kind": "baseline", "paper_variant": [name, "", "false"]})
            self._record_probes(name, None, probes, None)

    def add(self, name: str, kind: str, source: VectorSource) -> None:
        with located(name):
            layers = self._store.fetch(source, self._folder / "vectors" / name)
            facts: dict[str, Any] = {
                "kind": kind,
                "location": source.location,
                "fingerprint": source.fingerprint(),
            }
            facts |= {
                "layers": list(layers),
                "width": layers[source.layers()[-1]]["train"].shape[1],
            }
            notes = self._describe(name, facts | source.describe())["notes"]

            @functools.cache
            def untrained() -> Mapping[Layer, Vectors]:
                twin = source.untrained(self._context.settings.seed)
                folder = self._folder / "vectors" / name / "untrained"
                return self._store.fetch(twin, folder) if twin else {}

            self._scores[name] = {}
            for layer, vectors in progress(layers.items(), f"probing {name}"):
                subject = Subject(self._context, vectors, _at(untrained, layer))
                if layer is None:
                    subject.classify = source.classify
                self._analyse(name, layer, subject)
                if layer == source.layers()[-1]:
                    notes += subject.notes

    def finish(self) -> Results:
        for one, other in combinations(self._scores, 2):
            # A source with one layer is set against each layer of the other.
            if len(self._scores[other]) > 1 or len(self._scores[one]) == 1:
                one, other = other, one
            theirs = self._scores[other]
            for layer, scores in self._scores[one].items():
                if len(theirs) == 1 or layer in theirs:
                    against = theirs.get(layer) or next(iter(theirs.values()))
                    self._record(one, layer, self._differences(scores, against, other))
        for stem, (probes, relations) in self._predictions.items():
            path = self._folder / "predictions" / f"{stem}.csv"
            details.write_predictions(path, self._context, probes, relations)
        return self._results

    def _describe(self, name: str, facts: dict[str, Any]) -> dict[str, Any]:
        corpus, settings = self._results["corpus"], self._results["settings"]
        paper = published(corpus["name"], settings["suite"], facts.pop("paper_variant", None))
        source: dict[str, Any] = {
            "seed": None,
            "layers": [None],
            "paper": paper,
            "notes": [],
        } | facts
        if facts.get("trained_on", corpus)["hash"] != corpus["hash"]:
            note = f"trained on other files ({facts['trained_on']['name']}) than those probed"
            logger.warning(
                "%s was %s. Make sure that it never saw these test sentences.", name, note
            )
            source["notes"].append(note)
        self._results["sources"][name] = source
        return source

    def _analyse(self, name: str, layer: Layer, subject: Subject) -> None:
        context = self._context
        self._record_probes(name, layer, subject.probes, subject.relations)
        scores = self._scores[name][layer] = {
            task: subject.accuracy(task) for task in context.targets
        }
        self._record(name, layer, self._baseline_gains(scores))
        if subject.relations is not None:
            score = context.relation_score(subject.relations)
            scores[RELATION] = score.f1
            metrics = score._asdict().items()
            self._record(name, layer, (context.finding(RELATION, *metric) for metric in metrics))
        for analysis in context.settings.analyses:
            if analysis in ANALYSES:
                self._record(name, layer, ANALYSES[analysis](subject))

    def _baseline_gains(self, scores: Mapping[str, np.ndarray]) -> Iterator[Finding]:
        context = self._context
        for task, labels in context.labels.items():
            baseline = best_baseline(self._baselines, task, labels.task)
            gain = scores[task] - context.accuracy(task, self._baselines[baseline][task])
            yield context.finding(task, "baseline_gain", gain, baseline)

    def _differences(
        self, scores: Mapping[str, np.ndarray], against: Mapping[str, np.ndarray], versus: str
    ) -> Iterator[Finding]:
        for task in scores:
            if task in against:
                metric = "f1_difference" if task == RELATION else "accuracy_difference"
                yield self._context.finding(task, metric, scores[task] - against[task], versus)

    def _record_probes(
        self,
        name: str,
        layer: Layer,
        probes: Mapping[str, ProbeResult],
        relations: list[str] | None,
    ) -> None:
        context = self._context
        for task, result in probes.items():
            balanced = context.test.balanced_accuracy(
                context.targets[task].codes["test"], result.predicted
            )
            findings = [
                context.finding(task, "accuracy", context.accuracy(task, result)),
                context.finding(task, "balanced_accuracy", balanced),
            ]
            self._record(name, layer, findings)
            self._results["probes"].append(
                self._place(name, layer) | details.probe_details(context, task, result)
            )
        is_headline = layer == self._results["sources"][name]["layers"][-1]
        self._predictions[name if is_headline else f"{name}/layer-{layer}"] = (probes, relations)

    def _place(self, name: str, layer: Layer) -> dict[str, Any]:
        return {"source": name, "seed": self._results["sources"][name]["seed"], "layer": layer}

    def _record(self, name: str, layer: Layer, findings: Iterable[Finding]) -> None:
        for task, metric, estimate, versus in findings:
            row = {"task": task, "metric": metric, "versus": versus} | estimate._asdict()
            self._results["rows"].append(self._place(name, layer) | row)


def _at(
    layers: Callable[[], Mapping[Layer, Vectors]], layer: Layer
) -> Callable[[], Vectors | None]:
    return lambda: layers().get(layer)
