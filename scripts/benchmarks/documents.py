"""`relex extract` on DDI's test sentences with their gold entities, and on ten times as many.

Its arguments are a run that was trained on data/ddi, and DDICorpus-2013.zip.
"""

import json
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from measuring import run_measured

from relex.corpus import Corpus

run, release = sys.argv[1:] or ("runs/ddi", "DDICorpus-2013.zip")
programs = Path(sys.executable).parent


def entity(element):
    """A discontinuous one takes the span that covers it."""
    offsets = list(map(int, element.get("charOffset").replace(";", "-").split("-")))
    return {"start": min(offsets), "end": max(offsets) + 1, "type": element.get("type")}


def ends(*entities):
    return frozenset((each["start"], each["end"]) for each in entities)


documents, gold = [], []
with zipfile.ZipFile(release) as archive:
    for name in sorted(archive.namelist()):
        if "Test for DDI Extraction" in name and name.endswith(".xml") and "MACOSX" not in name:
            for sentence in ElementTree.fromstring(archive.read(name)).iter("sentence"):
                key, text = sentence.get("id"), sentence.get("text")
                entities = {each.get("id"): entity(each) for each in sentence.iter("entity")}
                documents.append({"id": key, "text": text, "entities": list(entities.values())})
                for pair in sentence.iter("pair"):
                    place = (key, ends(entities[pair.get("e1")], entities[pair.get("e2")]))
                    gold.append((place, pair.get("type") or "no_relation"))


def extract(folder, copies, *flags):
    source, output = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
    source.write_text("".join(json.dumps(each) + "\n" for each in documents) * copies)
    seconds, memory, _ = run_measured(
        programs / "relex", "extract", run, source, "-o", output, *flags
    )
    triples = map(json.loads, output.read_text(encoding="utf-8").splitlines())
    found = {(t["document"], ends(t["head"], t["tail"])): t["label"] for t in triples}
    pairs = Counter((label, found.get(place, "no_relation")) for place, label in gold)
    f1 = Corpus.load("data/ddi").info.scoring(pairs).f1
    size = copies * len(documents)
    print(f"{size:,} documents {flags}: F1 {f1:.2f}, {seconds:.0f} s, {memory:.2f} GB")


evaluated = run_measured(
    programs / "allennlp", "evaluate", f"{run}/model.tar.gz", "data/ddi/test.json"
)
print(f"evaluate: F1 {json.loads(evaluated[2])['f1']:.2f}")
with tempfile.TemporaryDirectory() as folder:
    extract(folder, 1)
    extract(folder, 1, "--no-split")
    extract(folder, 10, "--no-split")
