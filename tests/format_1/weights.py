"""Weights by a formula, so that the fixture needs to hold only their shapes."""

import json
import tarfile

import torch


def pack(parts, archive):
    """Make an archive of the folder `parts`."""
    shapes = json.loads((parts / "shapes.json").read_text())
    weights = {}
    for number, (name, shape) in enumerate(sorted(shapes.items()), start=1):
        places = torch.arange(torch.Size(shape).numel(), dtype=torch.float64)
        weights[name] = torch.sin(number + places * places * 0.37).float().reshape(shape)
    torch.save(weights, parts / "weights.th")
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:gz") as tar:
        for name in ("config.json", "weights.th", "vocabulary"):
            tar.add(parts / name, name)
    (parts / "weights.th").unlink()
