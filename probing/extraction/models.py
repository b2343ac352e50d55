"""A model to extract with, and what must be known of its training."""

import logging
from typing import NamedTuple

from probing.sources.built_in import ANSWERS, RUN
from probing.sources.label_names import labels_of
from probing.sources.naming import parse_sources
from probing.sources.source import Source
from probing.workflow.options import AuditOptions
from relex.corpus import Corpus, CorpusInfo, Example, Span
from relex.corpus.parsing.annotation import SpacyAnnotator, pipeline_of
from relex.corpus.prepared import usual_negative
from relex.errors import RelexError, located
from relex.files import PathLike
from relex.text.candidates import Pairing
from relex.text.example import ANNOTATIONS

logger = logging.getLogger(__name__)

# A source proves itself on a corpus's sentences when it is loaded.
_SENTENCE = Example(
    id="1", tokens=("Ann", "works", "for", "Acme", "."), head=Span(0, 1), tail=Span(3, 4)
)


class Trained(NamedTuple):
    name: str
    source: Source
    pairing: Pairing
    labels: list[str]
    negative_label: str | None
    # For a model that reads tags or trees.
    parser: SpacyAnnotator | None

    @property
    def reads_types(self) -> bool:
        return "types" in (self.source.reads or ())


def open_trained(
    given: object, data: PathLike | None, options: AuditOptions, annotate: str | None
) -> Trained:
    """A run knows how it was trained. For any other source, the corpus `data` says so."""
    spec, *others = parse_sources(given)
    if others or spec.is_results or spec.prefix == ANSWERS:
        raise RelexError("extract needs one model that can be asked about new sentences.")
    options.check_source_names([spec.name])
    corpus = None if data is None else Corpus.load(data)
    stand_in = Corpus(CorpusInfo(name="documents"), {"train": [], "dev": [], "test": [_SENTENCE]})
    try:
        source = spec.open(options.for_source(spec.name, corpus or stand_in))
    except RelexError as error:
        if corpus is None and spec.prefix != RUN:
            raise RelexError(
                f"{error} To use its corpus's labels and types, give --data."
            ) from None
        raise
    with located(spec.name):
        if not source.can_predict:
            raise RelexError("it gives no relation labels, so it cannot extract.")
        for note in source.notes:
            logger.warning("%s: %s.", spec.name, note)
        labels = sorted({*(source.labels or ()), *labels_of(corpus or stand_in)})
        pairing, negative = _training_of(source, corpus, labels)
        return Trained(
            spec.name, source, pairing, labels, negative, _parser(source, pairing, annotate)
        )


def _training_of(
    source: Source, corpus: Corpus | None, labels: list[str]
) -> tuple[Pairing, str | None]:
    pairing: Pairing | None
    negative = source.negative_label
    if corpus:
        pairing = corpus.info.pairing(corpus.splits["train"] or corpus.splits["test"])
        negative = negative or corpus.info.negative_label
    else:
        pairing = source.pairing()
    negative = negative or usual_negative({*labels})
    if pairing is None:
        logger.warning(
            "Nothing says how the model's corpus paired its entities, so every ordered pair is "
            "asked. To pair them as its training did, give that corpus with --data."
        )
    if negative is None:
        logger.warning("No label is known to mean no relation, so every pair gives a triple.")
    return pairing or Pairing(), negative


def _parser(source: Source, pairing: Pairing, annotate: str | None) -> SpacyAnnotator | None:
    if annotate:
        return SpacyAnnotator(annotate)
    parsed = {"pos", "tree"} | (set() if pairing.tags_are_types else {"entities"})
    if source.reads is None:  # it may read whatever its corpus had
        return pipeline_of(pairing.annotator)
    if not (needed := sorted(parsed.intersection(source.reads))):
        return None
    if parser := pipeline_of(pairing.annotator):
        return parser
    raise RelexError(
        f"it reads {ANNOTATIONS[needed[0]].description}. Name the spaCy pipeline that parsed its "
        "corpus, as in --annotate en_core_web_sm."
    )
