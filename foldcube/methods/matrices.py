"""Operations that arrays and sparse matrices spell differently."""

from typing import Any

import numpy as np
from scipy import sparse

_SPARSE_BELOW = 0.15


def thriftiest_form(X: Any) -> Any:
    """``X`` as a sparse array if it is mostly zeros, and otherwise as a dense one."""
    filled = (X != 0).nnz if sparse.issparse(X) else np.count_nonzero(X != 0)
    if filled < _SPARSE_BELOW * X.shape[0] * X.shape[1]:
        return sparse.csr_array(X)
    return X.toarray() if sparse.issparse(X) else X


def column_ranges(X: Any) -> np.ndarray:
    """Each column's largest value less its smallest."""
    spread = X.max(axis=0) - X.min(axis=0)
    return spread.toarray().ravel() if sparse.issparse(spread) else spread


def range_gain(X: Any) -> np.ndarray:
    """The factors that give each column a range of 1; 0 for a constant column."""
    ranges = column_ranges(X)
    return np.divide(1, ranges, out=np.zeros_like(ranges), where=ranges > 0)


def with_columns(X: Any, columns: np.ndarray) -> Any:
    """``X`` with more columns on its right. A sparse matrix stays sparse."""
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(columns, dtype=np.float64)], format="csr")
    return np.hstack([X, columns])
