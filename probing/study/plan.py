"""Checks every config and input of a study, and lists its jobs for each setting of a sweep."""

import copy
import json
import math
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from probing.analyses.errors import ERRORS
from probing.audit.analysis import INTERVALS
from probing.audit.subject import Context
from probing.options import Options
from probing.probes import baselines
from probing.probes.labelling import label
from probing.results.files import UNSAFE_IN_NAME, check_name
from probing.results.learning_curve import SHARES
from probing.results.metrics import DOCUMENTS
from probing.results.records import CorpusRecord, ResultSet
from probing.study.jobs import (
    CODE,
    PROBING_CODE,
    Job,
    code_hashes,
    finds_entities,
    input_hasher,
    job_options,
)
from probing.workflow.defaults import with_analyses
from probing.workflow.probed_corpus import select
from probing.workflow.recording import empty_results
from relex.corpus import SPLITS, Corpus, Example
from relex.corpus.parts import with_part_of_train
from relex.corpus.prepared import corpus_hash, has_same_test, largest_with_same_test
from relex.errors import RelexError, brief, located
from relex.files import value_hash
from relex.models.facts import SEED_KEYS
from relex.progress import progress
from relex.text.example import ANNOTATIONS

MAX_SETTINGS = 1000

Config = dict[str, Any]
Settings = dict[str, Any]

# (config, hard examples) -> its vectors' width, its pretrained weights' hashes, its own modules
Builder = Callable[[Config, Sequence[Example]], tuple[int, dict[str, str], list[str]]]


def parse_grid(axes: Sequence[str]) -> list[Settings]:
    """Return every combination of the KEY=A,B texts. No text gives one empty setting."""
    values: dict[str, list[Any]] = {}
    for axis in axes:
        key, _, listed = (part.strip() for part in axis.partition("="))
        if not key or not listed:
            raise RelexError(
                f"--sweep takes KEY=A,B, as in trainer.optimizer.lr=0.1,1, not {axis!r}."
            )
        if key in values:
            raise RelexError(f"--sweep has {key} twice. List its values once.")
        values[key] = list({json.dumps(value): value for value in _values(listed)}.values())
    if (size := math.prod(map(len, values.values()))) > MAX_SETTINGS:
        raise RelexError(f"--sweep makes {size:,} settings, and the limit is {MAX_SETTINGS:,}.")
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]


def with_settings(config: Config, settings: Settings) -> Config:
    changed = copy.deepcopy(config)
    for key, value in settings.items():
        *path, last = key.split(".")
        place: Any = changed
        try:
            for step in path:
                place = place[int(step) if isinstance(place, list) else step]
            place[int(last) if isinstance(place, list) else last] = value
        except (KeyError, IndexError, TypeError, ValueError):
            known = f" It has {brief(list(place), 300)} there." if isinstance(place, dict) else ""
            raise RelexError(f"--sweep {key}: the config has no such part.{known}") from None
    return changed


def variant_name(name: str, settings: Mapping[str, Any]) -> str:
    """Return a name such as cnn@lr=0.1. Keys with the same last part are written in full."""
    if not settings:
        return name
    ends = [key.rpartition(".")[2] for key in settings]
    parts = [
        f"{end if ends.count(end) == 1 else key}={shown(value)}"
        for end, (key, value) in zip(ends, settings.items(), strict=True)
    ]
    check_name(whole := UNSAFE_IN_NAME.sub("_", f"{name}@{','.join(parts)}"))
    return whole


def shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def read_configs(paths: Sequence[Path], read: Callable[[Path], Config]) -> dict[str, Config]:
    """Read the configs, and return each under the stem of its file's name."""
    paths = list(dict.fromkeys(paths))
    uses = Counter([*(path.stem.casefold() for path in paths), *baselines.NAMES])
    configs = {}
    for path in paths:
        check_name(path.stem)
        if uses[path.stem.casefold()] > 1:
            raise RelexError(f"{path}: another config, or a baseline, has its name. Rename one.")
        with located(path.stem):
            configs[path.stem] = config = read(path)
        if missing := {"train_data_path", "validation_data_path"} - config.keys():
            raise RelexError(f"{path} is not a relex experiment: it has no {min(missing)}.")
    return configs


