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
    if truth.shape[1] == 2:
        probability, happened = np.ascontiguousarray(score[..., 1]), truth[:, 1]
    else:
        probability, happened = score.max(axis=-1), truth[np.arange(len(truth)), score.argmax(-1)]
    gap, edges = probability - happened, _BIN_EDGES.astype(score.dtype)
    bins = (probability > edges[:, None, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    if weights is None:
        totals = [np.abs(np.bincount(*each)).sum() for each in zip(bins, gap, strict=True)]
        return np.array(totals)[:, None] / len(truth)
    gaps = [np.abs(case_sum(gap * (bins == b), weights)) for b in range(len(edges) + 1)]
    return ratio(np.sum(gaps, axis=0), weights.sum(axis=1))
