"""These records are the schema of results.json, and of what `relex explain` finds."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, JsonValue, computed_field, model_validator

from probing.results.intervals import Estimate
from probing.results.metrics import (
    F1_LOST,
    FAILS,
    RELATION,
    RELIES,
    SWAP_DROP,
    TRIGGER,
    TRIGGER_COST,
    USED,
    Metric,
    range_of,
)
from probing.results.shown_sentences import Sentences
from probing.results.verdicts import UNDECIDED, UNTESTABLE, Decision, decide, more_sentences
from relex.scoring import Scoring

if TYPE_CHECKING:
    from pandas import DataFrame
else:
    DataFrame = Any  # pandas is slow to import, and pydantic has nothing to check in it

FORMAT_VERSION = 4
BASELINE = "baseline"
# This key of `SourceRecord.skipped` says why a source lacks the score that it should have.
SCORE = "the score"
# The fingerprint of the edits that relex brings. Their draws may change between releases.
BUILT_IN = "built in"

# With fewer sentences, even a sign test that all of them pass stays above 5%.
FEWEST_MISLED = 6

# None is a model's own sentence vector; a number is a transformer's layer, 0 being its embeddings.
Layer = int | None


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Note(Record):
    """A note is a remark about one model, of one of five kinds.

    A "doubt" could make the figures mislead, and is shown on the report's first screen. A "detail"
    says what was left out. An "untestable" says why its task has no answer. An "awaited" says that
    its task needs answers to questions.jsonl. A "caveat" may excuse a weakness.
    """

    model_config = ConfigDict(frozen=True)

    kind: Literal["doubt", "detail", "untestable", "awaited", "caveat"]
    task: str | None = None
    text: str

    @classmethod
    def doubt(cls, text: str, task: str | None = None) -> "Note":
        return cls(kind="doubt", task=task, text=text)

    @classmethod
    def detail(cls, text: str, task: str | None = None) -> "Note":
        return cls(kind="detail", task=task, text=text)

    @classmethod
    def awaited(cls, text: str, task: str | None = None) -> "Note":
        return cls(kind="awaited", task=task, text=text)

    @classmethod
    def untestable(cls, text: str, task: str) -> "Note":
        return cls(kind="untestable", task=task, text=text)


class CorpusRecord(Record):
    name: str
    suite: str
    score: str
    negative_label: str | None
    annotator: str | None
    generated: bool
    origin: dict[str, Any]
    title: str
    hash: str
    labels_hash: str
    sizes: dict[str, int]
    score_description: str
    several_roots: int
    # Larger than `sizes` under --max-examples, or a small --budget.
    whole_sizes: dict[str, int] = {}
    # The path as it was given. None for a corpus in memory.
    folder: str | None = None
    # The sentence of each test example, which is all that resampling needs of the corpus.
    test_sentences: list[str] = []
    test_ids_hash: str | None = None
    # Test examples whose sentence train holds too, ignoring case.
    test_in_train: int = 0
    # These two count the whole test split. Format 2 has neither.
    test_negatives: int | None = None
    test_labels: int | None = None
    # The negatives that an earlier release left out of test under --negatives-per-positive.
    negatives_left_out: int = 0
    # These count the whole test split, since format 4. Each label of a pair is a relation.
    test_relations: int | None = None
    test_with_several_labels: int = 0
    test_crossing_relations: int = 0
    has_entity_tags: bool = False
    test_documents: int = 0
    # This covers test's gold documents and the rules that score them, which `hash` does not.
    documents_hash: str | None = None
    is_too_small_for_a_curve: bool = False

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.score, self.negative_label)

    @property
    def score_name(self) -> str:
        """Return "F1", or "accuracy" where micro F1 only counts the right answers.

        That is so if there is no negative label, and no pair has several labels.
        """
        is_accuracy = self.scoring == Scoring("micro", None) and not self.test_with_several_labels
        return "accuracy" if is_accuracy else "F1"


class SettingsRecord(Record):
    """These are the recorded options of an audit, and the constants that its figures depend on."""

    model_config = ConfigDict(extra="allow")

    analyses: list[str]
    edits: list[str] = []
    l2: list[float]
    width: int | None
    reduction: str
    seed: int
    max_examples: int | None = None
    # None is the large budget.
    budget: int | Literal["all", "small"] | None = None
    suite: str
    resamples: int
    tolerance: float

    @property
    def has_intervals(self) -> bool:
        return "intervals" in self.analyses

    @property
    def resamples_drawn(self) -> int:
        return self.resamples if self.has_intervals else 0


class TaskRecord(Record):
    description: str
    caveat: str | None
    classes: list[str]
    labelled: dict[str, int]
    # reason -> split -> ids
    unlabelled: dict[str, dict[str, list[str]]]
    labels_hash: str | None = None


class EditRecord(Record):
    description: str
    relies_on: str
    footnote: str | None = None
    expects: str
    has_sham: bool
    keeps_meaning: bool
    caveat: str | None
    # reason -> ids of test examples
    left_out: dict[str, list[str]]
    # For a user's edit, a hash of the sentences that it makes. Format 2 has none.
    fingerprint: str | None = None
    # Whether the edit expects the inverse, but no label declares one other than itself.
    lacks_inverses: bool = False

    @property
    def tests_a_weakness(self) -> bool:
        """Tell whether the right answer is known after the edit. If not, it shows only reliance."""
        return self.keeps_meaning or self.expects != "same"


class Sample(Record):
    """The budget allowed `used` of the `possible` test examples that could take an edit."""

    used: int
    possible: int


class Sentence(Record):
    id: str
    words: list[str]
    head: tuple[int, int]
    tail: tuple[int, int]
    head_type: str | None = None
    tail_type: str | None = None
    # The spacing before each word and after the last. None if single spaces part the words.
    gaps: list[str] | None = None


class Flip(Record):
    """The model got this example right before the edit, and wrong after it."""

    edit: str
    original: Sentence
    edited: Sentence
    expected: str
    before: str
    after: str


class Confusion(Record):
    """This counts the test examples that have one gold label and one answer."""

    gold: str
    predicted: str
    count: int
    # None where the answer is right.
    kind: str | None
    # The F1 that the model would gain if these were right.
    cost: float


class Point(Record):
    x: float
    y: float
    n: int | None = None


class Curves(Record):
    """Both curves are on test, in percent. Their points are thresholds, and bins of probability."""

    precision_by_recall: list[Point]
    accuracy_by_confidence: list[Point]


class TriggerRecord(Record):
    """These are the counts behind a row of `trigger_effect`."""

    word: str
    region: str
    label: str
    # Test examples with the word and another label: those with a control, and those left out.
    counter_examples: int
    without_control: int
    # The counter-examples that get the word's label, and those of them that were asked again.
    misled: int
    tried: int
    changed: int
    changed_in_control: int
    became_right: int
    # Without a train split, half of test proposes the word, and the counts are the other half's.
    is_of_half: bool = False
    # For a word that misleads: the rows of its counter-examples, on which models are compared.
    rows: list[int] = []

    @property
    def task(self) -> str:
        return f"{self.word} ({self.region}) -> {self.label}"


class TrainedOn(Record):
    name: str
    hash: str


class Remedies(Record):
    """These are the remedies that a run's config applies."""

    # edit -> its share of train
    augment: dict[str, float] = {}
    threshold: bool = False
    blinding: str | None = None


