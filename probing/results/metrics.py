"""What each number means. Verdicts, tables and figures read this, and never parse a name."""

from dataclasses import KW_ONLY, dataclass, replace

# The task of the rows that score the relation itself.
RELATION = "relation"

PERCENT, POINTS = "percent", "points"
READABLE, TRAINED, USED, RELIES, FAILS = "readable", "trained", "used", "relies", "fails"
GAINS, HARDER, TRIGGER = "gains", "harder", "trigger"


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
DEV_F1 = Metric(
    "dev_f1",
    unit=PERCENT,
    title="F1 on dev",
    meaning="In a study, at the epoch that was kept. Choose between models by this, not by test.",
)
PROBE_F1 = Metric(
    "probe_f1",
    unit=PERCENT,
    title="The relation, read by a probe",
    meaning="The corpus's own F1, of a linear probe for the relation itself.",
)

_PAIRED = "This source's minus the other's, on the same resampled sentences."
ACCURACY_DIFFERENCE = Metric("accuracy_difference", unit=POINTS, meaning=_PAIRED)
F1_DIFFERENCE = Metric("f1_difference", unit=POINTS, meaning=_PAIRED)
_SPREAD = "The standard deviation over training seeds."
ACCURACY_SD = Metric("accuracy_sd", unit=POINTS, meaning=_SPREAD)
F1_SD = Metric("f1_sd", unit=POINTS, meaning=_SPREAD)
SPREADS = {ACCURACY.name: ACCURACY_SD, F1.name: F1_SD}

# Those that need no analysis.
CORE = (
    *(ACCURACY, BALANCED_ACCURACY, BASELINE_GAIN, PRECISION, RECALL, F1, DEV_F1, PROBE_F1),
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
    title="F1 lost to erasure, beyond the shuffles",
    meaning="The F1 lost by erasing the property, beyond what erasing its shuffles costs. The "
    "shuffles often cost more even for a property that is used, so this gives no verdict.",
)

_SLICED = "Slices differ in their mix of relations, so a gap is no proof of a cause."
F1_BY_TYPES = Metric("f1/types", unit=PERCENT, title="F1 by argument types", meaning=_SLICED)
F1_BY_NAMES = Metric(
    "f1/names", unit=PERCENT, title="F1 by whether train has the arguments' names", meaning=_SLICED
)
F1_BY_DISTANCE = Metric("f1/distance", unit=PERCENT, title="F1 by distance", meaning=_SLICED)

EDIT_DROP = Metric(
    "edit_drop",
    unit=POINTS,
    question=RELIES,
    title="F1 lost to an edit",
    meaning="The sham's F1 minus the edit's. With no sham, the plain F1 stands in.",
)
EDIT_DROP_POSITIVES = Metric(
    "edit_drop_positives",
    unit=POINTS,
    title="F1 lost to an edit, on the positives",
    meaning="The same on the examples that have a relation, whatever the share of negatives.",
)
EDITED_F1 = Metric("edited_f1", unit=PERCENT, title="F1 after an edit", meaning="Where it applies.")
RAW_DROP = Metric("raw_drop", unit=POINTS, meaning="The plain F1 minus the edit's.")
SHAM_DROP = Metric("sham_drop", unit=POINTS, meaning="The plain F1 minus the sham's.")
CHANGED = Metric("changed_answers", unit=PERCENT, meaning="The answers that the edit changes.")
AS_EXPECTED = Metric(
    "as_expected",
    unit=PERCENT,
    meaning="Of the right answers, those that become the inverse, or no relation, as they should.",
)
NOT_AS_EXPECTED = Metric(
    "not_as_expected",
    unit=PERCENT,
    question=FAILS,
    meaning="100 minus as_expected. Its verdict says whether the model fails after the edit.",
)
_DISAGREEING = "Where names and context belong to different relations, the answers that side with"
FOLLOWS_NAMES = Metric("follows_names", unit=PERCENT, meaning=f"{_DISAGREEING} the names.")
FOLLOWS_CONTEXT = Metric("follows_context", unit=PERCENT, meaning=f"{_DISAGREEING} the context.")
FOLLOWS_NAMES_BY_CHANCE = Metric(
    "follows_names_by_chance",
    unit=PERCENT,
    meaning="What follows_names would be if the same answers had met other donors.",
)


