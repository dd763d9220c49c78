"""BP-MLL: a neural network trained to rank each case's labels above its other ones."""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from foldcube.methods.forest.estimator import check_count
from foldcube.methods.matrices import range_gain
from foldcube.methods.multilabel.base import MultiLabelClassifier
from foldcube.methods.multilabel.bpmll_training import LOW, Network, descend
from foldcube.methods.multilabel.logistic import sigmoid

_FIRST_WEIGHTS = 0.05
_END_MARGIN = 0.1
_PUBLISHED_RATE = 0.05
_LARGEST_STEP = 5
_MOST_WEIGHTS = 100_000_000


class BPMLL(MultiLabelClassifier):
    """One tanh hidden layer, a pairwise exponential loss, and a learned threshold for each case.

    A label's score is the logistic function of its output less the case's threshold. It passes a
    half when the label is predicted, but it is not calibrated.

    Parameters
    ----------
    n_hidden : int or None
        None means a fifth of the features, rounded up.
    learning_rate : float or None
        None means the published 0.05, or less for wide data: at most 5 over the mean square length
        of the scaled inputs. A step moves a hidden unit in proportion to that length, and larger
        steps only throw the units from one extreme to the other.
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
        learning_rate: float | None = None,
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
        d, q = X.shape[1], Y.shape[1]
        width = check_count(
            math.ceil(d / 5) if self.n_hidden is None else self.n_hidden, "n_hidden"
        )
        if d * width > _MOST_WEIGHTS:
            raise ValueError(
                f"{d:,} features and {width:,} hidden units are more than the limit of "
                f"{_MOST_WEIGHTS:,} weights. Select fewer features, or lower n_hidden."
            )
        rng = np.random.default_rng(seed)
        shapes = (d, width), (width,), (q, width), (q,)
        network = Network(*(rng.uniform(-_FIRST_WEIGHTS, _FIRST_WEIGHTS, s) for s in shapes))
        least = X.min(axis=0).toarray().ravel() if sparse.issparse(X) else X.min(axis=0)
        gain = -2 * LOW * range_gain(X)
        lift, Y = sparse.csr_array((X - least if least.any() else X) * gain), np.array(Y, order="C")
        rate, decay = self._rate_and_decay(lift)
        cases = np.flatnonzero(Y.any(axis=1) & ~Y.all(axis=1))
        losses = [
            descend(network, lift, Y, rng.permutation(cases), rate, decay)
            for _ in range(check_count(self.n_epochs, "n_epochs"))
        ]
        self.loss_curve_ = np.array(losses) / max(len(cases), 1)
        self.network_ = network.on_features(least, gain)
        outputs = self.network_.outputs(X)
        design = np.column_stack([outputs, np.ones(len(Y))])
        # Saturated outputs are all but constant, and must not get huge weights.
        self.threshold_weights_ = np.linalg.lstsq(design, best_thresholds(outputs, Y), 1e-6)[0]

    def _rate_and_decay(self, lift: sparse.csr_array) -> tuple[float, float]:
        given = self.learning_rate
        if given is None:
            n, d = lift.shape
            square_length = d * LOW**2 + lift.data @ (lift.data + 2 * LOW) / n
            given = min(_PUBLISHED_RATE, _LARGEST_STEP / square_length)
        rate, decay = (float(v) if isinstance(v, Real) else math.nan for v in (given, self.alpha))
        if not (rate > 0 and 0 <= rate * decay < 1):
            raise ValueError(
                "learning_rate must be above 0, and alpha from 0 to below 1 / learning_rate, "
                f"not {given!r} and {self.alpha!r}."
            )
        return rate, decay

    def _margins(self, X: Any) -> np.ndarray:
        outputs = self.network_.outputs(X)
        outputs -= (outputs @ self.threshold_weights_[:-1] + self.threshold_weights_[-1])[:, None]
        return outputs

    def _scores(self, X: Any) -> np.ndarray:
        return sigmoid(self._margins(X))

    def _label_sets(self, X: Any) -> np.ndarray:
        return self._margins(X) > 0


def best_thresholds(outputs: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """For each case, the middle of the widest gap in its outputs that misplaces fewest labels."""
    order = outputs.argsort(axis=1)
    ranked, has = (np.take_along_axis(a, order, axis=1) for a in (outputs, Y))
    edges = np.hstack([ranked[:, :1] - 2 * _END_MARGIN, ranked, ranked[:, -1:] + 2 * _END_MARGIN])
    gap = np.diff(edges, axis=1).round(10)  # So that noise breaks no tie between the two ends.
    # Raising the threshold past a true label adds an error; past a false one, removes one.
    errors = np.pad(np.cumsum(2 * has - 1, axis=1), [(0, 0), (1, 0)])
    errors = np.where(gap > 0, errors, np.inf)
    best = np.where(errors == errors.min(axis=1, keepdims=True), gap, -1).argmax(axis=1)
    return (edges[:, :-1] + gap / 2)[np.arange(len(Y)), best]
