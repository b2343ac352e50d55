"""Where there is a GPU, every other test runs on it too. These set it against the CPU."""

import json

import numpy as np
import pytest
import torch

import probing
import relex
from probing.sources import SourceOptions
from probing.sources.specifications import parse_sources
from relex.corpus.formats.tacred import to_record
from relex.corpus.prepared import read_documents_of
from tests.helpers import train, values

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(
    ("embedding", "encoder", "tolerance"),
    [
        ("glove()", "cnn(filters=8)", 1e-5),
        ("glove()", "bilstm(hidden=8)", 1e-5),
        ("glove()", "gcn(hidden=8)", 1e-5),
        ("glove()", "self_attention(layers=2, heads=2, hidden=8)", 1e-5),
        ("markers('bert')", "markers()", 1e-5),
        ("markers('roberta', packed=true)", "markers()", 1e-5),
        ("bert('bert')", "cnn(filters=8)", 2e-3),
        ("elmo()", "cnn(filters=8)", 2e-3),
    ],
)
def test_a_model_trained_on_a_gpu_answers_alike_on_a_cpu(
    embedding, encoder, tolerance, pretrained, corpus, tmp_path, monkeypatch
):
    run, test = train(tmp_path, embedding, encoder), corpus.splits["test"]
    assert json.loads((run / "metrics.json").read_text())["peak_gpu_0_memory_MB"] > 0
    source = parse_sources(run)[0].open(SourceOptions(corpus))
    on_gpu = source.predict(test).probabilities
    alone = np.concatenate([source.encode([each]) for each in test[:9]])
    np.testing.assert_allclose(alone, source.encode(test)[:9], atol=tolerance)
    monkeypatch.setenv("RELEX_CACHE", str(tmp_path / "cache"))
    answers = relex.load(run).predict(list(map(to_record, test)))
    on_cpu = [[each["probabilities"][label] for label in source.labels] for each in answers]
    np.testing.assert_allclose(on_gpu, on_cpu, atol=tolerance)


def test_a_model_that_finds_entities_extracts_alike_on_a_cpu(joint_run, raw):
    texts = [each.text for each in read_documents_of(raw, ["test"])["test"]]
    on_gpu, on_cpu = (
        [
            triple
            for found in relex.load(joint_run, cuda_device=at).extract(texts)
            for triple in found
        ]
        for at in (0, -1)
    )
    assert on_cpu
    assert on_gpu == [
        each | {"probability": pytest.approx(each["probability"], abs=1e-4)} for each in on_cpu
    ]


def test_every_analysis_agrees_with_the_cpu(cnn_run, tmp_path, monkeypatch):
    on_gpu = probing.run(cnn_run, analyses="all")
    monkeypatch.setenv("RELEX_CACHE", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    on_cpu = probing.run(cnn_run, analyses="all")
    assert [each.environment["device"] for each in (on_gpu, on_cpu)] == ["cuda", "cpu"]
    ours, theirs = values(on_gpu), values(on_cpu)
    assert ours.keys() == theirs.keys()
    # A tie on dev can fall either way, and one test example is worth 1.7 points.
    is_close = [ours[key] == pytest.approx(theirs[key], rel=0.01, abs=0.05) for key in ours]
    assert np.mean(is_close) > 0.9
    assert ours == pytest.approx(theirs, rel=0.05, abs=3 * 1.7)
