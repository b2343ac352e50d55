"""Turn what was measured of a source into the records of results."""

import json
import logging
import math
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from random import Random

import numpy as np
import torch
from pydantic import ValidationError

from probing.audit.subject import Context, Subject, sentence_of
from probing.options import RECORDED
from probing.probes.linear import NO_LABEL, ProbeResult
from probing.probes.paper_figures import published
from probing.probes.solver import TOLERANCE, product_libraries
from probing.results import RELATION, ResultSet, records
from probing.results.csv_files import EDITS, PREDICTIONS, SUSPECTS, make_table
from probing.results.intervals import RESAMPLES
from probing.results.learning_curve import SHARES
from probing.results.migration import thinned_from_test
from probing.results.outcome import Outcome
from probing.results.records import Layer, Note, SourceRecord, TableKey, TrainedOn
from probing.results.shown_sentences import (
    MOST_CASES,
    MOST_OF_AN_EDIT,
    Case,
    EditedCase,
    Sentences,
    Suspect,
    rows_of_cases,
)
from probing.sources.source import Source
from probing.sources.specifications import SourceSpec
from relex.corpus import SPLITS, Example
from relex.corpus.overlap import is_in_train
from relex.corpus.parts import is_too_small
from relex.corpus.prepared import documents_hash
from relex.corpus.preparing.summary import WARNINGS, warnings_of
from relex.devices import find_device
from relex.errors import RelexError
from relex.files import value_hash
from relex.scoring import describe, labels_in
from relex.text.markers import tagged

logger = logging.getLogger(__name__)

_MISTAKES_SHOWN = 3


def describe_source(
    spec: SourceSpec, source: Source, context: Context, corpus_hash: str
) -> SourceRecord:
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
            f"it gives an invalid value for {(*first['loc'], 'notes')[0]}: {first['msg']}."
        ) from None
    for note in source.notes:
        logger.warning("%s: %s.", spec.name, note)
    if other := other_corpus(record, corpus_hash):
        record.add_notes(on_overlap := _overlap(other, source, context))
        if on_overlap.kind == "doubt":
            logger.warning("%s: %s.", spec.name, on_overlap.text)
    elif variant:
        record.paper = papers_figures(context, variant)
    return record


def other_corpus(record: SourceRecord, corpus_hash: str) -> TrainedOn | None:
    """Return the corpus that the model was trained on, if that is not the probed one."""
    trained_on = record.trained_on
    return trained_on if trained_on and trained_on.hash != corpus_hash else None


def papers_figures(context: Context, variant: list[str] | None) -> dict[str, float]:
    if context.whole is not context.corpus:
        return {}
    return published(context.corpus.info, context.labels.suite, variant)


def empty_results(context: Context, corpus_hash: str, folder: str | None = None) -> ResultSet:
    corpus, labels, negative = context.corpus, context.labels, context.corpus.info.negative_label
    examples = [example for split in SPLITS for example in corpus.splits[split]]
    libraries = {name: version(name) for name in ("relex", "torch", "transformers", "numpy")}
    origin = corpus.info.origin | {WARNINGS: warnings_of(context.whole)}
    is_sample = len(corpus.splits["test"]) < len(context.whole.splits["test"])
    related = [example for example in context.whole.splits["test"] if example.label != negative]
    documents = context.whole.documents.get("test", [])
    return ResultSet(
        corpus=records.CorpusRecord(
            **asdict(replace(corpus.info, origin=origin)),
            title=corpus.info.title,
            hash=corpus_hash,
            labels_hash=value_hash(labels),
            sizes={split: len(corpus.splits[split]) for split in SPLITS},
            score_description=describe(*corpus.info.scoring, is_sample=is_sample),
            several_roots=sum(bool(e.tree and e.tree.has_several_roots) for e in examples),
            folder=folder,
            test_ids_hash=value_hash([example.id for example in context.whole.splits["test"]]),
            whole_sizes={s: len(part) for s, part in context.whole.splits.items()},
            test_in_train=sum(is_in_train(corpus.splits["test"], context.whole.splits["train"])),
            test_negatives=sum(e.label == negative for e in context.whole.splits["test"]),
            test_relations=sum(1 + len(e.further_labels) for e in related),
            test_with_several_labels=sum(bool(e.further_labels) for e in related),
            test_crossing_relations=corpus.info.crossing_relations("test"),
            negatives_left_out=thinned_from_test(origin),
            test_labels=len({e.label for e in context.whole.splits["test"]}),
            test_documents=len(documents),
            documents_hash=documents_hash(documents, corpus.info) if documents else None,
            is_too_small_for_a_curve=is_too_small(context.whole, min(SHARES)),
            has_entity_tags=all(e.has("entities") for e in corpus.splits["test"]),
            test_sentences=[example.sentence_id for example in corpus.splits["test"]],
        ),
        settings=records.SettingsRecord(
            **{name: getattr(context.settings, name) for name in RECORDED},
            suite=labels.suite,
            resamples=RESAMPLES,
            tolerance=TOLERANCE,
        ),
        environment={
            **libraries,
            "python": platform.python_version(),
            "device": find_device().type,
            "products": product_libraries(find_device()),
            "threads": torch.get_num_threads(),
        },
        tasks={
            name: records.TaskRecord(
                description=task.task.description,
                caveat=task.task.caveat,
                classes=task.classes,
                labelled={s: sum(each is not None for each in task[s]) for s in SPLITS},
                unlabelled=task.unlabelled,
                labels_hash=value_hash(task),
            )
            for name, task in labels.items()
        },
        skipped_tasks=labels.skipped,
    )


