"""A table as LaTeX, in which any text stays text."""

import re

from foldcube.harness.report.content import Table

ROWS_ON_A_PAGE = 36

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row these would be read as arguments of the line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "†": r"\dag{}",
        "↓": r"$\downarrow$",
    }
)


def escape(text: str) -> str:
    line = "".join(c if c.isprintable() else " " for c in text).translate(_ESCAPES)
    return re.sub(r"-(?=-)", "-{}", line)  # Two hyphens would become one dash.


def latex_table(table: Table) -> str:
    """A float that shrinks to the text's width or, for many rows, a table that spans pages."""
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    head = [r"\toprule", _row(table.header, len(table.header)), r"\midrule"]
    body = [*(_row(row, table.labels) for row in table.rows), r"\bottomrule"]
    caption = rf"\caption{{{escape(table.caption)}}}"
    lines = [r"% Needs \usepackage{booktabs,graphicx,longtable}; for Chinese, XeLaTeX and xeCJK."]
    if len(body) > ROWS_ON_A_PAGE:
        lines += [rf"\begin{{longtable}}{{{columns}}}", rf"{caption} \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", *body, r"\end{longtable}"]
    else:
        lines += [r"\begin{table}", r"\centering", caption]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [
            rf"\begin{{tabular}}{{{columns}}}",
            *head,
            *body,
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _row(cells: list[str], labels: int) -> str:
    """A number's second line is its interval, which goes in brackets."""
    texts = [
        "{} ({})".format(*cell.split("\n")) if place >= labels and "\n" in cell else cell
        for place, cell in enumerate(cells)
    ]
    return " & ".join(map(escape, texts)) + r" \\"
