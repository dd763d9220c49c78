"""Simulated cohorts, validated in each way, as the objects that ``foldcube compare`` tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldcube.harness.analysis.design import Design
from foldcube.harness.analysis.predictions import Predictions
from foldcube.methods import splits

FEATURES = 5
PATIENT_SHARE = 0.5  # of the variance within a class
# name: (kind, repeats, folds)
DESIGNS = {
    "one hold-out": ("holdout", 1, 1),
    "10 hold-outs": ("holdout", 10, 1),
    "5-fold": ("kfold", 1, 5),
    "10 x 5-fold": ("kfold", 10, 5),
    "5 x 2-fold": ("kfold", 5, 2),
    "leave-one-out": ("loo", 1, 0),
}


@dataclass
class Batch:
    """Cohorts that share their labels and splits. Each is one point of a ``Predictions``."""

    cohorts: int
    patients: int
    rows: int
    generator: np.random.Generator

    def __post_init__(self) -> None:
        self.group = np.repeat(np.arange(self.patients), self.rows)
        self.y = self.group % 2
        self.designs = {name: self._design(*shape) for name, shape in DESIGNS.items()}

    def features(self, separation: float) -> np.ndarray:
        """Two Gaussian classes whose means lie ``separation`` standard deviations apart."""
        patient = self.generator.normal(size=(self.cohorts, self.patients, FEATURES))
        row = self.generator.normal(size=(self.cohorts, len(self.y), FEATURES))
        noise = PATIENT_SHARE**0.5 * patient[:, self.group] + (1 - PATIENT_SHARE) ** 0.5 * row
        return np.ascontiguousarray(noise + self.y[:, None] * separation / FEATURES**0.5)

    def validate(self, learner: Callable, features: np.ndarray) -> dict[str, Predictions]:
        test_fold = np.concatenate([design.test_fold for design in self.designs.values()])
        ends = np.cumsum([design.repeats for design in self.designs.values()])
        scores = np.split(learner(features, self.y, test_fold), ends[:-1])
        return dict(zip(self.designs, map(as_predictions, scores), strict=True))

    def _design(self, kind: str, repeats: int, folds: int) -> Design:
        seeds = self.generator.integers(2**31, size=repeats).tolist()
        if kind == "holdout":
            test_fold = [splits.holdout(self.y, self.group, 0.3, seed) - 1 for seed in seeds]
        elif kind == "kfold":
            test_fold = [splits.kfold(self.y, self.group, folds, seed) for seed in seeds]
        else:
            test_fold = [self.group]
        truth = np.eye(2, dtype=bool)[self.y]
        return Design(kind, truth, self.group, np.array(test_fold, np.int64))


def as_predictions(probability: np.ndarray) -> Predictions:
    score, cohorts = np.stack([1 - probability, probability], -1), probability.shape[1]
    return Predictions(score, score > 0.5, "probability", [{}] * cohorts, [""] * cohorts)
