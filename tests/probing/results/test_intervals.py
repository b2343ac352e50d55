import numpy as np
import pandas
import pytest
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from probing.results import Row
from probing.results.document_scores import DocumentScores
from probing.results.intervals import Bootstrap, Estimate
from probing.results.metrics import F1
from probing.results.seeds import across_seeds
from probing.results.verdicts import decide, more_sentences
from relex.scoring import Scoring


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_intervals_cover_the_truth_when_a_sentences_pairs_are_alike():
    generator, sentences = np.random.default_rng(0), np.repeat(np.arange(200), 5)
    by_sentence, by_example = Bootstrap(sentences, 400, 1), Bootstrap(np.arange(1000), 400, 1)
    gold, hits = np.ones(1000, int), []
    for _ in range(400):
        ease = generator.beta(0.7, 0.3, 200)[sentences]  # mean 0.7
        one, other = ((generator.random(1000) < ease * skill).astype(int) for skill in (1, 0.9))
        draws = by_sentence.accuracy(gold, one)
        hits.append(
            [
                covers(Estimate.of(draws, 1000), 70),
                covers(Estimate.of(draws - by_sentence.accuracy(gold, other), 1000), 7),
                covers(Estimate.of(by_example.accuracy(gold, one), 1000), 70),
            ]
        )
    single, paired, naive = np.mean(hits, axis=0)
    assert single == pytest.approx(0.95, abs=0.03)
    assert paired == pytest.approx(0.95, abs=0.03)
    assert naive < 0.85


def test_intervals_of_f1_cover_the_truth():
    generator, bootstrap = np.random.default_rng(0), Bootstrap(np.arange(500), 300, 1)
    pairs = {
        ("a", "a"): 0.2,
        ("a", "NA"): 0.1,
        ("b", "b"): 0.1,
        ("NA", "b"): 0.1,
        ("NA", "NA"): 0.5,
    }
    hits = []
    for _ in range(400):
        gold, predicted = generator.choice(list(pairs), 500, p=list(pairs.values())).T
        hits.append(
            covers(
                Estimate.of(
                    bootstrap.relation_score(Scoring("micro", "NA"), gold, predicted).f1, 500
                ),
                75,
            )
        )
    assert np.mean(hits) == pytest.approx(0.95, abs=0.03)


def test_intervals_across_seeds_cover_the_truth():
    generator, hits = np.random.default_rng(0), []
    for _ in range(1000):
        values = 80 + generator.normal(scale=0.7) + generator.normal(size=5)
        place = {"source": "s", "task": "relation", "metric": "f1"}
        rows = [Row(**place, value=v, low=v - 1.372, high=v + 1.372) for v in values]
        mean, deviation = across_seeds(rows, F1)
        hits.append(covers(mean, 80))
    assert deviation.value == pytest.approx(np.std(values, ddof=1))
    assert np.mean(hits) == pytest.approx(0.95, abs=0.02)


def test_balanced_accuracy_equals_scikit_learn():
    gold, predicted = np.random.default_rng(0).choice(
        [-1, 0, 1, 3], (2, 200), p=[0.1, 0.6, 0.2, 0.1]
    )
    predicted = predicted.clip(0)
    found = Bootstrap(np.arange(200), 0, 0).balanced_accuracy(gold, predicted)
    assert found == pytest.approx(
        [100 * balanced_accuracy_score(gold[gold >= 0], predicted[gold >= 0])]
    )


def answers(*estimates):
    return [each.answer for each in decide(estimates)]


def test_verdicts_are_corrected_across_the_report():
    marginal, null = Estimate(3, 0.1, 5.9, 9, 0.04), Estimate(0, -3, 3, 9, 0.9)
    assert answers(marginal) == ["yes"]
    assert answers(marginal, null) == ["undecided", "undecided"]
    assert answers(marginal, marginal) == ["yes", "yes"]
    tiny, loss = Estimate(0.5, 0.2, 0.8, 9, 1e-4), Estimate(-9, -10, -8, 9, 1e-9)
    assert answers(tiny, loss, Estimate(0.0)) == ["negligible", "opposite", "undecided"]


def test_no_difference_on_few_examples_is_not_negligible():
    for size, answer in ((60, "undecided"), (600, "negligible")):
        assert answers(Estimate.of(np.zeros(99), size).bounded(-100, 100, size)) == [answer]


@pytest.mark.parametrize("size", [1, 2, 6, 50])
def test_examples_that_all_agree_get_the_exact_interval_and_the_sign_test(size):
    exact = binomtest(size, size)
    share = Estimate.of(np.full(99, 100.0), size).bounded(0, 100, size)
    assert (share.low, share.high) == pytest.approx(100 * np.array(exact.proportion_ci()))
    difference = Estimate.of(np.full(99, -100.0), size).bounded(-100, 100, size)
    assert (difference.low, difference.p) == pytest.approx((-100, exact.pvalue))
    assert difference.high == pytest.approx(100 - 2 * share.low)


def test_true_findings_of_one_kind_do_not_lower_the_bar_for_another():
    sure, marginal = Estimate(9, 8, 10, 9, 1e-9), Estimate(3, 0.1, 5.9, 9, 0.03)
    estimates = [*[sure] * 20, marginal, Estimate(0, -3, 3, 9, 0.9)]
    assert decide(estimates)[20].answer == "yes"
    assert decide(estimates, ["reliance"] * 20 + ["slices"] * 2)[20].answer == "undecided"


def test_the_sentences_that_are_said_to_settle_it_do():
    def at(value, growth, spread=0.0):
        return Estimate.student(value, 500, 1.5**2 / growth, spread, 19)

    for value, spread, answer in ((2.0, 0, "yes"), (-2.0, 0.2, "opposite"), (0.1, 0, "negligible")):
        (before,) = decide([at(value, 1, spread)])
        assert before.answer == "undecided"
        assert answers(at(value, 1.05 * before.growth, spread)) == [answer]
        assert answers(at(value, 0.85 * before.growth, spread)) == ["undecided"]
    assert decide([at(2.0, 1, spread=4.0)]) == [("undecided", None)]
    assert more_sentences(3.468, 500) == 1300


def strict_draws(hits, size):
    counts = {"strict_hits": hits, "strict_predicted": size, "strict_gold": size}
    table = pandas.DataFrame({"document": range(len(hits))} | counts)
    return DocumentScores(table, 200, 0).score("strict").f1


def strict_f1_of(hits, size=60):
    return Estimate.of(strict_draws(hits, size), size * len(hits))


@pytest.mark.parametrize("documents", [2, 4, 8])
def test_the_interval_of_a_few_documents_covers_the_truth(documents):
    trials = np.random.default_rng(0).binomial(600, 0.6, (200, documents))
    assert 0.89 <= np.mean([covers(strict_f1_of(hits, 600), 60) for hits in trials]) <= 0.99


def test_one_document_gives_no_interval():
    assert strict_f1_of([30])[:3] == (50, None, None)


def test_a_steady_loss_on_a_few_documents_is_clear():
    """Each model's own interval reaches past 0 and 100."""
    better, worse = (strict_draws(hits, 100) for hits in ([90, 70, 40], [70, 50, 20]))
    assert Estimate.of(better - worse, 300)[:3] == pytest.approx((20, 20, 20))
