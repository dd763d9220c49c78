"""Textbook tests on arrays. Observations lie along the last axis, and every test is two-sided."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

LEVEL = 0.05
ROUNDING = 1e-12  # Differences of scores below this are float noise.
PERMUTATIONS = 9_999
_EXACT_WILCOXON = 25


class Outcome(NamedTuple):
    """A difference, its 95% interval and p. A test with nothing to go on has NaN for p."""

    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


class Student(NamedTuple):
    """An estimate whose error follows Student's t. Infinite ``df`` is the normal law."""

    estimate: np.ndarray
    error: np.ndarray
    df: np.ndarray | float

    def outcome(self) -> Outcome:
        """No difference and no spread gives p = 1. A difference with no spread gives NaN."""
        flat = self.error < ROUNDING
        error = np.where(flat, np.nan, self.error)
        p = 2 * special.stdtr(self.df, -np.abs(self.estimate) / error)
        margin = special.stdtrit(self.df, 1 - LEVEL / 2) * error
        same = flat & (np.abs(self.estimate) < ROUNDING)
        margin, p = np.where(same, 0, margin), np.where(same, 1, p)
        return Outcome(self.estimate, self.estimate - margin, self.estimate + margin, p)

    def posterior(self, rope: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mass below, inside and above the region of practical equivalence, ±``rope``."""
        error = np.maximum(self.error, ROUNDING)
        below = special.stdtr(self.df, (-rope - self.estimate) / error)
        above = special.stdtr(self.df, (self.estimate - rope) / error)
        return below, np.maximum(1 - below - above, 0), above


def defined_mean(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of what is not NaN; NaN, with no warning, where nothing is."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(defined, values, 0).sum(axis) / defined.sum(axis)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean, sample variance and count, leaving out NaN. Under two values, the count is NaN."""
    mean, count = defined_mean(values), (~np.isnan(values)).sum(-1)
    count = np.where(count > 1, count, np.nan)
    return mean, np.nansum((values - mean[..., None]) ** 2, -1) / (count - 1), count


def resampled_t(differences: np.ndarray, test_to_train: float = 0.0) -> Student:
    """Nadeau and Bengio's corrected t: the variance is (1/J + n_test/n_train) s².

    With a ratio of 0 this is the plain paired t.
    """
    mean, variance, count = _moments(differences)
    return Student(mean, np.sqrt((1 / count + test_to_train) * variance), count - 1)


def welch(first: np.ndarray, second: np.ndarray) -> Student:
    """The t-test for two independent samples of unequal variance."""
    (mean_a, variance_a, n_a), (mean_b, variance_b, n_b) = _moments(first), _moments(second)
    u, v = variance_a / n_a, variance_b / n_b
    share = u / np.maximum(u + v, ROUNDING**2)
    df = 1 / (share**2 / (n_a - 1) + (1 - share) ** 2 / (n_b - 1))
    return Student(mean_a - mean_b, np.sqrt(u + v), df)


def five_by_two(differences: np.ndarray, combined: bool = True) -> Outcome:
    """Alpaydin's combined F, or Dietterich's t, on ten differences ordered by repeat, then fold.

    Neither has an interval for the mean difference, so that of the corrected t is given.
    """
    halves = differences.reshape(*differences.shape[:-1], 5, 2)
    spread = ((halves - halves.mean(-1, keepdims=True)) ** 2).sum((-1, -2))
    spread = np.where(spread < ROUNDING**2, np.nan, spread)
    if combined:
        p = special.fdtrc(10, 5, (differences**2).sum(-1) / (2 * spread))
    else:
        p = 2 * special.stdtr(5, -np.abs(differences[..., 0]) / np.sqrt(spread / 5))
    same = (np.abs(differences) < ROUNDING).all(-1)
    return resampled_t(differences, 1.0).outcome()._replace(p=np.where(same, 1, p))


def mcnemar(only_first: np.ndarray, only_second: np.ndarray, cases: ArrayLike) -> Outcome:
    """The exact test on the counts of cases that one model alone gets right.

    The interval is Agresti and Min's: Wald's, after adding a half to each cell of the table.
    """
    discordant, fewer = only_first + only_second, np.minimum(only_first, only_second)
    tail = special.betainc(np.maximum(discordant - fewer, 1), fewer + 1, 0.5)
    padded, gap = np.add(cases, 2), only_first - only_second
    margin = special.ndtri(1 - LEVEL / 2) * np.sqrt(discordant + 1 - gap**2 / padded)
    low, high = np.clip([(gap - margin) / padded, (gap + margin) / padded], -1, 1)
    return Outcome(gap / np.asarray(cases), low, high, np.minimum(1, 2 * tail))


def midranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1 along the last axis. Ties share the mean of their ranks."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, -1)
    count = values.shape[-1]
    place = np.arange(count)
    starts = np.ones(values.shape, bool)
    starts[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    first = last = place
    if not starts.all():
        first = np.maximum.accumulate(np.where(starts, place, 0), -1)
        ends = np.where(np.roll(starts, -1, -1), place, count)
        last = np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last) / 2 + 1, -1)
    return ranks


