"""What a report is made of. All text here is plain; each writer escapes it for its own format."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from foldcube.harness.analysis.headline import Entry, Headline
from foldcube.harness.analysis.results import MethodResults
from foldcube.harness.analysis.wording import number, span

MOST_SERIES = 8


@dataclass(eq=False)
class Chart:
    name: str
    caption: str
    figure: Figure


@dataclass(eq=False)
class Table:
    """``data`` goes to CSV, and ``shown`` to the page and LaTeX. ``labels`` counts the leading
    columns that are not numbers. A ``folded`` table opens on a click."""

    name: str
    caption: str
    data: pd.DataFrame
    shown: pd.DataFrame | None = None
    labels: int = 1
    folded: bool = False

    @property
    def header(self) -> list[str]:
        return [str(name) for name in (self.data if self.shown is None else self.shown)]

    @property
    def rows(self) -> list[list[str]]:
        frame = self.data if self.shown is None else self.shown
        return [
            [self._text(place, cell) for place, cell in enumerate(row)]
            for row in frame.itertuples(index=False, name=None)
        ]

    def _text(self, place: int, cell: object) -> str:
        if place < self.labels:
            return "" if pd.isna(cell) else str(cell)
        return number(cell) if isinstance(cell, float) else str(cell)


def crossed(data: pd.DataFrame, rows: pd.Series, title: str) -> pd.DataFrame:
    """Values over their intervals, with a column for each method."""
    table: dict[str, dict[str, str]] = {}
    cells = data[["method", "value", "low", "high"]].itertuples(index=False)
    for row, (method, value, low, high) in zip(rows, cells, strict=True):
        ends = "" if np.isnan(low) else f"\n{span(low, high)}"
        table.setdefault(row, {})[method] = number(value) + ends
    shown = pd.DataFrame(list(table.values())).fillna("")
    shown.insert(0, title, list(table), allow_duplicates=True)
    return shown


class Prose(NamedTuple):
    """Paragraphs or, with a ``heading``, a list that opens on a click."""

    lines: list[str]
    heading: str = ""


Block = Chart | Table | Prose


class Section(NamedTuple):
    title: str
    blocks: list[Block]

    @classmethod
    def of(cls, title: str, *sources: Iterable[Block]) -> Section:
        return cls(title, [block for source in sources for block in source])


class Subject:
    """The run that is reported, and the methods that its figures have room for."""

    def __init__(self, headline: Headline) -> None:
        self.headline, self.results = headline, headline.results
        self.design, self.metric = headline.results.design, headline.metric
        self.drawn = [method.name for method in self.best_placed(lambda method: True)]
        self.finished: dict[str, Entry] = {
            standing.name: headline.entries[standing.name]
            for standing in headline.standings
            if headline.entries[standing.name].finished
        }

    def best_placed(self, suits: Callable[[MethodResults], bool]) -> list[MethodResults]:
        """In the study's order, so that a method keeps its colour when the ranking changes."""
        methods = self.results.methods
        best = [s.name for s in self.headline.standings if suits(methods[s.name])][:MOST_SERIES]
        return [method for name, method in methods.items() if name in best]

    def colour_order(self, names: list[str]) -> list[str]:
        """Drawn methods keep their places, and others take those that are free."""
        newcomers = iter(name for name in names if name not in self.drawn)
        return [name if name in names else next(newcomers, name) for name in self.drawn]

    def drawn_entries(self, score_kind: str | None = None) -> dict[str, Entry]:
        entries = {name: self.finished[name] for name in self.drawn if name in self.finished}
        return {n: e for n, e in entries.items() if score_kind in (None, e.method.score_kind)}
