"""Hugging Face classifiers and encoders, as people hold them."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from sklearn.metrics import f1_score

import probing
from probing.sources import SourceOptions
from probing.sources.specifications import parse_sources
from relex.corpus import Corpus
from relex.errors import RelexError
from relex.text.markers import CONVENTIONS, Markers, conventions_among
from tests.helpers import allennlp, example, read_rows, relex, said, values

Classifier = transformers.AutoModelForSequenceClassification
MARKERS = ["<e1>", "</e1>", "<e2>", "</e2>"]


def marked(each):
    words = list(each.words)
    for span, opening, closing in ((each.head, *MARKERS[:2]), (each.tail, *MARKERS[2:])):
        words[span.start] = f"{opening} {words[span.start]}"
        words[span.end - 1] += f" {closing}"
    return " ".join(words)


def logits_of(model, tokenizer, examples):
    return model(**tokenizer(list(map(marked, examples)), padding=True, return_tensors="pt")).logits


def new_classifier(corpus):
    labels = sorted({each.label for each in corpus.splits["train"]})
    tokenizer = transformers.AutoTokenizer.from_pretrained("bert")
    tokenizer.add_tokens(MARKERS, special_tokens=True)
    torch.manual_seed(0)
    model = Classifier.from_pretrained("bert", id2label=dict(enumerate(labels)))
    model.resize_token_embeddings(len(tokenizer))
    return model, tokenizer, labels


def fit(model, tokenizer, labels, examples, steps):
    optimizer = torch.optim.Adam(
        [each for each in model.parameters() if each.requires_grad], lr=0.004
    )
    targets = torch.tensor([labels.index(each.label) for each in examples])
    for _ in range(steps):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(
            logits_of(model.eval(), tokenizer, examples), targets
        ).backward()
        optimizer.step()


@pytest.fixture(scope="module")
def tuned(pretrained, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier") / "tuned"
    model, tokenizer, labels = new_classifier(corpus)
    fit(model, tokenizer, labels, corpus.splits["train"], 150)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def copied(tuned, tmp_path):
    return shutil.copytree(tuned, tmp_path / "copy")


def opened(source, corpus, **options):
    return parse_sources(source)[0].open(SourceOptions(corpus, **options))


def quick(source, **options):
    return probing.run(
        {"m": source}, "data/tiny", **{"tasks": "none", "analyses": "none"} | options
    )


def test_one_command_gives_its_own_f1_and_all_three_answers(tuned, corpus, tmp_path):
    flags = ("--base", "bert", "--data", "data/tiny", "--layers", "all", "-o", tmp_path)
    fewer = ("--tasks", "ArgOrd,SentLen,GRHead", "--edits", "Names,Direction")
    allennlp("probe", f"classifier:{tuned}", *flags, *fewer)
    results = probing.Results.load(tmp_path)
    model, tokenizer = (
        Classifier.from_pretrained(tuned),
        transformers.AutoTokenizer.from_pretrained(tuned),
    )
    test, entering = corpus.splits["test"], []
    model.classifier.register_forward_hook(lambda _, given, __: entering.append(given[0]))
    predicted = [
        model.config.id2label[at] for at in logits_of(model, tokenizer, test).argmax(1).tolist()
    ]
    positives = list(set(model.config.id2label.values()) - {"no_relation"})
    expected = 100 * f1_score([e.label for e in test], predicted, labels=positives, average="micro")
    assert values(results)["tuned", "relation", "f1"] == pytest.approx(expected) and expected > 20
    assert {each.question for each in results.verdicts} == {
        "readable",
        "trained",
        "used",
        "relies",
        "fails",
        "gains",
        "harder",
    }
    np.testing.assert_allclose(
        np.load(tmp_path / "vectors/tuned/test.npy"), entering[0].detach(), atol=1e-4
    )

    # At each layer, the head reads the pooled [CLS]. The control's is the base model's.
    inputs = tokenizer(marked(test[3]), return_tensors="pt")
    base = transformers.AutoModel.from_pretrained("bert")
    base.resize_token_embeddings(len(tokenizer))
    for network, folder, layer in ((model.bert, "layer-1", 1), (base, "untrained/layer-0", 0)):
        states = network(**inputs, output_hidden_states=True).hidden_states[layer]
        found = np.load(tmp_path / f"vectors/tuned/{folder}/test.npy")
        np.testing.assert_allclose(found[3], network.pooler(states)[0].detach(), atol=1e-4)
    assert len(np.unique(found, axis=0)) == 1
    accuracy = {r.layer: r.value for r in results.rows if (r.source, r.task, r.metric) == ("tuned", "ArgOrd", "accuracy")}  # fmt: skip
    assert accuracy[2] == accuracy[None]
    assert accuracy[0] == values(results)["majority", "ArgOrd", "accuracy"]


@pytest.mark.parametrize(
    ("convention", "text"),
    [
        ("brackets", "[E2] Acme [/E2] hired [E1] Ann Lee [/E1]"),
        ("tags", "<e2> Acme </e2> hired <e1> Ann Lee </e1>"),
        ("RBERT", "# Acme # hired $ Ann Lee $"),
        ("punctuation", "# ^ big org ^ Acme # hired @ * per * Ann Lee @"),
        (
            "pure",
            "<obj_start=big_org> Acme <obj_end=big_org> hired <subj_start=per> Ann Lee <subj_end=per>",
        ),
        ("opennre", "[unused2] Acme [unused3] hired [unused0] Ann Lee [unused1]"),
        ("klue", "<obj> Acme </obj> hired <subj> Ann Lee </subj>"),
        ("placeholders", "@BIG_ORG$ hired @PER$"),
        ("none", "Acme hired Ann Lee"),
        ("[{type}{x}, ],{,}", "{ Acme } hired [Per{x} Ann Lee ]"),
    ],
)
def test_conventions(convention, text):
    each = example("Acme hired Ann Lee", (2, 4), (0, 1), head_type="Per", tail_type="BIG_ORG")
    found = Markers.parse(convention).mark(each)
    assert found.text == text
    assert " ".join(found.parts[slice(*found.head)]) == (
        "@PER$" if convention == "placeholders" else "Ann Lee"
    )


def test_added_tokens_settle_the_convention():
    assert conventions_among(["[CLS]", "[e1]", "[/e1]", "[e2]", "[/e2]"]) == ["brackets"]
    assert conventions_among(
        [f"<{role}_{end}=PER>" for role in ("SUBJ", "OBJ") for end in ("START", "END")]
    ) == ["pure"]
    assert conventions_among(["@DRUG$"]) == ["placeholders", "blue"]
    assert conventions_among(["[CLS]", "<e1>", "<e2>"]) == []
    nested = CONVENTIONS["tags"].mark(example("a b c", (1, 2), (0, 2)))
    assert nested.text == "<e2> a <e1> b </e1> </e2> c"


def test_opennres_markers_are_single_pieces(pretrained, corpus, tmp_path):
    model, tokenizer, _ = new_classifier(corpus)
    words = transformers.AutoTokenizer.from_pretrained("bert").get_vocab()
    transformers.BertTokenizer(
        vocab=words | {f"[unused{n}]": len(words) + n for n in range(4)}
    ).save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    with pytest.raises(RelexError, match="Give --markers"):
        opened(f"classifier:{tmp_path}", corpus)
    test = corpus.splits["test"][:5]
    found = opened(f"classifier:{tmp_path}", corpus, markers="opennre").predict(test).probabilities
    np.testing.assert_allclose(
        found, logits_of(model.eval(), tokenizer, test).softmax(1).detach(), atol=1e-6
    )


def worst_rotation(labels, folder, examples):
    """Training rounds differently on each kind of CPU, so a fixed order may be partly right."""
    model = Classifier.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    outputs = logits_of(model, tokenizer, examples).argmax(dim=1).tolist()

    def hits(order):
        pairs = zip(outputs, examples, strict=True)
        return sum(order[at] == each.label != "no_relation" for at, each in pairs)

    return min((labels[by:] + labels[:by] for by in range(1, len(labels))), key=hits)


def test_labels_need_the_corpuss_names(copied, tuned, corpus, tmp_path, caplog):
    config = json.loads((copied / "config.json").read_text())
    labels, expected = list(config["id2label"].values()), values(quick(f"classifier:{tuned}"))

    def rename(names):
        changed = config | {"id2label": dict(enumerate(names)), "label2id": None}
        (copied / "config.json").write_text(json.dumps(changed))

    rename([label.upper().replace("_", " ") for label in labels])
    assert values(quick(f"classifier:{copied}")) == expected
    rename(["NA" if label == "no_relation" else label for label in labels])
    with pytest.raises(
        RelexError, match=r"\['NA'\] are not the corpus's.*no_relation.*--labels FILE"
    ):
        quick(f"classifier:{copied}")
    rename([f"LABEL_{at}" for at in range(len(labels))])
    with pytest.raises(RelexError, match=r"LABEL_0.*--labels FILE, with its 9 outputs"):
        quick(f"classifier:{copied}")
    file = tmp_path / "labels.txt"
    file.write_bytes(("\ufeff" + " \r\n".join(labels) + "\r\n\r\n").encode())
    assert values(quick(f"classifier:{copied}", labels=file)) == expected
    assert "near chance" not in caplog.text
    file.write_text("\n".join(worst_rotation(labels, tuned, corpus.splits["test"])))
    # It names the better order where half of test confirms one, and otherwise only suspects it.
    doubts = said(quick(f"classifier:{copied}", labels=file), "Keep in mind")
    assert "labels may be in the wrong order" in doubts or "labels in another order" in doubts
    file.write_text("\n".join(labels[1:]))
    with pytest.raises(RelexError, match="has 8 labels"):
        quick(f"classifier:{copied}", labels=file)


@pytest.mark.parametrize("prefix", ["hf", "classifier"])
def test_a_checkpoint_that_did_not_come_whole_is_refused(copied, prefix):
    weights = load_file(copied / "model.safetensors")
    save_file(
        {f"wrapped.{key}": value for key, value in weights.items()},
        copied / "model.safetensors",
        {"format": "pt"},
    )
    with pytest.raises(RelexError, match=r"would stay random.*wrapped\."):
        quick(f"{prefix}:{copied}")
    save_file(weights, copied / "model.safetensors", {"format": "pt"})
    for file in copied.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(RelexError, match="no tokenizer files"):
        quick(f"{prefix}:{copied}")


def test_each_prefix_points_to_the_other(tuned):
    with pytest.raises(RelexError, match=r"classifier\.bias.*write hf:bert"):
        quick("classifier:bert")
    assert f"write classifier:{tuned}" in str(quick(f"hf:{tuned}"))
    assert "classifier:" not in str(quick("hf:bert"))
    with pytest.raises(RelexError, match="not tuned from roberta"):
        quick(f"classifier:{tuned}", base="roberta")


@pytest.mark.parametrize("saves_embeddings", [True, False])
def test_an_adapter_is_its_model(pretrained, corpus, tmp_path, saves_embeddings):
    model, tokenizer, labels = new_classifier(corpus)
    adapted = peft.get_peft_model(
        model, peft.LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["query", "value"])
    )
    fit(adapted, tokenizer, labels, corpus.splits["dev"], 5)
    adapted.save_pretrained(tmp_path, save_embedding_layers=saves_embeddings)
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "labels.txt").write_text("\n".join(labels))
    options, test = {"labels": str(tmp_path / "labels.txt")}, corpus.splits["test"]
    if not saves_embeddings:
        with pytest.raises(RelexError, match=r"stay random, such as .*word_embeddings"):
            opened(f"classifier:{tmp_path}", corpus, **options)
        return
    source = opened(f"classifier:{tmp_path}", corpus, **options)
    expected = logits_of(adapted, tokenizer, test).softmax(1).detach()
    np.testing.assert_allclose(source.predict(test).probabilities, expected, atol=1e-5)
    assert not np.allclose(source.untrained(0).encode(test), source.encode(test), atol=1e-4)


def test_a_long_sentence_is_cut_around_its_arguments_and_named(tuned, corpus, caplog):
    source, each = opened(f"classifier:{tuned}", corpus), corpus.splits["test"][0]
    far = probing.splice(each, (0, 0), ["the"] * 300)
    near = probing.splice(each, (0, 0), ["the"] * 200)
    np.testing.assert_array_equal(source.encode([far]), source.encode([near]))
    assert f"example {each.id} has" in caplog.text
    long = replace(corpus, splits=corpus.splits | {"test": [far, *corpus.splits["test"][1:9]]})
    note = opened(f"classifier:{tuned}", long).notes[-1]
    assert note.startswith("1 of 9 test sentences do not fit") and each.id in note
    with pytest.raises(RelexError, match="too far apart"):
        source.encode([apart := replace(far, head=far.head._replace(start=0, end=1))])
    with pytest.raises(RelexError, match=f"{each.id}.* too far apart"):
        opened(
            f"classifier:{tuned}",
            replace(long, splits=long.splits | {"test": [*long.splits["test"], apart]}),
        )


def test_half_precision_and_batch_size_change_little(tuned, corpus):
    test = corpus.splits["test"]
    exact, single, half = (
        opened(f"classifier:{tuned}", corpus, **options).encode(test)
        for options in ({}, {"batch_size": 1}, {"dtype": "bfloat16"})
    )
    np.testing.assert_allclose(single, exact, atol=1e-5)
    assert 0 < np.abs(half - exact).mean() < 0.03


def test_an_encoder_is_asked_for_the_relation(pretrained, tmp_path):
    results = probing.run("hf:bert", "data/tiny", analyses="intervals", output=tmp_path)
    rows = [
        row for row in read_rows(tmp_path / "predictions/bert.csv") if row["task"] == "Relation"
    ]
    gold, predicted = ([row[key] for row in rows] for key in ("gold", "predicted"))
    expected = f1_score(
        gold, predicted, labels=list({*gold, *predicted} - {"no_relation"}), average="micro"
    )
    assert values(results)["bert", "Relation", "probe_f1"] == pytest.approx(100 * expected)


def test_by_default_a_decoders_head_has_seen_the_tail(pretrained, corpus, tmp_path):
    config = transformers.GPT2Config(vocab_size=900, n_embd=16, n_layer=2, n_head=2)
    transformers.GPT2Model(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained("roberta").save_pretrained(tmp_path)
    pair = [example(f"Ann founded {name}", (0, 1), (2, 3)) for name in ("Acme", "Lumen")]
    plain, repeated = (opened(f"hf:{tmp_path}", corpus, pooling=each) for each in ("mean", None))
    assert [each.describe()["pooling"] for each in (plain, repeated)] == ["mean", "repeat"]
    assert opened("hf:bert", corpus).describe()["pooling"] == "mean"
    assert not repeated.notes and plain.identity != repeated.identity
    assert np.allclose(*plain.encode(pair)[:, :16], atol=1e-6)
    assert not np.allclose(*repeated.encode(pair)[:, :16], atol=1e-4)
    # The window of a long sentence lies around the arguments, and not around their copies.
    long = [
        example(f"Ann {verb} Acme" + " and" * 1100, (0, 1), (2, 3)) for verb in ("founded", "met")
    ]
    assert not np.array_equal(*repeated.encode(long))
    with_long = Corpus(corpus.info, corpus.splits | {"test": [*pair, *long]})
    assert opened(f"hf:{tmp_path}", with_long).notes[0].startswith("2 of 4 test sentences do not")


def test_other_markers_than_the_tokenizers_are_doubted(tuned):
    assert "--markers tags" in str(quick(f"classifier:{tuned}", markers="brackets"))
    assert "--markers tags" not in str(quick(f"classifier:{tuned}", markers="tags"))


def test_first_mistakes_are_told_the_right_command(tuned):
    with pytest.raises(RelexError, match=f"write classifier:{tuned}"):
        quick(tuned)
    with pytest.raises(RelexError, match=r"is a file.*--test-only"):
        probing.run({"m": f"classifier:{tuned}"}, "data/tiny/test.json")


def _shorten_limit(folder, base):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.model_max_length = 40
    tokenizer.save_pretrained(folder)


def _shake_base(folder, base):
    weights = load_file(base / "model.safetensors")
    shaken = {name: each + torch.randn_like(each) for name, each in weights.items()}
    save_file(shaken, base / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize("change", [_shorten_limit, _shake_base])
def test_a_rerun_after_its_files_changed_equals_a_fresh_run(change, copied, tmp_path, monkeypatch):
    base = shutil.copytree("bert", tmp_path / "base")

    def rows(**output):
        options = {"tasks": "SentLen", "analyses": "untrained,edits", "edits": "Distractor"}
        return quick(f"classifier:{copied}", base=base, **options, **output).rows

    old = rows(output=tmp_path / "out")
    change(copied, base)
    again = rows(output=tmp_path / "out")
    monkeypatch.setenv("RELEX_CACHE", str(tmp_path / "empty"))
    assert old != again == rows()


def test_two_classifiers_each_get_their_own_markers(tuned, tmp_path):
    sources = (f"a=classifier:{tuned}", f"b=classifier:{tuned}", f"c=classifier:{tuned}")
    typed = "<s={type}>,</s>,<o>,</o>"
    markers = ("--markers", "b=none", "--markers", typed, "--markers", "a=tags")
    flags = ("--data", "data/tiny", "--tasks", "none", "--analyses", "none", "-o", tmp_path)
    allennlp("probe", *sources, *markers, *flags)
    results = probing.Results.load(tmp_path)
    assert [results.sources[name].markers for name in "abc"] == ["tags", "none", typed]


def test_a_decoders_adapter_that_pads_with_its_end_mark(pretrained, corpus, tmp_path):
    labels = sorted({each.label for each in corpus.splits["train"]})
    tokenizer = transformers.AutoTokenizer.from_pretrained("roberta", pad_token="</s>")
    sizes = {"vocab_size": 900, "n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.5}
    transformers.GPT2Model(transformers.GPT2Config(**sizes)).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    model = Classifier.from_pretrained(tmp_path / "base", num_labels=len(labels))
    model.config.pad_token_id = tokenizer.pad_token_id
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS", fan_in_fan_out=True))
    for part in (adapted, tokenizer):
        part.save_pretrained(tmp_path / "tuned")
    (tmp_path / "labels.txt").write_text("\n".join(labels))
    options = {"labels": str(tmp_path / "labels.txt"), "markers": "tags"}
    source, test = opened(f"classifier:{tmp_path}/tuned", corpus, **options), corpus.splits["test"]
    expected = logits_of(adapted.eval(), tokenizer, test[:5]).softmax(1).detach()
    np.testing.assert_allclose(source.predict(test[:5]).probabilities, expected, atol=1e-4)


def test_two_strings_are_placeholders_and_a_regression_is_refused(copied, corpus):
    assert Markers.parse("A,,B,").mark(example("Ann met Bo", (0, 1), (2, 3))).text == "A met B"
    config = json.loads((copied / "config.json").read_text()) | {"problem_type": "regression"}
    (copied / "config.json").write_text(json.dumps(config))
    with pytest.raises(RelexError, match="not one choice among labels"):
        opened(f"classifier:{copied}", corpus)


CELLS = [
    "<e1>Ann</e1>'s firm (<e2>Acme, Inc.</e2>) didn't grow.",
    ' "<e2> Bo </e2>",  said <e1>Lumen</e1>\u00a0-LRB-\n',
    "<e1>拜耳</e1>收购了<e2>cafe\u0301s</e2>。",
    "The<e1> owls</e1><e2>voles</e2>...",
]


@pytest.fixture
def cells(tmp_path):
    with (tmp_path / "cells.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(CELLS, "abab", strict=True)])
    relex("prepare", "cells", "--from", tmp_path / "cells.csv", "--test-only", "-o", tmp_path / "c")
    return Corpus.load(tmp_path / "c")


@pytest.mark.parametrize("adds_markers", [True, False])
def test_roberta_is_given_each_cell_as_it_stands(pretrained, cells, tmp_path, adds_markers):
    tokenizer = transformers.AutoTokenizer.from_pretrained("roberta")
    tokenizer.add_tokens(MARKERS if adds_markers else [], special_tokens=True)
    torch.manual_seed(0)
    model = Classifier.from_pretrained("roberta", id2label={0: "a", 1: "b"}).eval()
    model.resize_token_embeddings(len(tokenizer))
    for weight in model.parameters():
        weight.data.normal_(std=0.5)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "tuned")
    with torch.no_grad():
        logits = [model(**tokenizer(cell, return_tensors="pt")).logits[0] for cell in CELLS]
    expected = torch.stack(logits).softmax(dim=1)

    def chances(**options):
        markers = None if adds_markers else "tags"
        source = opened(f"classifier:{tmp_path}/tuned", cells, markers=markers, **options)
        return source.predict(cells.splits["test"]).probabilities

    np.testing.assert_allclose(chances(), expected, atol=1e-6)
    assert np.abs(chances(spacing="tokens") - expected.numpy()).max(axis=1).min() > 1e-5


def test_an_encoder_is_given_the_written_sentence(pretrained, cells):
    model = transformers.AutoModel.from_pretrained("roberta")
    tokenizer, test = transformers.AutoTokenizer.from_pretrained("roberta"), cells.splits["test"]
    source = opened("hf:roberta", cells)
    assert source._pads
    for each, vector in zip(test, source.encode(test), strict=True):
        states = model(**tokenizer(each.text, return_tensors="pt")).last_hidden_state[0, 1:-1]
        np.testing.assert_allclose(vector[32:], states.mean(dim=0).detach(), atol=1e-5)


def test_batches_are_padded_only_where_that_changes_nothing(tuned, corpus, tmp_path):
    test = corpus.splits["test"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tuned)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "intermediate_size": 16}
    config = transformers.FNetConfig(
        vocab_size=len(tokenizer), id2label=transformers.AutoConfig.from_pretrained(tuned).id2label, **sizes
    )  # fmt: skip
    for part in (transformers.FNetForSequenceClassification(config), tokenizer):
        part.save_pretrained(tmp_path)
    for folder, is_safe in ((tuned, True), (tmp_path, False)):
        source = opened(f"classifier:{folder}", corpus, batch_size=20, markers="tags")
        assert (len(list(source.blocks(test))) == -(-len(test) // 20)) == is_safe
        alone = np.concatenate([source.encode([each]) for each in test[:9]])
        np.testing.assert_allclose(source.encode(test)[:9], alone, atol=1e-5)


def test_dev_shows_that_a_model_was_fed_other_markers_than_it_holds(tuned, corpus, tmp_path):
    """R-BERT's tokenizer holds <e1>, and its code feeds $ and #."""
    pieces = transformers.AutoTokenizer.from_pretrained("bert").get_vocab()
    model = Classifier.from_pretrained(tuned)
    rows = model.get_input_embeddings().weight.data
    for at, marker in enumerate("$#"):
        pieces[marker] = pieces.pop(f"[filler{at}]")
        rows[pieces[marker]] = rows[700 + 2 * at : 702 + 2 * at].mean(dim=0)
    rows[700:] = rows[pieces["born"]]  # so the tags now mislead it
    model.save_pretrained(tmp_path)
    tokenizer = transformers.BertTokenizer(vocab=pieces, model_max_length=128)
    tokenizer.add_tokens(MARKERS, special_tokens=True)
    tokenizer.save_pretrained(tmp_path)
    source = opened(f"classifier:{tmp_path}", corpus)
    assert source.describe()["markers"] == "rbert"
    assert "examples of dev, --markers rbert scores best" in source.notes[0]
    assert source.identity == opened(f"classifier:{tmp_path}", corpus, markers="rbert").identity
    assert opened(f"classifier:{tuned}", corpus).describe()["markers"] == "tags"

    only_test = Corpus(corpus.info, {"train": [], "dev": [], "test": corpus.splits["test"]})
    assert opened(f"classifier:{tuned}", only_test).describe()["markers"] == "tags"
    with pytest.raises(RelexError, match="answers better with --markers rbert"):
        opened(f"classifier:{tmp_path}", only_test)

    # With markers of no known convention, the trial would choose the least bad of the others.
    tokenizer = transformers.BertTokenizer(vocab=pieces, model_max_length=128)
    tokenizer.add_tokens(["[S]", "[/S]", "[O]", "[/O]"], special_tokens=True)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(RelexError, match=r"\[S\].*the arguments\. Give --markers"):
        opened(f"classifier:{tmp_path}", corpus)

    transformers.BertTokenizer(vocab=pieces, model_max_length=128).save_pretrained(tmp_path)
    with pytest.raises(RelexError, match=r"no dev or train split to try them on\. Give --markers"):
        opened(f"classifier:{tmp_path}", only_test)


