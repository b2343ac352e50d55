"""`allennlp evaluate` and `allennlp predict` on a relex archive."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from relex.compat.archives import is_foreign
from relex.compat.patching import after_import, wrap
from relex.compat.terminal import is_ours, relex_command
from relex.files import atomic_path, check_not_an_input


def _check_device(cuda_device: int) -> None:
    from relex.devices import find_device

    if cuda_device >= 0:
        find_device(f"cuda:{cuda_device}")


@after_import("allennlp.commands.evaluate")
def _evaluate(module: Any) -> None:
    @wrap(module, "evaluate_from_args")
    def _(evaluate: Callable[..., Any], args: Any) -> Any:
        if is_foreign(args.archive_file):
            return evaluate(args)
        with relex_command():
            _check_device(args.cuda_device)
            outputs = f"{args.output_file or ''},{args.predictions_output_file or ''}".split(",")
            for output in filter(None, outputs):
                check_not_an_input(output, [args.archive_file, *args.input_file.split(",")])
            metrics = evaluate(args)
            print(json.dumps(metrics, indent=2))
            return metrics


@after_import("allennlp.evaluation.evaluator")
def _the_score_is_named(module: Any) -> None:
    @wrap(module.SimpleEvaluator, "__call__")
    def _(evaluate: Callable[..., Any], self: Any, model: Any, *args: Any, **more: Any) -> Any:
        metrics = evaluate(self, model, *args, **more)
        if is_ours() and "f1" in metrics and hasattr(model, "scoring"):
            print(f"F1 is {model.scoring.description}.", file=sys.stderr)
        return metrics


@after_import("allennlp.commands.predict")
def _predict(module: Any) -> None:
    @wrap(module, "_predict")
    def _(predict: Callable[..., None], args: Any) -> None:
        if is_foreign(args.archive_file):
            predict(args)
            return
        with relex_command(), ExitStack() as stack:
            _check_device(args.cuda_device)
            target = Path(args.output_file or os.devnull)
            if target.is_file() or not target.exists():  # not a device or a pipe
                check_not_an_input(target, [args.archive_file, args.input_file])
                args.output_file = str(stack.enter_context(atomic_path(target.resolve())))
            predict(args)

    @wrap(module._PredictManager, "_get_json_data")
    def _(read: Callable[..., Iterator[Any]], self: Any) -> Iterator[Any]:
        # A relex predictor reads the whole file itself, so that its errors can name the line.
        read_records = getattr(self._predictor, "read_records", None)
        if is_ours() and read_records and self._input_file != "-":
            return read_records(Path(self._input_file))
        return read(self)

    @wrap(module._PredictManager, "run")
    def _(run: Callable[..., None], self: Any) -> None:
        # AllenNLP's default is one record at a time, which would read a sentence for each pair.
        is_packed = getattr(self._predictor, "is_packed", False)
        if is_ours() and is_packed and self._batch_size == 1 and self._input_file != "-":
            self._batch_size = self._predictor.batch_size
        run(self)
