"""Two-class SVMs for many costs, on any number of cases."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from foldcube.methods.baselines.similarity import (
    gaussian_similarity,
    into_gaussian,
    similarity_blocks,
    squared_distances,
)
from foldcube.methods.baselines.svm_solver import middle_bias, solve

WHOLE_MATRIX = 1024  # Up to this many cases are solved for at once.
NEWCOMERS = 128  # The violators that join a working set, each way.
MOST_FREE = 4096 - 2 * NEWCOMERS  # ``solve`` takes at most 4,096 cases.
_WORKING_SET_TOLERANCE = 1e-7
_MOST_WORKING_SETS = 10_000


class Cases:
    """Centred points, with the squared distances that all their Gaussian kernels share."""

    def __init__(self, points: np.ndarray) -> None:
        self.mean = points.mean(axis=0)
        self.points = points - self.mean

    @cached_property
    def distances(self) -> np.ndarray:
        return squared_distances(self.points, self.points)


class Kernel:
    """The linear kernel, or ``exp(-steepness * |x - x'|²)`` if a steepness is given."""

    def __init__(self, cases: Cases, steepness: float | None = None) -> None:
        self.cases, self.steepness = cases, steepness

    @cached_property
    def matrix(self) -> np.ndarray:
        if self.steepness is None:
            return self.between(slice(None), slice(None))
        return into_gaussian(self.cases.distances.copy(), self.steepness)

    def between(self, rows: np.ndarray | slice, columns: np.ndarray | slice) -> np.ndarray:
        left, right = self.cases.points[rows], self.cases.points[columns]
        if self.steepness is None:
            return left @ right.T.copy()
        return gaussian_similarity(left, right, self.steepness)

    def combine(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """``matrix[:, columns] @ weights``, without the matrix."""
        points = self.cases.points
        if self.steepness is None:
            return points @ (weights @ points[columns])
        blocks = similarity_blocks(points, points[columns], self.steepness)
        return np.concatenate([block @ weights for block in blocks])


class Ladder(NamedTuple):
    """The costs ``first * ratio ** k``. A solve starts from the highest of them below its cost.

    The route to a cost is thus the same whichever others are wanted, and so is every bit of the
    result, while a grid that lies on the rungs pays for one warm start a point.
    """

    first: float
    ratio: float


class _Solution(NamedTuple):
    cost: float
    dual: np.ndarray
    residuals: np.ndarray


def cost_path(
    kernel: Kernel, signs: np.ndarray, costs: Sequence[float], ladder: Ladder
) -> tuple[np.ndarray, np.ndarray]:
    """The signed dual coefficients (n_costs, n_cases) and biases, for ``signs`` of +1 and -1."""
    duals, biases = np.zeros((len(costs), len(signs))), np.empty(len(costs))
    rung = _Solution(ladder.first / ladder.ratio, np.zeros(len(signs)), signs)
    for position in sorted(range(len(costs)), key=costs.__getitem__):
        cost = float(costs[position])
        while rung.cost * ladder.ratio <= cost:
            rung = _solve_from(rung, kernel, signs, rung.cost * ladder.ratio)
        ready = rung.cost == cost and cost >= ladder.first
        solution = rung if ready else _solve_from(rung, kernel, signs, cost)
        duals[position] = solution.dual
        biases[position] = middle_bias(signs, cost, solution.dual, solution.residuals)
    return duals, biases


def linear_cost_path(
    kernel: Kernel, signs: np.ndarray, costs: Sequence[float], ladder: Ladder
) -> tuple[np.ndarray, np.ndarray]:
    """The weights (n_costs, n_features) and biases, for the points before centring."""
    duals, biases = cost_path(kernel, signs, costs, ladder)
    # One product a cost, so that none sways another.
    weights = duals[:, None] @ kernel.cases.points
    return weights[:, 0], biases - (weights @ kernel.cases.mean)[:, 0]


def _solve_from(start: _Solution, kernel: Kernel, signs: np.ndarray, cost: float) -> _Solution:
    dual, residuals, growth = start.dual.copy(), start.residuals.copy(), cost / start.cost
    if len(signs) <= WHOLE_MATRIX:
        converged = solve(kernel.matrix, signs, cost, growth, dual, residuals)
    else:
        dual = np.where(np.abs(dual) == start.cost, signs * cost, dual * growth)
        residuals = signs + growth * (residuals - signs)
        converged = _solve_in_working_sets(kernel, signs, cost, dual, residuals)
    if not converged:
        message = f"The SVM did not converge at C={cost:g}. Scale the features, or lower C."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return _Solution(cost, dual, residuals)


def _solve_in_working_sets(
    kernel: Kernel, signs: np.ndarray, cost: float, dual: np.ndarray, residuals: np.ndarray
) -> bool:
    """Solve for the free cases and the worst violators, again and again."""
    lower, upper = np.minimum(signs * cost, 0), np.maximum(signs * cost, 0)
    last_used = np.zeros(len(signs))
    for turn in range(1, _MOST_WORKING_SETS):
        rising = np.where(dual < upper, residuals, -np.inf)
        falling = np.where(dual > lower, -residuals, -np.inf)
        gap = rising.max() + falling.max()
        if gap <= _WORKING_SET_TOLERANCE:
            return True
        free = np.flatnonzero((lower < dual) & (dual < upper))
        free = free[np.argsort(-last_used[free], kind="stable")[:MOST_FREE]]
        rising[free] = falling[free] = -np.inf
        worst = [np.argpartition(-side, NEWCOMERS)[:NEWCOMERS] for side in (rising, falling)]
        rows = np.unique(np.concatenate([free, *worst]))
        last_used[rows] = turn
        part = dual[rows]
        slack = gap / 20 if gap > 0.1 else 0.0  # Far from the optimum, precision is wasted.
        solve(kernel.between(rows, rows), signs[rows], cost, 1.0, part, residuals[rows], slack)
        moved = part != dual[rows]
        if not moved.any():  # What is left is within round-off.
            return True
        residuals -= kernel.combine(rows[moved], (part - dual[rows])[moved])
        dual[rows] = part
    return False