class UnknownWords(Record):
    """These are percentages of test: unknown tokens, and examples with one in an argument."""

    tokens: float
    arguments: float


class SourceRecord(Record):
    """This describes one source, which may add fields of its own."""

    model_config = ConfigDict(extra="allow")

    kind: str
    location: str | None = None
    fingerprint: str | None = None
    # A hash of the fingerprint and all else that decides its answers, such as its labels.
    identity: str | None = None
    seed: int | None = None
    # In a study, in place of `seed`.
    seeds: list[int] = []
    layers: list[Layer] = [None]
    width: int | None = None
    # task -> the figure of Alt et al. (2020)
    paper: dict[str, float] = {}
    typed_notes: list[Note] = []
    # analysis -> why this source cannot give it
    skipped: dict[str, str] = {}
    # analysis -> the sentences that were planned for it, beyond those of the analyses before it
    questions: dict[str, int] = {}
    # edit -> its sample, where the budget did not allow all of test
    samples: dict[str, Sample] = {}
    flips: list[Flip] = []
    # In a study, these three are the first seed's.
    confusions: list[Confusion] = []
    curves: Curves | None = None
    triggers: list[TriggerRecord] = []
    trained_on: TrainedOn | None = None
    remedies: Remedies | None = None
    # Whether it was trained to find entities. Its dev F1 is then a strict one.
    finds_entities: bool = False
    # For a run: the width of the transformer that it fine-tunes, or 0 if it tunes none.
    tuned_width: int | None = None
    # The tagger whose entities the scores from raw text used, if not its own.
    borrowed_finder: str | None = None
    masking: JsonValue = None
    probed_unmasked: bool = False
    unknown_words: UnknownWords | None = None
    revision: JsonValue = None
    markers: JsonValue = None
    base: JsonValue = None
    dtype: JsonValue = None
    pooling: JsonValue = None

    @model_validator(mode="before")
    @classmethod
    def _from_plain_notes(cls, given: Any) -> Any:
        """Build `typed_notes` for a source that gives only `notes` and `untestable`."""
        if not isinstance(given, dict):
            return given
        given = dict(given)
        texts, reasons = given.pop("notes", []), given.pop("untestable", {})
        if "typed_notes" not in given:
            notes = [Note.doubt(text) for text in texts]
            given["typed_notes"] = notes + [Note.untestable(why, t) for t, why in reasons.items()]
        return given

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        return [note.text for note in self.typed_notes if note.kind not in ("untestable", "caveat")]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def untestable(self) -> dict[str, str]:
        """Map each task that the swap cannot test to the reason."""
        return {str(note.task): note.text for note in self.typed_notes if note.kind == "untestable"}

    def add_notes(self, *notes: Note) -> None:
        self.typed_notes = list(dict.fromkeys([*self.typed_notes, *notes]))

    @property
    def headline_layer(self) -> Layer:
        return self.layers[-1]


