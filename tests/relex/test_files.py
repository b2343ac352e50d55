import errno
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from relex.errors import one_message
from relex.files import atomic_path, sweep_drafts, write_text
from tests.helpers import relex, train

KILLED = """
import os, sys
from pathlib import Path
from relex.files import atomic_path
with atomic_path(Path(sys.argv[1])) as draft:
    draft.mkdir()
    (draft / "half.json").write_text("[")
    os.kill(os.getpid(), 9)
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_next_write_removes_a_killed_commands_draft(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "corpus"], check=False)
    assert any(name.endswith("-corpus") for name in names(tmp_path))
    (tmp_path / ".draft-notes").write_text("mine")
    write_text(tmp_path / "other", "")
    assert names(tmp_path) == [".draft-notes", "other"]


def test_a_draft_in_hand_is_left_alone(tmp_path):
    with atomic_path(tmp_path / "slow") as draft:
        draft.write_text("whole")
        write_text(tmp_path / "quick", "")
    assert (tmp_path / "slow").read_text() == "whole"
    assert names(tmp_path) == ["quick", "slow"]


def test_a_folder_caught_between_the_two_renames_comes_back(tmp_path):
    for name in (".draft-0123abcd-corpus", ".draft-0123abcd-corpus.old"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "which").write_text(name)
    sweep_drafts(tmp_path)
    assert names(tmp_path) == ["corpus"]
    assert (tmp_path / "corpus/which").read_text().endswith(".old")


@pytest.mark.parametrize("source", ["in.csv", "."])
def test_written_sentences_never_replace_an_input(tmp_path, source):
    text = "text,label\n" + "".join(f"<e1>a{i}</e1> met <e2>b</e2>,x\n" for i in range(20))
    (tmp_path / "in.csv").write_text(text)
    (tmp_path / "link").symlink_to("in.csv")
    for output in ("in.csv", "link"):
        with pytest.raises(SystemExit, match="is an input"):
            relex(
                "prepare", "x", "--from", tmp_path / source, "--write-sentences", tmp_path / output
            )
    assert (tmp_path / "in.csv").read_text() == text


@contextmanager
def files_of_at_most(size):
    """Fails a write as a full disk does: with an error that names no file."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_failed_write_names_its_file(tmp_path, capsys):
    with files_of_at_most(300_000):
        with pytest.raises(SystemExit, match=f"error: {tmp_path}/sample: File too large"):
            relex("prepare", "sample", "-o", tmp_path / "sample")
        assert names(tmp_path) == []
        with pytest.raises(SystemExit, match=rf"error: {tmp_path}/run/\w+\.th: File too large"):
            train(tmp_path, "learned(500)")


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_exhausted_memory_is_one_message(allocate):
    with pytest.raises(SystemExit, match="out of memory"), one_message():
        allocate(2**50)


def test_a_full_disk_has_a_remedy_and_a_fault_of_ours_keeps_its_traceback():
    with pytest.raises(SystemExit, match=r"out: No space\. Make room"), one_message():
        raise OSError(errno.ENOSPC, "No space", "out")
    with pytest.raises(RuntimeError), one_message():
        torch.ones(2) @ torch.ones(3)
