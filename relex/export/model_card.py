"""Writes an exported model's README.md in the Hub's format. It holds no corpus text or path."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from relex.corpus import Corpus
from relex.extraction import scores
from relex.huggingface.marker_model import MarkerModel
from relex.scoring import describe, gold_of
from relex.text.documents import Document

_MEANINGS = {
    scores.STRICT: "strict micro F1 from raw text: the label, and both entities' spans and types",
    scores.BOUNDARY: "boundary micro F1 from raw text: the label, and both entities' spans",
    scores.ENTITY: "micro F1 of the entities, by span and type",
}


class Measured(NamedTuple):
    metric: str
    description: str
    value: float


def measure(model: MarkerModel, corpus: Corpus) -> Iterator[Measured]:
    if model.finder and (gold := corpus.documents.get("test")):
        results = model.extractor().extract(Document(each.id, each.text) for each in gold)
        predicted, info = (each.document for each in results), corpus.info
        compared = scores.compare_all(gold, predicted, info.inverses, info.came_as_tokens)
        found = scores.scores(compared)
        yield from (
            Measured(f"{kind}_f1", text, found[kind].f1) for kind, text in _MEANINGS.items()
        )
    examples = corpus.splits["test"]
    fits = list(map(model.fits, examples))
    answers = iter(model.answers(model.logits(model.vectors(list(compress(examples, fits))))))
    # A pair that is too long for the model gets no relation, as in `extract`.
    labels = (str(next(answers).label if fit else corpus.info.negative_label) for fit in fits)
    f1 = corpus.info.scoring(Counter(zip(map(gold_of, examples), labels, strict=True))).f1
    is_official = corpus.info.origin.get("test_as_released", True)
    description = describe(*corpus.info.scoring)
    description = description if is_official else description.removeprefix("official ")
    yield Measured("f1", f"{description}, with the entities given", f1)


def card(
    name: str, model: MarkerModel, base: str | None, corpus: str, measured: list[Measured]
) -> str:
    """`base` is None for a checkpoint that is not on the Hub."""
    settings = model.settings
    types = (settings.entities or {}).get("types") or sorted(model.pairing.types)
    metrics = [
        {"type": m.metric, "name": m.description, "value": round(m.value, 1)} for m in measured
    ]
    result = {
        "task": {"type": "relation-extraction"},
        "dataset": {"name": corpus, "type": corpus, "split": "test"},
        "metrics": metrics,
    }
    header = {
        "library_name": "transformers",
        "tags": ["relation-extraction", "relex"],
        **({"base_model": base} if base else {}),
        "model-index": [{"name": name, "results": [result]}],
    }
    job = (
        "finds entities and their relations in raw text"
        if model.finder
        else "labels pairs of entities"
    )
    return "\n".join(
        [
            "---",
            # JSON is YAML too, and its quotes keep every name a text.
            *(f"{key}: {json.dumps(value)}" for key, value in header.items()),
            "---",
            f"\n# {_text(name)}\n",
            f"This model {job}. relex fine-tuned it from {_text(base or 'a local checkpoint')} "
            f"on the corpus {_text(corpus)}. It needs only torch and transformers.\n",
            f"```python\n{_usage(model, types)}\n```\n",
            "| Score on the test split | Percent |\n|---|---:|",
            *(f"| {_text(each.description)} | {each.value:.1f} |" for each in measured),
            "\nIt reads one sentence at a time, so it finds no relation across sentences.\n",
            "## Labels\n",
            *(
                f"- {_text(label)}{' (no relation)' * (label == settings.negative_label)}"
                for label in settings.labels
            ),
            *(["\n## Types of entities\n"] if any(types) else []),
            *(f"- {_text(kind)}" for kind in types if kind),
            "",
        ]
    )


def _usage(model: MarkerModel, types: list[str]) -> str:
    lines = [
        "from transformers import AutoModel\n",
        'model = AutoModel.from_pretrained("FOLDER_OR_HUB_NAME", trust_remote_code=True)',
    ]
    if model.finder:
        lines.append('triples = model.extract("Ann Lee works for Acme in Oslo.")')
    pair = next(filter(all, model.pairing.type_pairs), types[:1] * 2) if model.reads_types else ()
    # A backtick in a type must not close the block.
    named = (json.dumps(kind).replace("`", "\\u0060") for kind in pair)
    keywords = "".join(
        f", {role}_type={kind}" for role, kind in zip(("head", "tail"), named, strict=False)
    )
    lines.append(f'answer = model.predict("<e1>The head</e1> and <e2>the tail</e2>."{keywords})')
    return "\n".join(lines)


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", " ".join(text.split()))
