"""Tags and trees for edited sentences that have lost theirs."""

from collections.abc import Sequence
from functools import cached_property

from relex.corpus import Corpus, Example
from relex.corpus.parsing.annotation import Parse, SpacyAnnotator, Words, pipeline_of, with_parses
from relex.edits.drawing import EditedExample

PARSED = ("pos", "entities", "tree")


def lost(original: Example, changed: Example) -> set[str]:
    return {name for name in PARSED if original.has(name) and not changed.has(name)}


class Reparser:
    """With the pipeline that parsed the corpus. Each sentence is parsed once for all sources."""

    def __init__(self, corpus: Corpus) -> None:
        self._info = corpus.info
        self._parses: dict[Words, Parse] = {}

    @cached_property
    def _pipeline(self) -> SpacyAnnotator | None:
        return pipeline_of(self._info.origin.get("pipeline") or self._info.annotator)

    def restored(
        self, trials: Sequence[EditedExample], originals: Sequence[Example]
    ) -> list[EditedExample]:
        """As they were, if that pipeline is not at hand."""
        broken = [at for at, t in enumerate(trials) if lost(originals[t.row], t.example)]
        result = list(trials)
        if not broken or self._pipeline is None:
            return result
        examples = [trials[at].example for at in broken]
        self._parses |= self._pipeline.parse([e for e in examples if e.words not in self._parses])
        for at, example in zip(broken, with_parses(examples, self._parses), strict=True):
            result[at] = trials[at]._replace(example=example)
        return result
