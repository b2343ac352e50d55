import json
import shutil

import pytest

import probing
from probing.sources.ensemble_source import by_majority
from probing.sources.specifications import members_of
from relex.errors import RelexError
from relex.extraction.entity_finders import EntityFinder
from relex.text.documents import Entity
from tests.helpers import read_rows, relex, values

MODELS = """
import probing
one = probing.Model(predict=lambda x: [[0.6, 0.4]] * len(x), labels=["founded", "no_relation"])
other = probing.Model(predict=lambda x: [[0.9, 0.1]] * len(x), labels=["no_relation", "founded"])
foreign = probing.Model(predict=lambda x: [[0.9, 0.1]] * len(x), labels=["no_relation", "owns"])
bare = probing.Model(predict=lambda x: ["founded"] * len(x))
"""


def test_probabilities_are_averaged_by_the_labels_names(corpus, tmp_path):
    (file := tmp_path / "members.py").write_text(MODELS)

    def run(*names):
        source = "ensemble:" + ",".join(f"python:{file}:{name}" for name in names)
        probing.run(source, corpus, tasks="none", analyses="none", output=tmp_path / "out")

    run("one", "other")
    row = read_rows(tmp_path / "out/predictions/ensemble.csv")[0]
    assert json.loads(row["probabilities"]) == {"founded": 0.35, "no_relation": 0.65}
    for names, message in (
        (("one", "foreign"), "differ in the labels"),
        (("one", "bare"), "gives no probabilities"),
        (("one", "one"), "needs different models"),
    ):
        with pytest.raises(RelexError, match=message):
            run(*names)


def test_the_seeds_of_an_earlier_config_are_not_mixed_in(cnn_run, tmp_path):
    for seed in (1, 2):
        run = shutil.copytree(cnn_run, tmp_path / f"seed-{seed}/run")
        config = json.loads((run / "config.json").read_text()) | {"pytorch_seed": seed}
        (run / "config.json").write_text(json.dumps(config))
    assert len(members_of(str(tmp_path))) == 2
    (state := run.with_name("state.json")).write_text('{"stages": {"trained": {"corpus": "new"}}}')
    with pytest.raises(RelexError, match="different configs or data"):
        members_of(str(tmp_path))
    state.unlink()
    config["trainer"]["num_epochs"] += 1
    (run / "config.json").write_text(json.dumps(config))
    with pytest.raises(RelexError, match="different configs"):
        members_of(str(tmp_path))


def test_an_entity_needs_a_majority():
    ann, acme, longer = Entity(0, 3, "PER"), Entity(8, 12, "ORG"), Entity(8, 17, "ORG")
    votes = ([ann, acme], [acme], [ann, longer])
    finders = [EntityFinder(lambda _, each=each: [each], ["PER", "ORG"]) for each in votes]
    assert list(by_majority(finders).find(["Ann has Acme Corp"])) == [[ann, acme]]


def test_an_ensemble_of_copies_reads_raw_text_as_the_run_does(joint_run, corpus, tmp_path):
    shutil.copytree(joint_run, tmp_path / "copy")
    source = f"ensemble:{joint_run},{tmp_path / 'copy'}"
    found = values(
        probing.run({"all": source, "one": joint_run}, tasks="none", analyses="documents")
    )
    assert found["all", "documents", "strict_f1"] == found["one", "documents", "strict_f1"] > 0
    (text := tmp_path / "notes.txt").write_text("\n\n".join(e.text for e in corpus.splits["test"]))
    labels = []
    for each in (source, joint_run):
        relex("extract", each, text, "-o", tmp_path / "triples.jsonl")
        lines = (tmp_path / "triples.jsonl").read_text().splitlines()
        labels.append([json.loads(line)["label"] for line in lines])
    assert labels[0] == labels[1] != []
