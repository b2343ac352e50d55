"""Says what to do next: the one step most likely to raise F1, and how to train a weakness away."""

import shlex
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from probing.report.narrator.raw_text import lost_points
from probing.report.narrator.wording import Advice, with_range
from probing.report.view import View
from probing.results import RELATION, Metric, Row, metrics
from probing.results.learning_curve import SHARES
from probing.results.records import Remedies
from probing.results.verdicts import YES
from relex.text.candidates import are_worth_packing

_SHARE_EDITED = 0.3
# In points of F1.
_WORTH_A_STEP, _NEARLY_PERFECT = 1, 99
_BASE_WIDTH = 768
_SEEDS = 3


class Step(NamedTuple):
    text: str
    # To paste into a config or a shell.
    line: str | None
    # A place in the page, or else a page of the manual.
    evidence: str


def next_step(view: View, name: str) -> Step | None:
    """Return the step with the largest gain on this corpus, or else one that helped on others."""
    score = view.score(name)
    if score is None or score.value >= _NEARLY_PERFECT:
        return None
    if measured := list(_measured(view, name, score.task)):
        # A gain with the entities given is on another scale than one from raw text.
        return max(measured, key=lambda each: (each[0].task == score.task, each[0].value))[1]
    return next(_untried(view, name), None)


def _measured(view: View, name: str, task: str) -> Iterator[tuple[Row, Step]]:
    def clear(about: str, metric: Metric) -> Row | None:
        gain = view.row(name, about, metric)
        return (
            gain if gain and view.answer_on(gain) == YES and gain.value >= _WORTH_A_STEP else None
        )

    source, corpus = view.sources[name], view.results.corpus
    has_threshold = source.remedies and source.remedies.threshold
    if task == RELATION and not has_threshold and (gain := clear(task, metrics.TUNED_GAIN)):
        text = f"A threshold from dev gains {with_range(gain)} points here."
        # Training would choose the threshold on the dev split of the model's own corpus.
        if source.remedies and source.trained_on and source.trained_on.hash == corpus.hash:
            yield gain, Step(f"{text} Set this in its config:", "threshold=true,", "#gains")
        elif threshold := view.row(name, RELATION, metrics.THRESHOLD):
            rule = (
                f"Answer {corpus.negative_label} only if p / (p + q) is at least "
                f"{threshold.value:.4g}, for its probability p and the likeliest relation's q."
            )
            yield gain, Step(f"{text} {rule}", None, "#gains")
    if source.location is None:
        return
    if gain := clear(RELATION, metrics.ENSEMBLE_GAIN):
        text = f"Use its seeds together. That gains {with_range(gain)} points{view.entities_given}."
        ensemble = f"ensemble:{PurePath(source.location).parent.parent}"
        line = shlex.join(["relex", "probe", ensemble, "-o", "probes/ensemble"])
        yield gain, Step(text, line, "#gains")
    if gain := clear(task, metrics.FORECAST_GAIN):
        text = f"Label as much text again. The forecast gain is {with_range(gain)} points."
        if source.finds_entities:
            flags = ["--format", "label_studio", "-o", "tasks.json"]
            line = shlex.join(["relex", "extract", source.location, "new.jsonl", *flags])
            yield gain, Step(f"{text} This model can prepare the labels:", line, "#gains")
        else:
            # A study may have probed the model on another corpus with the same test split.
            is_its_own = source.trained_on and source.trained_on.hash == corpus.hash
            folders = [corpus.folder if is_its_own and corpus.folder else "YOUR_CORPUS", "new/"]
            line = shlex.join(["relex", "prepare", "more", "--from", *folders])
            yield gain, Step(f"{text} Then add those files to train:", line, "#gains")


