"""Edits: from an `Example` to a changed one."""

from probing.edits import built_in  # noqa: F401 (importing registers them)
from probing.edits.registry import EDITS, choose_edits, register_edit
from probing.edits.splicing import splice

__all__ = ["EDITS", "choose_edits", "register_edit", "splice"]
