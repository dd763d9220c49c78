"""Conformal regions around any scoring estimator."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Tags, get_tags

from foldcube.methods.conformal.base import Conformal
from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.held_out import Scorer
from foldcube.methods.forest import Forest
from foldcube.methods.multilabel.base import fit_copy, input_for
from foldcube.methods.protocols import predict_with_scores


class ConformalClassifier(Conformal):
    """The lower a classifier scores a label, the stranger the label.

    ``estimator`` is any scikit-learn classifier, by default a `Forest`. One that cannot learn
    label sets is fitted once for each label. ``mode`` is ``"split"`` or ``"cross"``, and the other
    parameters are those of `ConformalKNN`.
    """

    _modes = ("split", "cross")
    _finite_only = False  # The estimator decides.

    def __init__(
        self,
        estimator: Any = None,
        mode: str = "split",
        class_conditional: bool = False,
        confidence: float = 0.9,
        calibration_size: float = 0.3,
        smoothed: bool = False,
        at_least_one: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.mode = mode
        self.class_conditional = class_conditional
        self.confidence = confidence
        self.calibration_size = calibration_size
        self.smoothed = smoothed
        self.at_least_one = at_least_one
        self.random_state = random_state

    def _fit_scorer(self, cohort: Cohort, plan: Plan) -> Scorer:
        estimator = Forest() if self.estimator is None else self.estimator
        if cohort.multilabel:
            seen, y = np.ones(cohort.Y.shape[1], bool), cohort.Y.astype(int)
            if not getattr(get_tags(estimator).classifier_tags, "multi_label", False):
                from foldcube.methods.multilabel.per_label import BinaryRelevance

                estimator = BinaryRelevance(estimator)
        else:
            seen, y = cohort.Y.max(axis=0), self.classes_[cohort.Y.argmax(axis=1)]
            estimator = estimator if seen.sum() > 1 else Forest(1)  # Many refuse a single class.
        return _ModelScorer(fit_copy(estimator, cohort.X, y, cohort.patient, plan.seed), seen)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.estimator is not None and not hasattr(self.estimator, "fit"):
            raise ValueError(f"estimator must be a classifier, not {self.estimator!r}.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "fit"):
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags


class _ModelScorer(NamedTuple):
    model: Any
    seen: np.ndarray  # The labels that the model scores. The others are infinitely strange.

    def strangeness(self, X: Any) -> np.ndarray:
        X = input_for(self.model, X)
        score = self.model.predict_proba(X) if hasattr(self.model, "predict_proba") else None
        if not isinstance(score, np.ndarray):
            score = predict_with_scores(self.model, X).score
        strangeness = np.full((1, X.shape[0], len(self.seen)), np.inf)
        strangeness[0][:, self.seen] = np.where(np.isnan(score), np.inf, -score)
        return strangeness
