"""The scores of CP-KNN and CP-RF: is a case nearer to those with a label, or to the others?

Pool 2l is the *same* pool of label l, and pool 2l + 1 its *other* pool. A key is a distance, or
minus a proximity.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.conformal.cohort import Cohort
from foldcube.methods.forest.bits import step
from foldcube.methods.neighbours import EuclideanSpace, Nearest, Pools

CASES_AT_ONCE = 4096


class Space(Protocol):
    def keys(self, X_new: Any) -> np.ndarray: ...

    def nearest(
        self, X_new: Any, pools: Pools, width: int, owner: np.ndarray | None = None
    ) -> Nearest: ...


def patient_pools(cohort: Cohort) -> Pools:
    """The rows that have each label and the rows that lack it, never the query's own patient."""
    return _paired(cohort.Y, ~cohort.Y, cohort.patient, (True, True))


def copy_pools(cohort: Cohort, twins: str) -> Pools:
    """The single-label copies of PT5. A copy never meets itself; it meets its twins if kept."""
    others = cohort.Y.sum(axis=1, keepdims=True) - cohort.Y
    if twins == "keep":
        return _paired(cohort.Y, others, np.arange(len(others)), (True, False))
    return _paired(cohort.Y, others, cohort.patient, (True, True))


def _paired(same: np.ndarray, other: np.ndarray, owner: np.ndarray, hides: tuple) -> Pools:
    times = np.empty((2 * same.shape[1], len(same)), np.int32)
    times[0::2], times[1::2] = same.T, other.T
    return Pools(times, owner.astype(np.int64), np.tile(hides, same.shape[1]))


def width_for(ks: np.ndarray, pools: Pools) -> int:
    """How many neighbours to keep: a pool that has gained one member can supply no more."""
    return int(min(ks.max(), pools.times.sum(axis=1).max() + 1))


class PoolScorer(NamedTuple):
    space: Space
    pools: Pools
    ks: np.ndarray
    multilabel: bool

    @property
    def by_proximity(self) -> bool:
        return not isinstance(self.space, EuclideanSpace)

    def strangeness(self, X: Any) -> np.ndarray:
        starts = range(0, X.shape[0], CASES_AT_ONCE)
        found = (self._nearest_keys(X[start : start + CASES_AT_ONCE]) for start in starts)
        return np.hstack([pool_scores(keys, self.ks, self.by_proximity) for keys in found])

    def _nearest_keys(self, X: Any) -> np.ndarray:
        (times, owner, hides_own), width = self.pools, width_for(self.ks, self.pools)
        if self.multilabel:
            return self.space.nearest(X, self.pools, width).key
        same = self.space.nearest(X, Pools(times[::2], owner, hides_own[::2]), width).key
        return np.stack([same, _of_other_classes(same)], axis=2).reshape(len(same), -1, width)


def _of_other_classes(same: np.ndarray) -> np.ndarray:
    """A class's other pool is the other classes. Its nearest are in twice as many of all."""
    n_cases, n_classes, width = same.shape
    keys = same.reshape(n_cases, -1)
    nearest = keys.argsort(axis=1)[:, : 2 * width]
    own = (nearest // width)[:, None] == np.arange(n_classes)[:, None]
    others = np.where(own, np.inf, np.take_along_axis(keys, nearest, axis=1)[:, None])
    return np.sort(others, axis=2)[..., :width]


def pool_scores(keys: np.ndarray, ks: np.ndarray, by_proximity: bool) -> np.ndarray:
    """Scores (n_ks, n_cases, n_labels) from the nearest keys (n_cases, n_pools, width)."""
    scores = joined_scores(keys.reshape(-1, 2, keys.shape[2]), None, ks, by_proximity)
    return scores[0].reshape(len(ks), len(keys), -1)


def joined_scores(
    pairs: np.ndarray, newcomer: np.ndarray | None, ks: np.ndarray, by_proximity: bool
) -> np.ndarray:
    """Scores of pairs of pools (n, 2, width), after a newcomer at the given keys joins them.

    The result is (2, n_ks, n): it joins the same pool, or the other pool. ``ks`` must be sorted.
    """
    newcomer = np.full(len(pairs), np.inf) if newcomer is None else newcomer
    pairs, newcomer = (np.require(a, np.float64, ["C", "W"]) for a in (pairs, newcomer))
    scores = np.empty((2, len(ks), len(pairs)))
    _score_pairs(pairs, newcomer, np.minimum(ks, pairs.shape[2]), by_proximity, scores)
    return scores


@kernel(_nrt=False)
def _score_pairs(
    pairs: np.ndarray, newcomer: np.ndarray, ks: np.ndarray, by_proximity: bool, scores: np.ndarray
) -> None:
    for i in range(len(pairs)):
        same = other = same_before = other_before = (0.0, 0)
        same_last = other_last = np.inf
        taken = 0
        for k in range(len(ks)):
            while taken < ks[k]:
                same_before, other_before = same, other
                same_last, other_last = pairs[i, 0, taken], pairs[i, 1, taken]
                same, other = _with(same, same_last), _with(other, other_last)
                taken += 1
            same_joined = _with(same_before, min(same_last, newcomer[i]))
            other_joined = _with(other_before, min(other_last, newcomer[i]))
            scores[0, k, i] = _ratio(same_joined, other, by_proximity)
            scores[1, k, i] = _ratio(same, other_joined, by_proximity)


@step
def _with(pool: tuple[float, int], key: float) -> tuple[float, int]:
    """A pool's sum and count, with one more member unless the key is ∞."""
    return pool if key == np.inf else (pool[0] + abs(key), pool[1] + 1)


@step
def _ratio(same: tuple[float, int], other: tuple[float, int], by_proximity: bool) -> float:
    """Mean distance of same over other, or mean proximity of other over same."""
    if same[1] == 0:
        return np.inf
    if other[1] == 0:
        return 0.0
    if same[0] == 0 and other[0] == 0:
        return 1.0
    same_mean, other_mean = same[0] * other[1], other[0] * same[1]  # Both times both counts.
    return other_mean / same_mean if by_proximity else same_mean / other_mean
