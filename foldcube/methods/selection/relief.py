"""Relief for label sets: PCC-MLRF (Gong et al. 2023) and ML-ReliefF (Cai et al. 2015)."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from foldcube.methods.forest.estimator import check_count, encode_target
from foldcube.methods.matrices import range_gain
from foldcube.methods.selection.relief_weights import relief_weights
from foldcube.methods.selection.weighing import WeighingSelector


class _Relief(WeighingSelector):
    n_neighbors: int
    mode: str

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the features, given a class vector or an (n_cases, n_labels) matrix of 0 and 1."""
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=True)
        n_neighbors = check_count(self.n_neighbors, "n_neighbors")
        gain = range_gain(X)
        self.weights_ = gain * self._weigh(X, self._membership(y), n_neighbors)
        # A constant feature weighs 0, but it is of less use than any that weighs less.
        varies = gain > 0
        count = max(1, int(varies.sum()) // 2) if self.n_features is None else self.n_features
        order = np.lexsort((-self.weights_.round(10), ~varies))
        self.order_ = order[: check_count(count, "n_features")]
        return self

    def _weigh(self, X: Any, membership: sparse.csr_array, n_neighbors: int) -> np.ndarray:
        raise NotImplementedError

    def _membership(self, y: Any) -> sparse.csr_array:
        """Which of Relief's classes each case belongs to."""
        if self.mode not in ("label", "labelset"):
            raise ValueError(f"mode must be 'label' or 'labelset', not {self.mode!r}.")
        _, y = encode_target(y)
        if y.ndim == 2:
            if self.mode == "label":
                return sparse.csr_array(y)
            y = np.unique(y, axis=0, return_inverse=True)[1].ravel()
        return sparse.csr_array((np.ones(len(y), dtype=bool), (np.arange(len(y)), y)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class PCCMLRF(_Relief):
    """Relief that visits every case and weighs a neighbour by 1 / (1 - Pearson correlation).

    Parameters
    ----------
    n_features : int or None
        How many to keep. None means half of those that vary.
    n_neighbors : int
        The neighbours taken from each class.
    mode : {"label", "labelset"}
        Whether a class is the cases that carry one label, or those with one whole label set.

    Examples
    --------
    >>> X = [[1, 1, 0, 0], [1, 0, 0, 0], [1, 0.5, 0, 1], [0, 1, 1, 0], [0, 0, 1, 1]]
    >>> Y = [[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]]
    >>> PCCMLRF(n_features=2, n_neighbors=2).fit(X, Y).order_
    array([0, 2])
    """

    def __init__(
        self, n_features: int | None = None, n_neighbors: int = 10, mode: str = "label"
    ) -> None:
        self.n_features = n_features
        self.n_neighbors = n_neighbors
        self.mode = mode

    def _weigh(self, X: Any, membership: sparse.csr_array, n_neighbors: int) -> np.ndarray:
        return relief_weights(X, membership, np.ones(X.shape[0]), n_neighbors, pearson=True)


class MLReliefF(_Relief):
    """Relief that visits cases drawn at random and weighs a neighbour by its cosine.

    Parameters
    ----------
    n_features, n_neighbors, mode : as for `PCCMLRF`
    n_draws : int or None
        How many cases are drawn, with replacement. None means as many as there are.
    random_state : int, RandomState or None
    """

    def __init__(
        self,
        n_features: int | None = None,
        n_neighbors: int = 10,
        mode: str = "label",
        n_draws: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_features = n_features
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.n_draws = n_draws
        self.random_state = random_state

    def _weigh(self, X: Any, membership: sparse.csr_array, n_neighbors: int) -> np.ndarray:
        n = X.shape[0]
        n_draws = n if self.n_draws is None else check_count(self.n_draws, "n_draws")
        visits = check_random_state(self.random_state).multinomial(n_draws, np.full(n, 1 / n))
        return relief_weights(X, membership, visits, n_neighbors, pearson=False)
