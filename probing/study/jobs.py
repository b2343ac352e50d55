"""One config under one seed, and the record in its folder of how far it got."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relex.files import read_json, value_hash, write_json


@dataclass(frozen=True, kw_only=True)
class Job:
    """Paths are text, and the whole is JSON, since a job travels to another process."""

    name: str
    seed: int
    folder: str
    working_folder: str
    config: dict[str, Any]
    # Hashes of what the config reads, and of what decides the probes beyond their arguments.
    inputs: str
    probe_inputs: str
    probe_arguments: list[str]
    packages: list[str]

    def __str__(self) -> str:
        return f"{self.name} seed {self.seed}"

    def path(self, *parts: str) -> Path:
        return Path(self.working_folder, self.folder, *parts)

    def _key(self, stage: str) -> str:
        probing = (self.probe_inputs, self.probe_arguments) if stage == "probed" else ()
        return value_hash(self.config, self.inputs, *probing)

    def _record(self) -> dict[str, str]:
        return read_json(self.path("state.json")) if self.path("state.json").is_file() else {}

    def has_reached(self, stage: str) -> bool:
        """`stage` is "started", "trained" or "probed". Another config or input undoes them all."""
        outputs = {"trained": "run/model.tar.gz", "probed": "probe/results.json"}
        return (
            self._record().get(stage) == self._key(stage)
            and self.path(outputs.get(stage, "")).exists()
        )

    def reach(self, stage: str) -> None:
        earlier = {} if stage == "started" else self._record()
        write_json(self.path("state.json"), earlier | {stage: self._key(stage)})

    def forget(self, stage: str) -> None:
        write_json(self.path("state.json"), {k: v for k, v in self._record().items() if k != stage})

    @property
    def last_logged(self) -> str:
        text = self.path("log.txt").read_text(encoding="utf-8", errors="replace")
        return text.strip().rpartition("\n")[2]

    @property
    def can_recover(self) -> bool:
        return self.has_reached("started") and any(self.path("run").glob("training_state_*.th"))

    @property
    def status(self) -> str:
        if self.has_reached("probed"):
            return "finished"
        if self.has_reached("trained"):
            return "to probe"
        if self.can_recover:
            return "to resume"
        is_stale = self._record() and not self.has_reached("started")
        return "to redo: its config or data changed" if is_stale else "to train"
