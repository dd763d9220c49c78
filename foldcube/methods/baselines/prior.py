"""The classifier that ignores the features."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from foldcube.methods.baselines.parameters import Settings
from foldcube.methods.baselines.path import Models, ProbabilityClassifier, check_fitted


class _Frequencies(NamedTuple):
    shares: np.ndarray

    def outputs(self, X: Any) -> np.ndarray:
        return np.repeat(self.shares[None, None], X.shape[0], axis=1)


class Prior(ProbabilityClassifier):
    """Gives every case the training frequency of each class or label.

    It predicts the commonest class, or the labels that more than half of the cases have.
    """

    _takes_missing = True

    def predict(self, X: Any) -> np.ndarray:
        """The same answer for every case."""
        check_fitted(self)
        return self._labels(self.model_.shares[None]).repeat(self._new_data(X).shape[0], axis=0)

    def _fit_all(
        self, X: Any, Y: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Models]]:
        yield list(range(len(settings))), _Frequencies(Y.mean(axis=0))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
