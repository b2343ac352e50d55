"""How long the quickstart takes in a fresh clone, and how soon a command answers."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import timed

ROUNDS = 3
PROGRAM, RUN = Path(sys.executable).with_name("allennlp"), "runs/cnn"


def seconds(command, **options):
    took, done = timed(lambda: subprocess.run(command, capture_output=True, check=False, **options))
    if b"Traceback" in done.stderr:
        sys.exit(done.stderr.decode())
    return took


with tempfile.TemporaryDirectory() as scratch:
    sentence, output, clone = (Path(scratch, name) for name in ("one.jsonl", "out", "clone"))
    sentence.write_text('{"text": "<e1>Bayer</e1> bought <e2>Monsanto</e2>."}\n')
    for arguments in (
        ["probe", "--help"],
        ["probe", RUN, "-o", output, "--no-such-flag"],
        ["probe", "no-such-run", "-o", output],
        ["predict", f"{RUN}/model.tar.gz", sentence],
    ):
        took = statistics.median(seconds([PROGRAM, *arguments]) for _ in range(ROUNDS))
        print(f"allennlp {' '.join(map(str, arguments))}: {took:.2f} s", flush=True)

    subprocess.run(["git", "clone", "--quiet", ".", clone], check=True)
    environment = os.environ | {"RELEX_CACHE": str(clone / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # as on a user's machine
    took, _ = timed(
        lambda: subprocess.run([clone / "scripts/quickstart"], env=environment, check=True)
    )
    print(f"scripts/quickstart: {took:.0f} s")
