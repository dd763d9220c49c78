"""Metrics that compare each case's predicted set H with its true set Y."""

import numpy as np

from foldcube.methods.metrics.sums import Weights, case_sum, ratio, set_size


def region(score: np.ndarray, score_kind: str, confidence: float) -> np.ndarray:
    """The labels whose p-value exceeds 1 - confidence, or whose other score exceeds confidence."""
    if score_kind == "p_value":
        return np.asarray(score) > round(1 - float(confidence), 12)  # 1 - 0.9 is not 0.1.
    return np.asarray(score) > float(confidence)


def exact_match(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return set_size(truth != predicted) == 0


def hamming_loss(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return set_size(truth != predicted) / truth.shape[1]


def containment(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return set_size(truth & ~predicted) == 0


def region_size(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return set_size(predicted)


def _shared_part(truth: np.ndarray, predicted: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """|Y ∩ H| / |whole|. For an empty ``whole``, 1 if Y and H are both empty and otherwise 0."""
    share = set_size(truth & predicted) / np.maximum(set_size(whole), 1)
    return np.where(set_size(truth | predicted) == 0, 1.0, share)


def ml_accuracy(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return _shared_part(truth, predicted, truth | predicted)


def ml_precision(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return _shared_part(truth, predicted, predicted)


def ml_recall(truth: np.ndarray, score: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return _shared_part(truth, predicted, truth)


def ml_f1(
    truth: np.ndarray, score: np.ndarray, predicted: np.ndarray, weights: Weights
) -> np.ndarray:
    """The harmonic mean of the averaged precision and recall, which is not the mean F1."""
    precision = case_sum(ml_precision(truth, score, predicted), weights)
    recall = case_sum(ml_recall(truth, score, predicted), weights)
    harmonic = np.nan_to_num(ratio(2 * precision * recall, precision + recall))
    return ratio(harmonic, case_sum(np.ones(len(truth)), weights))
