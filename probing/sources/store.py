"""Vectors are encoded once: dumped to the output folder, and kept in the cache by content."""

import hashlib
import shutil
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from tqdm import tqdm

from probing.probes import Vectors, as_array, check_vectors
from probing.sources.base import Layer, VectorSource
from relex import cache_folder
from relex.corpus import SPLITS, Corpus
from relex.errors import RelexError
from relex.files import atomic_path, value_hash, write_json, write_text

_PART = "vectors-1"
# Frozen features cost far more to compute again, so most of the cache is left to them.
_BUDGET_SHARE = 0.25


class VectorStore:
    def __init__(self, corpus: Corpus) -> None:
        self._ids = {split: [each.id for each in corpus.splits[split]] for split in SPLITS}
        self.contents = {split: _content_hash(corpus, split) for split in SPLITS}

    def fetch(self, source: VectorSource, folder: Path, role: str = "") -> dict[Layer, Vectors]:
        """`role` keeps an untrained twin apart, even if its fingerprint is its model's."""
        by_split = {split: self._fetch_split(source, folder, split, role) for split in SPLITS}
        layers: dict[Layer, Vectors] = {}
        for layer in source.layers():
            layers[layer] = vectors = {split: by_split[split][layer] for split in SPLITS}
            for split in SPLITS:
                check_vectors(vectors[split], vectors["train"], f"the {split} vectors")
        return layers

    def _fetch_split(
        self, source: VectorSource, folder: Path, split: str, role: str
    ) -> dict[Layer, np.ndarray]:
        if not source.is_dumped:
            return {None: source.vectors(split)}
        identity = (version("relex"), type(source).__name__, source.fingerprint(), role)
        layers = source.layers()
        keys = {layer: value_hash(*identity, self.contents[split], layer) for layer in layers}
        paths = {
            layer: folder / ("" if layer == layers[-1] else f"layer-{layer}") / f"{split}.npy"
            for layer in layers
        }
        missing = {layer: paths[layer] for layer in layers if not _reuse(keys[layer], paths[layer])}
        if missing:
            _encode(source, split, missing, len(self._ids[split]))
        for layer, path in paths.items():
            write_json(path.with_suffix(".ids.json"), self._ids[split])
            write_text(path.with_suffix(".key"), keys[layer])
            _keep(keys[layer], path)
        return {layer: np.load(path, mmap_mode="r") for layer, path in paths.items()}


def _content_hash(corpus: Corpus, split: str) -> str:
    digest = hashlib.sha256()
    for example in corpus.splits[split]:
        digest.update(repr(example).encode())
    return digest.hexdigest()


def _cached(key: str) -> Path:
    return cache_folder.path(_PART, key[:2], f"{key}.npy")


def _reuse(key: str, path: Path) -> bool:
    key_file = path.with_suffix(".key")
    if path.is_file() and key_file.is_file() and key_file.read_text() == key:
        return True
    key_file.unlink(missing_ok=True)  # so that a kill cannot leave the old key on new vectors
    if not _cached(key).is_file():
        return False
    with atomic_path(path) as draft:
        shutil.copyfile(_cached(key), draft)
    return True


def _keep(key: str, path: Path) -> None:
    if _cached(key).is_file():
        return
    # The dump is enough to go on, so a cache that is full or read-only costs only later runs.
    size = path.stat().st_size
    if cache_folder.has_room(size) and cache_folder.has_room(size, _PART, _BUDGET_SHARE):
        with suppress(OSError), atomic_path(_cached(key)) as draft:
            shutil.copyfile(path, draft)


def _encode(source: VectorSource, split: str, paths: dict[Layer, Path], size: int) -> None:
    with ExitStack() as stack:
        bar = stack.enter_context(
            tqdm(desc=f"encoding {split}", total=size, leave=False, disable=None)
        )
        arrays: dict[Layer, np.memmap] = {}
        done = 0
        for rows, block in source.blocks(split):
            done += len(rows)
            if done > size:
                break
            for layer, path in paths.items():
                vectors = as_array(block[layer])
                if layer not in arrays:
                    draft = stack.enter_context(atomic_path(path))
                    shape = (size, *vectors.shape[1:])
                    arrays[layer] = np.lib.format.open_memmap(draft, "w+", np.float32, shape)
                arrays[layer][list(rows)] = vectors
            bar.update(len(rows))
        if done != size:
            raise RelexError(f"it gave {done:,} vectors for the {size:,} examples of {split}.")
        for array in arrays.values():
            array.flush()
