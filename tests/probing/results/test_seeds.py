"""What a report says of several seeds, on the published jobs of one model."""

import pytest
from matplotlib.figure import Figure

from probing.report import figures
from probing.report.narrator import real_errors, summary, weaknesses
from probing.report.view import View
from probing.results import metrics
from probing.results.records import Note
from probing.results.seeds import join_seeds
from probing.study.job_results import Finished
from tests.helpers import ROOT

NAME = "semeval_cnn_glove"


@pytest.fixture
def seeds():
    paths = sorted((ROOT / "docs/jobs/remedies").glob(f"{NAME}.seed-*"))
    return [Finished.read(path).tests[0].results for path in paths]


def test_a_studys_triggers_and_their_cost_are_those_of_its_first_seed(seeds):
    alone, study = View(seeds[0]), View(join_seeds(seeds, {}))
    confirmed = {row.task for row in alone.judged(NAME, metrics.TRIGGER_EFFECT, "yes")}
    found = real_errors.confirmed_triggers(study, NAME)
    assert {each.task for each in found} == confirmed and "from" in {each.word for each in found}
    (said,) = (each for each in real_errors.findings(study, NAME) if "triggers cost" in each.text)
    assert said.brief.endswith("under seed 1.")
    assert said.cost == alone.row(NAME, "relation", metrics.TRIGGER_COST).value
    for row in study.rows_of(NAME, metrics.TRIGGER_COST):
        assert all(View(each).row(NAME, row.task, metrics.TRIGGER_COST) for each in seeds)


def test_a_seed_without_a_kind_of_error_loses_nothing_to_it(seeds):
    metric = metrics.F1_LOST.at(metrics.REVERSED)
    for each in seeds[1:]:
        each.rows = [row for row in each.rows if row.metric != metric.name]
    own, mean = (
        View(each).row(NAME, "relation", metric).value for each in (seeds[0], join_seeds(seeds, {}))
    )
    assert own > 0 and mean == pytest.approx(own / 3)


def test_a_comparison_that_was_not_run_is_not_reported(seeds):
    study = View(join_seeds(seeds, {}))
    assert not study.has(metrics.EXCESS_FAILURES)
    said = " ".join(each.text for each in weaknesses.weaknesses(study, NAME))
    assert "change as they should" in said and "not shown to be worse" not in said


def test_a_calibration_error_that_may_be_zero_is_no_finding(seeds):
    results = seeds[0]
    row = View(results).row(NAME, "relation", metrics.CALIBRATION_ERROR)
    row.value, row.low, row.high = 6.0, 0.0, 16.0
    assert results.estimate_of(row).low == 0
    row.low = -0.5  # as an earlier release stored it
    assert not any("confidence" in each.text for each in real_errors.findings(View(results), NAME))
    row.low = 0.5
    assert any("confidence" in each.text for each in real_errors.findings(View(results), NAME))


def test_a_note_that_is_true_of_some_seeds_names_them(seeds):
    for each in seeds:
        each.sources[NAME].typed_notes = [Note.doubt("it is slow")]
    seeds[0].sources[NAME].add_notes(Note.doubt("it never predicts a"))
    for each in seeds[1:]:
        each.sources[NAME].add_notes(Note.doubt("it never predicts b"))
    assert [each.text for each in summary.doubts(View(join_seeds(seeds, {})), NAME)] == [
        "It is slow.",
        "Under seed 1, it never predicts a.",
        "Under seeds 2 and 3, it never predicts b.",
    ]


def test_the_dot_on_a_studys_curve_is_of_the_curves_own_seed(seeds):
    canvas = figures.Canvas(Figure())
    figures._confidence(canvas, View(join_seeds(seeds, {})))
    own = [
        View(seeds[0]).row(NAME, "relation", m).value for m in (metrics.RECALL, metrics.PRECISION)
    ]
    assert canvas.figure.axes[0].lines[-1].get_xydata().tolist() == [own]


def test_a_weakness_is_told_by_its_failures(seeds):
    view = View(seeds[0])
    failed = 100 - view.row(NAME, "Direction", metrics.AS_EXPECTED).value
    said = " ".join(each.text for each in weaknesses.weaknesses(view, NAME))
    assert f" {failed:.0f}% of its right answers do not change as they should" in said
