"""Grown trees, and sending rows down them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from foldcube.methods.compiled import kernel

# Rows go down a tree in blocks of about this many values, which stay in the processor's cache.
BLOCK_VALUES = 2**17


class Trees(NamedTuple):
    """All trees in flat arrays. A reference r is cut r, or if negative leaf ~r."""

    root: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray  # Cut c leads to child[2c + (value > threshold)].
    first_leaf: np.ndarray  # Tree t has the leaves first_leaf[t]:first_leaf[t + 1].
    share_start: np.ndarray  # Each leaf's non-zero label shares, as a sparse matrix.
    share_label: np.ndarray
    share: np.ndarray

    def trimmed(self) -> "Trees":
        """Give back the room that growing did not use."""
        n_leaves = int(self.first_leaf[-1])
        n_cuts, n_shares = n_leaves - len(self.root), int(self.share_start[n_leaves])
        for array, size in [
            (self.feature, n_cuts),
            (self.threshold, n_cuts),
            (self.child, 2 * n_cuts),
            (self.share_start, n_leaves + 1),
            (self.share_label, n_shares),
            (self.share, n_shares),
        ]:
            array.resize(size, refcheck=False)
        return self

    def leaves(self, X: Any) -> np.ndarray:
        """Each row's leaf, numbered through the whole forest, of shape (n_trees, n_rows)."""
        return np.concatenate(list(self._leaves_by_block(X)), axis=1)

    def mean_shares(self, X: Any, n_labels: int) -> np.ndarray:
        """The mean over the trees of the label shares in each row's leaf."""
        shares = [require_writable(array) for array in self[-3:]]
        blocks = [_sum_shares(leaves, *shares, n_labels) for leaves in self._leaves_by_block(X)]
        return np.concatenate(blocks) / len(self.root)

    def _leaves_by_block(self, X: Any) -> Iterator[np.ndarray]:
        cuts = [require_writable(array) for array in self[:4]]
        size = int(np.clip(BLOCK_VALUES // X.shape[1], 64, 4096))
        for start in range(0, X.shape[0], size):
            block = X if size >= X.shape[0] else X[start : start + size]
            block = require_writable(block.toarray() if sparse.issparse(block) else block)
            leaves = np.empty((len(self.root), len(block)), np.int32)
            _descend(block, *cuts, leaves, np.empty(len(block), np.uint32))
            yield leaves


def require_writable(array: np.ndarray) -> np.ndarray:
    """The array in C order and writable, so that a kernel is compiled for one signature."""
    return array if array.flags.carray else np.array(array, order="C")


@kernel
def _descend(
    X: np.ndarray,
    root: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    leaves: np.ndarray,
    moving: np.ndarray,
) -> None:
    """Move all rows one level at a time, so that no step waits for another or for a branch."""
    for tree in range(len(root)):
        at = leaves[tree]
        for row in range(len(X)):
            at[row], moving[row] = root[tree], row
        n_moving = np.uint64(len(X) if root[tree] >= 0 else 0)
        while n_moving:
            kept = np.uint64(0)
            for i in range(n_moving):
                row = moving[i]
                cut = np.uint64(at[row])
                high = np.uint64(X[row, feature[cut]] > threshold[cut])
                reference = child[cut + cut + high]
                at[row], moving[kept] = reference, row
                kept += np.uint64(reference >= 0)
            n_moving = kept
        for row in range(len(X)):
            at[row] = ~at[row]


@kernel
def _sum_shares(
    leaves: np.ndarray, start: np.ndarray, label: np.ndarray, share: np.ndarray, n_labels: int
) -> np.ndarray:
    sums = np.zeros((leaves.shape[1], n_labels))
    for tree in range(leaves.shape[0]):
        for row in range(leaves.shape[1]):
            leaf = np.uint64(leaves[tree, row])
            for index in range(start[leaf], start[leaf + np.uint64(1)]):
                sums[row, label[index]] += share[index]
    return sums