def plan(
    configs: Mapping[str, Config],
    build: Builder,
    *,
    seeds: int,
    options: Options,
    output: Path,
    packages: list[str],
    included: Sequence[str] = (),
    grid: Sequence[Settings] = ({},),
    test_data: Sequence[Path] = (),
    has_curve: bool = False,
    earlier: ResultSet | None = None,
) -> list[Job]:
    """Check the configs and corpora, and return a job for each config, setting and seed.

    `included` lists all the user's modules, any of which may hold tasks, edits or analyses.
    `earlier` has the results that `output` holds already.
    """
    variants = _variants(configs, grid)
    homes = {name: Path(each.config["train_data_path"]).parent for name, each in variants.items()}
    folders = list(dict.fromkeys(homes.values()))
    # Models that this command does not name stay on their corpus, so the others must join them.
    fixed = earlier.corpus.folder if earlier and set(earlier.models) - variants.keys() else None
    probed = {folder: _corpus_to_probe_on(folder, folders, fixed) for folder in folders}
    corpora = _corpora([*folders, *probed.values(), *test_data], with_analyses(options))
    if has_curve:
        _check_can_draw_curve(variants, folders, seeds)
    hashes, width = input_hasher(), options.width
    inputs, modules = {}, {}
    for name, variant in progress(variants.items(), "checking configs"):
        with located(name):
            hard_cases = corpora[homes[name]].hard_cases
            its_width, fingerprints, modules[name] = build(variant.config, hard_cases)
            if width and its_width < width:
                raise RelexError(f"its vectors are only {its_width} wide. Lower --width.")
        inputs[name] = hashes(variant.config) | {"pretrained weights": value_hash(fingerprints)}
        inputs[name] |= code_hashes(modules[name], CODE)
    probing_code = code_hashes(included, PROBING_CODE)
    # A sweep's settings are compared only if they ran the same code.
    sweep_code = {
        base: code_hashes(
            [m for n in variants if variants[n].base == base for m in modules[n]], CODE
        )
        for base in configs
    }

    def job(name: str, seed: int) -> Job:
        base, settings, config = variants[name]
        place = probed[homes[name]]
        own = corpora[place].record
        others = {os.path.normpath(folder): corpora[folder].record for folder in test_data}
        setup = value_hash(configs[base], hashes(configs[base]) | sweep_code[base])
        return Job(
            name=name,
            seed=seed,
            folder=os.path.join(output, "jobs", name, f"seed-{seed}"),
            working_folder=os.getcwd(),
            config=config | dict.fromkeys(SEED_KEYS, seed),
            inputs=inputs[name],
            labels=own.labels_hash,
            options=job_options(options),
            packages=packages,
            probing_code=probing_code,
            modules={CODE: modules[name], PROBING_CODE: list(included)},
            test_data={
                folder: _contents(record, config)
                for folder, record in others.items()
                if record.hash != own.hash
            },
            swept={"config": base, "setup": setup, "settings": settings} if settings else None,
            is_tested=not settings,
            probed_on=None if place == homes[name] else (str(place), own.hash),
        )

    def with_share(whole: Job, share: float) -> Job:
        name, place = variant_name(whole.name, {"train": share}), probed[homes[whole.name]]
        # The curve reads only the scores, and each relation's F1.
        read = [INTERVALS, ERRORS, *([DOCUMENTS] if finds_entities(whole.config) else [])]
        analyses = [each for each in with_analyses(options).analyses if each in read]
        return replace(
            whole,
            name=name,
            folder=os.path.join(output, "jobs", name, f"seed-{whole.seed}"),
            labels=None,
            options=whole.options | {"tasks": "none", "analyses": ",".join(analyses) or "none"},
            test_data={},
            probed_on=(str(place), corpora[place].record.hash),
            part={"config": whole.name, "share": share},
        )

    # The jobs go seed by seed, so that a study cut short has every config.
    jobs = [job(name, seed) for seed in range(1, seeds + 1) for name in variants]
    parts = [with_share(each, share) for each in jobs for share in SHARES if has_curve]
    return sorted([*jobs, *parts], key=lambda each: each.seed)


