"""A sample of the test sentences with every model's answers, for the report to show."""

import gzip
import zlib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from relex.errors import RelexError
from relex.files import atomic_path

FILE = "sentences.json.gz"

Labels = list[str | None]


class Case(BaseModel):
    id: str
    # With <e1> and <e2> around the arguments.
    text: str
    relation: str


class EditedCase(BaseModel):
    # Of the original, in `cases`.
    at: int
    text: str
    expected: str


class Sentences(BaseModel):
    # Shuffled, so that any first part of them is a random sample too.
    cases: list[Case] = []
    # task -> a label for each case
    gold: dict[str, Labels] = {}
    # edit -> its cases
    edited: dict[str, list[EditedCase]] = {}
    # model -> task -> an answer for each case
    answers: dict[str, dict[str, Labels]] = {}
    # model -> edit -> an answer for each of its cases
    after: dict[str, dict[str, list[str]]] = {}

    def joined(self, later: "Sentences") -> "Sentences":
        """Where the two sampled or edited differently, the later counts."""
        if not later.cases:
            return self
        if self.cases != later.cases:
            return later
        changed = {e for e, cases in later.edited.items() if self.edited.get(e, cases) != cases}
        after = {
            model: {edit: labels for edit, labels in edits.items() if edit not in changed}
            for model, edits in self.after.items()
        }
        return later.model_copy(
            update={
                "gold": self.gold | later.gold,
                "edited": self.edited | later.edited,
                "answers": _merged(self.answers, later.answers),
                "after": _merged(after, later.after),
            }
        )

    def renamed(self, names: Mapping[str, str]) -> "Sentences":
        answers, after = (
            {names.get(model, model): found for model, found in part.items()}
            for part in (self.answers, self.after)
        )
        return self.model_copy(update={"answers": answers, "after": after})

    @classmethod
    def read(cls, folder: Path) -> "Sentences":
        if not (folder / FILE).is_file():
            return cls()
        try:
            return cls.model_validate_json(gzip.decompress((folder / FILE).read_bytes()))
        except (ValueError, OSError, EOFError, zlib.error):
            raise RelexError(f"{folder / FILE} is not as relex wrote it. Remove it.") from None

    def write(self, folder: Path) -> None:
        if not self.cases:
            (folder / FILE).unlink(missing_ok=True)
            return
        with atomic_path(folder / FILE) as draft:
            draft.write_bytes(gzip.compress(self.model_dump_json().encode(), 6, mtime=0))


def _merged(earlier: Mapping[str, dict], later: Mapping[str, dict]) -> dict[str, dict]:
    return {model: earlier.get(model, {}) | later.get(model, {}) for model in {**earlier, **later}}
