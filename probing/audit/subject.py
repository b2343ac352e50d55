"""An analysis is given a `Subject`: one model, with the `Context` that all models share."""

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np

from probing.audit.asking import Asker
from probing.audit.failed_answers import ASKING_TWICE, Failures, Steadiness
from probing.audit.planning import Plan
from probing.audit.stored_steps import Steps
from probing.options import Options
from probing.probes.baselines import Baselines, fit_baselines
from probing.probes.labelling import Labels
from probing.probes.linear import NO_LABEL, ProbeResult, Targets, Vectors, fit_probes
from probing.probes.solver import Features
from probing.probes.width import reduce_width
from probing.results.intervals import RESAMPLES, Bootstrap, Estimate
from probing.results.metrics import Metric
from probing.results.outcome import Finding
from probing.results.records import Sentence
from probing.sources.model import NO_ANSWER, Answers
from probing.sources.source import Source
from relex.corpus import Corpus, Example
from relex.corpus.prepared import NO_DOCUMENTS
from relex.edits.inverse_labels import inverses
from relex.errors import RelexError
from relex.files import value_hash
from relex.scoring import Gold, Score, gold_of, label_to_compare

T = TypeVar("T")

# The head may disagree with `predict` on this percentage of test, as rounding can tip a few.
_MOST_DISAGREEMENT = 2
# What an analysis may need -> why a source can lack it
NEEDS = {
    "answers": "it gives no relation labels",
    "predict": "it cannot be asked about new sentences",
    "encode": "it gives no vectors",
    "head": "it has no classifier over its vectors",
    "untrained": "it has no untrained version",
    "documents": "it finds no entities. Train it with entities=true, or give --entities",
}


