"""Metrics of how each case's labels are ranked.

Ties count against the model: a label's rank is the number of labels that score at least as high.
"""

import numpy as np

from foldcube.methods.metrics.sums import ratio, set_size


def has_a_label(truth: np.ndarray) -> np.ndarray:
    return set_size(truth) > 0


def has_some_labels_but_not_all(truth: np.ndarray) -> np.ndarray:
    size = set_size(truth)
    return (size > 0) & (size < truth.shape[1])


def _top(score: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each case's highest score among some labels."""
    return np.ascontiguousarray(np.moveaxis(np.where(among, score, -np.inf), -1, 0)).max(axis=0)


def one_error(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (_top(score, ~truth) >= _top(score, truth)) & (set_size(~truth) > 0)


def coverage(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    lowest_true = -_top(-score, truth)
    return set_size(score >= lowest_true[..., None]) - 1


def ranking_loss(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    rank, rank_among_true = _ranks_of_true_labels(truth, score)
    wrong_pairs = _sum_by_case(truth, rank - rank_among_true)
    return ratio(wrong_pairs, set_size(truth) * set_size(~truth))


def average_precision(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    rank, rank_among_true = _ranks_of_true_labels(truth, score)
    return ratio(_sum_by_case(truth, ratio(rank_among_true, rank)), set_size(truth))


def _ranks_of_true_labels(truth: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each true (case, label) pair, its rank among all labels and among the true ones.

    Both are (n_pairs, n_stacked). Cases have few true labels, so comparing beats sorting.
    """
    cases, labels = np.nonzero(truth)
    by_label = np.ascontiguousarray(score.transpose(2, 1, 0))
    own = by_label[labels, cases]
    rank, rank_among_true = np.zeros((2, *own.shape), dtype=np.min_scalar_type(truth.shape[1]))
    for rival, is_true in zip(by_label, np.ascontiguousarray(truth.T), strict=True):
        ahead = rival.take(cases, axis=0) >= own
        rank += ahead.view(np.uint8)
        rank_among_true += (ahead & is_true.take(cases)[:, None]).view(np.uint8)
    return rank, rank_among_true


def _sum_by_case(truth: np.ndarray, pair_values: np.ndarray) -> np.ndarray:
    """(n_pairs, n_stacked) to (n_stacked, n_cases)."""
    size = set_size(truth).astype(np.intp)
    sums = np.zeros((len(truth), pair_values.shape[1]))
    starts = (np.cumsum(size) - size)[size > 0]
    sums[size > 0] = np.add.reduceat(pair_values, starts, axis=0, dtype=float)
    return sums.T


# The same four on a 0/1 region, with the mixed tie rules that Wang et al. (2014) seem to have used.


def _ordered_by_index(region: np.ndarray) -> np.ndarray:
    return region - np.arange(region.shape[-1]) / region.shape[-1]


def region_one_error(truth: np.ndarray, score: np.ndarray, region: np.ndarray) -> np.ndarray:
    return (set_size(truth & region) == 0) & (set_size(region) > 0)


def region_coverage(truth: np.ndarray, score: np.ndarray, region: np.ndarray) -> np.ndarray:
    return coverage(truth, _ordered_by_index(region), region)


def region_ranking_loss(truth: np.ndarray, score: np.ndarray, region: np.ndarray) -> np.ndarray:
    right_pairs = set_size(truth & region) * set_size(~truth & ~region)
    return 1 - ratio(right_pairs, set_size(truth) * set_size(~truth))


def region_average_precision(
    truth: np.ndarray, score: np.ndarray, region: np.ndarray
) -> np.ndarray:
    return average_precision(truth, _ordered_by_index(region), region)