class Recorder:
    """A recorder adds to `results` what was found about one of its sources, at one layer."""

    def __init__(self, results: ResultSet, name: str, layer: Layer, subject: Subject) -> None:
        self._results, self._subject, self._context = results, subject, subject.context
        self._name, self._layer = name, layer

    def add(self, outcome: Outcome) -> None:
        """Add the findings. All else in the outcome is kept only from the headline layer."""
        source, notes = self._results.sources[self._name], list(outcome.notes)
        for task, metric, estimate, versus in outcome.findings:
            if not math.isfinite(estimate.value):
                notes.append(Note.detail(f"no {metric.name} for {task}: it is not a number", task))
                continue
            self._results.add_row(self._name, self._layer, task, metric, estimate, versus)
        if self._layer != source.headline_layer:
            return
        for note in notes:
            if note.kind == "doubt":
                logger.warning("%s: %s.", self._name, note.text)
        source.add_notes(*notes)
        source.flips += outcome.flips
        source.samples |= outcome.samples
        source.confusions += outcome.confusions
        source.curves = outcome.curves or source.curves
        source.triggers += outcome.triggers
        source.borrowed_finder = outcome.borrowed_finder or source.borrowed_finder
        if outcome.mistakes:
            self._results.sentences.mistakes[self._name] = list(outcome.mistakes)
        self._results.hard_slices |= outcome.hard_slices
        self._results.edits |= outcome.edits
        for kind, table in outcome.tables.items():
            self._results.tables[TableKey(kind, self._name, self._layer)] = table

    def predictions(self, probes: Mapping[str, ProbeResult]) -> None:
        self._results.probes += [self._probe(task, result) for task, result in probes.items()]
        key = TableKey(PREDICTIONS, self._name, self._layer)
        self._results.tables[key] = make_table(PREDICTIONS, self._predictions(probes))

    def _predictions(self, probes: Mapping[str, ProbeResult]) -> Iterator[tuple[object, ...]]:
        test, sentences = self._context.corpus.splits["test"], self._results.corpus.test_sentences
        if self._subject.has("answers"):
            for row, guess in enumerate(self._subject.answers.labels):
                gold, chances = self._subject.compared_gold[row], self._probabilities(row)
                others = [label for label in labels_in(self._context.gold[row]) if label != gold]
                listed = json.dumps(others, ensure_ascii=False) if others else ""
                yield RELATION, row, test[row].id, sentences[row], gold, guess, chances, listed
        for task, result in probes.items():
            for row, gold in enumerate(self._context.labels[task]["test"]):
                if gold is not None:
                    guess = result.classes[result.predicted[row]]
                    yield task, row, test[row].id, sentences[row], gold, guess, "", ""

    def _probabilities(self, row: int) -> str:
        """Return the row's probabilities as JSON, in the form that answers:FILE reads."""
        given, labels = self._subject.answers.probabilities, self._subject.model.labels
        if given is None or labels is None or np.isnan(given[row]).any():
            return ""
        rounded = (float(f"{each:.5g}") for each in given[row].tolist())
        return json.dumps(dict(zip(labels, rounded, strict=True)), ensure_ascii=False)

    def _probe(self, task: str, result: ProbeResult) -> records.ProbeRecord:
        context = self._context
        gold, order = context.targets[task].codes["test"], context.labels[task].classes
        labelled = gold != NO_LABEL
        confusion = np.zeros((len(order), len(order)), int)
        place = np.array([order.index(name) for name in result.classes])
        np.add.at(confusion, (place[gold[labelled]], place[result.predicted[labelled]]), 1)
        wrong = np.flatnonzero(labelled & (gold != result.predicted)).tolist()
        shown = Random(context.settings.seed).sample(wrong, min(len(wrong), _MISTAKES_SHOWN))
        test = context.corpus.splits["test"]
        return records.ProbeRecord(
            source=self._name,
            seed=self._results.sources[self._name].seed,
            layer=self._layer,
            task=task,
            l2=result.l2,
            l2_at_edge=result.l2_at_edge,
            converged=result.converged,
            dev_accuracy=result.dev_accuracy,
            confusion=confusion.tolist(),
            mistakes=[
                records.Mistake(
                    **dict(sentence_of(test[row])),
                    gold=result.classes[gold[row]],
                    predicted=result.classes[result.predicted[row]],
                )
                for row in sorted(shown)
            ],
        )