def _by_relation(metric: Metric, title: str, meaning: str) -> Metric:
    name, title = f"{metric.name}/relation", f"{title}, by relation"
    return Metric(name, unit=metric.unit, title=title, meaning=meaning)


_RIGHT = "Among a relation's examples, the share answered rightly"
EDIT_DROP_BY_RELATION = _by_relation(EDIT_DROP, "Drop", f"{_RIGHT}: the sham's minus the edit's.")
RAW_DROP_BY_RELATION = _by_relation(RAW_DROP, "Raw drop", f"{_RIGHT}: plain minus the edit's.")
SHAM_DROP_BY_RELATION = _by_relation(SHAM_DROP, "Sham's drop", f"{_RIGHT}: plain minus the sham's.")
CHANGED_BY_RELATION = _by_relation(CHANGED, "Changed answers", CHANGED.meaning)
AS_EXPECTED_BY_RELATION = _by_relation(AS_EXPECTED, "Answers as expected", AS_EXPECTED.meaning)
OF_EDITS = (
    *(EDIT_DROP, EDIT_DROP_POSITIVES, EDITED_F1, RAW_DROP, SHAM_DROP, CHANGED, AS_EXPECTED),
    *(FOLLOWS_NAMES, FOLLOWS_CONTEXT, EDIT_DROP_BY_RELATION, RAW_DROP_BY_RELATION),
    *(SHAM_DROP_BY_RELATION, CHANGED_BY_RELATION, AS_EXPECTED_BY_RELATION, NOT_AS_EXPECTED),
    FOLLOWS_NAMES_BY_CHANCE,
)

PRECISION_BY_RELATION = _by_relation(
    PRECISION, "Precision", "Of a label's answers, the right ones."
)
RECALL_BY_RELATION = _by_relation(RECALL, "Recall", "Of a label's examples, those that it finds.")
F1_BY_RELATION = _by_relation(F1, "F1", "The harmonic mean of a label's precision and recall.")
KINDS_OF_ERROR = MISSED, INVENTED, CONFUSED, REVERSED = "missed", "invented", "confused", "reversed"
F1_LOST = Metric(
    "f1_lost",
    unit=POINTS,
    meaning="The F1 that it would gain if all errors of one kind were right: missed, invented, "
    "confused or reversed.",
)
THRESHOLD = Metric(
    "threshold",
    unit="",
    meaning="Chosen on dev. The answer is the negative label if that has at least this "
    "probability, and otherwise the likeliest relation.",
)
TUNED_F1 = Metric("tuned_f1", unit=PERCENT, meaning="The F1 on test with that threshold.")
TUNED_GAIN = Metric("tuned_gain", unit=POINTS, question=GAINS, meaning="tuned_f1 minus f1.")
CALIBRATION_ERROR = Metric(
    "calibration_error",
    unit=POINTS,
    meaning="The mean gap between the probability of its answers and their accuracy, in 15 bins.",
)
F1_HARD = Metric("f1/hard", unit=PERCENT, meaning="Micro F1 on one hard slice of test.")
F1_EASY = Metric("f1/easy", unit=PERCENT, meaning="Micro F1 on that slice's easy counterpart.")
HARD_GAP = Metric("hard_gap", unit=POINTS, question=HARDER, meaning="f1/easy minus f1/hard.")
HARD_COST = Metric(
    "hard_cost",
    unit=POINTS,
    meaning="That gap, times the hard slice's share of the positive examples.",
)
OF_ERRORS = (
    *(PRECISION_BY_RELATION, RECALL_BY_RELATION, F1_BY_RELATION, F1_LOST, THRESHOLD, TUNED_F1),
    *(TUNED_GAIN, CALIBRATION_ERROR, F1_HARD, F1_EASY, HARD_GAP, HARD_COST),
)

TRIGGER_EFFECT = Metric(
    "trigger_effect",
    unit=POINTS,
    question=TRIGGER,
    meaning="How many more wrong answers leave the label without the word than without another, "
    "as a share of the test examples that have the word and another label.",
)
TRIGGER_COST = Metric(
    "trigger_cost",
    unit=POINTS,
    meaning="The F1 that it would gain from the answers that become right without a trigger. "
    "Under the task relation, that of all its triggers together.",
)
OF_TRIGGERS = (TRIGGER_EFFECT, TRIGGER_COST)

MISLED = Metric(
    "misled",
    unit=PERCENT,
    meaning="Of the test examples with a trigger and another label, those that get its label.",
)


