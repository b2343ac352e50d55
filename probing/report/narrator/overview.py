"""Says how well a model does, what its corpus gives away, and what its vectors hold."""

import re
from collections.abc import Iterator
from statistics import harmonic_mean

from probing.report.narrator.wording import Statement, listed, with_range
from probing.report.view import DEV, View
from probing.results import RELATION, metrics
from probing.results.verdicts import OPPOSITE, SMALL, UNDECIDED, UNTESTABLE, YES
from relex.progress import counted

_ENOUGH_SEEDS = 5
SHORTCUTS = {"Names": "the names", "Types": "the types", "Between": "the words between"}
_SMALL_TEST = 300
# The share of test, in percent, from which sentences that train holds too deserve a warning.
_WORRYING_OVERLAP = 1.0
# A part of the input is a shortcut when it alone gives this share of the best model's F1.
_SHORTCUT_SHARE = 0.6
_PROPERTIES_NAMED = 3


def how_well(view: View, name: str) -> Iterator[Statement]:
    if f1 := view.row(name, RELATION):
        score = view.results.corpus.score_name
        whose = "With the entities given, its" if view.entities_given else "Its"
        text = f"{whose} {score} on test is {with_range(f1)}"
        precision, recall = (
            view.row(name, RELATION, m) for m in (metrics.PRECISION, metrics.RECALL)
        )
        if precision and recall and score == "F1":
            text += f", with precision {precision.value:.1f} and recall {recall.value:.1f}"
        if (seeds := len(view.sources[name].seeds)) > 1:
            text += f". These are means of {seeds} seeds"
        if (dev := view.row(name, DEV)) and not view.sources[name].finds_entities:
            text += f". On dev it is {dev.value:.1f}"
            text += ", the best of these models" * (name == view.best_on_dev)
        yield Statement(f"{text}.", view.link(name, RELATION))
        if precision and recall:
            yield from _with_crossing_relations(view, precision.value, recall.value)
        yield from lead(view, name, RELATION)
    yield from probed_relation(view, name)


def probed_relation(view: View, name: str) -> Iterator[Statement]:
    for row in view.rows_of(name, metrics.PROBE_F1):
        text = f"A linear probe on its vectors finds the relation with an F1 of {row.value:.1f}."
        yield Statement(text, view.link(name, row.task))


def shortcuts(view: View, name: str) -> Iterator[Statement]:
    rows = view.rows_of(name, metrics.SHORTCUT_F1)
    if parts := [f"{row.value:.1f} from {SHORTCUTS.get(row.task, row.task)} alone" for row in rows]:
        yield Statement(f"A linear model gets {listed(parts)}.")
    sentences, pairs = (
        view.row(name, t, metrics.SEEN_SHARE) for t in (metrics.SENTENCES, metrics.PAIRS)
    )
    if sentences and pairs:
        rest = view.row(name, metrics.PAIRS, metrics.UNSEEN_F1)
        is_known = view.sources[name].trained_on is not None
        whose = "Its" if is_known else "What it was trained on is not known. This corpus's"
        yield Statement(
            f"{whose} train split holds {sentences.value:.1f}% of the test examples' sentences and "
            f"{pairs.value:.1f}% of the pairs of names"
            + (f"; on the other pairs it scores {rest.value:.1f}." if rest else ".")
        )


def doubts_on_the_score(view: View) -> list[str]:
    """Return what changes the meaning of every score on this corpus."""
    doubts = list(_of_its_examples(view))
    crossing = view.results.corpus.test_crossing_relations
    if crossing and not all(view.row(name, metrics.DOCUMENTS) for name in view.models):
        relations = counted(crossing, "gold relation")
        doubts.append(f"With the entities given, F1 leaves out {relations} across sentences.")
    return doubts


def corpus_checks(view: View) -> list[str]:
    """Return the other notes on the corpus. `relex inspect` has their examples' ids."""
    size = view.results.corpus.sizes["test"]
    stored = view.results.corpus.origin.get("warnings", [])
    return [
        *[f"With {size} test examples, only large effects can be decided."] * (size < _SMALL_TEST),
        *_of_shortcuts(view),
        *(re.sub(r", as in \w+ id .*", ".", each) for each in stored),
    ]


def about_vectors(view: View, name: str) -> Iterator[Statement]:
    yield from probes(view, name)
    if sentences := list(_use(view, name)):
        yield Statement(" ".join(sentences))


