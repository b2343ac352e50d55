"""A relation classifier in plain transformers, as people have them. It never imports relex.

python examples/fine_tune_classifier.py data/semeval runs/minilm
"""

import json
import random
import sys
from pathlib import Path

import torch
import transformers

BASE = "sentence-transformers/all-MiniLM-L6-v2"
MARKERS = ["[E1]", "[/E1]", "[E2]", "[/E2]"]
BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
EPOCHS, BATCH_SIZE, NEGATIVE = 2, 32, "Other"


def marked(record):
    words = [BRACKETS.get(token.upper(), token) for token in record["token"]]
    for role, opening, closing in (("subj", *MARKERS[:2]), ("obj", *MARKERS[2:])):
        words[record[f"{role}_start"]] = f"{opening} {words[record[f'{role}_start']]}"
        words[record[f"{role}_end"]] += f" {closing}"
    return " ".join(words)


def official_f1(gold, predicted):
    """The mean over the nine relations. A hit needs the right direction."""
    scores = []
    for relation in {label.partition("(")[0] for label in gold} - {NEGATIVE}:
        hits = sum(g == p and g.startswith(relation) for g, p in zip(gold, predicted, strict=True))
        scores.append(2 * hits / sum(label.startswith(relation) for label in gold + predicted))
    return 100 * sum(scores) / len(scores)


def batches(records):
    records = sorted(records, key=lambda record: len(record["token"]))
    return [records[at : at + BATCH_SIZE] for at in range(0, len(records), BATCH_SIZE)]


def logits_of(batch):
    return model(**tokenizer(list(map(marked, batch)), padding=True, return_tensors="pt")).logits


data, output = map(Path, sys.argv[1:])
train, test = (json.loads((data / f"{split}.json").read_text()) for split in ("train", "test"))
labels = sorted({record["relation"] for record in train})

transformers.set_seed(1)
tokenizer = transformers.AutoTokenizer.from_pretrained(BASE)
tokenizer.add_tokens(MARKERS, special_tokens=True)
model = transformers.AutoModelForSequenceClassification.from_pretrained(
    BASE, id2label=dict(enumerate(labels))
)
model.resize_token_embeddings(len(tokenizer))

steps = [
    batch for _ in range(EPOCHS) for batch in random.sample(batches(train), len(batches(train)))
]
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=True)
schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(steps) // 10, len(steps))
model.train()
for batch in steps:
    targets = torch.tensor([labels.index(record["relation"]) for record in batch])
    torch.nn.functional.cross_entropy(logits_of(batch), targets).backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()
model.save_pretrained(output)
tokenizer.save_pretrained(output)

model.eval()
with torch.no_grad():
    predicted = [labels[at] for batch in batches(test) for at in logits_of(batch).argmax(dim=1)]
gold = [record["relation"] for batch in batches(test) for record in batch]
print(f"F1 {official_f1(gold, predicted):.4f}")
