"""Reducing features without looking at the labels."""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from foldcube.methods.forest.estimator import check_count
from foldcube.methods.selection.ranking import RankingSelector


def _count(n_features: int | None) -> int | None:
    return None if n_features is None else check_count(n_features, "n_features")


class TopVariance(RankingSelector):
    """Keeps the ``n_features`` columns of largest variance, or all for None."""

    def __init__(self, n_features: int | None = None) -> None:
        self.n_features = n_features

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=np.float64)
        if sparse.issparse(X):
            self.weights_ = mean_variance_axis(X, axis=0)[1]
        else:
            centred = X - X.mean(axis=0)
            self.weights_ = np.einsum("ij,ij->j", centred, centred) / len(X)
        # Ten significant digits, so that noise breaks no tie whatever the features' units.
        fraction, exponent = np.frexp(self.weights_)
        rounded = np.ldexp(fraction.round(10), exponent)
        self.order_ = np.argsort(-rounded, kind="stable")[: _count(self.n_features)]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class PrincipalComponents(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Centres the features and projects them on their leading components, without whitening.

    There are ``n_features`` components, or as many as the rank allows. The first k do not depend
    on ``n_features``, even when variances tie, so one fit serves every smaller count.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features_in_)
    explained_variance_ : ndarray of shape (n_components,)
    mean_ : ndarray of shape (n_features_in_,)
    """

    nested = True

    def __init__(self, n_features: int | None = None) -> None:
        self.n_features = n_features

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        self.mean_ = np.asarray(X.mean(axis=0)).ravel()
        n, d = X.shape
        # The table is X - mean. Only a dense one is centred outright.
        X, mean = (X, self.mean_) if sparse.issparse(X) else (X - self.mean_, np.zeros(d))
        products = X.T @ X if d <= n else X @ X.T
        products = products.toarray() if sparse.issparse(products) else products
        noise = max(n, d) * np.finfo(float).eps * products.trace()
        if d <= n:
            products -= n * np.outer(mean, mean)
        else:
            along_mean = X @ mean
            products -= along_mean[:, None] + along_mean - mean @ mean
        squares, vectors = linalg.eigh(products, driver="evd", overwrite_a=True, check_finite=False)
        kept = np.flatnonzero(squares > noise)[::-1][: _count(self.n_features)]
        squares, vectors = squares[kept], vectors[:, kept]
        if d > n:
            vectors = (X.T @ vectors - np.outer(mean, vectors.sum(axis=0))) / np.sqrt(squares)
        if not len(kept):  # All rows are equal, but what follows needs a column.
            squares, vectors = np.zeros(1), np.zeros((d, 1))
        largest = np.abs(vectors).round(10).argmax(axis=0)
        self.components_ = (vectors * np.sign(vectors[largest, np.arange(len(squares))])).T
        self.explained_variance_ = squares / max(n - 1, 1)
        self._n_features_out = len(squares)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return X @ self.components_.T - self.mean_ @ self.components_.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
