"""Frozen features on disk, in half precision, shared by every process and keyed by content.

A folder for each set of weights holds two files that only grow. `features` has the rows. `index`
has a fixed-size record for each sentence, written after its rows are on disk, so a kill leaves at
most a tail that nothing points to, and the next writer cuts it off.
"""

import logging
import os
import struct
from typing import BinaryIO

import numpy as np
from filelock import FileLock

from relex import cache_folder

logger = logging.getLogger(__name__)

KEY_BYTES = 16
_RECORD = struct.Struct(f"<{KEY_BYTES}sQQ")  # key, first row, rows


class FeatureCache:
    def __init__(self, fingerprint: str, row_shape: tuple[int, ...]) -> None:
        self._folder = cache_folder.path("features-1") / fingerprint[:32]
        self._row_shape = row_shape
        self._row_bytes = 2 * int(np.prod(row_shape))
        self._places: dict[bytes, slice] = {}
        self._records = self._end = 0
        self._rows: np.ndarray = np.empty((0, *row_shape), np.float16)
        self.is_full = False

    def get(self, keys: list[bytes]) -> list[np.ndarray | None]:
        if not all(key in self._places for key in keys):
            self._read_new_records()
        return [self._rows[self._places[key]] if key in self._places else None for key in keys]

    def put(self, entries: dict[bytes, np.ndarray]) -> None:
        if self.is_full:
            return
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder.parent / "lock"):  # one lock, since the budget is shared
                self._read_new_records()
                self._append(
                    {key: rows for key, rows in entries.items() if key not in self._places}
                )
        except OSError as error:
            self._give_up(f"cannot be written ({error})")

    def _append(self, entries: dict[bytes, np.ndarray]) -> None:
        with (
            (self._folder / "features").open("ab") as features,
            (self._folder / "index").open("ab") as index,
        ):
            if features.tell() != self._end * self._row_bytes:  # Windows cannot cut a mapped file
                features.truncate(self._end * self._row_bytes)
            index.truncate(self._records * _RECORD.size)
            if not cache_folder.has_room(sum(rows.nbytes for rows in entries.values())):
                self._give_up(f"has reached its budget of {cache_folder.budget_gb():g} GB")
                return
            records, end = [], self._end
            for key, rows in entries.items():
                features.write(np.ascontiguousarray(rows).data)
                records.append(_RECORD.pack(key, end, len(rows)))
                end += len(rows)
            features.flush()
            os.fsync(features.fileno())
            index.write(b"".join(records))

    def _read_new_records(self) -> None:
        try:
            with (self._folder / "index").open("rb") as index:
                index.seek(self._records * _RECORD.size)
                data = index.read()
            with (self._folder / "features").open("rb") as features:
                self._add_records(data, features)
        except (FileNotFoundError, NotADirectoryError):
            return

    def _add_records(self, data: bytes, features: BinaryIO) -> None:
        # Of the open file: on NFS a path's size can be stale, and a writer would cut rows off.
        stored_rows = os.fstat(features.fileno()).st_size // self._row_bytes
        for key, start, rows in _RECORD.iter_unpack(data[: len(data) - len(data) % _RECORD.size]):
            if start != self._end or not 0 < rows <= stored_rows - start:
                break  # damaged from here on
            self._places[key] = slice(start, start + rows)
            self._records, self._end = self._records + 1, start + rows
        if self._end > len(self._rows):
            self._rows = np.memmap(features, np.float16, "r", shape=(self._end, *self._row_shape))

    def _give_up(self, reason: str) -> None:
        self.is_full = True
        logger.warning(
            "The feature cache in %s %s. Other sentences are computed each time they are needed, "
            "with the same rounding. RELEX_CACHE_GB sets the budget and RELEX_CACHE the place.",
            *(self._folder.parent, reason),
        )
