"""What the multi-label classifiers share: input checks, and reading classes as labels."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from foldcube.methods.forest.estimator import encode_target, patient_of


class MultiLabelClassifier(ClassifierMixin, BaseEstimator):
    """Learns label sets. A class vector is read as one label a case, and the top one is predicted.

    A subclass gives `_fit` and `_scores`.
    """

    random_state: Any

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from a class vector or an (n_cases, n_labels) matrix of 0 and 1.

        Rows with one value in ``groups`` stay together in every inner split and resample.
        """
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=True)
        self.classes_, y = encode_target(y)
        self.multilabel_ = y.ndim == 2
        Y = y if self.multilabel_ else y[:, None] == np.arange(len(self.classes_))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._fit(_as_array(X), Y, patient_of(y, groups), seed)
        return self

    def _fit(self, X: Any, Y: np.ndarray, groups: np.ndarray, seed: int) -> None:
        raise NotImplementedError

    def _scores(self, X: Any) -> np.ndarray:
        """A probability for each label or, without `_gives_probabilities`, a decision value."""
        raise NotImplementedError

    def _gives_probabilities(self) -> bool:
        return True

    def _label_sets(self, X: Any) -> np.ndarray:
        return self._scores(X) > (0.5 if self._gives_probabilities() else 0)

    def predict(self, X: Any) -> np.ndarray:
        """An (n_cases, n_labels) matrix of 0 and 1, or each case's class."""
        X = self._new_cases(X)
        if self.multilabel_:
            return self._label_sets(X).astype(int)
        return self.classes_[self._scores(X).argmax(axis=1)]

    @available_if(lambda self: self._gives_probabilities())
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each label's score from 0 to 1, of shape (n_cases, n_labels)."""
        scores = self._scores(self._new_cases(X))
        if self.multilabel_:
            return scores
        scores = np.maximum(scores, np.finfo(float).tiny)
        return scores / scores.sum(axis=1, keepdims=True)

    @available_if(lambda self: not self._gives_probabilities())
    def decision_function(self, X: Any) -> np.ndarray:
        """Each label's decision value, when the wrapped estimator gives no probabilities."""
        scores = self._scores(self._new_cases(X))
        two_classes = not self.multilabel_ and len(self.classes_) == 2
        return scores[:, 1] - scores[:, 0] if two_classes else scores

    def _new_cases(self, X: Any) -> Any:
        check_is_fitted(self)
        return _as_array(validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags


def _as_array(X: Any) -> Any:
    return sparse.csr_array(X) if sparse.issparse(X) else X


def input_for(estimator: Any, X: Any) -> Any:
    """``X``, made dense if the estimator takes nothing else."""
    return X.toarray() if sparse.issparse(X) and not get_tags(estimator).input_tags.sparse else X


def fit_copy(estimator: Any, X: Any, y: np.ndarray, groups: np.ndarray, seed: int) -> Any:
    """A fitted clone, given the groups if it takes them, and the seed wherever it has none."""
    model = clone(estimator)
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed))
    extra = {"groups": groups} if has_fit_parameter(model, "groups") else {}
    return model.fit(input_for(model, X), y, **extra)
