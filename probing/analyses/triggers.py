"""Which words mislead the model on real sentences? Train proposes them, and test decides.

Where the model gives a word's label although another is right, the word is replaced by one that
hints at no relation. As the control, another word of the same region is replaced.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from typing import NamedTuple

import numpy as np
from scipy import special

from probing.audit.analysis import built_in_analysis
from probing.audit.failed_answers import Failures
from probing.audit.planning import Plan, Planner, Request, turn_of_triggers
from probing.audit.subject import Subject
from probing.results import RELATION, metrics
from probing.results.intervals import Estimate
from probing.results.outcome import Finding, Outcome
from probing.results.records import FEWEST_MISLED, Note, TriggerRecord
from probing.results.verdicts import YES, decide
from relex.corpus import Example
from relex.edits.applying import derived, generator_for
from relex.scoring import labels_in

NAME = "triggers"

BETWEEN, OUTSIDE = "between", "outside"
REGIONS = (BETWEEN, OUTSIDE)
MOST_CANDIDATES = 1000
_FEWEST_SENTENCES = 5
# A word must meet a label this many standard deviations more often than by chance.
_LEAST_EXCESS = 3.0
_COMMON_WORDS = 30

_MOST_TRIED = 60
# The search reserves its questions in steps of this size.
_STEP = 20


class Candidate(NamedTuple):
    word: str
    region: str
    label: str


def positions(example: Example, region: str) -> Sequence[int]:
    if region == BETWEEN:
        return example.between
    start, end = example.extent
    return [*range(start), *range(end, len(example.tokens))]


def words_in(example: Example, region: str) -> set[str]:
    words = example.words
    return {words[at].casefold() for at in positions(example, region)}


class Associations:
    """This counts how often each word of a region occurs with each label."""

    def __init__(self, labelled: Iterable[tuple[Example, str]]) -> None:
        self._sizes: Counter[str] = Counter()
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._sentences: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for example, label in labelled:
            self._sizes[label] += 1
            sentence = example.sentence_id
            for region in REGIONS:
                for word in words_in(example, region):
                    self._counts[word, region][label] += 1
                    if len(met := self._sentences[word, region, label]) < _FEWEST_SENTENCES:
                        met.add(sentence)

    def _share(self, label: str) -> float:
        return self._sizes[label] / self._sizes.total()

    def candidates(self) -> list[Candidate]:
        """Return the words that are strongly associated with a label, the strongest first."""
        excess = {}
        for triple, sentences in self._sentences.items():
            word, region, label = triple
            counts, share = self._counts[word, region], self._share(label)
            if len(sentences) == _FEWEST_SENTENCES and share < 1 and word.strip():
                expected = counts.total() * share
                excess[triple] = (counts[label] - expected) / math.sqrt(expected * (1 - share))
        strong = [triple for triple in sorted(excess) if excess[triple] >= _LEAST_EXCESS]
        return [Candidate(*t) for t in sorted(strong, key=lambda t: -excess[t])][:MOST_CANDIDATES]

    def neutral_words(self, region: str) -> list[str]:
        """Return the region's common words, starting with those that say least about the label."""
        counts = {w: each for (w, r), each in sorted(self._counts.items()) if r == region}
        common = sorted(counts, key=lambda word: (not word.isalpha(), -counts[word].total()))

        def distance(word: str) -> float:
            shares = ((counts[word][x] / counts[word].total(), self._share(x)) for x in self._sizes)
            return sum(abs(with_word - overall) for with_word, overall in shares)

        return sorted(common[:_COMMON_WORDS], key=distance)


class _Case(NamedTuple):
    """This is a test example on which the model wrongly gives the candidate's label."""

    row: int
    without: Example
    control: Example


class _CandidateTest(NamedTuple):
    candidate: Candidate
    # The rows with the word and another label, for which a control exists.
    counter_examples: list[int]
    without_control: int
    misled: list[int]
    cases: list[_Case]


def _of_train(plan: Plan) -> Associations | None:
    train = plan.whole.splits["train"]
    return Associations((each, str(each.label)) for each in train) if train else None


def _rows_by_word(test: Sequence[Example], rows: Iterable[int]) -> dict[tuple[str, str], list[int]]:
    found = defaultdict(list)
    for row in rows:
        for region in REGIONS:
            for word in words_in(test[row], region):
                found[word, region].append(row)
    return found


