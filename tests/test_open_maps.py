"""Windows refuses to rename, replace, cut or remove a file that is mapped. Linux can tell when."""

import os
import sys
from pathlib import Path

import pytest

import probing
from tests.helpers import relex, train

MAPS = Path("/proc/self/maps")
pytestmark = pytest.mark.skipif(not MAPS.exists(), reason="needs Linux's list of mapped files")


def mapped_within(folder):
    lines = (line for line in MAPS.read_text().splitlines() if str(folder) in line)
    files = (line.split(maxsplit=5)[-1] for line in lines)
    return {file for file in files if Path(file).is_relative_to(folder)}


@pytest.fixture
def refused(tmp_path):
    """What Windows would refuse under tmp_path. An audit hook cannot be removed, so it goes idle."""
    found, watched = [], [str(tmp_path)]

    def hook(event, arguments):
        if watched and event in ("os.rename", "os.remove", "shutil.rmtree"):
            for path in arguments[: 2 if event == "os.rename" else 1]:
                if os.path.abspath(path).startswith(watched[0]):
                    found.extend(mapped_within(os.path.abspath(path)))

    sys.addaudithook(hook)
    yield found
    watched.clear()


def test_the_watch_sees_a_mapped_file_go(refused, tmp_path):
    import numpy as np

    held = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", shape=(4,))
    (tmp_path / "a.npy").unlink()
    assert len(held) and refused


def test_no_file_is_replaced_while_it_is_mapped(refused, tmp_path, cnn_run):
    for _ in range(2):
        relex("prepare", "glove", "--from", "glove.txt", "-o", tmp_path / "glove", "--force")
    for run in (cnn_run, train(tmp_path / "other")):
        probing.run({"one": run}, output=tmp_path / "out", tasks="ArgOrd", budget=200)
        assert not mapped_within(tmp_path / "out")
    assert refused == []
