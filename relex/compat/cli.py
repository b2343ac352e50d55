"""The `allennlp` command shows progress and results, and a user's mistake as one message."""

import json
import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from relex.compat.patching import after_import, wrap
from relex.errors import RelexError
from relex.files import atomic_path
from relex.progress import tolerate_any_text


def _wants_logs() -> bool:
    return bool(os.environ.get("ALLENNLP_DEBUG") or os.environ.get("ALLENNLP_LOG_LEVEL"))


def _quieten_terminal() -> None:
    if _wants_logs():
        return
    for handler in logging.getLogger().handlers:
        if type(handler) is logging.StreamHandler:
            handler.setLevel(max(handler.level, logging.WARNING))
            handler.setFormatter(logging.Formatter("%(levelname)s: %(message)s"))


@after_import("allennlp.commands")
def _one_message(module: Any) -> None:
    from allennlp.common.checks import ConfigurationError
    from allennlp.common.util import SigTermReceived

    @wrap(module, "main")
    def _(main: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        _quieten_terminal()
        tolerate_any_text()
        try:
            main(*args, **kwargs)
        except (RelexError, ConfigurationError, OSError) as error:
            if os.environ.get("ALLENNLP_DEBUG"):
                raise
            sys.exit(f"error: {error}")
        except (KeyboardInterrupt, SigTermReceived):
            print("Interrupted.", file=sys.stderr)
            sys.exit(130)


@after_import("allennlp.common.logging")
def _parameters_go_to_the_log_file(module: Any) -> None:
    @wrap(module, "prepare_global_logging")
    def _(prepare: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        prepare(*args, **kwargs)
        _quieten_terminal()


@after_import("allennlp.common.tqdm")
def _bars_only_on_terminals(module: Any) -> None:
    @wrap(module.Tqdm, "tqdm")
    def _(tqdm: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        shown = sys.stderr.isatty() or module.common_logging.FILE_FRIENDLY_LOGGING
        return tqdm(*args, **{"leave": False, "disable": not shown, **kwargs})

    module.Tqdm.tqdm = staticmethod(module.Tqdm.tqdm)


@after_import("allennlp.commands.train")
def _only_finished_runs_look_finished(module: Any) -> None:
    @wrap(module, "archive_model")
    def _(archive: Callable[..., str], folder: str, **options: Any) -> str:
        if "weights" in options:  # AllenNLP names them only when it was interrupted
            options["archive_path"] = path = os.path.join(folder, "interrupted.tar.gz")
            print(f"The best epoch so far goes to {path}. Add --recover to train on.")
        return archive(folder, **options)

    @wrap(module, "train_model_from_args")
    def _(train: Callable[..., None], args: Any) -> None:
        folder = Path(args.serialization_dir)
        is_new = not folder.exists()
        if not (args.recover or args.force) and any(folder.glob("*")):
            raise RelexError(
                f"{folder} is not empty. Choose another folder, or add --force to replace it, "
                "or --recover to finish a training that was cut short."
            )
        try:
            train(args)
        except (RelexError, module.ConfigurationError, OSError):
            # Otherwise the corrected command would be refused: "already exists".
            if is_new and not any(folder.glob("*.th")):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        if not args.dry_run:
            print(f"Saved {folder / 'model.tar.gz'}")


@after_import("allennlp.commands.evaluate")
def _metrics_are_printed(module: Any) -> None:
    @wrap(module, "evaluate_from_args")
    def _(evaluate: Callable[..., Any], args: Any) -> Any:
        metrics = evaluate(args)
        print(json.dumps(metrics, indent=2))
        return metrics


@after_import("allennlp.commands.predict")
def _predictions(module: Any) -> None:
    @wrap(module, "_predict")
    def _(predict: Callable[..., None], args: Any) -> None:
        with ExitStack() as stack:
            target = Path(args.output_file or os.devnull)
            if target.is_file() or not target.exists():  # not a device or a pipe
                args.output_file = str(stack.enter_context(atomic_path(target.resolve())))
            predict(args)

    @wrap(module._PredictManager, "_get_json_data")
    def _(read: Callable[..., Iterator[Any]], self: Any) -> Iterator[Any]:
        # A relex predictor reads the whole file itself, so that its errors can name the line.
        read_records = getattr(self._predictor, "read_records", None)
        if read_records and self._input_file != "-":
            return read_records(Path(self._input_file))
        return read(self)
