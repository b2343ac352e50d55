"""Says what the edits show: weaknesses, where the right answer is known, or else reliance."""

from collections.abc import Iterator

from probing.report.narrator import advice
from probing.report.narrator.wording import Statement, listed, points, sentence
from probing.report.view import View
from probing.results import RELATION, Row, metrics
from probing.results.verdicts import OPPOSITE, SMALL, UNDECIDED, YES
from relex.progress import counted

# In points of F1. Below it, a small drop says nothing.
_NOTHING_TO_LOSE = 10


def _drops(view: View, name: str, answer: str, *, of_weaknesses: bool) -> list[Row]:
    rows = view.judged(name, metrics.EDIT_DROP, answer)
    return [row for row in rows if view.results.edits[row.task].tests_a_weakness == of_weaknesses]


def _after(view: View, edit: str) -> str:
    description = view.results.edits[edit].description.rstrip(".")
    if description == edit:
        return f"Under {edit}"
    return f"Under {edit} ({description[:1].lower()}{description[1:]})"


def _weakness(view: View, name: str, row: Row, text: str, brief: str) -> Statement:
    address = view.link(name, row.task, outcome="broken")
    return Statement(text, address, brief=brief, advice=advice.for_weakness(view, name, row.task))


def _as_expected(view: View, share: Row) -> str:
    is_inverse = view.results.edits[share.task].expects == "inverse"
    should = "change as they should" if is_inverse else "become no relation, although they should"
    failed = f"{100 - share.value:.0f}% of its right answers"
    return f"{_after(view, share.task)}, {failed} do not {should}."


def _failures(view: View, name: str, share: Row, excess: Row) -> str:
    source = view.sources[name]
    gap = f"That is {points(excess.value)} more than its answers on real sentences suggest."
    parts = [_as_expected(view, share), gap]
    # A model that was trained on such sentences has no excuse, whatever its train split lacks.
    if not (source.remedies and source.remedies.augment.get(share.task)):
        caveats = (note for note in source.typed_notes if note.kind == "caveat")
        parts += [sentence(note.text) for note in caveats if note.task == share.task]
    return " ".join(parts)


def weaknesses(view: View, name: str) -> Iterator[Statement]:
    for row in _drops(view, name, YES, of_weaknesses=True):
        text = f"{_after(view, row.task)}, it loses {points(row.value)} of F1."
        yield _weakness(view, name, row, text, text)
    sound = [row.task for row in _drops(view, name, SMALL, of_weaknesses=True)]
    if (f1 := view.row(name, RELATION)) and f1.value < _NOTHING_TO_LOSE:
        sound = []
    unclear = [row.task for row in _drops(view, name, UNDECIDED, of_weaknesses=True)]
    for share in view.rows_of(name, metrics.AS_EXPECTED):
        excess = view.row(name, share.task, metrics.EXCESS_FAILURES)
        answer = excess and view.answer_on(excess)
        if excess and answer == YES:
            text = _failures(view, name, share, excess)
            yield _weakness(view, name, share, text, _as_expected(view, share))
        elif share.value == 100 or answer in (SMALL, OPPOSITE):
            sound.append(share.task)
        else:
            text = _as_expected(view, share)
            if excess:
                text += " That is not shown to be worse than its answers on real sentences."
            yield Statement(text, view.link(name, share.task, outcome="broken"))
    if sound:
        yield Statement(f"It shows no weakness under {listed(sound, 'or')}.")
    if unclear:
        yield Statement(f"It is undecided whether it loses F1 under {listed(unclear, 'or')}.")


def reliance(view: View, name: str) -> Iterator[Statement]:
    """Say in one statement what the model relies on, among the edits that were run."""
    edits, relied = view.results.edits, _drops(view, name, YES, of_weaknesses=False)
    if relied:
        things = listed([f"{edits[row.task].relies_on} ({row.value:.0f})" for row in relied])
        terms = "".join(f" {note}" for row in relied if (note := edits[row.task].footnote))
        text = (
            f"It relies on {things}. Each number is the F1 that it loses when that part is "
            f"changed. A smaller number does not mean a better model.{terms}"
        )
        yield Statement(text, view.link(name, relied[0].task, outcome="broken"))
    elif run := [
        r.task for r in view.rows_of(name, metrics.EDIT_DROP) if not edits[r.task].tests_a_weakness
    ]:
        yield Statement(f"No clear reliance shows under {listed(run, 'or')}.")


def details(view: View, name: str) -> Iterator[Statement]:
    def things(answer: str) -> list[str]:
        tasks = {row.task for row in _drops(view, name, answer, of_weaknesses=False)}
        return [edit.relies_on for task, edit in view.results.edits.items() if task in tasks]

    if ignored := things(SMALL):
        yield Statement(f"It does not rely on {listed(ignored, 'or')}.")
    if unclear := things(UNDECIDED):
        yield Statement(f"It is undecided whether it relies on {listed(unclear, 'or')}.")
    if helped := [row.task for row in view.judged(name, metrics.EDIT_DROP, OPPOSITE)]:
        yield Statement(f"It does better after the edit than on its control for {listed(helped)}.")
    is_masked = view.sources[name].masking and not view.sources[name].probed_unmasked
    for row in view.rows_of(name, metrics.FOLLOWS_NAMES) if is_masked else ():
        text = f"The names are masked, so {row.task} changes only their length or their tags."
        yield Statement(text)
    for names in view.rows_of(name, metrics.FOLLOWS_NAMES):
        if context := view.row(name, names.task, metrics.FOLLOWS_CONTEXT):
            chance = view.row(name, names.task, metrics.FOLLOWS_NAMES_BY_CHANCE)
            share = (
                f"chance alone gives {chance.value:.0f}%" if chance else "some of them by chance"
            )
            yield Statement(
                f"Names and context disagree in {counted(names.n or 0, 'example')}. There its "
                f"answer sides with the context in {context.value:.0f}%, and with the names in "
                f"{names.value:.0f}% ({share}).",
                view.link(name, names.task, outcome="wrong"),
            )
