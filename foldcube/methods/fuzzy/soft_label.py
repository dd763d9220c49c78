"""LR-ZERO-TSK-FS: constant consequents fitted to relaxed labels, smoothed within each class."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from foldcube.methods.baselines.algebra import as_kernel_input
from foldcube.methods.baselines.parameters import Settings
from foldcube.methods.baselines.similarity import gaussian_similarity, row_blocks
from foldcube.methods.fuzzy.clustering import generator
from foldcube.methods.fuzzy.squared_hinge import minimise_squared_hinge
from foldcube.methods.fuzzy.tsk import TSKClassifier

_LARGEST_KEPT_GRAPH = 2**23  # Entries. A larger graph is computed again, piece by piece.


class SoftLabelTSK(TSKClassifier):
    """The soft label-driven zero-order TSK classifier of Zhang et al. (2022).

    A case's own class is penalised only for scoring below 1, and the others only above 0. A graph
    term pulls together the outputs of similar cases of one class. Scale the features first.

    Parameters
    ----------
    n_rules, alpha, m, h, random_state
        As in ``ZeroTSK``.
    gamma : float, default=0.01
        The weight of the graph term, which grows with the square of the number of cases.
    solver : {"exact", "published"}, default="exact"
        Newton's method to the unique optimum, or the paper's alternation from a random start.
    tol : float, default=1e-10
        The published solver stops when the squared change of the consequents is this small.
    max_rounds : int, default=10000
        The most rounds that the published solver takes.
    """

    def __init__(
        self,
        n_rules: int = 10,
        alpha: float = 0.01,
        gamma: float = 0.01,
        m: float | str = "auto",
        h: float = 1.0,
        solver: str = "exact",
        tol: float = 1e-10,
        max_rounds: int = 10_000,
        random_state: Any = None,
    ) -> None:
        self.n_rules = n_rules
        self.alpha = alpha
        self.gamma = gamma
        self.m = m
        self.h = h
        self.solver = solver
        self.tol = tol
        self.max_rounds = max_rounds
        self.random_state = random_state

    def _consequent_solver(self, X: np.ndarray, Y: np.ndarray) -> Any:
        return partial(_solve, ClassGraph(X, Y), Y)


class ClassGraph:
    """Joins cases of one class with weight ``exp(-|x - x'|² / σ)``, σ their mean such distance."""

    def __init__(self, X: np.ndarray, Y: np.ndarray) -> None:
        self.members = [np.flatnonzero(column) for column in Y.T]
        self.points = [X[rows] - X[rows].mean(axis=0) for rows in self.members]
        summed = sum(2 * len(points) * np.vdot(points, points) for points in self.points)
        pairs = sum(len(rows) * (len(rows) - 1) for rows in self.members)
        self.sigma = summed / pairs if summed > 0 else 1.0
        self._keep = pairs <= _LARGEST_KEPT_GRAPH
        self._kept: dict[tuple[int, int], np.ndarray] = {}

    def roughness(self, strengths: np.ndarray) -> np.ndarray:
        """G = ΘᵀLΘ for the graph's Laplacian L, of shape (n_rules, n_rules)."""
        total = np.zeros((strengths.shape[1],) * 2)
        for label, rows in enumerate(self.members):
            own = strengths[rows]
            own -= own.mean(axis=0)  # L annuls constants, but only up to round-off.
            for block in row_blocks(len(rows), len(rows)):
                total += own[block].T @ (self._laplacian(label, block) @ own)
        return (total + total.T) / 2

    def _laplacian(self, label: int, block: slice) -> np.ndarray:
        if (label, block.start) in self._kept:
            return self._kept[label, block.start]
        points = self.points[label]
        rows = gaussian_similarity(points[block], points, 1 / self.sigma)
        rows *= -1
        rows.flat[block.start :: len(points) + 1] -= rows.sum(axis=1)
        if self._keep:
            self._kept[label, block.start] = rows
        return rows


def _solve(
    graph: ClassGraph, Y: np.ndarray, strengths: np.ndarray, settings: Settings
) -> np.ndarray:
    n_rules = strengths.shape[1]
    alphas = np.array([setting["alpha"] for setting in settings], dtype=np.float64)
    gammas = np.array([setting["gamma"] for setting in settings], dtype=np.float64)
    penalties = alphas[:, None, None] * np.eye(n_rules)
    if gammas.any():
        penalties += gammas[:, None, None] * graph.roughness(strengths)
    consequents = np.empty((len(settings), Y.shape[1], n_rules))
    layouts = as_kernel_input(strengths), as_kernel_input(strengths.T)
    gram, truth, moments = strengths.T @ strengths, as_kernel_input(Y.T), Y.T @ strengths
    for setting, penalty, out in zip(settings, penalties, consequents, strict=True):
        if setting["solver"] == "exact":
            minimise_squared_hinge(*layouts, truth, gram, moments, penalty, out)
        else:
            out[:] = _published(strengths, Y, penalty, setting).T
    return consequents.transpose(0, 2, 1)


def alternate(
    strengths: np.ndarray, Y: np.ndarray, penalty: np.ndarray, relaxation: np.ndarray
) -> Iterator[np.ndarray]:
    """The consequents Δ of each round of the paper's solver, from the relaxation Ω."""
    signs = 2 * Y - 1
    projection = np.linalg.solve(strengths.T @ strengths + penalty, strengths.T)
    while True:
        consequents = projection @ (Y + signs * relaxation)
        yield consequents
        relaxation = np.maximum(signs * (strengths @ consequents - Y), 0)


def _published(
    strengths: np.ndarray, Y: np.ndarray, penalty: np.ndarray, setting: Any
) -> np.ndarray:
    rounds = alternate(strengths, Y, penalty, generator(setting["random_state"]).random(Y.shape))
    consequents = next(rounds)
    for _ in range(setting["max_rounds"] - 1):
        previous, consequents = consequents, next(rounds)
        if ((consequents - previous) ** 2).sum() <= setting["tol"]:
            return consequents
    message = "The published solver reached max_rounds. solver='exact' finds the optimum."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return consequents
