"""Paragraphs and tables for a terminal."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text


def paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    grid = Table(*(Column(Text(name)) for name in header), box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(str(value)) for value in row))
    console = Console(width=10_000, color_system=None)
    with console.capture() as captured:
        console.print(grid)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def page(blocks: Iterable[str]) -> str:
    """Control characters in a user's names never reach the terminal."""
    text = "\n\n".join(blocks)
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
