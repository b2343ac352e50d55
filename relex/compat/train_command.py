"""`allennlp train` on a relex config: it replaces only a run, and only for a config that builds."""

import copy
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

from relex.compat.patching import after_import, wrap
from relex.compat.scope import uses_relex, values_within
from relex.compat.terminal import is_ours, quietly, relex_command
from relex.errors import RelexError
from relex.files import is_draft, is_within, naming

# What AllenNLP's trainer, its callbacks and relex write into a run's folder.
_RUN_FILE = re.compile(
    r"(config|meta|metrics|metrics_epoch_\d+)\.json|(model|interrupted)\.tar\.gz"
    r"|(best|(model|training)_state_e\d+_b\d+(_w\d+)?)\.th|out(_worker\d+)?\.log|\.DS_Store"
    r"|vocabulary/(\.lock|\.relex\.json|[^/]+\.txt)|log/\w+/events\.out\.tfevents\.[^/]+"
)


@after_import("allennlp.commands.train")
def _train(module: Any) -> None:
    @wrap(module, "archive_model")
    def _(archive: Callable[..., str], folder: str, **options: Any) -> str:
        if is_ours() and "weights" in options:  # AllenNLP names them only when it was interrupted
            options["archive_path"] = path = os.path.join(folder, "interrupted.tar.gz")
            print(f"The best epoch so far goes to {path}. Add --recover to train on.")
        return archive(folder, **options)

    @wrap(module, "_train_worker")
    def _(work: Callable[..., Any], process_rank: int, params: Any, *args: Any, **more: Any) -> Any:
        # Each worker of a distributed training is a new process.
        with quietly() if uses_relex(params.as_dict(quiet=True)) else nullcontext():
            return work(process_rank, params, *args, **more)

    @wrap(module, "train_model_from_args")
    def _(train: Callable[..., None], args: Any) -> None:
        if _is_relex_config(module.Params, args):
            with relex_command():
                _train_safely(module, train, args)
        else:
            train(args)


def _train_safely(module: Any, train: Callable[..., None], args: Any) -> None:
    folder = Path(args.serialization_dir)
    is_new = not folder.exists()
    if any(folder.glob("*")) and not args.recover:
        if not args.force:
            raise RelexError(
                f"{folder} is not empty. Choose another folder, or add --force to replace "
                "it, or --recover to finish a training that was cut short."
            )
        config = module.Params.from_file(args.param_path, args.overrides)
        _check_is_only_a_run(folder, [args.param_path, config.as_dict(quiet=True)])
        _rehearse(train, args)
        if args.dry_run:
            return
    try:
        with naming(folder):
            train(args)
    except (RelexError, module.ConfigurationError, OSError):
        # Otherwise the corrected command would be refused: "already exists".
        if is_new and not any(folder.glob("*.th")):
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if not args.dry_run:
        print(f"Saved {folder / 'model.tar.gz'}")


def _is_relex_config(params: Any, args: Any) -> bool:
    path = Path(args.param_path)
    try:
        return uses_relex(params.from_file(args.param_path, args.overrides).as_dict(quiet=True))
    except Exception:  # reading it again will say why; its text says whose message that is
        return not path.is_file() or b"relex" in path.read_bytes()


def _check_is_only_a_run(folder: Path, inputs: Any) -> None:
    for text in (value for value in values_within(inputs) if isinstance(value, str)):
        # A bare word, such as a part's type, may be the run's own name.
        is_path = os.path.isfile(text) or (os.path.isdir(text) and len(Path(text).parts) > 1)
        if is_path and is_within(text, folder):
            raise RelexError(
                f"--force would delete {text}, which this training reads. Choose another -s."
            )
    for path in sorted(folder.rglob("*")):
        inside = path.relative_to(folder)
        is_leftover = any(is_draft(Path(part)) for part in inside.parts)
        if not (path.is_dir() or is_leftover or _RUN_FILE.fullmatch(inside.as_posix())):
            raise RelexError(
                f"--force would delete {path}, which no training wrote. Move it, or choose "
                "another -s."
            )
    if (folder / "config.json").is_file() and not (folder / "meta.json").is_file():
        raise RelexError(f"{folder} holds no run, and --force would empty it. Choose another -s.")


def _rehearse(train: Callable[..., None], args: Any) -> None:
    """Read the data and build everything, in another folder."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        trial = copy.copy(args)
        trial.serialization_dir, trial.force, trial.dry_run = scratch, False, True
        with naming(scratch), redirect_stdout(StringIO()):  # the training repeats any warning
            train(trial)
