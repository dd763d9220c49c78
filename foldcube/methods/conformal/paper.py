"""The published CP-KNN and CP-RF: every copy calibrates, and the candidate joins the pools."""

from typing import Any, NamedTuple

import numpy as np

from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.pools import (
    PoolScorer,
    Space,
    copy_pools,
    joined_scores,
    pool_scores,
    width_for,
)
from foldcube.methods.conformal.tally import Tally, tally_each
from foldcube.methods.neighbours import EuclideanSpace, Nearest, blocks


class Copies(NamedTuple):
    """Single-label copies, each with the nearest keys of its two pools: (n_copies, 2, width)."""

    row: np.ndarray
    label: np.ndarray
    near: np.ndarray

    @classmethod
    def of(cls, Y: np.ndarray, near: np.ndarray) -> Copies:
        row, label = np.nonzero(Y)
        return cls(row, label, near)

    def take(self, copies: np.ndarray) -> Copies:
        return Copies(*(part[copies] for part in self))

    def tally(
        self, keys: np.ndarray, strangeness: np.ndarray, plan: Plan, by_proximity: bool
    ) -> Tally:
        """Rank one case's scores (n_ks, n_labels), given its key to every training row."""
        as_same, as_other = joined_scores(self.near, keys[self.row], plan.ks, by_proximity)
        alike = self.label == np.arange(strangeness.shape[1])[:, None]
        scores = np.where(alike, as_same[:, None], np.nan if plan.by_label else as_other[:, None])
        return tally_each(scores[:, None], strangeness[:, None])


def of_copies(by_pool: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """From (n_rows, n_pools, width), the two pools of each copy's label."""
    return by_pool.reshape(*Y.shape, 2, by_pool.shape[2])[Y]


class PaperPools(NamedTuple):
    scorer: PoolScorer
    copies: Copies
    plan: Plan

    @classmethod
    def fit(cls, space: Space, cohort: Cohort, plan: Plan, twins: str) -> PaperPools:
        pools = copy_pools(cohort, twins)
        near = space.nearest(cohort.X, pools, width_for(plan.ks, pools), pools.owner)
        copies = Copies.of(cohort.Y, of_copies(near.key, cohort.Y))
        return cls(PoolScorer(space, pools, plan.ks, cohort.multilabel), copies, plan)

    def tally(self, X: Any) -> Tally:
        scorer, tallies = self.scorer, []
        for block in blocks(X.shape[0], len(scorer.pools.owner)):
            keys, strangeness = scorer.space.keys(X[block]), scorer.strangeness(X[block])
            tallies += [
                self.copies.tally(keys[i], strangeness[:, i], self.plan, scorer.by_proximity)
                for i in range(len(keys))
            ]
        return Tally.joined(tallies)


class PaperKNNLeftOut(NamedTuple):
    """Exact leave-one-out: each list is longer than K by the most copies that a patient has."""

    space: EuclideanSpace
    patient: np.ndarray
    copies: Copies
    near_patient: np.ndarray  # Whose each of the copies' neighbours is.
    strangeness: np.ndarray  # Of each row, without its patient.
    plan: Plan

    @classmethod
    def fit(cls, cohort: Cohort, plan: Plan, twins: str) -> PaperKNNLeftOut:
        space, pools = EuclideanSpace(cohort.X), copy_pools(cohort, twins)
        width, apart = width_for(plan.ks, pools), copy_pools(cohort, "drop")
        spare = int(np.bincount(cohort.patient, cohort.Y.sum(axis=1)).max())
        near = space.nearest(cohort.X, pools, width + spare, pools.owner)
        near = Nearest(*(of_copies(part, cohort.Y) for part in near))
        own = pool_scores(space.nearest(cohort.X, apart, width, apart.owner).key, plan.ks, False)
        copies = Copies.of(cohort.Y, near.key)
        return cls(space, cohort.patient, copies, cohort.patient[near.row], own, plan)

    def tally(self, rows: np.ndarray) -> Tally:
        return Tally.joined(map(self._tally_one, rows))

    def _tally_one(self, row: int) -> Tally:
        near, gone = self.copies.near.copy(), self.near_patient == self.patient[row]
        near[gone] = np.inf
        changed = np.flatnonzero(gone) // (2 * near.shape[2])
        near[changed] = np.sort(near[changed], axis=2)
        staying = self.patient[self.copies.row] != self.patient[row]
        keys = self.space.keys(self.space.X[row : row + 1])[0]
        copies = self.copies._replace(near=near).take(staying)
        return copies.tally(keys, self.strangeness[:, row], self.plan, False)
