"""The rows that every step reads twice: in memory, or streamed from a file if they are many."""

import mmap
import shutil
import tempfile
from collections.abc import Iterator, Sequence

import torch

from relex import cache_folder

_MOST_BYTES_IN_MEMORY = 2**28
_BLOCK_VALUES = 2**22
# Up to this many rows of weights, oneDNN is faster than torch's default, by up to twice.
_NARROW = 16


def product_libraries(device: torch.device) -> str:
    """For the record. It depends on nothing timed, so that a seed's numbers repeat."""
    return "torch, and oneDNN for narrow ones" if _has_onednn(device) else "torch"


def _has_onednn(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


class Matrix:
    def __init__(self, rows: int, columns: int, device: torch.device) -> None:
        self._file_map = _file_map(4 * rows * columns) if device.type == "cpu" else None
        if self._file_map is None:
            self.values = torch.empty(rows, columns, device=device)
        else:
            self.values = torch.frombuffer(self._file_map, dtype=torch.float32).view(rows, columns)

    def blocks(self) -> Iterator[tuple[slice, torch.Tensor]]:
        step = max(1, _BLOCK_VALUES // self.values.shape[1])
        for start in range(0, len(self.values), step):
            yield slice(start, start + step), self.values[start : start + step]
            if self._file_map is not None and hasattr(mmap, "MADV_DONTNEED"):
                # The system keeps the pages while it has room, and they are no longer ours.
                self._file_map.madvise(mmap.MADV_DONTNEED)

    def gradients(self, residuals: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Each (classes, rows) @ the matrix. Classes sum to zero, so the last follows."""
        sizes = [len(each) - 1 for each in residuals]
        total = self.values.new_zeros(sum(sizes), self.values.shape[1])
        for rows, block in self.blocks():
            total.addmm_(torch.cat([each[:-1, rows] for each in residuals]), block)
        return [torch.cat([part, -part.sum(dim=0, keepdim=True)]) for part in total.split(sizes)]

    def logits(self, weights: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Each (classes, columns) @ the transposed matrix, likewise."""
        if not weights:
            return []
        stacked = torch.cat([each[:-1] for each in weights])
        is_narrow = len(stacked) <= _NARROW and _has_onednn(stacked.device)
        results = [stacked.new_empty(len(each), len(self.values)) for each in weights]
        for rows, block in self.blocks():
            product = _onednn_linear(block, stacked).T if is_narrow else stacked @ block.T
            parts = product.split([len(each) - 1 for each in weights])
            for result, part in zip(results, parts, strict=True):
                result[:-1, rows] = part
        for result in results:
            torch.sum(result[:-1], dim=0, out=result[-1]).neg_()
        return results


def _onednn_linear(rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weights, None, "none", [], "")  # noqa: SLF001


def _file_map(size: int) -> mmap.mmap | None:
    """None for a small matrix, or a disk without room. The file has no name, so none is left."""
    if size <= _MOST_BYTES_IN_MEMORY:
        return None
    folder = cache_folder.path()  # the system's folder for temporary files may itself be memory
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(folder).free < 2 * size:
            return None
        with tempfile.TemporaryFile(dir=folder) as file:
            file.truncate(size)
            return mmap.mmap(file.fileno(), size)
    except OSError:
        return None
