"""A model with a head of its own: a linear layer over the states at the two opening markers.

relex prepare sample
allennlp probe mine=python:examples/custom_head.py:model --data data/sample -o probes/mine
"""

import copy
import os

import torch
import transformers

import probing
from relex.corpus import Corpus
from relex.text.markers import CONVENTIONS

BASE = os.environ.get("BASE_MODEL", "sentence-transformers/all-MiniLM-L6-v2")
MARKERS = CONVENTIONS["brackets"]

corpus = Corpus.load("data/sample")
labels = sorted({example.label for example in corpus.splits["train"]})
transformers.set_seed(1)
tokenizer = transformers.AutoTokenizer.from_pretrained(BASE)
tokenizer.add_tokens(list(MARKERS.strings), special_tokens=True)
encoder = transformers.AutoModel.from_pretrained(BASE)
encoder.resize_token_embeddings(len(tokenizer))
before_training = copy.deepcopy(encoder)
head = torch.nn.Linear(2 * encoder.config.hidden_size, len(labels))


def entity_starts(network, examples):
    texts = [MARKERS.mark(example).text for example in examples]
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    states = network(**inputs).last_hidden_state
    openings = tokenizer.convert_tokens_to_ids(["[E1]", "[E2]"])
    return torch.cat([states[inputs.input_ids == opening] for opening in openings], dim=1)


# Your own training, or the loading of your weights, goes here.
optimizer = torch.optim.AdamW([*encoder.parameters(), *head.parameters()], lr=3e-4)
encoder.train()
for start in range(0, len(corpus.splits["train"]), 32):
    batch = corpus.splits["train"][start : start + 32]
    targets = torch.tensor([labels.index(example.label) for example in batch])
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(head(entity_starts(encoder, batch)), targets).backward()
    optimizer.step()
encoder.eval().requires_grad_(False)
before_training.requires_grad_(False)

model = probing.Model(
    encode=lambda examples: entity_starts(encoder, examples),
    head=lambda vectors: head(torch.as_tensor(vectors)).softmax(dim=1),
    untrained=lambda examples: entity_starts(before_training, examples),
    labels=labels,
    reads=[],
    batch_size=64,
)
probing.check(model, corpus)  # it would fail without encoder.eval()
