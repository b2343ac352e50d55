"""Check every config and input of a study, and list its jobs."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from probing.analyses.context import Context
from probing.probes import baselines
from probing.results.files import check_name
from probing.results.records import CorpusRecord
from probing.study.inputs import input_hasher
from probing.study.jobs import Job, job_options
from probing.tasks import label
from probing.workflow.options import Options
from probing.workflow.recording import empty_results
from relex.corpus import SPLITS, Corpus, Example
from relex.corpus.example import ANNOTATIONS
from relex.corpus.prepared import corpus_hash
from relex.errors import RelexError, located
from relex.files import value_hash
from relex.progress import progress

Config = dict[str, Any]
# (config, hard examples) -> its vectors' width, and the hashes of its pretrained weights
Builder = Callable[[Config, Sequence[Example]], tuple[int, dict[str, str]]]

_SEED_KEYS = ("random_seed", "numpy_seed", "pytorch_seed")


class Plan(NamedTuple):
    jobs: list[Job]
    corpus: CorpusRecord


def read_configs(paths: Sequence[Path], read: Callable[[Path], Config]) -> dict[str, Config]:
    """Each under its file's name."""
    paths = list(dict.fromkeys(paths))
    uses = Counter([*(path.stem.casefold() for path in paths), *baselines.NAMES])
    configs = {}
    for path in paths:
        check_name(path.stem)
        if uses[path.stem.casefold()] > 1:
            raise RelexError(f"{path}: another config, or a baseline, has its name. Rename one.")
        with located(path.stem):
            configs[path.stem] = config = read(path)
        if missing := {"train_data_path", "validation_data_path"} - config.keys():
            raise RelexError(f"{path} is not a relex experiment: it has no {min(missing)}.")
    return configs


def plan(
    configs: Mapping[str, Config],
    build: Builder,
    *,
    seeds: int,
    options: Options,
    output: Path,
    packages: list[str],
) -> Plan:
    settings = options.settings
    folders = {Path(config["train_data_path"]).parent for config in configs.values()}
    if len({folder.resolve() for folder in folders}) > 1:
        raise RelexError(f"a study has one corpus, not {' and '.join(sorted(map(str, folders)))}.")
    folder = folders.pop()
    corpus = Corpus.load(folder)
    context = Context(corpus, label(corpus, options.suite, options.task_names), settings)
    record = empty_results(context, corpus_hash(folder)).corpus
    hard_cases, hashes = _hard_cases(corpus), input_hasher()
    inputs = {}
    for name, config in progress(configs.items(), "checking configs"):
        with located(name):
            width, fingerprints = build(config, hard_cases)
            if settings.width and width < settings.width:
                raise RelexError(f"its vectors are only {width} wide. Lower --width.")
        inputs[name] = hashes(config) | {"pretrained weights": value_hash(fingerprints)}
    jobs = [
        Job(
            name=name,
            seed=seed,
            folder=os.path.join(output, "jobs", name, f"seed-{seed}"),
            working_folder=os.getcwd(),
            config=config | dict.fromkeys(_SEED_KEYS, seed),
            inputs=inputs[name],
            labels=record.labels_hash,
            options=job_options(options),
            packages=packages,
        )
        # Seed by seed, so that a study cut short has every config.
        for seed in range(1, seeds + 1)
        for name, config in configs.items()
    ]
    return Plan(jobs, record)


def _hard_cases(corpus: Corpus) -> list[Example]:
    """For each annotation an example that lacks it, and the most distant pair of arguments."""
    examples = [example for split in SPLITS for example in corpus.splits[split]]
    lacking = (next((e for e in examples if not e.has(name)), None) for name in ANNOTATIONS)
    return [*filter(None, lacking), max(examples, key=lambda example: example.distance)]
