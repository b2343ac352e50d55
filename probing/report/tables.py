"""The main table for the terminal, Markdown and LaTeX."""

import re

from probing.report.view import RELATION, View
from probing.results import Results
from probing.verdicts import Row

_TERMINAL_WIDTH = 100
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "\u2020": r"\dag{}",
    "\u00b1": r"$\pm$",
}


def _with_margin(row: Row | None) -> str:
    if row is None:
        return ""
    margin = "" if row["low"] is None else f" \u00b1{(row['high'] - row['low']) / 2:.1f}"
    return f"{row['value']:.1f}{margin}"


def _plain(row: Row | None) -> str:
    return f"{row['value']:.1f}" if row else ""


def terminal_table(results: Results) -> str:
    view = View(results)
    columns = []
    for source in view.sources:
        show = _with_margin if source in view.models else _plain
        columns.append([view.title(source), *(show(view.row(source, t)) for t in view.columns)])
        untrained = [_plain(view.row(source, t, "untrained_accuracy")) for t in view.columns]
        if any(untrained):
            columns.append(["(untrained)", *untrained])
    names = ["", *("relation F1" if t == RELATION else view.heading(t) for t in view.columns)]
    blocks: list[list[str]] = []
    for column in columns:
        width = max(map(len, column)) + 2
        is_full = blocks and len(blocks[-1][0]) + width > _TERMINAL_WIDTH
        if not blocks or (is_full and column[0] != "(untrained)"):
            blocks.append([name.ljust(max(map(len, names))) for name in names])
        blocks[-1] = [
            line + cell.rjust(width) for line, cell in zip(blocks[-1], column, strict=True)
        ]
    tables = ["\n".join(line.rstrip() for line in block) for block in blocks]
    notes = [*view.footnotes(), view.interval_note()]
    for source in view.models:
        if unknown := view.sources[source].get("unknown_words"):
            notes.append(
                f"{source}: {unknown['tokens']:.1f}% of test tokens are unknown words, and "
                f"{unknown['arguments']:.1f}% of examples have one in an argument."
            )
    notes += [f"Skipped {task}: {reason}." for task, reason in results["skipped_tasks"].items()]
    return "\n\n".join([view.caption(), *tables, "\n".join(notes)])


def _paper_layout(view: View) -> list[list[str]]:
    """A row for each source, and under it the paper's; in a study, with the seeds' deviation."""
    table = [["", *map(view.heading, view.columns)]]
    for source, facts in view.sources.items():
        cells = []
        for task in view.columns:
            row = view.row(source, task)
            spread = view.row(source, task, f"{row['metric']}_sd") if row else None
            cells.append(_plain(row) + (f" \u00b1{spread['value']:.1f}" if spread else ""))
        table.append([view.title(source), *cells])
        if paper := facts["paper"]:
            figures = [f"{paper[task]:.1f}" if task in paper else "" for task in view.columns]
            table.append([f"{source} (paper)", *figures])
    return table


def _notes(view: View) -> str:
    has_spread = view.has("accuracy_sd") or view.has("f1_sd")
    spread = ["\u00b1 is the standard deviation over training seeds."] * has_spread
    return " ".join([view.caption(), *spread, *view.footnotes()])


def markdown_table(view: View) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))

    header, *body = (f"| {' | '.join(map(escape, row))} |" for row in _paper_layout(view))
    rule = "|---|" + "---:|" * len(view.columns)
    return "\n".join([header, rule, *body, "", escape(_notes(view)), ""])


def latex_table(view: View) -> str:
    def escape(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in _paper_layout(view))
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table*}",
            r"\resizebox{\textwidth}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * len(view.columns)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\caption{{{escape(_notes(view))}}}",
            r"\end{table*}",
            "",
        ]
    )
