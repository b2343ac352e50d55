"""An exported folder runs without relex, and gives what its run gives."""

import ast
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import spacy
import transformers
import yaml
from huggingface_hub import ModelCard
from sklearn.metrics import f1_score

import probing
import relex as library
from relex.corpus import Corpus
from relex.errors import RelexError
from relex.export import exporting, model_card, writing
from relex.huggingface.marker_model import MarkerModel
from relex.text.documents import Document, Entity
from relex.text.example import Example, Span
from relex.text.tokens import tokenised
from tests.helpers import allennlp, example, relex, train, values, write_joint_config, write_lines

ALONE = """
import json, sys
for name in [*(n for n in sys.modules if n.startswith("relex")), "allennlp", "spacy", "more_itertools"]:
    sys.modules[name] = None
from transformers import AutoModel
model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)
print(json.dumps(model.extract(json.load(sys.stdin))))
"""


@pytest.fixture(scope="module")
def exported(joint_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    relex("export", joint_run, "-o", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def texts(raw):
    return [each.text for each in Corpus.load(raw).documents["test"]]


def ends(triples):
    return [(each["label"], each["head"], each["tail"]) for each in triples]


def extracted_by(source, texts, tmp_path):
    file = write_lines(tmp_path / "in.jsonl", [{"id": at, "text": t} for at, t in enumerate(texts)])
    relex("extract", source, file, "-o", tmp_path / "out.jsonl")
    return list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))


def alone(folder, texts, tmp_path):
    environment = os.environ | {
        "HF_HUB_OFFLINE": "1",
        "HF_MODULES_CACHE": str(tmp_path / "modules"),
    }
    command = [sys.executable, "-I", "-c", ALONE, folder]
    output = subprocess.check_output(command, input=json.dumps(texts), env=environment, text=True)
    return [triple for each in json.loads(output) for triple in each]


@pytest.mark.parametrize("encoder", ["bert", "roberta"])
def test_a_moved_folder_gives_the_runs_triples_without_relex(
    encoder, joint_run, exported, raw, texts, tmp_path
):
    run, folder = joint_run, exported
    if encoder != "bert":
        run, folder = tmp_path / "run", tmp_path / "folder"
        allennlp("train", write_joint_config(tmp_path / "c.jsonnet", raw, 8, encoder), "-s", run)
        relex("export", run, "-o", folder)
    expected = extracted_by(run, texts, tmp_path)
    assert len(expected) > 10
    close = [
        each | {"probability": pytest.approx(each["probability"], abs=1e-4)} for each in expected
    ]
    assert alone(folder, texts, tmp_path) == close == extracted_by(folder, texts, tmp_path)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n  "])
