"""One source in, its results out. Each step's are kept, so that a killed command resumes."""

import functools
import logging
from collections.abc import Iterator, Mapping, Sequence

from pydantic import ValidationError

from probing.analyses import ANALYSES, DEFAULT
from probing.analyses.context import Context
from probing.analyses.doubts import doubts
from probing.analyses.scores import accuracies, scores
from probing.analyses.subject import Finding, Subject
from probing.probes.linear import Vectors
from probing.results import ResultSet
from probing.results.records import BASELINE, Layer, SourceRecord, TrainedOn
from probing.sources.base import Source
from probing.sources.checking import batch_fault, few
from probing.sources.naming import SourceSpec
from probing.store.output import Output
from probing.store.vectors import VectorStore
from probing.workflow.kept import Kept, code_hash, keep_only
from probing.workflow.paper import published
from probing.workflow.recording import Recorder
from probing.workflow.showing import sample_of
from probing.workflow.timing import announce
from relex.corpus import Example
from relex.errors import RelexError, brief, located
from relex.files import value_hash
from relex.progress import progress

logger = logging.getLogger(__name__)


class Bench:
    """Measures sources one at a time, so that only one model is in memory."""

    def __init__(self, context: Context, empty: ResultSet, output: Output) -> None:
        self._context, self._empty, self._output = context, empty, output
        self._store = VectorStore(context.corpus)
        settings = empty.settings.model_dump(exclude={"analyses", "edits", "suite"})
        self._key = value_hash(
            code_hash(),
            empty.environment,
            empty.corpus.model_dump(mode="json", exclude={"labels_hash", "folder"}),
            self._store.contents,
            settings | {"intervals": empty.settings.has_intervals},
        )
        self._kept_keys: set[str] = set()
        if output.force:
            keep_only(output.kept, ())

    def forget_others(self) -> None:
        """The kept steps of sources that this command did not measure."""
        keep_only(self._output.kept, self._kept_keys)

    def baselines(self) -> ResultSet:
        results, subject = self._empty.model_copy(deep=True), Subject(self._context)
        for name, probes in self._context.baselines.items():
            paper = self._published([name, "", "false"])
            results.sources[name] = SourceRecord(kind=BASELINE, paper=paper)
            recorder = Recorder(results, name, None, subject)
            recorder.findings(accuracies(subject, probes))
            recorder.predictions(probes)
        return results

    def measure(self, spec: SourceSpec, source: Source) -> Iterator[ResultSet]:
        """A part for each layer."""
        folder, seed = self._output.vectors(spec.name), self._context.settings.seed
        has_vectors = source.model.encode is not None and not self._context.corpus.is_test_only
        twin = source.untrained(seed) if has_vectors and "untrained" in self._needs else None
        for note in source.notes:
            logger.warning("%s: %s.", spec.name, note)
        announce(spec.name, source, self._context, vector_passes=has_vectors + (twin is not None))
        passes = self._store.passes
        layers = self._store.fetch(source, folder) if has_vectors else {source.layers[-1]: {}}
        record = self._describe(spec, source, layers[source.layers[-1]])
        if has_vectors and not source.is_bound:
            was_cached = self._store.passes == passes
            record.notes += self._check_vectors(spec, source, layers, was_cached)

        @functools.cache
        def twin_layers() -> Mapping[Layer, Vectors]:
            role = f"untrained {seed}"
            return self._store.fetch(twin, folder / "untrained", role) if twin else {}

        for layer, vectors in progress(layers.items(), f"probing {spec.name}"):
            key = value_hash(
                self._key, record.model_dump(mode="json", exclude={"notes"}), spec.name, layer
            )
            self._kept_keys.add(key)
            is_headline = layer == record.headline_layer
            subject = Subject(self._context, source if is_headline else None, vectors)
            subject.own_train = functools.partial(self._own_train, source, record)
            if twin and layer in twin.layers:
                subject.untrained = functools.partial(lambda at: twin_layers()[at], layer)
            kept = Kept(subject, self._output.kept / key if record.fingerprint else None)
            yield self._analyse(spec.name, record, layer, subject, kept)

    def _check_vectors(
        self, spec: SourceSpec, source: Source, layers: Mapping[Layer, Vectors], was_cached: bool
    ) -> list[str]:
        """A few sentences again, each alone."""
        test = self._context.corpus.splits["test"]
        rows, vectors = few(test), layers[source.layers[-1]]["test"]
        fault = batch_fault(source, [test[row] for row in rows], vectors[rows])
        if fault and was_cached and type(source) is Source:
            raise RelexError(
                f"the vectors kept under the fingerprint {source.model.fingerprint!r} are not "
                "those that it gives now. Give it a fingerprint of its own, or none."
            )
        if fault:
            logger.warning("%s: %s.", spec.name, fault)
        return [fault] if fault else []

    @property
    def _needs(self) -> set[str]:
        chosen = self._context.settings.analyses
        return {need for name in chosen if name in ANALYSES for need in ANALYSES[name].needs}

    def _other_corpus(self, record: SourceRecord) -> TrainedOn | None:
        """What it was trained on, if that is not the corpus probed."""
        trained_on = record.trained_on
        return trained_on if trained_on and trained_on.hash != self._empty.corpus.hash else None

    def _own_train(self, source: Source, record: SourceRecord) -> Sequence[Example] | None:
        """A model that does not say otherwise is taken to have been trained on this corpus."""
        if self._other_corpus(record):
            return source.train_split()
        return self._context.whole.splits["train"]

    def _published(self, variant: list[str] | None) -> dict[str, float]:
        if self._context.whole is not self._context.corpus:
            return {}
        return published(self._context.corpus.info, self._context.labels.suite, variant)

    def _describe(self, spec: SourceSpec, source: Source, vectors: Vectors) -> SourceRecord:
        facts = {
            "kind": spec.prefix,
            "location": spec.location,
            "fingerprint": source.model.fingerprint,
            "layers": list(source.layers),
            "width": vectors["train"].shape[1] if vectors else None,
            "notes": list(source.notes),
            **source.describe(),
        }
        variant = facts.pop("paper_variant", None)
        try:
            record = SourceRecord.model_validate(facts)
        except ValidationError as error:
            first = error.errors()[0]
            raise RelexError(f"its {first['loc'][0]} will not do: {first['msg']}.") from None
        if other := self._other_corpus(record):
            note = f"trained on other files ({other.name}) than those probed"
            advice = "Make sure that it never saw these test sentences."
            logger.warning("%s was %s. %s", spec.name, note, advice)
            record.notes.append(note)
        elif variant:
            record.paper = self._published(variant)
        return record

    def _analyse(
        self, name: str, record: SourceRecord, layer: Layer, subject: Subject, kept: Kept
    ) -> ResultSet:
        results = self._empty.model_copy(deep=True)
        results.sources[name] = record = record.model_copy(deep=True)
        is_headline = layer == record.headline_layer
        recorder = Recorder(results, name, layer, subject)
        kept.restore_answers()
        kept.restore_probes()
        recorder.findings(scores(subject))
        for note in doubts(subject) if subject.has("answers") else ():
            logger.warning("%s: %s.", name, note)
            subject.notes.append(note)
        for analysis in filter(ANALYSES.__contains__, self._context.settings.analyses):
            reason = ANALYSES[analysis].why_not(subject)
            if reason is None and (is_headline or "encode" in ANALYSES[analysis].needs):
                with located(f"analysis {analysis}"):
                    analyse = functools.partial(_declared_findings, analysis)
                    recorder.findings(kept.findings(analysis, analyse))
            elif reason and is_headline:
                record.skipped[analysis] = reason
                if analysis not in DEFAULT:
                    logger.warning("%s gets no %s: %s.", name, analysis, reason)
        recorder.predictions(subject.probes)
        if is_headline:
            recorder.attachments()
            results.sentences = sample_of(results, name, self._context.corpus.splits["test"])
        return results


def _declared_findings(name: str, subject: Subject) -> Iterator[Finding]:
    analysis = ANALYSES[name]
    for finding in analysis.function(subject) or ():
        if not isinstance(finding, Finding):
            raise RelexError(f"it gave {brief(finding)}. Yield subject.finding(...).")
        if not analysis.declares(finding.metric):
            raise RelexError(f"it gave {brief(finding.metric)}, which is not among its metrics.")
        yield finding
