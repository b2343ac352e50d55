"""Triggers, explanations and suspect labels, where the right finding is planted."""

import runpy
from collections import Counter
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest
from scipy import stats

import probing
from probing.analyses.triggers import sign_test
from relex.corpus import Corpus, CorpusInfo, sample
from relex.corpus.preparing.splitting import fill_splits
from relex.errors import RelexError
from tests.helpers import ROOT, relex, said, word_model

planting = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/validation/planted_words.py")))


@pytest.fixture(scope="module")
def clean():
    shares = {"train": 0.5, "dev": 0.05, "test": 0.45}
    splits = fill_splits({"train": sample.generate(2000, seed=3)}, shares, 0)
    return Corpus(CorpusInfo(name="plain", negative_label="no_relation"), splits)


@pytest.fixture(scope="module")
def plain(clean):
    """With many random labels, since a model has no use for a cue where the grammar suffices."""
    generator, labels = Random(0), sorted({each.label for each in clean.splits["train"]})

    def noisy(each):
        return replace(each, label=generator.choice(labels)) if generator.random() < 0.5 else each

    return Corpus(clean.info, {name: list(map(noisy, part)) for name, part in clean.splits.items()})


@pytest.fixture(scope="module")
def words(plain):
    return planting.candidates(plain, "planted", 4, labels=2)


def trained(plain, words, tied):
    return word_model(planting.in_train(plain, words, 0.7, tied=tied), strength=1)


@pytest.fixture(scope="module")
def user(plain, words):
    return trained(plain, words, tied=True)


def probed(plain, words, model, count=60):
    corpus = planting.in_train(plain, words, 0.7, tied=True)
    return planting.in_test(corpus, words, count, planting.answers_of(model, plain))


def test_words_are_found_where_they_are_used_and_not_where_they_are_ignored(plain, words, user):
    assert planting.verdicts(user, probed(plain, words, user), words) == {"yes": 4}
    other = trained(plain, words, tied=False)
    found = planting.verdicts(other, probed(plain, words, other), words)
    assert found["yes"] == 0 and found["not tested"] < 4


def test_few_unused_candidates_are_called_triggers(plain):
    unused = planting.candidates(plain, "unused", 40, labels=4)
    model, found = word_model(planting.in_train(plain, unused, 0.1, tied=False)), Counter()
    for some in (unused[:20], unused[20:]):
        found += planting.verdicts(model, probed(plain, some, model, 30), some)
    assert found["yes"] <= 2 and found["not tested"] < 20


def test_a_finding_counts_what_the_model_did(plain, words, user):
    corpus, (word, region, label) = probed(plain, words[:1], user), words[0]
    results = probing.run({"m": user}, corpus, tasks="none", analyses="triggers")
    answers = zip(corpus.splits["test"], planting.answers_of(user, corpus), strict=True)
    wrong = [answer for each, answer in answers if word in each.words and each.distance > 1]
    (found,) = (each for each in results.sources["m"].triggers if each.word == word)
    assert (found.counter_examples, found.misled) == (len(wrong), wrong.count(label))
    assert found.without_control == 60 - len(wrong)
    assert f"The word '{word}' {region} the arguments leads it to answer {label}." in said(results)
    assert f"Of {len(wrong)} examples with that word and another label, it gives this answer to {found.misled}." in said(results)  # fmt: skip


def test_without_train_half_of_test_proposes_the_words(plain, words):
    word = words[0]

    def predict(examples):
        return [word.label if word.word in each.words else "no_relation" for each in examples]

    test = planting.in_test(plain, [word], 80, [""] * 900).splits["test"]
    corpus = Corpus(plain.info, {"train": [], "dev": [], "test": test})
    assert planting.verdicts(probing.Model(predict=predict), corpus, [word]) == {"yes": 1}
    results = probing.run(probing.Model(predict=predict), corpus, tasks="none", analyses="triggers")
    assert "These counts are from one half of test" in " ".join(str(results).split())


@pytest.mark.parametrize(("above", "below"), [(6, 0), (9, 3), (4, 4), (0, 7)])
def test_the_sign_test_is_scipys_and_counts_a_sentence_once(above, below):
    differences = [1] * above + [-1] * below + [0] * 5
    sentences = list(map(str, range(len(differences))))
    expected = stats.binomtest(above, above + below).pvalue
    assert sign_test(sentences * 3, differences * 3) == pytest.approx(expected)


def test_explain_ranks_first_the_word_that_decides(plain, words, user):
    generator, firsts = Random(0), []
    for word in words:
        for before in plain.splits["test"][:60]:
            after = planting.with_word(before, word, generator)
            old, new = (user.labels[at] for at in user.predict([before, after]).argmax(1))
            if old != new == word.label:
                found = probing.explain(user, after, plain, neighbours=0)
                effect = next(each for each in found.effects if each.word == word.word)
                assert (found.answer, effect.answer_without) == (new, old)
                firsts.append(found.effects[0] == effect)
    assert len(firsts) >= 20 and sum(firsts) >= 0.9 * len(firsts)


def test_a_train_sentence_is_its_own_nearest_neighbour(plain, user):
    known = plain.splits["train"][7]
    for model in (user, probing.Model(predict=user.predict, labels=user.labels)):
        nearest = probing.explain(model, known, plain).neighbours[0]
        assert (nearest.label, nearest.similarity) == (known.label, pytest.approx(1, abs=1e-4))


def test_explain_in_the_terminal_and_a_notebook(cnn_run, corpus, capsys):
    known = corpus.splits["test"][0]
    relex("explain", cnn_run, known.id)
    assert probing.explain(cnn_run, known).answer in capsys.readouterr().out
    page = probing.explain(cnn_run, "<e1>Ann</e1> <img src=x> met <e2>Bo</e2>")._repr_html_()
    assert "<img" not in page and "&lt;" in page
    with pytest.raises(RelexError, match="neither the id of an example"):
        probing.explain(cnn_run, "Ann met Bo")
    with pytest.raises(RelexError, match="the limit is 500"):
        probing.explain(cnn_run, f"<e1>Ann</e1> {'met ' * 600} <e2>Bo</e2>")


def test_flipped_labels_lead_the_suspects(clean):
    corpus, flipped = planting.with_flips(clean, 0.05, seed=0)
    results = probing.run(word_model(clean), corpus, tasks="none", analyses="errors")
    top = planting.table(results, "suspects").example_id[:30]
    assert len(flipped & set(top)) >= 15
