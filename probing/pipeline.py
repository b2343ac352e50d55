"""From sources and labels to results: the work of `allennlp probe`."""

import functools
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from probing import details, results
from probing.analyses import ANALYSES
from probing.analyses.subject import RELATION, Context, Finding, Subject
from probing.baselines import best_baseline, fit_baselines
from probing.paper import published
from probing.probes import ProbeResult, Vectors
from probing.sources.base import Layer, VectorSource
from probing.sources.store import VectorStore
from relex.errors import located
from relex.files import read_json, value_hash, write_json
from relex.progress import progress

logger = logging.getLogger(__name__)

# task -> the draws of its score
Scores = Mapping[str, Any]


class Pipeline:
    """Sources are added one at a time, so that only one model is in memory.

    Each layer's results are kept on disk until `finish`, so that a killed command resumes.
    """

    def __init__(self, context: Context, corpus_hash: str, folder: Path) -> None:
        self._context = context
        self._folder = folder
        self._unfinished = folder / ".unfinished"
        self._store = VectorStore(context.corpus)
        header = details.header(context, corpus_hash)
        self._key = value_hash(header, self._store.contents)
        self._results: results.Results = header | {"sources": {}, "rows": [], "probes": []}
        self._scores: dict[str, dict[Layer, Scores]] = {}
        self._baselines = fit_baselines(context.corpus, context.targets)
        self._baseline_scores: dict[str, Scores] = {}
        for name, probes in self._baselines.items():
            self._describe(name, {"kind": "baseline", "paper_variant": [name, "", "false"]})
            scores = {task: context.accuracy(task, result) for task, result in probes.items()}
            self._baseline_scores[name] = scores
            self._record(name, None, _rows(self._accuracies(probes, scores)), self._details(probes))

    def add(self, name: str, kind: str, source: VectorSource) -> None:
        folder, seed = self._folder / "vectors" / name, self._context.settings.seed

        @functools.cache
        def untrained() -> Mapping[Layer, Vectors]:
            twin = source.untrained(seed)
            return (
                self._store.fetch(twin, folder / "untrained", f"untrained {seed}") if twin else {}
            )

        with located(name):
            layers, headline = self._store.fetch(source, folder), source.layers()[-1]
            fingerprint = source.fingerprint()
            facts: dict[str, Any] = {"kind": kind, "location": source.location}
            facts |= {"fingerprint": fingerprint, "layers": list(layers)}
            facts |= {"width": layers[headline]["train"].shape[1]}
            notes = self._describe(name, facts | source.describe())["notes"]
            self._scores[name] = {}
            for layer, vectors in progress(layers.items(), f"probing {name}"):
                stem = name if layer == headline else f"{name}/layer-{layer}"
                kept = self._unfinished / value_hash(self._key, kind, fingerprint, layer, stem)
                if not kept.is_file():
                    subject = Subject(self._context, vectors, lambda at=layer: untrained().get(at))  # type: ignore[misc]
                    if layer is None:
                        subject.classify = source.classify
                    write_json(kept, self._analyse(subject, stem))
                part = read_json(kept)
                self._record(name, layer, part["rows"], part["probes"])
                self._scores[name][layer] = part["scores"]
                notes += part["notes"] * (layer == headline)

    def finish(self) -> results.Results:
        for earlier, later in combinations(self._scores, 2):
            self._compare(later, earlier)
        for name, probes in self._baselines.items():
            self._write_predictions(name, probes, None)
        results.save(self._results, self._folder)
        shutil.rmtree(self._unfinished, ignore_errors=True)
        return self._results

    def _describe(self, name: str, facts: dict[str, Any]) -> dict[str, Any]:
        context = self._context
        paper = published(
            context.corpus.info, context.labels.suite, facts.pop("paper_variant", None)
        )
        source: dict[str, Any] = {"seed": None, "layers": [None], "paper": paper, "notes": []}
        source |= facts
        if "trained_on" in facts and facts["trained_on"]["hash"] != self._results["corpus"]["hash"]:
            note = f"trained on other files ({facts['trained_on']['name']}) than those probed"
            logger.warning(
                "%s was %s. Make sure that it never saw these test sentences.", name, note
            )
            source["notes"].append(note)
        self._results["sources"][name] = source
        return source

    def _analyse(self, subject: Subject, stem: str) -> dict[str, Any]:
        context = self._context
        scores = {task: subject.accuracy(task) for task in context.targets}
        findings = [*self._accuracies(subject.probes, scores), *self._baseline_gains(scores)]
        if subject.relations is not None:
            score = context.relation_score(subject.relations)
            scores[RELATION] = score.f1
            findings += [context.finding(RELATION, *metric) for metric in score._asdict().items()]
        for name, analyse in ANALYSES.items():
            if name in context.settings.analyses:
                findings += analyse(subject)
        self._write_predictions(stem, subject.probes, subject.relations)
        return {
            "rows": _rows(findings),
            "probes": self._details(subject.probes),
            "notes": subject.notes,
            "scores": {
                t: [None if np.isnan(x) else x for x in d.tolist()] for t, d in scores.items()
            },
        }

    def _accuracies(self, probes: Mapping[str, ProbeResult], scores: Scores) -> Iterator[Finding]:
        context = self._context
        for task, result in probes.items():
            gold = context.targets[task].codes["test"]
            balanced = context.test.balanced_accuracy(gold, result.predicted)
            yield context.finding(task, "accuracy", scores[task])
            yield context.finding(task, "balanced_accuracy", balanced)

    def _baseline_gains(self, scores: Scores) -> Iterator[Finding]:
        context = self._context
        for task, labels in context.labels.items():
            baseline = best_baseline(self._baselines, task, labels.task)
            gain = scores[task] - self._baseline_scores[baseline][task]
            yield context.finding(task, "baseline_gain", gain, baseline)

    def _compare(self, one: str, other: str) -> None:
        """Headline against headline; a lower layer against its like, or the other's only one."""
        if len(self._scores[other]) > len(self._scores[one]):
            one, other = other, one
        ours, theirs = self._scores[one], self._scores[other]
        for layer, scores in ours.items():
            is_headline = layer == list(ours)[-1] or len(theirs) == 1
            against = list(theirs.values())[-1] if is_headline else theirs.get(layer, {})
            findings = [
                self._context.finding(
                    task,
                    "f1_difference" if task == RELATION else "accuracy_difference",
                    np.array(scores[task], float) - np.array(against[task], float),
                    other,
                )
                for task in scores
                if task in against
            ]
            self._record(one, layer, _rows(findings), [])

    def _details(self, probes: Mapping[str, ProbeResult]) -> list[dict[str, Any]]:
        return [details.probe_details(self._context, *probe) for probe in probes.items()]

    def _write_predictions(
        self, stem: str, probes: Mapping[str, ProbeResult], relations: list[str] | None
    ) -> None:
        path = self._folder / "predictions" / f"{stem}.csv"
        details.write_predictions(path, self._context, probes, relations)

    def _record(self, name: str, layer: Layer, rows: list[dict], probes: list[dict]) -> None:
        place = {"source": name, "seed": self._results["sources"][name]["seed"], "layer": layer}
        self._results["rows"] += [place | row for row in rows]
        self._results["probes"] += [place | probe for probe in probes]


def _rows(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [
        {"task": task, "metric": metric, "versus": versus} | estimate._asdict()
        for task, metric, estimate, versus in findings
    ]
