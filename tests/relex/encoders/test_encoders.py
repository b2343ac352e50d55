import copy
import random

import pytest
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from relex.embedders.positions import offsets_from
from relex.encoders.base import Structure, masked_max
from relex.encoders.bilstm import BiLstm
from relex.encoders.cnn import Cnn
from relex.encoders.gcn import Gcn, kept_tokens
from relex.models.optimizers import LazyAdadelta
from tests.helpers import random_governors

LENGTHS = torch.tensor([9, 3, 6, 1])
MASK = torch.arange(9) < LENGTHS[:, None]


@pytest.fixture
def tokens():
    torch.manual_seed(0)
    return torch.randn(4, 9, 5, requires_grad=True)


def test_cnn_and_its_gradients_equal_conv1d_on_each_sentence(tokens):
    cnn = Cnn(5, 3, [2, 5], torch.nn.Tanh())
    rows = []
    for sentence, length in zip(tokens, LENGTHS.tolist(), strict=True):
        padded = [functional.pad(sentence[:length].T, (0, max(0, w - length))) for w in (2, 5)]
        maps = [
            functional.conv1d(x, f.permute(1, 2, 0))
            for x, f in zip(padded, cnn.filters, strict=True)
        ]
        rows.append(torch.cat([each.max(dim=1).values for each in maps]))
    expected, found = (torch.stack(rows) + cnn.bias).tanh(), cnn(tokens, MASK, None)
    torch.testing.assert_close(found, expected)
    inputs, weights = [tokens, *cnn.parameters()], torch.randn(4, 6)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, inputs, weights) for each in (found, expected))
    )


@pytest.mark.parametrize("sizes", [[4], [3, 3, 3, 3, 3], [2, 9, 1, 4, 4, 7, 3, 12, 4, 2, 5, 1, 3]])
def test_bilstm_equals_a_packed_bidirectional_lstm(sizes):
    torch.manual_seed(0)
    tokens, lengths = (
        torch.randn(len(sizes), max(sizes), 5, requires_grad=True),
        torch.tensor(sizes),
    )
    ours, packed = BiLstm(5, 4).eval(), torch.nn.LSTM(5, 4, 2, batch_first=True, bidirectional=True)
    packed.load_state_dict(
        {
            f"{name[:-1]}{layer}{suffix}": value
            for suffix, stack in (("", ours.forwards), ("_reverse", ours.backwards))
            for layer, lstm in enumerate(stack)
            for name, value in lstm.state_dict().items()
        }
    )
    states = packed(pack_padded_sequence(tokens, lengths, True, enforce_sorted=False))[0]
    expected = pad_packed_sequence(states, True, padding_value=-9)[0].max(dim=1).values
    found = ours(tokens, torch.arange(max(sizes)) < lengths[:, None], None)
    torch.testing.assert_close(found, expected)
    gradients = [torch.autograd.grad(each.sum(), tokens) for each in (found, expected)]
    torch.testing.assert_close(*gradients)


def test_padding_never_wins_a_max():
    assert masked_max(torch.tensor([[[-3e9], [0.0]]]), torch.tensor([[True, False]])) == -3e9


def brute_force_pruning(governors, arguments, distance):
    def lineage(token):
        return [token] if token < 0 else [token, *lineage(governors[token])]

    top = next(t for t in lineage(arguments[0]) if all(t in lineage(a) for a in arguments))
    joining = {t for a in arguments for t in lineage(a)[: lineage(a).index(top) + 1]}
    return [bool(joining & set(lineage(t)[: distance + 1])) for t in range(len(governors))]


@pytest.mark.parametrize("distance", [0, 1, 2, 50])
def test_pruning_equals_brute_force_on_random_trees(distance):
    generator = random.Random(distance)
    rows, expected = [], []
    for _ in range(300):
        size = generator.randint(2, 14)
        governors = random_governors(generator, size, roots=generator.choice([1, 1, 1, 2]))
        starts = [generator.randrange(size) for _ in "ht"]
        spans = [range(start, min(size, start + generator.randint(1, 3))) for start in starts]
        masks = [torch.tensor([token in span for token in range(size)]) for span in spans]
        rows.append((*masks, torch.tensor(governors) + 1))
        expected.append(brute_force_pruning(governors, [*spans[0], *spans[1]], distance))
    structure = Structure(*(pad_sequence(list(column), True) for column in zip(*rows, strict=True)))
    found = kept_tokens(structure, distance).tolist()
    assert [row[: len(right)] for row, right in zip(found, expected, strict=True)] == expected


def test_gcn_averages_neighbours_of_the_pruned_tree(tokens):
    # 0 <- 1 -> 2 -> 3; the arguments are 0 and 2, so 3 is pruned.
    gcn, states = Gcn(5, 3, num_layers=1, prune=0), tokens[:1, :4]
    head, tail = (torch.arange(4)[None] == token for token in (0, 2))
    found = gcn(
        states,
        torch.ones(1, 4, dtype=torch.bool),
        Structure(head, tail, torch.tensor([[2, 0, 2, 3]])),
    )
    nodes = torch.stack(
        [gcn.layers[0](states[0, near]).mean(0).relu() for near in ([0, 1], [0, 1, 2], [1, 2])]
    )
    torch.testing.assert_close(found[0], torch.cat([nodes.max(0).values, nodes[0], nodes[2]]))


def test_offsets_are_zero_inside_and_negative_to_the_left():
    mask = torch.tensor([[0, 0, 1, 1, 0, 0], [1, 0, 0, 0, 0, 0]], dtype=torch.bool)
    assert offsets_from(mask).tolist() == [[-2, -1, 0, 0, 1, 2], [0, 1, 2, 3, 4, 5]]


def test_lazy_adadelta_equals_torchs():
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Embedding(2000, 3), torch.nn.Linear(3, 2))
    theirs = copy.deepcopy(ours)
    optimizers = [
        LazyAdadelta(list(ours.named_parameters())),
        torch.optim.Adadelta(theirs.parameters()),
    ]
    for batch in torch.randint(2000, (60, 200)):
        for model, optimizer in zip((ours, theirs), optimizers, strict=True):
            optimizer.zero_grad()
            model(batch).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=1e-5)
