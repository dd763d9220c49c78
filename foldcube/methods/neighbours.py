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
from foldcube.methods.strides import STRIDE, bits_below, find_minima, whole_strides

BLOCK_KEYS = 2**19
NOBODY = -1
DECIMALS = 1e10
TINY, HUGE = 1e-30, 1e30  # Well within single precision.


class Pools(NamedTuple):
    """Sets of rows to search, each on its own."""

    times: np.ndarray  # (n_pools, n_rows), int32: how often each row is in each pool.
    owner: np.ndarray  # (n_rows,), int64
    hides_own: np.ndarray  # (n_pools,): whether a query passes over its owner's rows.

    @classmethod
    def of_all(cls, owner: np.ndarray) -> Pools:
        """One pool, of every row that has another owner than the query."""
        return cls(np.ones((1, len(owner)), np.int32), owner.astype(np.int64), np.ones(1, bool))


class Nearest(NamedTuple):
    """Each of shape (n_queries, n_pools, width), nearest first; ∞ and -1 past a pool's end."""

    key: np.ndarray
    row: np.ndarray


class Points(NamedTuple):
    """Where keys are only lower bounds of (distance / unit)², what gives the distances."""

    queries: np.ndarray
    rows: np.ndarray
    unit: float
    slack: np.ndarray  # For each query, the most by which a bound can fall short.


NO_POINTS = Points(np.empty((0, 0)), np.empty((0, 0)), 1.0, np.empty(0))


