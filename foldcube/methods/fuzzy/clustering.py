"""Fuzzy c-means, which places the rules of every TSK model."""

from copy import deepcopy
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigvalsh
from scipy.spatial.distance import pdist, squareform
from sklearn.utils import check_random_state

from foldcube.methods.baselines.algebra import REORDER, add_multiple, dot, inner_kernel
from foldcube.methods.compiled import kernel
from foldcube.methods.fuzzy.power import negative_power

_TOLERANCE = 1e-6  # A last update's move, as a share of the clusters' radius.
LARGEST_AUTO_FUZZIFIER = 1.3
_MEMORY = 5  # Past steps that shape the next one.
_REACH = 0.05  # Bounds a step's mass-weighted square, as a share of the objective.
_ON_CENTRE = 1e-13  # Below this share of a row's squared norm, a squared distance is round-off.


class Clusters(NamedTuple):
    """``centres`` is (n_clusters, n_features). Rows of ``memberships`` are cases and sum to 1."""

    centres: np.ndarray
    memberships: np.ndarray
    m: float


class _Rows(NamedTuple):
    """The centred rows with a 1 appended, in both layouts; their squared norms; and the
    squared distances within which each lies on a centre."""

    by_case: np.ndarray
    by_feature: np.ndarray
    norms: np.ndarray
    floors: np.ndarray


def fuzzy_c_means(
    X: np.ndarray, n_clusters: int, m: float | str = "auto", random_state: Any = None
) -> Clusters:
    """Minimise the sum of ``u[i, k] ** m * |x[i] - v[k]|²`` from random memberships ``u``.

    There are never more clusters than distinct rows. ``m="auto"`` stays halfway below the value
    at which all centres collapse onto the mean, and is at most 1.3.
    """
    return FuzzyCMeans(X).cluster(n_clusters, m, random_state)


class FuzzyCMeans:
    """What all clusterings of one table share."""

    def __init__(self, X: np.ndarray) -> None:
        self.X = np.ascontiguousarray(X, dtype=np.float64)
        self.mean = self.X.mean(axis=0)
        self.centred = self.X - self.mean
        by_case = np.column_stack([self.centred, np.ones(len(X))])
        norms = np.einsum("ij,ij->i", self.centred, self.centred)
        floors = _ON_CENTRE * np.maximum(norms, _ON_CENTRE * (norms.max() or 1.0))
        self._rows = _Rows(np.ascontiguousarray(by_case), by_case.T.copy(), norms, floors)
        self._unread = iter(self.centred)
        self._seen: set[bytes] = set()

    @cached_property
    def auto_fuzzifier(self) -> float:
        """``min(1.3, 1 + (m* - 1) / 2)``, where ``m* = 1 / (1 - 2e)`` is the point of collapse.

        ``e`` is the top eigenvalue of the mean of z zᵀ over the centred rows z at unit length.
        """
        norms = self._rows.norms
        away = norms > _ON_CENTRE**2 * norms.max()
        if not away.any():
            return LARGEST_AUTO_FUZZIFIER
        unit = self.centred[away] / np.sqrt(norms[away, None])
        gram = unit.T @ unit if unit.shape[1] <= len(unit) else unit @ unit.T
        top = eigvalsh(gram, subset_by_index=[len(gram) - 1] * 2)[0] / len(unit)
        return float(min(LARGEST_AUTO_FUZZIFIER, 1 + top / max(1 - 2 * top, 1e-12)))

    def distinct_rows(self, at_most: int) -> int:
        """Reads no more rows than it must, and none twice."""
        while len(self._seen) < at_most and (row := next(self._unread, None)) is not None:
            self._seen.add((row + 0.0).tobytes())
        return min(len(self._seen), at_most)

    def cluster(
        self, n_clusters: int, m: float | str, random_state: Any, max_rounds: int = 300
    ) -> Clusters:
        """See ``fuzzy_c_means``."""
        fuzzifier = self.auto_fuzzifier if m == "auto" else float(m)
        start = generator(random_state).random((self.distinct_rows(n_clusters), len(self.X)))
        weights = (start / start.sum(axis=0)) ** fuzzifier
        centres = weights @ self.centred / weights.sum(axis=1, keepdims=True)
        ratios = np.empty_like(weights)
        _descend(self._rows, centres.ravel(), fuzzifier, weights, ratios, max_rounds)
        memberships = weights * ratios
        memberships /= memberships.sum(axis=0)
        return Clusters(centres + self.mean, memberships.T, fuzzifier)


def generator(random_state: Any) -> np.random.Generator:
    """A fresh generator for any scikit-learn ``random_state``, which is left as it was."""
    if not isinstance(random_state, Integral):
        random_state = check_random_state(deepcopy(random_state)).randint(2**31 - 1)
    return np.random.default_rng(int(random_state))


def distinct_centres(centres: np.ndarray, variances: np.ndarray) -> int:
    """How many centres lie more than a hundredth of a typical width from all earlier ones."""
    close = squareform(pdist(centres, "sqeuclidean")) <= 1e-4 * variances.sum(axis=1).mean()
    return int((~np.tril(close, -1).any(axis=1)).sum())


