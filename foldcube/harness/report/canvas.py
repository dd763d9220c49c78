"""The look of the figures: one panel each, as wide as a journal's column or a phone.

Margins are worked out from the text, which is several times quicker than matplotlib's layout.
"""

import io
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path
from rich.cells import cell_len

WIDTH = 280  # All lengths are in points.
FONT_SIZE = 9
LINE = 14
INK, GREY, PALE = "#1c2430", "#66707c", "#dfe4ea"
# Okabe and Ito's colours, with wine for the pale yellow. Each has a marker too, as a second cue.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255")
MARKERS = "os^DvPXp"

_CHINESE_FONTS = (
    "Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Microsoft YaHei", "PingFang SC",
    "Hiragino Sans GB", "SimHei", "WenQuanYi Micro Hei", "Noto Sans CJK JP", "Arial Unicode MS",
)  # fmt: skip
_STYLE = {
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.titley": 1,  # Spares the search for a title's place.
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "grid.color": PALE,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "foldcube",
    "savefig.dpi": 300,
}


@contextmanager
def figure_style(embeds_fonts: bool) -> Iterator[None]:
    """Draw and save inside this. It ignores the user's matplotlibrc, and then restores it."""
    installed = {font.name for font in fontManager.ttflist}
    chinese = [name for name in _CHINESE_FONTS if name in installed][:1]
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    style: Any = {**defaults, **_STYLE, "font.family": ["DejaVu Sans", *chinese, "sans-serif"]}
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "Glyph")
        yield
    others = [warning for warning in caught if not str(warning.message).startswith("Glyph")]
    for warning in others:
        warnings.warn(warning.message, stacklevel=1)
    if embeds_fonts and len(others) < len(caught):
        print(
            "Some characters have no font here, and show as boxes in PDF figures. For Chinese, "
            f"install Noto Sans CJK and delete {matplotlib.get_cachedir()}.",
            file=sys.stderr,
        )


def fitted(text: object, room: float) -> str:
    """One printable line that fits the room, shortened in the middle if it must be."""
    text = f"{text:g}" if isinstance(text, float) else str(text)
    line = "".join(c if c.isprintable() else " " for c in text)
    shown, keep = line, min(len(line), 100)
    while keep > 2 and (len(shown) > 100 or text_width(shown) > room):
        keep -= 1 + keep // 20
        shown = f"{line[: keep - keep // 2]}…{line[-(keep // 2) :]}"
    return shown


@lru_cache(4096)
def text_width(text: str) -> float:
    """Where a font is lacking, a Chinese character still takes its full width in a browser."""
    measured = text_to_path.get_text_width_height_descent(text, FontProperties(), False)[0]
    return max(measured, cell_len(text) * FONT_SIZE / 2)


def widest(texts: Iterable[str]) -> float:
    return max(map(text_width, texts), default=0)


def panel(height: float, left: float, bottom: float, right: float = 14, top: float = 8) -> Axes:
    """Axes of this height, in a figure with these margins."""
    total = height + bottom + top
    figure = Figure(figsize=(WIDTH / 72, total / 72))
    width = WIDTH - left - right
    return figure.add_axes((left / WIDTH, bottom / total, width / WIDTH, height / total))


def figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def series_style(name: str, order: Sequence[str]) -> dict[str, Any]:
    place = order.index(name)
    return {"color": COLOURS[place], "marker": MARKERS[place]}


def svg_of(figure: Figure) -> str:
    buffer = io.StringIO()
    figure.savefig(
        buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return buffer.getvalue()


def inline(svg: str, prefix: str) -> str:
    """The SVG as an element of a page, with identifiers that no other figure has."""

    def rename(tag: re.Match[str]) -> str:
        return re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{prefix}-", tag[0])

    # Text is escaped by now, so only real tags start with "<".
    return re.sub(r"<[^>]+>", rename, svg[svg.index("<svg") :])
