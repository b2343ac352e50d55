"""Declare what each number means, so that no verdict, table or figure has to parse a name."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple

# The task of the rows that score the relation itself.
RELATION = "relation"

PERCENT, POINTS = "percent", "points"
_RANGES = {PERCENT: (0.0, 100.0), POINTS: (-100.0, 100.0)}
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
        """Return the same metric for a part of the examples."""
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
    meaning="The probe's accuracy minus that of the best baseline. A baseline that defines the "
    "task itself, as the length does for SentLen, is left out.",
)
PRECISION = Metric(
    "precision",
    unit=PERCENT,
    title="Precision",
    meaning="The precision of the relations, averaged as the corpus's score is.",
)
RECALL = Metric(
    "recall",
    unit=PERCENT,
    title="Recall",
    meaning="The recall of the relations, averaged as the corpus's score is.",
)
F1 = Metric(
    "f1", unit=PERCENT, title="F1", meaning="The F1 of the relations, by the corpus's own score."
)
DEV_F1 = Metric(
    "dev_f1",
    unit=PERCENT,
    title="F1 on dev",
    meaning="In a study, the F1 on dev at the epoch that was kept. Choose between models by this "
    "figure, and not by test.",
)
PROBE_F1 = Metric(
    "probe_f1",
    unit=PERCENT,
    title="The relation, read by a probe",
    meaning="The F1 of a linear probe that is trained to predict the relation itself.",
)

_PAIRED = "This source's score minus the other source's, on the same resampled sentences."
ACCURACY_DIFFERENCE = Metric("accuracy_difference", unit=POINTS, meaning=_PAIRED)
F1_DIFFERENCE = Metric("f1_difference", unit=POINTS, meaning=_PAIRED)
_SPREAD = "The standard deviation over training seeds."
ACCURACY_SD = Metric("accuracy_sd", unit=POINTS, meaning=_SPREAD)
F1_SD = Metric("f1_sd", unit=POINTS, meaning=_SPREAD)

# This is the task of the scores from raw text, where nobody gives the entities.
DOCUMENTS = "documents"
ENTITY_F1 = Metric(
    "entity_f1",
    unit=PERCENT,
    title="Entity F1",
    meaning="Micro F1 of the entities that are found in raw text. An entity is right if its span "
    "and its type are.",
)
BOUNDARY_F1 = Metric(
    "boundary_f1",
    unit=PERCENT,
    title="Boundary F1",
    meaning="Micro F1 of the relations that are found in raw text. A relation is right if its "
    "label and both its entities' spans are.",
)
STRICT_F1 = Metric(
    "strict_f1",
    unit=PERCENT,
    title="Strict F1",
    meaning="The same as boundary_f1, but both entities' types must be right too.",
)
STRICT_PRECISION, STRICT_RECALL = (
    Metric(f"strict_{name}", unit=PERCENT, meaning=f"The {name} that belongs to strict_f1.")
    for name in ("precision", "recall")
)
STRICT_F1_LOST = Metric(
    "strict_f1_lost",
    unit=POINTS,
    meaning="One cause's share of 100 minus strict_f1. Every gold relation that is not found, and "
    "every found one that is not gold, has one cause and costs the same.",
)
STRICT_F1_DIFFERENCE = Metric(
    "strict_f1_difference",
    unit=POINTS,
    meaning="This source's strict_f1 minus the other source's, on the same resampled documents.",
)
STRICT_F1_SD = Metric("strict_f1_sd", unit=POINTS, meaning=_SPREAD)
OF_DOCUMENTS = (
    *(ENTITY_F1, BOUNDARY_F1, STRICT_F1, STRICT_PRECISION, STRICT_RECALL, STRICT_F1_LOST),
    *(STRICT_F1_DIFFERENCE, STRICT_F1_SD),
)
SPREADS = {ACCURACY.name: ACCURACY_SD, F1.name: F1_SD, STRICT_F1.name: STRICT_F1_SD}

# These metrics need no analysis.
CORE = (
    *(ACCURACY, BALANCED_ACCURACY, BASELINE_GAIN, PRECISION, RECALL, F1, DEV_F1, PROBE_F1),
    *(ACCURACY_DIFFERENCE, F1_DIFFERENCE, ACCURACY_SD, F1_SD),
)

UNTRAINED_ACCURACY = Metric(
    "untrained_accuracy",
    unit=PERCENT,
    title="Untrained accuracy",
    meaning="The accuracy of the same probe on the model before its first training step.",
)
GAIN = Metric(
    "gain",
    unit=POINTS,
    question=TRAINED,
    title="Gain over the untrained model",
    meaning="The probe's accuracy on the trained model minus that on the untrained one. An "
    "accuracy below the majority baseline's counts as that baseline's.",
)

CODELENGTH = Metric(
    "codelength",
    unit="bits",
    title="Description length",
    meaning="The bits that are needed to encode the train labels with a probe that learns from "
    "the labels before. Fewer bits mean that the property is easier to learn.",
)
COMPRESSION = Metric(
    "compression",
    unit="times",
    title="Compression",
    meaning="How many times shorter that code is than one that knows only how common each class "
    "is. At 1, the vectors do not help.",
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
    meaning="The probe's accuracy minus control_accuracy. Near zero, the probe may only be "
    "recognising words. Only a task whose label belongs to one word has it.",
)

_SLICED = (
    "The F1 on one slice of test. Slices differ in their mix of relations, so a gap between two "
    "does not prove a cause."
)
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
    meaning="The F1 on the edit's sham minus the F1 on the edit. For an edit without a sham, the "
    "F1 on the original sentences takes the sham's place.",
)
EDIT_DROP_POSITIVES = Metric(
    "edit_drop_positives",
    unit=POINTS,
    title="F1 lost to an edit, on the positives",
    meaning="edit_drop on only the examples that have a relation. It does not depend on the "
    "corpus's share of negatives.",
)
EDITED_F1 = Metric(
    "edited_f1", unit=PERCENT, title="F1 after an edit", meaning="The F1 on the edited sentences."
)
RAW_DROP = Metric(
    "raw_drop",
    unit=POINTS,
    meaning="The F1 on the original sentences minus the F1 on the edited ones.",
)
SHAM_DROP = Metric(
    "sham_drop", unit=POINTS, meaning="The F1 on the original sentences minus the F1 on the sham."
)
CHANGED = Metric(
    "changed_answers",
    unit=PERCENT,
    meaning="The share of answers that the edit changes, for better or worse.",
)
AS_EXPECTED = Metric(
    "as_expected",
    unit=PERCENT,
    meaning="Among the answers that were right, the share that the edit turns into the expected "
    "label: the inverse, or no relation.",
)
NOT_AS_EXPECTED = Metric("not_as_expected", unit=PERCENT, meaning="100 minus as_expected.")
EXCESS_FAILURES = Metric(
    "excess_failures",
    unit=POINTS,
    question=FAILS,
    meaning="not_as_expected minus the share of wrong answers on real test examples that have the "
    "expected labels. For a pair that the corpus does not list, it allows for a true relation.",
)
_DISAGREEING = (
    "Where names and context point to different relations, the share of answers that follow"
)
FOLLOWS_NAMES = Metric("follows_names", unit=PERCENT, meaning=f"{_DISAGREEING} the names.")
FOLLOWS_CONTEXT = Metric("follows_context", unit=PERCENT, meaning=f"{_DISAGREEING} the context.")
FOLLOWS_NAMES_BY_CHANCE = Metric(
    "follows_names_by_chance",
    unit=PERCENT,
    meaning="What follows_names would be if the answers had nothing to do with the names.",
)


def _by_relation(metric: Metric, title: str, meaning: str) -> Metric:
    name, title = f"{metric.name}/relation", f"{title}, by relation"
    return Metric(name, unit=metric.unit, title=title, meaning=meaning)


_RIGHT = "The recall of one label"
EDIT_DROP_BY_RELATION = _by_relation(
    EDIT_DROP, "Drop", f"{_RIGHT} on the sham minus that on the edit."
)
RAW_DROP_BY_RELATION = _by_relation(
    RAW_DROP, "Raw drop", f"{_RIGHT} before the edit minus that after it."
)
SHAM_DROP_BY_RELATION = _by_relation(
    SHAM_DROP, "Sham's drop", f"{_RIGHT} before the edit minus that on the sham."
)
CHANGED_BY_RELATION = _by_relation(CHANGED, "Changed answers", CHANGED.meaning)
AS_EXPECTED_BY_RELATION = _by_relation(AS_EXPECTED, "Answers as expected", AS_EXPECTED.meaning)
OF_EDITS = (
    *(EDIT_DROP, EDIT_DROP_POSITIVES, EDITED_F1, RAW_DROP, SHAM_DROP, CHANGED, AS_EXPECTED),
    *(FOLLOWS_NAMES, FOLLOWS_CONTEXT, EDIT_DROP_BY_RELATION, RAW_DROP_BY_RELATION),
    *(SHAM_DROP_BY_RELATION, CHANGED_BY_RELATION, AS_EXPECTED_BY_RELATION, NOT_AS_EXPECTED),
    *(FOLLOWS_NAMES_BY_CHANCE, EXCESS_FAILURES),
)

PRECISION_BY_RELATION = _by_relation(PRECISION, "Precision", "The precision of one label.")
RECALL_BY_RELATION = _by_relation(RECALL, "Recall", "The recall of one label.")
F1_BY_RELATION = _by_relation(F1, "F1", "The F1 of one label.")
KINDS_OF_ERROR = MISSED, INVENTED, CONFUSED, REVERSED = "missed", "invented", "confused", "reversed"
F1_LOST = Metric(
    "f1_lost",
    unit=POINTS,
    meaning="The F1 that the model would gain if all its errors of one kind were corrected. A "
    "relation may be missed, invented, confused with another, or reversed.",
)
THRESHOLD = Metric(
    "threshold_share",
    unit="",
    meaning="The threshold with the best F1 on dev. The model then answers the negative label only "
    "if that has this share of its own probability plus the likeliest relation's.",
)
TUNED_F1 = Metric(
    "tuned_f1", unit=PERCENT, meaning="The F1 on test with the threshold that dev chose."
)
TUNED_GAIN = Metric("tuned_gain", unit=POINTS, question=GAINS, meaning="tuned_f1 minus f1.")
CALIBRATION_ERROR = Metric(
    "calibration_error",
    unit=POINTS,
    meaning="How far the model's confidence is from its accuracy, on average over 15 bins of "
    "equal width. What chance alone would give a calibrated model is taken out.",
)
F1_HARD = Metric("f1/hard", unit=PERCENT, meaning="Micro F1 on one hard slice of test.")
F1_EASY = Metric(
    "f1/easy", unit=PERCENT, meaning="Micro F1 on the easy counterpart of a hard slice."
)
RECALL_HARD, RECALL_EASY = (
    Metric(
        f"recall/{side}",
        unit=PERCENT,
        meaning=f"The share of right answers on the positive examples of a slice's {side} side.",
    )
    for side in ("hard", "easy")
)
FALSE_POSITIVES_HARD, FALSE_POSITIVES_EASY = (
    Metric(
        f"false_positives/{side}",
        unit=PERCENT,
        meaning=f"The share of wrong answers on the negative examples of a slice's {side} side.",
    )
    for side in ("hard", "easy")
)
RECALL_GAP = Metric(
    "recall_gap",
    unit=POINTS,
    question=HARDER,
    meaning="How much lower the recall is on a slice's hard side than on its easy side, among "
    "examples of the same relation.",
)
FALSE_POSITIVE_GAP = Metric(
    "false_positive_gap",
    unit=POINTS,
    question=HARDER,
    meaning="false_positives/hard minus false_positives/easy.",
)
RECALL_GAP_COST, FALSE_POSITIVE_GAP_COST = (
    Metric(
        f"{gap.name}_cost",
        unit=POINTS,
        meaning=f"About the F1 that the model would gain on all of test if its {gap.name} closed.",
    )
    for gap in (RECALL_GAP, FALSE_POSITIVE_GAP)
)


class SliceMeasure(NamedTuple):
    """These metrics compare the two sides of a slice in one respect."""

    hard: Metric
    easy: Metric
    gap: Metric
    cost: Metric


ON_POSITIVES = SliceMeasure(RECALL_HARD, RECALL_EASY, RECALL_GAP, RECALL_GAP_COST)
ON_NEGATIVES = SliceMeasure(
    FALSE_POSITIVES_HARD, FALSE_POSITIVES_EASY, FALSE_POSITIVE_GAP, FALSE_POSITIVE_GAP_COST
)
OF_SLICES = (F1_HARD, F1_EASY, *ON_POSITIVES, *ON_NEGATIVES)
OF_ERRORS = (
    *(PRECISION_BY_RELATION, RECALL_BY_RELATION, F1_BY_RELATION, F1_LOST, THRESHOLD, TUNED_F1),
    *(TUNED_GAIN, CALIBRATION_ERROR, *OF_SLICES),
)

CURVE_F1 = Metric(
    "curve_f1",
    unit=PERCENT,
    meaning="The F1 on test of the same config, trained for as many steps on a share of train's "
    "documents. Under the task documents, it is strict F1.",
)
CURVE_GAIN = Metric(
    "curve_gain", unit=POINTS, meaning="The F1 with all of train minus curve_f1, paired."
)
CURVE_GAIN_BY_RELATION = Metric(
    "curve_gain_by_relation",
    unit=POINTS,
    meaning="One label's F1 with all of train minus that with half of it.",
)
FORECAST_F1 = Metric(
    "forecast_f1",
    unit=PERCENT,
    meaning="The F1 at twice the train split, from a power law through the errors at a quarter, a "
    "half and all of it.",
)
FORECAST_GAIN = Metric(
    "forecast_gain", unit=POINTS, question=GAINS, meaning="forecast_f1 minus the F1 now."
)
ENSEMBLE_F1 = Metric(
    "ensemble_f1",
    unit=PERCENT,
    meaning="The F1 of the mean of the seeds' probabilities. Each seed's probabilities include the "
    "threshold that dev chose for it, if it has one.",
)
ENSEMBLE_GAIN = Metric(
    "ensemble_gain", unit=POINTS, question=GAINS, meaning="ensemble_f1 minus the seeds' mean F1."
)
OF_STUDIES = (
    *(CURVE_F1, CURVE_GAIN, CURVE_GAIN_BY_RELATION, FORECAST_F1, FORECAST_GAIN),
    *(ENSEMBLE_F1, ENSEMBLE_GAIN),
)

TRIGGER_EFFECT = Metric(
    "trigger_effect",
    unit=POINTS,
    question=TRIGGER,
    meaning="How many more wrong answers change when the word is replaced than when another word "
    "is. It is a share of the test examples that have the word, but not its usual label.",
)
TRIGGER_COST = Metric(
    "trigger_cost",
    unit=POINTS,
    meaning="The F1 that the model would gain from the answers that become right without the "
    "trigger. Under the task relation, it is that of all triggers together.",
)
OF_TRIGGERS = (TRIGGER_EFFECT, TRIGGER_COST)

MISLED = Metric(
    "misled",
    unit=PERCENT,
    meaning="Of the test examples with a trigger and another label, those that get its label.",
)


def _difference(name: str, figure: str) -> Metric:
    meaning = f"This source's {figure} minus the first source's, on the same resampled sentences."
    return Metric(name, unit=POINTS, meaning=meaning)


# A figure that is compared with the first source's -> the metric of that difference
DIFFERENCES = {
    F1_BY_RELATION: _difference("f1_difference/relation", "f1/relation"),
    F1_HARD: _difference("f1_difference/hard", "f1/hard"),
    MISLED: _difference("misled_difference", "rate of errors on a trigger's counter-examples"),
    EDIT_DROP: _difference("edit_drop_difference", "edit_drop"),
    EDITED_F1: _difference("edited_f1_difference", "edited_f1"),
    AS_EXPECTED: _difference("as_expected_difference", "as_expected"),
}

SWAP_DROP = Metric(
    "swap_drop",
    unit=POINTS,
    question=USED,
    title="Probability lost to the swap",
    meaning="The probability that the right label loses when the vector is moved to another value "
    "of the property. The loss under a shuffled property is subtracted.",
)
SWAP_F1_DROP = Metric(
    "swap_f1_drop",
    unit=POINTS,
    title="F1 lost to the swap",
    meaning="The same as swap_drop, but in F1.",
)
RANDOM_MOVE_DROP = Metric(
    "random_move_drop",
    unit=POINTS,
    title="Probability lost to a random move",
    meaning="The probability that the right label loses when the vector moves as far as in the "
    "swap, but in a random direction. If this equals swap_drop, any move would disturb "
    "the head.",
)
SWAP_DROP_DEV = Metric(
    "swap_drop_dev",
    unit=POINTS,
    title="The swap, fitted on dev",
    meaning="swap_drop when the moves are estimated on dev. It checks the estimate from train, "
    "whose sentences the model has memorised.",
)
PROPERTY_CORRELATION = Metric(
    "property_correlation",
    unit="",
    title="Correlated properties",
    meaning="How strongly two properties are correlated within a relation, from 0 to 1. It is "
    "given from 0.2 up. Swapping one of the two also moves the other.",
)
TEMPERATURE = Metric(
    "temperature",
    unit="",
    title="The head's temperature",
    meaning="The softmax temperature that is fitted on dev for the swap. Above 1, the model is "
    "too confident.",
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
    meaning="The F1 of a linear model that sees only the names, only the types, or only the words "
    "between the arguments.",
)
SHORTCUT_GAP = Metric(
    "shortcut_gap",
    unit=POINTS,
    title="The model's lead over each shortcut",
    meaning="The model's F1 minus shortcut_f1.",
)
# These are the tasks of the next two metrics.
SENTENCES, PAIRS = "Sentences", "Pairs"
SEEN_SHARE = Metric(
    "seen_share",
    unit=PERCENT,
    title="Test examples that train holds",
    meaning="The share of test examples whose sentence, or whose pair of names, is in the model's "
    "train split. Letter case is ignored.",
)
UNSEEN_F1 = Metric(
    "unseen_f1",
    unit=PERCENT,
    title="F1 on the rest",
    meaning="The F1 on the test examples whose sentence, or whose pair of names, is not in the "
    "model's train split.",
)
UNSEEN_ACCURACY = Metric(
    "unseen_accuracy",
    unit=PERCENT,
    title="Probe accuracy on new sentences",
    meaning="A probe's accuracy on the test sentences that are not in its train split.",
)
OF_SHORTCUTS = (SHORTCUT_F1, SHORTCUT_GAP, SEEN_SHARE, UNSEEN_F1, UNSEEN_ACCURACY)


def is_built_in(metric: Metric) -> bool:
    declared = (*globals().values(), *DIFFERENCES.values())
    names = (each.name for each in declared if isinstance(each, Metric))
    return (metric.family or metric.name) in names


def range_of(metric: Metric) -> tuple[float, float] | None:
    """Return the values that the metric can take, if they are known."""
    never_negative = (F1_LOST.name, STRICT_F1_LOST.name, CALIBRATION_ERROR.name)
    return _RANGES.get(PERCENT if (metric.family or metric.name) in never_negative else metric.unit)


def score_of(task: str) -> Metric:
    return {RELATION: F1, DOCUMENTS: STRICT_F1}.get(task, ACCURACY)


def difference_of(task: str) -> Metric:
    return {RELATION: F1_DIFFERENCE, DOCUMENTS: STRICT_F1_DIFFERENCE}.get(task, ACCURACY_DIFFERENCE)


def is_difference(metric: Metric) -> bool:
    """Tell whether `versus` names another source in the rows of this metric."""
    differences = (F1_DIFFERENCE, STRICT_F1_DIFFERENCE, ACCURACY_DIFFERENCE, *DIFFERENCES.values())
    return (metric.family or metric.name) in (each.name for each in differences)
