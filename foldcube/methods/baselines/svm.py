"""Support vector machines with one-vs-one voting, solved to the exact optimum."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from foldcube.methods.baselines.parameters import Settings, grouped
from foldcube.methods.baselines.path import DecisionClassifier, Models
from foldcube.methods.baselines.similarity import similarity_blocks
from foldcube.methods.baselines.svm_path import (
    Cases,
    Kernel,
    Ladder,
    cost_path,
    linear_cost_path,
)

_LADDER = Ladder(first=1.0, ratio=10.0)


class _Hyperplanes(NamedTuple):
    """``weights`` is (n_models, n_features, n_pairs) and ``biases`` (n_models, 1, n_pairs)."""

    weights: np.ndarray
    biases: np.ndarray
    n_classes: int

    def outputs(self, X: np.ndarray) -> np.ndarray:
        return _votes(X @ self.weights + self.biases, self.n_classes)


class _Expansions(NamedTuple):
    """Weights on the similarities to the support vectors, which are stored less ``mean``."""

    support: np.ndarray
    mean: np.ndarray
    steepness: float
    planes: _Hyperplanes

    def outputs(self, X: np.ndarray) -> np.ndarray:
        weights, biases, n_classes = self.planes
        blocks = similarity_blocks(X - self.mean, self.support, self.steepness)
        margins = np.concatenate([block @ weights for block in blocks], axis=1)
        return _votes(margins + biases, n_classes)


class LinearSVM(DecisionClassifier):
    """The soft-margin SVM of ``SVC(kernel="linear", break_ties=True)``.

    Parameters
    ----------
    C : float, default=1.0
        The cost of the hinge loss.

    Examples
    --------
    >>> LinearSVM().fit([[0], [1], [2], [3]], list("aabb")).predict([[2.5]]).tolist()
    ['b']
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit_all(
        self, X: np.ndarray, Y: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Models]]:
        costs = [setting["C"] for setting in settings]
        planes = _blank_planes(len(costs), X.shape[1], Y.shape[1])
        for pair, (rows, signs) in enumerate(_pairs(Y)):
            path = linear_cost_path(Kernel(Cases(X[rows])), signs, costs, _LADDER)
            planes.weights[:, :, pair], planes.biases[:, 0, pair] = path
        yield list(range(len(costs))), planes


class RBFSVM(DecisionClassifier):
    """The SVM of ``SVC(gamma=1 / (2 * sigma**2), break_ties=True)``.

    Parameters
    ----------
    C : float, default=1.0
        The cost of the hinge loss.
    sigma : float or "scale", default="scale"
        The width in ``exp(-|x - x'|² / (2 sigma²))``. "scale" is scikit-learn's default:
        ``2 sigma² = n_features * X.var()``.
    """

    def __init__(self, C: float = 1.0, sigma: float | str = "scale") -> None:
        self.C = C
        self.sigma = sigma

    def _fit_all(
        self, X: np.ndarray, Y: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Models]]:
        groups = [
            (
                positions,
                1 / ((X.shape[1] * X.var() or 1.0) if sigma == "scale" else 2 * sigma**2),
                _blank_planes(len(positions), len(X), Y.shape[1]),
            )
            for (sigma,), positions in grouped(settings, "sigma").items()
        ]
        for pair, (rows, signs) in enumerate(_pairs(Y)):
            cases = Cases(X[rows])
            for positions, steepness, planes in groups:
                costs = [settings[position]["C"] for position in positions]
                path = cost_path(Kernel(cases, steepness), signs, costs, _LADDER)
                planes.weights[:, rows, pair], planes.biases[:, 0, pair] = path
        mean = X.mean(axis=0)
        for positions, steepness, planes in groups:
            used = planes.weights.any(axis=(0, 2))
            planes = planes._replace(weights=planes.weights.compress(used, axis=1))
            yield positions, _Expansions(X[used] - mean, mean, steepness, planes)


def _pairs(Y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each two classes, their rows, and signs that are +1 for the earlier class."""
    for first, second in combinations(Y.T, 2):
        rows = np.flatnonzero(first + second)
        yield rows, (first - second)[rows]


def _blank_planes(n_models: int, n_inputs: int, n_classes: int) -> _Hyperplanes:
    n_pairs = n_classes * (n_classes - 1) // 2
    weights, biases = np.zeros((n_models, n_inputs, n_pairs)), np.zeros((n_models, 1, n_pairs))
    return _Hyperplanes(weights, biases, n_classes)


def _votes(margins: np.ndarray, n_classes: int) -> np.ndarray:
    """Each class's wins, plus its summed margins squeezed into (-1/3, 1/3) to break ties."""
    margins = margins.round(10)  # A draw stays a draw in spite of round-off.
    if n_classes == 2:
        return margins * [1, -1]
    sides = np.zeros((margins.shape[-1], n_classes))
    for pair, (first, second) in enumerate(combinations(range(n_classes), 2)):
        sides[pair, first], sides[pair, second] = 1, -1
    wins = (margins >= 0).astype(np.float64) @ sides + np.arange(n_classes)
    summed = margins @ sides
    return wins + summed / (3 * (np.abs(summed) + 1))