def _streams(plan: Plan) -> Iterator[Iterable[Request]]:
    """Reserve the most questions that may be needed, since they depend on the model's answers."""
    test, most = plan.corpus.splits["test"], 2 * len(plan.corpus.splits["test"])
    if associations := plan.shared(_of_train):
        rows = _rows_by_word(test, range(len(test)))
        sizes = (
            sum(test[row].label != label for row in rows.get((word, region), ()))
            for word, region, label in associations.candidates()
        )
        most = 2 * sum(min(size, _MOST_TRIED) for size in sizes if size >= FEWEST_MISLED)

    starts = range(0, most, _STEP)
    yield (Request(turn_of_triggers(at), reserved=min(_STEP, most - at)) for at in starts)


@built_in_analysis(
    NAME,
    needs=["answers", "predict"],
    metrics=metrics.OF_TRIGGERS,
    planner=Planner(_streams),
)
def analyse(subject: Subject) -> Iterator[Finding | Note | Outcome]:
    if subject.failures.are_many:
        yield from subject.failures.notes("the search for triggers")
        return
    trials = _trials(subject)
    reserved = sum(request.reserved for request in subject.context.plan.granted[NAME])
    costs = accumulate(2 * len(trial.cases) for trial in trials)
    allowed = trials[: len(list(takewhile(lambda cost: cost <= reserved, costs)))]
    if untried := len(trials) - len(allowed):
        text = f"the budget left {untried} of {len(trials)} possible triggers untested"
        yield Note.detail(f"{text}; --budget all tests them all")
    answers = subject.predict([e for trial in allowed for case in trial.cases for e in case[1:]])
    failures = Failures.among(subject.asker, answers)
    yield from failures.notes("the search for triggers")
    if failures.are_many:
        return
    tested = [found for trial in allowed if (found := _tested(subject, trial))]
    decisions = decide([each.effect for each in tested])
    mended: dict[int, str] = {}
    for each, decision in zip(tested, decisions, strict=True):
        yield Finding(each.record.task, metrics.TRIGGER_EFFECT, each.effect)
        if decision.answer == YES:
            mended |= each.mended
            each.record.rows = each.counter_examples
            yield _cost(subject, each.record.task, each.mended)
    yield _cost(subject, RELATION, mended)
    yield Outcome(triggers=tuple(each.record for each in tested))


def _trials(subject: Subject) -> list[_CandidateTest]:
    """Return the candidates with enough cases, by how far their errors exceed the usual rate."""
    test, answers = subject.corpus.splits["test"], subject.answers.labels
    rows = np.flatnonzero(subject.is_answered(subject.answers)).tolist()
    if (associations := subject.context.plan.shared(_of_train)) is None:
        # Without train, the answers on half of test propose words, and the other half tests them.
        is_first = [int(example.sentence_id, 16) % 2 == 0 for example in test]
        associations = Associations((test[row], answers[row]) for row in rows if is_first[row])
        rows = [row for row in rows if not is_first[row]]
    having = _rows_by_word(test, rows)
    neutral = {region: associations.neutral_words(region) for region in REGIONS}
    trials = [
        _trial(subject, each, having.get(each[:2], []), neutral[each.region])
        for each in associations.candidates()
    ]
    wrong = Counter(answers[row] for row in rows if answers[row] != subject.compared_gold[row])
    sizes = Counter(test[row].label for row in rows)

    def excess(trial: _CandidateTest) -> float:
        label = trial.candidate.label
        expected = len(trial.counter_examples) * wrong[label] / (len(rows) - sizes[label])
        return (len(trial.misled) - expected) / expected**0.5

    return sorted((t for t in trials if t.cases), key=lambda trial: -excess(trial))


