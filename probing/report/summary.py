"""The first screen: how well each model does, what it relies on, where it breaks, and doubts."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from scipy import special

from probing.report.findings import SHORTCUTS, judged, lead, listed, overlap_warning, with_range
from probing.report.view import DEV, View
from probing.results import RELATION, Row, metrics
from probing.results.answers import SMALL, YES

_FEWEST_OF_A_RELATION = 5
_SMALL_TEST = 300
# A part of the input is a shortcut when it alone gives this share of the best model's F1.
_SHORTCUT_SHARE = 0.6
_NAMED = 3


class Said(NamedTuple):
    """A sentence, and the task or edit whose test sentences stand behind it."""

    text: str
    about: str | None = None
    relation: str | None = None


def summary(view: View, name: str) -> dict[str, list[Said]]:
    """heading -> sentences"""
    parts = {"How well": _how_well, "Relies on": _relies_on, "Breaks on": _breaks_on}
    found = {heading: list(part(view, name)) for heading, part in parts.items()}
    found["Keep in mind"] = [
        Said(f"{note.text[:1].upper()}{note.text[1:]}.")
        for note in view.results.sources[name].typed_notes
        if note.kind == "doubt"
    ]
    if awaited := view.awaited(name):
        found["Keep in mind"].append(Said(awaited))
    return {heading: sentences for heading, sentences in found.items() if sentences}


def _points(value: float) -> str:
    return f"{value:.0f} point{'s' * (round(value) != 1)}"


def _how_well(view: View, name: str) -> Iterator[Said]:
    if f1 := view.row(name, RELATION):
        dev, seeds = view.row(name, DEV), len(view.results.sources[name].seeds)
        more = f", the mean of {seeds} seeds" if seeds > 1 else ""
        more += f", and {dev.value:.1f} on dev" if dev else ""
        yield Said(f"Its F1 on test is {with_range(f1)}{more}.", RELATION)
        yield from map(Said, lead(view, name))
    for row in view.rows_of(name, metrics.PROBE_F1):
        yield Said(
            f"A probe of its vectors finds the relation with an F1 of {row.value:.1f}.", row.task
        )
    if not f1 and (read := judged(view, name, metrics.BASELINE_GAIN, YES)):
        best = listed([f"{row.task} (by {_points(row.value)})" for row in read[:_NAMED]])
        count = f"{len(read)} of {len(view.tasks)} properties"
        yield Said(f"Its vectors tell {count} better than the baselines, most of all {best}.")


def reliance(view: View, name: str) -> list[Row]:
    """The largest first."""
    return [
        row for row in judged(view, name, metrics.EDIT_DROP, YES) if not view.tests_a_weakness(row)
    ]


def _relies_on(view: View, name: str) -> Iterator[Said]:
    edits, relied = view.results.edits, reliance(view, name)
    if relied:
        first, *others = relied
        cost = f"changing that in the test sentences costs {_points(first.value)} of F1"
        text = f"Most of all {edits[first.task].relies_on}: {cost}"
        rest = [f"{edits[row.task].relies_on} ({row.value:.0f})" for row in others[:_NAMED]]
        yield Said(f"{text}{'; then ' + listed(rest) if rest else ''}.", first.task)
    elif view.has(metrics.EDIT_DROP, name):
        yield Said("No edit shows a clear reliance.")
    for names in view.rows_of(name, metrics.FOLLOWS_NAMES):
        if context := view.row(name, names.task, metrics.FOLLOWS_CONTEXT):
            yield Said(
                f"Where names and context disagree, it follows the names in {names.value:.0f}% of "
                f"sentences and the context in {context.value:.0f}%"
                + ("; in the rest, neither." if names.value + context.value < 99 else "."),
                names.task,
            )
    ignored = [
        r for r in judged(view, name, metrics.EDIT_DROP, SMALL) if not view.tests_a_weakness(r)
    ]
    if ignored:
        yield Said(
            f"It does not rely on {listed([edits[r.task].relies_on for r in ignored], 'or')}."
        )
    if not relied and (used := judged(view, name, metrics.SWAP_DROP, YES)):
        tasks = listed([f"{row.task} ({row.value:.1f} points)" for row in used[:_NAMED]])
        yield Said(f"Inside its vector, it uses {tasks}.")


def _breaks_on(view: View, name: str) -> Iterator[Said]:
    for row in judged(view, name, metrics.EDIT_DROP, YES):
        if view.tests_a_weakness(row):
            yield Said(f"It loses {_points(row.value)} {view.after_edit(row.task)}.", row.task)
    for row in view.rows_of(name, metrics.AS_EXPECTED):
        caveat = view.results.edits[row.task].caveat
        text = f"{row.value:.0f}% of its right answers change as they should"
        text += f" {view.after_edit(row.task)}"
        if row.value < 99.5:
            yield Said(f"{text}{f' ({caveat})' if caveat else ''}.", row.task)
    yield from _weakest_relation(view, name)


def _weakest_relation(view: View, name: str) -> Iterator[Said]:
    sentences = view.results.sentences
    answers = sentences.answers.get(name, {}).get(RELATION)
    if not answers:
        return
    pairs = Counter(zip((case.relation for case in sentences.cases), answers, strict=True))
    sizes = Counter(case.relation for case in sentences.cases)
    # By the most that its recall could be, so that a rare relation needs more misses.
    bounds = {
        relation: special.betaincinv(hits + 1, size - hits, 0.975)
        for relation, size in sorted(sizes.items())
        if (hits := pairs[relation, relation]) < size >= _FEWEST_OF_A_RELATION
        and relation != view.results.corpus.negative_label
    }
    if bounds and len(sizes) > 2:
        weakest, seeds = min(bounds, key=bounds.__getitem__), view.sources[name].seeds
        sampled = "sampled " if len(answers) < view.results.corpus.sizes["test"] else ""
        found = f"{pairs[weakest, weakest]} of its {sizes[weakest]} {sampled}examples"
        whose = f"Under seed {seeds[0]} alone, its" if len(seeds) > 1 else "Its"
        yield Said(f"{whose} weakest relation is {weakest}: it finds {found}.", RELATION, weakest)


def worries(view: View) -> list[str]:
    """What in the corpus could make these figures mislead."""
    results, corpus = view.results, view.results.corpus
    found = []
    if corpus.generated:
        found.append("It is generated by a grammar, so its figures say nothing about real text.")
    if corpus.whole_sizes not in ({}, corpus.sizes):
        found.append(
            f"These figures are from a sample of whole sentences, drawn with seed "
            f"{results.settings.seed}: {corpus.sizes['test']:,} of the "
            f"{corpus.whole_sizes['test']:,} test examples."
        )
    if warning := overlap_warning(results):
        found.append(warning)
    if corpus.sizes["test"] < _SMALL_TEST:
        found.append(
            f"With {corpus.sizes['test']} test examples, only large effects can be decided."
        )
    best = max((row.value for n in view.models if (row := view.row(n, RELATION))), default=0)
    alone = {row.task: row.value for row in view.rows if row.metric == metrics.SHORTCUT_F1.name}
    for part in ("Names", "Types"):  # the words between are what a model ought to read
        if best and alone.get(part, 0) >= _SHORTCUT_SHARE * best:
            found.append(
                f"A linear model of {SHORTCUTS[part]} alone gets an F1 of {alone[part]:.1f}, where "
                f"the best model here gets {best:.1f}."
            )
    return [*found, *corpus.origin.get("warnings", [])]
