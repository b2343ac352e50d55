"""Probing tasks: from an `Example` to a label."""

from probing.tasks import paper, patterns, relation  # noqa: F401 (importing registers them)
from probing.tasks.labelling import Labels, TaskLabels, label
from probing.tasks.registry import register_task

__all__ = ["Labels", "TaskLabels", "label", "register_task"]