def test_a_byte_level_model_reads_wrapped_text_as_unwrapped(exported, pretrained, line_end):
    run = library.load(exported).marker_model()
    settings = replace(
        run.settings, keeps_spacing=True, pairing=run.settings.pairing | {"spacing": "file"}
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained("roberta")
    model = MarkerModel(settings, tokenizer, None, None, None, None)
    seen = []
    for text in ("Ann works for Acme, Inc.", f"Ann works{line_end}for Acme, Inc."):
        (window,) = model.windows(text)
        tokens, _, spacing = tokenised(text, ())
        pieces = model._pieces(
            Example(id="", tokens=tokens, head=Span(0, 1), tail=Span(3, 4), spacing=spacing), None
        )
        assert pieces.ids == window.ids.tolist()
        seen.append((pieces.ids, [text[a:b].split() for a, b in window.places.tolist()]))
    assert seen[0] == seen[1]


def test_a_pair_too_long_and_an_entity_inside_a_word_do_not_stop_it(pretrained, raw, tmp_path):
    corpus = Corpus.load(raw)
    first = next(each for each in corpus.splits["test"] if each.label != "no_relation")
    types = {"head_type": first.head_type, "tail_type": first.tail_type}
    corpus.splits["test"].append(
        example("a " * 600, (0, 1), (599, 600), label=first.label, **types)
    )
    inside = Document("inside", "Levels of antiTNF stayed low.", [Entity(14, 17, first.head_type)])
    corpus.documents["dev"].append(inside)
    corpus.save(data := tmp_path / "data")
    run = train(
        tmp_path, "markers('bert')", "markers()", corpus=data, settings="epochs: 1, offset_dim: 0"
    )
    (measured,) = exporting.export(run, tmp_path / "folder", None, force=False)
    *records, _ = json.loads((data / "test.json").read_text())
    answers = [each["label"] for each in library.load(run).predict(records)] + ["no_relation"]
    gold = [each.label for each in corpus.splits["test"]]
    labels = sorted({*gold, *answers} - {"no_relation"})
    assert measured.value == pytest.approx(
        100 * f1_score(gold, answers, labels=labels, average="micro")
    )


def test_a_model_without_packing_or_entities_predicts_and_takes_given_entities(
    pretrained, tmp_path
):
    run = train(tmp_path, "markers('bert')", "markers()", settings="epochs: 1, offset_dim: 0")
    relex("export", run, "-o", tmp_path / "folder")
    ours, theirs = library.load(run), library.load(tmp_path / "folder")
    text, types = (
        "<e1>Ann</e1> wasn't at <e2>Acme</e2>.",
        {"head_type": "PERSON", "tail_type": "ORGANIZATION"},
    )
    expected = ours.predict(text, **types)["probabilities"]
    assert theirs.predict(text, **types)["probabilities"] == pytest.approx(expected, abs=1e-5)
    assert theirs.predict([text, {"text": text}], **types) == theirs.predict(
        [{"text": text} | types] * 2
    )
    with pytest.raises(RelexError, match="does not find entities"):
        theirs.extract("Ann is at Acme.")
    with pytest.raises(RelexError, match="Give head_type and tail_type"):
        theirs.predict(text)


def test_the_copied_code_imports_only_torch_transformers_and_itself():
    code = writing.portable_code()
    for name, text in code.items():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert f"{node.module}.py" in code
            elif isinstance(node, ast.Import | ast.ImportFrom):
                tops = {
                    (getattr(node, "module", None) or each.name).split(".")[0]
                    for each in node.names
                }
                assert tops <= {*sys.stdlib_module_names, "torch", "transformers"}, name


def test_other_models_are_refused_with_the_reason(cnn_run, pretrained, tmp_path):
    masked = train(tmp_path, "markers('bert', packed=true)", "markers()", "masking='role'")
    for run, reason in ((cnn_run, "no marker model"), (masked, "masks or blinds")):
        with pytest.raises(SystemExit, match=reason):
            relex("export", run, "-o", tmp_path / "folder")
    assert not (tmp_path / "folder").exists()


def test_a_folder_that_differs_from_its_run_is_not_left_behind(joint_run, tmp_path, monkeypatch):
    def mislabelled(model, settings, folder):
        first, second, *others = settings.labels
        writing.write_folder(model, replace(settings, labels=[second, first, *others]), folder)

    monkeypatch.setattr(exporting, "write_folder", mislabelled)
    with pytest.raises(SystemExit, match="other probabilities"):
        relex("export", joint_run, "-o", tmp_path / "folder")
    assert not list(tmp_path.iterdir())


def test_only_an_export_is_replaced(joint_run, exported, tmp_path):
    with pytest.raises(SystemExit, match="Add --force"):
        relex("export", joint_run, "-o", exported)
    with pytest.raises(SystemExit, match="other files than an export"):
        relex("export", joint_run, "-o", joint_run, "--force")
    (shutil.copytree(exported, tmp_path / "copy") / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match=r"notes\.txt"):
        relex("export", joint_run, "-o", tmp_path / "copy", "--force")


def test_relex_reads_the_folder_without_its_code_and_the_card_has_its_scores(
    exported, joint_run, raw, tmp_path
):
    folder = shutil.copytree(exported, tmp_path / "folder")
    for file in folder.glob("*.py"):
        file.write_text("raise SystemExit('the code of the folder ran')")
    config = json.loads((folder / "config.json").read_text())
    config["encoder"]["_attn_implementation"] = "someone/kernel"
    (folder / "config.json").write_text(json.dumps(config))
    found = values(
        probing.run({"folder": folder, "run": joint_run}, raw, tasks="ArgOrd", analyses="documents")
    )
    (result,) = ModelCard.load(folder / "README.md").data.to_dict()["model-index"][0]["results"]
    for each in result["metrics"]:
        task = "relation" if each["type"] == "f1" else "documents"
        assert found["folder", task, each["type"]] == found["run", task, each["type"]]
        assert each["value"] == round(found["run", task, each["type"]], 1)
    assert len(result["metrics"]) == 4
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(RelexError, match="99"):
        library.load(folder)


def test_the_folder_holds_no_path_and_its_card_keeps_labels_as_text(exported, workspace):
    for file in exported.glob("*.json"):
        assert str(workspace) not in file.read_text()
    assert str(workspace) not in (exported / "README.md").read_text()
    model = library.load(exported).marker_model()
    model.settings = replace(model.settings, labels=["<b>x</b>|y", "no"])
    measured = [model_card.Measured("f1", "F1: without no\n---", 1.0)]
    _, header, body = model_card.card("yes", model, None, "a: b", measured).split("---\n", 2)
    (index,) = yaml.safe_load(header)["model-index"]
    assert (index["name"], index["results"][0]["dataset"]["name"]) == ("yes", "a: b")
    assert r"- \<b\>x\</b\>\|y" in body


@pytest.mark.parametrize("kind", ["run", "export"])
def test_a_saved_pipeline_holds_its_model(kind, joint_run, exported, texts, tmp_path):
    source = shutil.copytree(joint_run if kind == "run" else exported, tmp_path / "source")
    nlp = spacy.blank("en")
    nlp.add_pipe("relex", config={"source": str(source)})
    expected = [ends(doc._.relations) for doc in nlp.pipe(texts)]
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(source)
    with pytest.raises(RelexError, match="has changed"):
        nlp.to_disk(tmp_path / "again")
    loaded = spacy.load((tmp_path / "saved").rename(tmp_path / "moved"))
    assert [
        ends(doc._.relations) for doc in loaded.pipe(texts, n_process=2, batch_size=16)
    ] == expected
    loaded.to_disk(tmp_path / "moved")
    assert ends(spacy.load(tmp_path / "moved")(texts[0])._.relations) == expected[0] and any(
        expected
    )


def test_init_stops_in_a_uv_project_with_the_lines_to_add(tmp_path, monkeypatch):
    for name in ("pyproject.toml", "uv.lock"):
        (tmp_path / name).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    monkeypatch.setattr("relex.commands.init._installed_version", lambda name: None)
    with pytest.raises(SystemExit, match=r"(?s)dependency-metadata.*uv add allennlp==2\.10\.1"):
        relex("init", tmp_path)
