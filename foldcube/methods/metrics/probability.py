"""Metrics of predicted class probabilities."""

import numpy as np

from foldcube.methods.metrics.sums import Weights, case_sum, ratio

_BIN_EDGES = np.arange(1, 10) / 10


def brier(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The squared error of the positive class's probability; for more classes, the sum of all."""
    error = (score - truth)[..., 1:] if truth.shape[1] == 2 else score - truth
    return np.einsum("...l,...l->...", error, error)


def calibration_error(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    """The mean gap between probability and frequency, over ten bins of equal width.

    The probability is the positive class's or, for more than two classes, the likeliest class's.
    """
    label = np.ones(score.shape[:-1], np.intp) if truth.shape[1] == 2 else score.argmax(axis=-1)
    probability = np.take_along_axis(score, label[..., None], axis=-1)[..., 0]
    gap = probability - truth[np.arange(len(truth)), label]
    bins = np.searchsorted(_BIN_EDGES.astype(score.dtype), probability)
    gaps = [np.abs(case_sum(gap * (bins == b), weights)) for b in range(len(_BIN_EDGES) + 1)]
    return ratio(np.sum(gaps, axis=0), case_sum(np.ones(len(truth)), weights))
