"""Finding and loading a trained model."""

from pathlib import Path

from allennlp.models.archival import Archive, load_archive

import relex.plugin  # noqa: F401 (registers what an archive names)
from relex.errors import RelexError
from relex.files import PathLike
from relex.model import RelationClassifier

ARCHIVE = "model.tar.gz"


def find_archive(run: PathLike) -> Path:
    path = Path(run)
    if not path.exists():
        raise RelexError(f"{path} does not exist. Give a run's folder or its {ARCHIVE}.")
    if path.is_file() or (path / "weights.th").is_file():  # an archive, packed or unpacked
        return path
    if not (path / ARCHIVE).is_file():
        raise RelexError(
            f"{path} holds no {ARCHIVE}. If its training was cut short, finish it with "
            "`allennlp train --recover`. For a folder of .npy files, write vectors:DIR."
        )
    return path / ARCHIVE


def load_run(run: PathLike, *, cuda_device: int = -1, overrides: str = "") -> Archive:
    archive = load_archive(find_archive(run), cuda_device=cuda_device, overrides=overrides)
    if not isinstance(archive.model, RelationClassifier):
        raise RelexError(f"{run} holds a {type(archive.model).__name__}, not a relex model.")
    archive.model.eval()
    return archive
