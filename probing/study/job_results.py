"""Reads a finished job's part of a study's results, from its folder or from an export."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from probing.results import ResultSet, csv_files, files
from probing.results.comparison import Evidence, evidence_of, resamples_of, scores_of
from probing.results.shown_sentences import Sentences
from probing.sources.specifications import setup_of
from probing.study.jobs import ELSEWHERE, PART_FILE, PROBE, RUN, SWEEP_FILE, read_stages
from relex.errors import RelexError, located
from relex.files import atomic_path, check_format_version, read_json

FORMAT_VERSION = 1
SUFFIX = ".job.json.gz"
MAX_BYTES = 200_000_000


class Swept(BaseModel):
    config: str
    # The hash of the config and its inputs before the sweep changed them.
    setup: str
    settings: dict[str, Any]


class Part(BaseModel):
    """A job of a learning curve trains a config on a share of train."""

    config: str
    share: float


class Tested(BaseModel):
    """This holds a job's results on one corpus."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    results: ResultSet
    # task -> its score on test, then on each resample, for paired differences.
    draws: dict[str, list[float]]
    # The resamples of its other figures. An export of an earlier release has none.
    evidence: Evidence | None = None
    # Its file of predictions, which an export lacks.
    predictions: Path | None = Field(default=None, exclude=True)

    @classmethod
    def read(cls, folder: Path) -> "Tested":
        results = files.read(folder, with_tables=False)
        for key, path in files.table_files(results, folder):
            if (
                key.kind in (csv_files.PREDICTIONS, csv_files.EDITS, csv_files.DOCUMENTS)
                and key.source in results.models
            ):
                results.tables[key] = csv_files.read_table(path, key.kind)
        (name,) = results.models
        scores = scores_of(results).get(name, {}).get(results.sources[name].headline_layer, {})
        draws = {task: np.round(each, 3).tolist() for task, (each,) in scores.items()}
        evidence = evidence_of(results, name, resamples_of(results))
        results.tables, results.sentences = {}, Sentences.read(folder)
        table = folder / csv_files.PREDICTIONS / f"{name}.csv"
        return cls(
            results=results,
            draws=draws,
            evidence=evidence and evidence.rounded(),
            predictions=table if table.is_file() else None,
        )

    @property
    def corpus(self) -> str:
        """Return the corpus's folder name, since two corpora may be prepared under one name."""
        record = self.results.corpus
        name = Path(record.folder or "").name
        return files.UNSAFE_IN_NAME.sub("_", name or record.name)

    def without_text(self) -> "Tested":
        results = self.results.model_copy(update={"sentences": Sentences()}).model_copy(deep=True)
        for source in results.sources.values():
            source.flips = []
        for probe in results.probes:
            probe.mistakes = []
        results.hard_slices, corpus = {}, results.corpus
        numbers = {each: str(at) for at, each in enumerate(dict.fromkeys(corpus.test_sentences))}
        corpus.test_sentences = [numbers[each] for each in corpus.test_sentences]
        corpus.origin["skipped"] = ["an invalid record" for _ in corpus.origin.get("skipped", ())]
        return Tested(results=results, draws=self.draws, evidence=self.evidence)


class Finished(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    format_version: int = FORMAT_VERSION
    name: str
    seed: int
    # A hash that is equal for all seeds of one config on the same inputs.
    setup: str
    dev_f1: float | None
    swept: Swept | None = None
    part: Part | None = None
    # The results on its own corpus come first. A sweep tests only its best setting.
    tests: list[Tested] = []

    def __str__(self) -> str:
        return f"{self.name} seed {self.seed}"

    @classmethod
    def in_folder(cls, folder: Path) -> "Finished | None":
        if not is_finished(folder):
            return None
        stages, is_swept = read_stages(folder), (folder / SWEEP_FILE).is_file()
        config, scores = (_stored(folder / RUN / name) for name in ("config.json", "metrics.json"))
        part = Part(**read_json(folder / PART_FILE)) if (folder / PART_FILE).is_file() else None
        # With the config as it was given, a part has the setup of the job on all of train.
        config = _stored(folder / "config.json") if part else config
        others = sorted(path.parent for path in folder.glob(f"{ELSEWHERE}/*/{files.RESULTS_FILE}"))
        return cls(
            name=folder.parent.name,
            seed=int(folder.name.removeprefix("seed-")),
            setup=setup_of(config, stages["trained"]),
            dev_f1=scores.get("best_validation_strict_f1", scores.get("best_validation_f1")),
            swept=Swept(**read_json(folder / SWEEP_FILE)) if is_swept else None,
            part=part,
            tests=list(map(Tested.read, [folder / PROBE, *others])) if _is_probed(folder) else [],
        )

    @classmethod
    def read(cls, path: Path) -> "Finished":
        with located(path):
            try:
                with gzip.open(path) as file:
                    stored = json.loads(file.read(MAX_BYTES))
                check_format_version(stored["format_version"], FORMAT_VERSION, "it")
                for test in stored["tests"]:
                    test |= {"results": files.parse(test["results"]), "predictions": None}
                job = cls.model_validate(stored)
            except RelexError:
                raise
            except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, LookupError, TypeError):
                raise RelexError(
                    "this is not a job that `allennlp study --export` wrote."
                ) from None
            files.check_name(job.name)
            if any(test.results.models != [job.name] for test in job.tests):
                raise RelexError(f"damaged: its results are not those of {job.name}.")
        return job

    def is_same(self, other: "Finished") -> bool:
        ours, theirs = (
            (job.setup, job.dev_f1, [test.results.rows for test in job.tests])
            for job in (self, other)
        )
        return ours == theirs

    def export(self, folder: Path) -> None:
        """Write the job without the corpus's sentences or gold labels, which may be licensed."""
        bare = self.model_copy(update={"tests": [test.without_text() for test in self.tests]})
        with atomic_path(folder / f"{self.name}.seed-{self.seed}{SUFFIX}") as draft:
            draft.write_bytes(gzip.compress(bare.model_dump_json().encode(), mtime=0))


def is_finished(folder: Path) -> bool:
    """Tell whether the job in this folder is finished.

    A job of a sweep needs only to be trained, since dev chooses which setting is probed.
    """
    is_enough = _is_probed(folder) or (folder / SWEEP_FILE).is_file()
    return is_enough and "trained" in read_stages(folder)


def exports_in(path: Path) -> list[Finished]:
    found = sorted(path.rglob(f"*{SUFFIX}")) if path.is_dir() else [path]
    if not found:
        raise RelexError(f"{path} holds no *{SUFFIX}. `allennlp study --export DIR` writes them.")
    return list(map(Finished.read, found))


def _is_probed(folder: Path) -> bool:
    return "probed" in read_stages(folder) and (folder / PROBE / files.RESULTS_FILE).is_file()


def _stored(path: Path) -> dict[str, Any]:
    """Read a run's JSON file, or return {} if it is gone. Only a run's archive must be kept."""
    return read_json(path) if path.is_file() else {}
