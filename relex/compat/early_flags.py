"""Answer `allennlp probe --help`, or a mistake in its flags, before AllenNLP is imported."""

import argparse
import sys
from collections.abc import Iterator
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from relex.compat.patching import around_import
from relex.errors import one_message


@around_import("allennlp")
def _flags_first(module: Any) -> Iterator[None]:
    if Path(sys.argv[0]).stem == "allennlp" and len(sys.argv) > 1 and not _has_other_plugins():
        for command in entry_points(group="relex.commands", name=sys.argv[1]):
            parser = argparse.ArgumentParser(prog="allennlp")
            command.load()(commands := parser.add_subparsers())
            # A command without a check belongs to `relex` alone.
            if check := commands.choices[command.name].get_default("check"):
                args = parser.parse_args()
                with one_message():
                    check(args)
    yield


def _has_other_plugins() -> bool:
    """One of them may have a command of the same name, which wins over ours."""
    return (
        Path(".allennlp_plugins").is_file() or Path.home().joinpath(".allennlp/plugins").is_file()
    )
