"""A job is one config under one seed. Its folder records its inputs, and how far it got."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from probing.audit.analysis import DEFAULT
from probing.options import STUDY, Options, names_in
from probing.workflow.defaults import chosen_edits, with_analyses
from relex.corpus import SPLITS, CorpusInfo
from relex.corpus.prepared import documents_hash, read_documents_of
from relex.corpus.word_vectors import WordVectors
from relex.files import check_format_version, file_hash, read_json, value_hash, write_json
from relex.users_code import code_hash

FORMAT_VERSION = 1
# A job that was probed under these stays finished, unless --analyses asks for others.
_EARLIER_DEFAULTS = (
    ("intervals", "untrained"),
    ("intervals", "untrained", "edits", "swap"),
    ("intervals", "untrained", "edits", "swap", "errors", "triggers"),
)
# A model trains in a folder of its own, so that the earlier run stays until the new one is done.
TRAINING, RUN, PROBE = "training", "run", "probe"
# This folder has a subfolder for each corpus of --test-data.
ELSEWHERE = "probe-on"
SWEEP_FILE = "sweep.json"
# A job of a learning curve has this file, and this folder with its smaller corpus.
PART_FILE, PART = "part.json", "part"
# The keys of two hashes: of the user's code that a model is made of, and of all that was included.
CODE, PROBING_CODE = "code", "included code"
_OUTPUTS = {
    "started": TRAINING,
    "trained": f"{RUN}/model.tar.gz",
    "probed": f"{PROBE}/results.json",
}


def finds_entities(config: dict[str, Any]) -> bool:
    return config.get("model", {}).get("type") == "relex_joint"


def input_hasher() -> Callable[[dict[str, Any]], dict[str, str]]:
    """Return a function that hashes a config's input files, and reads each file only once."""
    of_file, of_vectors = functools.cache(file_hash), functools.cache(_vectors_hash)
    of_documents = functools.cache(_gold_documents_hash)

    def hashes(config: dict[str, Any]) -> dict[str, str]:
        files = [Path(config[key]) for key in ("train_data_path", "validation_data_path")]
        folder = files[0].parent
        files += [folder / f"{split}.json" for split in SPLITS]
        info = CorpusInfo.beside(folder)
        scoring = info and (info.score, info.negative_label)
        found = {"corpus": value_hash(list(map(of_file, files)), scoring)}
        if finds_entities(config) and (gold := of_documents(folder)):
            found["gold documents"] = gold
        if vectors := config.get("vocabulary", {}).get("word_vectors"):
            found["word vectors"] = of_vectors(Path(vectors))
        return found

    return hashes


def code_hashes(modules: Sequence[str], key: str) -> dict[str, str]:
    """Return the hash of the user's modules under `key`, or nothing if there are no modules."""
    return {key: code_hash(modules)} if modules else {}


def job_options(options: Options) -> dict[str, Any]:
    """Spell the options in one way, so that the same options have the same hash."""
    values = {name: getattr(options, name) for name in names_in(STUDY)}
    values["analyses"] = with_analyses(options).analyses if "analyses" in options.given else None
    values["edits"] = chosen_edits(options) if "edits" in options.given else None
    return {
        name: ",".join(map(str, value)) or "none" if isinstance(value, tuple) else value
        for name, value in values.items()
    }


def read_stages(folder: Path) -> dict[str, dict[str, str]]:
    path = folder / "state.json"
    if not path.is_file():
        return {}
    state = read_json(path)
    check_format_version(state.get("format_version"), FORMAT_VERSION, path)
    return state["stages"]


def stage_on(corpus_folder: str) -> str:
    """Return the name of the stage that tests on this corpus, which also names its folder."""
    return f"{ELSEWHERE}/{Path(corpus_folder).name}"


