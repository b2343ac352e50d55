"""Vectors that another toolkit wrote."""

from pathlib import Path

import numpy as np

from probing.sources.base import SourceOptions, VectorSource, register_source
from relex.corpus import SPLITS
from relex.errors import RelexError
from relex.files import file_hash, read_json, value_hash


@register_source("vectors")
class VectorFiles(VectorSource):
    """A folder of train.npy, dev.npy and test.npy, a row for each example in corpus order."""

    is_dumped = False

    def __init__(self, location: str, options: SourceOptions) -> None:
        super().__init__(location, options)
        for split in SPLITS:
            self.vectors(split)  # maps the file and checks its size, without reading it

    def _path(self, split: str) -> Path:
        path = Path(self.location) / f"{split}.npy"
        if not path.is_file():
            raise RelexError(f"{path} does not exist. Save each split's vectors with numpy.save.")
        return path

    def vectors(self, split: str) -> np.ndarray:
        path, examples = self._path(split), self.options.corpus.splits[split]
        try:
            vectors = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError) as error:
            raise RelexError(
                f"{path} is not an array of numbers from numpy.save: {error}"
            ) from None
        if vectors.ndim and len(vectors) != len(examples):
            raise RelexError(
                f"{path} has {len(vectors):,} rows, and the {split} split has {len(examples):,} "
                "examples. Write a row for each, in the corpus's order."
            )
        ids = path.with_suffix(".ids.json")
        if ids.is_file() and read_json(ids) != [example.id for example in examples]:
            raise RelexError(f"{ids} lists other examples than the corpus's {split} split.")
        return vectors

    def fingerprint(self) -> str:
        return value_hash([file_hash(self._path(split)) for split in SPLITS])
