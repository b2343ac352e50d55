from tests.helpers import ROOT


def test_the_tables_are_those_of_the_committed_rows(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts/reproduction")
    import measured
    import tables

    page, rows = (ROOT / "docs/results.md").read_text(), measured.read()
    assert tables.filled(page, rows) == page
    rows[0].value += 1
    assert tables.filled(page, rows) != page
