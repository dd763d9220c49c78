"""Binary relevance and classifier chains: one two-class model for each label."""

from numbers import Real
from typing import Any

import numpy as np

from foldcube.methods.matrices import with_columns
from foldcube.methods.multilabel.base import MultiLabelClassifier, fit_copy, input_for
from foldcube.methods.multilabel.logistic import LabelRegressions, sigmoid
from foldcube.methods.protocols import predict_with_scores
from foldcube.methods.splits import kfold

_INNER_FOLDS = 3
_CERTAIN = 1e6  # The decision value of a label that was constant in training.


class _PerLabel(MultiLabelClassifier):
    estimator: Any
    C: float | None

    def _fit_labels(
        self, X: Any, Y: np.ndarray, groups: np.ndarray, seed: int, chained: bool
    ) -> None:
        if self.estimator is None:
            regressions = LabelRegressions(X, Y, chained)
            self.C_ = self._penalty(regressions, Y, groups, seed)
            self.linear_ = regressions.fit(self.C_)
            return
        if self.C is not None:
            raise ValueError("C belongs to the built-in regression. Set estimator__C instead.")
        self.estimators_ = [
            fit_copy(self.estimator, with_columns(X, Y[:, :j]) if chained else X, y, groups, seed)
            if 0 < y.sum() < len(y)
            else bool(y[0])
            for j, y in enumerate(Y.T.astype(int))
        ]

    def _penalty(
        self, regressions: LabelRegressions, Y: np.ndarray, groups: np.ndarray, seed: int
    ) -> float:
        if self.C is None:
            folds = min(_INNER_FOLDS, int(groups.max()) + 1)
            if folds == 1:  # One patient leaves nothing to validate on.
                return 1.0
            return regressions.cross_validate(kfold(Y, groups, folds, seed))[0]
        if not (isinstance(self.C, Real) and 0 < self.C < np.inf):
            raise ValueError(f"C must be a number above 0, or None, not {self.C!r}.")
        return float(self.C)

    def _gives_probabilities(self) -> bool:
        return self.estimator is None or hasattr(self.estimator, "predict_proba")

    def _label_score(self, model: Any, X: Any) -> np.ndarray:
        """One label's scores from a wrapped estimator, or from the constant in its place."""
        probabilities = self._gives_probabilities()
        if isinstance(model, bool):
            return np.full(
                X.shape[0], float(model) if probabilities else (2 * model - 1) * _CERTAIN
            )
        if probabilities:
            return model.predict_proba(input_for(model, X))[:, 1]
        return predict_with_scores(model, input_for(model, X)).score[:, 1]


class BinaryRelevance(_PerLabel):
    """An independent model for each label. A label that is constant in training stays so.

    Parameters
    ----------
    estimator : scikit-learn classifier or None
        None means logistic regression, solved for all labels at once.
    C : float or None
        That regression's inverse penalty. None chooses it by three-fold log loss, as ``C_``.
    random_state : int, RandomState or None

    Examples
    --------
    >>> X, Y = [[0], [1], [8], [9]], [[1, 0], [1, 0], [1, 1], [1, 1]]
    >>> BinaryRelevance(C=1).fit(X, Y).predict([[2], [7]])
    array([[1, 0],
           [1, 1]])
    """

    def __init__(
        self, estimator: Any = None, C: float | None = None, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.C = C
        self.random_state = random_state

    def _fit(self, X: Any, Y: np.ndarray, groups: np.ndarray, seed: int) -> None:
        self._fit_labels(X, Y, groups, seed, chained=False)

    def _scores(self, X: Any) -> np.ndarray:
        if self.estimator is None:
            return sigmoid(self.linear_.logits(X))
        return np.column_stack([self._label_score(model, X) for model in self.estimators_])


class ClassifierChain(_PerLabel):
    """Each label's model also reads the earlier labels: true in training, predicted afterwards.

    Parameters
    ----------
    estimator, C, random_state : as for `BinaryRelevance`
    order : "random", sequence of column numbers, or None
        The order of the chain. None is that of the columns.
    """

    def __init__(
        self,
        estimator: Any = None,
        C: float | None = None,
        order: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.C = C
        self.order = order
        self.random_state = random_state

    def _fit(self, X: Any, Y: np.ndarray, groups: np.ndarray, seed: int) -> None:
        columns = np.arange(Y.shape[1])
        if isinstance(self.order, str) and self.order == "random":
            self.order_ = np.random.default_rng(seed).permutation(columns)
        else:
            self.order_ = columns if self.order is None else np.atleast_1d(self.order)
        if self.order_.dtype.kind not in "iu" or not np.array_equal(np.sort(self.order_), columns):
            raise ValueError(
                f"order must be 'random', None, or each of 0 to {columns[-1]} once, "
                f"not {self.order!r}."
            )
        self._fit_labels(X, Y[:, self.order_], groups, seed, chained=True)

    def _scores(self, X: Any) -> np.ndarray:
        scores = self._linear_chain(X) if self.estimator is None else self._wrapped_chain(X)
        return scores[:, np.argsort(self.order_)]

    def _linear_chain(self, X: Any) -> np.ndarray:
        on_features, on_labels = np.split(self.linear_.coef, [X.shape[1]])
        logits = X @ on_features + self.linear_.intercept
        for label, effect in enumerate(on_labels):
            logits[logits[:, label] > 0] += effect  # It is 0 for this and all earlier labels.
        return sigmoid(logits)

    def _wrapped_chain(self, X: Any) -> np.ndarray:
        scores = np.empty((X.shape[0], len(self.estimators_)))
        cut = 0.5 if self._gives_probabilities() else 0
        for label, model in enumerate(self.estimators_):
            scores[:, label] = self._label_score(model, with_columns(X, scores[:, :label] > cut))
        return scores
