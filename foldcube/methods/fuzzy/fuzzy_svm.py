"""FS-FCSVM: constant consequents from a linear SVM on the firing strengths."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from foldcube.methods.baselines.parameters import Settings, grouped
from foldcube.methods.baselines.svm_path import Cases, Kernel, Ladder, linear_cost_path
from foldcube.methods.fuzzy.antecedents import Antecedents, log_firing_strengths
from foldcube.methods.fuzzy.clustering import generator
from foldcube.methods.fuzzy.tsk import TSKClassifier, clustered_antecedents, one_vs_rest

_LADDER = Ladder(first=0.125, ratio=2.0)
_FIRST_DEVIATION, _LEAST_DEVIATION = 0.3, 0.01


class FuzzySVM(TSKClassifier):
    """A zero-order TSK classifier whose consequents come from one-vs-rest linear SVMs.

    A rule's consequent is its SVM weight plus the bias. Scale the features to [0, 1] first.

    Parameters
    ----------
    n_rules, m, h, random_state
        As in ``ZeroTSK``. Online, ``n_rules`` is the most rules and ``m`` has no effect.
    C : float, default=1.0
        The cost of the hinge loss.
    mode : {"fcm", "online"}, default="fcm"
        Rules by fuzzy c-means, or from one pass over the shuffled cases.
    threshold : float, default=0.5
        Online, a case founds a rule if no rule's geometric mean membership reaches this.
    """

    def __init__(
        self,
        n_rules: int = 10,
        C: float = 1.0,
        mode: str = "fcm",
        threshold: float = 0.5,
        m: float | str = "auto",
        h: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.n_rules = n_rules
        self.C = C
        self.mode = mode
        self.threshold = threshold
        self.m = m
        self.h = h
        self.random_state = random_state

    def _consequent_solver(self, X: np.ndarray, Y: np.ndarray) -> Any:
        return partial(_solve, Y)

    def _antecedents(
        self, X: np.ndarray, settings: Settings
    ) -> Iterator[tuple[list[int], Antecedents]]:
        for (mode,), among in grouped(settings, "mode").items():
            source = clustered_antecedents if mode == "fcm" else _online_antecedents
            yield from source(X, settings, among)


def _solve(Y: np.ndarray, strengths: np.ndarray, settings: Settings) -> np.ndarray:
    kernel, costs = Kernel(Cases(strengths)), [setting["C"] for setting in settings]

    def solve_class(signs: np.ndarray) -> np.ndarray:
        weights, biases = linear_cost_path(kernel, signs, costs, _LADDER)
        return weights + biases[:, None]

    if Y.shape[1] == 1:
        return np.ones((len(costs), strengths.shape[1], 1))
    # Classes that no rule favours all score -1. Rounding lets the first win that tie, not noise.
    return one_vs_rest(solve_class, Y).round(8)


def _online_antecedents(
    X: np.ndarray, settings: Settings, among: list[int]
) -> Iterator[tuple[list[int], Antecedents]]:
    """The rules under a lower cap are the first of those under a higher one."""
    for key, sharing in grouped(settings, "threshold", "random_state", "h", among=among).items():
        threshold, random_state, h = key
        caps = [settings[position]["n_rules"] for position in sharing]
        centres, variances = _found_rules(
            generator(random_state).permutation(X), threshold, max(caps)
        )
        counts = np.minimum(caps, len(centres))
        for count in np.unique(counts):
            positions = np.compress(counts == count, sharing).tolist()
            yield positions, Antecedents(centres[:count], h * variances[:count])


def _found_rules(X: np.ndarray, threshold: float, most: int) -> Antecedents:
    """Each case in turn founds a rule, unless an earlier rule covers it."""
    n_features = X.shape[1]
    centres, variances = X[:1].copy(), np.full((1, n_features), _FIRST_DEVIATION**2)
    waiting = X[1:]
    while len(centres) < most:
        logs = log_firing_strengths(waiting, centres[-1:], variances[-1:])[:, 0]
        waiting = waiting[logs / n_features < np.log(threshold)]
        if not len(waiting):
            break
        nearest = np.linalg.norm(centres - waiting[0], axis=1).min()
        deviation = max(0.5 * nearest / np.sqrt(n_features), _LEAST_DEVIATION)
        centres = np.vstack([centres, waiting[0]])
        variances = np.vstack([variances, np.full(n_features, deviation**2)])
    return Antecedents(centres, variances)
