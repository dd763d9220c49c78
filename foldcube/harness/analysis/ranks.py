"""Friedman's test and its follow-ups, for several methods on several data sets."""

from typing import NamedTuple

import numpy as np
from scipy import special

from foldcube.harness.analysis.significance import LEVEL, ROUNDING, midranks


class Friedman(NamedTuple):
    mean_ranks: np.ndarray
    chi_square: float
    p: float
    error: float  # of a difference of two mean ranks

    def z_test(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Unadjusted p for pairs of methods."""
        return 2 * special.ndtr(-self._distance(first, second))

    def nemenyi(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """p for pairs of methods, adjusted for all pairs."""
        return range_tail(self._distance(first, second) * np.sqrt(2), self.mean_ranks.size)

    def critical_difference(self) -> float:
        """The gap in mean rank beyond which Nemenyi's test separates two methods."""
        low, high = 0.0, 10.0
        for _ in range(40):
            middle = (low + high) / 2
            beyond = range_tail(np.array(middle), self.mean_ranks.size) < LEVEL
            low, high = (low, middle) if beyond else (middle, high)
        return high / np.sqrt(2) * self.error

    def _distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(self.mean_ranks[first] - self.mean_ranks[second]) / self.error


def rank_methods(scores: np.ndarray) -> np.ndarray:
    """Ranks of the columns in each row; the greatest score has rank 1."""
    return midranks(-np.round(scores, 12))


def friedman(scores: np.ndarray) -> Friedman:
    """Iman and Davenport's F form, corrected for ties, on scores of (data sets, methods)."""
    sets, methods = scores.shape
    ranks = rank_methods(scores)
    mean_ranks, centre = ranks.mean(0), (methods + 1) / 2
    # Dividing by the ranks' own spread is the correction for ties.
    spread = ((ranks - centre) ** 2).sum() / (methods - 1)
    chi_square = sets**2 * ((mean_ranks - centre) ** 2).sum() / spread if spread else 0.0
    room = sets * (methods - 1) - chi_square
    if room > ROUNDING * sets * methods:
        p = special.fdtrc(methods - 1, (methods - 1) * (sets - 1), (sets - 1) * chi_square / room)
    else:
        p = special.chdtrc(methods - 1, chi_square)
    return Friedman(mean_ranks, chi_square, p, np.sqrt(methods * (methods + 1) / (6 * sets)))


def range_tail(width: np.ndarray, count: int) -> np.ndarray:
    """The chance that ``count`` standard normals span more than ``width``."""
    z, step = np.linspace(-12, 12, 241, retstep=True)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    below = special.ndtr(z)
    inside = below - special.ndtr(z - width[..., None])
    tail = count * (density * (below ** (count - 1) - inside ** (count - 1))).sum(-1) * step
    return np.clip(tail, 0, 1)