def _corpus_to_probe_on(home: Path, homes: Sequence[Path], earlier: str | None) -> Path:
    """Models that share a test split are paired on one corpus, whichever command trained them."""
    if earlier and has_same_test(Path(earlier), home):
        return next((each for each in homes if each.samefile(earlier)), Path(earlier))
    return largest_with_same_test(home, homes)


class _Variant(NamedTuple):
    base: str
    settings: Settings
    config: Config


def _variants(configs: Mapping[str, Config], grid: Sequence[Settings]) -> dict[str, _Variant]:
    variants: dict[str, _Variant] = {}
    for (base, config), settings in product(configs.items(), grid):
        if seeded := settings.keys() & set(SEED_KEYS):
            raise RelexError(f"--sweep {min(seeded)} would choose a lucky seed. Use --seeds.")
        with located(base):
            variant = _Variant(base, settings, with_settings(config, settings))
        name = variant_name(base, settings)
        if name.casefold() in map(str.casefold, variants):
            raise RelexError(f"--sweep gives two settings the name {name}.")
        variants[name] = variant
    return variants


def _check_can_draw_curve(
    variants: Mapping[str, _Variant], folders: Sequence[Path], seeds: int
) -> None:
    for name, variant in variants.items():
        if variant.settings:
            raise RelexError("--curve cannot go with --sweep. Sweep first, then draw the curve.")
        if not str(variant.config["data_loader"].get("type")).startswith("relex"):
            raise RelexError(f"{name}: --curve needs one of relex's data loaders.")
    for corpus, seed in product(map(Corpus.load, folders), range(1, seeds + 1)):
        with_part_of_train(corpus, min(SHARES), seed)


class _Corpus(NamedTuple):
    record: CorpusRecord
    hard_cases: list[Example]


def _corpora(folders: Sequence[Path], options: Options) -> dict[Path, _Corpus]:
    found: dict[Path, _Corpus] = {}
    for folder in dict.fromkeys(folders):
        corpus = Corpus.load(folder)
        selection = select(corpus, options)
        labels = label(selection.corpus, options.suite, options.tasks)
        context = Context(selection.corpus, labels, options, corpus, selection.plan)
        record = empty_results(context, corpus_hash(folder)).corpus
        for other, (theirs, _) in found.items():
            if other.name == folder.name and theirs.hash != record.hash:
                raise RelexError(
                    f"the corpora {other} and {folder} differ, but their folders have the same "
                    "name. Rename one."
                )
        found[folder] = _Corpus(record, _hard_cases(corpus))
    return found


def _contents(record: CorpusRecord, config: Config) -> str:
    """Hash what a model of this config is tested on in the corpus."""
    documents = [record.documents_hash] if finds_entities(config) else []
    return value_hash(record.hash, record.labels_hash, *documents)


def _hard_cases(corpus: Corpus) -> list[Example]:
    """Return an example that lacks each annotation, and the one with the most distant arguments."""
    examples = [example for split in SPLITS for example in corpus.splits[split]]
    lacking = (next((e for e in examples if not e.has(name)), None) for name in ANNOTATIONS)
    return [*filter(None, lacking), max(examples, key=lambda example: example.distance)]


def _values(listed: str) -> list[Any]:
    """Parse the values as JSON, so that a list can be a value, or else as numbers and words."""
    try:
        return json.loads(f"[{listed}]")
    except ValueError:
        return [_value(part.strip()) for part in listed.split(",") if part.strip()]


def _value(text: str) -> Any:
    words = {"true": True, "false": False, "null": None, "none": None}
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return words.get(text.lower(), text)
