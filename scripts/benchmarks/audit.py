"""The default audit of runs/minilm on SemEval, from an empty cache: its time and its sentences."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import torch
import transformers
from measuring import timed

import probing

read: Counter[tuple[int, ...]] = Counter()
forward = transformers.models.bert.modeling_bert.BertEmbeddings.forward


def counting(self, input_ids=None, *arguments, **options):
    """Counted inside the network, so that no path can be missed."""
    read.update(map(tuple, input_ids.tolist()))
    return forward(self, input_ids, *arguments, **options)


transformers.models.bert.modeling_bert.BertEmbeddings.forward = counting
with tempfile.TemporaryDirectory() as folder:
    os.environ["RELEX_CACHE"] = str(Path(folder, "cache"))
    output = Path(folder, "out")
    took, _ = timed(lambda: probing.run("classifier:runs/minilm", "data/semeval", output=output))
print(
    f"{took:.0f} s on {torch.get_num_threads()} threads; {read.total():,} sentences, "
    f"of which {read.total() - len(read):,} were read before"
)
