"""How well does the model read raw text, where nobody gives it the entities?

It runs the same extractor as `relex extract`, on the text of test's gold documents.
"""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from probing.audit.analysis import built_in_analysis
from probing.audit.pair_classifier import as_pair_classifier
from probing.audit.subject import Context, Subject
from probing.results import csv_files, metrics
from probing.results.document_scores import DocumentScores
from probing.results.metrics import DOCUMENTS
from probing.results.outcome import Finding, Outcome
from probing.results.records import Note
from probing.results.shown_sentences import (
    MOST_MISTAKES,
    MistakenSentence,
    ShownEntity,
    ShownRelation,
)
from relex.errors import RelexError
from relex.extraction.borrowed_taggers import open_finder
from relex.extraction.entity_finders import EntityFinder
from relex.extraction.entity_types import parse_mapping
from relex.extraction.extractor import Extractor
from relex.extraction.scores import (
    BOUNDARY,
    CAUSES,
    ENTITY,
    KINDS,
    STRICT,
    BySentence,
    Comparison,
    Mistake,
    compare_all,
)
from relex.progress import progress, say
from relex.text.documents import Document, Entity, Relation


@built_in_analysis("documents", needs=["documents"], metrics=metrics.OF_DOCUMENTS)
def analyse(subject: Subject) -> Iterator[Finding | Note | Outcome]:
    context, settings = subject.context, subject.context.settings
    rows = _sampled_rows(context)
    gold = [context.whole.documents["test"][row] for row in rows]
    if subject.model.annotated is None:
        predicted, notes = _extracted(subject, gold)
        yield from notes
        yield Outcome(borrowed_finder=settings.entities)
    else:
        predicted = [subject.model.annotated[row] for row in rows]
    if not any(entity.type for each in gold for entity in each.entities or ()):
        predicted = [each.with_entities_changed(_without_type) for each in predicted]
    info = context.whole.info
    compared = compare_all(gold, predicted, info.inverses, info.came_as_tokens)
    mistakes = [list(each.mistakes()) for each in compared]
    table = csv_files.make_table(csv_files.DOCUMENTS, map(_counts, compared, mistakes))
    scored = DocumentScores(table, context.resamples, settings.seed)
    strict = scored.score(STRICT)
    for metric, draws, kind in (
        (metrics.ENTITY_F1, scored.score(ENTITY).f1, ENTITY),
        (metrics.BOUNDARY_F1, scored.score(BOUNDARY).f1, BOUNDARY),
        (metrics.STRICT_PRECISION, strict.precision, STRICT),
        (metrics.STRICT_RECALL, strict.recall, STRICT),
        (metrics.STRICT_F1, strict.f1, STRICT),
        *((metrics.STRICT_F1_LOST.at(cause), scored.lost_to(cause), STRICT) for cause in CAUSES),
    ):
        yield subject.finding(DOCUMENTS, metric, draws, n=int(table[f"{kind}_gold"].sum()))
    shown = [each for pair in zip(compared, mistakes, strict=True) for each in _sentences(*pair)]
    Random(settings.seed).shuffle(shown)
    yield Outcome(tables={csv_files.DOCUMENTS: table}, mistakes=tuple(shown[:MOST_MISTAKES]))


def _without_type(entity: Entity) -> Entity:
    return entity._replace(type=None)


def _sampled_rows(context: Context) -> list[int]:
    """Under --max-examples, take the same share of the documents as of the examples."""
    size, most = len(context.whole.documents["test"]), context.settings.max_examples
    share = min(1, most / len(context.whole.splits["test"])) if most else 1
    return sorted(Random(context.settings.seed).sample(range(size), math.ceil(share * size)))


def _borrowed_finder(context: Context) -> EntityFinder | None:
    return open_finder(context.settings.entities) if context.settings.entities else None


def _extracted(subject: Subject, gold: Sequence[Document]) -> tuple[list[Document], list[Note]]:
    """Return what the model finds in the documents' text, and notes on what it left out."""
    context, source = subject.context, subject.model
    classifier = as_pair_classifier(subject.name, source, context.whole)
    types = parse_mapping(context.settings.types)
    extractor = Extractor(classifier, types, context.shared(_borrowed_finder))
    if not source.is_run_by_relex:
        say(f"{subject.name}: beyond the budget, it is asked about the found entities' pairs.")
    texts = (Document(each.id, each.text) for each in gold)
    results = progress(extractor.extract(texts), "documents", len(gold))
    predicted = [
        each._replace(entities=result.document.entities, relations=result.document.relations)
        for each, result in zip(gold, results, strict=True)
    ]
    tally = extractor.tally
    if 2 * tally.refused > tally.documents or 2 * tally.unanswered > tally.pairs:
        raise RelexError("most documents or pairs got no answer, for the reasons above.")
    notes = [
        Note.detail(f"from raw text, {n:,} {what}", DOCUMENTS) for what, n in (+tally.notes).items()
    ]
    if tally.refused or tally.unanswered:
        text = f"{tally.refused:,} documents and {tally.unanswered:,} pairs got no answer"
        notes.append(
            Note.doubt(f"from raw text, {text}, and their relations count as missed", DOCUMENTS)
        )
    return predicted, notes


def _counts(compared: Comparison, mistakes: Sequence[Mistake]) -> list[object]:
    causes = Counter(each.cause for each in mistakes)
    counts = (count for kind in KINDS for count in compared.counts(kind))
    return [str(compared.gold.id), *counts, *(causes[cause] for cause in CAUSES)]


def _sentences(compared: Comparison, mistakes: Sequence[Mistake]) -> Iterator[MistakenSentence]:
    """Yield each stretch of sentences that has a mistake, with the relations that span just it."""
    if not mistakes:
        return
    text, edges = compared.gold.text, [*compared.gold.sentence_starts(), len(compared.gold.text)]
    causes = {(each.relation, each.is_gold): each.cause for each in mistakes}

    def stretch(relation: Relation) -> tuple[int, int]:
        start = min(relation.head.start, relation.tail.start)
        end = max(relation.head.end, relation.tail.end)
        return edges[bisect.bisect(edges, start) - 1], edges[bisect.bisect_left(edges, end)]

    def entity(each: Entity) -> ShownEntity:
        return ShownEntity(text=text[each.start : each.end], type=each.type)

    gold_entities, found_entities = (
        BySentence(edges, each.entities or (), lambda entity: [entity])
        for each in (compared.gold, compared.predicted)
    )
    relations: dict[tuple[tuple[int, int], bool], list[ShownRelation]] = defaultdict(list)
    for is_gold, document in ((True, compared.gold), (False, compared.predicted)):
        for each in dict.fromkeys(r for r in document.relations if r.label):
            head, tail, cause = entity(each.head), entity(each.tail), causes.get((each, is_gold))
            shown = ShownRelation(head=head, label=str(each.label), tail=tail, cause=cause)
            relations[stretch(each), is_gold].append(shown)
    for start, end in dict.fromkeys(stretch(each.relation) for each in mistakes):
        yield MistakenSentence(
            document=str(compared.gold.id),
            text=text[start:end].strip(),
            gold=relations[(start, end), True],
            predicted=relations[(start, end), False],
            gold_entities=list(map(entity, gold_entities.near(Entity(start, end)))),
            predicted_entities=list(map(entity, found_entities.near(Entity(start, end)))),
        )