def _difference(name: str, figure: str) -> Metric:
    meaning = f"This source's {figure} minus the first's, on the same resampled sentences."
    return Metric(name, unit=POINTS, meaning=meaning)


# A figure that is compared with the first source's -> the metric of that difference
DIFFERENCES = {
    F1_BY_RELATION: _difference("f1_difference/relation", "f1/relation"),
    F1_HARD: _difference("f1_difference/hard", "f1/hard"),
    MISLED: _difference(
        "misled_difference", "share of a trigger's counter-examples that mislead it"
    ),
    EDIT_DROP: _difference("edit_drop_difference", "edit_drop"),
    EDITED_F1: _difference("edited_f1_difference", "edited_f1"),
    AS_EXPECTED: _difference("as_expected_difference", "as_expected"),
}

SWAP_DROP = Metric(
    "swap_drop",
    unit=POINTS,
    question=USED,
    title="Probability lost to the swap",
    meaning="The gold label's probability that is lost when the vector is given another value of "
    "the property, beyond the same swap with the property shuffled within each relation.",
)
SWAP_F1_DROP = Metric(
    "swap_f1_drop",
    unit=POINTS,
    title="F1 lost to the swap",
    meaning="The F1 that the swap costs, beyond its shuffles.",
)
RANDOM_MOVE_DROP = Metric(
    "random_move_drop",
    unit=POINTS,
    title="Probability lost to a random move",
    meaning="A move as long as the swap's, in a random direction. If it costs as much as the swap, "
    "the head is fragile.",
)
SWAP_DROP_DEV = Metric(
    "swap_drop_dev",
    unit=POINTS,
    title="The swap, fitted on dev",
    meaning="It should agree with the fit on train, whose sentences the model has memorised.",
)
PROPERTY_CORRELATION = Metric(
    "property_correlation",
    unit="",
    title="Properties that travel together",
    meaning="The root of the share of a property's variance within relations that another "
    "explains, where it is 0.2 or more. The swap of one moves the other too.",
)
TEMPERATURE = Metric(
    "temperature",
    unit="",
    title="The head's temperature",
    meaning="Fitted on dev for the swap. Above 1, the model is too sure of itself.",
)
OF_SWAP = (
    SWAP_DROP,
    SWAP_F1_DROP,
    RANDOM_MOVE_DROP,
    SWAP_DROP_DEV,
    PROPERTY_CORRELATION,
    TEMPERATURE,
)

SHORTCUT_F1 = Metric(
    "shortcut_f1",
    unit=PERCENT,
    title="F1 from one part of the input",
    meaning="A linear model on the names, the types, or the words between, alone.",
)
SHORTCUT_GAP = Metric(
    "shortcut_gap",
    unit=POINTS,
    title="The model's lead over each shortcut",
    meaning="Its F1 minus that linear model's.",
)
# The tasks of the next two.
SENTENCES, PAIRS = "Sentences", "Pairs"
SEEN_SHARE = Metric(
    "seen_share",
    unit=PERCENT,
    title="Test examples that train holds",
    meaning="Those whose sentence, or pair of names, is in the model's train split, ignoring case.",
)
UNSEEN_F1 = Metric(
    "unseen_f1",
    unit=PERCENT,
    title="F1 on the rest",
    meaning="On the test examples whose sentence, or pair of names, is not in its train split.",
)
UNSEEN_ACCURACY = Metric(
    "unseen_accuracy",
    unit=PERCENT,
    title="Probe accuracy on new sentences",
    meaning="Without the test sentences that the probe's train split holds.",
)
OF_SHORTCUTS = (SHORTCUT_F1, SHORTCUT_GAP, SEEN_SHARE, UNSEEN_F1, UNSEEN_ACCURACY)


def is_built_in(metric: Metric) -> bool:
    declared = (*globals().values(), *DIFFERENCES.values())
    names = (each.name for each in declared if isinstance(each, Metric))
    return (metric.family or metric.name) in names


def score_of(task: str) -> Metric:
    return F1 if task == RELATION else ACCURACY


def difference_of(task: str) -> Metric:
    return F1_DIFFERENCE if task == RELATION else ACCURACY_DIFFERENCE


def is_difference(metric: Metric) -> bool:
    """Whether the `versus` of its rows is another source."""
    differences = (F1_DIFFERENCE, ACCURACY_DIFFERENCE, *DIFFERENCES.values())
    return (metric.family or metric.name) in (each.name for each in differences)
