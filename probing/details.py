"""What is kept beside the scores: the corpus, the tasks, each probe's errors and predictions."""

import platform
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from probing.analyses.subject import RELATION, Context
from probing.bootstrap import RESAMPLES
from probing.probes import NO_LABEL, ProbeResult
from probing.results import write_csv
from probing.solver.features import default_device
from probing.solver.path import TOLERANCE
from relex.corpus import SPLITS
from relex.files import value_hash
from relex.scoring import describe

_MISTAKES_SHOWN = 3


def header(context: Context, corpus_hash: str) -> dict[str, Any]:
    corpus, labels = context.corpus, context.labels
    examples = [example for split in SPLITS for example in corpus.splits[split]]
    return {
        "corpus": asdict(corpus.info)
        | {
            "title": corpus.info.title,
            "hash": corpus_hash,
            "labels_hash": value_hash(context.labels),
            "sizes": {split: len(corpus.splits[split]) for split in SPLITS},
            "score_description": describe(corpus.info.score, corpus.info.negative_label),
            "several_roots": sum(bool(e.tree and e.tree.has_several_roots) for e in examples),
        },
        "settings": asdict(context.settings)
        | {"suite": labels.suite, "resamples": RESAMPLES, "tolerance": TOLERANCE},
        "environment": {name: version(name) for name in ("relex", "torch", "transformers", "numpy")}
        | {
            "python": platform.python_version(),
            "device": default_device().type,
            "threads": torch.get_num_threads(),
        },
        "tasks": {
            name: {
                "description": task.task.description,
                "caveat": task.task.caveat,
                "classes": task.classes,
                "labelled": {s: sum(each is not None for each in task[s]) for s in SPLITS},
                "unlabelled": task.unlabelled,
            }
            for name, task in labels.items()
        },
        "skipped_tasks": labels.skipped,
    }


def probe_details(context: Context, task: str, result: ProbeResult) -> dict[str, Any]:
    """The confusion matrix has gold classes as rows, in the order of the task's "classes"."""
    gold, order = context.targets[task].codes["test"], context.labels[task].classes
    labelled = gold != NO_LABEL
    confusion = np.zeros((len(order), len(order)), int)
    place = np.array([order.index(name) for name in result.classes])
    np.add.at(confusion, (place[gold[labelled]], place[result.predicted[labelled]]), 1)
    wrong = np.flatnonzero(labelled & (gold != result.predicted)).tolist()
    shown = random.Random(context.settings.seed).sample(wrong, min(len(wrong), _MISTAKES_SHOWN))
    test = context.corpus.splits["test"]
    return {
        "task": task,
        "l2": result.l2,
        "l2_at_edge": result.l2_at_edge,
        "converged": result.converged,
        "dev_accuracy": result.dev_accuracy,
        "confusion": confusion.tolist(),
        "mistakes": [
            {key: getattr(test[row], key) for key in ("id", "words", "head", "tail")}
            | {
                "gold": result.classes[gold[row]],
                "predicted": result.classes[result.predicted[row]],
            }
            for row in sorted(shown)
        ],
    }


def write_predictions(
    path: Path, context: Context, probes: Mapping[str, ProbeResult], relations: Sequence[str] | None
) -> None:
    test = context.corpus.splits["test"]
    ids = [(example.id, example.sentence_id) for example in test]

    def rows() -> Iterator[tuple[Any, ...]]:
        for row, guess in enumerate(relations or ()):
            yield RELATION, row, *ids[row], test[row].label, guess
        for task, result in probes.items():
            for row, gold in enumerate(context.labels[task]["test"]):
                if gold is not None:
                    yield task, row, *ids[row], gold, result.classes[result.predicted[row]]

    write_csv(path, ("task", "row", "example_id", "sentence_id", "gold", "predicted"), rows())
