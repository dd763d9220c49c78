"""One logistic regression a label, all solved together by truncated Newton steps.

Each minimises ``C × (sum of log losses) + |w|² / 2`` with a free intercept, as scikit-learn's
does. Solving them together turns every step into two matrix products.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from foldcube.methods.matrices import column_ranges, thriftiest_form, with_columns

_MOST_STEPS = 200
_MOST_INNER_STEPS = 200
_MOST_ROTATED = 1500  # Beyond this rank, rotating costs more than it saves.
_TIGHT, _LOOSE = 1e-7, 1e-3
_RUNGS, _MOST_EXTRA_RUNGS = 13, 50


class LinearModel(NamedTuple):
    """A constant label has an infinite intercept."""

    coef: np.ndarray  # (n_features, n_labels)
    intercept: np.ndarray

    def logits(self, X: Any) -> np.ndarray:
        return X @ self.coef + self.intercept


def sigmoid(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


class LabelRegressions:
    """The regressions of ``Y`` on ``X``, for any C.

    With ``chained``, label l also reads labels 0 to l - 1, whose coefficients follow those of X.
    """

    def __init__(self, X: Any, Y: np.ndarray, chained: bool = False) -> None:
        n, d = X.shape
        self.Y = Y.astype(np.float64)
        X, read = thriftiest_form(X), self.Y[:, : Y.shape[1] * chained]
        self.X = X
        self.centre, self.basis = np.zeros(d + read.shape[1]), None
        if sparse.issparse(X):
            self.spread = X.multiply(X).sum() / n
        else:
            self.centre = np.concatenate([X.mean(axis=0), read.mean(axis=0)])
            X, read = X - self.centre[:d], read - self.centre[d:]
            self.spread = np.vdot(X, X) / n
            if min(n, d) <= _MOST_ROTATED:
                # The penalty is blind to rotation, and uncorrelated columns converge in few steps.
                self.basis = linalg.eigh(X.T @ X)[1] if d <= n else linalg.svd(X, False)[2].T
                X = X @ self.basis
        self.width = X.shape[1]
        self.design = with_columns(X, np.column_stack([read, np.ones(n)]))
        self.usable = np.ones((self.design.shape[1], Y.shape[1]))
        self.usable[self.width : -1] = np.triu(self.usable[self.width : -1], 1)

    def fit(self, C: float, roughly: bool = False) -> LinearModel:
        """The model of all rows. A rough one is good enough to compare with others."""
        fit = _Fold(self.design, self.Y, self.usable)
        return self._model(fit.solve(C, _LOOSE if roughly else _TIGHT))

    def cross_validate(self, fold: np.ndarray) -> tuple[float, np.ndarray]:
        """The C of least out-of-fold log loss, and its out-of-fold probabilities.

        C rises in steps of 3 from a tenth of 1 / (the rows' mean square length), until the loss
        stops falling. One C serves all labels: a rare one has too few cases to choose its own.
        Columns in small units are learned only at a larger C, so the search goes on to theirs.
        """
        held_out = [fold == f for f in range(fold.max() + 1)]
        fits = [_Fold(self.design[~rows], self.Y[~rows], self.usable) for rows in held_out]
        tests = [self.design[rows][:, :-1] for rows in held_out]
        least, extra = np.inf, self._extra_rungs()
        for rung, C in enumerate(0.1 * 3.0 ** np.arange(_RUNGS + extra) / (self.spread or 1)):
            logits = np.empty_like(self.Y)
            for fit, rows, test in zip(fits, held_out, tests, strict=True):
                weights = fit.solve(C, _LOOSE)
                logits[rows] = test @ weights[:-1] + weights[-1]
            learned = np.isfinite(logits)  # A label that is constant in a fold says nothing of C.
            loss = _log_loss(logits[learned], self.Y[learned]).sum()
            if loss < least * (1 - _LOOSE):
                least, best = loss, (float(C), sigmoid(logits))
            elif rung > extra:
                break
        return best

    def _extra_rungs(self) -> int:
        """How many steps later C would start if every column had the narrowest one's range."""
        X, ranges = self.X, column_ranges(self.X)
        variance = (X**2).mean(axis=0) - X.mean(axis=0) ** 2 if sparse.issparse(X) else X.var(0)
        variance, ranges = variance[ranges > 0], ranges[ranges > 0]
        narrow = np.maximum(variance, 0) @ (ranges.min(initial=np.inf) / ranges) ** 2
        if not 0 < narrow < self.spread:
            return 0
        return int(min(np.log(self.spread / narrow) / np.log(3), _MOST_EXTRA_RUNGS))

    def _model(self, weights: np.ndarray) -> LinearModel:
        coef = weights[: self.width] if self.basis is None else self.basis @ weights[: self.width]
        coef = np.vstack([coef, weights[self.width : -1]])
        return LinearModel(coef, weights[-1] - self.centre @ coef)


def _log_loss(logits: np.ndarray, Y: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - Y * logits


def _column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)


class _Fold:
    """The regressions on one set of rows. Each solution starts from the last."""

    def __init__(self, design: Any, Y: np.ndarray, usable: np.ndarray) -> None:
        self.design, self.Y, self.usable = design, Y, usable
        self.transposed = design.T.tocsr() if sparse.issparse(design) else design.T
        self.squared = self.transposed**2
        self.weights = np.zeros(usable.shape)
        with np.errstate(divide="ignore"):
            self.weights[-1] = np.log(Y.sum(axis=0)) - np.log((1 - Y).sum(axis=0))

    def solve(self, C: float, tolerance: float) -> np.ndarray:
        """Step until a label's objective is expected to fall by less than ``tolerance`` of it."""
        penalty = np.full((len(self.weights), 1), 1 / C)
        penalty[-1] = 0
        labels = np.flatnonzero(np.isfinite(self.weights[-1]))
        for _ in range(_MOST_STEPS):
            if not len(labels):
                break
            labels = labels[self._newton_step(labels, penalty) > tolerance]
        return self.weights

    def _newton_step(self, labels: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        """Improve some labels' weights, and return the share of each objective that was saved."""
        weights, Y, usable = (a.take(labels, axis=1) for a in (self.weights, self.Y, self.usable))

        def objective(weights: np.ndarray, logits: np.ndarray) -> np.ndarray:
            return _log_loss(logits, Y).sum(axis=0) + _column_dots(weights, penalty * weights) / 2

        logits = self.design @ weights
        probability = sigmoid(logits)
        descent = self.transposed @ (Y - probability) - penalty * weights
        curvature = probability * (1 - probability) + 1e-16
        step = self._conjugate_gradients(descent, curvature, penalty, usable)
        logit_step, slope = self.design @ step, _column_dots(descent, step)
        before, length = objective(weights, logits), np.ones(len(labels))
        for _ in range(40):
            after = objective(weights + length * step, logits + length * logit_step)
            too_far = after > before - 1e-4 * length * slope + 1e-13 * before
            if not too_far.any():
                break
            length[too_far] /= 2
        self.weights[:, labels] = weights + length * step
        return slope / 2 / before

    def _conjugate_gradients(
        self, residual: np.ndarray, curvature: np.ndarray, penalty: np.ndarray, usable: np.ndarray
    ) -> np.ndarray:
        """Solve Hessian × step = residual to a tenth, for the usable weights of each label."""
        inverse_diagonal = usable / (self.squared @ curvature + penalty)
        step, residual = np.zeros_like(residual), residual.copy()
        direction = inverse_diagonal * residual
        size = _column_dots(residual, direction)
        enough = 0.01 * size
        for _ in range(_MOST_INNER_STEPS):
            if (size <= enough).all():
                break
            image = self.transposed @ (curvature * (self.design @ direction))
            image += penalty * direction
            length = size / np.maximum(_column_dots(direction, image), 1e-300)
            step += length * direction
            residual -= length * image
            scaled = inverse_diagonal * residual
            size, last_size = _column_dots(residual, scaled), size
            direction *= size / np.maximum(last_size, 1e-300)
            direction += scaled
        return step
