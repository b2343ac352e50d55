"""`relex prepare` on 106,000 annotated examples of TACRED's length, and on ten times as many."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import run_measured

from relex.corpus.formats.tacred import to_record
from relex.corpus.sample import generate


def joined(first, second):
    """Two generated sentences as one, and a last token to be filled in."""
    record, shift = to_record(first), len(first.tokens)
    other, root = to_record(second), first.tree.governors.index(-1) + 1
    heads = [head + shift if head else root for head in other["stanford_head"]]
    record["stanford_head"] += [*heads, root]
    for key in ("token", "stanford_pos", "stanford_ner", "stanford_deprel"):
        record[key] = [*record[key], *other[key], "O"]
    return record


examples = generate(2_000)
records = [
    joined(first, max(examples[at - 3 : at], key=lambda e: len(e.tokens)))
    for at, first in enumerate(examples)
    if at >= 3
]
print(f"{sum(len(record['token']) for record in records) / len(records):.0f} tokens a sentence")
for size in map(int, sys.argv[1:] or (106_000, 1_060_000)):
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "all.json").open("w") as file:
            for number in range(size):
                record = records[number % len(records)]
                record["id"], record["token"][-1] = str(number), f"w{number}"
                file.write(("," if number else "[") + json.dumps(record))
            file.write("]")
        command = [Path(sys.executable).with_name("relex"), "prepare", "big", "--from", file.name]
        seconds, memory, _ = run_measured(*command, "-o", Path(folder, "out"))
    print(f"{size:,} examples in one file: {seconds:.1f} s, peak {memory:.2f} GB")
