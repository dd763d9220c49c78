"""Metrics of the confusion counts. Each gives (n_stacked, n_weight_rows)."""

from typing import NamedTuple

import numpy as np

from foldcube.methods.metrics.sums import Weights, case_sum, label_mean, label_totals, ratio


class _Counts(NamedTuple):
    """For each label, (..., n_labels, n_weight_rows): rightly predicted, predicted, and true."""

    hits: np.ndarray
    called: np.ndarray
    actual: np.ndarray


def _count(truth: np.ndarray, predicted: np.ndarray, weights: Weights) -> _Counts:
    return _Counts(*(label_totals(a, weights) for a in (truth & predicted, predicted, truth)))


def _rate(among: np.ndarray, right: np.ndarray, weights: Weights) -> np.ndarray:
    return ratio(label_totals(among & right, weights), label_totals(among, weights))


def _positive_or_mean(by_label: np.ndarray) -> np.ndarray:
    return by_label[:, 1] if by_label.shape[1] == 2 else label_mean(by_label)


def occurs(truth: np.ndarray) -> np.ndarray:
    return np.count_nonzero(truth, axis=0) > 0


def is_lacking(truth: np.ndarray) -> np.ndarray:
    return occurs(~truth)


def sensitivity(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    return _positive_or_mean(_rate(truth, predicted, weights))


def specificity(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    return _positive_or_mean(_rate(~truth, ~predicted, weights))


def balanced_accuracy(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    recall = _rate(truth, predicted, weights)
    return np.where((~np.isnan(recall)).sum(axis=1) > 1, label_mean(recall), np.nan)


def macro_f1(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    """The mean F1 of the labels that occur or are predicted."""
    hits, called, actual = _count(truth, predicted, weights)
    return label_mean(ratio(2 * hits, called + actual))


def mcc(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    """The correlation between the true and the predicted indicator matrix."""
    hits, called, actual = _count(truth, predicted, weights)
    n = case_sum(np.ones(len(truth)), weights)
    covariance = (n * hits - called * actual).sum(axis=-2)
    variances = (called * (n - called)).sum(axis=-2) * (actual * (n - actual)).sum(axis=-2)
    return ratio(covariance, np.sqrt(np.maximum(variances, 0)))
