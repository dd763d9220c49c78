"""The page that shows a history's trend."""

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from foldcube.harness import report
from foldcube.harness.analysis.curves import Curve
from foldcube.harness.analysis.wording import number
from foldcube.harness.report import canvas, charts
from foldcube.harness.report.content import MOST_SERIES

Summary = dict[str, Any]


def write_history_page(history: Path, runs: list[Summary]) -> None:
    """``runs`` are oldest first. Those with another metric than the last are not drawn."""
    metric = runs[-1]["metric"]
    methods = list(dict.fromkeys(name for run in reversed(runs) for name in run["scores"]))
    drawn = methods[:MOST_SERIES]
    scores: list[dict[str, float]] = [
        run["scores"] if run["metric"] == metric else {} for run in runs
    ]
    panels = {metric: scores, "CPU seconds a cell": [run["seconds"] for run in runs]}
    figures = {}
    with canvas.figure_style(embeds_fonts=False):
        for place, (title, values) in enumerate(panels.items() if drawn else ()):
            series = {name: trend(values, name) for name in drawn}
            ticks = list(range(1, len(runs) + 1))
            figure = charts.lines(series, drawn, ("Run", title), ticks=ticks)
            figures[title] = canvas.inline(canvas.svg_of(figure), f"f{place}")
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(name, "") for name in (__package__, report.__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
    )
    page = templates.get_template("history.html").render(
        runs=runs, figures=figures, methods=methods, metric=metric, number=number
    )
    (history / "history.html").write_text(page, encoding="utf-8")


def trend(values: list[dict[str, float]], method: str) -> Curve:
    return Curve(np.arange(len(values)), np.array([run.get(method, np.nan) for run in values]))
