"""Says what goes wrong on real sentences, the costliest errors first."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from probing.report.narrator.wording import Statement, listed, points
from probing.report.view import Group, View
from probing.results import RELATION, Row, metrics
from probing.results.records import FEWEST_MISLED, TriggerRecord
from probing.results.verdicts import YES
from relex.progress import counted

_TRIGGERS_NAMED = 3
_BY_CHANCE = 0.025
# In points.
_WORTH_SAYING, _BADLY_CALIBRATED = 0.1, 5
REGIONS = {"between": "between the arguments", "outside": "outside the arguments"}
# name -> its hard side, and its easy one
SLICES = {
    "misleading_names": ("the names alone point to another relation", "they point to the label"),
    "unseen_names": ("this corpus's train split has neither name", "it has both"),
    "other_pairs": ("another pair of the sentence has a relation", "no other pair has one"),
    "reversed": ("the relation's first argument comes second", "it comes first"),
    "far_apart": ("the arguments are far apart", "they are close"),
}
KINDS = {
    metrics.MISSED: "it finds no relation where there is one",
    metrics.INVENTED: "it finds a relation where there is none",
    metrics.CONFUSED: "it takes one relation for another",
    metrics.REVERSED: "it gives the right relation in the wrong direction",
}


def findings(view: View, name: str) -> Iterator[Statement]:
    found = (each for family in (_kinds, _triggers, _slices) for each in family(view, name))
    yield from sorted(found, key=lambda each: -each.cost)
    yield from _other_findings(view, name)


def costliest(view: View, name: str) -> list[Statement]:
    """Return the worst confusion, trigger and slice, the costliest first."""
    families = (list(family(view, name)) for family in (_confusion, _triggers, _slices))
    worst = (max(family, key=lambda each: each.cost) for family in families if family)
    return sorted((each for each in worst if each.cost >= _WORTH_SAYING), key=lambda e: -e.cost)


def _of_one_seed(view: View, name: str) -> str:
    seeds = view.sources[name].seeds
    return f", under seed {seeds[0]}" if len(seeds) > 1 else ""


def kind_link(view: View, name: str, kind: str) -> str | None:
    pairs = {(c.gold, c.predicted) for c in view.sources[name].confusions if c.kind == kind}
    places = [at for at, pair in enumerate(view.answered(name)) if pair in pairs]
    if not places:
        return None
    return view.link(name, RELATION, group=view.group(Group(KINDS[kind], places, name)))


def label_link(view: View, name: str, label: str) -> str | None:
    """Link to the examples that have this label, among others perhaps."""
    if not view.results.corpus.test_with_several_labels:
        return view.link(name, RELATION, relation=label)
    cases = enumerate(view.results.sentences.cases)
    places = [at for at, case in cases if label in (case.relation, *case.further_relations)]
    return view.link(name, RELATION, group=view.group(Group(f"{label} is a gold label", places)))


def _kinds(view: View, name: str) -> Iterator[Statement]:
    for kind, meaning in KINDS.items():
        if row := view.row(name, RELATION, metrics.F1_LOST.at(kind)):
            text = f"It loses {points(row.value)} of F1 where {meaning}."
            confusions = [each for each in view.sources[name].confusions if each.kind == kind]
            if worst := max(confusions, key=lambda each: each.count, default=None):
                opening = "Most often" if worst.count > 1 else "For example,"
                text += f" {opening} it answers {worst.predicted} for {worst.gold}"
                text += f"{_of_one_seed(view, name)}."
            count = sum(each.count for each in confusions)
            yield Statement(text, kind_link(view, name, kind), row.value, examples=count)


def _confusion(view: View, name: str) -> Iterator[Statement]:
    errors = [each for each in view.sources[name].confusions if each.kind]
    if worst := max(errors, key=lambda each: each.cost, default=None):
        text = (
            f"Its costliest error is to answer {worst.predicted} for {worst.gold}, for "
            f"{points(worst.cost)}{_of_one_seed(view, name)}."
        )
        address = view.link(name, RELATION, relation=worst.gold, predicted=worst.predicted)
        yield Statement(text, address, worst.cost, text, examples=worst.count)


def confirmed_triggers(view: View, name: str) -> list[TriggerRecord]:
    """Return the confirmed triggers, starting with the one whose replacement fixes most answers."""
    # Only a confirmed trigger has a cost.
    costs = view.rows_of_first_seed(name, metrics.TRIGGER_COST)
    found = [each for each in view.sources[name].triggers if each.task in costs]
    return sorted(found, key=lambda each: -each.became_right)


def trigger_link(view: View, name: str, trigger: TriggerRecord, **filters: str) -> str | None:
    """Link to the examples that have the word, but another label than the word's."""
    if not trigger.rows:
        return None
    place = REGIONS.get(trigger.region)
    where = f"'{trigger.word}' stands {place} although the label is not {trigger.label}"
    group = Group(where, view.places_of(trigger.rows), name, trigger.word)
    return view.link(name, RELATION, group=view.group(group), **filters)


