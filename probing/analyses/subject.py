"""What an analysis is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probing.bootstrap import RESAMPLES, Bootstrap, Estimate
from probing.probes import DEFAULT_L2, NO_LABEL, ProbeResult, Targets, Vectors, fit_probes
from probing.solver import Features
from probing.tasks import Labels
from probing.width import REDUCTIONS, reduce_width
from relex.corpus import Corpus
from relex.scoring import Score

RELATION = "relation"


class Finding(NamedTuple):
    task: str
    metric: str
    estimate: Estimate
    versus: str | None = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    analyses: tuple[str, ...] = ("intervals",)
    l2: Sequence[float] = DEFAULT_L2
    width: int | None = None
    reduction: str = REDUCTIONS[0]
    seed: int = 0


class Context:
    """What all sources of one command share, so that their results are paired."""

    def __init__(self, corpus: Corpus, labels: Labels, settings: Settings) -> None:
        self.corpus = corpus
        self.labels = labels
        self.settings = settings
        self.targets = {task: Targets.of(splits) for task, splits in labels.items()}
        self.test = self._bootstrap("test")

    @cached_property
    def train(self) -> Bootstrap:
        return self._bootstrap("train")

    def _bootstrap(self, split: str) -> Bootstrap:
        resamples = RESAMPLES if "intervals" in self.settings.analyses else 0
        sentences = [example.sentence_id for example in self.corpus.splits[split]]
        return Bootstrap(sentences, resamples, self.settings.seed)

    def accuracy(self, task: str, result: ProbeResult) -> np.ndarray:
        return self.test.accuracy(self.targets[task].codes["test"], result.predicted)

    def finding(
        self, task: str, metric: str, draws: np.ndarray, versus: str | None = None
    ) -> Finding:
        if task == RELATION:
            size = len(self.corpus.splits["test"])
        else:
            size = int((self.targets[task].codes["test"] != NO_LABEL).sum())
        return Finding(task, metric, Estimate.of(draws, size), versus)

    def relation_score(self, predicted: Sequence[str], kept: Sequence[bool] | None = None) -> Score:
        gold = [example.label for example in self.corpus.splits["test"]]
        if kept is not None:
            gold = [label if keep else None for label, keep in zip(gold, kept, strict=True)]
        info = self.corpus.info
        return self.test.relation_score(info.score, info.negative_label, gold, predicted)


@dataclass
class Subject:
    """One source at one layer. `raw` is as the model gave it; `vectors` follows --width."""

    context: Context
    raw: Vectors
    untrained: Callable[[], Vectors | None] = lambda: None
    classify: Callable[[np.ndarray], list[str] | None] = lambda vectors: None
    # What could not be done, and why.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def vectors(self) -> Vectors:
        settings = self.context.settings
        if settings.width is None:
            return self.raw
        return reduce_width(self.raw, settings.width, settings.reduction, settings.seed)

    @cached_property
    def features(self) -> Features:
        return Features(self.vectors["train"])

    @cached_property
    def probes(self) -> dict[str, ProbeResult]:
        return self.fit(self.context.targets)

    @cached_property
    def relations(self) -> list[str] | None:
        return self.classify(self.raw["test"])

    def fit(self, targets: Mapping[str, Targets]) -> dict[str, ProbeResult]:
        return fit_probes(self.features, self.vectors, targets, self.context.settings.l2)

    def accuracy(self, task: str) -> np.ndarray:
        return self.context.accuracy(task, self.probes[task])
