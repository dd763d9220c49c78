"""The IF parts of Gaussian rules, and how strongly each rule fires."""

from typing import NamedTuple

import numpy as np

from foldcube.methods.baselines.algebra import REORDER, as_kernel_input
from foldcube.methods.baselines.similarity import into_gaussian
from foldcube.methods.compiled import kernel
from foldcube.methods.fuzzy.clustering import Clusters

VARIANCE_FLOOR = 1e-8
_LOWEST = np.finfo(float).min


class Antecedents(NamedTuple):
    """The Gaussian of each rule on each feature. Both arrays are (n_rules, n_features)."""

    centres: np.ndarray
    variances: np.ndarray


def antecedents_from_clusters(X: np.ndarray, clusters: Clusters, h: float = 1.0) -> Antecedents:
    """One rule a cluster, its variance ``h`` times the membership-weighted one."""
    centres = as_kernel_input(clusters.centres)
    spread = np.zeros_like(centres)
    _add_spread(as_kernel_input(X.T), centres, as_kernel_input(clusters.memberships.T), spread)
    mass = clusters.memberships.sum(axis=0)[:, None]
    return Antecedents(centres, h * spread / mass + VARIANCE_FLOOR)


def log_firing_strengths(X: np.ndarray, centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """``-sum((x - centre)² / (2 variance))`` over the features, of shape (n_cases, n_rules)."""
    logs = np.zeros((len(centres), len(X)))
    _add_logs(as_kernel_input(X.T), as_kernel_input(centres), as_kernel_input(variances), logs)
    return logs.T


def firing_strengths(X: np.ndarray, centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The softmax of the log strengths: (n_cases, n_rules), each row summing to 1."""
    logs = np.maximum(log_firing_strengths(X, centres, variances).T, _LOWEST)
    strengths = into_gaussian(np.subtract(logs.max(axis=0), logs, out=logs), 1.0)
    strengths /= strengths.sum(axis=0)
    return strengths.T


@kernel(fastmath=REORDER)
def _add_spread(
    columns: np.ndarray, centres: np.ndarray, memberships: np.ndarray, spread: np.ndarray
) -> None:
    for k in range(len(centres)):
        for j in range(len(columns)):
            centre, total = centres[k, j], 0.0
            for i in range(columns.shape[1]):
                offset = columns[j, i] - centre
                total += memberships[k, i] * offset * offset
            spread[k, j] += total


@kernel
def _add_logs(
    columns: np.ndarray, centres: np.ndarray, variances: np.ndarray, logs: np.ndarray
) -> None:
    for k in range(len(centres)):
        for j in range(len(columns)):
            centre, steepness = centres[k, j], 0.5 / variances[k, j]
            for i in range(columns.shape[1]):
                offset = columns[j, i] - centre
                logs[k, i] -= steepness * offset * offset
