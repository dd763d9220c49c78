"""Leave-one-out from one forest, equal in distribution to refitting.

Each tree draws n - 1 patients from all n. Given that it missed a patient, it has the law of a
bootstrap tree grown without them. Each patient is judged by the first ``n_trees`` such trees.
"""

from typing import NamedTuple

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.paper import Copies
from foldcube.methods.conformal.pools import copy_pools, patient_pools, pool_scores, width_for
from foldcube.methods.conformal.proximity import SKIPPED, LeafIndex, grow_on_copies
from foldcube.methods.conformal.tally import Tally, patient_scores, tally_sorted
from foldcube.methods.forest.bits import ONE, count_bits, step
from foldcube.methods.forest.growth import draw_patients, tree_seeds
from foldcube.methods.neighbours import Pools

KEYS_AT_ONCE = 2**24


class ForestLeftOut(NamedTuple):
    """``twins`` is None in ``oob`` mode. ``cohort`` has no features: the leaves stand for them."""

    cohort: Cohort
    leaves: np.ndarray  # (all trees, n_rows), counted within each tree.
    first_leaf: np.ndarray
    missed: np.ndarray  # (all trees, n_rows): the tree did not draw the row's patient.
    n_trees: int
    twins: str | None
    plan: Plan

    @classmethod
    def fit(cls, cohort: Cohort, plan: Plan, n_trees: int, twins: str | None) -> "ForestLeftOut":
        seeds, draws = _draw_until_all_are_missed(cohort, n_trees, plan.seed)
        trees = grow_on_copies(cohort, draws, seeds)
        leaves = trees.leaves(cohort.X) - trees.first_leaf[:-1, None]
        leaves = leaves.astype(np.min_scalar_type(leaves.max()))
        cohort = cohort._replace(X=None)
        return cls(cohort, leaves, trees.first_leaf, draws == 0, n_trees, twins, plan)

    def tally(self, rows: np.ndarray) -> Tally:
        leaves = (self.leaves + self.first_leaf[:-1, None]).astype(np.int32)
        index = LeafIndex.of(leaves, int(self.first_leaf[-1]))
        size = max(KEYS_AT_ONCE // (2 * int(self.cohort.Y.sum() + 1) * self._width), 8)
        parts = np.array_split(rows, -(-len(rows) // size))
        return Tally.joined(self._tally_block(part, leaves, index) for part in parts)

    @property
    def _width(self) -> int:
        return width_for(self.plan.ks, self._pools(self.twins))

    def _pools(self, twins: str | None) -> Pools:
        return copy_pools(self.cohort, twins) if twins else patient_pools(self.cohort)

    def _tally_block(self, rows: np.ndarray, leaves: np.ndarray, index: LeafIndex) -> Tally:
        patient, plan = self.cohort.patient, self.plan
        judges = self.missed[:, rows] & (self.missed[:, rows].cumsum(axis=0) <= self.n_trees)
        queries = np.where(judges, leaves[:, rows], np.int32(SKIPPED))
        own = index.nearest(queries, self._pools(self.twins and "drop"), self._width, patient[rows])
        strangeness, keys = pool_scores(own.key, plan.ks, True), index.keys(queries)
        near = self._near_of_copies(judges, patient[rows], leaves, index)
        copy_row, copy_label = np.nonzero(self.cohort.Y)
        tallies = []
        for i, row in enumerate(rows):
            copies = Copies(copy_row, copy_label, -near[..., i].astype(np.float64))
            copies.near[copies.near > 0] = np.inf
            copies = copies.take(patient[copy_row] != patient[row])
            if self.twins:
                tallies.append(copies.tally(keys[i], strangeness[:, i], plan, True))
            else:
                tallies.append(self._tally_out_of_bag(copies, row, strangeness[:, [i]]))
        return Tally.joined(tallies)

    def _tally_out_of_bag(self, copies: Copies, row: int, strangeness: np.ndarray) -> Tally:
        _, Y, patient, _ = self.cohort
        scores = np.zeros((len(self.plan.ks), *Y.shape))
        scores[:, copies.row, copies.label] = pool_scores(copies.near, self.plan.ks, True)[..., 0]
        calibration = patient_scores(scores, Y, patient, self.plan.by_label)
        return tally_sorted(np.sort(np.delete(calibration, patient[row], 1), axis=1), strangeness)

    def _near_of_copies(
        self, judges: np.ndarray, left_out: np.ndarray, leaves: np.ndarray, index: LeafIndex
    ) -> np.ndarray:
        """The most shared trees in each copy's pools, for each left-out patient; -1 past the end.

        The shape is (n_copies, 2, width, n_left_out).
        """
        _, Y, patient, _ = self.cohort
        pools, judge_bits = self._pools(self.twins), _as_words(judges)
        near = np.full((Y.sum(), 2, self._width, len(left_out)), -1, np.int32)
        leaves = leaves if self.twins else np.where(self.missed, leaves, np.int32(SKIPPED))
        patient, first = patient.astype(np.int64), 0
        for row, row_leaves in enumerate(np.ascontiguousarray(leaves.T)):
            labels = np.flatnonzero(Y[row])
            shared, totals = _shared_trees(row_leaves, *index, len(judge_bits))
            neighbours = Neighbours(np.argsort(-totals), totals, shared, patient)
            block = near[first : first + len(labels)]
            _most_shared(row, labels, neighbours, pools, judge_bits, left_out.astype(int), block)
            first += len(labels)
        return near


def _draw_until_all_are_missed(cohort: Cohort, n_trees: int, seed: int) -> tuple[np.ndarray, ...]:
    most = 4 * n_trees
    while True:
        seeds = tree_seeds(seed, most)
        draws = draw_patients(seeds, cohort.patient, cohort.n_patients - 1)
        enough = np.flatnonzero((draws == 0).cumsum(axis=0, dtype=np.int32).min(axis=1) >= n_trees)
        if len(enough):
            return seeds[: enough[0] + 1], draws[: enough[0] + 1]
        most *= 2


def _as_words(flags: np.ndarray) -> np.ndarray:
    """Each column as 64-bit words, flag t being bit t % 64 of word t // 64."""
    padded = np.pad(flags.T, [(0, 0), (0, -len(flags) % 64)])
    packed = np.packbits(np.ascontiguousarray(padded), axis=1, bitorder="little")
    return np.array(packed.view("<u8").T, np.uint64, order="C")


class Neighbours(NamedTuple):
    """All rows as seen from one row."""

    order: np.ndarray  # Largest total first.
    totals: np.ndarray  # Trees shared, in the whole forest.
    shared: np.ndarray  # A bit for each of those trees.
    patient: np.ndarray


@kernel
def _shared_trees(
    leaves: np.ndarray, start: np.ndarray, row: np.ndarray, n_rows: int, n_words: int
) -> tuple[np.ndarray, np.ndarray]:
    shared, totals = np.zeros((n_rows, n_words), np.uint64), np.zeros(n_rows, np.int64)
    for tree in range(len(leaves)):
        if leaves[tree] != SKIPPED:
            for entry in range(start[leaves[tree]], start[leaves[tree] + 1]):
                shared[row[entry], tree >> 6] |= ONE << np.uint64(tree & 63)
                totals[row[entry]] += 1
    return shared, totals


@kernel
def _most_shared(
    row: int,
    labels: np.ndarray,
    neighbours: Neighbours,
    pools: Pools,
    judges: np.ndarray,
    left_out: np.ndarray,
    near: np.ndarray,
) -> None:
    """Fill the pools of one row's copies. The whole forest's total bounds every count."""
    counts, carried = np.empty(len(left_out), np.int32), np.empty(len(left_out), np.int32)
    weakest = np.full(2 * len(labels), -1, np.int64)
    for other in neighbours.order:
        counted = False
        for i in range(len(weakest)):
            pool = 2 * labels[i // 2] + i % 2
            hidden = pools.hides_own[pool] and pools.owner[other] == pools.owner[row]
            if hidden or neighbours.totals[other] <= weakest[i]:
                continue
            for _ in range(pools.times[pool, other]):
                if not counted:
                    _count_judges(other, neighbours, judges, left_out, counts)
                    counted = True
                weakest[i] = _offer(counts, near[i // 2, i % 2], carried)


@step
def _count_judges(
    other: int, neighbours: Neighbours, judges: np.ndarray, left_out: np.ndarray, counts: np.ndarray
) -> None:
    """The shared trees that judge each left-out patient; -1 if ``other`` is that patient's."""
    for i in range(len(counts)):
        counts[i] = 0
    for word in range(len(judges)):
        shared = neighbours.shared[other, word]
        if shared:
            for i in range(len(counts)):
                counts[i] += count_bits(shared & judges[word, i])
    patient = neighbours.patient[other]
    for i in range(len(counts)):
        counts[i] = -1 if left_out[i] == patient else counts[i]


@step
def _offer(counts: np.ndarray, best: np.ndarray, carried: np.ndarray) -> int:
    """Insert each count into its column of ``best``, and return the least count still kept."""
    last, n_better = len(best) - 1, 0
    for i in range(len(counts)):
        carried[i] = counts[i]
        n_better += counts[i] > best[last, i]
    for place in range(len(best) if n_better else 0):
        for i in range(len(counts)):
            held, offered = best[place, i], carried[i]
            best[place, i], carried[i] = max(held, offered), min(held, offered)
    weakest = best[last, 0]
    for i in range(len(counts)):
        weakest = min(weakest, best[last, i])
    return weakest
