"""ML-PRDF (Gong, Jiang, Chen and Qi 2023): PCC-MLRF, then a multi-label deep forest."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from foldcube.methods.forest.estimator import check_count
from foldcube.methods.matrices import range_gain, thriftiest_form
from foldcube.methods.multilabel.deep_forest import MultiLabelDeepForest
from foldcube.methods.multilabel.layer import Training
from foldcube.methods.multilabel.logistic import LabelRegressions, sigmoid
from foldcube.methods.multilabel.measures import MEASURES
from foldcube.methods.selection.relief import PCCMLRF

_SHARES = np.arange(1, 11) / 10


class MLPRDF(MultiLabelDeepForest):
    """A deep forest on the features that PCC-MLRF ranks best. Weigh terms by TF-IDF beforehand.

    Parameters
    ----------
    n_features : int, float, "tuned" or None
        A count, or a share of the features that vary in training. "tuned" chooses among 10%, 20%,
        ... 100% by the out-of-fold ``measure`` of a logistic regression. None means "tuned", or a
        half under ``preset="paper"``.
    n_neighbors, mode : as for `PCCMLRF`

    The others are those of `MultiLabelDeepForest`.

    Attributes
    ----------
    feature_weights_ : ndarray of shape (n_features_in_,)
    kept_ : int ndarray
        The columns that the cascade reads, in their original order.
    """

    def __init__(
        self,
        n_features: float | str | None = None,
        n_neighbors: int = 10,
        mode: str = "label",
        measure: str = "average_precision",
        preset: str = "default",
        learners: Sequence[str] | None = None,
        n_estimators: int | str | None = None,
        depth_per_layer: int | None = None,
        blend: str | None = None,
        patience: int | None = None,
        estimator: Any = None,
        max_layers: int = 20,
        folds: int = 5,
        feature_reuse: bool = True,
        threshold: float | str = 0.5,
        at_least_one: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            measure, preset, learners, n_estimators, depth_per_layer, blend, patience, estimator,
            max_layers, folds, feature_reuse, threshold, at_least_one, random_state,
        )  # fmt: skip
        self.n_features = n_features
        self.n_neighbors = n_neighbors
        self.mode = mode

    def _select(self, X: Any, training: Training) -> Any:
        wanted: Any = self.n_features
        if wanted is None:
            wanted = 0.5 if self.preset == "paper" else "tuned"
        if wanted == "tuned":
            wanted = self._best_share(X, training)
        if isinstance(wanted, Integral):
            count = check_count(wanted, "n_features")
        elif isinstance(wanted, Real) and 0 < float(wanted) <= 1:
            count = _share_of(float(wanted), _n_varying(X))
        else:
            raise ValueError(
                f"n_features must be a count, a share in (0, 1], 'tuned' or None, not {wanted!r}."
            )
        ranking = self._rank(X, training.Y)
        self.feature_weights_, self.kept_ = ranking.weights_, np.sort(ranking.order_[:count])
        return X[:, self.kept_]

    def _rank(self, X: Any, Y: np.ndarray) -> PCCMLRF:
        y = Y if Y.shape[1] > 1 else Y.ravel()
        return PCCMLRF(X.shape[1], self.n_neighbors, self.mode).fit(X, y)

    def _best_share(self, X: Any, training: Training) -> float:
        """The smallest share with the best out-of-fold measure. Each fold ranks for itself."""
        Y, _, fold = training
        scaled = thriftiest_form(X * range_gain(X))
        C = LabelRegressions(scaled, Y).cross_validate(fold)[0]
        scores = np.empty((len(_SHARES), *Y.shape))
        for rows in (fold == f for f in range(fold.max() + 1)):
            order, n_varying = self._rank(X[~rows], Y[~rows]).order_, _n_varying(X[~rows])
            train, test = scaled[~rows], scaled[rows]
            for share, out_of_fold in zip(_SHARES, scores, strict=True):
                kept = order[: _share_of(share, n_varying)]
                model = LabelRegressions(train[:, kept], Y[~rows]).fit(C, roughly=True)
                out_of_fold[rows] = sigmoid(model.logits(test[:, kept]))
        merits = MEASURES[self.measure].merit(Y, scores)
        return 1.0 if np.isnan(merits).any() else float(_SHARES[merits.round(10).argmax()])

    def _scores(self, X: Any) -> np.ndarray:
        return super()._scores(X[:, self.kept_])

    def describe(self) -> dict[str, Any]:
        """The cascade, with every feature's weight and the columns that were kept."""
        return {**super().describe(), "feature_weights": self.feature_weights_, "kept": self.kept_}


def _n_varying(X: Any) -> int:
    return int(np.count_nonzero(range_gain(X)))


def _share_of(share: float, n_features: int) -> int:
    return max(1, int(round(share * n_features, 9)))
