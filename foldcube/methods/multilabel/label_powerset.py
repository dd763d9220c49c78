"""Label Powerset: each label set seen in training is a class."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from foldcube.methods.forest import Forest
from foldcube.methods.multilabel.base import MultiLabelClassifier, fit_copy, input_for
from foldcube.methods.protocols import predict_with_scores

_BLOCK_VALUES = 2**22


class LabelPowerset(MultiLabelClassifier):
    """Predicts the likeliest label set. A label scores the total probability of its sets.

    Parameters
    ----------
    estimator : scikit-learn classifier or None
        None means a random forest of 100 trees. If it gives no probabilities, a label scores the
        best decision value of a set with it, less the best of a set without.
    random_state : int, RandomState or None

    Attributes
    ----------
    label_sets_ : bool ndarray of shape (n_sets, n_labels)
    """

    def __init__(self, estimator: Any = None, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def _fit(self, X: Any, Y: np.ndarray, groups: np.ndarray, seed: int) -> None:
        packed = np.ascontiguousarray(np.packbits(Y, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, label_set = np.unique(keys, return_index=True, return_inverse=True)
        self.label_sets_, self.estimator_ = Y[first], None
        if len(first) > 1:
            estimator = Forest() if self.estimator is None else self.estimator
            with warnings.catch_warnings():  # Nearly a class a case is usual here.
                warnings.filterwarnings("ignore", "The number of unique classes")
                self.estimator_ = fit_copy(estimator, X, label_set, groups, seed)

    def _gives_probabilities(self) -> bool:
        return self.estimator is None or hasattr(self.estimator, "predict_proba")

    def _set_scores(self, X: Any) -> Iterator[np.ndarray]:
        """Blocks of (n_cases, n_sets), since there can be as many sets as training cases."""
        size = max(1, _BLOCK_VALUES // len(self.label_sets_))
        for start in range(0, X.shape[0], size):
            block = X[start : start + size]
            if self.estimator_ is None:
                yield np.ones((block.shape[0], 1))
            elif self._gives_probabilities():
                yield self.estimator_.predict_proba(input_for(self.estimator_, block))
            else:
                yield predict_with_scores(self.estimator_, input_for(self.estimator_, block)).score

    def _label_sets(self, X: Any) -> np.ndarray:
        return self.label_sets_[np.concatenate([s.argmax(axis=1) for s in self._set_scores(X)])]

    def _scores(self, X: Any) -> np.ndarray:
        if not self._gives_probabilities():
            return np.vstack([self._margins(scores) for scores in self._set_scores(X)])
        sets = sparse.csr_array(self.label_sets_, dtype=np.float64)
        total = np.vstack([scores @ sets for scores in self._set_scores(X)])
        # Equal votes tie whatever the order of their sum, and scikit-learn allows no exact 0 or 1.
        return total.round(12).clip(1e-13, 1 - 1e-13)

    def _margins(self, set_scores: np.ndarray) -> np.ndarray:
        below_all = set_scores.min(axis=1, keepdims=True) - 1

        def best(among: np.ndarray) -> np.ndarray:
            return np.where(among, set_scores, below_all).max(axis=1)

        return np.column_stack([best(has) - best(~has) for has in self.label_sets_.T])
