import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from probing.report import write_report
from relex.corpus import Corpus
from tests.conftest import missing_tool
from tests.helpers import allennlp, read_rows

SCRIPT = "<script>document.title='ran'</script>"
NAME = "my_model 5% $x$ & #1"


@pytest.fixture(scope="module")
def report(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    splits = {
        split: [
            replace(e, id=f"@{i}", tokens=(SCRIPT, *e.tokens[1:]), head_type=("=1+1", "<b>")[i % 2])
            for i, e in enumerate(part)
        ]
        for split, part in corpus.splits.items()
    }
    Corpus(replace(corpus.info, name=SCRIPT), splits).save(folder / "data")
    for split, part in splits.items():
        np.save(folder / split, np.random.default_rng(0).normal(size=(len(part), 3)))
    allennlp("probe", f"{NAME}=vectors:{folder}", "--data", folder / "data", "-o", folder / "out")
    return folder / "out"


def test_a_browser_shows_the_page_with_users_text_as_text(report, tmp_path):
    browser = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser or missing_tool("Chromium"),
        *flags,
        f"--user-data-dir={tmp_path}",
        "--dump-dom",
    ]
    page = subprocess.run(
        [*command, (report / "report.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    ).stdout
    assert "<script" not in page
    assert page.count("&lt;script&gt;document.title") > 10
    assert "<th>&lt;b&gt;</th>" in page
    assert '<mark class="head">' in page
    assert (
        len(re.findall(r'<span class="answer \w+">\w+</span>\s+[\d.]+ (?:above|below)', page)) == 14
    )
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^#"][^"]*)', page)} == {"data:"}


def test_csv_cells_stay_text(report):
    rows = [
        row for row in read_rows(report / f"predictions/{NAME}.csv") if row["task"] == "TypeHead"
    ]
    assert (rows[0]["example_id"], rows[0]["gold"]) == ("'@0", "'=1+1")
    assert (
        min(float(row["value"]) for row in read_rows(report / "results.csv")) < 0
    )  # still numbers


def test_tables_and_figures_keep_names_as_text(report):
    assert r"my\_model 5\% \$x\$ \& \#1 &" in (report / "table.tex").read_text()
    assert r"| my\_model 5% \$x\$ \& \#1 |" in (report / "table.md").read_text()
    for name in ("heatmap", "intervals"):
        assert NAME in ElementTree.parse(report / f"figures/{name}.svg").getroot().itertext()


def test_the_page_is_drawn_from_results_json_alone(report, tmp_path):
    shutil.copy(report / "results.json", tmp_path)
    assert write_report(tmp_path).read_text() == (report / "report.html").read_text()
