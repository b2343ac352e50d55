"""What results record of a source, beside its figures."""

import logging

from pydantic import ValidationError

from probing.analyses.context import Context
from probing.results.records import Note, SourceRecord, TrainedOn
from probing.sources.naming import SourceSpec
from probing.sources.source import Source
from probing.workflow.paper import published
from relex.errors import RelexError

logger = logging.getLogger(__name__)


def describe(spec: SourceSpec, source: Source, context: Context, corpus_hash: str) -> SourceRecord:
    facts = {
        "kind": spec.prefix,
        "location": spec.location,
        "fingerprint": source.fingerprint,
        "identity": source.identity,
        "layers": list(source.layers),
        "notes": list(source.notes),
        **source.describe(),
    }
    variant = facts.pop("paper_variant", None)
    try:
        record = SourceRecord.model_validate(facts)
    except ValidationError as error:
        first = error.errors()[0]
        raise RelexError(
            f"its {(*first['loc'], 'notes')[0]} will not do: {first['msg']}."
        ) from None
    for note in source.notes:
        logger.warning("%s: %s.", spec.name, note)
    if other := other_corpus(record, corpus_hash):
        note = f"trained on other files ({other.name}) than those probed"
        advice = "Make sure that it never saw these test sentences."
        logger.warning("%s was %s. %s", spec.name, note, advice)
        record.add_notes(Note.doubt(note))
    elif variant:
        record.paper = papers_figures(context, variant)
    return record


def other_corpus(record: SourceRecord, corpus_hash: str) -> TrainedOn | None:
    """What it was trained on, if that is not the corpus probed."""
    trained_on = record.trained_on
    return trained_on if trained_on and trained_on.hash != corpus_hash else None


def papers_figures(context: Context, variant: list[str] | None) -> dict[str, float]:
    if context.whole is not context.corpus:
        return {}
    return published(context.corpus.info, context.labels.suite, variant)
