"""What each number means. Verdicts, tables and figures read this, and never parse a name."""

from dataclasses import KW_ONLY, dataclass, replace

# The task of the rows that score the relation itself.
RELATION = "relation"

PERCENT, POINTS = "percent", "points"
READABLE, TRAINED, USED = "readable", "trained", "used"


@dataclass(frozen=True)
class Metric:
    """A kind of row in results.csv.

    `unit` is "percent" for a share, "points" for a difference of two, or any other word. A metric
    in points that names a `question` gets a verdict on whether it is above zero.
    """

    name: str
    _: KW_ONLY
    unit: str
    meaning: str
    title: str = ""
    question: str | None = None
    # For a finer row: the metric that it is a part of, and which part.
    family: str | None = None
    part: str | None = None

    def at(self, part: str) -> "Metric":
        """The same measure on a part of the examples."""
        return replace(self, name=f"{self.name}/{part}", family=self.name, part=part, question=None)


ACCURACY = Metric(
    "accuracy", unit=PERCENT, title="Probe accuracy", meaning="A linear probe's accuracy on test."
)
BALANCED_ACCURACY = Metric(
    "balanced_accuracy",
    unit=PERCENT,
    title="Balanced accuracy",
    meaning="The mean recall of the classes, so that a large class does not carry the score.",
)
BASELINE_GAIN = Metric(
    "baseline_gain",
    unit=POINTS,
    question=READABLE,
    title="Gain over the baseline",
    meaning="The probe's gain over the best baseline that does not itself define the task.",
)
PRECISION = Metric(
    "precision", unit=PERCENT, title="Precision", meaning="Precision, by the corpus's own score."
)
RECALL = Metric(
    "recall", unit=PERCENT, title="Recall", meaning="Recall, by the corpus's own score."
)
F1 = Metric("f1", unit=PERCENT, title="F1", meaning="The corpus's own score of the relations.")

_PAIRED = "This source's minus the other's, on the same resampled sentences."
ACCURACY_DIFFERENCE = Metric("accuracy_difference", unit=POINTS, meaning=_PAIRED)
F1_DIFFERENCE = Metric("f1_difference", unit=POINTS, meaning=_PAIRED)
_SPREAD = "The standard deviation over training seeds."
ACCURACY_SD = Metric("accuracy_sd", unit=POINTS, meaning=_SPREAD)
F1_SD = Metric("f1_sd", unit=POINTS, meaning=_SPREAD)
SPREADS = {ACCURACY.name: ACCURACY_SD, F1.name: F1_SD}

# Those that need no analysis.
CORE = (
    *(ACCURACY, BALANCED_ACCURACY, BASELINE_GAIN, PRECISION, RECALL, F1),
    *(ACCURACY_DIFFERENCE, F1_DIFFERENCE, ACCURACY_SD, F1_SD),
)

UNTRAINED_ACCURACY = Metric(
    "untrained_accuracy",
    unit=PERCENT,
    title="Untrained accuracy",
    meaning="The same probe on the model before its first training step.",
)
GAIN = Metric(
    "gain",
    unit=POINTS,
    question=TRAINED,
    title="Gain over the untrained model",
    meaning="The probe's gain over the same model untrained.",
)

CODELENGTH = Metric(
    "codelength",
    unit="bits",
    title="Description length",
    meaning="Bits to send the train labels, with a probe that learns as it goes.",
)
COMPRESSION = Metric(
    "compression",
    unit="times",
    title="Compression",
    meaning="Bits to send the train labels knowing only their shares, over the bits with a probe "
    "that learns as it goes. 1 means that the vectors do not help.",
)

CONTROL_ACCURACY = Metric(
    "control_accuracy",
    unit=PERCENT,
    title="Accuracy on the control task",
    meaning="The probe's accuracy on random labels that are fixed for each word.",
)
SELECTIVITY = Metric(
    "selectivity",
    unit=POINTS,
    title="Selectivity",
    meaning="Accuracy minus accuracy on random labels fixed for each word. Near zero, the probe "
    "may only be recognising words. Tasks with no such word have none.",
)

ERASED_ACCURACY = Metric(
    "erased_accuracy",
    unit=PERCENT,
    title="A fresh probe after erasure",
    meaning="It should fall to the majority baseline.",
)
F1_DROP = Metric(
    "f1_drop",
    unit=POINTS,
    title="F1 lost to erasure",
    meaning="This overstates use: a property tied to the relation takes relation signal with it.",
)
NULL_DROP = Metric(
    "null_drop",
    unit=POINTS,
    title="F1 lost to erasing the shuffles",
    meaning="The mean loss from erasing the property's labels shuffled within each relation.",
)
EXCESS_DROP = Metric(
    "excess_drop",
    unit=POINTS,
    question=USED,
    title="F1 lost to erasure, beyond the shuffles",
    meaning="The F1 lost by erasing the property, beyond what erasing its shuffles costs.",
)

_SLICED = "Slices differ in their mix of relations, so a gap is no proof of a cause."
F1_BY_TYPES = Metric("f1/types", unit=PERCENT, title="F1 by argument types", meaning=_SLICED)
F1_BY_NAMES = Metric(
    "f1/names", unit=PERCENT, title="F1 by whether train has the arguments' names", meaning=_SLICED
)
F1_BY_DISTANCE = Metric("f1/distance", unit=PERCENT, title="F1 by distance", meaning=_SLICED)


def score_of(task: str) -> Metric:
    return F1 if task == RELATION else ACCURACY


def difference_of(task: str) -> Metric:
    return F1_DIFFERENCE if task == RELATION else ACCURACY_DIFFERENCE
