import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import probing
from probing.sources import SourceOptions
from probing.sources.prompt_file import Prompt
from probing.sources.prompt_likelihood import EncoderDecoder
from probing.sources.specifications import parse_sources
from relex.corpus import Corpus, CorpusInfo
from relex.errors import RelexError
from tests.helpers import SHARED, example, read_rows

CHAT = "{% for m in messages %}<{{ m.role }}>{{ m.content }}</s>{% endfor %}<assistant>"
SHOWN = [{"text": "<e1>Ann</e1> wed <e2>Bo</e2>", "label": "married_to"}]


@pytest.fixture
def prompt(corpus):
    labels = sorted({each.label for each in corpus.splits["train"]})
    wordings = {label: f"{{head}} {label.replace('_', ' ')}." for label in labels}
    return {
        "instruction": "Relate them.",
        "question": "{sentence} ({head}; {tail})",
        "labels": wordings,
        "examples": SHOWN,
    }


def generative(kind, folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained("roberta")
    tokenizer.chat_template = CHAT if kind == "chat" else None
    torch.manual_seed(0)
    if kind == "t5":
        config = transformers.T5Config(
            vocab_size=900,
            d_model=16,
            d_kv=8,
            d_ff=32,
            num_layers=2,
            num_heads=2,
            decoder_start_token_id=0,
        )
        model = transformers.T5ForConditionalGeneration(config)
    elif kind == "chat":
        config = transformers.LlamaConfig(
            vocab_size=900,
            hidden_size=16,
            intermediate_size=32,
            num_hidden_layers=2,
            num_attention_heads=2,
            initializer_range=0.5,
        )
        model = transformers.LlamaForCausalLM(config)
    else:
        config = transformers.GPT2Config(
            vocab_size=900, n_embd=16, n_layer=2, n_head=2, initializer_range=0.5
        )
        model = transformers.GPT2LMHeadModel(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model.eval(), tokenizer


@torch.no_grad()
def plain_scores(model, tokenizer, before, answers, **options):
    """By the library's own loss, over each whole text."""
    scores = []
    for answer in answers:
        if model.config.is_encoder_decoder:
            inputs, labels = (
                tokenizer(text, return_tensors="pt").input_ids for text in (before, answer)
            )
        else:
            start = tokenizer.bos_token if not options else ""
            inputs = tokenizer(
                start + before + answer, add_special_tokens=False, return_tensors="pt"
            ).input_ids
            labels = inputs.clone()
            labels[:, : len(tokenizer(start + before, add_special_tokens=False).input_ids)] = -100
        scores.append(-model(inputs, labels=labels).loss * (labels != -100).sum())
    return torch.stack(scores).double().log_softmax(0)


@pytest.mark.parametrize("batch_size", [None, 4])
@pytest.mark.parametrize("kind", ["chat", "plain", "t5"])
def test_label_scores_are_a_plain_passs(kind, batch_size, pretrained, prompt, corpus, tmp_path):
    model, tokenizer = generative(kind, tmp_path)
    (tmp_path / "p.json").write_text(json.dumps(prompt))
    options = SourceOptions(corpus, prompt=str(tmp_path / "p.json"), batch_size=batch_size)
    source = parse_sources(f"prompt:{tmp_path}")[0].open(options)
    each = example("Cy {tail} founded Acme", (0, 1), (3, 4))
    first, second = "Relate them.\n\nAnn wed Bo (Ann; Bo)", "Cy {tail} founded Acme (Cy; Acme)"
    answers = [wording.replace("{head}", "Cy") for wording in prompt["labels"].values()]
    if kind == "chat":
        before = f"<user>{first}</s><assistant>Ann married to.</s><user>{second}</s><assistant>"
        expected = plain_scores(model, tokenizer, before, answers, is_chat=True)
        state = model(
            **tokenizer(before, add_special_tokens=False, return_tensors="pt"),
            output_hidden_states=True,
        )
        np.testing.assert_allclose(
            source.encode([each])[0], state.hidden_states[-1][0, -1].detach(), atol=1e-4
        )
    else:
        before = f"{first}\nAnswer: Ann married to.\n\n{second}\nAnswer:"
        expected = plain_scores(
            model, tokenizer, before, [a if kind == "t5" else f" {a}" for a in answers]
        )
    found = np.log(source.predict([corpus.splits["test"][0], each]).probabilities[1])
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_a_long_sentence_is_cut_to_a_window_and_counted(pretrained, prompt, corpus, tmp_path):
    generative("plain", tmp_path)
    (tmp_path / "p.json").write_text(json.dumps(prompt))
    long, longer = (example("Cy founded Acme" + " and" * n, (0, 1), (2, 3)) for n in (1100, 1200))
    test = [*corpus.splits["test"][:3], replace(long, label="married_to")]
    with_long = Corpus(corpus.info, corpus.splits | {"test": test})
    options = SourceOptions(with_long, prompt=str(tmp_path / "p.json"))
    source = parse_sources(f"prompt:{tmp_path}")[0].open(options)
    assert source.notes[0].startswith("1 of 4 test sentences do not fit")
    before, answers = source.pieces(long)
    assert source.limit - 10 < len(before) + max(map(len, answers)) <= source.limit
    assert source.pieces(longer) == (before, answers)
    (tmp_path / "p.json").write_text(json.dumps(prompt | {"instruction": "Relate them. " * 600}))
    with pytest.raises(RelexError, match="no room for a sentence"):
        parse_sources(f"prompt:{tmp_path}")[0].open(options)


@pytest.mark.parametrize("kind", ["bart", "mbart", "m2m_100", "marian", "pegasus"])
def test_answers_share_the_projected_prompt(kind):
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=60,
        d_model=16,
        pad_token_id=1,
        decoder_start_token_id=2,
        init_std=0.5,
        **{f"{part}_{key}": size for part in ("encoder", "decoder") for key, size in sizes.items()},
    )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    scorer, prompt = EncoderDecoder(model, batch_size=2), list(range(5, 25))
    answers = [[7, 8, 2], [9, 2], [5, 6, 7, 2]]
    plain = [scorer.plain_score(prompt, answer) for answer in answers]
    calls = []
    projection = model.get_decoder().layers[0].encoder_attn.k_proj
    projection.register_forward_hook(lambda _, given, __: calls.append(len(given[0])))
    np.testing.assert_allclose(scorer.scores(prompt, answers), plain, atol=1e-4)
    assert calls == [1]


def test_a_prompted_model_gets_probes_and_edits(pretrained, prompt, tmp_path):
    generative("chat", tmp_path / "lm")
    (tmp_path / "p.json").write_text(json.dumps(prompt))
    options = {
        "prompt": tmp_path / "p.json",
        "tasks": "ArgOrd",
        "edits": "Direction",
        "max_examples": 12,
        "layers": "1",
    }
    results = probing.run(
        f"prompt:{tmp_path}/lm",
        "data/tiny",
        base=tmp_path / "lm",
        output=tmp_path / "out",
        **options,
    )
    assert {"f1", "accuracy", "gain", "changed_answers"} <= {
        row["metric"] for row in read_rows(tmp_path / "out/results.csv")
    }
    assert results.sources["lm"].skipped.keys() == {"swap"}
    made = probing.run(f"prompt:{tmp_path}/lm", "data/tiny", analyses="none", max_examples=3)
    assert made.sources["lm"].prompt["labels"].keys() == prompt["labels"].keys()
    assert len(made.sources["lm"].prompt["examples"]) > 1
    with pytest.raises(RelexError, match="no wording for the labels"):
        probing.run(f"prompt:{tmp_path}/lm", "data/tiny", prompt="semeval")


@pytest.mark.parametrize("kind", ["gpt2", "chat", "t5"])
@pytest.mark.parametrize("count", [3, 40])
def test_a_made_prompt_favours_no_label_for_its_length(kind, count, pretrained, corpus, tmp_path):
    generative(kind, tmp_path / "lm")
    # With no weights, every piece is equally likely.
    weights = load_file(tmp_path / "lm/model.safetensors")
    zeros = {name: torch.zeros_like(each) for name, each in weights.items()}
    save_file(zeros, tmp_path / "lm/model.safetensors", {"format": "pt"})
    labels = ["a", "the_longest_name_of_all", *(f"r{at}" for at in range(count - 2))]
    test = [replace(corpus.splits["test"][0], label=label) for label in labels]
    alone = Corpus(CorpusInfo(name="alone"), {"train": [], "dev": [], "test": test})
    source = parse_sources(f"prompt:{tmp_path}/lm")[0].open(SourceOptions(alone))
    ((_, answers),) = source.answer(test[:1])
    np.testing.assert_allclose(answers.probabilities, 1 / count, rtol=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"question": "{sentence} {subject}"}, r"no \{subject\}"),
        ({"question": "{head}?"}, "must hold"),
        ({"labels": {"married_to": "wed", "b": "wed later"}}, "begins that of b"),
        ({"labels": {"a": "x", "b": "y"}}, "'married_to', has no wording"),
        ({"label": {}}, "label: Extra inputs"),
    ],
)
def test_a_faulty_prompt_is_explained(prompt, tmp_path, change, message):
    (tmp_path / "p.json").write_text(json.dumps(prompt | change))
    with pytest.raises(RelexError, match=message):
        Prompt.load(str(tmp_path / "p.json"))


