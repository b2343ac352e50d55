import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pytest

from probing import Results
from probing.report import browser, write_report
from relex.corpus import Corpus
from tests.conftest import missing_tool
from tests.helpers import allennlp, read_rows, values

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


def page_in_browser(report, tmp_path, address=""):
    """After its script has run, and without the script and its data."""
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        program or missing_tool("Chromium"),
        *flags,
        f"--user-data-dir={tmp_path}",
        "--dump-dom",
    ]
    page = subprocess.run(
        [*command, (report / "report.html").as_uri() + address],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    ).stdout
    return re.sub(r"(?s)<script.*?</script>", "", page, count=2)


def test_a_browser_shows_the_page_with_users_text_as_text(report, tmp_path):
    page = page_in_browser(report, tmp_path, "#sentences?about=task:TypeHead&outcome=")
    assert "<script" not in page
    assert "&lt;script&gt;document.title" in page[page.index("<dialog") :]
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


@pytest.fixture(scope="module")
def edited(cnn_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edited")
    flags = ("--tasks", "ArgOrd,TypeHead", "--analyses", "all")
    allennlp("probe", f"{NAME}={cnn_run}", *flags, "-o", folder)
    return folder


def listed_ids(page):
    return re.findall(r"\(id ([^)]+)\)</small></li>", page[page.index("<dialog") :])


@pytest.mark.parametrize("outcome", ["right", "wrong"])
def test_the_sentences_behind_a_figure_are_those_of_the_predictions(edited, tmp_path, outcome):
    rows = [
        row for row in read_rows(edited / f"predictions/{NAME}.csv") if row["task"] == "relation"
    ]
    wanted = [row for row in rows if (row["gold"] == row["predicted"]) == (outcome == "right")]
    relation = wanted[0]["gold"]
    wish = {"model": NAME, "about": "task:relation", "relation": relation, "outcome": outcome}
    page = page_in_browser(edited, tmp_path, f"#sentences?{urlencode(wish)}")
    expected = {row["example_id"] for row in wanted if row["gold"] == relation}
    assert f">{len(expected)} listed." in page
    assert set(listed_ids(page)) <= expected
    assert len(listed_ids(page)) == min(len(expected), 25)


def test_the_sentences_behind_an_edit_are_those_of_its_table(edited, tmp_path):
    rows = [
        row
        for row in read_rows(edited / f"edits/{NAME}.csv")
        if (row["edit"], row["variant"], row["draw"]) == ("Context", "edit", "1")
    ]
    page = page_in_browser(edited, tmp_path, "#sentences?about=edit:Context")
    wrong = {row["example_id"] for row in rows if row["after"] != row["expected"]}
    assert f">{len(wrong)} listed." in page
    assert set() < set(listed_ids(page)) <= wrong


def test_the_first_screen_states_the_figures_of_the_results(edited):
    found = values(Results.load(edited))
    screen = (edited / "report.html").read_text().partition("<nav>")[0]
    assert f"Its F1 on test is {found[NAME, 'relation', 'f1']:.1f} (" in screen
    drops = [value for (_, _, metric), value in found.items() if metric == "edit_drop"]
    assert f"in the test sentences costs {max(drops):.0f} points" in screen
    assert "generated by a grammar" in screen


def test_fewer_sentences_are_packed_when_all_would_not_fit(edited, monkeypatch):
    sentences = Results.load(edited).sentences
    whole = browser.packed(sentences, [NAME])
    monkeypatch.setattr(browser, "_MOST_BYTES", len(json.dumps(whole)) // 2)
    part = browser.packed(sentences, [NAME])
    assert 0 < len(part["cases"]) < len(whole["cases"])
    assert all(at < len(part["cases"]) for e in part["edits"].values() for at, _ in e["cases"])


def test_the_latex_compiles_with_every_reference(edited, tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("bibtex")):
        missing_tool("pdflatex and bibtex")
    shutil.copytree(edited / "latex", tmp_path, dirs_exist_ok=True)
    shutil.copy(edited / "table.tex", tmp_path)
    parts = sorted(path.stem for path in tmp_path.glob("*.tex"))
    assert parts == ["edits", "methods", "probes", "scores", "swap", "table"]
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx,natbib}\begin{document}"
        + "".join(rf"\input{{{part}}}" for part in parts)
        + r"\bibliographystyle{plainnat}\bibliography{references}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "main"]
    for command in (latex, ["bibtex", "main"], latex, latex):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout
    assert "undefined" not in done.stdout
    assert (tmp_path / "main.bbl").read_text().count(r"\bibitem") == 8


def test_latex_that_the_user_took_over_stays(report, tmp_path):
    shutil.copytree(report, tmp_path, dirs_exist_ok=True)
    (tmp_path / "latex/methods.tex").write_text("My own words.")
    write_report(tmp_path)
    assert (tmp_path / "latex/methods.tex").read_text() == "My own words."


def test_the_page_is_drawn_from_the_results_and_their_sentences_alone(report, tmp_path):
    shutil.copy(report / "results.json", tmp_path)
    assert "<script" not in write_report(tmp_path).read_text()
    shutil.copy(report / "sentences.json.gz", tmp_path)
    assert write_report(tmp_path).read_text() == (report / "report.html").read_text()
