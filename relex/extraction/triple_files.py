"""Writes the triples of documents. It replaces a file only when done, and never an input."""

import inspect
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from relex.errors import RelexError
from relex.extraction.document_files import has_records, read_documents
from relex.extraction.extractor import Extracted, Extractor, Tally
from relex.extraction.label_studio import CONFIG_HEADER, as_task
from relex.files import PathLike, atomic_path, check_not_an_input, is_within, naming
from relex.progress import counted, progress

TRIPLES, DOCUMENTS, LABEL_STUDIO = "triples", "documents", "label_studio"
_STARTS_OF_OUR_LINES = (b'{"document": ', b'{"id": ', b'[\n{"data": ')


class Output:
    """The place where triples are written: `path`, or standard output if that is None.

    Create it before the command reads anything.

    `inputs` are the files and folders that the user named. A model may read further files, which
    no flag names, so every file that Python opens from here on counts as an input too.
    """

    def __init__(self, path: Path | None, inputs: Iterable[PathLike]) -> None:
        self._path = path
        self._inputs = set(map(os.path.abspath, inputs))
        self._is_watching = False
        if path is None:
            return
        if path.is_dir():
            raise RelexError(f"{path} is a folder. Name a file, as in {path / 'triples.jsonl'}.")
        if path.is_file():
            _check_not_part_of_a_model(path, self._inputs)
            self.check()
            self._is_watching = True
            sys.addaudithook(self._note_opening)

    def _note_opening(self, event: str, arguments: tuple[object, ...]) -> None:
        if self._is_watching and event == "open" and isinstance(arguments[0], str | os.PathLike):
            self._inputs.add(os.path.abspath(arguments[0]))

    def check(self) -> None:
        """Refuse an output that the command has read so far."""
        if self._path and self._path.is_file():
            # Python may have read a module's compiled form in place of its source.
            modules = list(sys.modules.values())
            sources = (inspect.getattr_static(each, "__file__", None) for each in modules)
            named = (each for each in sources if isinstance(each, str))
            check_not_an_input(self._path, [*self._inputs, *named])

    @contextmanager
    def opened(self) -> Iterator[IO[str]]:
        path = self._path
        try:
            self.check()
            if path is None:
                yield sys.stdout
            elif path.exists() and not path.is_file():  # a pipe or a device, such as /dev/null
                with naming(path), path.open("w", encoding="utf-8", newline="") as file:
                    yield file
            else:
                with atomic_path(path.resolve()) as draft:
                    with draft.open("w", encoding="utf-8", newline="") as file:
                        if path.exists():
                            shutil.copymode(path, draft)
                        yield file
                    self.check()
        finally:
            self._is_watching = False


def _check_not_part_of_a_model(path: Path, inputs: Iterable[str]) -> None:
    """Refuse an output that may be one of a model's files.

    Libraries read weights and tokenizers in native code, where Python does not see it.
    """
    with path.open("rb") as file:
        start = file.read(1024)
    if not start or start.startswith(_STARTS_OF_OUR_LINES):
        return
    if any(is_within(path, each) for each in inputs):
        raise RelexError(f"{path} is an input of this command. Write to another file.")
    if b"\0" in start:
        raise RelexError(
            f"{path} is a binary file, such as a model's weights. Write to another file."
        )


def check_inputs(paths: Sequence[Path]) -> None:
    """Refuse inputs that cannot be used, so that the user need not wait for the model to load."""
    for path in paths:
        if path.is_dir():
            raise RelexError(f"{path} is a folder. Name its files, as in {path / '*.txt'}.")
        if not path.is_file():
            raise RelexError(f"{path} is not a file. Check the path.")


def config_beside(tasks: Path | None) -> Path:
    """Return where the labelling config of Label Studio's tasks goes."""
    if tasks is None or tasks.suffix.lower() != ".json":
        raise RelexError("Label Studio imports a JSON file. Name one, as in -o tasks.json.")
    path = tasks.with_suffix(".xml")
    if path.exists() and not path.read_bytes().startswith(CONFIG_HEADER.encode()):
        raise RelexError(f"the labelling config would replace {path}. Choose another -o.")
    return path


def _records(result: Extracted, layout: str) -> list[dict[str, Any]]:
    if layout == TRIPLES or result.refusal:
        return result.triples
    document = result.document._replace(relations=[*result.document.relations, *result.unanswered])
    if layout == LABEL_STUDIO:
        return [as_task(document)]
    return [document._replace(is_by_model=True).to_record()]


def extract_files(extractor: Extractor, paths: Sequence[Path], file: IO[str], layout: str) -> None:
    """Write a line for each triple or document. Raise an error if most of the work was not done."""
    for path in () if extractor.finds_entities else paths:
        if not has_records(path):
            raise RelexError(
                f"{path} is plain text, so its entities must be found. Train with entities=true. "
                "Or add --entities, with a spaCy pipeline such as en_core_web_sm, or with hf:MODEL "
                "for a token classifier."
            )
    # Label Studio reads one array, and not JSON Lines.
    is_array, written = layout == LABEL_STUDIO, 0
    for result in progress(extractor.extract(read_documents(paths)), "documents"):
        for record in _records(result, layout):
            # On a terminal of any encoding, escapes keep a line sound JSON.
            line = json.dumps(record, ensure_ascii=file is sys.stdout)
            file.write(f"{',' if written else '['}\n{line}" if is_array else f"{line}\n")
            written += 1
        file.flush()
    file.write("\n]\n" * is_array)
    tally = extractor.tally
    if not tally.documents:
        raise RelexError("the files are empty.")
    if tally.refused == tally.documents:
        raise RelexError("no document could be read.")
    if 2 * tally.refused > tally.documents:
        raise RelexError(
            f"{tally.refused:,} of {tally.documents:,} documents were left out, for the reasons "
            "above. Correct or remove them, and run the command again."
        )
    extractor.types.check_shares_one(tally.types)
    if 2 * tally.unanswered > tally.pairs:
        raise RelexError(
            f"the model gave no label for {tally.unanswered:,} of {tally.pairs:,} pairs. Check "
            "that it answers with its labels, and that the sentences fit its input."
        )


def summary(tally: Tally) -> Iterator[str]:
    read = tally.documents - tally.refused
    yield (
        f"Found {counted(tally.triples.total(), 'triple')} in {counted(read, 'document')}, with "
        f"{counted(tally.sentences, 'sentence')}, {counted(tally.entities, 'entity', 'entities')} "
        f"and {counted(tally.pairs, 'pair')}."
    )
    if tally.triples:
        yield "  labels    " + ", ".join(
            f"{x} {count:,}" for x, count in tally.triples.most_common()
        )
    if tally.refused:
        yield f"  left out  {tally.refused:,} of {tally.documents:,} documents, each named above"
    for note, count in (+tally.notes).items():
        yield f"  note      {count:,} {note}"
