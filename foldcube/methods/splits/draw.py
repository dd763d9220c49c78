"""Hold-outs, folds and nested subsets: shuffle within strata, deal, then even out."""

import math

import numpy as np

from foldcube.methods.splits.balance import balance
from foldcube.methods.splits.units import Units


def holdout(
    y: np.ndarray,
    groups: np.ndarray | None,
    test_size: float,
    seed: int | None,
    stratify: bool = True,
) -> np.ndarray:
    """A boolean mask of the test rows. Neither part is empty.

    When each row is its own group, ``ceil(test_size * n)`` rows are tested, as in scikit-learn.
    """
    if not 0 < test_size < 1:
        raise ValueError(f"The test size must be a share between 0 and 1, not {test_size}.")
    units, rng = Units(y, groups, stratify), np.random.default_rng(seed)
    n = len(units)
    if n < 2:
        raise ValueError(f"A hold-out needs at least 2 cases or groups, not {units.describe()}.")
    wanted = round(test_size * n, 9)
    n_test = min(max(round(wanted) if units.grouped else math.ceil(wanted), 1), n - 1)
    order, _ = units.shuffled_by_stratum(rng)
    part = np.zeros(n, dtype=np.intp)
    part[order[(np.arange(n_test) * n + rng.integers(n)) // n_test]] = 1  # Evenly spaced.
    share = test_size if np.ptp(units.sizes) else n_test / n
    return balance(units, part, np.array([1 - share, share]), rng)[units.of_row] == 1


def kfold(
    y: np.ndarray, groups: np.ndarray | None, folds: int, seed: int | None, stratify: bool = True
) -> np.ndarray:
    """The fold of each row, from 0 to ``folds - 1``. No fold is empty.

    A class with fewer cases than there are folds is spread over as many folds as it can be.
    """
    if folds < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, not {folds}.")
    units, rng = Units(y, groups, stratify), np.random.default_rng(seed)
    if len(units) < folds:
        raise ValueError(f"{folds} folds cannot be made from {units.describe()}. Use fewer folds.")
    order, _ = units.shuffled_by_stratum(rng)
    part = np.empty(len(units), dtype=np.intp)
    part[order] = rng.permutation(folds)[np.arange(len(units)) % folds]
    return balance(units, part, np.full(folds, 1 / folds), rng)[units.of_row]


def nested_subset(
    y: np.ndarray, groups: np.ndarray | None, fraction: float, seed: int | None
) -> np.ndarray:
    """A boolean mask of about ``fraction`` of the rows, and at least one group.

    For one seed, a smaller fraction's rows lie within a larger one's. A case of each class is
    taken before a second case of any.
    """
    if not 0 < fraction <= 1:
        raise ValueError(f"The fraction must be above 0 and at most 1, not {fraction}.")
    units, rng = Units(y, groups), np.random.default_rng(seed)
    if not len(units):
        raise ValueError("There are no cases to take a subset of.")
    order, stratum = units.shuffled_by_stratum(rng)
    sizes = units.sizes[order]
    stratum_rows = np.bincount(stratum, sizes)
    rows_before = np.cumsum(sizes) - sizes - (np.cumsum(stratum_rows) - stratum_rows)[stratum]
    turn = (rows_before + rng.random(len(stratum_rows))[stratum] * sizes) / stratum_rows[stratum]
    if not units.multilabel:
        turn[rows_before == 0] -= 1
    queue = order[np.argsort(turn, kind="stable")]
    n_taken = np.abs(np.cumsum(units.sizes[queue]) - fraction * units.n_rows).argmin() + 1
    taken = np.zeros(len(units), dtype=bool)
    taken[queue[:n_taken]] = True
    return taken[units.of_row]