def wilcoxon(differences: np.ndarray) -> np.ndarray:
    """p of the signed-rank test: exact up to 25 non-zero differences, ties included."""
    rows = np.round(differences, 12).reshape(-1, differences.shape[-1])
    counted = np.abs(rows) > 0
    ranks = midranks(np.where(counted, np.abs(rows), np.inf)) * counted
    total, positive = ranks.sum(1), (ranks * (rows > 0)).sum(1)
    smaller, spread = np.minimum(positive, total - positive), np.sqrt((ranks**2).sum(1)) / 2
    p = 2 * special.ndtr((smaller - total / 2) / np.maximum(spread, ROUNDING))
    law = cache(_signed_rank_law)
    for row in np.flatnonzero(counted.sum(1) <= _EXACT_WILCOXON):
        doubled = np.sort(2 * ranks[row, counted[row]]).astype(int)
        p[row] = min(1.0, 2 * law(*doubled.tolist())[round(2 * smaller[row])])
    return np.where(np.isnan(rows).all(1), np.nan, p).reshape(differences.shape[:-1])


def _signed_rank_law(*ranks: int) -> np.ndarray:
    """For each s, the chance that the ranks with a positive sign add up to at most s."""
    ways = np.zeros(sum(ranks) + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank].copy()
    return ways.cumsum() / 2 ** len(ranks)


def coin_tosses(patients: int) -> Iterator[np.ndarray]:
    """The swaps of a permutation test, as 0/1 blocks of (permutations, patients)."""
    generator = np.random.default_rng(0)
    block = max(1, 250_000 // max(patients, 1))
    for start in range(0, PERMUTATIONS, block):
        shape = (min(block, PERMUTATIONS - start), -(-patients // 8))
        yield np.unpackbits(generator.integers(256, size=shape, dtype=np.uint8), 1, patients)


def sign_flip(shares: np.ndarray) -> np.ndarray:
    """p of the paired permutation test of a sum, given each patient's share of it."""
    total = shares.sum(-1, keepdims=True)
    extreme = sum(
        (np.abs(total - 2 * (shares @ swaps.T.astype(float))) >= np.abs(total) - ROUNDING).sum(-1)
        for swaps in coin_tosses(shares.shape[-1])
    )
    return np.where(np.isnan(total[..., 0]), np.nan, (1 + extreme) / (PERMUTATIONS + 1))


def placements(positive: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For each case, the share of the other class that lies on the right side of it."""
    overall, shares = midranks(score), np.empty(score.shape)
    for members in (positive, ~positive):
        below = overall[..., members] - midranks(score[..., members])
        shares[..., members] = below / (~members).sum()
    return np.where(positive, shares, 1 - shares)


def delong(positive: np.ndarray, placement_gaps: np.ndarray) -> Student:
    """DeLong's variance for two AUCs, from the difference of the two models' ``placements``.

    The degrees of freedom are Welch's. DeLong's own test takes them as infinite.
    """
    sides = placement_gaps[..., positive], placement_gaps[..., ~positive]
    return welch(*sides)._replace(estimate=sides[0].mean(-1))


def holm(p: ArrayLike) -> np.ndarray:
    """Holm's adjustment. A NaN stays NaN, and still counts as one of the tests."""
    p = np.asarray(p, float)
    order = np.argsort(p)
    adjusted = np.empty(p.size)
    adjusted[order] = np.maximum.accumulate(np.arange(p.size, 0, -1) * p[order])
    return np.minimum(adjusted, 1)
