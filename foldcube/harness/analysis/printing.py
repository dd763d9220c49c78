"""Results as text for a terminal, and as JSON."""

import json
import textwrap

import pandas as pd
from rich.cells import cell_len

from foldcube.harness.analysis import summary
from foldcube.harness.analysis.across import Scoreboard
from foldcube.harness.analysis.comparison import POSTERIOR, Comparison
from foldcube.harness.analysis.headline import Headline
from foldcube.harness.analysis.significance import LEVEL
from foldcube.harness.analysis.wording import number, p_value, span


def headline_text(headline: Headline) -> str:
    """Which method wins, with each method's score, its interval and the test."""
    blocks = [
        wrapped(" ".join(summary.verdict(headline))),
        aligned(summary.standings_table(headline)),
        wrapped(*summary.bases(headline), summary.about_test(headline)),
        wrapped(*(f"Note: {caveat}" for caveat in summary.caveats(headline))),
    ]
    return "\n\n".join(filter(None, blocks))


def scoreboard_text(board: Scoreboard) -> str:
    rows = [[str(name), *map(number, row)] for name, row in board.scores.iterrows()]
    rows.append(["mean rank", *(f"{rank:.2f}" for rank in board.friedman().mean_ranks)])
    return aligned(pd.DataFrame(rows, columns=[board.metric.title, *board.scores]))


def about_comparison(comparison: Comparison) -> str:
    """Which test was used and why, and what was left out."""
    test, rows = comparison.test, len(comparison.table)
    if test is None:
        return wrapped("There is no pair of methods to test.", *comparison.remarks)
    holm = (
        f", with Holm's adjustment over {rows} rows" if rows > 1 and test.name != "nemenyi" else ""
    )
    return wrapped(
        f"Differences are tested by the {test.title}{holm}. {test.why}", *comparison.remarks
    )


def comparison_text(comparison: Comparison) -> str:
    if comparison.test is None:
        return about_comparison(comparison)
    legend = f"The difference is method minus against. * marks an adjusted p below {LEVEL}."
    table = aligned(differences_table(comparison.table))
    return f"{about_comparison(comparison)}\n\n{table}\n\n{legend}"


def differences_table(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison's rows as text."""
    shown = table.loc[:, :"metric"].drop(columns="metric").astype(object).fillna("").astype(str)
    shown[f"{table['metric'].iloc[0]} difference"] = [number(d, "+") for d in table["difference"]]
    shown["95% interval"] = [span(a, b, "+") for a, b in table[["low", "high"]].to_numpy()]
    shown["p"] = table["p"].map(p_value)
    shown["adjusted p"] = [p_value(p) + " *" * (p < LEVEL) for p in table["p_adjusted"]]
    for column in table.columns.intersection(POSTERIOR):
        shown[f"P({column.removeprefix('p_')})"] = table[column].map(number)
    return shown.assign(note=table["note"]) if "note" in table else shown


def json_rows(table: pd.DataFrame) -> str:
    """A list of objects. What is missing is null."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return json.dumps(rows, indent=2, allow_nan=False)


def wrapped(*paragraphs: str) -> str:
    wrapper = textwrap.TextWrapper(100, break_on_hyphens=False, break_long_words=False)
    return "\n".join(wrapper.fill(text) for text in paragraphs if text)


def aligned(table: pd.DataFrame) -> str:
    """Text in columns. A Chinese character takes two."""
    rows = [[str(cell) for cell in row] for row in [table.columns, *table.to_numpy()]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in padded)
