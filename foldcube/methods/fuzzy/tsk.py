"""What the TSK classifiers share: rules from clustering, and consequents fitted to them."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from foldcube.methods.baselines.parameters import Settings, grouped
from foldcube.methods.baselines.path import DecisionClassifier, Models
from foldcube.methods.fuzzy.antecedents import (
    Antecedents,
    antecedents_from_clusters,
    firing_strengths,
)
from foldcube.methods.fuzzy.clustering import FuzzyCMeans, distinct_centres


class RuleBases(NamedTuple):
    """Models with the same IF parts.

    ``consequents`` is (n_models, n_rules, n_classes) for rules of order zero, and
    (n_models, n_rules, 1 + n_features, n_classes) for linear ones.
    """

    antecedents: Antecedents
    consequents: np.ndarray

    def outputs(self, X: np.ndarray) -> np.ndarray:
        strengths = firing_strengths(X, *self.antecedents)
        if self.consequents.ndim == 3:
            return strengths @ self.consequents
        inputs = np.column_stack([np.ones(len(X)), X])
        by_class = self.consequents.transpose(0, 3, 1, 2).copy()
        outputs = [np.einsum("cij,ij->ic", strengths @ model, inputs) for model in by_class]
        return np.array(outputs)


class TSKClassifier(DecisionClassifier):
    """Gaussian rules whose consequents are averaged by normalised firing strength."""

    model_: RuleBases

    @property
    def centres_(self) -> np.ndarray:
        """Of shape (n_rules, n_features). There are never more rules than distinct cases."""
        return self.model_.antecedents.centres

    @property
    def variances_(self) -> np.ndarray:
        """Of shape (n_rules, n_features)."""
        return self.model_.antecedents.variances

    @property
    def consequents_(self) -> np.ndarray:
        """Of shape (n_rules, n_classes), or (n_rules, 1 + n_features, n_classes) if linear."""
        return self.model_.consequents[0]

    def describe(self) -> dict[str, Any]:
        """The rules, and how many of their centres are distinct."""
        return {
            "centres": self.centres_,
            "variances": self.variances_,
            "consequents": self.consequents_,
            "distinct_centres": distinct_centres(self.centres_, self.variances_),
        }

    @abstractmethod
    def _consequent_solver(self, X: np.ndarray, Y: np.ndarray) -> Any:
        """A function from firing strengths and settings to one table of consequents a setting."""

    def _fit_all(
        self, X: np.ndarray, Y: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Models]]:
        solve = self._consequent_solver(X, Y)
        for positions, antecedents in self._antecedents(X, settings):
            strengths = firing_strengths(X, *antecedents)
            consequents = solve(strengths, [settings[position] for position in positions])
            yield positions, RuleBases(antecedents, np.ascontiguousarray(consequents))

    def _antecedents(
        self, X: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Antecedents]]:
        return clustered_antecedents(X, settings, among=list(range(len(settings))))


def clustered_antecedents(
    X: np.ndarray, settings: Settings, among: list[int]
) -> Iterator[tuple[list[int], Antecedents]]:
    """Each distinct set of IF parts, with the positions of the settings that ask for it."""
    table = FuzzyCMeans(X)
    for key, sharing in grouped(settings, "n_rules", "m", "random_state", among=among).items():
        clusters = table.cluster(*key)
        for (h,), positions in grouped(settings, "h", among=sharing).items():
            yield positions, antecedents_from_clusters(X, clusters, h)


def one_vs_rest(solve: Callable[[np.ndarray], np.ndarray], Y: np.ndarray) -> np.ndarray:
    """Stack ``solve(signs)`` for each class on a last axis. Two classes mirror each other."""
    if Y.shape[1] == 2:
        return solve(2 * Y[:, 1] - 1)[..., None] * [-1, 1]
    return np.stack([solve(2 * column - 1) for column in Y.T], axis=-1)
