"""One method's out-of-fold predictions, with its axes flattened to a list of points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldcube.methods.metrics import region

Point = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Predictions:
    """``score`` and ``predicted`` are (repeats, points, cases, labels).

    ``gaps`` says, for each point, why it cannot be scored; it is empty when every cell is done.
    """

    score: np.ndarray
    predicted: np.ndarray
    score_kind: str
    points: list[Point]
    gaps: list[str]

    def take(self, indices: Sequence[int]) -> Predictions:
        """Only these points."""
        return replace(
            self,
            score=self.score[:, indices],
            predicted=self.predicted[:, indices],
            points=[self.points[index] for index in indices],
            gaps=[self.gaps[index] for index in indices],
        )

    def choose(self, point_of_case: np.ndarray) -> Predictions:
        """One point, pieced together from the point that each (repeat, case) names."""
        index = point_of_case[:, None, :, None]
        score, predicted = (np.take_along_axis(a, index, 1) for a in (self.score, self.predicted))
        return replace(self, score=score, predicted=predicted, points=[{}], gaps=[""])

    def at_confidence(self, levels: Sequence[float | None]) -> Predictions:
        """Adds the axis ``confidence``, for metrics that look at predicted labels alone.

        A level of None keeps the method's own predictions.
        """
        regions = [
            self.predicted if level is None else region(self.score, self.score_kind, level)
            for level in levels
        ]
        repeats, _, *table = self.score.shape
        predicted = np.stack(regions, axis=2).reshape(repeats, -1, *table)
        return replace(
            self,
            score=predicted,
            predicted=predicted,
            points=[{**point, "confidence": level} for point in self.points for level in levels],
            gaps=[gap for gap in self.gaps for _ in levels],
        )


def describe_point(point: Point) -> str:
    return ", ".join(f"{axis} = {value}" for axis, value in point.items() if value is not None)
