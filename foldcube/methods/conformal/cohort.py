"""Training cases, and the plain facts of one fit."""

from typing import Any, NamedTuple

import numpy as np


class Cohort(NamedTuple):
    """Features, a boolean label matrix (one-hot for classes) and patients numbered from 0."""

    X: Any
    Y: np.ndarray
    patient: np.ndarray
    multilabel: bool

    @property
    def n_patients(self) -> int:
        return int(self.patient.max()) + 1

    def take(self, rows: np.ndarray) -> Cohort:
        patient = self.patient[rows]
        patient = (np.bincount(patient) > 0).cumsum()[patient] - 1
        return Cohort(self.X[rows], self.Y[rows], patient, self.multilabel)

    def sorted_by_class(self) -> Cohort:
        """With each class's rows together, where they are quicker to search."""
        if self.multilabel:
            return self
        return self.take(np.argsort(self.Y.argmax(axis=1), kind="stable"))


class Plan(NamedTuple):
    """``ks`` are the values of K that one fit serves; ``by_label`` is class-conditional."""

    ks: np.ndarray
    by_label: bool
    seed: int
