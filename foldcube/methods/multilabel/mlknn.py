"""ML-KNN, with its paths over K and over left-out patients."""

from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from foldcube.methods.forest.estimator import check_count, encode_target, patient_of
from foldcube.methods.neighbours import EuclideanSpace, Pools
from foldcube.methods.protocols import Candidates, Predictions

DEFAULT_K = 10


class Settings(NamedTuple):
    """One entry for each candidate."""

    k: np.ndarray
    smoothing: np.ndarray
    threshold: np.ndarray
    multilabel: bool

    def predictions(self, alike: np.ndarray, sizes: np.ndarray) -> Predictions:
        """Bayes' rule. Both arguments end in an axis of (without the label, with it).

        ``sizes`` counts the training cases, and ``alike`` (n_candidates, n_cases, n_labels, 2)
        those with as many positive neighbours as the new case.
        """
        k, s = self.k[:, None, None, None], self.smoothing[:, None, None, None]
        joint = (s + sizes) * (s + alike) / (s * (k + 1) + sizes)
        score = joint[..., 1] / (joint[..., 0] + joint[..., 1])
        if self.multilabel:
            return Predictions(score, score > self.threshold[:, None, None])
        return Predictions.from_top_score(score / score.sum(axis=2, keepdims=True))


class Votes(NamedTuple):
    """The training cases' neighbours, and how many of them have each label."""

    Y: np.ndarray
    patient: np.ndarray
    neighbours: np.ndarray
    histogram: np.ndarray  # (n_candidates, n_labels, largest K + 1, 2)
    settings: Settings

    @classmethod
    def of(
        cls, Y: np.ndarray, patient: np.ndarray, neighbours: np.ndarray, settings: Settings
    ) -> Votes:
        shape = (len(settings.k), Y.shape[1], settings.k.max() + 1, 2)
        votes = cls(Y, patient, neighbours, np.zeros(shape, np.int64), settings)
        cells = np.ravel_multi_index((*votes._cell(votes.positives(neighbours)), Y), shape)
        return votes._replace(
            histogram=np.bincount(cells.ravel(), None, np.prod(shape)).reshape(shape)
        )

    def positives(self, neighbours: np.ndarray) -> np.ndarray:
        """Positive neighbours, of shape (n_candidates, n_cases, n_labels)."""
        labels = self.Y[neighbours.T[: self.settings.k.max()]]
        return labels.cumsum(axis=0, dtype=np.int32)[self.settings.k - 1]

    def predict(self, neighbours: np.ndarray) -> Predictions:
        alike = self.histogram[self._cell(self.positives(neighbours))]
        return self.settings.predictions(alike, self.histogram[0].sum(axis=1))

    def predict_left_out(self, rows: np.ndarray) -> Predictions:
        """Take each patient out of the histograms, and move the cases whose neighbour they were."""
        counts = self.positives(self.neighbours[rows])
        alike, sizes = self.histogram[self._cell(counts)], self.histogram[0].sum(axis=1)
        sizes = np.tile(sizes, (len(rows), 1, 1))
        # A row's first entry is itself, so each patient's column lists their rows and then these.
        listed = np.column_stack([self.patient, self.patient[self.neighbours]])
        listing = np.repeat(np.arange(len(listed)), listed.shape[1])
        touched_by = sparse.csr_array((np.ones(listed.size), (listed.ravel(), listing)))
        for i, patient in enumerate(self.patient[rows]):
            touched = touched_by.indices[slice(*touched_by.indptr[patient : patient + 2])]
            own = self.patient[touched] == patient
            before, others = self.neighbours[touched], touched[~own]
            last = np.argsort(self.patient[before[~own]] == patient, axis=1, kind="stable")
            after = np.take_along_axis(before[~own], last, axis=1)
            alike[:, i] += self._alike(others, after, counts[:, [i]])
            alike[:, i] -= self._alike(touched, before, counts[:, [i]])
            sizes[i] -= self._sides(touched[own]).sum(axis=0)
        return self.settings.predictions(alike, sizes)

    def _alike(self, rows: np.ndarray, neighbours: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return ((self.positives(neighbours) == counts)[..., None] & self._sides(rows)).sum(axis=1)

    def _sides(self, rows: np.ndarray) -> np.ndarray:
        return self.Y[rows, :, None] == [False, True]

    def _cell(self, counts: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.arange(len(counts))[:, None, None], np.arange(self.Y.shape[1]), counts


class MLKNN(ClassifierMixin, BaseEstimator):
    """ML-KNN: the chance of a label, given how many of the K nearest cases have it.

    Parameters
    ----------
    n_neighbors : int or None
        K. None means 10, or in a smaller cohort all the other patients' rows.
    smoothing : float
        Added to every count.
    threshold : float
        A label is predicted when its score is above this.

    Examples
    --------
    >>> X, Y = [[0], [1], [2], [7], [8], [9]], [[1, 0]] * 3 + [[0, 1]] * 3
    >>> MLKNN(n_neighbors=2).fit(X, Y).predict_proba([[1.5]])
    array([[0.8, 0.2]])
    """

    blind_to_scaling = False

    def __init__(
        self, n_neighbors: int | None = None, smoothing: float = 1.0, threshold: float = 0.5
    ) -> None:
        self.n_neighbors = n_neighbors
        self.smoothing = smoothing
        self.threshold = threshold

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from classes or a 0/1 matrix. A case's own patient is never its neighbour."""
        self._learn(X, y, groups, [{}])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each label's posterior, of shape (n_cases, n_labels). For classes they sum to 1."""
        return self._predict(X).score[0]

    def predict(self, X: Any) -> np.ndarray:
        """An (n_cases, n_labels) matrix of 0 and 1, or each case's class."""
        predicted = self._predict(X).predicted[0]
        return predicted.astype(int) if self.multilabel_ else self.classes_[predicted.argmax(1)]

    def grid_path(
        self, X: Any, y: Any, X_new: Any, candidates: Candidates, groups: Any = None
    ) -> Predictions:
        """What each candidate would predict, from one search."""
        scratch = clone(self)
        scratch._learn(X, y, groups, candidates)
        return scratch._predict(X_new)

    def leave_one_out_path(
        self, X: Any, y: Any, groups: Any, candidates: Candidates
    ) -> Votes | None:
        """Exact leave-one-out, or None if some fold would have fewer than K neighbours."""
        rows_each = np.sort(np.bincount(patient_of(y, groups)))
        largest = max(c.get("n_neighbors", self.n_neighbors) or DEFAULT_K for c in candidates)
        if not isinstance(largest, Real) or rows_each[:-2].sum() < float(largest):
            return None
        scratch = clone(self)
        scratch._learn(X, y, groups, candidates, spare=int(rows_each[-1]))
        return scratch.votes_

    def _learn(self, X: Any, y: Any, groups: Any, candidates: Candidates, spare: int = 0) -> None:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, multi_output=True)
        self.classes_, y = encode_target(y)
        self.multilabel_, patient = y.ndim == 2, patient_of(y, groups)
        Y = y if self.multilabel_ else y[:, None] == np.arange(len(self.classes_))
        others = len(Y) - int(np.bincount(patient).max())
        values = [clone(self).set_params(**one)._checked(others) for one in candidates]
        k, smoothing, threshold = map(np.array, zip(*values, strict=True))
        self.space_ = EuclideanSpace(X)
        near = self.space_.nearest(X, Pools.of_all(patient), int(k.max()) + spare, patient)
        settings = Settings(k, smoothing, threshold, self.multilabel_)
        self.votes_ = Votes.of(Y, patient, near.row[:, 0], settings)

    def _checked(self, n_others: int) -> tuple[int, float, float]:
        default = max(min(DEFAULT_K, n_others), 1)
        k = check_count(default if self.n_neighbors is None else self.n_neighbors, "n_neighbors")
        if k > n_others:
            raise ValueError(
                f"n_neighbors is {k}, but 1 sample has only {n_others} rows of other patients "
                "to choose from. Use fewer neighbours."
            )
        if not (isinstance(self.smoothing, Real) and 0 < self.smoothing < np.inf):
            raise ValueError(f"smoothing must be a number above 0, not {self.smoothing!r}.")
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise ValueError(f"threshold must be a number from 0 to 1, not {self.threshold!r}.")
        return k, self.smoothing, self.threshold

    def _predict(self, X: Any) -> Predictions:
        check_is_fitted(self, "votes_")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        votes = self.votes_
        near = self.space_.nearest(X, Pools.of_all(votes.patient), int(votes.settings.k.max()))
        return votes.predict(near.row[:, 0])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags
