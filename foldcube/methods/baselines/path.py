"""The frame of a classifier whose ``fit`` is its grid path with a single candidate."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from math import isfinite
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from foldcube.methods.baselines.parameters import Settings, checked_settings
from foldcube.methods.protocols import Candidates, Predictions


class Models(Protocol):
    """Several fitted models that share their work on new cases."""

    def outputs(self, X: Any) -> np.ndarray:
        """Of shape (n_models, n_cases, n_classes). The largest output is the predicted class."""


def check_fitted(estimator: Any) -> None:
    """scikit-learn's check, which is slow, only where it will fail."""
    if not hasattr(estimator, "model_"):
        check_is_fitted(estimator, "model_")


class PathClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A subclass fits many settings at once, each exactly as it would be fitted alone."""

    model_: Any
    _takes_sparse = _takes_labels = _takes_missing = False

    @abstractmethod
    def _fit_all(
        self, X: Any, Y: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Models]]:
        """Yield positions in ``settings`` with their models. ``Y`` is a 0/1 matrix of floats."""

    @abstractmethod
    def _predictions(self, outputs: np.ndarray) -> Predictions:
        """Scores and labels from the models' outputs."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from ``X`` of shape (n_cases, n_features) and the classes ``y``."""
        settings = checked_settings(self, [{}])
        [(_, self.model_)] = self._fit_all(*self._training_data(X, y), settings)
        return self

    def grid_path(
        self, X: Any, y: Any, X_new: Any, candidates: Candidates, groups: np.ndarray | None = None
    ) -> Predictions:
        """For each candidate, what ``set_params(**candidate).fit(X, y)`` gives on ``X_new``."""
        settings, scratch = checked_settings(self, candidates), clone(self)
        X, Y = scratch._training_data(X, y)
        X_new = scratch._new_data(X_new)
        outputs = np.empty((len(settings), X_new.shape[0], Y.shape[1]))
        for positions, models in scratch._fit_all(X, Y, settings):
            outputs[positions] = models.outputs(X_new)
        return scratch._predictions(outputs)

    def outputs(self, X: Any) -> np.ndarray:
        """The model's output for each class, of shape (n_cases, n_classes) even for two."""
        check_fitted(self)
        return self.model_.outputs(self._new_data(X))[0]

    def predict(self, X: Any) -> np.ndarray:
        """The class of the largest output, ties going to the first."""
        return self._labels(self.outputs(X))

    def _labels(self, outputs: np.ndarray) -> np.ndarray:
        if self.multilabel_:
            return self._predictions(outputs).predicted.astype(int)
        return self.classes_[outputs.argmax(axis=1)]

    def _training_data(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        plain_classes = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iub"
        if plain_classes and self._is_plain(X) and len(X) == len(y):
            self.n_features_in_ = X.shape[1]
        else:
            X, y = validate_data(self, X, y, multi_output=self._takes_labels, **self._formats())
            check_classification_targets(y)
        self.multilabel_ = y.ndim == 2 and type_of_target(y) == "multilabel-indicator"
        if self.multilabel_:
            self.classes_ = np.arange(y.shape[1])
            Y = (y.toarray() if sparse.issparse(y) else y).astype(np.float64)
            if not np.isin(Y, (0, 1)).all():  # scikit-learn takes any two values for indicators.
                raise ValueError("A label matrix must hold only 0 and 1.")
            return X, Y
        y = y if y.ndim == 1 else column_or_1d(y, warn=True)
        self.classes_ = np.unique(y)
        return X, (y == self.classes_[:, None]).astype(np.float64).T

    def _new_data(self, X: Any) -> Any:
        if self._is_plain(X) and X.shape[1] == self.n_features_in_:
            return X
        return validate_data(self, X, reset=False, **self._formats())

    def _is_plain(self, X: Any) -> bool:
        """Whether scikit-learn's checks, which outlast a small model's own work, can be skipped."""
        plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
        if not plain or hasattr(self, "feature_names_in_"):
            return False
        values = X.ravel("K")
        return self._takes_missing or isfinite(np.vdot(values, values))

    def _formats(self) -> dict[str, Any]:
        return {
            "dtype": np.float64,
            "accept_sparse": self._takes_sparse and "csr",
            "ensure_all_finite": not self._takes_missing,
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.input_tags.allow_nan = self._takes_missing
        tags.classifier_tags.multi_label = self._takes_labels
        return tags


class DecisionClassifier(PathClassifier):
    """Its outputs are not probabilities."""

    def decision_function(self, X: Any) -> np.ndarray:
        """The outputs; for two classes, half the second's lead over the first."""
        score = self._scores(self.outputs(X))
        return score[:, 1] if score.shape[1] == 2 else score

    def _predictions(self, outputs: np.ndarray) -> Predictions:
        return Predictions.from_top_score(self._scores(outputs))

    @staticmethod
    def _scores(outputs: np.ndarray) -> np.ndarray:
        return (outputs - outputs[..., ::-1]) / 2 if outputs.shape[-1] == 2 else outputs


class ProbabilityClassifier(PathClassifier):
    """Its outputs are probabilities. It takes sparse input and multi-label targets."""

    _takes_sparse = _takes_labels = True

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class or label, of shape (n_cases, n_classes)."""
        return self.outputs(X)

    def _predictions(self, outputs: np.ndarray) -> Predictions:
        if self.multilabel_:
            return Predictions(outputs, outputs > 0.5)
        return Predictions.from_top_score(outputs)
