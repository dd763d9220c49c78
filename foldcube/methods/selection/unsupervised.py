"""Reducing features without looking at the labels."""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from foldcube.methods.compiled import kernel
from foldcube.methods.forest.estimator import check_count
from foldcube.methods.selection.weighing import WeighingSelector


def _count(n_features: int | None) -> int | None:
    return None if n_features is None else check_count(n_features, "n_features")


@kernel
def _add_moments(X: np.ndarray, sums: np.ndarray) -> None:
    """Add each column's values and their squares. They are counted from the first, for accuracy."""
    for row in range(len(X)):
        for column in range(X.shape[1]):
            value = X[row, column] - X[0, column]
            sums[0, column] += value
            sums[1, column] += value * value


def _leading_eigenvectors(matrix: np.ndarray, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """At least the ``count`` largest eigenvalues, in rising order, with their vectors.

    Tied eigenvalues leave a choice of vectors. Solving for all makes it the same for any count.
    """
    size = len(matrix)
    if count is not None and 5 * count < size:
        wanted = (size - count - 1, size - 1)
        values, vectors = linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
        if len(values) > count and np.diff(values).min() > 1e-6 * values[-1]:
            return values, vectors
    return linalg.eigh(matrix, driver="evd", overwrite_a=True, check_finite=False)


class TopVariance(WeighingSelector):
    """Keeps the ``n_features`` columns of largest variance, or all for None."""

    def __init__(self, n_features: int | None = None) -> None:
        self.n_features = n_features

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=np.float64)
        if sparse.issparse(X):
            self.weights_ = mean_variance_axis(X, axis=0)[1]
        else:
            sums = np.zeros((2, X.shape[1]))
            _add_moments(np.require(X, requirements=["C", "W"]), sums)
            self.weights_ = sums[1] / len(X) - (sums[0] / len(X)) ** 2
        # Ten significant digits, so that noise breaks no tie whatever the features' units.
        fraction, exponent = np.frexp(self.weights_)
        rounded = np.ldexp(fraction.round(10), exponent)
        self.order_ = np.argsort(-rounded, kind="stable")[: _count(self.n_features)]
        return self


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
        self._learn(validate_data(self, X, accept_sparse="csr", dtype=np.float64))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64)
        self._learn(X)
        return self._project(X)

    def _learn(self, X: Any) -> None:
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
        squares, vectors = _leading_eigenvectors(products, _count(self.n_features))
        kept = np.flatnonzero(squares > noise)[::-1][: _count(self.n_features)]
        squares, vectors = squares[kept], vectors[:, kept]
        if d > n:
            vectors = (X.T @ vectors - np.outer(mean, vectors.sum(axis=0))) / np.sqrt(squares)
        if not len(kept):  # All rows are equal, but what follows needs a column.
            squares, vectors = np.zeros(1), np.zeros((d, 1))
        largest = (np.abs(vectors) >= (1 - 1e-6) * np.abs(vectors).max(axis=0)).argmax(axis=0)
        self.components_ = (vectors * np.sign(vectors[largest, np.arange(len(squares))])).T
        self.explained_variance_ = squares / max(n - 1, 1)
        self._n_features_out = len(squares)

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        return self._project(X)

    def _project(self, X: Any) -> np.ndarray:
        return X @ self.components_.T - self.mean_ @ self.components_.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
