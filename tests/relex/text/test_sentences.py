"""Cutting documents into sentences, however their lines are broken."""

import random
import textwrap
from itertools import pairwise

import pytest

from relex.corpus import sample
from relex.text.sentences import sentence_starts


def sentences(text, *names):
    entities = [(text.index(name), text.index(name) + len(name)) for name in names]
    starts = sentence_starts(text, entities)
    return [" ".join(text[start:end].split()) for start, end in pairwise([*starts, len(text)])]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n", "\n  "])
def test_wrapping_at_any_width_changes_no_sentence(line_end):
    generator = random.Random(0)
    written = [each.text for each in sample.generate(200)]
    written += ["Dr. Ode and J. Rask et al. met in St. Ives - a port - in 1998."] * 30
    for _ in range(200):
        chosen = generator.sample(written, generator.randint(1, 6))
        lines = textwrap.wrap(" ".join(chosen), generator.randint(30, 120), break_on_hyphens=False)
        assert sentences(line_end.join(lines)) == chosen


@pytest.mark.parametrize(
    "text",
    [
        "The pump for the lock gates was designed by\nTamtek Systems for the council in Great\nElwick.",
        "It was made by\nTamtek Systems, which has worked for the harbour board for many years.",
        "Ann married\nBo Rask in the old church of the town in which they had both grown up.",
        "Bo Rask, of Memphis, Tenn. , wrote it.",
        "\n".join(["THE PUMP FOR THE GATES WAS MADE HERE"] * 9),
        "\n".join(["> The pump for the gates was made here"] * 9),
        "\n".join(["这家公司在去年春天收购了另一家制造"] * 9),
    ],
)
def test_a_sentence_in_doubt_stays_together(text):
    names = ["Bo Rask"] if "Bo Rask" in text else []
    assert len(sentences(text, *names)) == 1


@pytest.mark.parametrize(
    "lines",
    [
        ["Early life", "She was born in Oslo, where her father kept a shop."],
        ["# A heading as long as its text", "She was born in Oslo."],
        ["## **Results** as long as this", "She was born in Oslo."],
        ["Our clients:", "- Acme of Oslo", "- Bolt of Rome", "- the city"],
        ["| Ann | Acme |", "| Bo | Bolt |"],
        [f"{name} founded Acme" for name in ("Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus")],
        [f"{name} works for acme inc." for name in ("ann", "bo", "cy", "di", "ed", "flo", "gus")],
        ["Ann founded Acme.", "Bo founded Bolt."],
    ],
)
def test_headings_and_items_stand_alone(lines):
    assert sentences("\n".join(lines)) == lines


def test_a_heading_above_wrapped_text_stands_alone():
    sentence = "The pump for the lock gates was designed by Tamtek Systems for Great Elwick."
    assert sentences(f"History\n{textwrap.fill(sentence, 44)}") == ["History", sentence]