class Placed(Record):
    source: str
    seed: int | None = None
    layer: Layer = None
    task: str


class Row(Placed):
    """A row is a line of results.csv. The fields from `value` on are those of an `Estimate`."""

    metric: str
    versus: str | None = None
    value: float
    low: float | None = None
    high: float | None = None
    n: int | None = None
    p: float | None = None
    floor: float = 0.0

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high, self.n, self.p, self.floor)

    def with_estimate(self, estimate: Estimate, **changes: object) -> "Row":
        return self.model_copy(update=estimate._asdict() | changes)


class Mistake(Sentence):
    gold: str
    predicted: str


class ProbeRecord(Placed):
    l2: float | None
    l2_at_edge: bool
    converged: bool
    dev_accuracy: float
    # Gold classes are rows, in the order of the task's classes.
    confusion: list[list[int]]
    mistakes: list[Mistake]


class Verdict(Record):
    source: str
    layer: Layer
    task: str
    question: str
    answer: str
    # The metric of the row that the verdict rests on.
    metric: str
    # For an undecided one: about how many more test sentences would settle it, or that none would.
    more_sentences: int | None = None
    is_past_settling: bool = False
    # For an undecided one: that it rests on a sample, which a larger budget would grow.
    wants_budget: bool = False


class Trial(Record):
    """A trial is one setting of a sweep. Only the chosen one is scored on test."""

    config: str
    settings: dict[str, JsonValue]
    # The mean over its seeds.
    dev_f1: float
    seeds: int
    is_chosen: bool


class Transfer(Record):
    """This is a cell of a study's train-by-test table."""

    source: str
    trained_on: str
    tested_on: str
    f1: float
    low: float | None
    high: float | None


class TableKey(NamedTuple):
    """`kind` is the table's folder, such as "predictions"."""

    kind: str
    source: str
    layer: Layer


