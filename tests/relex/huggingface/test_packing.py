"""Packed markers, against a plain pass of the library's model for each pair."""

import json
import random
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch
import transformers

import relex
from probing.sources import SourceOptions
from probing.sources.source import in_order
from probing.sources.specifications import parse_sources
from relex.compat.internals import token_embedders
from relex.corpus import Span
from relex.corpus.formats.tacred import to_record
from relex.data.batches import Batches
from relex.huggingface import packing
from relex.huggingface.pretrained import CannotPack, first_position, load_pretrained
from tests.helpers import allennlp, train, write_lines
from tests.tiny_models import SIZES


def trained(folder, name, **options):
    embedding = f"markers('{name}', packed=true)"
    return train(folder, embedding, "markers()", **options)


@pytest.fixture(scope="module", params=["bert", "roberta"])
def run(request, pretrained, tmp_path_factory):
    return trained(tmp_path_factory.mktemp("packed"), request.param)


def all_pairs(example, words):
    spans = [Span(at, at + 1) for at in range(words)]
    return [replace(example, head=head, tail=tail) for head, tail in permutations(spans, 2)]


@pytest.fixture
def examples(corpus):
    """Sentences with 90 pairs, with 6 and with one, in no order."""
    long, *others = sorted(corpus.splits["test"], key=lambda each: -len(each.tokens))
    found = [*all_pairs(long, 10), *all_pairs(others[-1], 3), *others[::12]]
    random.Random(0).shuffle(found)
    return found


def opened(run, corpus, **options):
    return parse_sources(run)[0].open(SourceOptions(corpus, **options))


@pytest.fixture
def pieces_read(monkeypatch):
    read, pack = [], packing.pack

    def counted(*pieces):
        packs = pack(*pieces)
        read.extend(len(each.ids) for each in packs)
        return packs

    monkeypatch.setattr(packing, "pack", counted)
    return read


def by_hand(embedder, text_ids, marker_ids, marker_positions):
    """One pair, with the attention written out, so that no mask of ours plays a part."""
    model = embedder.transformer
    first = 0 if model.config.model_type == "bert" else model.config.pad_token_id + 1
    words = model.get_input_embeddings()(text_ids)
    inputs = torch.cat([words, embedder.symbols[-marker_ids]])[None]
    positions = torch.cat([torch.arange(len(words)), marker_positions])[None] + first
    plain = model(input_ids=text_ids[None], output_hidden_states=True).hidden_states
    markers = model.embeddings(inputs_embeds=inputs, position_ids=positions)[:, len(words) :]
    layers = [markers]
    for layer, text in zip(model.encoder.layer, plain, strict=False):
        markers = layer(torch.cat([text, markers], dim=1))
        markers = (markers[0] if isinstance(markers, tuple) else markers)[:, len(words) :]
        layers.append(markers)
    return torch.stack([each[0, [0, 2]].flatten() for each in layers])


@torch.no_grad()
def test_at_each_layer_a_pairs_vector_is_that_of_the_pair_alone(run, corpus, examples):
    source = opened(run, corpus)
    blocks = list(opened(run, corpus, layers="all").blocks(examples))
    layers = [in_order(blocks, layer) for layer in range(3)]
    assert "keeps_spacing" not in source._model.vocab.facts
    together = source.encode(examples)
    assert len(np.unique(together.round(5), axis=0)) == len(examples)
    embedder = token_embedders(source._model)["pieces"]
    for row in range(0, len(examples), 9):
        each = examples[row]
        np.testing.assert_allclose(source.encode([each])[0], together[row], atol=1e-5)
        instance = source._reader.text_to_instance(each)
        source._reader.apply_token_indexers(instance)
        instance.index_fields(source._model.vocab)
        pieces = instance.as_tensor_dict()["tokens"]["pieces"]
        starts = [*(pieces["first_pieces"] - 1).tolist(), len(pieces["piece_ids"]) - 1]
        edges = [at for s in (each.head, each.tail) for at in (starts[s.start], starts[s.end] - 1)]
        expected = by_hand(embedder, pieces["piece_ids"], pieces["marker_ids"], torch.tensor(edges))
        np.testing.assert_allclose(together[row], expected[-1], atol=1e-5)
        np.testing.assert_allclose([each[row] for each in layers], expected, atol=1e-5)


def test_a_sentence_is_read_once_for_each_pack(run, corpus, examples, pieces_read, tmp_path):
    source = opened(run, corpus)
    pieces_read.clear()
    for each in {each.tokens: each for each in examples}.values():
        source.encode([each])
    texts = [count - 4 for count in pieces_read]
    # The sentence with 90 pairs needs two packs.
    fewest = sum(texts) + 4 * len(examples)
    file = write_lines(tmp_path / "pairs.jsonl", map(to_record, examples))
    archive, output = run / "model.tar.gz", tmp_path / "out.jsonl"
    for work in (
        lambda: source.encode(examples),
        lambda: allennlp("evaluate", archive, file),
        lambda: allennlp("predict", archive, file, "--silent", "--output-file", output),
    ):
        pieces_read.clear()
        work()
        assert sum(pieces_read) - fewest in texts
    predicted = [json.loads(line)["label"] for line in output.read_text().splitlines()]
    assert predicted == source.predict(examples).labels
    assert predicted == [
        each["label"] for each in relex.load(run).predict(map(to_record, examples))
    ]


