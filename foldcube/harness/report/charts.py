"""The kinds of figure: intervals, lines, bars, shaded grids and rank diagrams."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from foldcube.harness.analysis.curves import Curve
from foldcube.harness.analysis.headline import Standing
from foldcube.harness.report.canvas import (
    COLOURS,
    GREY,
    INK,
    LINE,
    PALE,
    WIDTH,
    figure_of,
    fitted,
    panel,
    series_style,
    widest,
)

_AXIS_ROOM = 34  # for tick labels and an axis title
_NAME_ROOM = 110


def intervals(standings: Sequence[Standing], title: str) -> Figure:
    """A dot and a whisker for each, from the top down. A control's dot is hollow."""
    names = [fitted(standing.name, _NAME_ROOM) for standing in standings]
    axes = panel(max(len(names) * 18, 36), widest(names) + 12, _AXIS_ROOM)
    for row, standing in enumerate(standings):
        colour = GREY if standing.control else COLOURS[0]
        axes.plot([standing.low, standing.high], [row, row], color=colour)
        face = "white" if standing.control else colour
        axes.plot(standing.value, row, "o", color=colour, markerfacecolor=face, markersize=5.5)
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=fitted(title, 150))
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    return figure_of(axes)


def lines(
    series: Mapping[str, Curve],
    order: Sequence[str],
    titles: tuple[str, str],
    guides: Mapping[str, Curve] | None = None,
    ticks: Sequence[object] = (),
    **settings: Any,
) -> Figure:
    """One line a method, over a legend. ``ticks`` name the positions 0, 1, ... along x."""
    guides = guides or {}
    names = [fitted(name, WIDTH - 50) for name in [*series, *guides]]
    columns = max(1, min(3, len(names), int((WIDTH - 8) // (widest(names) + 38))))
    legend_height = -(-len(names) // columns) * LINE + 6
    axes = panel(150, 50, _AXIS_ROOM + legend_height)
    handles = []
    for name, (x, y) in series.items():
        step = max(1, len(x) // 7)
        style = series_style(name, order)
        handles += axes.plot(x, y, markevery=(order.index(name) * 2 % step, step), **style)
    for (x, y), dashes in zip(guides.values(), ("--", ":"), strict=False):
        handles += axes.plot(x, y, dashes, color=GREY, linewidth=0.9, zorder=1)
    axes.set(xlabel=fitted(titles[0], 210), ylabel=fitted(titles[1], 155), **settings)
    _name_ticks(axes, ticks)
    low, high = axes.get_ylim()
    if axes.get_yscale() == "log":
        axes.set_ylim(min(low, high / 6), high)  # Any sixfold range holds two ticks.
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high / low > 200 else (1, 2, 5)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(_not_too_narrow(low, high))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    _make_room_for_y_ticks(axes)
    axes.grid(axis="y")
    figure_of(axes).legend(
        handles, names, loc="lower center", ncols=columns, frameon=False, borderaxespad=0,
        handlelength=1.8, handletextpad=0.5, columnspacing=1.2,
    )  # fmt: skip
    return figure_of(axes)


def _make_room_for_y_ticks(axes: Axes) -> None:
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_majorticklocs()))
    box = axes.get_position()
    left = max(box.x0, (widest(ticks) + 25) / WIDTH)
    axes.set_position((left, box.y0, box.x1 - left, box.height))


def _not_too_narrow(low: float, high: float) -> tuple[float, float]:
    """A difference in the third decimal should not fill a figure."""
    margin = max(0.05 * min(abs(high), 1) - (high - low), 0) / 2
    return low - margin, high + margin


def _name_ticks(axes: Axes, ticks: Sequence[object]) -> None:
    """Numbers are thinned out until they fit. Names are all kept, and shortened."""
    if not ticks:
        return
    room, numeric = (WIDTH - 64) / len(ticks), not any(isinstance(tick, str) for tick in ticks)
    step = int((widest(map(str, ticks)) + 4) // room) + 1 if numeric else 1
    names = [fitted(tick, room * step - 3) for tick in ticks[::step]]
    axes.set_xticks(range(0, len(ticks), step), names)
    axes.set_xlim(-0.5, len(ticks) - 0.5)


def dots(
    series: Mapping[str, np.ndarray], order: Sequence[str], rows: list[str], title: str
) -> Figure:
    """A row for each category, with a marker for each method."""
    labels, names = [fitted(row, _NAME_ROOM) for row in rows], [fitted(n, 100) for n in series]
    legend_height = -(-len(names) // 2) * LINE + 6
    axes = panel(
        len(rows) * max(18, 4 * len(series)), widest(labels) + 12, _AXIS_ROOM + legend_height
    )
    handles = []
    for place, (name, values) in enumerate(series.items()):
        heights = np.arange(len(rows)) + 0.7 * ((place + 0.5) / len(series) - 0.5)
        handles += axes.plot(values, heights, linestyle="", **series_style(name, order))
    axes.hlines(
        np.arange(1, len(rows)) - 0.5, 0, 1, PALE, transform=axes.get_yaxis_transform(), lw=0.6
    )
    axes.set_yticks(range(len(rows)), labels)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=fitted(title, 150))
    axes.set_xlim(_not_too_narrow(*axes.get_xlim()))
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    figure_of(axes).legend(
        handles, names, loc="lower center", ncols=2, frameon=False, borderaxespad=0
    )
    return figure_of(axes)


def bars(names: Sequence[str], values: np.ndarray, title: str) -> Figure:
    """The names lie on pale bars, so that long ones have the whole width."""
    axes = panel(len(names) * 12.5, 14, _AXIS_ROOM, right=12)
    axes.hlines(range(len(names)), 0, values, "#b5d9f0", linewidth=10.5)
    for row, name in enumerate(names):
        place = axes.get_yaxis_transform()
        axes.text(0.01, row, fitted(name, 292), transform=place, va="center_baseline", size=7.5)
    axes.set(ylim=(len(names) - 0.4, -0.6), yticks=[], xlabel=title)
    axes.set_xlim(left=min(0, values.min()))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    return figure_of(axes)


def grid(
    shades: np.ndarray,
    cells: np.ndarray,
    rows: Sequence[object],
    columns: Sequence[object],
    titles: tuple[str, str],
) -> Figure:
    """Darker is more. ``shades`` run from 0 to 1, and each cell's text is shown if it fits."""
    row_names = [fitted(row, 90) for row in rows]
    column_names = [fitted(column, 90) for column in columns]
    left = widest(row_names) + 26
    cell_width = (WIDTH - left - 14) / len(columns)
    upright = widest(column_names) + 3 > cell_width
    bottom = widest(column_names) + 26 if upright else _AXIS_ROOM
    axes = panel(max(len(rows) * 16, min(len(rows) * 36, 140)), left, bottom)
    axes.pcolormesh(shades, cmap=colormaps["Blues"], vmin=0, vmax=1.1, edgecolors="white", lw=1)
    size = min(9, 9 * (cell_width - 3) / max(widest(set(cells.ravel())), 1))
    for (row, column), text in np.ndenumerate(cells) if size >= 6.5 else ():
        colour = "white" if shades[row, column] > 0.68 else INK
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=size)
    axes.set_xticks(np.arange(len(columns)) + 0.5, column_names, rotation=90 * upright)
    axes.set_yticks(np.arange(len(rows)) + 0.5, row_names)
    axes.set(xlabel=fitted(titles[0], 150), ylabel=fitted(titles[1], 90), ylim=(len(rows), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure_of(axes)


def rank_diagram(ranks: Mapping[str, float], apart: np.ndarray, gap: float | None = None) -> Figure:
    """Demšar's diagram. A bar joins each run of methods of which no two are ``apart``.

    ``gap``, the critical difference, is drawn as a ruler.
    """
    order = np.argsort(list(ranks.values()), kind="stable")
    names, places = np.array(list(ranks), object)[order], np.array(list(ranks.values()))[order]
    runs, count, half = level_runs(apart[np.ix_(order, order)]), len(ranks), -(-len(ranks) // 2)
    labels = [fitted(name, 78) for name in names]
    first_row = 14 + 6 * len(runs)
    height = first_row + LINE * (half - 0.4)
    left, right = widest(labels[:half]) + 14, widest(labels[half:]) + 14
    axes = panel(height, left, 2, right, top=_AXIS_ROOM + 16 * (gap is not None))
    reach = 7 * (count - 1) / (WIDTH - left - right)
    for index, (label, rank) in enumerate(zip(labels, places, strict=True)):
        leads = index < half
        depth = first_row + LINE * (index if leads else count - 1 - index)
        edge = 1 - reach if leads else count + reach
        axes.plot([rank, rank, edge], [0, depth, depth], color=GREY, lw=0.7, clip_on=False)
        side, shift = ("right", -2) if leads else ("left", 2)
        axes.annotate(
            label, (edge, depth), (shift, 0), textcoords="offset points", ha=side, va="center",
            annotation_clip=False,
        )  # fmt: skip
    for level, (start, end) in enumerate(runs):
        bar = places[[start, end]], [7 + 6 * level] * 2
        axes.plot(*bar, color=COLOURS[0], lw=3, solid_capstyle="round", clip_on=False)
    if gap is not None:
        axes.plot([1, min(1 + gap, count)], [-36, -36], color=INK, marker="|", clip_on=False)
        axes.text(1, -40, f"CD = {gap:.2f}")
    axes.set(xlim=(1, count), ylim=(height, 0), yticks=[], xlabel="Mean rank")
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.set_xticks(range(1, count + 1, -(-count // 8)))
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    return figure_of(axes)


def level_runs(apart: np.ndarray) -> list[tuple[int, int]]:
    """The first and last of each longest run of neighbours among which no pair is apart."""
    runs: list[tuple[int, int]] = []
    for start in range(len(apart)):
        end = start
        while end + 1 < len(apart) and not apart[start : end + 2, start : end + 2].any():
            end += 1
        if end > start and (not runs or end > runs[-1][1]):
            runs.append((start, end))
    return runs
