"""Where torch computes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

from relex.errors import RelexError

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

_chosen: ContextVar[torch.device | None] = ContextVar("device", default=None)


def find_device(name: str | None = None) -> torch.device:
    """ "cpu", "cuda", "cuda:N" or "mps". By default the one in use, or else the best there is."""
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = [f"cuda:{index}" for index in range(gpus)]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name is None or name.lower() == "auto":
        return _chosen.get() or torch.device(present[0])
    wanted = re.sub(r"^(cuda|gpu)$", "cuda:0", name.lower())
    if wanted not in present:
        raise RelexError(f"this machine has no device {name}. Choose from {', '.join(present)}.")
    return torch.device(wanted)


@contextmanager
def using_device(name: str | None) -> Iterator[None]:
    token = _chosen.set(find_device(name))
    try:
        yield
    finally:
        _chosen.reset(token)