def batches_of(source, examples, **options):
    numbered = (replace(each, id=str(at)) for at, each in enumerate(examples))
    instances = list(map(source._reader.text_to_instance, numbered))
    for instance in instances:
        source._reader.apply_token_indexers(instance)
    batches = Batches(instances, **options)
    batches.index_with(source._model.vocab)
    return batches


def test_an_epoch_meets_each_pair_once_and_keeps_a_sentence_together(run, corpus, examples):
    batches = batches_of(opened(run, corpus), examples, batch_size=2, shuffle=True)
    met = [[int(name) for name in batch["id"]] for batch in batches]
    assert sorted(row for rows in met for row in rows) == list(range(len(examples)))
    assert len(met) == len(batches)
    sentences = [{examples[row].tokens for row in rows} for rows in met]
    assert max(map(len, sentences)) == 2
    # Only the one with 90 pairs is cut in two.
    assert sum(map(len, sentences)) == len({each.tokens for each in examples}) + 1


def test_long_lists_of_entities_do_not_fill_a_batch(run, corpus, pieces_read):
    """Each sentence has 56 pairs, and so over 224 pieces."""
    long = sorted(corpus.splits["train"], key=lambda each: -len(each.tokens))[:9]
    listed = [pair for each in long for pair in all_pairs(each, 8)]
    source = opened(run, corpus)
    for seed in range(3):
        random.seed(seed)
        batches = batches_of(source, listed + corpus.splits["test"], batch_size=8, shuffle=True)
        sizes = []
        for batch in batches:
            pieces_read.clear()
            source._model(**batch)
            sizes.append(sum(pieces_read))
        assert len(sizes) == len(batches) and 500 < max(sizes) <= 10 * 128


def test_packing_goes_with_augmentation(pretrained, tmp_path):
    run = trained(tmp_path, "bert", extra="augment={Distractor: 0.5, Direction: 0.3}")
    assert json.loads((run / "metrics.json").read_text())["training_loss"] > 0
    with pytest.raises(SystemExit, match="without tags or offsets"):
        trained(tmp_path / "tags", "bert", extra="tags=['pos']")


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("electra", None),
        ("xlm-roberta", None),
        ("distilbert", None),
        ("mpnet", "from the order alone|takes no mask"),
        ("deberta-v2", "from the order alone|takes no mask|states change"),
        ("modernbert", "states change"),
    ],
)
def test_an_architecture_that_cannot_pack_is_refused(pretrained, tmp_path, kind, fault):
    sizes = SIZES | {"vocab_size": 700, "intermediate_size": 16, "initializer_range": 0.3}
    special = {"deberta-v2": {"relative_attention": True, "pos_att_type": ["c2p", "p2c"]}}
    special["modernbert"] = {f"{key}_token_id": 0 for key in ("pad", "bos", "eos", "cls", "sep")}
    config = transformers.AutoConfig.for_model(kind, **sizes, **special.get(kind, {}))
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained("bert").save_pretrained(tmp_path)
    loaded = load_pretrained(str(tmp_path))
    if fault is None:
        assert first_position(loaded) == 2 * (kind == "xlm-roberta")
    else:
        with pytest.raises(CannotPack, match=fault):
            first_position(loaded)


def test_a_marker_model_reads_the_written_text_only_if_it_was_trained_on_such(pretrained, tmp_path):
    records = [{"text": f"<e1>A{n}</e1>(<e2>B</e2>)", "label": "ab"[n % 2]} for n in range(20)]
    relex.prepare(records, tmp_path / "data")
    predictor = relex.load(trained(tmp_path, "roberta", corpus=tmp_path / "data"))
    record = {"tokens": ["Ann", "(", "Acme", ")"], "head": [0, 1], "tail": [2, 3]}
    written = record | {"text": "Ann(Acme)"}
    assert predictor.predict(written) != predictor.predict(record)
    # As in an archive of an earlier release.
    del predictor._model.vocab.facts["keeps_spacing"]
    assert predictor.predict(written) == predictor.predict(record)


def test_a_long_list_keeps_little_for_its_gradients_and_gets_the_same_ones(pretrained, monkeypatch):
    model = transformers.AutoModel.from_pretrained("bert").eval()
    symbols = torch.randn(5, model.config.hidden_size, requires_grad=True)
    text, pairs = torch.arange(5, 25), 10 * packing.PAIRS_IN_A_PACK
    packs = packing.pack(
        text.expand(pairs, -1),
        torch.ones(pairs, len(text), dtype=torch.bool),
        -torch.arange(1, 5).expand(pairs, -1),
        torch.randint(len(text), (pairs, 4), generator=torch.Generator().manual_seed(0)),
    )

    def trained():
        kept = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda x: kept.append(x.nbytes) or x, lambda x: x
        ):
            vectors, _ = packing.PackedReader(model, symbols, 0).read(packs, [-1])
        weights = [symbols, *model.encoder.parameters()]
        return sum(kept), torch.autograd.grad(vectors.sin().mean(), weights)

    little, gradients = trained()
    monkeypatch.setattr(packing, "_PIECES_KEPT_FOR_GRADIENTS", 10**6)
    much, expected = trained()
    assert 5 * little < much
    torch.testing.assert_close(gradients, expected)
