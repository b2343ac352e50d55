"""Where each encoder's training steps spend their time, on SemEval with GloVe."""

import sys
import tempfile
from itertools import islice

import torch
from measuring import build, plain_steps, timed

BATCHES = 16
PRODUCTS = ("mm", "rnn_layer", "embedding_bag")

for encoder in sys.argv[1:] or ("boe", "cnn", "bilstm", "gcn", "self_attention"):
    with tempfile.TemporaryDirectory() as folder:
        trainer = build(f"semeval_{encoder}_glove", folder).trainer
    loading, batches = timed(list, trainer.data_loader)
    sample = list(islice(batches, BATCHES))
    plain_steps(trainer, sample[:2])
    seconds = timed(plain_steps, trainer, sample)[0] * len(batches) / BATCHES
    with torch.profiler.profile() as profile:
        plain_steps(trainer, sample[:6])
    costs = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
    shares = {
        name.removeprefix("aten::"): cost / sum(costs.values()) for name, cost in costs.items()
    }
    products = [name for name in shares if any(part in name for part in PRODUCTS)]
    rest = sorted(shares.keys() - products, key=shares.get, reverse=True)[:4]
    print(
        f"{encoder}: {seconds:.0f} s an epoch, {loading:.1f} s batching; "
        f"{sum(map(shares.get, products)):.0%} in products, then "
        + ", ".join(f"{name} {shares[name]:.0%}" for name in rest)
    )
