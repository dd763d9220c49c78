"""From scores to p-values: how many calibration scores are at least as strange?

Scores have the shape (n_ks, n_cases, n_labels), the first axis being the values of K.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from foldcube.methods.compiled import kernel

# Scores this close are equal but for rounding. Counting them as ties can only widen a region.
TIE = 1e-9


class Tally(NamedTuple):
    """For each new score, how many calibration scores are greater, at least as great, and exist."""

    greater: np.ndarray
    at_least: np.ndarray
    total: np.ndarray
    strangeness: np.ndarray

    @classmethod
    def joined(cls, tallies: Iterable[Tally]) -> Tally:
        """The cases of several tallies, one after another."""
        return cls(*(np.concatenate(parts, axis=1) for parts in zip(*tallies, strict=True)))

    def take(self, cases: np.ndarray) -> Tally:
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
    low, high = _tie_range(strangeness)
    greater, at_least, total = np.empty((3, *strangeness.shape), np.int64)
    for k, column in np.ndindex(len(calibration), calibration.shape[2]):
        scores = calibration[k, :, column]
        scores = scores[~np.isnan(scores)]
        at = (k, slice(None), column if calibration.shape[2] > 1 else slice(None))
        below = np.zeros(low[at].shape, np.int64)
        _count_below(scores, np.array(low[at], order="C").ravel(), below.ravel())
        total[at], at_least[at] = len(scores), len(scores) - below
        tied = np.append(scores, np.nan)[below] <= high[at]
        below[tied] = scores.searchsorted(high[at][tied], side="right")
        greater[at] = len(scores) - below
    return Tally(greater, at_least, total, strangeness)


@kernel(_nrt=False)
def _count_below(scores: np.ndarray, bounds: np.ndarray, counts: np.ndarray) -> None:
    """``searchsorted``, for all bounds in step, so that no branch is mispredicted."""
    size = len(scores)
    while size:
        half = size >> 1
        for i in range(len(bounds)):
            counts[i] += (size - half) * (scores[np.uint64(counts[i] + half)] < bounds[i])
        size = half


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
