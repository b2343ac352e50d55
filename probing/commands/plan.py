"""Check every config and input of a study, and list its jobs."""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import DatasetReader

from probing import baselines, label
from probing.commands.options import probe_arguments, settings_from
from probing.sources.naming import check_name
from probing.study.inputs import input_hasher
from probing.study.jobs import Job
from relex.compat.internals import tracked_metrics
from relex.corpus import SPLITS, Corpus, Example
from relex.corpus.example import ANNOTATIONS
from relex.errors import RelexError
from relex.files import value_hash
from relex.model import RelationClassifier
from relex.progress import progress
from relex.scoring import Score

_TRIAL_EXAMPLES = 50
_METRICS = (*Score._fields, "loss")
_SEED_KEYS = ("random_seed", "numpy_seed", "pytorch_seed")


def plan(args: argparse.Namespace) -> list[Job]:
    settings = settings_from(args)
    configs = _read_configs(args.configs, args.overrides)
    folders = {Path(config["train_data_path"]).parent for config in configs.values()}
    if len({folder.resolve() for folder in folders}) > 1:
        raise RelexError(f"a study has one corpus, not {' and '.join(sorted(map(str, folders)))}.")
    folder = folders.pop()
    corpus = Corpus.load(folder)
    labels = value_hash(label(corpus, args.suite, args.tasks))
    hard_cases, hashes = _hard_cases(corpus), input_hasher()
    inputs = {}
    for name, config in progress(configs.items(), "checking configs"):
        try:
            fingerprints = _try_building(config, hard_cases, settings.width)
        except (ValueError, ConfigurationError) as error:  # torch refuses settings with the first
            raise RelexError(f"{name}: {error}") from None
        inputs[name] = hashes(config) | {"pretrained weights": value_hash(fingerprints)}
    return [
        Job(
            name=name,
            seed=seed,
            folder=os.path.join(args.output, "jobs", name, f"seed-{seed}"),
            working_folder=os.getcwd(),
            config=config | dict.fromkeys(_SEED_KEYS, seed),
            inputs=inputs[name],
            labels=labels,
            probe_arguments=probe_arguments(args),
            packages=args.include_package,
        )
        # Seed by seed, so that a study cut short has every config.
        for seed in range(1, args.seeds + 1)
        for name, config in configs.items()
    ]


def _read_configs(paths: list[Path], overrides: str) -> dict[str, dict[str, Any]]:
    paths = list(dict.fromkeys(paths))
    uses = Counter([*(path.stem.casefold() for path in paths), *baselines.NAMES])
    configs = {}
    for path in paths:
        check_name(path.stem)
        if uses[path.stem.casefold()] > 1:
            raise RelexError(f"{path}: another config, or a baseline, has its name. Rename one.")
        try:
            configs[path.stem] = config = Params.from_file(path, overrides).as_dict(quiet=True)
        except ConfigurationError as error:
            raise RelexError(f"{path.stem}: {error}") from None
        if missing := {"train_data_path", "validation_data_path", "vocabulary"} - config.keys():
            raise RelexError(f"{path} is not a relex experiment: it has no {min(missing)}.")
    return configs


def _hard_cases(corpus: Corpus) -> list[Example]:
    """For each annotation an example that lacks it, and the most distant pair of arguments."""
    examples = [example for split in SPLITS for example in corpus.splits[split]]
    lacking = (next((e for e in examples if not e.has(name)), None) for name in ANNOTATIONS)
    return [*filter(None, lacking), max(examples, key=lambda example: example.distance)]


def _try_building(
    config: dict[str, Any], hard_cases: list[Example], width: int | None
) -> dict[str, str]:
    """Build all that training would, on a few examples. Returns the pretrained parts' hashes."""
    params = Params(config).duplicate()
    for key in (*_SEED_KEYS, "evaluation", "include_in_archive"):
        params.pop(key, None)
    params["dataset_reader"]["max_instances"] = _TRIAL_EXAMPLES
    params["trainer"]["cuda_device"] = -1
    reader = DatasetReader.from_params(params["dataset_reader"].duplicate())
    with tempfile.TemporaryDirectory() as folder:
        training = TrainModel.from_params(params, serialization_dir=folder, local_rank=0)
    model = training.model
    if type(model) is RelationClassifier:  # a subclass may have more metrics
        for metric in tracked_metrics(training.trainer):
            if metric not in _METRICS:
                raise RelexError(f"no metric {metric!r}. Choose from {', '.join(_METRICS)}.")
    for example in hard_cases:
        instance = reader.text_to_instance(example)
        reader.apply_token_indexers(instance)
        instance.index_fields(model.vocab)
    if width and model.encoder.get_output_dim() < width:
        raise RelexError(
            f"its vectors are only {model.encoder.get_output_dim()} wide. Lower --width."
        )
    return model.vocab.fingerprints
