"""The flags that say how a source is run. `probe` and `explain` share them."""

import argparse
import functools
import os
import re
from typing import Any

from probing.per_source import EVERY_OTHER, PER_SOURCE
from relex.text.markers import CONVENTIONS


def add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "options of a source",
        "Each is for all sources. As NAME=VALUE it is for one source, and can be given again.",
    )
    add = functools.partial(group.add_argument, action="append")
    add("--markers", help=f"{', '.join(CONVENTIONS)}, or four strings between commas "
        "(default: as the tokenizer or a trial on dev says; in questions.jsonl, tags)")  # fmt: skip
    add("--spacing", help="of the marked text: file (the default), tight or padded inside the "
        "markers, or tokens, which puts one space between any two")  # fmt: skip
    add("--labels", metavar="FILE", help="a model's outputs in order, one name a line")
    add("--base", metavar="MODEL", help="the checkpoint that it was tuned from, as its control")
    add("--prompt", metavar="FILE", help="for prompt: and openai:; semeval is shipped (default: "
        "one made from the labels and a few train examples)")  # fmt: skip
    add("--pooling", help="for hf:, mean (the default), or repeat, which suits a decoder")
    add("--dtype", help="float32 (the default), bfloat16 or float16")
    add("--batch-size", metavar="N", help="the most sentences at once")
    add("--base-url", metavar="URL", help="the address of openai: (default: OPENAI_BASE_URL)")
    add("--concurrency", metavar="N", help="the most calls to openai: at once (default: 4)")


def _by_source(values: list[str] | None) -> dict[str, str] | None:
    """A source's name -> its value. A path, an address or a marker may hold "=" itself."""
    if values is None:
        return None
    found = {}
    for text in values:
        named = None if os.path.exists(text) else re.fullmatch(r"([^=,/:<\[{]+)=(.*)", text)
        found[named[1] if named else EVERY_OTHER] = named[2] if named else text
    return found


def source_options(args: argparse.Namespace) -> dict[str, Any]:
    return {name: _by_source(getattr(args, name)) for name in PER_SOURCE}
