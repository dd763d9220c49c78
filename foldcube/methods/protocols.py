"""What an estimator may offer the engine beyond ``fit`` and ``predict``.

Throughout, ``y`` is a vector of classes or an (n_cases, n_labels) matrix of 0 and 1, and rows
with one value in ``groups`` belong to one patient. Output columns follow ``np.unique(y)`` for a
vector, and the columns of ``y`` for a matrix.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

ScoreKind = Literal["probability", "decision", "p_value"]
Candidates = Sequence[Mapping[str, Any]]
SCORE_METHODS = ("p_values", "predict_proba", "decision_function")


class Predictions(NamedTuple):
    """Scores and predicted labels, each of shape (..., n_cases, n_labels).

    ``predicted`` is boolean: one-hot for single-label data. A path's leading axis is its
    candidates. A two-class decision value d is the pair of columns (-d, d).
    """

    score: np.ndarray
    predicted: np.ndarray

    @classmethod
    def from_top_score(cls, score: np.ndarray) -> Predictions:
        """Predict the class of the largest score, ties going to the first."""
        return cls(score, score.argmax(axis=-1)[..., None] == np.arange(score.shape[-1]))


@runtime_checkable
class GridPath(Protocol):
    """Many parameter values from one pass."""

    def grid_path(
        self,
        X: Any,
        y: np.ndarray,
        X_new: Any,
        candidates: Candidates,
        groups: np.ndarray | None = None,
    ) -> Predictions:
        """For each candidate, what ``set_params(**candidate).fit(X, y)`` gives on ``X_new``.

        A candidate may set any parameter. ``self`` stays unfitted and unchanged, and a result
        does not depend on which other candidates came with it.
        """


class LeaveOneOutModel(Protocol):
    """What all leave-one-out folds share. It is pickled and sent to the workers."""

    def predict_left_out(self, rows: np.ndarray) -> Predictions:
        """Predict each of ``rows`` as if its whole group had been left out of training."""


@runtime_checkable
class LeaveOneOutPath(Protocol):
    """All leave-one-out folds without refitting."""

    @property
    def blind_to_scaling(self) -> bool:
        """Whether an increasing linear map of a feature leaves the predictions as they are."""

    def leave_one_out_path(
        self, X: Any, y: np.ndarray, groups: np.ndarray, candidates: Candidates
    ) -> LeaveOneOutModel | None:
        """Do the shared work, or return None if these parameters or data have no shortcut."""


@runtime_checkable
class Calibrated(Protocol):
    """An estimator whose guarantee rests on patients that nothing else has learned from.

    The engine asks for the calibration rows first, keeps them from every learned step and from
    tuning, and hands the mask back as ``calibration=`` to ``fit`` and ``grid_path``.
    """

    @property
    def calibrates_on_every_row(self) -> bool:
        """Whether the guarantee treats all rows as unseen, which selection or tuning would void."""

    def calibration_rows(self, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray | None:
        """A boolean mask of the rows to set aside, or None if this mode sets none aside."""


@runtime_checkable
class Describable(Protocol):
    """A fitted estimator with something to show."""

    def describe(self) -> Mapping[str, Any]:
        """Arrays, numbers and text, such as rules or weights. They are stored with the cell."""


def offers(estimator: Any, path: str) -> bool:
    """Whether the estimator has this path, and it still stands for its ``fit`` and ``predict``.

    A path that is inherited from another package would pass over a subclass's own methods.
    """
    classes = type(estimator).__mro__
    depth = next((i for i, owner in enumerate(classes) if path in vars(owner)), None)
    if depth is None or not hasattr(estimator, path):
        return False
    package = classes[depth].__module__.partition(".")[0]
    return all(
        owner.__module__.partition(".")[0] == package
        or vars(owner).keys().isdisjoint({"fit", "predict", *SCORE_METHODS})
        for owner in classes[:depth]
    )


def score_kind(estimator: Any) -> ScoreKind:
    """What the scores of ``predict_with_scores`` are."""
    if hasattr(estimator, "p_values"):
        return "p_value"
    return "probability" if hasattr(estimator, "predict_proba") else "decision"


def predict_with_scores(estimator: Any, X: Any, labels_only: bool = False) -> Predictions:
    """The scores and labels of any fitted scikit-learn classifier, in one form.

    With ``labels_only``, or if it has no scores, the predicted labels stand in for them.
    """
    labels = np.asarray(estimator.predict(X))
    multilabel = labels.ndim == 2
    predicted = labels.astype(bool) if multilabel else labels[:, None] == estimator.classes_
    for name in () if labels_only else SCORE_METHODS:
        if hasattr(estimator, name):
            score = getattr(estimator, name)(X)
            break
    else:
        score = predicted
    if isinstance(score, list):  # scikit-learn's multi-output form: one table a label
        pairs = zip(score, estimator.classes_, strict=True)
        score = np.column_stack([table @ (classes == 1) for table, classes in pairs])
    score = np.asarray(score, dtype=np.float64)
    if score.ndim == 1:
        score = np.column_stack([-score, score])
    return Predictions(score, predicted)
