"""Narrows a method's sweep to one point, and says how."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from foldcube.errors import InputError, did_you_mean
from foldcube.harness.analysis.predictions import describe_point
from foldcube.harness.analysis.results import CONFORMAL_LEVELS, MethodResults
from foldcube.harness.analysis.wording import listing
from foldcube.methods.metrics import Metric

MOST_LEVELS = 5


class ChosenPoint(NamedTuple):
    """``number`` is a position in ``method.points``; ``why`` is empty if there was no choice."""

    method: MethodResults
    number: int
    why: str = ""

    @property
    def place(self) -> tuple[int, ...]:
        """The index on each of the stored axes."""
        sizes = [len(values) for values in self.method.axes.values()]
        return tuple(int(index) for index in np.unravel_index(self.number, sizes))

    def describe(self, without: str = "") -> str:
        """As in " at n_features = 20 (the best inner score)"; empty if nothing is swept."""
        point = describe_point({**self.method.points[self.number], without: None})
        why = f" ({self.why})" if self.why else ""
        return f" at {point}{why}" if point else ""

    @property
    def alternatives(self) -> str:
        """How to ask for another point, if this one was chosen for the user."""
        axes = self.method.axes.items()
        options = [f"{axis} ({listing(of, 12, 'or')})" for axis, of in axes if len(of) > 1]
        return f"--at sets {listing(options)}." if self.why else ""


def points_at(method: MethodResults, at: Sequence[str]) -> list[int]:
    """The points that agree with each AXIS=VALUE. A learning curve stands at its end."""
    wanted = {}
    for option in at:
        axis, equals, text = (part.strip() for part in option.partition("="))
        if not equals or axis in wanted:
            raise InputError(f"--at {option}: give each axis once, as in --at n_features=20.")
        if axis not in method.axes:
            hint = did_you_mean(axis, method.axes) or "It sweeps nothing, so leave out --at."
            raise InputError(f"--at {option}: {method.name} has no axis {axis!r}. {hint}")
        wanted[axis] = axis_value(axis, method.axes[axis], text)
    if "train_fraction" in method.axes:
        wanted.setdefault("train_fraction", max(method.axes["train_fraction"]))
    return [n for n, point in enumerate(method.points) if wanted.items() <= point.items()]


def axis_value(axis: str, values: Sequence[Any], text: str) -> Any:
    named = [value for value in values if str(value).casefold() == text.casefold()]
    with suppress(ValueError):
        named += [value for value in values if value == float(text)]
    if not named:
        choices = listing(values, most=20, word="or")
        raise InputError(f"--at {axis}={text}: the run has no such point. Choose {choices}.")
    return text if text in named else named[0]


def best_point(
    method: MethodResults, among: Sequence[int], scores: np.ndarray, metric: Metric, why: str
) -> ChosenPoint:
    """The first listed if no point has a score."""
    if len(among) == 1:
        return ChosenPoint(method, among[0])
    if np.isnan(scores).all():
        return ChosenPoint(method, among[0], "the first listed, since nothing was tuned")
    merit = scores if metric.greater_is_better else -scores
    return ChosenPoint(method, among[int(np.nanargmax(merit.round(10)))], why)


def region_levels(method: MethodResults, asked: Sequence[float]) -> list[float]:
    """The confidence levels to show: those asked for, or the study's unless they draw a curve."""
    if method.score_kind != "p_value":
        if asked:
            raise InputError(
                f"{method.name} is not a conformal method, so it has no regions. "
                "Leave out --confidence."
            )
        return []
    for level in asked:
        if not 0 < level < 1:
            raise InputError(f"--confidence {level:g}: give a share between 0 and 1, such as 0.9.")
    own = method.confidence_levels
    return sorted(set(asked or (own if len(own) <= MOST_LEVELS else CONFORMAL_LEVELS)))