def _trial(
    subject: Subject, candidate: Candidate, rows: list[int], neutral: list[str]
) -> _CandidateTest:
    test, seed = subject.corpus.splits["test"], subject.context.settings.seed
    filler = next((word for word in neutral if word != candidate.word), "_")
    counter = [row for row in rows if candidate.label not in labels_in(subject.context.gold[row])]
    places = {row: found for row in counter if (found := _places(test[row], candidate, filler))}
    misled = [row for row in places if subject.answers.labels[row] == candidate.label]
    cases = []
    if len({test[row].sentence_id for row in misled}) >= FEWEST_MISLED:
        generators = {row: generator_for(test[row], NAME, seed, *candidate) for row in misled}
        for row in sorted(misled, key=lambda row: generators[row].random())[:_MOST_TRIED]:
            own, others = places[row]
            chosen = sorted(generators[row].sample(others, len(own)))
            cases.append(_Case(row, *(_replaced(test[row], at, filler) for at in (own, chosen))))
    return _CandidateTest(candidate, list(places), len(counter) - len(places), misled, cases)


def _places(example: Example, candidate: Candidate, filler: str) -> tuple[list[int], ...]:
    """Return the positions of the word, and those of the region's other words.

    Return an empty tuple if the other words are too few for a control.
    """
    words = example.words
    region = {at: words[at].casefold() for at in positions(example, candidate.region)}
    own = [at for at, word in region.items() if word == candidate.word]
    others = [at for at, word in region.items() if word not in (candidate.word, filler)]
    return (own, others) if len(others) >= len(own) else ()


def _replaced(example: Example, places: Sequence[int], filler: str) -> Example:
    """Put `filler` at these positions. The example keeps its length, tags and tree."""
    tokens = tuple(filler if at in places else each for at, each in enumerate(example.tokens))
    suffix = "-".join(map(str, places))
    return derived(replace(example, tokens=tokens), example, f"{filler}-at-{suffix}")


class _Tested(NamedTuple):
    record: TriggerRecord
    effect: Estimate
    # row -> its gold label, for the answers that become right without the word
    mended: dict[int, str]
    counter_examples: list[int]


def _tested(subject: Subject, trial: _CandidateTest) -> _Tested | None:
    test, candidate = subject.corpus.splits["test"], trial.candidate
    without, control = (subject.predict([case[at] for case in trial.cases]) for at in (1, 2))  # type: ignore[misc]
    kept = np.flatnonzero(subject.is_answered(without) & subject.is_answered(control))
    if not len(kept):
        return None
    rows = [trial.cases[at].row for at in kept]
    without, control = without.at(kept), control.at(kept)
    leaves, in_control = (np.array(e.labels, object) != candidate.label for e in (without, control))
    differences = 1.0 * leaves - in_control
    # Each case that was tried stands for its share of all the misled.
    values = np.full(len(test), np.nan)
    values[trial.counter_examples] = 0
    values[rows] = 100 * differences * len(trial.misled) / len(rows)
    effect = Estimate.of(subject.mean(values), len(trial.counter_examples))
    answers = zip(rows, without.labels, strict=True)
    mended = {
        row: answer for row, answer in answers if answer in labels_in(subject.context.gold[row])
    }
    record = TriggerRecord(
        **candidate._asdict(),
        counter_examples=len(trial.counter_examples),
        without_control=trial.without_control,
        misled=len(trial.misled),
        tried=len(rows),
        changed=int(leaves.sum()),
        changed_in_control=int(in_control.sum()),
        became_right=len(mended),
        is_of_half=subject.context.plan.shared(_of_train) is None,
    )
    chance = sign_test([test[row].sentence_id for row in rows], differences)
    return _Tested(record, effect._replace(p=chance), mended, trial.counter_examples)


def sign_test(sentences: Sequence[str], differences: Iterable[float]) -> float:
    """Return the p-value of an exact, two-sided sign test.

    The pairs of one sentence are not independent, so each sentence counts once.
    """
    totals: dict[str, float] = defaultdict(float)
    for sentence, difference in zip(sentences, differences, strict=True):
        totals[sentence] += difference
    above, below = (sum(sign * total > 0 for total in totals.values()) for sign in (1, -1))
    return min(1.0, 2 * float(special.bdtr(min(above, below), above + below, 0.5)))


def _cost(subject: Subject, task: str, mended: dict[int, str]) -> Finding:
    answers = [mended.get(row, answer) for row, answer in enumerate(subject.answers.labels)]
    gain = subject.gain_from(np.array(answers, object))
    return subject.finding(task, metrics.TRIGGER_COST, gain, n=len(mended))
