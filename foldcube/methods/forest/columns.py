"""The training table, sorted once for all trees."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from foldcube.methods.compiled import kernel
from foldcube.methods.forest.bits import scramble

# A column this short is always walked, so it needs no line in the table of ranks.
SHORT_COLUMN = 8


class Columns(NamedTuple):
    """Each feature as its *entries*: the rows above its least value, largest value first.

    A cut sends a prefix of the entries to its high side. Continuous, binary and sparse features
    thus share one form, and the zeros of the last two cost nothing.
    """

    start: np.ndarray  # Feature f has the entries start[f]:start[f + 1].
    row: np.ndarray
    value: np.ndarray
    floor: np.ndarray  # Each feature's least value.
    rank_line: np.ndarray  # Each feature's line in `rank`, or -1.
    rank: np.ndarray  # rank[row, line] counts entries from 1; 0 is a row at the floor.
    fingerprint: np.ndarray  # Equal for rows with equal features.


def sort_columns(X: Any) -> Columns:
    """Sort a float64 array or sparse matrix."""
    if sparse.issparse(X) and X.data.min(initial=0) < 0:
        X = X.toarray()
    lengths, row, value, floor = _sparse_entries(X) if sparse.issparse(X) else _dense_entries(X)
    n_rows = X.shape[0]
    # The longest columns get a line, as far as memory in proportion to the data allows.
    n_lines = min((lengths > SHORT_COLUMN).sum(), max(2**24, 64 * len(row)) // n_rows)
    rank_line = np.full(len(lengths), -1)
    rank_line[np.argsort(-lengths)[:n_lines]] = np.arange(n_lines)
    columns = Columns(
        np.concatenate([[0], np.cumsum(lengths)]),
        row.astype(np.uint32),
        value,
        floor,
        rank_line,
        np.zeros((n_rows, n_lines), np.uint32),
        np.zeros(n_rows, np.uint64),
    )
    _index_rows(columns, value.view(np.uint64))
    return columns


def _dense_entries(X: np.ndarray) -> tuple[np.ndarray, ...]:
    negated = np.negative(X.T, order="C")
    row = np.argsort(negated, axis=1)
    negated.sort(axis=1)
    above = negated < negated[:, -1:]
    return above.sum(axis=1), row[above], -negated[above], -negated[:, -1]


def _sparse_entries(X: Any) -> tuple[np.ndarray, ...]:
    X = sparse.csc_array(X, copy=True)
    X.sum_duplicates()
    n_rows, n_features = X.shape
    stored = np.diff(X.indptr)
    feature = np.repeat(np.arange(n_features, dtype=np.min_scalar_type(n_features)), stored)
    order = np.argsort(-X.data)
    order = order[np.argsort(feature[order], kind="stable")]
    row, value = X.indices[order], X.data[order]
    floor = np.zeros(n_features)
    full = stored == n_rows
    floor[full] = value[X.indptr[1:][full] - 1]
    above = value > floor[feature]
    return np.bincount(feature[above], minlength=n_features), row[above], value[above], floor


@kernel
def _index_rows(columns: Columns, value_bits: np.ndarray) -> None:
    """Fill in ``rank`` and ``fingerprint``."""
    for feature in range(len(columns.floor)):
        first, line = columns.start[feature], columns.rank_line[feature]
        salt = scramble(np.uint64(feature + 1))
        for entry in range(first, columns.start[feature + 1]):
            row = columns.row[entry]
            columns.fingerprint[row] += scramble(value_bits[entry] ^ salt)
            if line >= 0:
                columns.rank[row, line] = entry - first + 1
