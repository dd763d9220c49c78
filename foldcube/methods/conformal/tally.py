"""From scores to p-values: how many calibration scores are at least as strange?

Scores have the shape (n_ks, n_cases, n_labels), the first axis being the values of K.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.forest.bits import step

# Scores this close are equal but for rounding. Counting them as ties can only widen a region.
TIE = 1e-9


class Tally(NamedTuple):
    """For each new score, how many calibration scores are greater, at least as great, and exist."""

    greater: np.ndarray
    at_least: np.ndarray
    total: np.ndarray
    strangeness: np.ndarray

    @classmethod
    def joined(cls, tallies: Iterable["Tally"]) -> "Tally":
        """The cases of several tallies, one after another."""
        return cls(*(np.concatenate(parts, axis=1) for parts in zip(*tallies, strict=True)))

    def take(self, cases: np.ndarray) -> "Tally":
        return Tally(*(part[:, cases] for part in self))

    def p_values(self, k: int, uniform: np.ndarray | None = None) -> np.ndarray:
        """(1 + at least) / (N + 1); smoothed if each case comes with a uniform number."""
        if uniform is None:
            return (1 + self.at_least[k]) / (self.total[k] + 1)
        ties = 1 + self.at_least[k] - self.greater[k]
        return (self.greater[k] + uniform[:, None] * ties) / (self.total[k] + 1)


class Tallied(NamedTuple):
    """Leave-one-out whose folds share so much that all are ranked in one pass."""

    every_row: Tally

    def tally(self, rows: np.ndarray) -> Tally:
        return self.every_row.take(rows)


def patient_scores(
    strangeness: np.ndarray, Y: np.ndarray, patient: np.ndarray, by_label: bool
) -> np.ndarray:
    """Each patient's largest score for a true label, of shape (n_ks, n_patients, 1).

    It is -∞ for a patient without labels. With ``by_label`` there is a column for each label,
    NaN where the patient lacks it.
    """
    scores = np.where(Y, strangeness, np.nan if by_label else -np.inf)
    if not by_label:
        scores = scores.max(axis=2, keepdims=True)
    order = np.argsort(patient, kind="stable")
    firsts = np.flatnonzero(np.diff(patient[order], prepend=-1))
    return np.fmax.reduceat(scores[:, order], firsts, axis=1)


def _tie_range(strangeness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slack = TIE * np.sign(strangeness)
    return strangeness * (1 - slack), strangeness * (1 + slack)


def tally_sorted(calibration: np.ndarray, strangeness: np.ndarray) -> Tally:
    """Rank many cases among calibration scores that are sorted along their middle axis."""
    low, high = (np.ascontiguousarray(bound) for bound in _tie_range(strangeness))
    lists = np.array(calibration.swapaxes(1, 2), order="C")
    sizes = (lists == lists).sum(axis=2)  # NaN sorts last.
    greater, at_least = np.empty((2, *strangeness.shape), np.int64)
    _rank_all(lists, sizes, low, high, greater, at_least)
    return Tally(greater, at_least, np.broadcast_to(sizes[:, None], low.shape), strangeness)


@kernel(_nrt=False)
def _rank_all(
    lists: np.ndarray,
    sizes: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    greater: np.ndarray,
    at_least: np.ndarray,
) -> None:
    for k in range(len(low)):
        for label in range(low.shape[2]):
            column = min(label, lists.shape[1] - 1)
            scores, size = lists[k, column], sizes[k, column]
            for case in range(low.shape[1]):
                below = within = _count_below(scores, size, low[k, case, label], False)
                if below < size and scores[below] <= high[k, case, label]:
                    within = _count_below(scores, size, high[k, case, label], True)
                at_least[k, case, label], greater[k, case, label] = size - below, size - within


@step
def _count_below(scores: np.ndarray, size: int, bound: float, or_equal: bool) -> int:
    """Bisection by arithmetic, with no branch to mispredict."""
    count = 0
    while size:
        score = scores[np.uint64(count + (size >> 1))]
        count += (size - (size >> 1)) * ((score < bound) | (or_equal & (score == bound)))
        size >>= 1
    return count


def tally_in_turn(calibrations: Iterable[np.ndarray], strangeness: np.ndarray) -> Tally:
    """Each array holds one more calibration score for every new score; NaN is none."""
    low, high = _tie_range(strangeness)
    greater, at_least, total = np.zeros((3, *strangeness.shape), np.int32)
    for scores in calibrations:
        greater += scores > high
        at_least += scores >= low
        total += scores == scores
    return Tally(greater, at_least, total, strangeness)


def tally_each(calibration: np.ndarray, strangeness: np.ndarray) -> Tally:
    """Rank each new score among calibration scores of its own, on one more axis; NaN is none."""
    low, high = _tie_range(strangeness[..., None])
    total = np.broadcast_to((calibration == calibration).sum(axis=-1), strangeness.shape)
    greater, at_least = (calibration > high).sum(axis=-1), (calibration >= low).sum(axis=-1)
    return Tally(greater, at_least, total, strangeness)
