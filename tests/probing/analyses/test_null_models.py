"""Every kind of finding is absent from models that cannot have it."""

import runpy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import probing
from relex.corpus import Corpus
from relex.edits.applying import apply_edit
from tests.helpers import ROOT, said

battery = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/validation/null_models.py")))


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    for module in ("audit.subject", "workflow.recording"):
        monkeypatch.setattr(f"probing.{module}.RESAMPLES", 200)


def test_at_most_one_audit_in_twenty_has_a_false_finding_of_any_one_kind():
    false, tried = battery.count(range(20))
    assert len(tried) == 12
    assert {kind: false[kind] for kind in tried if false[kind] > 0.05 * tried[kind]} == {}


def test_the_battery_sees_each_kind_of_finding_where_it_has_a_cause():
    corpus = battery.make_corpus(0, test_size=600)
    null = battery.NullModels(corpus, 0)

    def answer(example):
        if example.label == "born_in" or example.tokens.count(".") > 1:
            return battery.NEGATIVE
        if "founded" in example.tokens or (example.distance > 6 and "/" not in example.id):
            return "founder_of"
        return battery.NEGATIVE if "/WordOrder/" in example.id else example.label

    def predict(batch):
        """It is far too sure, and it says "no relation" where it has a doubt about "owns"."""
        table = np.eye(len(null.labels))[[null.labels.index(answer(each)) for each in batch]]
        owns, negative = null.labels.index("owns"), null.labels.index(battery.NEGATIVE)
        table[:, negative] += 0.6 * table[:, owns]
        table[:, owns] *= 0.4
        return table

    def encode(batch):
        return np.array([[each.head < each.tail, null.truth(each)] for each in batch], float)

    def head(vectors):
        return [
            null.labels[round(v[1]) % len(null.labels)] if v[0] > 0.5 else "owns" for v in vectors
        ]

    models = {
        "perfect": null.calibrated(1),
        "m": probing.Model(predict=predict, labels=null.labels),
    }
    models["v"] = probing.Model(encode=encode, head=head, untrained=null.noise("untrained"))
    options = {"tasks": "ArgOrd", "analyses": "errors,triggers,edits,untrained,swap"}
    results = probing.run(models, corpus, edits="Distractor,WordOrder", budget=4000, **options)
    found = battery.reported(results, "m", battery.OF_ANSWERS | battery.OF_A_PAIR)
    found |= battery.reported(results, "v", battery.OF_VECTORS | battery.OF_A_HEAD)
    assert [kind for kind in found if not found[kind]] == []


def test_a_reversed_pair_is_tested_only_if_the_corpus_shows_its_label():
    def expected(corpus):
        test = corpus.splits["test"]
        return {test[t.row].label: t.example.label for t in apply_edit("Direction", corpus, "test", 0).trials}  # fmt: skip

    corpus = battery.make_corpus(0)
    # No relation holds from an organisation to a person. Between two of a kind, one might.
    assert expected(corpus)["works_for"] == battery.NEGATIVE
    assert not {battery.SYMMETRIC, "owns"} & expected(corpus).keys()
    untyped = {
        split: [replace(each, head_type=None, tail_type=None) for each in part]
        for split, part in corpus.splits.items()
    }
    declared = replace(corpus.info, origin={"inverses": [[battery.NEGATIVE, "owns"]]})
    assert expected(Corpus(declared, untyped)) == {"owns": battery.NEGATIVE}


def test_a_weakness_is_set_against_the_errors_on_real_sentences():
    corpus = battery.make_corpus(0)
    null, options = battery.NullModels(corpus, 0), {"tasks": "none", "analyses": "edits"}
    by_id = {each.id: each.label for each in corpus.splits["test"]}
    unmoved = probing.Model(predict=lambda batch: [by_id[e.id.split("/")[0]] for e in batch])
    results = probing.run({"m": null.careless(), "unmoved": unmoved}, corpus, edits="Direction", **options)  # fmt: skip
    assert "not shown to be worse than its answers on real sentences" in said(results)
    assert "100% of its right answers do not" in said(results, "Weaknesses", source="unmoved")
    assert "100.0 points more than its answers on real" in said(
        results, "Weaknesses", source="unmoved"
    )
