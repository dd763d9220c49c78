"""Draws the rules' membership functions, one panel a feature."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.explanation.rules import Rules
from foldcube.harness.explanation.sentences import RuleText
from foldcube.harness.report import canvas

PANELS = 6
DASHES = ("-", "--", ":", "-.")
LEGEND_ROWS = 12


def features_to_draw(rules: Rules, names: Sequence[str]) -> list[int]:
    """The named features, or else those that most set the rules apart."""
    order = np.argsort(-rules.importance.sum(axis=0), kind="stable")
    used = [j for j in order.tolist() if rules.present[:, j].any()]
    chosen = []
    for name in dict.fromkeys(names):
        found = [j for j in used if name in (rules.inputs[j].name, rules.inputs[j].column)]
        if not found:
            hint = did_you_mean(name, (rules.inputs[j].name for j in used))
            raise InputError(f"--feature {name}: no rule names that feature. {hint}")
        chosen += found
    return chosen or used[:PANELS]


def write_memberships(text: RuleText, columns: Sequence[int], paths: Sequence[Path]) -> None:
    curves = text.rules.present[:, columns].sum(axis=0).max()
    width, height = 4 + 1.9 * np.ceil(curves / LEGEND_ROWS), 2.2
    across = 2 if len(columns) > 1 else 1
    down = -(-len(columns) // across)
    with canvas.figure_style(embeds_fonts=True):
        figure = Figure(figsize=(width * across, height * down), layout="constrained")
        for place, column in enumerate(columns, 1):
            _draw(figure.add_subplot(down, across, place), text, column)
        for path in paths:
            figure.savefig(path, dpi=130)


def _draw(axes: Axes, text: RuleText, column: int) -> None:
    rules, one = text.rules, text.rules.inputs[column]
    seen = rules.values[rules.cell.train, column]
    # Evenly spaced values draw the tails, and quantiles the crowded part of a skewed feature.
    shares = np.linspace(0, 1, 200)
    quantiles = np.quantile(seen, shares, method="nearest")
    values = np.union1d(seen.min() + shares * np.ptp(seen), quantiles)
    named = np.flatnonzero(rules.present[:, column])
    for k in named:
        distance = (one.to_scale(values) - rules.centres[k, column]) / rules.widths[k, column]
        dash, colour = divmod(k, len(canvas.COLOURS))
        axes.plot(
            values,
            np.exp(-0.5 * distance**2),
            color=canvas.COLOURS[colour],
            linestyle=DASHES[dash % len(DASHES)],
            label=canvas.fitted(f"rule {k + 1}: {text.terms[k, column]}", 130),
        )
    axes.plot(quantiles, np.full(len(shares), -0.04), "|", color=canvas.GREY)
    axes.set(xlabel=canvas.fitted(one.name, 330), ylabel="Membership", ylim=(-0.08, 1.05))
    axes.locator_params(axis="x", nbins=5)
    if answers := rules.answers(column):
        axes.set_xticks([0, 1], [canvas.fitted(answer, 90) for answer in answers])
    axes.legend(
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=7.5,
        labelspacing=0.25,
        ncols=-(-len(named) // LEGEND_ROWS),
    )
