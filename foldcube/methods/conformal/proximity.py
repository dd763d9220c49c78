"""Forest proximity: in how many trees do two cases reach the same leaf?"""

from typing import Any, NamedTuple

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.conformal.cohort import Cohort
from foldcube.methods.forest.cuts import Rules
from foldcube.methods.forest.estimator import features_per_node
from foldcube.methods.forest.gini import Targets
from foldcube.methods.forest.growth import UNLIMITED_DEPTH, grow
from foldcube.methods.forest.trees import Trees
from foldcube.methods.neighbours import Nearest, Pools, Search, blocks
from foldcube.methods.strides import whole_strides

SKIPPED = -1  # In place of a leaf, for a tree that does not count.


def grow_on_copies(cohort: Cohort, draws: np.ndarray, seeds: np.ndarray) -> Trees:
    """Unpruned Gini trees on the single-label copies, each weighted by its patient's draws."""
    rules = Rules(False, features_per_node("sqrt", cohort.X.shape[1]), UNLIMITED_DEPTH, 1)
    trees = grow(cohort.X, Targets.of_labels(cohort.Y, copy_per_label=True), draws, seeds, rules)
    unused = np.empty(0)
    return trees._replace(share_start=unused, share_label=unused, share=unused)


class LeafIndex(NamedTuple):
    """Leaf l holds the training rows ``row[start[l]:start[l + 1]]``.

    A query is a column of leaves, one for each tree, and its keys are minus the shared trees.
    """

    start: np.ndarray
    row: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, leaves: np.ndarray, n_leaves: int) -> LeafIndex:
        start, row = np.zeros(n_leaves + 2, np.uint64), np.empty(leaves.size, np.uint32)
        _sort_by_leaf(leaves, start, row)
        return cls(start, row, leaves.shape[1])

    def keys(self, leaves: np.ndarray) -> np.ndarray:
        return self.writable()._keys_in_strides(leaves)[:, : self.n_rows]

    def _keys_in_strides(self, leaves: np.ndarray) -> np.ndarray:
        keys = np.zeros((leaves.shape[1], whole_strides(self.n_rows)), np.float32)
        _count_shared(np.array(leaves, order="C"), self.start, self.row, keys)
        return keys

    def nearest(
        self, leaves: np.ndarray, pools: Pools, width: int, owner: np.ndarray | None = None
    ) -> Nearest:
        search, index = Search(leaves.shape[1], pools, width, owner), self.writable()
        for block in blocks(leaves.shape[1], self.n_rows):
            search.add(block, index._keys_in_strides(leaves[:, block]))
        return search.found

    def writable(self) -> LeafIndex:
        start, row = (np.require(array, requirements="W") for array in self[:2])
        return LeafIndex(start, row, self.n_rows)


class ForestSpace(NamedTuple):
    """A leaf index that takes features as its queries."""

    trees: Trees
    by_leaf: LeafIndex

    @classmethod
    def of(cls, trees: Trees, leaves: np.ndarray) -> ForestSpace:
        return cls(trees, LeafIndex.of(leaves, int(trees.first_leaf[-1])))

    def keys(self, X_new: Any) -> np.ndarray:
        return self.by_leaf.keys(self.trees.leaves(X_new))

    def nearest(
        self, X_new: Any, pools: Pools, width: int, owner: np.ndarray | None = None
    ) -> Nearest:
        return self.by_leaf.nearest(self.trees.leaves(X_new), pools, width, owner)


@kernel(_nrt=False)
def _sort_by_leaf(leaves: np.ndarray, start: np.ndarray, row: np.ndarray) -> None:
    """A counting sort. Until it ends, ``start`` runs one leaf ahead."""
    for tree in range(leaves.shape[0]):
        for i in range(leaves.shape[1]):
            start[leaves[tree, i] + 2] += 1
    for leaf in range(2, len(start)):
        start[leaf] += start[leaf - 1]
    for tree in range(leaves.shape[0]):
        for i in range(leaves.shape[1]):
            following = leaves[tree, i] + 1
            row[start[following]] = i
            start[following] += 1


@kernel(_nrt=False)
def _count_shared(leaves: np.ndarray, start: np.ndarray, row: np.ndarray, keys: np.ndarray) -> None:
    for tree in range(leaves.shape[0]):
        for query in range(leaves.shape[1]):
            if leaves[tree, query] != SKIPPED:
                leaf, line = np.uint64(leaves[tree, query]), keys[query]
                for entry in range(start[leaf], start[leaf + np.uint64(1)]):
                    line[row[entry]] -= np.float32(1)
