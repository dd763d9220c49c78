"""Cases that are alike, or identical.

Where every feature is yes/no, a term or a category, similarity is Jaccard's: what two cases both
have, over what either has. Otherwise it is 1 - d / D, where d is the Euclidean distance between
standardised cases and D the median of d over random pairs.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.grouping import join_pairs
from foldcube.errors import InputError

MOST_CASES = 100_000
_PAIRS_AT_ONCE = 4_000_000


class Points(NamedTuple):
    """Cases as vectors. ``typical`` is D squared, or None where similarity is Jaccard's."""

    vectors: Any
    squares: np.ndarray
    typical: float | None

    def alike(self, rows: Any, others: Any, threshold: float) -> np.ndarray:
        """Which of the ``rows`` reach the threshold with which of the ``others``."""
        shared = self.vectors[rows] @ self.vectors[others].T
        shared = shared.toarray() if sparse.issparse(shared) else shared
        both = self.squares[rows, None] + self.squares[others]
        if self.typical is None:
            return shared >= (both - shared) * np.float64(threshold) - 1e-9
        return both - 2 * shared <= self.typical * (1 - threshold) ** 2


def identical_groups(X: Any) -> np.ndarray:
    """Group numbers that join the rows with equal values and equal gaps."""
    if sparse.issparse(X):
        X = sparse.csr_array(X).sorted_indices()
        spans = map(slice, X.indptr[:-1], X.indptr[1:], strict=True)
        keys = [X.indices[span].tobytes() + X.data[span].tobytes() for span in spans]
        return pd.factorize(np.array(keys, dtype=object))[0]
    # Only rows that agree in a few spread columns can be equal, and only those are compared whole.
    few = pd.DataFrame(X[:, :: max(X.shape[1] // 4, 1)])
    rows = np.flatnonzero(pd.util.hash_pandas_object(few + 0.0, index=False).duplicated(keep=False))
    keys = [np.nan_to_num(X[i] + 0.0, nan=np.inf).tobytes() for i in rows]
    groups = np.arange(len(X))
    groups[rows] = len(X) + pd.factorize(np.array(keys, dtype=object))[0]
    return pd.factorize(groups)[0]


def similar_groups(dataset: Dataset, threshold: float) -> np.ndarray:
    """Group numbers that join every pair at or above the threshold. All pairs are compared."""
    n_cases = dataset.X.shape[0]
    if threshold == 1:
        return identical_groups(dataset.X)
    if n_cases > MOST_CASES:
        raise InputError(
            f"`group_similar` below 1 compares all pairs, of at most {MOST_CASES:,} cases; there "
            f"are {n_cases:,}. Set it to 1, or name a `group` column."
        )
    groups, points = identical_groups(dataset.X), as_points(dataset, np.float64)
    step = max(_PAIRS_AT_ONCE // n_cases, 1)
    for start in range(0, n_cases, step):
        left, right = np.nonzero(
            points.alike(slice(start, start + step), slice(start, None), threshold)
        )
        groups = join_pairs(groups.max() + 1, groups[left + start], groups[right + start])[groups]
    return groups


def likely_pairs(
    points: Points, threshold: float, *apart: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A partner at or above the threshold for each case, in time linear in the cases.

    Partners differ in each array of ``apart``. In a small cohort all pairs are compared. In a large
    one, cases are ordered by the signs of random projections, which puts near twins close
    together, and only neighbours are compared.
    """
    n_cases, n_features = points.vectors.shape
    random = np.random.default_rng(0)
    rounds, block = (1, n_cases) if n_cases <= 2500 else (3, 128)
    for _ in range(rounds):
        projected = points.vectors @ random.standard_normal((n_features, 24), dtype=np.float32)
        signs = projected > np.median(projected[:: max(n_cases // 1000, 1)], axis=0)
        order = np.argsort(signs @ 2 ** np.arange(24))
        for start in range(0, n_cases, block):
            rows = order[start : start + block]
            alike = points.alike(rows, rows, threshold)
            np.fill_diagonal(alike, False)
            left = rows[paired := alike.any(axis=1)]
            alike = alike[paired]
            for keys in apart:
                alike &= keys[left, None] != keys[rows]
            paired = alike.any(axis=1)
            yield left[paired], rows[alike[paired].argmax(axis=1)]


def as_points(dataset: Dataset, dtype: type) -> Points:
    """A gap counts as absent, or as the column's mean. A category is a 0/1 column a level."""
    X = dataset.X
    is_category = np.array([name in dataset.categories for name in dataset.feature_names], bool)
    if is_category.any():
        codes = X[:, np.flatnonzero(is_category)]
        codes = codes.toarray() if sparse.issparse(codes) else codes
        levels = [column[:, None] == np.unique(column[column >= 0]) for column in codes.T]
        stack = sparse.hstack if sparse.issparse(X) else np.hstack
        X = stack([X[:, np.flatnonzero(~is_category)], *levels])
    if sparse.issparse(X):
        vectors = sparse.csr_array(X, dtype=dtype, copy=True)
        vectors.data = np.nan_to_num(vectors.data)
        if _is_binary(vectors.data):
            return Points(vectors, vectors.sum(axis=1), None)
        variance = vectors.power(2).mean(axis=0) - vectors.mean(axis=0) ** 2
        vectors.data /= np.sqrt(np.where(variance > 0, variance, 1))[vectors.indices]
        return _by_distance(vectors, vectors.power(2).sum(axis=1))
    if _is_binary(X[:100]) and _is_binary(X):
        vectors = (X == 1).astype(dtype)
        return Points(vectors, vectors.sum(axis=1), None)
    vectors = _standardised(X, dtype)
    return _by_distance(vectors, np.einsum("ij,ij->i", vectors, vectors))


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _standardised(X: np.ndarray, dtype: type) -> np.ndarray:
    sample = np.ma.masked_invalid(X[:: max(len(X) // 2500, 1)])
    vectors: np.ndarray = np.empty(X.shape, dtype)
    with np.errstate(all="ignore"):
        mean, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
        weight = 1 / np.where(spread > 1e-12 * np.abs(mean), spread, 1)
        for start in range(0, len(X), 1024):
            block = ((X[start : start + 1024] - mean) * weight).clip(-1e6, 1e6)
            block[np.isnan(block)] = 0
            vectors[start : start + 1024] = block
    return vectors


def _by_distance(vectors: Any, squares: np.ndarray) -> Points:
    left, right = np.random.default_rng(0).integers(len(squares), size=(2, 2000))
    gaps = vectors[left] - vectors[right]
    distances = (gaps * gaps).sum(axis=1)
    typical = np.median(distances[distances > 0]) if distances.any() else 0
    return Points(vectors, squares, float(typical))
