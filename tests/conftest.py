import gc
import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from probing.analyses import ANALYSES
from probing.probes.tasks import TASKS
from probing.sources.prefixes import SOURCES
from relex.corpus import Corpus, CorpusInfo, sample
from relex.corpus.formats import FORMATS
from relex.corpus.preparing.splitting import DEFAULT_SHARES, fill_splits
from relex.edits import EDITS
from tests.helpers import ROOT, SHARED, allennlp, relex, run_job_here, train, write_joint_config

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("shared"):
        if not (SHARED / marker.args[0]).is_dir():
            pytest.skip(f"needs ../shared/{marker.args[0]}, which is not part of the project")


@pytest.fixture(autouse=True)
def registries_as_they_were():
    before = [(registry, dict(registry)) for registry in (ANALYSES, EDITS, FORMATS, SOURCES, TASKS)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


@pytest.fixture(autouse=True)
def figures_only_where_marked(request, monkeypatch):
    """Drawing is the slowest part of a small audit."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr("probing.report.figures.render", lambda draw: "<svg/>")


@pytest.fixture(autouse=True)
def quick_collections():
    """Each audit collects garbage, which would otherwise walk all that was ever imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def corpus():
    splits = fill_splits({"train": sample.generate(300, seed=5)}, DEFAULT_SHARES, 0)
    return Corpus(CorpusInfo(name="tiny", negative_label="no_relation", generated=True), splits)


@pytest.fixture(scope="session", autouse=True)
def workspace(tmp_path_factory, corpus):
    """The working folder of every test: data/tiny, data/glove, and a cache of its own."""
    folder = tmp_path_factory.mktemp("workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("RELEX_CACHE", str(folder / "cache"))
        patch.setenv("ALLENNLP_CACHE_ROOT", str(folder / "allennlp"))
        corpus.save(folder / "data/tiny")
        words = sorted({w.lower() for e in corpus.splits["train"] for w in e.words})[5:]
        generator = np.random.default_rng(0)
        lines = [
            " ".join([word, *map(str, generator.normal(size=12).round(3))])
            for word in [*words, "zebra", "Zebra"]
        ]
        (folder / "glove.txt").write_text("\n".join(lines))
        relex("prepare", "glove", "--from", "glove.txt")
        yield folder


@pytest.fixture(scope="session")
def pretrained(workspace, corpus):
    """Adds the folders bert, roberta and data/elmo to the workspace."""
    from tests import tiny_models

    sentences = [" ".join(example.words) for example in corpus.splits["train"]]
    tiny_models.write_bert(workspace / "bert", sentences)
    tiny_models.write_roberta(workspace / "roberta", sentences)
    tiny_models.write_elmo(workspace / "elmo")
    relex("prepare", "elmo", "--from", "elmo")


@pytest.fixture(scope="session")
def cnn_run(workspace):
    settings = "epochs: 12, embedding_dropout: 0, optimizer: {type: 'adam', lr: 0.02}"
    return train(workspace / "cnn", "glove()", "cnn(filters=16)", settings=settings)


@pytest.fixture(scope="session")
def raw(corpus, workspace):
    """The folder of the tiny corpus with its gold documents."""
    documents = {
        s: [sample.as_document(e).document for e in part] for s, part in corpus.splits.items()
    }
    replace(corpus, documents=documents).save(workspace / "data/raw")
    return workspace / "data/raw"


@pytest.fixture(scope="session")
def joint_run(raw, pretrained, workspace):
    allennlp(
        "train",
        write_joint_config(workspace / "joint.jsonnet", raw, 30, lr=0.003),
        "-s",
        workspace / "joint",
    )
    return workspace / "joint"


@pytest.fixture(scope="session")
def spacy_model():
    """The real parser: an installed en_core_web_sm, or the one that scripts/test fetched."""
    import spacy

    if spacy.util.is_package("en_core_web_sm"):
        return "en_core_web_sm"
    for config in ROOT.glob(".venv/parser/**/en_core_web_sm-*/config.cfg"):
        return str(config.parent)
    return missing_tool("the spaCy pipeline en_core_web_sm")


def missing_tool(what):
    """CI installs every tool, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="module")
def jobs_in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("probing.study.launch.run_job", run_job_here)
        yield
