"""Relief's feature weights, from a few rows of the similarity matrix at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from foldcube.methods.compiled import kernel
from foldcube.methods.matrices import column_ranges, thriftiest_form

_BLOCK_VALUES = 2**19
_GRID = 1e10  # Similarities are rounded to 10 decimals, so that noise breaks no tie.
_LEAST_GAP = 1e-6  # The floor under 1 - correlation.


class _Lists(NamedTuple):
    """A sparse matrix by rows: row r has the entries start[r]:start[r + 1], in rising order."""

    start: np.ndarray
    column: np.ndarray
    value: np.ndarray


def _lists(matrix: Any) -> _Lists:
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    return _Lists(rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data)


def relief_weights(
    X: Any, membership: sparse.csr_array, visits: np.ndarray, n_neighbors: int, pearson: bool
) -> np.ndarray:
    """The mean, over visits to cases, of each feature's distance to misses less that to hits.

    ``membership`` is (n_cases, n_classes), and ``visits`` says how often each case is visited.
    Similarity is the Pearson correlation of two cases, or else their cosine. Distances are in
    the features' own units.
    """
    X = thriftiest_form(X)
    rows = _lists(X) if sparse.issparse(X) else np.require(X, np.float64, ["C", "W"])
    add_distances = _add_sparse_distances if sparse.issparse(X) else _add_dense_distances
    classes_of, members = _lists(membership), _lists(membership.T)
    n_neighbors = min(n_neighbors, X.shape[0])
    sums = np.zeros(X.shape[1])
    for cases, similarity in _similarities(X, np.flatnonzero(visits), pearson):
        pull = np.zeros_like(similarity)
        _weigh_neighbours(cases, similarity, classes_of, members, n_neighbors, pearson, pull)
        add_distances(cases, visits[cases] / visits.sum(), pull, rows, sums)
    return sums


def _similarities(X: Any, cases: np.ndarray, pearson: bool) -> Iterator[tuple[np.ndarray, ...]]:
    """Blocks of ``cases``, each with its (n_block, n_cases) correlations or cosines."""
    n, d = X.shape
    mean = np.asarray(X.mean(axis=1)).ravel() * pearson
    flat = column_ranges(X.T) == 0 if pearson else np.zeros(n, dtype=bool)
    if sparse.issparse(X):
        length = np.sqrt(np.maximum(X.multiply(X).sum(axis=1) - d * mean**2, 0))
    else:
        X = X - mean[:, None]
        length = np.sqrt(np.einsum("ij,ij->i", X, X))
    scale = np.divide(1, length, out=np.zeros(n), where=~flat & (length > 0))
    if sparse.issparse(X):  # Centring would fill it, so the means are taken off the products.
        unit = X * scale[:, None]
        rows, columns, offset = _lists(unit), _lists(unit.T), np.sqrt(d) * mean * scale
    else:
        X *= scale[:, None]
    for block in np.array_split(cases, -(-len(cases) // max(16, _BLOCK_VALUES // n))):
        if sparse.issparse(X):
            similarity = np.multiply.outer(-offset[block], offset)
            _add_products(block, rows, columns, similarity)
        else:
            similarity = (X if len(block) == n else X[block]) @ X.T  # X @ X.T is half the work.
        # A constant case has no correlation, except with its copies.
        similarity[flat[block]] = flat & (mean == mean[block][flat[block], None])
        yield block, similarity


@kernel
def _add_products(cases: np.ndarray, rows: _Lists, columns: _Lists, out: np.ndarray) -> None:
    """Add the inner product of each of ``cases`` with every row."""
    for i in range(len(cases)):
        for entry in range(rows.start[cases[i]], rows.start[cases[i] + 1]):
            feature, value = rows.column[entry], rows.value[entry]
            for other in range(columns.start[feature], columns.start[feature + 1]):
                out[i, columns.column[other]] += value * columns.value[other]


@kernel
def _weigh_neighbours(
    cases: np.ndarray,
    similarity: np.ndarray,
    classes_of: _Lists,
    members: _Lists,
    n_neighbors: int,
    pearson: bool,
    pull: np.ndarray,
) -> None:
    """Set ``pull[i, j]``, the factor of the distance from case i to case j in the weights.

    A case's own classes share -1 equally, and the others share +1 by their sizes. Within a class,
    the nearest members share by their similarity.
    """
    n_classes = len(members.start) - 1
    nearest, strength = np.empty(n_neighbors, np.int64), np.empty(n_neighbors)
    last_holder = np.full(n_classes, -1)
    for i in range(len(cases)):
        case, n_hit_classes, miss_size = cases[i], 0.0, float(len(members.column))
        for entry in range(classes_of.start[case], classes_of.start[case + 1]):
            own = classes_of.column[entry]
            size = float(members.start[own + 1] - members.start[own])
            last_holder[own] = case
            n_hit_classes += size > 1
            miss_size -= size
        for group in range(n_classes):
            candidates = members.column[members.start[group] : members.start[group + 1]]
            found = _most_similar(similarity[i], candidates, case, pearson, nearest, strength)
            share = (
                -1 / n_hit_classes if last_holder[group] == case else len(candidates) / miss_size
            )
            total = 0.0
            for k in range(found):
                value = strength[k] / _GRID
                strength[k] = 1 / (1 - value) if pearson else value
                total += strength[k]
            for k in range(found):
                pull[i, nearest[k]] += share * (strength[k] / total if total > 0 else 1 / found)


@kernel
def _most_similar(
    similarity: np.ndarray,
    candidates: np.ndarray,
    case: int,
    pearson: bool,
    nearest: np.ndarray,
    rounded: np.ndarray,
) -> int:
    """Fill ``nearest`` and ``rounded``, best first with ties to the lowest row, and count them."""
    low, high = (-1.0, 1 - _LEAST_GAP) if pearson else (0.0, 1.0)
    found, to_beat = 0, -np.inf
    for other in candidates:
        if similarity[other] <= to_beat or other == case:
            continue
        value = np.rint(min(max(similarity[other], low), high) * _GRID)
        if found < len(nearest):
            found += 1
        elif value <= rounded[found - 1]:
            continue
        place = found - 1
        while place > 0 and rounded[place - 1] < value:
            nearest[place], rounded[place] = nearest[place - 1], rounded[place - 1]
            place -= 1
        nearest[place], rounded[place] = other, value
        if found == len(nearest):
            to_beat = rounded[found - 1] / _GRID
    return found


@kernel
def _add_dense_distances(
    cases: np.ndarray, case_share: np.ndarray, pull: np.ndarray, X: np.ndarray, sums: np.ndarray
) -> None:
    """Add share × pull × |a - b| for each feature of each pair."""
    for i in range(len(cases)):
        case = cases[i]
        for other in range(len(X)):
            factor = case_share[i] * pull[i, other]
            if factor != 0:
                for feature in range(len(sums)):
                    sums[feature] += factor * abs(X[case, feature] - X[other, feature])


@kernel
def _add_sparse_distances(
    cases: np.ndarray, case_share: np.ndarray, pull: np.ndarray, rows: _Lists, sums: np.ndarray
) -> None:
    """The same from non-zero entries: |a - b| is |a|, plus |a - b| - |a| where b is not 0."""
    own = np.empty(len(sums))
    for feature in range(len(own)):
        own[feature] = 0.0
    for i in range(len(cases)):
        first, last = rows.start[cases[i]], rows.start[cases[i] + 1]
        for entry in range(first, last):
            own[rows.column[entry]] = rows.value[entry]
        total = 0.0
        for other in range(pull.shape[1]):
            if pull[i, other] == 0:
                continue
            factor = case_share[i] * pull[i, other]
            total += factor
            for entry in range(rows.start[other], rows.start[other + 1]):
                feature = rows.column[entry]
                sums[feature] += factor * (
                    abs(own[feature] - rows.value[entry]) - abs(own[feature])
                )
        for entry in range(first, last):
            sums[rows.column[entry]] += total * abs(rows.value[entry])
            own[rows.column[entry]] = 0.0
