"""Leave-one-out from one forest, equal in distribution to refitting.

Each tree draws n - 1 patients from all n. Given that it missed a patient, it has the law of a
bootstrap tree grown without them. Each patient is judged by the first ``n_trees`` such trees.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.pools import (
    copy_pools,
    joined_scores,
    patient_pools,
    pool_scores,
    width_for,
)
from foldcube.methods.conformal.proximity import SKIPPED, LeafIndex, grow_on_copies
from foldcube.methods.conformal.tally import Tallied, tally_in_turn
from foldcube.methods.forest.bits import ONE, count_bits, step
from foldcube.methods.forest.growth import draw_patients, tree_seeds
from foldcube.methods.neighbours import Pools


class SharedForest(NamedTuple):
    """The arrays have the shape (all trees, n_rows)."""

    leaves: np.ndarray
    missed: np.ndarray  # The tree did not draw the row's patient.
    judges: np.ndarray  # It is among the first trees that did not.
    by_leaf: LeafIndex

    @classmethod
    def grow(cls, cohort: Cohort, n_trees: int, seed: int) -> SharedForest:
        seeds, draws = _draw_until_all_are_missed(cohort, n_trees, seed)
        trees = grow_on_copies(cohort, draws, seeds)
        leaves, missed = trees.leaves(cohort.X), draws == 0
        judges = missed & (missed.cumsum(axis=0, dtype=np.int32) <= n_trees)
        return cls(leaves, missed, judges, LeafIndex.of(leaves, int(trees.first_leaf[-1])))

    def leaves_where(self, counted: np.ndarray) -> np.ndarray:
        return np.where(counted, self.leaves, np.int32(SKIPPED))


def forest_left_out(cohort: Cohort, plan: Plan, n_trees: int, twins: str | None) -> Tallied:
    """Rank every row, taking one calibration row at a time. ``twins`` is None in ``oob`` mode."""
    forest = SharedForest.grow(cohort, n_trees, plan.seed)
    pools = copy_pools(cohort, twins) if twins else patient_pools(cohort)
    apart = copy_pools(cohort, "drop") if twins else pools
    width = width_for(plan.ks, pools)
    own = forest.by_leaf.nearest(forest.leaves_where(forest.judges), apart, width, cohort.patient)
    leaves = forest.leaves if twins else forest.leaves_where(forest.missed)
    folds = Folds(cohort, plan, pools, width, leaves, forest.by_leaf, _as_words(forest.judges))
    calibrations = folds.copy_scores() if twins else folds.patient_scores()
    return Tallied(tally_in_turn(calibrations, pool_scores(own.key, plan.ks, True)))


class Folds(NamedTuple):
    """Calibration scores in all folds at once, as (n_ks, n_rows, n_labels) or a part of that.

    Fold i leaves out the patient of row i, whose own scores are NaN there.
    """

    cohort: Cohort
    plan: Plan
    pools: Pools
    width: int
    leaves: np.ndarray
    by_leaf: LeafIndex
    judges: np.ndarray  # A bit for each tree, of shape (n_words, n_rows).

    def copy_scores(self) -> Iterator[np.ndarray]:
        """Those of each copy, once the left-out row has joined the pools with each label."""
        n_labels = self.cohort.Y.shape[1]
        for row in range(len(self.cohort.Y)):
            for label, (as_same, as_other) in self._scores_of(row):
                as_other = np.full_like(as_other, np.nan) if self.plan.by_label else as_other
                scores = as_other[..., None].repeat(n_labels, axis=2)
                scores[..., label] = as_same
                yield scores

    def patient_scores(self) -> Iterator[np.ndarray]:
        """Each patient's largest out-of-bag score for a true label."""
        (_, Y, patient, _), (ks, by_label, _) = self.cohort, self.plan
        shape = (len(ks), len(Y), Y.shape[1] if by_label else 1)
        for one in range(self.cohort.n_patients):
            largest = np.full(shape, np.nan if by_label else -np.inf)
            largest[:, patient == one] = np.nan
            for row in np.flatnonzero(patient == one).tolist():
                for label, (scores, _) in self._scores_of(row, joined=False):
                    column = largest[..., label if by_label else 0]
                    np.fmax(column, scores, out=column)
            yield largest

    def _scores_of(self, row: int, joined: bool = True) -> Iterator[tuple[int, np.ndarray]]:
        """For each of the row's labels, what `joined_scores` gives in every fold."""
        _, Y, patient, _ = self.cohort
        labels, leaves = np.flatnonzero(Y[row]), self.leaves[:, row].copy()
        shared, totals = np.zeros(self.judges.shape[::-1], np.uint64), np.zeros(len(Y), np.int64)
        _mark_shared(leaves, *self.by_leaf[:2], shared, totals)
        neighbours = Neighbours(np.argsort(-totals), totals, shared, patient.astype(np.int64))
        near = np.full((len(labels), 2, self.width, len(Y)), -1, np.int32)
        counts, carried = np.empty((2, len(Y)), np.int32)
        weakest = np.full(2 * len(labels), -1, np.int64)
        _most_shared(
            row, labels, neighbours, self.pools, self.judges, near, weakest, counts, carried
        )
        newcomer = -np.bitwise_count(shared.T & self.judges).sum(axis=0, dtype=np.float64)
        for label, pair in zip(labels.tolist(), near, strict=True):
            keys = np.where(pair < 0, np.inf, -pair).transpose(2, 0, 1)
            scores = joined_scores(keys, newcomer if joined else None, self.plan.ks, True)
            scores[..., patient == patient[row]] = np.nan
            yield label, scores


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


@kernel(_nrt=False)
def _mark_shared(
    leaves: np.ndarray, start: np.ndarray, row: np.ndarray, shared: np.ndarray, totals: np.ndarray
) -> None:
    for tree in range(len(leaves)):
        if leaves[tree] != SKIPPED:
            for entry in range(start[leaves[tree]], start[leaves[tree] + 1]):
                shared[row[entry], tree >> 6] |= ONE << np.uint64(tree & 63)
                totals[row[entry]] += 1


@kernel(_nrt=False)
def _most_shared(
    row: int,
    labels: np.ndarray,
    neighbours: Neighbours,
    pools: Pools,
    judges: np.ndarray,
    near: np.ndarray,
    weakest: np.ndarray,
    counts: np.ndarray,
    carried: np.ndarray,
) -> None:
    """Fill ``near`` with the most shared trees in the pools of one row's copies, in every fold.

    The whole forest's total bounds every count, so most rows are passed over.
    """
    for other in neighbours.order:
        counted = False
        for i in range(len(weakest)):
            pool = 2 * labels[i // 2] + i % 2
            hidden = pools.hides_own[pool] and pools.owner[other] == pools.owner[row]
            if hidden or neighbours.totals[other] <= weakest[i]:
                continue
            for _ in range(pools.times[pool, other]):
                if not counted:
                    _count_judges(other, neighbours, judges, counts)
                    counted = True
                weakest[i] = _offer(counts, near[i // 2, i % 2], carried)


@step
def _count_judges(
    other: int, neighbours: Neighbours, judges: np.ndarray, counts: np.ndarray
) -> None:
    """The shared trees that judge each fold; -1 where the fold leaves ``other`` out."""
    for i in range(len(counts)):
        counts[i] = 0
    for word in range(len(judges)):
        shared = neighbours.shared[other, word]
        if shared:
            for i in range(len(counts)):
                counts[i] += count_bits(shared & judges[word, i])
    patient = neighbours.patient[other]
    for i in range(len(counts)):
        counts[i] = -1 if neighbours.patient[i] == patient else counts[i]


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
