"""Sums over cases, under each row of a weight matrix or, for None, under one row of ones."""

import numpy as np

Weights = np.ndarray | None


def case_sum(values: np.ndarray, weights: Weights) -> np.ndarray:
    """(..., n_cases) to (..., n_weight_rows)."""
    n_cases = values.shape[-1]
    rows = np.ones((1, n_cases)) if weights is None else weights
    flat = values.reshape(int(np.prod(values.shape[:-1])), n_cases).astype(float, copy=False)
    return (flat @ rows.T).reshape(*values.shape[:-1], len(rows))


def label_totals(indicator: np.ndarray, weights: Weights) -> np.ndarray:
    """(..., n_cases, n_labels) to (..., n_labels, n_weight_rows)."""
    return case_sum(np.ascontiguousarray(indicator.swapaxes(-1, -2)), weights)


def set_size(indicator: np.ndarray) -> np.ndarray:
    """The number of labels in each set. A product is far quicker than a sum over a short axis."""
    flat = indicator.reshape(-1, indicator.shape[-1]).astype(np.float32)
    return (flat @ np.ones(flat.shape[1], np.float32)).reshape(indicator.shape[:-1]).astype(float)


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, NaN where the denominator is 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def label_mean(values: np.ndarray) -> np.ndarray:
    """The mean of (..., n_labels, n_weight_rows) over the labels that have a value."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=-2), defined.sum(axis=-2))
