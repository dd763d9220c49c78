"""Exact nearest neighbours within pools of rows, a block of queries at a time.

Nearness is a *key*, smaller being nearer. Ties go to the lowest row, and distances are rounded to
ten decimals so that float noise does not break them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from foldcube.methods.compiled import kernel
from foldcube.methods.forest.bits import ONE, count_bits, step

BLOCK_KEYS = 2**19
NOBODY = -1
STRIDE = 32


class Pools(NamedTuple):
    """Sets of rows to search, each on its own."""

    times: np.ndarray  # (n_pools, n_rows), int32: how often each row is in each pool.
    owner: np.ndarray  # (n_rows,), int64
    hides_own: np.ndarray  # (n_pools,): whether a query passes over its owner's rows.

    @classmethod
    def of_all(cls, owner: np.ndarray) -> "Pools":
        """One pool, of every row that has another owner than the query."""
        return cls(np.ones((1, len(owner)), np.int32), owner.astype(np.int64), np.ones(1, bool))


class Nearest(NamedTuple):
    """Each of shape (n_queries, n_pools, width), nearest first; ∞ and -1 past a pool's end."""

    key: np.ndarray
    row: np.ndarray


class EuclideanSpace:
    """Rows whose key is their distance from the query.

    A single-precision matrix product bounds every distance from below. Only rows that the bound
    cannot rule out are measured, in double precision, so the result is exact.
    """

    def __init__(self, X: Any) -> None:
        self.X = dense(X)
        self.centre = self.X.mean(axis=0)
        self.unit = float(np.ptp(self.X, axis=0).max()) or 1.0

    def keys(self, X_new: Any) -> np.ndarray:
        """The distance of each query from each row."""
        return _distances(dense(X_new), self.X)

    def nearest(
        self, X_new: Any, pools: Pools, width: int, owner: np.ndarray | None = None
    ) -> Nearest:
        """The ``width`` nearest members of each pool. ``owner`` says whose each query is."""
        search = Search(X_new.shape[0], pools, width, owner)
        rows = self._terms(self.X)
        rows[:, :-2] *= -2
        rows[:, [-2, -1]] = rows[:, [-1, -2]]
        for block in blocks(X_new.shape[0], len(self.X)):
            queries = dense(X_new[block])
            with np.errstate(over="ignore", invalid="ignore"):
                bounds = self._terms(queries) @ rows.T
            search.add(block, bounds, (queries, self.X, self.unit))
        return search.found

    def _terms(self, X: np.ndarray) -> np.ndarray:
        """Each row x as (x, |x|², 1), the square shaved by more than any rounding error."""
        terms = np.ones((len(X), X.shape[1] + 2), np.float32)
        scaled = terms[:, :-2]
        np.divide(X - self.centre, self.unit, out=scaled, casting="same_kind")
        shave = 2 * (X.shape[1] + 8) * np.finfo(np.float32).eps
        terms[:, -2] = np.einsum("ij,ij->i", scaled, scaled) * (1 - shave) - 1e-30
        return terms


class Search:
    """Gathers the nearest members of each pool from blocks of keys."""

    def __init__(self, n_queries: int, pools: Pools, width: int, owner: np.ndarray | None) -> None:
        shape = (n_queries, len(pools.times), width)
        self.found = Nearest(np.full(shape, np.inf), np.full(shape, NOBODY, np.int32))
        self.pools = Pools(*map(np.array, pools))
        self.owner = np.full(n_queries, NOBODY) if owner is None else owner.astype(np.int64)

    def add(self, block: slice, keys: np.ndarray, points: tuple | None = None) -> None:
        """Take ``float32`` keys, or with ``points`` (queries, rows, unit) their lower bounds."""
        points = points or (np.empty((0, 0)), np.empty((0, 0)), 1.0)
        found = Nearest(self.found.key[block], self.found.row[block])
        _select(keys, *points, self.pools, self.owner[block], found)


def dense(X: Any) -> np.ndarray:
    """A writable array of doubles in C order."""
    return np.require(X.toarray() if sparse.issparse(X) else X, np.float64, ["C", "W"])


def blocks(n_queries: int, n_rows: int) -> Iterator[slice]:
    """Slices of the queries whose keys take little memory."""
    size = max(BLOCK_KEYS // n_rows, 64)
    return (slice(start, start + size) for start in range(0, n_queries, size))


@step(fastmath={"reassoc"})
def _squared_distance(left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    total = 0.0
    for feature in range(left.shape[1]):
        difference = left[i, feature] - right[j, feature]
        total += difference * difference
    return total


@step
def _distance(left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    return np.rint(np.sqrt(_squared_distance(left, i, right, j)) * 1e10) / 1e10


@kernel
def _distances(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distances = np.empty((len(queries), len(rows)))
    for query in range(len(queries)):
        for row in range(len(rows)):
            distances[query, row] = _distance(queries, query, rows, row)
    return distances


@kernel(_nrt=False)
def _select(
    keys: np.ndarray,
    queries: np.ndarray,
    rows: np.ndarray,
    unit: float,
    pools: Pools,
    owner: np.ndarray,
    found: Nearest,
) -> None:
    for query in range(len(keys)):
        for pool in range(len(pools.times)):
            line, times = keys[query], pools.times[pool]
            best_key, best_row = found.key[query, pool], found.row[query, pool]
            hidden = owner[query] if pools.hides_own[pool] else NOBODY
            limit = np.float32(np.nan)  # Rules nothing out, not even a bound that overflowed.
            for start in range(0, len(line), STRIDE):
                hits = _below(line, times, start, limit)
                while hits:
                    row = start + count_bits(~hits & (hits - ONE))
                    hits &= hits - ONE
                    if line[row] > limit or pools.owner[row] == hidden:
                        continue
                    key = _distance(queries, query, rows, row) if len(rows) else line[row]
                    for _ in range(times[row]):
                        _insert(best_key, best_row, key, row)
                    last = best_key[-1]
                    limit = np.float32((last / unit) * (last / unit) if len(rows) else last)
                    limit = limit if limit < np.inf else np.float32(np.nan)


@step
def _below(line: np.ndarray, times: np.ndarray, start: int, limit: np.float32) -> np.uint64:
    """One bit for each pool member in a stride whose key may be below the limit."""
    hits = np.uint32(0)
    for offset in range(min(STRIDE, len(line) - start)):
        row = np.uint64(start + offset)
        hit = (not line[row] >= limit) & (times[row] > 0)
        hits = np.uint32(hits | (np.uint32(hit) << offset))
    return np.uint64(hits)


@step
def _insert(best_key: np.ndarray, best_row: np.ndarray, key: float, row: int) -> None:
    place = len(best_key) - 1
    if key >= best_key[place]:
        return
    while place > 0 and key < best_key[place - 1]:
        best_key[place], best_row[place] = best_key[place - 1], best_row[place - 1]
        place -= 1
    best_key[place], best_row[place] = key, row
