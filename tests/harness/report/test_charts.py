import itertools

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from foldcube.harness.analysis.curves import Curve
from foldcube.harness.report import canvas, charts

# Machado, Oliveira and Fernandes (2009): protanopia and deuteranopia, on linear RGB.
COLOUR_BLINDNESS = [
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
]


def closest(colours):
    linear = np.array([to_rgb(colour) for colour in colours]) ** 2.2
    views = np.clip(linear @ np.transpose(COLOUR_BLINDNESS, (0, 2, 1)), 0, 1) ** (1 / 2.2)
    pairs = itertools.combinations(views.swapaxes(0, 1), 2)
    return min(np.linalg.norm(a - b, axis=1).min() for a, b in pairs)


def test_series_differ_in_marker_and_to_colour_blind_eyes():
    assert len(set(canvas.MARKERS)) == len(canvas.COLOURS)
    assert closest(["tab:orange", "tab:green"]) < 0.15 < closest(canvas.COLOURS)


def test_a_bar_joins_each_longest_run_of_methods_that_are_not_apart():
    ranks = np.array([1, 1.8, 2.6, 3.0, 5])
    assert charts.level_runs(abs(ranks[:, None] - ranks) > 1.3) == [(0, 1), (1, 3)]


def test_a_long_name_is_shortened_in_the_middle_and_a_number_has_no_idle_zero():
    with canvas.figure_style(embeds_fonts=False):
        name = canvas.fitted("wavelet-" + "x" * 500 + "\nMean", 110)
        assert canvas.text_width(name) <= 110
        assert canvas.fitted(1000.0, 110) == "1000"
    assert name.startswith("wavelet")
    assert name.endswith(" Mean")


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_long_tick_labels_leave_the_axis_title_inside_the_figure(scale):
    series = {"a": Curve(np.arange(2), np.array([0.0001, 0.0004]))}
    with canvas.figure_style(embeds_fonts=False):
        figure = charts.lines(series, ["a"], ("x", "Seconds"), yscale=scale)
        figure.draw_without_rendering()
        assert figure.axes[0].yaxis.label.get_window_extent().x0 >= 0
