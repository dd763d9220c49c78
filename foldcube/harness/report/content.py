"""What a report is made of. All text here is plain; each writer escapes it for its own format."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from foldcube.harness.analysis.headline import Entry, Headline
from foldcube.harness.analysis.wording import number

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


class Prose(NamedTuple):
    """Paragraphs or, with a ``heading``, a list that opens on a click."""

    lines: list[str]
    heading: str = ""


Block = Chart | Table | Prose


class Section(NamedTuple):
    title: str
    blocks: list[Block]

    @classmethod
    def of(cls, title: str, *sources: Iterable[Block]) -> "Section":
        return cls(title, [block for source in sources for block in source])


class Subject:
    """The run that is reported, and the methods that its figures have room for."""

    def __init__(self, headline: Headline) -> None:
        self.headline, self.results = headline, headline.results
        self.design, self.metric = headline.results.design, headline.metric
        best = [standing.name for standing in headline.standings[:MOST_SERIES]]
        # In the study's order, so that a method keeps its colour when the ranking changes.
        self.drawn = [name for name in self.results.methods if name in best]
        self.finished: dict[str, Entry] = {
            standing.name: headline.entries[standing.name]
            for standing in headline.standings
            if headline.entries[standing.name].finished
        }

    def drawn_entries(self, score_kind: str | None = None) -> dict[str, Entry]:
        entries = {name: self.finished[name] for name in self.drawn if name in self.finished}
        return {n: e for n, e in entries.items() if score_kind in (None, e.method.score_kind)}
