"""BP-MLL: a neural network trained to rank each case's labels above its other ones."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from foldcube.methods.forest.estimator import check_count
from foldcube.methods.multilabel.base import MultiLabelClassifier, range_gain
from foldcube.methods.multilabel.bpmll_training import LOW, Network, descend
from foldcube.methods.multilabel.logistic import sigmoid

_FIRST_WEIGHTS = 0.05
_END_MARGIN = 0.1


class BPMLL(MultiLabelClassifier):
    """One tanh hidden layer, a pairwise exponential loss, and a learned threshold for each case.

    A label's score is the logistic function of its output less the case's threshold. It passes a
    half when the label is predicted, but it is not calibrated.

    Parameters
    ----------
    n_hidden : int or None
        None means a fifth of the features, rounded up.
    learning_rate : float
    alpha : float
        Weight decay.
    n_epochs : int
    random_state : int, RandomState or None

    Attributes
    ----------
    loss_curve_ : ndarray of shape (n_epochs,)
        The mean loss in each epoch. Equal outputs give 1.
    """

    def __init__(
        self,
        n_hidden: int | None = None,
        learning_rate: float = 0.05,
        alpha: float = 1e-5,
        n_epochs: int = 100,
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.learning_rate = learning_rate
        self.alpha = alpha
        self.n_epochs = n_epochs
        self.random_state = random_state

    def _fit(self, X: Any, Y: np.ndarray, groups: np.ndarray, seed: int) -> None:
        rate, decay = float(self.learning_rate), float(self.alpha)
        if not (rate > 0 and 0 <= rate * decay < 1):
            raise ValueError(
                "learning_rate must be above 0, and alpha from 0 to below 1 / learning_rate, "
                f"not {rate} and {decay}."
            )
        d, q = X.shape[1], Y.shape[1]
        width = check_count(
            math.ceil(d / 5) if self.n_hidden is None else self.n_hidden, "n_hidden"
        )
        rng = np.random.default_rng(seed)
        shapes = (d, width), (width,), (q, width), (q,)
        self.network_ = Network(*(rng.uniform(-_FIRST_WEIGHTS, _FIRST_WEIGHTS, s) for s in shapes))
        self.least_ = X.min(axis=0).toarray().ravel() if sparse.issparse(X) else X.min(axis=0)
        self.gain_ = -2 * LOW * range_gain(X)
        lift, Y = sparse.csr_array(self._lift(X)), np.array(Y, order="C")
        cases = np.flatnonzero(Y.any(axis=1) & ~Y.all(axis=1))
        losses = [
            descend(self.network_, lift, Y, rng.permutation(cases), rate, decay)
            for _ in range(check_count(self.n_epochs, "n_epochs"))
        ]
        self.loss_curve_ = np.array(losses) / max(len(cases), 1)
        outputs = self.network_.outputs(lift)
        design = np.column_stack([outputs, np.ones(len(Y))])
        self.threshold_weights_ = np.linalg.lstsq(design, best_thresholds(outputs, Y))[0]

    def _lift(self, X: Any) -> Any:
        """The inputs, scaled to [-0.8, 0.8] on the training cases, plus 0.8."""
        if sparse.issparse(X) and not self.least_.any():
            return X * self.gain_
        return ((X.toarray() if sparse.issparse(X) else X) - self.least_) * self.gain_

    def _scores(self, X: Any) -> np.ndarray:
        outputs = self.network_.outputs(self._lift(X))
        threshold = outputs @ self.threshold_weights_[:-1] + self.threshold_weights_[-1]
        return sigmoid(outputs - threshold[:, None])


def best_thresholds(outputs: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """For each case, the middle of the widest gap in its outputs that misplaces fewest labels."""
    order = outputs.argsort(axis=1)
    ranked, has = (np.take_along_axis(a, order, axis=1) for a in (outputs, Y))
    edges = np.hstack([ranked[:, :1] - 2 * _END_MARGIN, ranked, ranked[:, -1:] + 2 * _END_MARGIN])
    gap = np.diff(edges, axis=1)
    # Raising the threshold past a true label adds an error; past a false one, removes one.
    errors = np.pad(np.cumsum(2 * has - 1, axis=1), [(0, 0), (1, 0)])
    errors = np.where(gap > 0, errors, np.inf)
    best = np.where(errors == errors.min(axis=1, keepdims=True), gap, -1).argmax(axis=1)
    return (edges[:, :-1] + gap / 2)[np.arange(len(Y)), best]
