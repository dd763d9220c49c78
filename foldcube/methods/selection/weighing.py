"""Selectors that weigh each column of an array or a sparse matrix on its own."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from foldcube.methods.selection.ranking import RankingSelector


class WeighingSelector(RankingSelector):
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and give the kept columns of ``X``."""
        self.fit(X, y)
        if type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix):  # `fit` has checked it.
            return X[:, np.sort(self.order_)]
        return self.transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
