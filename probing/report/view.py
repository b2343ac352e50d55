"""Look-ups into results that the tables, figures and page share."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, urlencode

from probing.results import RELATION, Metric, ResultSet, Row, metrics
from probing.results.comparison import Change, changes
from probing.results.files import OTHER_CORPORA
from probing.results.metrics import DOCUMENTS
from probing.results.records import ProbeRecord, Verdict
from probing.results.shown_sentences import rows_of_cases

# The gain, in points, that gets the darkest shade.
FULL_SHADE = 50
# A column of the main table, beside the tasks. No task's name has a space.
DEV = "dev F1"
_DAGGER = "\u2020"
# These have a place of their own on the page.
_SHOWN_ELSEWHERE = (
    *(metrics.ACCURACY, metrics.F1, metrics.DEV_F1, metrics.BASELINE_GAIN, metrics.GAIN),
    *(metrics.ACCURACY_DIFFERENCE, metrics.F1_DIFFERENCE, *metrics.SPREADS.values()),
    *(metrics.EDIT_DROP, metrics.EDIT_DROP_POSITIVES, metrics.EDITED_F1, metrics.RAW_DROP),
    *(metrics.SHAM_DROP, metrics.CHANGED, metrics.AS_EXPECTED, metrics.NOT_AS_EXPECTED),
    *(metrics.FOLLOWS_NAMES, metrics.FOLLOWS_CONTEXT, metrics.FOLLOWS_NAMES_BY_CHANCE),
    *(metrics.PRECISION_BY_RELATION, metrics.RECALL_BY_RELATION, metrics.F1_BY_RELATION),
    *(metrics.F1_LOST, *metrics.OF_SLICES, *metrics.OF_TRIGGERS, metrics.EXCESS_FAILURES),
    *metrics.DIFFERENCES.values(),
    *metrics.OF_DOCUMENTS,
    *metrics.OF_STUDIES,
)


class Measure(NamedTuple):
    """A table of one metric: line -> column -> row."""

    metric: Metric
    columns: list[str]
    lines: dict[str, dict[str, Row]]


class Group(NamedTuple):
    """A link may open a group of sentences that no filter of the list can describe."""

    # This completes "where ...".
    where: str
    # Positions in `Sentences.cases`.
    places: list[int]
    # The model that it is about, if only one. The list highlights `word`.
    model: str | None = None
    word: str | None = None


class View:
    def __init__(self, results: ResultSet) -> None:
        self.results = results
        self.models = results.models
        self.groups: dict[str, Group] = {}
        self._answered: dict[str, list[tuple[str, str]]] = {}
        self.rows = results.headline_rows()
        self._rows = {(row.source, row.task, row.metric): row for row in self.rows}
        self._by_metric: dict[tuple[str, str], list[Row]] = {}
        for row in self.rows:
            self._by_metric.setdefault((row.source, row.metric), []).append(row)
        self._verdicts = {(each.source, each.task, each.metric): each for each in results.verdicts}
        self._by_question = {(v.source, v.task, v.question): v for v in results.verdicts}
        self._probes: dict[tuple[str, str], ProbeRecord] = {}
        for probe in results.probes:
            if probe.layer == results.sources[probe.source].headline_layer:
                self._probes.setdefault((probe.source, probe.task), probe)
        # A model that only predicts has no probes, and then their baselines say nothing.
        self.probed = [name for name in self.models if self.has(metrics.ACCURACY, name)]
        self.tasks = results.tasks if self.probed else {}
        self.sources = {n: s for n, s in results.sources.items() if self.tasks or n in self.models}
        scores = {DEV: metrics.DEV_F1, RELATION: metrics.F1, DOCUMENTS: metrics.STRICT_F1}
        self.columns = [*self.tasks, *(name for name in scores if self.has(scores[name]))]

    def row(self, source: str, task: str, metric: Metric | None = None) -> Row | None:
        """Return a result's row. The default metric is accuracy, or F1 for the relation."""
        if task == DEV and metric is None:
            task, metric = RELATION, metrics.DEV_F1
        return self._rows.get((source, task, (metric or metrics.score_of(task)).name))

    def score(self, source: str) -> Row | None:
        """Return the model's leading score: strict F1 if it has one, and otherwise F1."""
        return self.row(source, DOCUMENTS) or self.row(source, RELATION)

    def rows_of(self, source: str, metric: Metric) -> list[Row]:
        return self._by_metric.get((source, metric.name), [])

    def rows_of_first_seed(self, source: str, metric: Metric) -> dict[str, Row]:
        """Return each task's row. A study shows the curves and the triggers of its first seed."""
        record = self.sources[source]
        wanted = (source, record.seeds[0] if record.seeds else record.seed, record.headline_layer)
        rows = (row for row in self.results.rows if row.metric == metric.name)
        return {row.task: row for row in rows if (row.source, row.seed, row.layer) == wanted}

    def spread(self, source: str, task: str) -> Row | None:
        return self.row(source, task, metrics.SPREADS[metrics.score_of(task).name])

    def has(self, metric: Metric, source: str | None = None) -> bool:
        sources = self.results.sources if source is None else [source]
        return any(self.rows_of(each, metric) for each in sources)

    def verdict(self, row: Row | None) -> Verdict | None:
        return self._verdicts.get((row.source, row.task, row.metric)) if row else None

    def answer_on(self, row: Row) -> str | None:
        verdict = self.verdict(row)
        return verdict.answer if verdict else None

    def verdict_on(self, source: str, task: str, question: str) -> Verdict | None:
        return self._by_question.get((source, task, question))

    def answer(self, source: str, task: str, question: str) -> str | None:
        verdict = self.verdict_on(source, task, question)
        return verdict.answer if verdict else None

    def evidence(self, source: str, task: str, question: str) -> Row | None:
        """Return the row that answers `question`: the one judged, or else one that could be."""
        if verdict := self.verdict_on(source, task, question):
            return self._rows.get((source, task, verdict.metric))
        asking = (each for each in self.results.metrics.values() if each.question == question)
        return next(filter(None, (self.row(source, task, each) for each in asking)), None)

    def judged(self, source: str, metric: Metric, answer: str) -> list[Row]:
        """Return the metric's rows whose verdict is `answer`, the largest effect first."""
        rows = [row for row in self.rows_of(source, metric) if self.answer_on(row) == answer]
        return sorted(rows, key=lambda row: -abs(row.value))

    def link(self, source: str, about: str | None, **filters: str) -> str | None:
        """Return the link to the sentences behind a model's figure on a task or an edit."""
        sentences = self.results.sentences
        if about == DOCUMENTS:
            place = (
                f"raw-text-{self.models.index(source)}" if source in sentences.mistakes else None
            )
            return place and "-".join([f"#{place}", *filters.values()])
        if about in sentences.answers.get(source, ()):
            wish = {"model": source, "about": f"task:{about}"}
        elif about in sentences.after.get(source, ()):
            wish = {"model": source, "about": f"edit:{about}"}
        else:
            return None
        return f"#sentences?{urlencode(wish | filters, safe=':(),')}"

    def group(self, group: Group) -> str:
        """Add a group of sentences to the page, and return its name for a link."""
        name = f"{group.model}: {group.where}" if group.model else group.where
        self.groups[name] = group
        return name

    def places_of(self, rows: Iterable[int]) -> list[int]:
        """Return the positions of these rows of test among the page's sentences."""
        return [self._places[row] for row in rows if row in self._places]

    @cached_property
    def _places(self) -> dict[int, int]:
        sizes = self.results.corpus.sizes["test"], len(self.results.sentences.cases)
        return {row: at for at, row in enumerate(rows_of_cases(*sizes, self.results.settings.seed))}

    def answered(self, source: str) -> list[tuple[str, str]]:
        """Return the gold label and the model's answer, for each of the page's sentences."""
        if source not in self._answered:  # every link of a model needs them
            sentences = self.results.sentences
            answers = sentences.answers.get(source, {}).get(RELATION, [])
            self._answered[source] = [
                (str(answer) if answer in case.further_relations else case.relation, str(answer))
                for case, answer in zip(sentences.cases, answers, strict=False)
            ]
        return self._answered[source]

    def other_pages(self) -> dict[str, str]:
        """Map each other corpus of a study to the address of its page."""
        corpora, own = self.results.study_corpora, self.results.own_corpus
        top = "./" if corpora[:1] == [own] else "../../"
        folders = {name: f"{top}{OTHER_CORPORA}/{quote(name, safe='')}/" for name in corpora[1:]}
        folders = dict.fromkeys(corpora[:1], top) | folders
        return {name: f"{folder}report.html" for name, folder in folders.items() if name != own}

    @cached_property
    def best_on_dev(self) -> str | None:
        scores = {name: row.value for name in self.models if (row := self.row(name, DEV))}
        best = [name for name, score in scores.items() if score == max(scores.values())]
        kinds = {self.results.sources[name].finds_entities for name in scores}
        return best[0] if len(scores) > len(best) == len(kinds) == 1 else None

    def probe(self, source: str, task: str) -> ProbeRecord | None:
        return self._probes.get((source, task))

    def heading(self, task: str) -> str:
        if task == DOCUMENTS:
            return "strict F1"
        if task == RELATION:
            return self.results.corpus.score_name + ", entities given" * (DOCUMENTS in self.columns)
        return task + _DAGGER if task in self.tasks and self.tasks[task].caveat else task

    def title(self, source: str) -> str:
        layer = self.results.sources[source].headline_layer
        return source if layer is None else f"{source} (layer {layer})"

    def caveats(self) -> list[str]:
        flagged = defaultdict(list)
        for name, task in self.tasks.items():
            if task.caveat:
                flagged[task.caveat].append(name)
        return [f"{_DAGGER} {', '.join(names)}: {caveat}." for caveat, names in flagged.items()]

    def footnotes(self) -> list[str]:
        notes = self.caveats()
        if DOCUMENTS in self.columns:
            notes.append(
                "Strict F1 is micro F1 from raw text. A relation is right if its label, and the "
                "span and type of both its entities, are."
            )
        if DEV in self.columns and any(each.finds_entities for each in self.sources.values()):
            notes.append("For a model that finds its entities, dev F1 is strict F1.")
        return [*notes, *self.score_notes()] if RELATION in self.columns else notes

    @property
    def entities_given(self) -> str:
        """Return what a score of pairs must add, where it could be taken for one from raw text."""
        return ", with the entities given" * bool(self.results.corpus.test_documents)

    def score_notes(self) -> list[str]:
        corpus = self.results.corpus
        notes = [
            f"{corpus.score_name.capitalize()} is {corpus.score_description}{self.entities_given}."
        ]
        if several := corpus.test_with_several_labels:
            notes.append(
                f"{several:,} test pairs have several gold labels. An answer that equals any of "
                "them is right, and each of them counts in recall."
            )
        if crossing := corpus.test_crossing_relations:
            notes.append(
                f"The scores leave out {crossing:,} gold relations across sentences, of "
                f"{crossing + (corpus.test_relations or 0):,} in the test split."
            )
        return [*notes, *filter(None, [self.subsampling()])]

    def subsampling(self) -> str | None:
        corpus = self.results.corpus
        if not (left_out := corpus.negatives_left_out):
            return None
        count = f"{left_out:,}"
        if corpus.test_negatives is not None:
            whole = left_out + corpus.test_negatives
            count += f" of the {whole:,} ({100 * left_out / whole:.0f}%)"
        return f"{count} negatives of the test split were left out by subsampling, which raises F1."

    def caption(self) -> str:
        settings, corpus = self.results.settings, self.results.corpus.title
        if (whole := self.results.corpus.whole_sizes) not in ({}, self.results.corpus.sizes):
            sizes = self.results.corpus.sizes.items()
            parts = [f"{size:,} of {whole[split]:,} {split}" for split, size in sizes if size]
            corpus += f" (a sample: {', '.join(parts)} examples)"
        if not self.tasks:
            return f"Scores in percent on the test split of {corpus}."
        width = f", at width {settings.width} ({settings.reduction})" if settings.width else ""
        return f"Probe accuracy in percent on the test split of {corpus}{width}."

    def interval_note(self) -> str:
        if not self.results.settings.has_intervals:
            return "No intervals were computed."
        counts = {name: max(1, len(self.sources[name].seeds)) for name in self.models}
        units = "sentences or documents" if self.entities_given else "sentences"
        if max(counts.values(), default=1) > 1:
            each = ", ".join(f"{count} for {name}" for name, count in counts.items())
            is_even = len(set(counts.values())) == 1
            seeds = f"{max(counts.values())} seeds" if is_even else f"seeds ({each})"
            return (
                f"Figures are means over {seeds}. 95% intervals cover the choice of test {units} "
                f"and{'' if is_even else ', with several seeds,'} the training seed."
            )
        return f"95% intervals cover the choice of test {units}, not the training seed."

    def skipped_analyses(self) -> list[str]:
        lines = []
        for name in self.models:
            by_reason = defaultdict(list)
            for analysis, reason in self.results.sources[name].skipped.items():
                by_reason[reason].append(analysis)
            lines += [f"Skipped {', '.join(a)} for {name}: {why}." for why, a in by_reason.items()]
        for name, edit in self.results.edits.items():
            if sum(map(len, edit.left_out.values())) == self.results.corpus.sizes["test"]:
                lines.append(f"Skipped the {name} edit: {'; '.join(edit.left_out)}.")
        return lines

    def details(self) -> list[str]:
        """Return the notes on what the analyses left out."""
        lines = list(self.results.notes)
        for name in self.models:
            notes = self.sources[name].typed_notes
            lines += [f"{name}: {note.text}." for note in notes if note.kind == "detail"]
            lines += [f"{name}: {sampled}." for sampled in [self._sampled(name)] if sampled]
        return lines

    def awaited(self, name: str) -> str | None:
        """Say which parts of the audit still wait for the user's file of answers."""
        notes = [note for note in self.sources[name].typed_notes if note.kind == "awaited"]
        if not notes:
            return None
        tasks = ["the score" if note.task == RELATION else note.task for note in notes]
        return (
            "These parts of the audit wait for your answers to questions.jsonl: "
            f"{', '.join(map(str, tasks))}."
        )

    def _sampled(self, name: str) -> str | None:
        sizes = [sample.used for sample in self.sources[name].samples.values()]
        if not sizes:
            return None
        count = f"{min(sizes):,}" + f" to {max(sizes):,}" * (min(sizes) < max(sizes))
        return f"each edit that ran got {count} test examples; --budget all takes every one"

    def layer_curves(self) -> dict[str, dict[str, list[Row]]]:
        """Return the accuracy rows by task and source, for sources probed at several layers."""
        curves: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in self.results.rows:
            has_layers = len(self.results.sources[row.source].layers) > 1
            if row.metric == metrics.ACCURACY.name and row.layer is not None and has_layers:
                curves[row.task][row.source].append(row)
        return curves

    def measures(self) -> list[Measure]:
        """Return a table for each metric not shown elsewhere, and one for each family's parts."""
        elsewhere = {metric.name for metric in _SHOWN_ELSEWHERE}
        found: dict[tuple[str, bool], Measure] = {}
        for row in self.rows:
            metric = self.results.metrics[row.metric]
            if (metric.family or metric.name) in elsewhere or row.source not in self.sources:
                continue
            line, column = self.title(row.source), row.task
            if metric.part is not None:
                column = metric.part
                if row.task != RELATION:
                    line = f"{line}: {row.task}"
            elif row.task in self.tasks:
                column = self.heading(row.task)
            if row.versus:
                line = f"{line}, against {row.versus}"
            key = (metric.family or metric.name, metric.part is None)
            measure = found.setdefault(key, Measure(metric, [], {}))
            if column not in measure.columns:
                measure.columns.append(column)
            measure.lines.setdefault(line, {})[column] = row
        return list(found.values())

    def difference(self, one: str, other: str, task: str) -> Row | None:
        """Return one model's score minus the other's, paired."""
        return self._differences.get((one, other, task))

    def differences(self) -> dict[str, dict[str, Row]]:
        """Return each source's paired difference from the first model, by task."""
        found: dict[str, dict[str, Row]] = defaultdict(dict)
        for (one, other, task), row in self._differences.items():
            if other == self.models[0]:
                found[one][task] = row
        return found

    @cached_property
    def _differences(self) -> dict[tuple[str, str, str], Row]:
        """Return the paired differences of the scores, each in both directions."""
        found = {}
        for row in self.rows:
            if row.metric == metrics.difference_of(row.task).name and row.versus is not None:
                found[row.source, row.versus, row.task] = row
                found[row.versus, row.source, row.task] = row.with_estimate(row.estimate.negated())
        return found

    def changes(self, source: str) -> list[Change]:
        """Return how the source's other figures differ from those of the first model."""
        return self._changes[source]

    @property
    def has_changes(self) -> bool:
        return any(self._changes.values())

    @cached_property
    def _changes(self) -> dict[str, list[Change]]:
        return {name: changes(self.results, name) for name in self.models}

    def shade(self, source: str, task: str) -> str:
        """Return a cell's colour: blue for a gain over the baseline, and orange for a loss."""
        gain = self.row(source, task, metrics.BASELINE_GAIN)
        if gain is None:
            return "#f4f5f7"
        strength = min(abs(gain.value) / FULL_SHADE, 1)
        full = (110, 165, 228) if gain.value > 0 else (238, 150, 84)  # light enough for black text
        return "#" + "".join(f"{round(255 + strength * (part - 255)):02x}" for part in full)