@dataclass(frozen=True, kw_only=True)
class Job:
    """A job is sent to another process as JSON, so its paths are strings."""

    name: str
    seed: int
    folder: str
    working_folder: str
    config: dict[str, Any]
    # Hashes from when the study began: of what the config reads, and of the tasks' labels.
    inputs: dict[str, str]
    labels: str | None
    # Keywords of `probing.run`.
    options: dict[str, Any]
    packages: list[str]
    # The hash of the included code, if there is any, and the user's modules behind each code hash.
    probing_code: dict[str, str] = field(default_factory=dict)
    modules: dict[str, list[str]] = field(default_factory=dict)
    # The folders of other corpora to probe it on, each with the hash of its files and labels.
    test_data: dict[str, str] = field(default_factory=dict)
    # For a job of a sweep, the contents of its sweep.json.
    swept: dict[str, Any] | None = None
    # A sweep's jobs wait for dev to choose among them.
    is_tested: bool = True
    # If it is probed on another corpus with the same test split: that folder, and its hash.
    probed_on: tuple[str, str] | None = None
    # For a job of a learning curve, the contents of its part.json.
    part: dict[str, Any] | None = None

    def __str__(self) -> str:
        return f"{self.name} seed {self.seed}"

    def path(self, *parts: str) -> Path:
        return Path(self.working_folder, self.folder, *parts)

    def _hashes(self, stage: str) -> dict[str, str]:
        hashes = {"config": value_hash(self.config), **self.inputs}
        probing = {"options": _options_hash(self.options), **self.probing_code}
        if stage == "probed":
            hashes |= {"labels": self.labels or "", **probing}
            hashes |= {"probed corpus": self.probed_on[1]} if self.probed_on else {}
        for folder, contents in self.test_data.items():
            if stage == stage_on(folder):
                hashes |= {"test corpus": contents, **probing}
        return hashes

    def _stages(self) -> dict[str, dict[str, str]]:
        return read_stages(self.path())

    def _save(self, stages: dict[str, dict[str, str]]) -> None:
        write_json(self.path("state.json"), {"format_version": FORMAT_VERSION, "stages": stages})

    def has_reached(self, stage: str) -> bool:
        """Tell whether the job completed this stage with its present config and inputs."""
        accepted = [self._hashes(stage)]
        if "options" in accepted[0]:
            earlier = (_options_hash(self.options, each) for each in _EARLIER_DEFAULTS)
            accepted += [accepted[0] | {"options": options} for options in earlier]
        output = self.path(_OUTPUTS.get(stage, f"{stage}/results.json"))
        return self._stages().get(stage) in accepted and output.exists()

    @property
    def is_done(self) -> bool:
        stages = ["probed", *map(stage_on, self.test_data)] if self.is_tested else ["trained"]
        return all(map(self.has_reached, stages))

    def reach(self, stage: str) -> None:
        self._save(self._stages() | {stage: self._hashes(stage)})

    def forget(self, *stages: str) -> None:
        self._save({name: each for name, each in self._stages().items() if name not in stages})

    @property
    def last_logged(self) -> str:
        text = self.path("log.txt").read_text(encoding="utf-8", errors="replace")
        return text.strip().rpartition("\n")[2]

    @property
    def can_recover(self) -> bool:
        checkpoints = self.path(TRAINING).glob("training_state_*.th")
        return self.has_reached("started") and any(checkpoints)

    @property
    def needs_whole_training(self) -> bool:
        return not (self.has_reached("trained") or self.can_recover)

    @property
    def replaces_its_results(self) -> bool:
        is_probed_otherwise = "probed" in self._stages() and not self.has_reached("probed")
        return self.status == "to probe" and is_probed_otherwise

    @property
    def status(self) -> str:
        if self.is_done:
            return "finished" if self.is_tested else "trained"
        if self.has_reached("trained"):
            return "to probe"
        if self.can_recover:
            return "to resume"
        now, stages = self._hashes("trained"), self._stages()
        before = stages.get("trained") or stages.get("started") or now
        changed = [name for name in now | before if now.get(name) != before.get(name)]
        return f"to redo: its {' and '.join(changed)} changed" if changed else "to train"


def _gold_documents_hash(folder: Path) -> str | None:
    if not (info := CorpusInfo.beside(folder)):
        return None
    documents = [each for part in read_documents_of(folder).values() for each in part]
    return documents_hash(documents, info)


def _vectors_hash(folder: Path) -> str:
    return value_hash(WordVectors.load(folder).words, file_hash(folder / "vectors.npy"))


def _options_hash(options: dict[str, Any], default_analyses: Sequence[str] = DEFAULT) -> str:
    """Hash the options in the form of flags, because existing state.json files hold that hash."""
    options = options | {"analyses": options.get("analyses") or ",".join(default_analyses)}
    flags = []
    for name, value in options.items():
        if value is True:
            flags.append(f"--{name}")
        elif value is not None and value is not False:
            flags.append(f"--{name}={value}")
    return value_hash(flags)
