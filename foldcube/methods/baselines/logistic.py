"""Logistic regression with an L2 penalty, run to convergence."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import helmert, qr
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from foldcube.methods.baselines.parameters import Settings
from foldcube.methods.baselines.path import Models, ProbabilityClassifier, check_fitted

# Newton's method is cubic in the unknowns. Past this many, scikit-learn's L-BFGS takes over.
_MOST_UNKNOWNS = 256
# On values this large L-BFGS can stop far from the optimum and say nothing, so Newton goes further.
_UNSCALED, _MOST_UNSCALED_UNKNOWNS = 1e4, 2048
_MOST_STEPS = 100


class _Linear(NamedTuple):
    """``weights`` is (n_models, 1 + n_features, n_classes), the intercept first."""

    weights: np.ndarray
    multilabel: bool

    def logits(self, X: Any) -> np.ndarray:
        """Of shape (n_models, n_classes, n_cases)."""
        logits = np.array([weights[1:].T @ X.T for weights in self.weights], order="C")
        logits += self.weights[:, 0, :, None]
        return logits

    def outputs(self, X: Any) -> np.ndarray:
        logits = self.logits(X)
        if self.multilabel:
            return expit(logits).transpose(0, 2, 1)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return (odds / odds.sum(axis=1, keepdims=True)).transpose(0, 2, 1)


class Logistic(ProbabilityClassifier):
    """Multinomial logistic regression; for multi-label targets, one binary model a label.

    It minimises the objective of scikit-learn's ``LogisticRegression``: ``C`` times the summed
    log loss plus half the squared weights, with a free intercept.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the penalty.

    Examples
    --------
    >>> Logistic(C=10).fit([[0], [1], [2], [3]], list("aabb")).predict([[2.5]]).tolist()
    ['b']
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    @property
    def coef_(self) -> np.ndarray:
        """Of shape (n_classes, n_features), or (1, n_features) for two classes."""
        return self._weights()[1:].T

    @property
    def intercept_(self) -> np.ndarray:
        """Of shape (n_classes,), or (1,) for two classes."""
        return self._weights()[0]

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class, or the labels that are more likely than not."""
        check_fitted(self)
        if self.multilabel_:
            return super().predict(X)
        return self._labels(self.model_.logits(self._new_data(X))[0].T)

    def _weights(self) -> np.ndarray:
        [weights] = self.model_.weights
        binary = weights.shape[1] == 2 and not self.multilabel_
        return np.diff(weights) if binary else weights

    def _fit_all(
        self, X: Any, Y: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Models]]:
        costs = [setting["C"] for setting in settings]
        problem = _Problem(X, n_classes=2 if self.multilabel_ else Y.shape[1])
        if self.multilabel_:
            weights = np.concatenate([problem.fit_label(label, costs) for label in Y.T], axis=2)
        else:
            weights = problem.fit(Y, costs)
        yield list(range(len(costs))), _Linear(weights, self.multilabel_)


class _Problem:
    """A table, made ready for any target with ``n_classes`` classes and any cost."""

    def __init__(self, X: Any, n_classes: int) -> None:
        self.X, self.basis = X, None
        self.design: Any = None
        n_cases, n_features = X.shape
        unknowns = min(X.shape) * (n_classes - 1)
        if unknowns > _MOST_UNKNOWNS and max(X.max(), -X.min()) <= _UNSCALED:
            return
        if unknowns > _MOST_UNSCALED_UNKNOWNS:
            warnings.warn(
                "Logistic regression may not converge on so many unscaled features. Scale them.",
                ConvergenceWarning,
                stacklevel=2,
            )
            return
        dense = X.toarray() if sparse.issparse(X) else X
        self.mean = dense.mean(axis=0)
        features = (dense - self.mean).T
        if n_features > n_cases:  # The weights lie in the span of the cases.
            self.basis, features = qr(features, mode="economic", check_finite=False)
        self.design = np.ascontiguousarray(np.vstack([np.ones(n_cases), features]))

    def fit_label(self, label: np.ndarray, costs: Sequence[float]) -> np.ndarray:
        if label.min() < label.max():
            return np.diff(self.fit(np.column_stack([1 - label, label]), costs))
        weights = np.zeros((len(costs), 1 + self.X.shape[1], 1))
        weights[:, 0] = np.inf if label[0] else -np.inf
        return weights

    def fit(self, Y: np.ndarray, costs: Sequence[float]) -> np.ndarray:
        weights = np.zeros((len(costs), 1 + self.X.shape[1], Y.shape[1]))
        if Y.shape[1] > 1:
            for position, cost in enumerate(costs):
                solve = self._by_lbfgs if self.design is None else self._by_newton
                weights[position] = solve(Y, cost)
        return weights

    def _by_newton(self, Y: np.ndarray, cost: float) -> np.ndarray:
        # Two classes have one weight vector, the difference, whose square is twice their sum's.
        weights = _newton(self.design, Y.T.copy(), (2 if Y.shape[1] == 2 else 1) / cost).T
        slopes = weights[1:] if self.basis is None else self.basis @ weights[1:]
        return np.vstack([weights[0] - self.mean @ slopes, slopes])

    def _by_lbfgs(self, Y: np.ndarray, cost: float) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(alpha=1 / cost, solver="lbfgs", tol=1e-6, max_iter=10_000)
        model.fit(self.X, Y.argmax(axis=1))
        weights = np.vstack([model.intercept_, model.coef_.T])
        return weights * [-0.5, 0.5] if Y.shape[1] == 2 else weights


def _newton(design: np.ndarray, truth: np.ndarray, penalty: float) -> np.ndarray:
    """Minimise log loss + ``penalty`` / 2 * |slopes|². Both arrays have a column for each case.

    The classes' weights sum to zero at the optimum, so the unknowns are their contrasts.
    """
    contrasts = helmert(len(truth))
    penalties = np.full((len(contrasts), len(design)), penalty)
    penalties[:, 0] = 0

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = contrasts.T @ (weights @ design)
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        loss = np.log(totals).sum() - np.vdot(truth, logits)
        return loss + np.vdot(penalties * weights, weights) / 2, odds / totals

    weights = np.zeros_like(penalties)
    weights[:, 0] = contrasts @ np.log(truth.sum(axis=1))
    objective, probabilities = evaluate(weights)
    decrement, settled = np.inf, False
    for _ in range(_MOST_STEPS):
        gradient = contrasts @ (probabilities - truth) @ design.T + penalties * weights
        if not settled:
            hessian = _hessian(design, contrasts, probabilities)
            hessian.flat[:: len(hessian) + 1] = hessian.diagonal() * (1 + 1e-12) + penalties.ravel()
            factor, failed = dpotrf(hessian.T, overwrite_a=True)
            if failed:  # Every probability is 0 or 1 to the last digit.
                break
        step = dpotrs(factor, gradient.ravel())[0].reshape(weights.shape)
        before, decrement = decrement, np.vdot(step, gradient)
        if decrement <= 1e-13 * objective:
            weights -= step
            break
        # Near the optimum the Hessian hardly changes. It is kept while the steps shrink fast.
        settled = decrement < min(1e-3 * objective, 1e-2 * before)
        while (trial := evaluate(weights - step))[0] > objective:
            step /= 2
        weights -= step
        objective, probabilities = trial
    return contrasts.T @ weights


def _hessian(design: np.ndarray, contrasts: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The lower blocks of the log loss's Hessian: covariances of the contrasts, case by case."""
    n_contrasts, size = len(contrasts), len(design)
    deviations = contrasts[:, :, None] - (contrasts @ probabilities)[:, None]
    hessian = np.zeros((n_contrasts, size, n_contrasts, size))
    for row in range(n_contrasts):
        weighted = deviations[row] * probabilities
        for column in range(row + 1):
            covariance = (weighted * deviations[column]).sum(axis=0)
            hessian[row, :, column] = (design * covariance) @ design.T
    return hessian.reshape(n_contrasts * size, -1)
