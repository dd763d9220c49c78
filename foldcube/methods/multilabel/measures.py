"""The six measures that a deep forest can be grown for, and its confidence in each.

A *unit* is what a measure is a mean over: a label for Hamming loss and macro-AUC, and a case for
the others. Confidences are logarithms, because long products underflow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from foldcube.methods.metrics import METRICS, label_auc


def _chance_of_right_side(p: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(p, 1 - p).mean(axis=1))


def _chance_of_true_top(p: np.ndarray) -> np.ndarray:
    return np.log(p[:, 0])


def _none_from(p: np.ndarray) -> np.ndarray:
    """For j from 0 to L, the log chance that all but the first j are false."""
    return np.pad(np.cumsum(np.log1p(-p[:, ::-1]), axis=1)[:, ::-1], [(0, 0), (0, 1)])


def _expected_shallowness(p: np.ndarray) -> np.ndarray:
    """1 - E[the rank of the last true label] / L."""
    depth = (p * np.exp(_none_from(p)[:, 1:]) * np.arange(1, p.shape[1] + 1)).mean(axis=1)
    return np.log(np.maximum(1 - depth, 0))


def _chance_of_perfect_ranking(p: np.ndarray) -> np.ndarray:
    all_up_to = np.pad(np.cumsum(np.log(p), axis=1), [(0, 0), (1, 0)])
    return logsumexp(all_up_to + _none_from(p), axis=1)


class Measure(NamedTuple):
    """``confidence`` takes each unit's scores as a row, in falling order."""

    name: str
    by_label: bool
    confidence: Callable[[np.ndarray], np.ndarray]

    @property
    def sign(self) -> int:
        return 1 if METRICS[self.name].greater_is_better else -1

    def merit(self, Y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The measure, signed so that more is better. ``scores`` may be a stack."""
        return self.sign * METRICS[self.name](Y, scores, scores > 0.5)

    def unit_merit(self, Y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The same for each unit; NaN where it is undefined."""
        if self.name == "hamming_loss":
            return -((scores > 0.5) != Y).mean(axis=0)
        if self.name == "macro_auc":
            return label_auc(Y, scores)
        return self.sign * METRICS[self.name].case_values(Y, scores, None)

    def log_confidence(self, scores: np.ndarray) -> np.ndarray:
        falling = np.sort(scores.T if self.by_label else scores, axis=1)[:, ::-1]
        with np.errstate(divide="ignore"):
            return self.confidence(falling).round(10)

    def reuse_threshold(self, Y: np.ndarray, scores: np.ndarray, earlier: np.ndarray) -> float:
        """The log of the mean confidence of the units that got worse; -inf if none did."""
        worse = self.unit_merit(Y, scores) < self.unit_merit(Y, earlier) - 1e-12
        if not worse.any():
            return -np.inf
        return float(np.round(logsumexp(self.log_confidence(scores)[worse], b=1 / worse.sum()), 10))


MEASURES = {
    measure.name: measure
    for measure in [
        Measure("hamming_loss", True, _chance_of_right_side),
        Measure("one_error", False, _chance_of_true_top),
        Measure("coverage", False, _expected_shallowness),
        Measure("ranking_loss", False, _chance_of_perfect_ranking),
        Measure("average_precision", False, _chance_of_perfect_ranking),
        Measure("macro_auc", True, _chance_of_perfect_ranking),
    ]
}