def _with_crossing_relations(view: View, precision: float, recall: float) -> Iterator[Statement]:
    corpus = view.results.corpus
    if not (crossing := corpus.test_crossing_relations):
        return
    text = f"It was not asked about {counted(crossing, 'gold relation')} across sentences."
    if corpus.scoring.is_micro and (within := corpus.test_relations):
        recall *= within / (within + crossing)
        f1 = harmonic_mean([precision, recall])
        text += f" With those as misses, its recall is {recall:.1f} and its F1 is {f1:.1f}."
    yield Statement(text)


def lead(view: View, name: str, task: str) -> Iterator[Statement]:
    """Compare the model's score with the first model's, by their paired difference."""
    if row := view.differences().get(name, {}).get(task):
        text = f"Against {view.models[0]}, that is {with_range(row, '+z.1f')}"
        if row.low is not None and row.high is not None and row.low * row.high <= 0:
            text += ", which may be chance"
            if 1 < len(view.sources[name].seeds) < _ENOUGH_SEEDS:
                text += "; more seeds would narrow that"
        address = view.link(name, task, versus=view.models[0]) if task == RELATION else None
        yield Statement(f"{text}.", address)


def _of_its_examples(view: View) -> Iterator[str]:
    corpus, size = view.results.corpus, view.results.corpus.sizes["test"]
    if corpus.generated:
        yield "It is generated by a grammar, so its figures say nothing about real text."
    if corpus.whole_sizes.get("test", size) != size:
        yield (
            f"These figures are from a sample, drawn with seed {view.results.settings.seed}: "
            f"{size:,} of the {corpus.whole_sizes['test']:,} test examples."
        )
    if subsampling := view.subsampling():
        yield subsampling
    if corpus.test_labels == 1:
        yield "All its test examples have one label, so a model that always gives it scores 100."
    if 100 * corpus.test_in_train / size >= _WORRYING_OVERLAP:
        yield (
            f"Train holds the sentences of {corpus.test_in_train:,} of the {size:,} test examples "
            f"({100 * corpus.test_in_train / size:.0f}%), so part of any score may be memory."
        )


def _of_shortcuts(view: View) -> Iterator[str]:
    best = max((row.value for n in view.models if (row := view.row(n, RELATION))), default=0)
    alone = {row.task: row.value for row in view.rows if row.metric == metrics.SHORTCUT_F1.name}
    for part in ("Names", "Types"):  # the words between are what a model ought to read
        if best and alone.get(part, 0) >= _SHORTCUT_SHARE * best:
            yield (
                f"A linear model of {SHORTCUTS[part]} alone gets an F1 of {alone[part]:.1f}, where "
                f"the best model here gets {best:.1f}."
            )


def probes(view: View, name: str) -> Iterator[Statement]:
    asked = view.rows_of(name, metrics.BASELINE_GAIN)
    if not any(map(view.answer_on, asked)):
        return
    read = len(view.judged(name, metrics.BASELINE_GAIN, YES))
    text = f"A probe reads {read} of {len(asked)} properties better than the baselines do."
    if view.has(metrics.GAIN, name):
        text += f" Training raised {len(view.judged(name, metrics.GAIN, YES))} of the scores"
        lowered = [row.task for row in view.judged(name, metrics.GAIN, OPPOSITE)]
        text += f", and lowered {listed(lowered)}." if lowered else "."
    yield Statement(text)


def _use(view: View, name: str) -> Iterator[str]:
    found, used = view.judged(name, metrics.SWAP_DROP, YES), []
    for row in found[:_PROPERTIES_NAMED]:
        ties = view.rows_of(name, metrics.PROPERTY_CORRELATION)
        others = [str(tie.versus) for tie in ties if tie.task == row.task]
        if len(others) > _PROPERTIES_NAMED:
            others = [f"{len(others)} others"]
        company = f"; correlated with {listed(others)}" if others else ""
        used.append(f"{row.task} ({row.value:.1f}{company})")
    if len(found) > _PROPERTIES_NAMED:
        used.append(f"{len(found) - _PROPERTIES_NAMED} more")
    if used:
        yield (
            f"It uses {listed(used)}. Each number is the probability, in points, that the right "
            "label loses when that property is swapped."
        )
    elif view.has(metrics.SWAP_DROP, name):
        yield "No swap shows that it uses a probed property."
    if unused := view.judged(name, metrics.SWAP_DROP, SMALL):
        count = "one property" if len(unused) == 1 else f"{len(unused)} properties"
        yield f"The swap's cost is negligible for {count}."
    if unclear := [row.task for row in view.judged(name, metrics.SWAP_DROP, UNDECIDED)]:
        yield f"Use is undecided for {listed(unclear)}."
    if fixed := [t for t in view.tasks if view.answer(name, t, metrics.USED) == UNTESTABLE]:
        yield f"It cannot be tested for {listed(fixed)}."