def _untried(view: View, name: str) -> Iterator[Step]:
    """Yield steps for a model that relex trained, the likeliest first."""
    source, corpus = view.sources[name], view.results.corpus
    if source.borrowed_finder and corpus.sizes["train"] and _loses_most_to_entities(view, name):
        text = "Most lost points go to the tagger. Train a marker model with this line:"
        yield Step(text, "entities=true,", "#raw-text")
    if source.tuned_width is None:
        return
    if source.tuned_width < _BASE_WIDTH:
        has_many_pairs = are_worth_packing(corpus.test_sentences)
        # Letter case helps to find entities.
        encoder = f"'google-bert/bert-base-{'cased' if source.finds_entities else 'uncased'}'"
        packed = ", packed=true" * (has_many_pairs and not source.finds_entities)
        line = f"embedding=relex.embeddings.markers({encoder}{packed}),"
        text = "Fine-tune a larger encoder. For English, train with this line"
        if source.tuned_width:
            text += " and the default learning rate"
        else:
            line += " encoder=relex.encoders.markers(),"
            text += ", and without the config's settings"
        yield Step(f"{text}:", line, "docs/results.md")
    yield from _measuring(view, name)


def _measuring(view: View, name: str) -> Iterator[Step]:
    """Yield the study that would measure the gains that this report lacks."""
    source, corpus = view.sources[name], view.results.corpus
    lacking = {}
    if len(source.seeds) < _SEEDS:
        lacking[f"--seeds={_SEEDS}"] = "three seeds together"
    has_curve = view.has(metrics.CURVE_F1.at(f"{max(SHARES):g}"), name)
    if not (has_curve or corpus.is_too_small_for_a_curve):
        lacking["--curve"] = "more labels"
    if not lacking or not source.location or source.location.endswith(".tar.gz"):
        return
    text = f"Measure what {' and '.join(lacking.values())} would gain"
    if source.seeds and not view.results.trials:  # a sweep cannot draw a curve
        yield Step(f"{text}. Run this study again with:", " ".join(lacking), "docs/results.md")
    else:
        # Every run's config has this name, so two runs cannot share a study's folder.
        config = str(PurePath(source.location, "config.json"))
        line = shlex.join(["allennlp", "study", config, *lacking, "-o", f"studies/{name}_gains"])
        yield Step(f"{text}:", line, "docs/results.md")


def _loses_most_to_entities(view: View, name: str) -> bool:
    lost = lost_points(view, name)
    to_entities = sum(row.value for cause, row in lost.items() if cause.startswith("entity"))
    return 2 * to_entities > sum(row.value for row in lost.values())


def line_of(remedies: Remedies) -> str:
    """Return the remedies as a line to paste among the arguments of `relex.experiment`."""
    shares = ", ".join(f"{name}: {share:g}" for name, share in remedies.augment.items())
    lines = [f"augment={{ {shares} }},"] * bool(shares) + ["threshold=true,"] * remedies.threshold
    return " ".join(lines + [f"blinding='{remedies.blinding}',"] * bool(remedies.blinding))


def for_weakness(view: View, name: str, edit: str) -> Advice | None:
    """Say how to train on the edit. That is no gain on real sentences."""
    source, corpus = view.sources[name], view.results.corpus
    if view.results.edits[edit].lacks_inverses:
        return Advice(
            "To train on reversed pairs, the labels need known inverses. If yours have inverses, "
            "name them with `relex prepare --inverses`."
        )
    opening = "If your input has such sentences, train on them"
    if source.remedies is None:
        folder = corpus.folder if corpus.folder and corpus.sizes["train"] else "YOUR_TRAIN_CORPUS"
        flags = [f"--data={folder}", f"--edits={edit}", "--write-edits=data/edited"]
        line = shlex.join(["relex", "probe", *flags])
        return Advice(f"{opening}. This command writes such a corpus:", line)
    if source.finds_entities or source.remedies.augment.get(edit):
        return None
    # One line must hold all the edits, since an argument can be given only once.
    kept = {other: share for other, share in source.remedies.augment.items() if share}
    line = line_of(Remedies(augment={edit: _SHARE_EDITED} | kept))
    return Advice(f"{opening} with this line. Do not expect a gain on other sentences:", line)