class Context:
    def __init__(
        self,
        corpus: Corpus,
        labels: Labels,
        settings: Options,
        whole: Corpus | None = None,
        plan: Plan | None = None,
    ) -> None:
        self.corpus = corpus
        # What `corpus` is a sample of, or else itself. Training may have seen all of it.
        self.whole = whole or corpus
        self.labels = labels
        self.settings = settings
        self.plan = plan or Plan(corpus, self.whole, settings, {})
        self.targets = {task: Targets.of(splits) for task, splits in labels.items()}
        self.test = self._bootstrap("test")
        self._shared: dict[Hashable, Any] = {}

    @cached_property
    def train(self) -> Bootstrap:
        return self._bootstrap("train")

    @cached_property
    def baselines(self) -> Baselines:
        return {} if self.corpus.is_test_only else fit_baselines(self.corpus, self.targets)

    @property
    def resamples(self) -> int:
        return RESAMPLES if "intervals" in self.settings.analyses else 0

    def _bootstrap(self, split: str) -> Bootstrap:
        sentences = [example.sentence_id for example in self.corpus.splits[split]]
        return Bootstrap(sentences, self.resamples, self.settings.seed)

    def shared(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """Return `compute(context, *arguments)`, which is computed once for all sources."""
        key = (compute, *arguments)
        if key not in self._shared:
            self._shared[key] = compute(self, *arguments)
        return self._shared[key]

    def size(self, task: str) -> int:
        """Count the test examples that a probing task labels, or all of them for another task."""
        if task in self.targets:
            return int((self.targets[task].codes["test"] != NO_LABEL).sum())
        return len(self.corpus.splits["test"])

    def accuracy(self, task: str, result: ProbeResult) -> np.ndarray:
        return self.test.accuracy(self.targets[task].codes["test"], result.predicted)

    @cached_property
    def gold(self) -> list[Gold]:
        """Return the gold label, or labels, of each test example."""
        return list(map(gold_of, self.corpus.splits["test"]))

    def relation_score(self, predicted: Sequence[str], kept: Sequence[bool] | None = None) -> Score:
        gold: Sequence[Gold | None] = self.gold
        if kept is not None:
            gold = [label if keep else None for label, keep in zip(gold, kept, strict=True)]
        return self.test.relation_score(self.corpus.info.scoring, gold, predicted)


def sentence_of(example: Example) -> Sentence:
    return Sentence(
        id=example.id,
        words=list(example.words),
        head=example.head,
        tail=example.tail,
        head_type=example.head_type,
        tail_type=example.tail_type,
        gaps=list(example.spacing.gaps) if example.spacing else None,
    )


class Untrained(NamedTuple):
    """This is the same model before it was trained."""

    vectors: Callable[[], Vectors]
    # It changes whenever the untrained model does, and is None if that cannot be known.
    identity: str | None


@dataclass(frozen=True)
class Subject:
    """An analysis is given a subject, which is one source at one layer, on one corpus.

    A statistic is an array of *draws*: its value on test, then on each resample of the sentences.
    All statistics share the resamples, so the difference of two is paired. If the analysis cannot
    do something, append a text that says so to the list `notes`.
    """

    context: Context
    # None at a lower layer, which has only vectors.
    source: Source | None = None
    # split -> rows, as the model gave them. `vectors` follows --width.
    raw: Vectors = field(default_factory=dict)
    untrained: Untrained | None = None
    # Where its probes and analyses are kept for the next command.
    steps: Steps = field(default_factory=lambda: Steps(None))
    # The examples that the model was trained on, if they are at hand.
    own_train: Callable[[], Sequence[Example] | None] = lambda: None
    # Whether the source itself says what it was trained on.
    knows_its_train: bool = False
    # A user's analysis appends what it could not do, and why.
    notes: list[str] = field(default_factory=list)
    # What the source is called in messages.
    name: str = ""
    # The asker of the subject that this one was made from, so that no question is asked twice.
    earlier_asker: Asker | None = None

    def with_vectors(
        self, raw: Vectors, untrained: Untrained | None = None, steps: Steps | None = None
    ) -> "Subject":
        steps = steps or self.steps
        return replace(self, raw=raw, untrained=untrained, steps=steps, earlier_asker=self.asker)

    def with_tasks(self, tasks: Sequence[str]) -> "Subject":
        """Return a subject with fewer tasks, which shares all that this one has computed."""
        narrowed, context = copy.copy(self), copy.copy(self.context)
        context.targets = {task: context.targets[task] for task in tasks}
        object.__setattr__(narrowed, "context", context)
        return narrowed

    def key_of(self, step: str, tasks: Sequence[str], inputs: object = ()) -> str:
        """Return the name under which a step on these tasks is kept."""
        labels = [(task, value_hash(self.context.labels[task])) for task in tasks]
        return f"{step}-{value_hash(labels, inputs)}"

    @property
    def corpus(self) -> Corpus:
        """Return the corpus that is measured."""
        return self.context.corpus

    @property
    def model(self) -> Source:
        if self.source is None:
            raise RelexError(
                "the analysis uses the model at a lower layer, which has only vectors. Declare "
                'what it uses, as in needs=["answers"].'
            )
        return self.source

    @cached_property
    def asker(self) -> Asker:
        known = self.context.shared(_labels_of_corpus)
        return self.earlier_asker or Asker(self.name, self.model, known, self.context.plan.limit)

    def has(self, need: str) -> bool:
        return self.why_not(need) is None

    def why_not(self, need: str) -> str | None:
        """Return why the source does not meet `need`, a key of `NEEDS`, or None if it does."""
        if need == "encode":
            is_met = bool(self.raw)
        elif need == "untrained":
            is_met = self.untrained is not None
        elif self.source is None:
            is_met = False
        elif need == "documents":
            return self._documents_fault
        elif need == "head":
            return self._head_fault
        elif need == "predict":
            return self._predict_fault
        elif self.gives_labels:
            return self._answers_fault
        else:
            is_met = False
        return None if is_met else NEEDS[need]

    @property
    def gives_labels(self) -> bool:
        return self.source is not None and (self.source.can_predict or not self._head_fault)

    @cached_property
    def failures(self) -> Failures:
        """Return the model's failures to answer on test."""
        return Failures.among(self.asker, self.answers)

    @property
    def _answers_fault(self) -> str | None:
        # Without a list of its labels, what is no label of the corpus may be one of its own.
        has_no_label = len(self.failures.texts) == self.failures.answers
        is_sure = self.model.labels is not None or has_no_label
        # A question that was never put to the model must not count as wrong.
        is_faulty = self.failures.are_many or NO_ANSWER in self.failures.texts
        return f"on test, {self.failures}" if is_faulty and is_sure else None

    @property
    def _predict_fault(self) -> str | None:
        if not self.model.can_predict:
            return NEEDS["predict"]
        if self._answers_fault and not self.failures.are_awaited:
            return self._answers_fault
        return self.steadiness.refusal

    @property
    def _documents_fault(self) -> str | None:
        if "test" not in self.context.whole.documents:
            return NO_DOCUMENTS
        if self.model.annotated is not None:
            return None
        # A file of answers knows only the corpus's own pairs.
        if not (self.model.can_predict and self.model.keeps_answers):
            return NEEDS["predict"]
        if not (self.model.entity_finder or self.context.settings.entities):
            return NEEDS["documents"]
        return self._predict_fault

    @cached_property
    def steadiness(self) -> Steadiness:
        if not (self.model.may_vary and ASKING_TWICE in self.context.plan.granted):
            return Steadiness()
        return Steadiness.of(self.context.plan, self.asker)

    @cached_property
    def _head_fault(self) -> str | None:
        model = self.model
        if not (model.has_head and self.raw):
            return NEEDS["head"]
        if model.is_bound:  # a VectorSource says "no head" by classifying to None
            return NEEDS["head"] if model.head(np.array(self.raw["test"])) is None else None
        if not model.answers_directly:
            return None
        pairs = zip(self.classify(self.raw["test"]).labels, self.answers.labels, strict=True)
        share = 100 * fmean(one != other for one, other in pairs)
        if share <= _MOST_DISAGREEMENT:
            return None
        return f"its head over encode disagrees with predict on {share:.0f}% of test"

    def predict(self, examples: Sequence[Example]) -> Answers:
        """Return the model's `labels` for these examples, and its `probabilities` or None."""
        if self.source is None or not self.source.can_predict:
            raise RelexError(f'{NEEDS["predict"]}. Declare needs=["predict"].')
        return self.asker.ask(examples)

    def is_answered(self, answers: Answers) -> np.ndarray:
        """Tell for each answer whether it is a label."""
        return np.array(list(map(self.asker.is_label, answers.labels)), bool)

    def classify(self, vectors: np.ndarray) -> Answers:
        """Return the answers of the model's head for these vectors."""
        return self.model.classify(vectors)

    @cached_property
    def answers(self) -> Answers:
        """Return the model's answers on test."""
        return self.answers_on("test")

    @cached_property
    def compared_gold(self) -> np.ndarray:
        """Return for each test example the gold label that its answer is compared with."""
        return np.array(list(map(label_to_compare, self.context.gold, self.answers.labels)), object)

    def answers_on(self, split: str, rows: Sequence[int] | None = None) -> Answers:
        """Return the answers on these rows of a split, or on all its rows.

        A model that answers through its head is not asked if the split's vectors are at hand.
        """
        whole = self.corpus.splits[split]
        examples = whole if rows is None else [whole[row] for row in rows]
        if self.model.answers_directly or split not in self.raw:
            return self.predict(examples)
        answers = self.classify(self.raw[split] if rows is None else self.raw[split][list(rows)])
        self.asker.tell(examples, answers)
        return answers

    @cached_property
    def vectors(self) -> Vectors:
        """Return for each split an array with a row for each example."""
        settings = self.context.settings
        if settings.width is None:
            return self.raw
        return reduce_width(self.raw, settings.width, settings.reduction, settings.seed)

    @cached_property
    def features(self) -> Features:
        return Features(self.vectors["train"])

    @cached_property
    def probes(self) -> dict[str, ProbeResult]:
        """Fit the probes that an earlier command has not kept."""
        targets = self.context.targets if self.raw else {}
        keys = {task: self.key_of("probe", [task]) for task in targets}
        found = {
            t: kept for t in targets if (kept := self.steps.probe(keys[t], targets[t].classes))
        }
        fresh = self.fit({task: targets[task] for task in targets if task not in found})
        for task, result in fresh.items():
            self.steps.keep_probe(keys[task], result)
        return {task: (found | fresh)[task] for task in targets}

    def fit(self, targets: Mapping[str, Targets]) -> dict[str, ProbeResult]:
        if not targets:
            return {}
        return fit_probes(self.features, self.vectors, targets, self.context.settings.l2)

    def accuracy(self, task: str) -> np.ndarray:
        """Return the draws of a probe's accuracy."""
        return self.context.accuracy(task, self.probes[task])

    def mean(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        """Return the draws of the mean of one value per test example. NaN leaves an example out."""
        numbers, size = np.asarray(values, float), len(self.corpus.splits["test"])
        if numbers.shape != (size,):
            raise RelexError(f"mean needs {size:,} values, one for each test example.")
        return self.context.test.mean(numbers)

    def gain_from(self, answers: np.ndarray) -> np.ndarray:
        """Return the draws of the F1 of these test answers minus the model's own F1."""
        return self.context.relation_score(answers.tolist()).f1 - self._f1

    @cached_property
    def _f1(self) -> np.ndarray:
        return self.context.relation_score(self.answers.labels).f1

    def finding(
        self,
        task: str,
        metric: Metric,
        draws: np.ndarray | float,
        versus: str | None = None,
        n: int | None = None,
    ) -> Finding:
        """Return a row of the results. A plain number as `draws` gets no interval."""
        size = self.context.size(task) if n is None else n
        return Finding(task, metric, Estimate.of(np.atleast_1d(draws), size), versus)


def _labels_of_corpus(context: Context) -> set[str]:
    """Return the corpus's labels and their inverses, which a model may give although unseen."""
    found = inverses(context.whole)
    return set(filter(None, (*found, *found.values(), context.whole.info.negative_label)))