@kernel(fastmath=REORDER, no_cpython_wrapper=True)
def _evaluate(
    rows: _Rows,
    centres: np.ndarray,
    m: float,
    weights: np.ndarray,
    ratios: np.ndarray,
    gradient: np.ndarray,
    inverse_mass: np.ndarray,
) -> float:
    """The objective at the best memberships ``u`` for these (flattened) centres.

    Fills ``weights`` with ``u ** m``, ``ratios`` with each squared distance over the case's
    smallest, and ``gradient`` with half the gradient. The textbook update of the centres is the
    step ``-inverse_mass * gradient``.
    """
    n_clusters, n_cases = weights.shape
    n_features = len(centres) // n_clusters
    terms = np.empty((n_clusters, n_features + 1))
    for k in range(n_clusters):
        centre = centres[k * n_features :]
        for j in range(n_features):
            terms[k, j] = -2.0 * centre[j]
        terms[k, n_features] = dot(centre, centre, n_features)
    np.dot(terms, rows.by_feature, ratios)

    nearest, total, scale = np.empty(n_cases), np.empty(n_cases), np.empty(n_cases)
    norms, floors = rows.norms, rows.floors
    for i in range(n_cases):
        nearest[i], total[i] = np.inf, 0.0
    for k in range(n_clusters):
        for i in range(n_cases):
            distance, floor = ratios[k, i] + norms[i], floors[i]
            distance = distance if distance > floor else floor
            ratios[k, i] = distance
            nearest[i] = distance if distance < nearest[i] else nearest[i]
    for i in range(n_cases):
        scale[i] = 1.0 / nearest[i]
    for k in range(n_clusters):
        for i in range(n_cases):
            ratios[k, i] *= scale[i]
        negative_power(ratios[k], m / (m - 1.0), weights[k])
        for i in range(n_cases):
            total[i] += weights[k, i] * ratios[k, i]
    negative_power(total, m, scale)
    objective = 0.0
    for i in range(n_cases):
        objective += nearest[i] * total[i] * scale[i]
    for k in range(n_clusters):
        for i in range(n_cases):
            weights[k, i] *= scale[i]

    np.dot(weights, rows.by_case, terms)
    for k in range(n_clusters):
        mass, first = terms[k, n_features], k * n_features
        for j in range(n_features):
            gradient[first + j] = mass * centres[first + j] - terms[k, j]
            inverse_mass[first + j] = 1.0 / mass
    return objective


@inner_kernel
def _weighted_square(vector: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for j in range(len(vector)):
        total += vector[j] * vector[j] * weights[j]
    return total


@kernel(fastmath=REORDER)
def _descend(
    rows: _Rows,
    centres: np.ndarray,
    m: float,
    weights: np.ndarray,
    ratios: np.ndarray,
    max_rounds: int,
) -> None:
    """Move ``centres`` to a fixed point of the textbook update, by L-BFGS on top of that update.

    A step that would raise the objective is shortened, and then gives way to the plain update.
    """
    size = len(centres)
    gradient, inverse_mass, step = np.empty(size), np.empty(size), np.empty(size)
    origin, plain = np.empty(size), np.empty(size)
    moves, changes = np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    curvatures, shares = np.empty(_MEMORY), np.empty(_MEMORY)
    objective = _evaluate(rows, centres, m, weights, ratios, gradient, inverse_mass)
    oldest, newest, stretch = 0, 0, 1.0
    for _ in range(max_rounds):
        gain = _weighted_square(gradient, inverse_mass)
        if gain <= _TOLERANCE**2 * objective:
            return
        for j in range(size):
            origin[j], step[j], plain[j] = centres[j], -gradient[j], -gradient[j] * inverse_mass[j]
        for past in range(newest - 1, oldest - 1, -1):
            slot = past % _MEMORY
            shares[slot] = dot(moves[slot], step, size) / curvatures[slot]
            add_multiple(step, -shares[slot], changes[slot], size)
        for j in range(size):
            step[j] *= stretch * inverse_mass[j]
        for past in range(oldest, newest):
            slot = past % _MEMORY
            share = shares[slot] - dot(changes[slot], step, size) / curvatures[slot]
            add_multiple(step, share, moves[slot], size)

        slot, reach = newest % _MEMORY, 0.0
        move, change = moves[slot], changes[slot]
        for j in range(size):
            reach += step[j] * step[j] / inverse_mass[j]
            change[j] = -gradient[j]
        length = min(1.0, np.sqrt(max(_REACH * objective, gain) / reach))
        before, attempt = objective, 0
        while not objective < before:
            attempt += 1
            if attempt > 3:  # Only round-off is left.
                return
            for j in range(size):
                move[j] = length * step[j] if attempt < 3 else plain[j]
                centres[j] = origin[j] + move[j]
            objective = _evaluate(rows, centres, m, weights, ratios, gradient, inverse_mass)
            length *= 0.3

        add_multiple(change, 1.0, gradient, size)
        curvatures[slot] = dot(move, change, size)
        if curvatures[slot] > 0.0 and attempt < 3:
            newest += 1
            oldest = max(oldest, newest - _MEMORY)
            stretch = max(1.0, min(9.0, curvatures[slot] / _weighted_square(change, inverse_mass)))
        else:  # Near a saddle, such as the start, ever longer plain steps lead away.
            oldest, stretch = newest, 2.0 * stretch if attempt == 1 else 1.0