class EuclideanSpace:
    """Rows whose key is their distance from the query.

    A single-precision matrix product bounds every distance from below. Only rows that the bound
    cannot rule out are measured, in double precision, so the result is exact.
    """

    def __init__(self, X: Any) -> None:
        self.X = dense(X)
        self.centre = self.X.mean(axis=0)
        self.unit = float(np.ptp(self.X, axis=0).max()) or 1.0
        self.shave = 2 * (self.X.shape[1] + 8) * float(np.finfo(np.float32).eps)
        terms, squares = self._terms(self.X)
        self.largest_square = squares.max()
        self.row_terms = np.zeros((whole_strides(len(terms)), terms.shape[1]), np.float32)
        np.multiply(terms[:, :-2], -2, out=self.row_terms[: len(terms), :-2])
        self.row_terms[: len(terms), -2:] = terms[:, :-3:-1]

    def keys(self, X_new: Any) -> np.ndarray:
        """The distance of each query from each row."""
        distances = np.empty((X_new.shape[0], len(self.X)))
        _measure_all(dense(X_new), dense(self.X), distances)
        return distances

    def nearest(
        self, X_new: Any, pools: Pools, width: int, owner: np.ndarray | None = None
    ) -> Nearest:
        """The ``width`` nearest members of each pool. ``owner`` says whose each query is."""
        search, rows = Search(X_new.shape[0], pools, width, owner), dense(self.X)
        for block in blocks(X_new.shape[0], len(rows)):
            queries = dense(X_new[block])
            terms, squares = self._terms(queries)
            slack = 3 * self.shave * (squares + self.largest_square) + 4 * TINY
            search.add(block, terms @ self.row_terms.T, Points(queries, rows, self.unit, slack))
        return search.found

    def _terms(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row x as (x, |x|², 1), the square shaved by more than any rounding error; and |x|².

        A row too far out for single precision gets the bound 0, and an infinite square.
        """
        terms = np.ones((len(X), X.shape[1] + 2), np.float32)
        scaled = terms[:, :-2]
        with np.errstate(over="ignore"):
            np.divide(X - self.centre, self.unit, out=scaled, casting="same_kind")
            squares = np.einsum("ij,ij->i", scaled, scaled).astype(np.float64)
        far = ~(squares < HUGE)
        terms[:, -2] = squares * (1 - self.shave) - TINY
        terms[far], squares[far] = 0, np.inf
        return terms, squares


class Scratch(NamedTuple):
    barrier: np.ndarray  # For each pool, as in `strides`.
    span: np.ndarray  # Each pool's members lie in the whole strides from [0] to [1].
    rank: int  # So many members hold ``width`` that are not hidden.
    minima: np.ndarray
    distance: np.ndarray  # Of each row, from the query that `measured_for` names.
    measured_for: np.ndarray


class Search:
    """Gathers the nearest members of each pool from blocks of keys."""

    def __init__(self, n_queries: int, pools: Pools, width: int, owner: np.ndarray | None) -> None:
        n_pools, n_rows = pools.times.shape
        shape = (n_queries, n_pools, width)
        self.found = Nearest(np.full(shape, np.inf), np.full(shape, NOBODY, np.int32))
        self.pools = Pools(*map(np.array, pools))
        self.owner = np.full(n_queries, NOBODY) if owner is None else owner.astype(np.int64)
        barrier = np.full((n_pools, whole_strides(n_rows)), np.inf, np.float32)
        barrier[:, :n_rows] = np.where(pools.times > 0, -np.inf, np.inf)
        used = barrier.reshape(n_pools, -1, STRIDE).min(axis=2) < 0
        span = STRIDE * np.column_stack([used.argmax(1), used.shape[1] - used[:, ::-1].argmax(1)])
        rank = width + (0 if owner is None else int(np.bincount(pools.owner).max()))
        minima, measured_for = np.empty(STRIDE, np.float32), np.empty(n_rows, np.int32)
        self.scratch = Scratch(barrier, span, rank, minima, np.empty(n_rows), measured_for)

    def add(self, block: slice, keys: np.ndarray, points: Points = NO_POINTS) -> None:
        """Take ``float32`` keys, or their lower bounds, in lines of whole strides."""
        found = Nearest(self.found.key[block], self.found.row[block])
        self.scratch.measured_for.fill(NOBODY)
        _select(keys, points, self.pools, self.owner[block], self.scratch, found)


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
    return np.rint(np.sqrt(_squared_distance(left, i, right, j)) * DECIMALS) / DECIMALS


@kernel(_nrt=False)
def _measure_all(queries: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> None:
    for query in range(len(queries)):
        for row in range(len(rows)):
            distances[query, row] = _distance(queries, query, rows, row)


@kernel(_nrt=False)
def _select(
    keys: np.ndarray,
    points: Points,
    pools: Pools,
    owner: np.ndarray,
    scratch: Scratch,
    found: Nearest,
) -> None:
    """Only a key below the limit can be among the nearest, and the limit falls as they come."""
    bounded = len(points.rows) > 0
    for query in range(len(keys)):
        for pool in range(len(pools.times)):
            start, stop = scratch.span[pool, 0], scratch.span[pool, 1]
            line, barrier = keys[query, start:stop], scratch.barrier[pool, start:stop]
            best_key, best_row = found.key[query, pool], found.row[query, pool]
            hidden = owner[query] if pools.hides_own[pool] else NOBODY
            limit = _enough_are_within(line, barrier, scratch)
            if bounded:
                reach = np.sqrt(limit + points.slack[query]) + 2 / (DECIMALS * points.unit)
                limit = reach * reach
            limit += abs(limit) * 1e-6 + TINY
            for stride in range(len(line) // STRIDE):
                hits = bits_below(line, barrier, stride, np.float32(limit))
                while hits:
                    row = np.uint64(start + STRIDE * stride + count_bits(~hits & (hits - ONE)))
                    hits &= hits - ONE
                    if keys[query, row] > limit or pools.owner[row] == hidden:
                        continue
                    key = _measured(points, query, row, scratch) if bounded else keys[query, row]
                    for _ in range(pools.times[pool, row]):
                        _insert(best_key, best_row, key, row)
                    last = best_key[-1] / points.unit
                    limit = min(limit, last * last + TINY if bounded else last)


@step
def _enough_are_within(line: np.ndarray, barrier: np.ndarray, scratch: Scratch) -> float:
    """A key that ``rank`` members do not exceed: that of the rank among 32 minima, or ∞."""
    minima, ranked = scratch.minima, -np.inf
    if scratch.rank > STRIDE:
        return np.inf
    find_minima(line, barrier, minima)
    for least in minima:
        n_smaller = count_bits(bits_below(minima, minima, 0, least))
        ranked = max(ranked, least if n_smaller < scratch.rank else -np.inf)
    return ranked


@step
def _measured(points: Points, query: int, row: int, scratch: Scratch) -> float:
    if scratch.measured_for[row] != query:
        scratch.measured_for[row] = query
        scratch.distance[row] = _distance(points.queries, query, points.rows, row)
    return scratch.distance[row]


@step
def _insert(best_key: np.ndarray, best_row: np.ndarray, key: float, row: int) -> None:
    place = len(best_key) - 1
    if key >= best_key[place]:
        return
    while place > 0 and key < best_key[place - 1]:
        best_key[place], best_row[place] = best_key[place - 1], best_row[place - 1]
        place -= 1
    best_key[place], best_row[place] = key, row
