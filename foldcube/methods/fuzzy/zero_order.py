"""ZERO-TSK-FS: constant consequents by ridge regression."""

from functools import partial
from typing import Any

import numpy as np

from foldcube.methods.baselines.parameters import Settings
from foldcube.methods.fuzzy.tsk import TSKClassifier


class ZeroTSK(TSKClassifier):
    """A zero-order TSK classifier: each rule gives every class a constant score.

    The scores are the ridge regression, without intercept, of the one-hot classes on the
    normalised firing strengths. Scale the features to a common range first.

    Parameters
    ----------
    n_rules : int, default=10
        The number of fuzzy c-means clusters; fewer if there are fewer distinct cases.
    alpha : float, default=0.01
        The ridge penalty, λ.
    m : float or "auto", default="auto"
        The fuzzifier. "auto" is at most 1.3, because at 2 the centres merge on many features.
    h : float, default=1.0
        Multiplies the rules' variances.
    random_state : int, RandomState or None, default=None
        Seeds the clustering.

    Examples
    --------
    >>> model = ZeroTSK(n_rules=2, random_state=0).fit([[0], [0.1], [0.9], [1]], list("aabb"))
    >>> model.predict([[0.8]]).tolist()
    ['b']
    """

    def __init__(
        self,
        n_rules: int = 10,
        alpha: float = 0.01,
        m: float | str = "auto",
        h: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_rules = n_rules
        self.alpha = alpha
        self.m = m
        self.h = h
        self.random_state = random_state

    def _consequent_solver(self, X: np.ndarray, Y: np.ndarray) -> Any:
        return partial(_ridge, Y)


def _ridge(Y: np.ndarray, strengths: np.ndarray, settings: Settings) -> np.ndarray:
    """One eigendecomposition serves every penalty."""
    values, vectors = np.linalg.eigh(strengths.T @ strengths)
    alphas = np.array([setting["alpha"] for setting in settings])
    shrinkage = 1 / (np.maximum(values, 0) + alphas[:, None])
    return vectors @ (shrinkage[:, :, None] * (vectors.T @ (strengths.T @ Y)))
