"""The map from each feature to its normal scores, which tames skew and outliers."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

KNOT_QUANTILES = ndtr(np.linspace(-2.5, 2.5, 21))


class NormalScores(NamedTuple):
    """For each feature, a broken line through (knots, scores), flat beyond its ends.

    The knots are training values, and a knot's score is the normal quantile of its mid-rank,
    so both rise strictly and the map can be read backwards.
    """

    knots: list[np.ndarray]
    scores: list[np.ndarray]

    @classmethod
    def fit(cls, X: np.ndarray) -> NormalScores:
        ranks = (KNOT_QUANTILES * len(X)).astype(int)
        knots, scores = [], []
        for column in np.sort(X.T, axis=1):
            values = np.unique(column[ranks])
            twice_rank = column.searchsorted(values) + column.searchsorted(values, side="right")
            knots.append(values)
            scores.append(ndtri(twice_rank / (2 * len(X))))
        return cls(knots, scores)

    def transform(self, X: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The scores of the given columns of ``X``, of shape (n_cases, len(features))."""
        columns = np.empty((len(features), len(X)))
        for column, feature in zip(columns, features, strict=True):
            column[:] = np.interp(X[:, feature], self.knots[feature], self.scores[feature])
        return columns.T
