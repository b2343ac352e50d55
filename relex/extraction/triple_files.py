"""Writes the triples of documents. It replaces a file only when done, and only its own."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from relex.errors import RelexError
from relex.extraction.document_files import MAX_BYTES, has_records, read_documents
from relex.extraction.extractor import Extracted, Extractor, Tally
from relex.extraction.label_studio import CONFIG_HEADER, as_task
from relex.files import atomic_path, check_not_an_input, naming
from relex.progress import counted, progress
from relex.text.documents import LABELLED_BY, MODEL

TRIPLES, DOCUMENTS, LABEL_STUDIO = "triples", "documents", "label_studio"
_START_OF_TASKS = b'[\n{"data": '


def check_output(path: Path | None, inputs: Sequence[Path]) -> None:
    """Refuse to replace any file but an earlier output, since a slip in `-o` could name a note."""
    if path is None:
        return
    if path.is_dir():
        raise RelexError(f"{path} is a folder. Name a file, as in {path / 'triples.jsonl'}.")
    if path.is_file():
        check_not_an_input(path, inputs)
        if not _is_an_output(path):
            raise RelexError(
                f"{path} holds something that `relex extract` did not write. Write to another "
                "file, or delete that one."
            )


def _is_an_output(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(len(_START_OF_TASKS))
        if start in (b"", _START_OF_TASKS):
            return True
        try:
            first = json.loads(start + file.readline(MAX_BYTES))
        except (ValueError, RecursionError):
            return False
    return isinstance(first, dict) and (
        first.keys() >= {"document", "sentence", "head"} or first.get(LABELLED_BY) == MODEL
    )


@contextmanager
def opened_output(path: Path | None) -> Iterator[IO[str]]:
    """Open the file, which appears only on success, or else the standard output."""
    if path is None:
        yield sys.stdout
    elif path.exists() and not path.is_file():  # a pipe or a device, such as /dev/null
        with naming(path), path.open("w", encoding="utf-8", newline="") as file:
            yield file
    else:
        with (
            atomic_path(path.resolve()) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            if path.exists():
                shutil.copymode(path, draft)
            yield file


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
