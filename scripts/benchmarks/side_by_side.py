"""Whole commands and epochs, beside the released commit's code in the same environment."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import timed

RELEASED = "0c66150"
ROUNDS = 3
BIN = Path(sys.executable).parent
RUN = os.environ.get("RUN", "runs/cnn")


def seconds(command, code=None):
    environment = os.environ | ({"PYTHONPATH": str(code)} if code else {})
    options = {"env": environment, "capture_output": True, "check": False}
    took, done = timed(lambda: subprocess.run(command, **options))
    if b"Traceback" in done.stderr:
        sys.exit(done.stderr.decode())
    return took


with tempfile.TemporaryDirectory() as folder:
    code, sentence = Path(folder, "released"), Path(folder, "one.jsonl")
    code.mkdir()
    archive = subprocess.run(["git", "archive", RELEASED], capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", code], input=archive.stdout, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", code, "relex", "probing"], check=True)
    sentence.write_text('{"text": "<e1>Bayer</e1> bought <e2>Monsanto</e2>."}\n')
    for arguments in (
        ["probe", "--help"],
        ["probe", RUN, "-o", folder, "--no-such-flag"],
        ["probe", "no-such-run", "-o", f"{folder}/out"],
        ["predict", f"{RUN}/model.tar.gz", sentence],
    ):
        command = [BIN / "allennlp", *arguments]
        rounds = [(seconds(command, code), seconds(command)) for _ in range(ROUNDS)]
        before, now = map(statistics.median, zip(*rounds, strict=True))
        title = " ".join(map(str, arguments))
        print(f"allennlp {title}: {before:.2f} s, now {now:.2f} s, {before / now:.1f} times faster")
    for arguments in (["--help"], ["probe", "--help"]):
        took = statistics.median(seconds([BIN / "relex", *arguments]) for _ in range(ROUNDS))
        print(f"relex {' '.join(arguments)}: {took:.2f} s", flush=True)
    # Each side's own configs, and so its own optimiser settings.
    (code / "data").symlink_to(Path("data").resolve())
    for name, root in (("released", code), ("now", Path.cwd())):
        print(f"-- {name}", flush=True)
        script = [sys.executable, Path(__file__).resolve().with_name("encoders.py")]
        environment = os.environ | {"PYTHONPATH": str(root), "OMP_NUM_THREADS": "1"}
        subprocess.run([*script, "bilstm", "self_attention"], cwd=root, env=environment, check=True)
