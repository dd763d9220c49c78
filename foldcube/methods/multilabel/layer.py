"""One layer of a deep forest: its members, their weights, and what it reuses."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from foldcube.methods.matrices import range_gain, with_columns
from foldcube.methods.multilabel.base import fit_copy, input_for
from foldcube.methods.multilabel.logistic import LabelRegressions, LinearModel, sigmoid
from foldcube.methods.multilabel.measures import Measure
from foldcube.methods.protocols import predict_with_scores


class Training(NamedTuple):
    """What every layer learns from."""

    Y: np.ndarray
    groups: np.ndarray
    fold: np.ndarray


class CrossFitted(NamedTuple):
    """One model for each fold. A new case gets their mean."""

    models: list[Any]

    def scores(self, X: Any) -> np.ndarray:
        return np.mean([_probabilities(model, X) for model in self.models], axis=0)


class Linear(NamedTuple):
    """Reads the original features alone, so that one fit serves every layer.

    Given the last layer's scores too, it learns from them what the held-out fold's labels are, and
    its out-of-fold scores then win it more weight than it earns on new cases.
    """

    model: LinearModel

    def scores(self, X: Any) -> np.ndarray:
        return sigmoid(self.model.logits(X[:, : len(self.model.coef)]))


def _probabilities(model: Any, X: Any) -> np.ndarray:
    X = input_for(model, X)
    scores = model.predict_proba(X)
    return predict_with_scores(model, X).score if isinstance(scores, list) else scores


def cross_fit(
    estimator: Any, X: Any, training: Training, rng: np.random.Generator
) -> tuple[CrossFitted, np.ndarray]:
    """A member made of a multi-label estimator, and its out-of-fold scores."""
    Y, groups, fold = training
    models, scores = [], np.empty(Y.shape)
    for held_out in (fold == f for f in range(fold.max() + 1)):
        seed, rest = int(rng.integers(2**31 - 1)), ~held_out
        models.append(fit_copy(estimator, X[rest], Y[rest].astype(int), groups[rest], seed))
        scores[held_out] = _probabilities(models[-1], X[held_out])
    return CrossFitted(models), scores


def fit_logistic(X: Any, training: Training) -> tuple[Linear, np.ndarray]:
    """A logistic member, and its out-of-fold scores. New cases get the model of all rows.

    Features are divided by their ranges, so that it is as blind to units as the forests are.
    """
    gain = range_gain(X)
    regressions = LabelRegressions(X * gain, training.Y)
    C, scores = regressions.cross_validate(training.fold)
    coef, intercept = regressions.fit(C)
    return Linear(LinearModel(coef * gain[:, None], intercept)), scores


def least_squares_weights(Y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The shares, from 0 to 1 and summing to 1, whose blend of ``scores`` has least squared error.

    Over non-negative w, |errors · w|² + (sum(w) - 1)² is least at a multiple of those shares.
    """
    errors = (scores - Y).reshape(len(scores), -1).T
    system = np.vstack([errors / (np.linalg.norm(errors) or 1), np.ones(len(scores))])
    weights = optimize.nnls(system, np.arange(len(system)) == len(errors))[0]
    return weights / weights.sum()


class Output(NamedTuple):
    """What a layer hands on: its members' scores (n_members, n_cases, n_labels) and their blend."""

    members: np.ndarray
    scores: np.ndarray

    def appended_to(self, X: Any) -> Any:
        return with_columns(X, np.hstack(list(self.members)))


@dataclass
class Layer:
    """A unit whose log confidence is below ``log_threshold`` keeps the last layer's values.

    For measures over labels that is decided once, in training, and kept in ``reused_labels``, so
    that a case's result does not depend on which others are predicted with it.
    """

    members: list[CrossFitted | Linear]
    weights: np.ndarray
    log_threshold: float = -np.inf
    reused_labels: np.ndarray | None = None

    def blend(self, member_scores: np.ndarray) -> Output:
        # Rounded, so that no tree of the next layer splits on noise.
        return Output(
            member_scores.round(10), np.tensordot(self.weights, member_scores, 1).round(10)
        )

    def learn_reuse(self, measure: Measure, Y: np.ndarray, own: Output, last: Output) -> None:
        self.log_threshold = measure.reuse_threshold(Y, own.scores, last.scores)
        if measure.by_label:
            self.reused_labels = measure.log_confidence(own.scores) < self.log_threshold

    def reuse(self, measure: Measure, own: Output, last: Output | None) -> Output:
        if last is None or self.log_threshold == -np.inf:
            return own
        reused = self.reused_labels
        if reused is None:
            reused = measure.log_confidence(own.scores)[:, None] < self.log_threshold
        return Output(*(np.where(reused, old, new) for old, new in zip(last, own, strict=True)))

    def predict(self, measure: Measure, X: Any, last: Output | None) -> Output:
        X = X if last is None else last.appended_to(X)
        return self.reuse(measure, self.blend(np.array([m.scores(X) for m in self.members])), last)
