"""The results in a few plain sentences."""

from collections.abc import Iterator, Sequence

from probing.report.view import View
from probing.results import RELATION, Row, metrics
from probing.results.answers import OPPOSITE, SMALL, UNDECIDED, UNTESTABLE, YES
from probing.results.metrics import Metric
from probing.results.records import ResultSet

# The share of test, in percent, from which sentences that train holds too deserve a warning.
_WORRYING_OVERLAP = 1.0
_PROPERTIES_NAMED = 3
_ENOUGH_SEEDS = 5
SHORTCUTS = {"Names": "the names", "Types": "the types", "Between": "the words between"}


def findings(view: View) -> dict[str, list[str]]:
    """model -> sentences"""
    parts = (_score, _reliance, _names_or_context, _expectations, _probes, _use, _shortcuts)
    return {name: [each for part in parts for each in part(view, name)] for name in view.models}


def overlap_warning(results: ResultSet) -> str | None:
    shared, size = results.corpus.test_in_train, results.corpus.sizes["test"]
    if 100 * shared / size < _WORRYING_OVERLAP:
        return None
    return (
        f"Train holds the sentences of {shared:,} of the {size:,} test examples "
        f"({100 * shared / size:.0f}%), so any score here may be memory, the probes' too."
    )


def listed(names: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if len(names) > 1 else names[0]


def judged(view: View, name: str, metric: Metric, answer: str) -> list[Row]:
    """The largest first."""
    rows = [row for row in view.rows_of(name, metric) if view.answer_on(row) == answer]
    return sorted(rows, key=lambda row: -abs(row.value))


def with_range(row: Row, form: str = ".1f") -> str:
    if row.low is None or row.high is None:
        return format(row.value, form)
    return f"{row.value:{form}} ({row.low:{form}} to {row.high:{form}})"


def lead(view: View, name: str) -> Iterator[str]:
    """Its F1 against the first model's, paired."""
    if row := view.differences().get(name, {}).get(RELATION):
        text = f"Against {view.models[0]}, that is {with_range(row, '+z.1f')}"
        if row.low is not None and row.high is not None and row.low * row.high <= 0:
            text += ", which may be chance"
            if 1 < len(view.sources[name].seeds) < _ENOUGH_SEEDS:
                text += "; more seeds would narrow that"
        yield f"{text}."


def _score(view: View, name: str) -> Iterator[str]:
    if row := view.row(name, RELATION):
        yield f"It scores an F1 of {with_range(row)}."
        yield from lead(view, name)
    for row in view.rows_of(name, metrics.PROBE_F1):
        yield f"A linear probe on its vectors finds the relation with an F1 of {row.value:.1f}."


def _reliance(view: View, name: str) -> Iterator[str]:
    def things(answer: str, with_drops: bool = False) -> list[str]:
        return [
            view.results.edits[row.task].relies_on + (f" ({row.value:.1f})" if with_drops else "")
            for row in judged(view, name, metrics.EDIT_DROP, answer)
            if not view.tests_a_weakness(row)
        ]

    if relied := things(YES, with_drops=True):
        yield f"By the F1 that edits cost, it relies on {listed(relied)}."
    names, invented = (
        view.row(name, "Names", metrics.EDIT_DROP),
        view.row(name, "NewNames", metrics.CHANGED),
    )
    if names and invented and view.answer_on(names) == YES and invented.value == 0:
        yield "Invented names change no answer, so of the names it uses only their length or tags."
    small = {row.task for row in judged(view, name, metrics.EDIT_DROP, SMALL)}
    if ignored := [
        edit.relies_on
        for task, edit in view.results.edits.items()
        if task in small and not edit.tests_a_weakness
    ]:
        yield f"It does not rely on {listed(ignored, 'or')}."
    if helped := [row.task for row in judged(view, name, metrics.EDIT_DROP, OPPOSITE)]:
        yield f"It does better after the edit than on its control for {listed(helped)}."
    if unclear := things(UNDECIDED):
        yield f"It is undecided whether it relies on {listed(unclear, 'or')}."


def _names_or_context(view: View, name: str) -> Iterator[str]:
    for names in view.rows_of(name, metrics.FOLLOWS_NAMES):
        if context := view.row(name, names.task, metrics.FOLLOWS_CONTEXT):
            yield (
                f"Where the names and the context disagree, it follows the names in "
                f"{names.value:.0f}% of sentences, and the context in {context.value:.0f}%."
            )


def _expectations(view: View, name: str) -> Iterator[str]:
    for row in filter(view.tests_a_weakness, view.rows_of(name, metrics.EDIT_DROP)):
        if view.answer_on(row) == YES:
            yield f"It loses {row.value:.1f} points of F1 {view.after_edit(row.task)}."
        elif view.answer_on(row) == SMALL:
            yield f"It keeps its F1 {view.after_edit(row.task)}."
        elif view.answer_on(row) == UNDECIDED:
            yield f"It is undecided whether it loses F1 {view.after_edit(row.task)}."
    for row in view.rows_of(name, metrics.AS_EXPECTED):
        caveat = view.results.edits[row.task].caveat
        sentence = f"Under {row.task}, {row.value:.0f}% of its right answers change as they should"
        yield f"{sentence} ({caveat})." if caveat else f"{sentence}."


def _probes(view: View, name: str) -> Iterator[str]:
    asked = view.rows_of(name, metrics.BASELINE_GAIN)
    if not any(map(view.answer_on, asked)):
        return
    read = len(judged(view, name, metrics.BASELINE_GAIN, YES))
    sentence = f"A probe reads {read} of {len(asked)} properties better than the baselines do."
    if view.has(metrics.GAIN, name):
        sentence += f" Training raised {len(judged(view, name, metrics.GAIN, YES))} of the scores"
        lowered = [row.task for row in judged(view, name, metrics.GAIN, OPPOSITE)]
        sentence += f", and lowered {listed(lowered)}." if lowered else "."
    yield sentence


def _use(view: View, name: str) -> Iterator[str]:
    used = []
    found = judged(view, name, metrics.SWAP_DROP, YES)
    for row in found[:_PROPERTIES_NAMED]:
        ties = view.rows_of(name, metrics.PROPERTY_CORRELATION)
        others = [str(tie.versus) for tie in ties if tie.task == row.task]
        if len(others) > _PROPERTIES_NAMED:
            others = [f"{len(others)} others"]
        company = f"; it travels with {listed(others)}" if others else ""
        used.append(f"{row.task} ({row.value:.1f}{company})")
    if len(found) > _PROPERTIES_NAMED:
        used.append(f"{len(found) - _PROPERTIES_NAMED} more")
    unused = judged(view, name, metrics.SWAP_DROP, SMALL)
    unclear = [row.task for row in judged(view, name, metrics.SWAP_DROP, UNDECIDED)]
    fixed = [task for task in view.tasks if view.answer(name, task, metrics.USED) == UNTESTABLE]
    sentences = []
    if used:
        sentences.append(f"By the probability that a swap costs, it uses {listed(used)}.")
    elif view.has(metrics.SWAP_DROP, name):
        sentences.append("No swap shows that it uses a probed property.")
    if unused:
        count = "one property" if len(unused) == 1 else f"{len(unused)} properties"
        sentences.append(f"The swap's cost is negligible for {count}.")
    if unclear:
        sentences.append(f"Use is undecided for {listed(unclear)}.")
    if fixed:
        sentences.append(f"It cannot be tested for {listed(fixed)}.")
    if sentences:
        yield " ".join(sentences)


def _shortcuts(view: View, name: str) -> Iterator[str]:
    rows = view.rows_of(name, metrics.SHORTCUT_F1)
    if parts := [f"{row.value:.1f} from {SHORTCUTS.get(row.task, row.task)} alone" for row in rows]:
        yield f"A linear model gets {listed(parts)}."
    sentences, pairs = (
        view.row(name, t, metrics.SEEN_SHARE) for t in (metrics.SENTENCES, metrics.PAIRS)
    )
    if sentences and pairs:
        rest = view.row(name, metrics.PAIRS, metrics.UNSEEN_F1)
        is_known = view.sources[name].trained_on is not None
        whose = "Its" if is_known else "What it was trained on is not known. This corpus's"
        yield (
            f"{whose} train split holds {sentences.value:.1f}% of the test sentences and "
            f"{pairs.value:.1f}% of the pairs of names"
            + (f"; on the other pairs it scores {rest.value:.1f}." if rest else ".")
        )
