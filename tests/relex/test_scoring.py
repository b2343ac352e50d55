import csv
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from relex.scoring import SCORERS
from tests.helpers import ROOT, read_rows

# Gold and predicted labels, and what version 1.2 of SemEval's official scorer gives for them.
CASES = ROOT / "tests/scorer"
LABELS = st.sampled_from(["a", "b", "c", "NA"])


def test_semeval_score_equals_the_official_scorer():
    cases = read_rows(CASES / "expected.csv")
    assert len(cases) == 4
    for case in cases:
        with (CASES / f"{case['case']}.tsv").open() as file:
            pairs = Counter(map(tuple, list(csv.reader(file, delimiter="\t"))[1:]))
        for metric, value in SCORERS["semeval"](pairs, "Other")._asdict().items():
            assert value == pytest.approx(float(case[metric]), abs=0.01)


def test_a_wrong_direction_is_a_prediction_but_no_hit():
    pairs = {("A(e1,e2)", "A(e1,e2)"): 1, ("A(e2,e1)", "A(e1,e2)"): 1, ("B(e1,e2)", "B(e1,e2)"): 1}
    pairs |= {("Other", "B(e2,e1)"): 3, ("Other", "C(e1,e2)"): 9}
    assert SCORERS["semeval"](pairs, "Other") == pytest.approx((37.5, 75, 45))


@given(st.lists(st.tuples(LABELS, LABELS), min_size=1))
def test_micro_score_equals_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    expected = precision_recall_fscore_support(
        gold, predicted, labels=["a", "b", "c"], average="micro", zero_division=0
    )
    assert SCORERS["micro"](Counter(pairs), "NA") == pytest.approx(100 * np.array(expected[:3]))


@pytest.mark.parametrize("name", SCORERS)
def test_predicting_only_the_negative_label_scores_zero(name):
    assert SCORERS[name]({("a", "NA"): 3, ("NA", "NA"): 5}, "NA") == (0, 0, 0)
    assert SCORERS[name]({("NA", "NA"): 5}, "NA") == (0, 0, 0)
