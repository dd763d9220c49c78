"""Random forests and extra-trees as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from foldcube.methods.forest.cuts import Rules
from foldcube.methods.forest.gini import Targets
from foldcube.methods.forest.growth import (
    UNLIMITED_DEPTH,
    draw_patients,
    grow,
    tree_seeds,
)


class Forest(ClassifierMixin, BaseEstimator):
    """A Gini forest with exact cuts, for classes or label sets, that resamples patients.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    splitter : {"best", "random"}
        The best cut of each drawn feature (a random forest), or a uniform one (extra-trees).
    bootstrap : bool or None
        Whether each tree draws patients with replacement. None means yes for "best" and no for
        "random".
    max_features : {"sqrt", "log2"}, int, float or None
        How many features each node draws: a rule, a number, a share or all.
    max_depth : int or None
    min_samples_leaf : int
        The least number of distinct rows in a leaf.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The classes, or the column numbers of a label matrix.
    out_of_bag_ : ndarray of shape (n_cases, n_estimators)
        True where the tree did not draw the training row's patient.

    Examples
    --------
    >>> Forest(random_state=0).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"]).predict([[7]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        n_estimators: int = 100,
        splitter: str = "best",
        bootstrap: bool | None = None,
        max_features: str | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.splitter = splitter
        self.bootstrap = bootstrap
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Grow the trees on a class vector or an (n_cases, n_labels) matrix of 0 and 1."""
        X, y = validate_data(
            self, X, y, accept_sparse=("csr", "csc"), dtype=np.float64, multi_output=True
        )
        rules = self._rules(X.shape[1])
        self.classes_, y = encode_target(y)
        self.multilabel_ = y.ndim == 2
        n_labels = len(self.classes_)
        targets = Targets.of_labels(y) if self.multilabel_ else Targets.of_classes(y, n_labels)
        seeds, patient = tree_seeds(self.random_state, self.n_estimators), patient_of(y, groups)
        if self.splitter == "best" if self.bootstrap is None else self.bootstrap:
            draws = draw_patients(seeds, patient, int(patient.max()) + 1)
        else:
            draws = np.ones((len(seeds), len(y)), np.uint8)
        self.trees_ = grow(X, targets, draws, seeds, rules)
        self.out_of_bag_ = (draws == 0).T
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean share of each label in a row's leaves, of shape (n_cases, n_labels)."""
        X = self._new_cases(X)
        return self.trees_.mean_shares(X, len(self.classes_))

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, or 1 for each label whose share is above a half."""
        shares = self.predict_proba(X)
        return (shares > 0.5).astype(int) if self.multilabel_ else self.classes_[shares.argmax(1)]

    def apply(self, X: Any) -> np.ndarray:
        """Each row's leaf in each tree, counted from 0, of shape (n_cases, n_estimators)."""
        X = self._new_cases(X)
        return self.trees_.leaves(X).T - self.trees_.first_leaf[:-1]

    def _new_cases(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)

    def _rules(self, n_features: int) -> Rules:
        if self.splitter not in ("best", "random"):
            raise ValueError(f"splitter must be 'best' or 'random', not {self.splitter!r}.")
        if self.bootstrap not in (None, True, False):
            raise ValueError(f"bootstrap must be true, false or None, not {self.bootstrap!r}.")
        depth = UNLIMITED_DEPTH if self.max_depth is None else self.max_depth
        check_count(self.n_estimators, "n_estimators")
        return Rules(
            self.splitter == "random",
            features_per_node(self.max_features, n_features),
            check_count(depth, "max_depth"),
            check_count(self.min_samples_leaf, "min_samples_leaf"),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags


def features_per_node(max_features: Any, n_features: int) -> int:
    if max_features is None:
        return n_features
    if max_features in ("sqrt", "log2"):
        return max(1, int(getattr(np, max_features)(n_features)))
    if isinstance(max_features, Integral) and int(max_features) >= 1:
        return min(int(max_features), n_features)
    if isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        return max(1, int(float(max_features) * n_features))
    raise ValueError(
        "max_features must be 'sqrt', 'log2', None, a count or a share in (0, 1], "
        f"not {max_features!r}."
    )


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def encode_target(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The classes with each row's class number, or column numbers with a boolean matrix."""
    y = y.toarray() if sparse.issparse(y) else y
    if y.ndim == 2 and y.shape[1] > 1:
        labels = y == 1
        if not (labels | (y == 0)).all():
            raise ValueError("A label matrix must hold only 0 and 1.")
        return np.arange(y.shape[1]), labels
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def patient_of(y: np.ndarray, groups: Any) -> np.ndarray:
    """Each row's patient, numbered from 0."""
    if groups is None:
        return np.arange(len(y))
    check_consistent_length(y, groups)
    groups = np.asarray(groups)
    if groups.size != len(groups):
        raise ValueError(f"groups must be one value for each row, not of shape {groups.shape}.")
    groups = groups.ravel()
    try:
        names, patient = np.unique(groups, return_inverse=True)
        if (names == names).all():
            return patient
    except TypeError:  # None or NaN among text.
        pass
    raise ValueError("groups must name every row's patient, all by numbers or all by text.")