def _triggers(view: View, name: str) -> Iterator[Statement]:
    """Describe the main triggers. The first statement carries the cost of all of them."""
    found = confirmed_triggers(view, name)
    together = view.rows_of_first_seed(name, metrics.TRIGGER_COST).get(RELATION)
    # The cost counts only the answers that were tried.
    at_least = "at least " * any(each.is_of_half or each.tried < each.misled for each in found)
    for at, each in enumerate(found[:_TRIGGERS_NAMED]):
        asked = "those answers" if each.tried == each.misled else f"{each.tried} such answers"
        text = (
            f"The word '{each.word}' {REGIONS.get(each.region)} leads it to answer {each.label}"
            f"{_of_one_seed(view, name)}. Of {each.counter_examples:,} examples with that word "
            f"and another label, it gives this answer to {each.misled:,}. Replacing the word "
            f"changes {each.changed} of {asked}, and replacing another word changes "
            f"{each.changed_in_control}."
        )
        if each.is_of_half:
            text += " These counts are from one half of test; the other half suggested the word."
        cost = together.value if together and not at else 0.0
        if cost:
            whose = "This word costs" if len(found) == 1 else f"Its {len(found)} triggers cost"
            text += f" {whose} {at_least}{points(cost)} of F1."
        brief = (
            f"Words such as '{each.word}' mislead it, for {at_least}{points(cost)}"
            f"{_of_one_seed(view, name)}."
        )
        address = trigger_link(view, name, each, predicted=each.label)
        yield Statement(text, address, cost, brief, examples=each.misled)


class SliceLine(NamedTuple):
    """One comparison of a slice's two sides."""

    figure: str
    examples: str
    hard: Row
    easy: Row
    gap: Row
    cost: Row
    # The link to the hard side's examples.
    address: str | None


def slice_lines(view: View, name: str) -> Iterator[SliceLine]:
    for measure, figure, examples in (
        (metrics.ON_POSITIVES, "recall", "with a relation"),
        (metrics.ON_NEGATIVES, "rate of false positives", "without a relation"),
    ):
        for gap in view.rows_of(name, measure.gap):
            hard = view.row(name, RELATION, measure.hard.at(gap.task))
            easy = view.row(name, RELATION, measure.easy.at(gap.task))
            cost = view.row(name, gap.task, measure.cost)
            if hard and easy and cost:
                address = _slice_link(view, name, gap.task, measure == metrics.ON_POSITIVES)
                yield SliceLine(figure, examples, hard, easy, gap, cost, address)


def _slice_link(view: View, name: str, hard_slice: str, has_relation: bool) -> str | None:
    """Link to a hard slice's answered examples: those with a relation, or those without."""
    pairs, negative = view.answered(name), view.results.corpus.negative_label
    known = {(each.gold, each.predicted) for each in view.sources[name].confusions}
    places = [
        at
        for at in view.places_of(view.results.hard_slices.get(hard_slice, ()) if pairs else ())
        if pairs[at] in known and has_relation == (pairs[at][0] != negative)
    ]
    if not places:
        return None
    side = "a relation" if has_relation else "no relation"
    group = Group(f"{SLICES[hard_slice][0]}, and the pair has {side}", places, name)
    return view.link(name, RELATION, group=view.group(group))


def _slices(view: View, name: str) -> Iterator[Statement]:
    for figure, examples, hard, easy, gap, cost, address in slice_lines(view, name):
        if view.answer_on(gap) != YES:
            continue
        where, otherwise = SLICES[gap.task]
        text = (
            f"Where {where} ({counted(hard.n or 0, 'example')} {examples}), its {figure} is "
            f"{hard.value:.1f}, against {easy.value:.1f} where {otherwise}."
        )
        if gap.metric == metrics.RECALL_GAP.name:
            text += f" For the same relations, the gap is {points(gap.value)}."
        yield Statement(
            f"{text} That costs it about {points(cost.value)} of F1 on all of test.",
            address,
            cost.value,
            f"It loses about {points(cost.value)} where {where}.",
            examples=hard.n,
        )


def _other_findings(view: View, name: str) -> Iterator[Statement]:
    yield from _weakest_relation(view, name)
    found = confirmed_triggers(view, name)
    if more := [f"'{each.word}' for {each.label}" for each in found[_TRIGGERS_NAMED:]]:
        yield Statement(f"Its other triggers are {listed(more)}.")
    if not found and view.has(metrics.TRIGGER_COST, name):
        tested = len(view.sources[name].triggers)
        has_train = view.results.corpus.sizes["train"]
        proposer = "train ties" if has_train else "its answers on half of test tie"
        outcome = (
            f"No word was shown to mislead it{_of_one_seed(view, name)}, among {tested} that could "
            "be tested."
            if tested
            else f"No word could be tested as a trigger of wrong answers{_of_one_seed(view, name)}."
        )
        yield Statement(
            f"{outcome} A word is tested only if {proposer} it to a label, and the model wrongly "
            f"gives that label to {FEWEST_MISLED} or more {'test' if has_train else 'other'} "
            "sentences with the word."
        )
    error = view.row(name, RELATION, metrics.CALIBRATION_ERROR)
    if error and (error.low or 0) > 0 and error.value >= _BADLY_CALIBRATED:
        text = f"Its confidence differs from its accuracy by {points(error.value)}"
        yield Statement(f"{text}, on average.")


def _weakest_relation(view: View, name: str) -> Iterator[Statement]:
    """Name a relation whose recall is clearly below that of the others, by Fisher's exact test."""
    from scipy.stats import hypergeom  # slow to import

    sizes, hits = Counter[str](), Counter[str]()
    for each in view.sources[name].confusions:
        if each.gold != view.results.corpus.negative_label:
            sizes[each.gold] += each.count
            hits[each.gold] += each.count * (each.gold == each.predicted)
    if not sizes:
        return
    chances = {
        relation: hypergeom.cdf(hits[relation], sizes.total(), hits.total(), size)
        for relation, size in sorted(sizes.items())
    }
    weakest = min(chances, key=chances.__getitem__)
    if chances[weakest] * len(chances) <= _BY_CHANCE:
        found = (
            f"it finds {hits[weakest]} of its {sizes[weakest]} examples{_of_one_seed(view, name)}"
        )
        address = view.link(name, RELATION, relation=weakest)
        text = f"Its recall is most clearly low for {weakest}: {found}."
        yield Statement(text, address, examples=sizes[weakest])
