"""Today's code beside the released commit's, on one machine. Name parts to run only those."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import timed

RELEASED = "0c66150"
# The first release that could audit a classifier.
WITH_AUDIT = "dd5457a"
ROUNDS = 3
BIN, HERE = Path(sys.executable).parent, Path(__file__).resolve().parent
RUN = os.environ.get("RUN", "runs/cnn")


def unpack(commit, folder):
    folder.mkdir()
    archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def seconds(command, code=None):
    environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
    options = {"env": environment, "capture_output": True, "check": False}
    took, done = timed(lambda: subprocess.run(command, **options))
    if b"Traceback" in done.stderr:
        sys.exit(done.stderr.decode())
    return took


def commands(released):
    sentence = released / "one.jsonl"
    sentence.write_text('{"text": "<e1>Bayer</e1> bought <e2>Monsanto</e2>."}\n')
    for arguments in (
        ["probe", "--help"],
        ["probe", RUN, "-o", released / "out", "--no-such-flag"],
        ["probe", "no-such-run", "-o", released / "out"],
        ["predict", f"{RUN}/model.tar.gz", sentence],
    ):
        command, title = [BIN / "allennlp", *arguments], " ".join(map(str, arguments))
        rounds = [(seconds(command, released), seconds(command)) for _ in range(ROUNDS)]
        before, now = map(statistics.median, zip(*rounds, strict=True))
        print(f"allennlp {title}: {before:.2f} s, now {now:.2f} s", flush=True)
    for arguments in (["--help"], ["probe", "--help"]):
        took = statistics.median(seconds([BIN / "relex", *arguments]) for _ in range(ROUNDS))
        print(f"relex {' '.join(arguments)}: {took:.2f} s", flush=True)


def on_both(released, script, *arguments, threads=None):
    """Each side with its own configs. A relative path is each side's own script."""
    for name, root in (("released", released), ("now", Path.cwd())):
        print(f"-- {name}", flush=True)
        environment = os.environ | {"PYTHONPATH": str(root)}
        environment |= {"OMP_NUM_THREADS": threads} if threads else {}
        command = [sys.executable, root / script, *arguments]
        subprocess.run(command, cwd=root, env=environment, check=True)


def quickstart(released):
    """Packages come from the installers' caches, if an earlier run has filled them."""
    for commit in (RELEASED, "HEAD"):
        clone = unpack(commit, released.with_name(f"clone-{commit}"))
        environment = os.environ | {"RELEX_CACHE": str(clone / "cache")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # as on a user's machine
        options = {"env": environment, "capture_output": True, "check": True}
        took, _ = timed(lambda c=clone, o=options: subprocess.run([c / "scripts/quickstart"], **o))
        print(f"scripts/quickstart at {commit}: {took:.0f} s", flush=True)


def with_inputs(commit, folder):
    code = unpack(commit, folder)
    for inputs in ("data", "probes", "runs"):
        (code / inputs).symlink_to(Path(inputs).resolve())
    subprocess.run(
        [sys.executable, "-m", "compileall", "-q", "relex", "probing"], cwd=code, check=True
    )
    return code


PARTS = {
    "audit": lambda r: on_both(with_inputs(WITH_AUDIT, r.with_name("audit")), HERE / "audit.py"),
    "commands": commands,
    "encoders": lambda r: on_both(r, HERE / "encoders.py", "bilstm", "self_attention", threads="1"),
    "solver": lambda r: on_both(r, "scripts/benchmarks/solver.py", threads="1"),
    "scale": lambda r: on_both(r, "scripts/benchmarks/scale.py"),
    "prepare": lambda r: on_both(r, HERE / "prepare.py", "106000"),
    "quickstart": quickstart,
}

with tempfile.TemporaryDirectory() as scratch:
    code = with_inputs(RELEASED, Path(scratch, "released"))
    subprocess.run([sys.executable, "-m", "compileall", "-q", "relex", "probing"], check=True)
    for part in sys.argv[1:] or PARTS:
        PARTS[part](code)
