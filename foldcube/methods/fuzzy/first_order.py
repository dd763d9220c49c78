"""L2-TSK-FS: linear consequents under a squared loss with a learned insensitive tube.

For targets t = ±1 and residuals r, each class minimises, over its weights p and over ε,
``|p|² / 2 + 2ε / τ + Σ [(r - ε)₊² + (-r - ε)₊²] / (τ n)``. The best ε is never positive. The
optimum is then a ridge regression, with penalty τn/4, on targets moved towards the fit by half of
what each residual exceeds -ε by. So one Cholesky factor a τ serves every class and every round.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from foldcube.methods.baselines.algebra import (
    REORDER,
    add_multiple,
    back_substitute,
    dot,
    forward_substitute,
    inner_kernel,
)
from foldcube.methods.baselines.parameters import Settings
from foldcube.methods.compiled import kernel
from foldcube.methods.fuzzy.tsk import TSKClassifier, one_vs_rest

_TOLERANCE = 1e-8
_MOST_ROUNDS = 500


class L2TSK(TSKClassifier):
    """A first-order TSK classifier: each rule scores every class by a linear function.

    Scale the features to a common range first.

    Parameters
    ----------
    n_rules, m, h, random_state
        As in ``ZeroTSK``.
    tau : float, default=0.01
        The strength of the penalty on the consequents.
    """

    def __init__(
        self,
        n_rules: int = 10,
        tau: float = 0.01,
        m: float | str = "auto",
        h: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_rules = n_rules
        self.tau = tau
        self.m = m
        self.h = h
        self.random_state = random_state

    def _consequent_solver(self, X: np.ndarray, Y: np.ndarray) -> Any:
        return _LinearConsequents(X, Y)


class _LinearConsequents:
    """Solves for the weights or for one coefficient a case, whichever is less work."""

    def __init__(self, X: np.ndarray, Y: np.ndarray) -> None:
        self.inputs, self.Y = np.column_stack([np.ones(len(X)), X]), Y

    @cached_property
    def input_products(self) -> np.ndarray:
        return self.inputs @ self.inputs.T

    def __call__(self, strengths: np.ndarray, settings: Settings) -> np.ndarray:
        n_cases, n_rules = strengths.shape
        if n_rules * self.inputs.shape[1] < 0.6 * n_cases:
            design = np.einsum("ik,ij->kji", strengths, self.inputs, order="C").reshape(-1, n_cases)
            gram = design @ design.T
        else:
            design = np.empty((0, n_cases))
            gram = strengths @ strengths.T.copy()
            gram *= self.input_products
        ridges = [setting["tau"] * n_cases / 4 for setting in settings]
        return np.array([self._solve(strengths, design, gram, ridge) for ridge in ridges])

    def _solve(
        self, strengths: np.ndarray, design: np.ndarray, gram: np.ndarray, ridge: float
    ) -> np.ndarray:
        ridge = max(ridge, 1e-15 * gram.trace())  # Less would be lost to round-off.
        shifted = gram.copy()
        shifted.flat[:: len(gram) + 1] += ridge
        factor = dpotrf(shifted.T, clean=False, overwrite_a=True)[0].T

        def solve_class(signs: np.ndarray) -> np.ndarray:
            solution = np.empty(len(gram))
            _fit_tube(factor, design, ridge, signs, solution)
            if len(design):
                return solution.reshape(strengths.shape[1], -1)
            return (strengths.T * solution) @ self.inputs

        return one_vs_rest(solve_class, self.Y)


@inner_kernel
def _half_width(residuals: np.ndarray) -> float:
    """-ε, at which the mean slack is 1: the root e of ``mean(e + max(|r|, e)) = 1``."""
    n_cases, width = len(residuals), 0.5
    while True:
        n_outside, summed = 0.0, 0.0
        for i in range(n_cases):
            outside = 1.0 if abs(residuals[i]) > width else 0.0
            n_outside += outside
            summed += outside * abs(residuals[i])
        narrower = (n_cases - summed) / (2.0 * n_cases - n_outside)
        if not narrower < width:
            return width
        width = narrower


@kernel(fastmath=REORDER)
def _fit_tube(
    factor: np.ndarray, design: np.ndarray, ridge: float, signs: np.ndarray, solution: np.ndarray
) -> None:
    """Repeat ridge regression and moving the targets, with a secant step, until they settle.

    ``design`` has a row for each weight. If it has none, ``solution`` has one entry a case.
    """
    n_cases, size = len(signs), len(solution)
    targets, residuals = np.empty(n_cases), np.empty(n_cases)
    last_moved, last_change = np.empty(n_cases), np.empty(n_cases)
    for i in range(n_cases):
        targets[i], last_moved[i], last_change[i] = signs[i], 0.0, 0.0
    last_error = 0.0
    for _ in range(_MOST_ROUNDS):
        for j in range(size):
            solution[j] = dot(design[j], targets, n_cases) if len(design) else targets[j]
        forward_substitute(factor, solution, size)
        back_substitute(factor, solution, size)
        for i in range(n_cases):
            residuals[i] = signs[i] - (0.0 if len(design) else targets[i] - ridge * solution[i])
        for j in range(len(design)):
            add_multiple(residuals, -solution[j], design[j], n_cases)

        width = _half_width(residuals)
        error = overlap = spread = 0.0
        for i in range(n_cases):
            excess = residuals[i] - min(max(residuals[i], -width), width)
            change = residuals[i] = signs[i] - excess / 2.0 - targets[i]
            error += change * change
            overlap += change * (change - last_change[i])
            spread += (change - last_change[i]) ** 2
        if error <= _TOLERANCE**2 * n_cases:
            break
        secant = overlap / spread if error < last_error else 0.0
        last_error = error
        for i in range(n_cases):
            moved = targets[i] + residuals[i]
            targets[i] = moved - secant * (moved - last_moved[i])
            last_moved[i], last_change[i] = moved, residuals[i]