def typed_classifier(corpus, folder, spell):
    """Its tokenizer holds PURE's typed markers, as `spell` spells them."""
    model, _, _ = new_classifier(corpus)
    tokenizer = transformers.AutoTokenizer.from_pretrained("bert")
    types = sorted({t for e in corpus.splits["train"] for t in (e.head_type, e.tail_type)})
    ends = ("SUBJ_START", "SUBJ_END", "OBJ_START", "OBJ_END")
    tokenizer.add_tokens([f"<{end}={spell(kind)}>" for end in ends for kind in types])
    model.resize_token_embeddings(len(tokenizer))
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return [f"{end}={kind}" for end in ends for kind in types]


def pieces_shown(source, each):
    ((_, pieces),) = source._input.encode([each])
    return source._input.tokenizer.convert_ids_to_tokens(pieces["input_ids"])


def test_typed_markers_stay_whole_however_they_are_spelled(pretrained, corpus, tmp_path):
    each = corpus.splits["test"][0]
    typed_classifier(corpus, tmp_path / "a", lambda kind: f"{kind[:2]}-{kind[2:].lower()}")
    shown = pieces_shown(opened(f"classifier:{tmp_path}/a", corpus), each)
    assert sum("=" in piece and len(piece) > 9 for piece in shown) == 4

    typed_classifier(corpus, tmp_path / "c", lambda kind: kind.replace("PERSON", "PER"))
    with pytest.raises(RelexError, match=r"(?i)lacks the markers .*=person>.* and has .*=per>"):
        opened(f"classifier:{tmp_path}/c", corpus)
    assert "cuts them" in opened(f"classifier:{tmp_path}/c", corpus, markers="pure").notes[0]

    keys = typed_classifier(corpus, tmp_path / "b", lambda kind: kind[:2])
    with pytest.raises(RelexError, match="Give the corpus the types that the model was trained"):
        opened(f"classifier:{tmp_path}/b", corpus)

    pieces = transformers.AutoTokenizer.from_pretrained("bert").get_vocab()
    unused = {key: f"[unused{at + 1}]" for at, key in enumerate(keys)}
    pieces |= {piece: pieces.pop(f"[filler{at}]") for at, piece in enumerate(unused.values())}
    transformers.BertTokenizer(vocab=pieces).save_pretrained(tmp_path / "b")
    (tmp_path / "b/special_tokens.json").write_text(json.dumps(unused))
    shown = pieces_shown(opened(f"classifier:{tmp_path}/b", corpus), each)
    assert {unused[f"SUBJ_START={each.head_type}"], unused[f"OBJ_END={each.tail_type}"]} <= {*shown}


def test_an_adapter_with_a_sigmoid_for_each_label_is_doubted(tuned, corpus, tmp_path):
    model, tokenizer, labels = new_classifier(corpus)
    adapted = peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS", r=2))
    optimizer, train = torch.optim.Adam(adapted.parameters(), lr=0.1), corpus.splits["dev"]
    targets = torch.tensor([[float(e.label == label) for label in labels] for e in train])
    for _ in range(30):
        optimizer.zero_grad()
        logits = logits_of(adapted, tokenizer, train)
        torch.nn.functional.binary_cross_entropy_with_logits(logits, targets).backward()
        optimizer.step()
    adapted.save_pretrained(tmp_path, save_embedding_layers=True)
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "labels.txt").write_text("\n".join(labels))
    options = {"labels": str(tmp_path / "labels.txt"), "markers": "tags"}
    assert "with a sigmoid" in opened(f"classifier:{tmp_path}", corpus, **options).notes[0]
    assert not opened(f"classifier:{tuned}", corpus).notes
    (tmp_path / "labels.txt").write_text("\n".join(labels).replace("no_relation", "met"))
    with pytest.raises(RelexError, match="has no output for no relation"):
        opened(f"classifier:{tmp_path}", corpus, **options)
