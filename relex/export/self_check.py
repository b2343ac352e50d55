"""Compares an exported folder with its run, in a process that cannot import relex."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from relex.corpus import Example
from relex.corpus.formats.reading import record_example
from relex.errors import RelexError, brief
from relex.extraction.extractor import Answer, Triple
from relex.huggingface.marker_model import MarkerModel
from relex.models.predictor import RelationPredictor
from relex.text.documents import Document, Entity
from relex.text.markers import tagged

# Two batches may round a probability differently by this much.
_TOLERANCE = 1e-4
_PROGRAM = """
import json, sys
for name in {"relex", "probing", "allennlp", *(n for n in sys.modules if n.startswith("relex."))}:
    sys.modules[name] = None
from transformers import AutoModel
folder, questions, answers = sys.argv[1:]
model = AutoModel.from_pretrained(folder, trust_remote_code=True)
with open(questions, encoding="utf-8") as file:
    records, documents = json.load(file)
with open(answers, "w", encoding="utf-8") as file:
    json.dump([model.predict(records), documents and model.extract(documents)], file)
"""


def check_folder(
    folder: Path,
    run: RelationPredictor,
    view: MarkerModel,
    examples: Sequence[Example],
    documents: Sequence[Document],
) -> None:
    """Raise an error unless the folder answers as the run does."""
    records = list(map(_as_written, filter(view.fits, examples)))
    texts = _to_extract_from(view, examples, documents)
    given = [each._asdict() | {"entities": _listed(each)} for each in texts]
    answers, triples = _in_another_process(folder, [records, given])
    for record, ours, theirs in zip(records, run.predict(records), answers, strict=True):
        chances = ours["probabilities"]
        if any(abs(theirs["probabilities"][k] - p) > _TOLERANCE for k, p in chances.items()):
            raise RelexError(
                f"the folder and the run give other probabilities for {brief(record, 150)}."
            )

    def predict(pairs: Sequence[Example]) -> list[Answer]:
        outputs = run.predict_examples(pairs)
        return [Answer(each["label"], each["probabilities"][each["label"]]) for each in outputs]

    for result, found in zip(
        view.extractor(predict).extract(texts) if texts else (), triples, strict=True
    ):
        if list(map(_without_probability, result.triples)) != list(
            map(_without_probability, found)
        ):
            raise RelexError(f"the folder and the run find other triples in {result.document.id}.")


def _as_written(example: Example) -> dict[str, Any]:
    """Return a record as a user would give it: marked text if that can be read back."""
    types = {"head_type": example.head_type, "tail_type": example.tail_type}
    try:
        record_example(marked := {"text": tagged(example)} | types)
    except RelexError:
        return {
            "tokens": list(example.tokens),
            "head": [*example.head],
            "tail": [*example.tail],
        } | types
    return marked


def _to_extract_from(
    view: MarkerModel, examples: Sequence[Example], documents: Sequence[Document]
) -> list[Document]:
    if view.settings.negative_label not in view.settings.labels:
        return []
    if documents:
        return [Document(d.id, d.text, None if view.finder else d.entities) for d in documents]
    return [
        Document(
            each.id,
            each.text,
            [
                Entity(*each.as_written.place_of(*span), kind)
                for span, kind in ((each.head, each.head_type), (each.tail, each.tail_type))
            ],
        )
        for each in {each.tokens: each for each in examples}.values()
    ]


def _listed(document: Document) -> list[dict[str, Any]] | None:
    if document.entities is None:
        return None
    # Its text confirms an entity that begins or ends inside a word.
    return [e._asdict() | {"text": document.text[e.start : e.end]} for e in document.entities]


def _without_probability(triple: Triple) -> Triple:
    return triple | {"probability": None}


def _in_another_process(folder: Path, questions: object) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        asked, answered = Path(scratch, "questions.json"), Path(scratch, "answers.json")
        asked.write_text(json.dumps(questions), encoding="utf-8")
        # With an empty cache and no network, the folder must hold all that it needs.
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": scratch}
        environment |= {"HF_HUB_CACHE": scratch, "HF_MODULES_CACHE": scratch}
        command = [sys.executable, "-P", "-c", _PROGRAM, *map(str, (folder, asked, answered))]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise RelexError(f"the folder does not run without relex: {last_line}")
        return json.loads(answered.read_text(encoding="utf-8"))
