"""The relation itself as a probing task, so that any encoder can be asked how much it holds."""

from probing.tasks.registry import TASKS, Task
from relex.corpus import Example

NAME = "Relation"


def relation(example: Example) -> str | None:
    return example.label


# A user may have had a task of this name first.
TASKS.add_default(NAME, Task(relation, "The relation itself."))
