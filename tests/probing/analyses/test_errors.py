"""The analysis of errors, against scikit-learn and brute force."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import probing
import relex
from relex.corpus import Corpus, CorpusInfo, sample
from relex.models.thresholds import Choices, best_shift
from relex.scoring import Scoring
from tests.helpers import example, read_rows, said, values

LABELS = ["Other", "r(e1,e2)", "r(e2,e1)", "s(e1,e2)", "s(e2,e1)"]
POSITIVES = LABELS[1:]
ERRORS = {"tasks": "none", "analyses": "errors"}


@pytest.fixture(scope="module")
def shy():
    """A corpus, and a noisy model that answers Other too often and never gives the last label."""
    generator, splits, table = np.random.default_rng(0), {}, {}
    for split, size in (("train", 50), ("dev", 300), ("test", 400)):
        splits[split] = []
        for at, truth in enumerate(generator.choice(5, size, p=[0.4, 0.2, 0.2, 0.15, 0.05])):
            name = f"{split}{at}"
            splits[split].append(example(f"{name} b", id=name, label=LABELS[truth]))
            odds = np.exp(generator.normal(size=5) + 2 * np.eye(5)[truth] + [1.5, 0, 0, 0, -20])
            table[name] = odds / odds.sum()
    model = probing.Model(
        predict=lambda examples: np.array([table[e.words[0]] for e in examples]), labels=LABELS
    )
    return Corpus(CorpusInfo(name="shy", negative_label="Other"), splits), model


@pytest.fixture(scope="module")
def results(shy):
    return probing.run({"m": shy[1]}, shy[0], **ERRORS)


def answered(shy, split="test"):
    corpus, model = shy
    probabilities = model.predict(corpus.splits[split])
    gold = np.array([each.label for each in corpus.splits[split]])
    return gold, np.array(LABELS)[probabilities.argmax(1)], probabilities


def micro_f1(gold, answers):
    return 100 * metrics.f1_score(gold, answers, labels=POSITIVES, average="micro")


def shares(probabilities):
    return np.array([row[0] / (row[0] + max(row[1:])) for row in probabilities])


def below(threshold, probabilities):
    relations = np.array(POSITIVES)[probabilities[:, 1:].argmax(1)]
    return np.where(shares(probabilities) < threshold, relations, "Other")


def test_scores_by_relation_and_confusions_are_scikit_learns(shy, results):
    gold, answers, _ = answered(shy)
    scores = metrics.precision_recall_fscore_support(gold, answers, labels=LABELS, zero_division=0)
    for name, expected in zip(("precision", "recall", "f1"), scores, strict=False):
        found = [values(results)["m", "relation", f"{name}/relation/{label}"] for label in LABELS]
        assert found == pytest.approx(100 * expected)
    counts = {(each.gold, each.predicted): each.count for each in results.sources["m"].confusions}
    matrix = [[counts.get((truth, answer), 0) for answer in LABELS] for truth in LABELS]
    assert matrix == metrics.confusion_matrix(gold, answers, labels=LABELS).tolist()


def test_each_kind_of_error_costs_what_mending_it_gains(shy, results):
    gold, answers, _ = answered(shy)
    is_wrong, is_alike = gold != answers, gold.astype("U1") == answers.astype("U1")
    kinds = {
        "missed": answers == "Other",
        "invented": gold == "Other",
        "reversed": is_alike,
        "confused": ~is_alike & (gold != "Other") & (answers != "Other"),
    }
    for kind, is_kind in kinds.items():
        gain = micro_f1(gold, np.where(is_wrong & is_kind, gold, answers)) - micro_f1(gold, answers)
        assert values(results)["m", "relation", f"f1_lost/{kind}"] == pytest.approx(gain)


def test_the_threshold_is_the_best_on_dev_and_is_scored_on_test(shy, results):
    found = {metric: value for (_, _, metric), value in values(results).items()}
    gold, _, probabilities = answered(shy, "dev")
    best = max(micro_f1(gold, below(each, probabilities)) for each in [*shares(probabilities), 2])
    assert micro_f1(gold, below(found["threshold_share"], probabilities)) == pytest.approx(best)
    gold, _, probabilities = answered(shy)
    tuned = micro_f1(gold, below(found["threshold_share"], probabilities))
    assert found["tuned_f1"] == pytest.approx(tuned) and tuned > found["f1"] + 5
    assert "A threshold chosen on dev raises its F1" in said(results, "What would raise F1")


def test_training_would_choose_the_threshold_that_the_audit_measures(shy, results):
    gold, _, probabilities = answered(shy, "dev")
    shift = best_shift(np.log(probabilities), LABELS, gold, shy[0].info.scoring)
    gold, _, probabilities = answered(shy)
    shifted = np.array(LABELS)[(np.log(probabilities) + shift * np.eye(5)[0]).argmax(axis=1)]
    assert values(results)["m", "relation", "tuned_f1"] == pytest.approx(micro_f1(gold, shifted))


def test_test_labels_do_not_move_the_threshold(shy, results):
    corpus, model = shy
    test = [replace(each, label=LABELS[at % 2]) for at, each in enumerate(corpus.splits["test"])]
    other = probing.run({"m": model}, Corpus(corpus.info, corpus.splits | {"test": test}), **ERRORS)
    key = "m", "relation", "threshold_share"
    assert values(other)[key] == values(results)[key]


@given(
    st.lists(
        st.tuples(st.sampled_from(LABELS), st.lists(st.integers(0, 4), min_size=5, max_size=5)),
        min_size=1,
        max_size=25,
    ),
    st.sampled_from(["micro", "macro", "semeval"]),
)
def test_no_threshold_beats_the_chosen_one_whatever_the_ties(cases, score):
    gold, weights = zip(*cases, strict=True)
    probabilities = np.add(weights, [0, 1e-9, 0, 0, 0])
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    scoring = Scoring(score, "Other")

    def f1(threshold):
        return scoring(Counter(zip(gold, below(threshold, probabilities), strict=True))).f1

    chosen = Choices.of(probabilities, LABELS, "Other").best_threshold(gold, scoring)
    assert f1(chosen) == pytest.approx(max(map(f1, [*shares(probabilities), 2])))


@pytest.mark.parametrize("excess", [0, 0.05, 0.2])
def test_the_calibration_error_is_near_the_true_one(excess):
    generator, found = np.random.default_rng(0), []
    test = [example(f"{at} b", id=str(at), label="yes") for at in range(400)]
    corpus = Corpus(CorpusInfo(name="c", negative_label="no"), {"train": [], "dev": [], "test": test})  # fmt: skip
    for _ in range(12):
        confidence = generator.uniform(0.5, 1, len(test))
        is_right = generator.random(len(test)) < confidence - excess
        yes = np.where(is_right, confidence, 1 - confidence)
        table = np.stack([yes, 1 - yes], axis=1)
        model = probing.Model(
            predict=lambda batch, table=table: table[[int(e.id) for e in batch]],
            labels=["yes", "no"],
        )
        found += [r for r in probing.run(model, corpus, **ERRORS).rows if r.metric == "calibration_error"]  # fmt: skip
    assert np.mean([row.value for row in found]) == pytest.approx(100 * excess, abs=1.5)
    assert sum(row.low <= 100 * excess <= row.high for row in found) == 12


def test_files_hold_the_probabilities(shy, results, tmp_path):
    results.save(tmp_path / "out")
    *_, probabilities = answered(shy)
    written = [json.loads(row["probabilities"]) for row in read_rows(tmp_path / "out/predictions/m.csv")]  # fmt: skip
    assert [each["Other"] for each in written] == pytest.approx(probabilities[:, 0], rel=1e-3)


@pytest.mark.parametrize(("usual_odds", "wanted"), [(50, [3, 4, 2]), (1e5, [3])])
def test_the_suspects_are_the_errors_that_a_model_is_as_sure_of_as_usual(
    corpus, usual_odds, wanted
):
    test, labels = corpus.splits["test"], sorted({each.label for each in corpus.splits["test"]})
    odds = dict(zip((each.id for each in test), (2, 900, 1100, 1e6, 5000), strict=False))

    def predict(examples):
        gold = np.eye(len(labels))[[labels.index(each.label) for each in examples]]
        rival = [[odds.get(each.id, 1 / usual_odds)] for each in examples]
        weights = gold + np.roll(gold, 1, axis=1) * rival
        return weights / weights.sum(axis=1, keepdims=True)

    alone = Corpus(corpus.info, {"train": [], "dev": [], "test": test})
    results = probing.run(
        {"m": probing.Model(predict=predict, labels=labels)}, alone, analyses="errors"
    )
    assert [each.row for each in results.sentences.suspects["m"]] == wanted


def test_a_relation_that_is_never_predicted_is_named(results):
    assert "It never predicts s(e2,e1)" in said(results, "Keep in mind")


def test_a_hard_slice_is_scored_beside_its_easy_counterpart():
    def pair(at, distance):
        words = f"a{at} {'x ' * distance}b"
        return example(
            words, (0, 1), (distance + 1, distance + 2), id=str(at), label=LABELS[at % 2]
        )

    part = [pair(at, distance) for at, distance in enumerate([1] * 120 + [4] * 50 + [9] * 30)]
    corpus = Corpus(CorpusInfo(name="c", negative_label="Other"), {"train": [], "dev": [], "test": part})  # fmt: skip

    def predict(examples):
        return [e.label if e.distance < 9 or int(e.id) % 4 == 1 else "Other" for e in examples]

    def by_text(examples):
        return predict([part[int(each.words[0][1:])] for each in examples])

    found = values(probing.run({"m": probing.Model(predict=by_text)}, corpus, **ERRORS))
    expected = micro_f1([each.label for each in part[170:]], predict(part[170:]))
    assert found["m", "relation", "f1/hard/far_apart"] == pytest.approx(expected)
    assert found["m", "relation", "f1/easy/far_apart"] == 100 > expected
    assert found["m", "relation", "recall/hard/far_apart"] == pytest.approx(100 * 7 / 15)
    assert found["m", "far_apart", "recall_gap"] == pytest.approx(100 * 8 / 15)
    assert found["m", "far_apart", "recall_gap_cost"] == pytest.approx(100 - found["m", "relation", "f1"])  # fmt: skip


def test_a_slice_is_not_hard_for_its_mix_of_labels():
    """Each label has one rate of errors everywhere. Far pairs have the harder labels."""
    near = {"Other": 100, "easy": 400, "hard": 100}
    far = {"Other": 100, "easy": 10, "hard": 30}
    wrong_in_ten, test = {"Other": 3, "easy": 0, "hard": 6}, []
    for distance, sizes in ((1, near), (9, far)):
        for label, size in sizes.items():
            for at in range(size):
                wrong = "easy" if label == "Other" else "Other"
                answer = wrong if at % 10 < wrong_in_ten[label] else label
                words = f"{answer} {'x ' * distance}{label}{at}"
                test.append(example(words, (0, 1), (distance + 1, distance + 2), label=label))
    corpus = relex.prepare(test, negative_label="Other", test_only=True)
    model = probing.Model(predict=lambda batch: [each.words[0] for each in batch])
    results = probing.run({"m": model}, corpus, **ERRORS)
    found = values(results)
    assert found["m", "relation", "f1/hard/far_apart"] < found["m", "relation", "f1/easy/far_apart"] - 30  # fmt: skip
    assert found["m", "far_apart", "recall_gap"] == pytest.approx(0)
    assert found["m", "far_apart", "false_positive_gap"] == pytest.approx(0)
    assert "far apart" not in said(results)


def test_the_cost_of_a_few_errors_has_a_narrow_interval(corpus):
    test = sample.generate(1000, seed=4)
    missed = [each.id for each in test if each.label != "no_relation"][:5]
    model = probing.Model(
        predict=lambda x: ["no_relation" if e.id in missed else e.label for e in x]
    )
    results = probing.run(
        model, Corpus(corpus.info, {"train": [], "dev": [], "test": test}), analyses="errors"
    )
    (row,) = (each for each in results.rows if each.metric == "f1_lost/missed")
    assert row.n == 5 and 0 <= row.low < row.value < row.high < 1.5
