"""The area under the ROC curve: the chance that a positive outscores a negative, ties as half."""

import numpy as np

from foldcube.methods.metrics.confusion import is_lacking, occurs
from foldcube.methods.metrics.sums import Weights, label_mean, label_totals, ratio

# Up to this many cases on the smaller side, a product over all pairs beats a running sum.
_FEW_CASES = 100


def has_both_outcomes(truth: np.ndarray) -> np.ndarray:
    return occurs(truth) & is_lacking(truth)


def label_auc(truth: np.ndarray, score: np.ndarray, weights: Weights = None) -> np.ndarray:
    """Each label's AUC, (..., n_labels), or (..., n_labels, B) for ``weights`` of (B, n_cases).

    It is NaN for a label that all cases have or all lack, and for one with a NaN score.
    """
    truth, score = np.asarray(truth, dtype=bool), np.asarray(score)
    by_label = np.ascontiguousarray(score.swapaxes(-1, -2))
    if weights is None:
        wins = _wins(truth.T, by_label)[..., None]
    else:
        weights = np.asarray(weights, dtype=float)
        by_case = np.ascontiguousarray(weights.T)
        wins = np.empty((*by_label.shape[:-1], len(weights)))
        for label, positive in enumerate(truth.T):
            wins[..., label, :] = _weighted_wins(positive, by_label[..., label, :], by_case)
    area = ratio(wins, label_totals(truth, weights) * label_totals(~truth, weights))
    area[np.isnan(by_label).any(axis=-1)] = np.nan
    return area[..., 0] if weights is None else area


def _wins(positive: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The Mann-Whitney statistic along the last axis."""
    order = score.argsort(axis=-1)
    ranked = np.take_along_axis(score, order, axis=-1)
    positive = np.take_along_axis(np.broadcast_to(positive, score.shape), order, axis=-1)
    not_above = np.cumsum(~positive, axis=-1, dtype=np.int32)
    below = not_above - ~positive
    tied = ranked[..., 1:] == ranked[..., :-1]
    if tied.any():  # A run of equal scores shares its first `below` and its last `not_above`.
        below[..., 1:][tied] = 0
        below = np.maximum.accumulate(below, axis=-1)
        not_above[..., :-1][tied] = score.shape[-1]
        not_above = np.minimum.accumulate(not_above[..., ::-1], axis=-1)[..., ::-1]
    return ((below + not_above) * positive).sum(axis=-1, dtype=np.int64) / 2


def _weighted_wins(positive: np.ndarray, score: np.ndarray, by_case: np.ndarray) -> np.ndarray:
    """The same for one label: scores (..., n_cases) and weights (n_cases, B) give (..., B)."""
    if 2 * positive.sum() > len(positive):  # Put the smaller side first.
        positive, score = ~positive, -score.astype(float)
    few, many = by_case[positive], by_case[~positive]
    wins = np.empty((*score.shape[:-1], by_case.shape[1]))
    running = np.zeros((len(many) + 1, by_case.shape[1]))
    for index in np.ndindex(score.shape[:-1]):
        own, rivals = score[index][positive], score[index][~positive]
        if len(few) <= _FEW_CASES:
            beaten = ((own[:, None] > rivals) + 0.5 * (own[:, None] == rivals)) @ many
        else:
            order = rivals.argsort()
            np.cumsum(many[order], axis=0, out=running[1:])
            below, not_above = (np.searchsorted(rivals[order], own, s) for s in ("left", "right"))
            beaten = (running[below] + running[not_above]) / 2
        wins[index] = np.einsum("cb,cb->b", few, beaten)
    return wins


def macro_auc(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    area = label_auc(truth, score, weights)
    return label_mean(area[..., None] if weights is None else area)


def auc(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    """The second class's AUC or, for more than two, the mean of each class against the rest."""
    first = 1 if truth.shape[1] == 2 else 0
    return macro_auc(truth[:, first:], score[..., first:], predicted, weights)