@pytest.mark.shared("data")
def test_the_shipped_prompt_has_semevals_labels():
    text = (SHARED / "data/semeval/TRAIN_FILE.TXT").read_text()
    assert Prompt.load("semeval").labels.keys() == set(text.splitlines()[1::4])


@pytest.mark.hub
def test_a_real_chat_model_scores_as_a_plain_pass_does():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    each = example("The flood caused great damage .", (1, 2), (4, 5), label="Cause-Effect(e1,e2)")
    corpus = Corpus(CorpusInfo(name="semeval"), {"train": [], "dev": [], "test": [each]})
    source = parse_sources(f"prompt:{name}")[0].open(SourceOptions(corpus))
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    answers = Prompt.load("semeval").wordings(each)[:3]
    expected = plain_scores(
        model,
        transformers.AutoTokenizer.from_pretrained(name),
        source.text(each),
        answers,
        is_chat=True,
    )
    found = torch.tensor(source.predict([each]).probabilities[0, :3]).log().log_softmax(0)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def opened(folder, corpus, prompt):
    (folder / "p.json").write_text(json.dumps(prompt))
    options = SourceOptions(corpus, prompt=str(folder / "p.json"))
    return parse_sources(f"prompt:{folder}")[0].open(options)


def test_thinking_is_turned_off_or_refused(pretrained, prompt, corpus, tmp_path):
    _, tokenizer = generative("chat", tmp_path)
    tokenizer.chat_template = CHAT + "<think>{% if enable_thinking is false %}</think>{% endif %}"
    tokenizer.save_pretrained(tmp_path)
    assert opened(tmp_path, corpus, prompt).text(example("a b")).endswith("<think></think>")
    tokenizer.chat_template = CHAT + "<think>"
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(RelexError, match="thinks before it answers"):
        opened(tmp_path, corpus, prompt)


