"""Fits and scores an estimator's candidates on one fold, by its grid path where it has one."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from foldcube.harness.engine.encoding import Table
from foldcube.harness.engine.folds import Fold
from foldcube.harness.engine.recipe import Cohort, Recipe
from foldcube.harness.engine.seeds import seeded
from foldcube.harness.engine.steps import acceptable_to, with_groups
from foldcube.methods.metrics import region
from foldcube.methods.protocols import (
    Candidates,
    Predictions,
    offers,
    predict_with_scores,
    score_kind,
)

MOST_SCORES_AT_ONCE = 10_000_000
LOWEST_DECISION = float(np.finfo(np.float32).min)


def on_all_labels(predictions: Predictions, y: np.ndarray, labels: int, kind: str) -> Predictions:
    """Give a class that training lacked its place on the axis, with the lowest score."""
    present = np.arange(labels) if y.ndim == 2 else np.unique(y)
    if predictions.score.shape != predictions.predicted.shape:
        raise ValueError(
            f"the estimator gave {predictions.score.shape[-1]} scores a case for "
            f"{len(present)} labels"
        )
    if np.isnan(predictions.score).any():
        raise ValueError("the estimator gave scores that are not numbers")
    if len(present) == labels:
        return predictions
    shape = (*predictions.score.shape[:-1], labels)
    score = np.full(shape, LOWEST_DECISION if kind == "decision" else 0.0)
    predicted = np.zeros(shape, dtype=bool)
    score[..., present], predicted[..., present] = predictions
    return Predictions(score, predicted)


@dataclass
class Trial:
    """A recipe on one fold at one feature count, to be judged on ``rows``.

    ``prototypes`` keeps an unfitted estimator for each point, for all the trials of one split.
    """

    cohort: Cohort
    recipe: Recipe
    table: Table
    fold: Fold
    count: int | None
    seed: int
    rows: np.ndarray
    prototypes: dict[Any, Any]

    def __post_init__(self) -> None:
        dataset, train = self.cohort.dataset, self.fold.train
        self.y, self.groups = dataset.y[train], dataset.groups[train]
        self.labels = len(dataset.label_names)
        self.X = self.fold.steps.apply(self.table, train, self.count)
        self.X_new = self.fold.steps.apply(self.table, self.rows, self.count)
        calibration = self.fold.calibration
        self.calibration = {} if calibration is None else {"calibration": calibration}

    def unfitted(self, point: Mapping[str, Any]) -> Any:
        """Cloning and setting parameters can cost as much as a small fit. Copying does not."""
        key = tuple((name, id(value)) for name, value in point.items())
        if key not in self.prototypes:
            self.prototypes[key] = self.recipe.unfitted(self.seed, point)
        return deepcopy(self.prototypes[key])

    def fit(self, point: Mapping[str, Any]) -> Any:
        estimator = self.unfitted(point)
        X = acceptable_to(estimator, self.X.copy())  # An estimator may write into its input.
        estimator.fit(X, self.y.copy(), **with_groups(estimator, self.groups), **self.calibration)
        return estimator

    def predict(self, fitted: Any, labels_only: bool = False) -> Predictions:
        X_new = acceptable_to(fitted, self.X_new.copy())
        predictions = predict_with_scores(fitted, X_new, labels_only)
        return on_all_labels(predictions, self.y, self.labels, score_kind(fitted))

    def path(self, candidates: Candidates) -> Predictions:
        estimator = self.recipe.unfitted(self.seed)
        X, X_new = acceptable_to(estimator, self.X), acceptable_to(estimator, self.X_new)
        if any(name.endswith("estimator") for name in candidates[0]):
            candidates = [self.with_seeded_parts(point) for point in candidates]
        predictions = estimator.grid_path(
            X, self.y, X_new, candidates, self.groups, **self.calibration
        )
        return on_all_labels(predictions, self.y, self.labels, score_kind(estimator))

    def with_seeded_parts(self, point: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: seeded(clone(value), self.seed) if hasattr(value, "get_params") else value
            for name, value in point.items()
        }

    def batches(self, candidates: Candidates, labels_only: bool) -> Iterator[Predictions]:
        """The candidates' predictions, stacked, a bounded number at a time."""
        step = max(1, MOST_SCORES_AT_ONCE // (len(self.rows) * self.labels))
        for start in range(0, len(candidates), step):
            batch = candidates[start : start + step]
            if offers(self.recipe.estimator, "grid_path"):
                yield self.path(batch)
            else:
                yield stacked([self.predict(self.fit(point), labels_only) for point in batch])

    def scores(self, candidates: Candidates) -> np.ndarray:
        """The study's metric for each candidate."""
        metric, truth = self.recipe.metric, self.cohort.truth[self.rows]
        values = []
        for score, predicted in self.batches(candidates, labels_only=metric.needs == "labels"):
            if metric.needs == "region":
                predicted = region(score, score_kind(self.recipe.estimator), self.recipe.confidence)
            values.append(metric(truth, score, predicted))
        return np.concatenate(values)


def stacked(each: Sequence[Predictions]) -> Predictions:
    score, predicted = zip(*each, strict=True)
    return Predictions(np.stack(score), np.stack(predicted))