class ResultSet(Record):
    format_version: int = FORMAT_VERSION
    corpus: CorpusRecord
    settings: SettingsRecord
    environment: dict[str, str | int]
    tasks: dict[str, TaskRecord]
    skipped_tasks: dict[str, str]
    edits: dict[str, EditRecord] = {}
    # name -> the rows of test that are in that hard slice
    hard_slices: dict[str, list[int]] = {}
    sources: dict[str, SourceRecord] = {}
    metrics: dict[str, Metric] = {}
    rows: list[Row] = []
    probes: list[ProbeRecord] = []
    verdicts: list[Verdict] = []
    notes: list[str] = []
    # job -> why it failed. None unless these are a study's results.
    failed_jobs: dict[str, str] | None = None
    trials: list[Trial] = []
    transfer: list[Transfer] = []
    # In a study of several corpora: all their names, from the one at the top of its folder.
    study_corpora: list[str] = []
    own_corpus: str | None = None
    # In a file of its own, since it holds much of the test split's text.
    sentences: Sentences = Field(default=Sentences(), exclude=True)
    is_dry_run: bool = Field(default=False, exclude=True)
    # The lines of questions.jsonl. None unless a source is a file of answers.
    questions: list[dict[str, Any]] | None = Field(default=None, exclude=True)
    # A row for each example. They are CSV files beside results.json, which does without them.
    tables: dict[TableKey, DataFrame] = Field(default={}, exclude=True)

    @property
    def models(self) -> list[str]:
        return [name for name, source in self.sources.items() if source.kind != BASELINE]

    def headline_rows(self) -> list[Row]:
        """Return each source's rows at its last layer. In a study, they are means over seeds."""
        places = {name: (each.headline_layer, each.seed) for name, each in self.sources.items()}
        return [row for row in self.rows if (row.layer, row.seed) == places[row.source]]

    def add_row(
        self,
        source: str,
        layer: Layer,
        task: str,
        metric: Metric,
        estimate: Estimate,
        versus: str | None = None,
    ) -> None:
        self.metrics[metric.name] = metric
        place = {"source": source, "seed": self.sources[source].seed, "layer": layer, "task": task}
        cells = {"metric": metric.name, "versus": versus} | estimate._asdict()
        row = Row.model_validate(place | cells)
        self.rows.append(row.with_estimate(self.estimate_of(row)))

    def estimate_of(self, row: Row) -> Estimate:
        """Return the row's estimate, with an interval that its unit and its examples allow."""
        metric, corpus = self.metrics[row.metric], self.corpus
        if not (possible := range_of(metric)) or row.n is None:
            return row.estimate
        # A cost is measured on all of test, though its `n` counts only the errors behind it.
        is_a_cost = (metric.family or metric.name) in (F1_LOST.name, TRIGGER_COST.name)
        examples = corpus.sizes["test"] if is_a_cost else row.n
        if (is_a_cost or (row.task == RELATION and metric.part is None)) and corpus.test_relations:
            examples = min(examples, corpus.test_relations)  # a right negative adds nothing to F1
        return row.estimate.bounded(*possible, examples)

    def judge(self) -> None:
        """Give a verdict for each headline row that answers a question, and has an interval."""
        rows = [row for row in self.headline_rows() if row.low is not None]
        asked = [(row, question) for row in rows if (question := self.metrics[row.metric].question)]
        # Each model's triggers are many, and are corrected apart from all else.
        groups: dict[str | None, list[tuple[Row, str]]] = defaultdict(list)
        for row, question in asked:
            groups[row.source if question == TRIGGER else None].append((row, question))
        self.verdicts = []
        for group in groups.values():
            estimates = [self.estimate_of(row) for row, _ in group]
            decisions = decide(estimates, [self._family(row, question) for row, question in group])
            for (row, question), decision in zip(group, decisions, strict=True):
                self.verdicts.append(self._verdict(row, question, decision))
        self.verdicts += [
            Verdict(
                source=name,
                layer=source.headline_layer,
                task=task,
                question=USED,
                answer=UNTESTABLE,
                metric=SWAP_DROP.name,
            )
            for name, source in self.sources.items()
            for task in source.untestable
        ]

    def _family(self, row: Row, question: str) -> tuple[str, str]:
        """Return the row's family, which is one kind of finding about one model."""
        is_weakness = row.task in self.edits and self.edits[row.task].tests_a_weakness
        return row.source, FAILS if is_weakness and question == RELIES else question

    def _verdict(self, row: Row, question: str, decision: Decision) -> Verdict:
        verdict = Verdict(
            source=row.source,
            layer=row.layer,
            task=row.task,
            question=question,
            answer=decision.answer,
            metric=row.metric,
        )
        if decision.answer != UNDECIDED or question == TRIGGER:
            return verdict
        if decision.growth is None:
            verdict.is_past_settling = True
        elif question in (RELIES, FAILS) and row.task in self.sources[row.source].samples:
            verdict.wants_budget = True
        else:
            sentences = len(set(self.corpus.test_sentences)) or self.corpus.sizes["test"]
            verdict.more_sentences = more_sentences(decision.growth, sentences)
        return verdict


class WordEffect(BaseModel):
    word: str
    position: int
    answer_without: str
    # The original answer's probability without the word, and how much its log-odds fall.
    # Both are None for a model that gives only labels.
    probability_without: float | None = None
    fall: float | None = None


class Neighbour(BaseModel):
    id: str
    # With <e1> and <e2> around the arguments.
    text: str
    label: str
    similarity: float


class ExplanationRecord(BaseModel):
    source: str
    # With <e1> and <e2> around the arguments.
    text: str
    words: list[str]
    # The spacing before each word, and after the last.
    gaps: list[str]
    head: tuple[int, int]
    tail: tuple[int, int]
    gold: str | None = None
    answer: str | None = None
    # Only the likeliest labels are listed.
    probabilities: dict[str, float] = {}
    # For each word outside the arguments, the largest effect first.
    effects: list[WordEffect] = []
    neighbours: list[Neighbour] = []
    # Otherwise the neighbours are the nearest by their words.
    is_by_vectors: bool = False
    notes: list[str] = []
    # For a file of answers: the lines of questions.jsonl that would complete this.
    questions: list[dict[str, Any]] = []
