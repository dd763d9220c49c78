"""Which rows must share a fold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def join_groups(*key_arrays: Sequence[object] | np.ndarray) -> np.ndarray:
    """Group numbers, from 0 by first appearance. Rows that share a key in any array are joined.

    A missing key (None or NaN) joins nothing.

    >>> join_groups(["ann", "bo", "ann", "cy"], [1, 2, 3, 2]).tolist()
    [0, 1, 0, 1]
    """
    rows, partners = [], []
    for keys in key_arrays:
        codes = pd.Series(keys).factorize()[0]
        keyed = np.flatnonzero(codes >= 0)
        first_row = keyed[np.unique(codes[keyed], return_index=True)[1]]
        rows.append(keyed)
        partners.append(first_row[codes[keyed]])
    return join_pairs(len(key_arrays[0]), np.concatenate(rows), np.concatenate(partners))


def join_pairs(n_rows: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Group numbers, from 0 by first appearance, such that ``left[i]`` is with ``right[i]``."""
    graph = coo_array((np.ones(len(left), bool), (left, right)), shape=(n_rows, n_rows))
    return pd.factorize(connected_components(graph, directed=False)[1])[0]