def sample_of(results: ResultSet, name: str, test: Sequence[Example]) -> Sentences:
    """Sample sentences from one model's tables. One seed picks the same ones for every model."""
    rows = rows_of_cases(len(test), min(len(test), MOST_CASES), results.settings.seed)
    cases = [_case(test[row]) for row in rows]
    mistakes = results.sentences.mistakes
    found = Sentences(cases=cases, answers={name: {}}, after={name: {}}, mistakes=mistakes)
    layer = results.sources[name].headline_layer
    if (suspects := results.tables.get(TableKey(SUSPECTS, name, layer))) is not None:
        found.suspects[name] = [
            Suspect(row=line.row, case=_case(test[line.row]), suggested=line.suggested)
            for line in suspects.itertuples()
        ]
    predictions = results.tables[TableKey(PREDICTIONS, name, layer)]
    for task, part in predictions.groupby("task", observed=True, sort=False):
        gold, answers = (
            dict(zip(part["row"], map(str, part[column]), strict=True))
            for column in ("gold", "predicted")
        )
        found.gold[task] = [gold.get(row) for row in rows]
        found.answers[name][task] = [answers.get(row) for row in rows]
    edits = results.tables.get(TableKey(EDITS, name, layer))
    if edits is None:
        return found
    once = edits[edits["variant"] == "edit"].drop_duplicates(["edit", "row"])
    for edit, part in once.groupby("edit", observed=True, sort=False):
        by_row = {line.row: line for line in part.itertuples()}
        lines = [(at, by_row[row]) for at, row in enumerate(rows) if row in by_row]
        lines = lines[:MOST_OF_AN_EDIT]
        found.edited[edit] = [
            EditedCase(
                at=at, text=line.text, expected=line.expected, donor=line.donor_label or None
            )
            for at, line in lines
        ]
        found.after[name][edit] = [line.after for _, line in lines]
    return found


def sampled_anew(earlier: ResultSet, test: Sequence[Example]) -> ResultSet:
    """Return the results with today's sample of sentences. An earlier release kept fewer."""
    sentences = earlier.sentences
    for name in earlier.models if sentences.cases else ():
        if TableKey(PREDICTIONS, name, earlier.sources[name].headline_layer) in earlier.tables:
            sentences = sentences.joined(sample_of(earlier, name, test))
    return earlier.model_copy(update={"sentences": sentences})


def _overlap(trained_on: TrainedOn, source: Source, context: Context) -> Note:
    """Count the test examples that a model has met in training on another corpus."""
    origin = f"it was trained on other files ({trained_on.name})"
    if (train := source.train_split()) is None:
        return Note.doubt(
            f"{origin}, which are not here. relex cannot check that it never saw these sentences"
        )
    test = context.corpus.splits["test"]
    if not (seen := sum(is_in_train(test, train))):
        return Note.detail(f"{origin}, whose train split has none of these test sentences")
    return Note.doubt(
        f"{origin}, whose train split holds the sentences of {seen:,} of these {len(test):,} test "
        f"examples ({seen / len(test):.0%}). On those, its score may be memory"
    )


def _case(example: Example) -> Case:
    return Case(
        id=example.id,
        text=tagged(example),
        relation=str(example.label),
        further_relations=list(example.further_labels),
    )
