"""Grown trees, and sending rows down them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import tuple as tuples
from scipy import sparse

from foldcube.methods.compiled import kernel

# Rows go down a tree in blocks of about this many values, which stay in the processor's caches.
BLOCK_VALUES = 2**18
MOST_BLOCK_VALUES = 2**22
ABREAST = 8
NOWHERE = (np.uint64(0),) * ABREAST
tuple_setitem: Any = tuples.tuple_setitem


class Trees(NamedTuple):
    """The nodes of all trees in flat arrays. Node i leads to ``low[i] + (value > threshold[i])``.

    A leaf leads to itself: its threshold is infinite.
    """

    root: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    low: np.ndarray
    leaf: np.ndarray  # The node's number among the leaves, or -1.
    first_leaf: np.ndarray  # Tree t has the leaves first_leaf[t]:first_leaf[t + 1].
    share_start: np.ndarray  # Each leaf's non-zero label shares, as a sparse matrix.
    share_label: np.ndarray
    share: np.ndarray

    @classmethod
    def allocate(cls, n_trees: int, n_leaves: int, n_shares: int) -> Trees:
        """Room for the largest possible trees. Pages that are never written take no memory."""
        return cls(
            root=np.empty(n_trees, np.uint32),
            feature=np.empty(2 * n_leaves, np.uint32),
            threshold=np.empty(2 * n_leaves),
            low=np.empty(2 * n_leaves, np.uint32),
            leaf=np.empty(2 * n_leaves, np.int32),
            first_leaf=np.zeros(n_trees + 1, np.int32),
            share_start=np.zeros(n_leaves + 1, np.uint64),
            share_label=np.empty(n_shares, np.uint32),
            share=np.empty(n_shares),
        )

    def trimmed(self) -> Trees:
        """Give back the room that growing did not use."""
        n_leaves = int(self.first_leaf[-1])
        n_nodes, n_shares = 2 * n_leaves - len(self.root), int(self.share_start[n_leaves])
        for array in (self.feature, self.threshold, self.low, self.leaf):
            array.resize(n_nodes, refcheck=False)
        self.share_start.resize(n_leaves + 1, refcheck=False)
        for array in (self.share_label, self.share):
            array.resize(n_shares, refcheck=False)
        return self

    def leaves(self, X: Any) -> np.ndarray:
        """Each row's leaf, numbered through the whole forest, of shape (n_trees, n_rows)."""
        return np.concatenate(list(self._leaves_by_block(X)), axis=1)

    def mean_shares(self, X: Any, n_labels: int) -> np.ndarray:
        """The mean over the trees of the label shares in each row's leaf."""
        shares = [require_writable(array) for array in self[-3:]]
        sums, start = np.zeros((X.shape[0], n_labels)), 0
        for leaves in self._leaves_by_block(X):
            _add_shares(leaves, *shares, sums[start:])
            start += leaves.shape[1]
        return sums / len(self.root)

    def _leaves_by_block(self, X: Any) -> Iterator[np.ndarray]:
        nodes, n_features = [require_writable(array) for array in self[:5]], X.shape[1]
        # A large tree needs more rows to repay fetching it.
        size = max(BLOCK_VALUES // n_features, len(self.low) // len(self.root) // 4, 96)
        size = ABREAST * max(min(size, MOST_BLOCK_VALUES // n_features, 4096) // ABREAST, 1)
        for start in range(0, X.shape[0], size):
            block = X if size >= X.shape[0] else X[start : start + size]
            block = require_writable(block.toarray() if sparse.issparse(block) else block)
            leaves = np.empty((len(self.root), len(block)), np.int32)
            _descend(block, *nodes, leaves)
            yield leaves


def require_writable(array: np.ndarray) -> np.ndarray:
    """The array in C order and writable, so that a kernel is compiled for one signature."""
    return array if array.flags.carray else np.array(array, order="C")


@kernel(_nrt=False)
def _descend(
    X: np.ndarray,
    root: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    low: np.ndarray,
    leaf: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Move several rows abreast until none moves, so that no step waits for another or a branch.

    Tuples stay in the processor's registers.
    """
    for tree in range(len(root)):
        for first in range(0, len(X), ABREAST):
            rows = at = NOWHERE
            for i in range(ABREAST):
                rows = tuple_setitem(rows, i, np.uint64(min(first + i, len(X) - 1)))
                at = tuple_setitem(at, i, np.uint64(root[tree]))
            before, progress = np.uint64(1), np.uint64(0)
            while progress != before:
                before, progress = progress, np.uint64(0)
                for i in range(ABREAST):
                    node = at[i]
                    node = low[node] + np.uint64(X[rows[i], feature[node]] > threshold[node])
                    at, progress = tuple_setitem(at, i, node), progress + node
            for i in range(ABREAST):
                leaves[tree, rows[i]] = leaf[at[i]]


@kernel(_nrt=False)
def _add_shares(
    leaves: np.ndarray, start: np.ndarray, label: np.ndarray, share: np.ndarray, sums: np.ndarray
) -> None:
    for tree in range(leaves.shape[0]):
        for row in range(leaves.shape[1]):
            leaf = np.uint64(leaves[tree, row])
            for index in range(start[leaf], start[leaf + np.uint64(1)]):
                sums[row, label[index]] += share[index]
