"""The schema of results.json."""

from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from probing.results.metrics import SWAP_DROP, USED, Metric
from probing.results.sentences import Sentences
from probing.stats.estimate import Estimate
from probing.stats.verdicts import UNDECIDED, UNTESTABLE, decide, more_sentences
from relex.scoring import Scoring

FORMAT_VERSION = 2
BASELINE = "baseline"

# None is a model's own sentence vector; a number is a transformer's layer, 0 being its embeddings.
Layer = int | None


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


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
    # Larger than `sizes` under --max-examples.
    whole_sizes: dict[str, int] = {}
    # As it was given. None for a corpus in memory.
    folder: str | None = None
    # The sentence of each test example, which is all that resampling needs of the corpus.
    test_sentences: list[str] = []
    test_ids_hash: str | None = None
    # Test examples whose sentence train holds too, ignoring case.
    test_in_train: int = 0

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.score, self.negative_label)


class SettingsRecord(Record):
    analyses: list[str]
    edits: list[str] = []
    l2: list[float]
    width: int | None
    reduction: str
    seed: int
    max_examples: int | None = None
    suite: str
    resamples: int
    tolerance: float

    @property
    def has_intervals(self) -> bool:
        return "intervals" in self.analyses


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
    expects: str
    has_sham: bool
    caveat: str | None
    # reason -> ids of test examples
    left_out: dict[str, list[str]]


class Sentence(Record):
    id: str
    words: list[str]
    head: tuple[int, int]
    tail: tuple[int, int]
    head_type: str | None = None
    tail_type: str | None = None


class Flip(Record):
    """An example that the model got right, and its edit, which it did not."""

    edit: str
    original: Sentence
    edited: Sentence
    expected: str
    before: str
    after: str


class TrainedOn(Record):
    name: str
    hash: str


class UnknownWords(Record):
    """On test, in percent: of tokens, and of examples with one in an argument."""

    tokens: float
    arguments: float


class SourceRecord(Record):
    """A source may add facts of its own."""

    model_config = ConfigDict(extra="allow")

    kind: str
    location: str | None = None
    fingerprint: str | None = None
    seed: int | None = None
    # In a study, in place of `seed`.
    seeds: list[int] = []
    layers: list[Layer] = [None]
    width: int | None = None
    # task -> the figure of Alt et al. (2020)
    paper: dict[str, float] = {}
    notes: list[str] = []
    # analysis -> why this source cannot give it
    skipped: dict[str, str] = {}
    # task -> why the swap cannot test it
    untestable: dict[str, str] = {}
    flips: list[Flip] = []
    trained_on: TrainedOn | None = None
    masking: JsonValue = None
    probed_unmasked: bool = False
    unknown_words: UnknownWords | None = None
    revision: JsonValue = None
    markers: JsonValue = None
    base: JsonValue = None
    dtype: JsonValue = None
    pooling: JsonValue = None

    @property
    def headline_layer(self) -> Layer:
        return self.layers[-1]


class Placed(Record):
    source: str
    seed: int | None = None
    layer: Layer = None
    task: str


class Row(Placed):
    """A line of results.csv. The fields from `value` on are an `Estimate`'s."""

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
    # Of the row that it rests on.
    metric: str
    # For an undecided one: about how many more test sentences would settle it, or that none would.
    more_sentences: int | None = None
    is_past_settling: bool = False


class Trial(Record):
    """One setting of a sweep. Only the chosen one meets test."""

    config: str
    settings: dict[str, JsonValue]
    # The mean over its seeds.
    dev_f1: float
    seeds: int
    is_chosen: bool


class Transfer(Record):
    """A cell of a study's train-by-test table."""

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


if TYPE_CHECKING:
    from pandas import DataFrame
else:
    DataFrame = Any  # pandas is slow to import, and pydantic has nothing to check in it


class ResultSet(Record):
    format_version: int = FORMAT_VERSION
    corpus: CorpusRecord
    settings: SettingsRecord
    environment: dict[str, str | int]
    tasks: dict[str, TaskRecord]
    skipped_tasks: dict[str, str]
    edits: dict[str, EditRecord] = {}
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
    # In a file of its own, since it holds much of the test split's text.
    sentences: Sentences = Field(default=Sentences(), exclude=True)
    # A row for each example. They are CSV files beside results.json, which does without them.
    tables: dict[TableKey, DataFrame] = Field(default={}, exclude=True)

    @property
    def models(self) -> list[str]:
        return [name for name, source in self.sources.items() if source.kind != BASELINE]

    def headline_rows(self) -> list[Row]:
        """Each source's rows at its last layer; in a study, the means over seeds."""
        places = {name: (each.headline_layer, each.seed) for name, each in self.sources.items()}
        return [row for row in self.rows if (row.layer, row.seed) == places[row.source]]

    def judge(self) -> None:
        """Give a verdict for each headline row that answers a question, and has an interval."""
        rows = [row for row in self.headline_rows() if row.low is not None]
        asked = [(row, question) for row in rows if (question := self.metrics[row.metric].question)]
        decisions = decide([row.estimate for row, _ in asked])
        sentences = len(set(self.corpus.test_sentences)) or self.corpus.sizes["test"]
        self.verdicts = [
            Verdict(
                source=row.source,
                layer=row.layer,
                task=row.task,
                question=question,
                answer=answer,
                metric=row.metric,
                more_sentences=None if growth is None else more_sentences(growth, sentences),
                is_past_settling=answer == UNDECIDED and growth is None,
            )
            for (row, question), (answer, growth) in zip(asked, decisions, strict=True)
        ]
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
