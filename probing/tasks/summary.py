"""The lines on tasks in the summary of `relex prepare`, which finds them by entry point."""

from collections import defaultdict
from collections.abc import Iterator

from probing.tasks.suite import BUILT_IN, load_suite
from relex.corpus import Corpus
from relex.text.example import ANNOTATIONS


def task_lines(corpus: Corpus) -> Iterator[tuple[str, str]]:
    if corpus.is_test_only:
        yield "tasks", "none: a test set alone gives the score, edits and slices, but no probes"
        return
    suite = corpus.info.suite if corpus.info.suite in BUILT_IN else "auto"
    train = corpus.splits["train"]
    lacking = {need for need in ANNOTATIONS if not any(example.has(need) for example in train)}
    possible, waiting = [], defaultdict(list)
    for name, entry in load_suite(suite).items():
        if entry.task.needs in lacking:
            waiting[entry.task.needs].append(name)
        else:
            possible.append(name)
    yield "tasks", ", ".join(possible)
    for need, names in waiting.items():
        yield "not yet", f"{', '.join(names)}: {ANNOTATIONS[need].remedy}"
