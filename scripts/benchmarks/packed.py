"""Packed and unpacked markers side by side: MiniLM on DDI, for training and for prediction.

An unpacked epoch takes over an hour, so an epoch's time is estimated from a sample of its batches,
spread evenly over their sizes. The argument is the size of the sample; the default is 40.
"""

import sys
import tempfile

import torch
from measuring import build, plain_steps, timed

from relex.corpus import Corpus
from relex.data.batches import Batches
from relex.data.piece_indexer import PieceIndexer
from relex.data.readers import RelationReader


def epoch_seconds(trainer, sample_size):
    def size(batch):
        return batch["tokens"]["pieces"]["piece_ids"].numel()

    batching, batches = timed(lambda: sorted(trainer.data_loader, key=size))
    every = max(1, len(batches) // sample_size)
    sample = batches[every // 2 :: every]
    plain_steps(trainer, sample[:2])
    return batching + timed(plain_steps, trainer, sample)[0] * len(batches) / len(sample)


@torch.no_grad()
def predict(model, reader, examples):
    """From examples to logits, as `evaluate` and `probe` do it."""
    instances = list(map(reader.text_to_instance, examples))
    for instance in instances:
        reader.apply_token_indexers(instance)
    batches = Batches(instances, batch_size=64)
    batches.index_with(model.vocab)
    for batch in batches:
        model.eval()(**batch)


test, seconds = Corpus.load("data/ddi").splits["test"], {}
for is_packed in (True, False):
    with tempfile.TemporaryDirectory() as folder:
        built = build("ddi_markers_minilm" + "_packed" * is_packed, folder)
        reader = RelationReader({"pieces": PieceIndexer(markers=True, packed=is_packed)})
        seconds[is_packed] = (
            epoch_seconds(built.trainer, int((sys.argv[1:] or [40])[0])),
            timed(predict, built.model, reader, test)[0],
        )
for work, packed, unpacked in zip(("an epoch", "test"), seconds[True], seconds[False], strict=True):
    print(
        f"{work}: packed {packed:.0f} s, unpacked {unpacked:.0f} s, {unpacked / packed:.1f} times"
    )
