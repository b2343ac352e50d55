"""Training from Python: reading a config, trying it on a few examples, and running it."""

import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from allennlp.commands.train import TrainModel, train_model
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.plugins import discover_plugins, import_plugins
from allennlp.common.util import import_module_and_submodules
from allennlp.data import DatasetReader

from relex.compat.internals import tracked_metrics
from relex.compat.scope import modules_of_parts
from relex.corpus import Example
from relex.data.role_tokens import expecting_unseen
from relex.edits import EDITS
from relex.errors import RelexError
from relex.files import naming
from relex.models.classifier import RelationClassifier
from relex.models.facts import SEED_KEYS
from relex.scoring import Score
from relex.users_code import own_modules

Config = dict[str, Any]

_TRIAL_EXAMPLES = 50
_METRICS = (*Score._fields, "accuracy", "loss")


class Built(NamedTuple):
    width: int
    # The fingerprints of the pretrained weights that the archive will not hold.
    fingerprints: dict[str, str]
    # The user's modules that define its parts, and the edits that it trains on.
    modules: list[str]


def import_packages(packages: Iterable[str]) -> None:
    """Import the plugins and these packages, as the `allennlp` command does when it starts."""
    import_plugins()
    for name in packages:
        import_module_and_submodules(name)


def included_modules(packages: Iterable[str]) -> list[str]:
    """Return the user's modules that these packages and the plugin files have brought in."""
    roots = tuple(f"{name}." for name in (*packages, *discover_plugins()))
    return own_modules(name for name in list(sys.modules) if f"{name}.".startswith(roots))


def read_config(path: Path, overrides: str) -> Config:
    try:
        return Params.from_file(path, overrides).as_dict(quiet=True)
    except ConfigurationError as error:
        raise RelexError(str(error)) from None


def try_building(config: Config, hard_cases: Sequence[Example]) -> Built:
    """Build all that training would, on a few examples, and index `hard_cases`."""
    params = Params(config).duplicate()
    for key in (*SEED_KEYS, "evaluation", "include_in_archive", "distributed"):
        params.pop(key, None)
    params["dataset_reader"]["max_instances"] = _TRIAL_EXAMPLES
    params["trainer"]["cuda_device"] = -1
    try:
        reader = DatasetReader.from_params(params["dataset_reader"].duplicate())
        # The few examples lack some of train's types.
        with tempfile.TemporaryDirectory() as folder, expecting_unseen():
            training = TrainModel.from_params(params, serialization_dir=folder, local_rank=0)
    except (ValueError, ConfigurationError) as error:  # torch refuses settings with the first
        raise RelexError(str(error)) from None
    model = training.model
    if type(model) is RelationClassifier:  # a subclass may have more metrics
        for metric in tracked_metrics(training.trainer):
            if metric not in _METRICS:
                raise RelexError(f"no metric {metric!r}. Choose from {', '.join(_METRICS)}.")
    for example in hard_cases:
        instance = reader.text_to_instance(example)
        reader.apply_token_indexers(instance)
        with expecting_unseen():
            instance.index_fields(model.vocab)
    edits = filter(None, map(EDITS.owner, config["data_loader"].get("augment", {})))
    modules = own_modules([*modules_of_parts(config), *edits])
    return Built(model.encoder.get_output_dim(), model.vocab.fingerprints, modules)


def train(config_file: Path, folder: str, recover: bool, packages: list[str]) -> None:
    with naming(folder):
        train_model(Params.from_file(config_file), folder, recover, include_package=packages)
