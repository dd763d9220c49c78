"""What all selectors that rank features have in common."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted


class RankingSelector(SelectorMixin, BaseEstimator):
    """Keeps the best ``n_features`` columns, in their original order.

    The best k are always the start of the best k + 1, so one fit serves every smaller count.

    Attributes
    ----------
    order_ : int ndarray of shape (min(n_features, n_features_in_),)
        The kept columns, best first.
    weights_ : ndarray of shape (n_features_in_,)
        How relevant each column is on its own.
    """

    n_features: int | None
    order_: np.ndarray
    weights_: np.ndarray

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)