def test_what_the_tokenizer_cannot_spell(pretrained, prompt, corpus, tmp_path):
    generative("plain", tmp_path)
    pieces = [*transformers.AutoTokenizer.from_pretrained("bert").get_vocab()]
    pieces = dict.fromkeys([*sorted(pieces), "[", "]", "/", "e1", "e2"])
    vocabulary = {piece: at for at, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path)
    marked = opened(tmp_path, corpus, prompt | {"question": "{marked}"}).text(example("a b"))
    assert "[E1]a[/E1] [E2]b[/E2]" in marked and "<" not in marked
    prompt["labels"] |= {"married_to": "ß.", "no_relation": "ж."}
    with pytest.raises(RelexError, match="married_to is the same as that of no_relation"):
        opened(tmp_path, corpus, prompt)


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("mamba", {"state_size": 4}),
        ("lfm2", {"layer_types": ["conv", "full_attention"], "num_key_value_heads": 2}),
    ],
)
def test_state_space_and_hybrid_decoders(kind, sizes, pretrained, prompt, corpus, tmp_path):
    _, tokenizer = generative("plain", tmp_path)
    sizes = sizes | {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(kind, vocab_size=900, initializer_range=0.3, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(tmp_path)
    source, each = opened(tmp_path, corpus, prompt), example("Cy founded Acme", (0, 1), (2, 3))
    answers = [" " + wording.replace("{head}", "Cy") for wording in prompt["labels"].values()]
    expected = plain_scores(model, tokenizer, source.text(each), answers)
    np.testing.assert_allclose(np.log(source.predict([each]).probabilities[0]), expected, atol=2e-3)
