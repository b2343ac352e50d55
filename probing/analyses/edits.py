"""What does the model rely on? Change the sentence, and ask it again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

import numpy as np

from probing.analyses.context import Context
from probing.analyses.edit_scores import Outcome, score_edit
from probing.analyses.registry import register_analysis
from probing.analyses.subject import Finding, Subject, sentence_of
from probing.results import metrics, tables
from probing.results.records import EditRecord, Flip
from relex.corpus import Example
from relex.corpus.example import ANNOTATIONS
from relex.corpus.formats.text import tagged
from relex.edits import EDITS
from relex.edits.built_in import TYPES
from relex.edits.drawing import Edited, Trial, apply_edit
from relex.edits.registry import INVERSE
from relex.edits.reparsing import PARSED, Reparser, lost
from relex.progress import progress

_FLIPS_SHOWN = 3
_EXAMPLES_TO_TRY = 300
# Beyond the rounding that another batch may bring.
_NOTICEABLE = 1e-3


@register_analysis("edits", needs=["predict"], metrics=metrics.OF_EDITS)
def analyse(subject: Subject) -> Iterator[Finding]:
    context, test = subject.context, subject.corpus.splits["test"]
    reads, lines = _annotation_read(subject), []
    for name in progress(context.settings.edits, "editing"):
        edited = apply_edit(name, subject.corpus, "test", context.settings.seed)
        subject.edits[name] = _describe(name, edited, context)
        if name == TYPES and "types" not in reads and edited.trials:
            subject.notes.append(f"no {name} edit: it does not read types")
            continue
        if reads & set(PARSED):
            reparser = context.shared(_reparser)
            edited.trials = reparser.restored(edited.trials, test)
            edited.shams = reparser.restored(edited.shams, test)
        trials = [*edited.trials, *edited.shams]
        if lacking := sorted(reads & {n for t in trials for n in lost(test[t.row], t.example)}):
            subject.lacked_a_file = True
            subject.notes.append(
                f"no {name} edit: it reads {ANNOTATIONS[lacking[0]].description}, and the corpus "
                "has no spaCy pipeline here to parse the new sentences"
            )
        elif trials:
            answers = subject.predict([trial.example for trial in trials]).labels
            before = [subject.answers.labels[trial.row] for trial in trials]
            size = len(edited.trials)
            outcome = Outcome(edited.trials, before[:size], answers[:size], answers[size:])
            yield from score_edit(subject, name, outcome)
            subject.flips += _flips(name, outcome, context)
            for at, trial in enumerate(trials):
                variant = "edit" if at < size else "sham"
                lines.append((name, variant, *_cells(trial), before[at], answers[at]))
    subject.tables[tables.EDITS] = tables.make_table(tables.EDITS, lines)


def _reparser(context: Context) -> Reparser:
    return Reparser(context.corpus)


def _annotation_read(subject: Subject) -> set[str]:
    """As the model declares it. Otherwise whatever its answers change without."""
    if (declared := subject.model.model.reads) is not None:
        return set(declared)
    examples = subject.corpus.splits["test"][:_EXAMPLES_TO_TRY]
    plain = subject.predict(examples)

    def is_read(name: str) -> bool:
        nothing = dict.fromkeys(ANNOTATIONS[name].attributes)
        try:
            bare = subject.predict([replace(each, **nothing) for each in examples])  # type: ignore[arg-type]
        except Exception:  # it has just answered with the annotation, so that is what it lacks
            return True
        if plain.probabilities is None or bare.probabilities is None:
            return plain.labels != bare.labels
        return not np.allclose(plain.probabilities, bare.probabilities, atol=_NOTICEABLE)

    present = (name for name in ANNOTATIONS if any(each.has(name) for each in examples))
    return set(filter(is_read, present))


def _describe(name: str, edited: Edited, context: Context) -> EditRecord:
    edit = EDITS[name]
    return EditRecord(
        description=edit.description,
        relies_on=edit.relies_on,
        expects=edit.expects,
        has_sham=edit.has_sham,
        caveat=_unseen_in_train(edited, context) if edit.expects == INVERSE else None,
        left_out=dict(edited.left_out),
    )


def _unseen_in_train(edited: Edited, context: Context) -> str | None:
    """Why a model may never have learned what traded roles mean."""

    def orders(examples: Iterable[Example]) -> set[bool]:
        return {each.head.start < each.tail.start for each in examples}

    def roles(examples: Iterable[Example]) -> set[tuple[str, str | None]]:
        return {each for e in examples for each in (("head", e.head_type), ("tail", e.tail_type))}

    train, traded = context.whole.splits["train"], [trial.example for trial in edited.trials]
    if not train:
        is_new = orders(traded) - orders(context.whole.splits["test"])
        doubt = "the corpus has the arguments in one order only, so the other may be new to it"
        return doubt if is_new else None
    if orders(traded) - orders(train):
        return "train has the arguments in one order only, so the model never saw the other"
    if roles(traded) - roles(train):
        return "train never has some of these types in the traded roles"
    return None


def _cells(trial: Trial) -> tuple[object, ...]:
    each = trial.example
    donor = trial.donor.id if trial.donor else ""
    text = tagged(each.words, each.head, each.tail)
    types = (each.head_type or "", each.tail_type or "")
    return trial.draw, trial.row, each.id, donor, text, *types, each.label


def _flips(name: str, outcome: Outcome, context: Context) -> list[Flip]:
    """A few sentences that were answered rightly, and whose edit was not."""
    test, negative = context.corpus.splits["test"], context.corpus.info.negative_label
    broken = {
        trial.row: (trial, before, after)
        for trial, before, after in zip(outcome.trials, outcome.before, outcome.after, strict=True)
        if before == test[trial.row].label != negative and after != trial.example.label
    }
    rows = Random(f"{context.settings.seed}/{name}").sample(
        list(broken), min(len(broken), _FLIPS_SHOWN)
    )
    return [
        Flip(
            edit=name,
            original=sentence_of(test[row]),
            edited=sentence_of(broken[row][0].example),
            expected=str(broken[row][0].example.label),
            before=broken[row][1],
            after=broken[row][2],
        )
        for row in sorted(rows)
    ]
