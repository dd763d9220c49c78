"""Features and sites that give the label away."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtrc, gammaln

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.tables.kinds import is_site
from foldcube.datasets.tables.words import some
from foldcube.harness.checks.problem import Problem

_SAMPLE = 2000
_MOST_CHANGES = 0.06
_LEAST_ASSOCIATION = 0.5


def _targets(dataset: Dataset) -> list[tuple[str, np.ndarray]]:
    """What a leak would give away, in words and as classes: the class, or each label."""
    if not dataset.multilabel:
        return [("the class", dataset.y)]
    return [(f"the label {name!r}", dataset.y[:, j]) for j, name in enumerate(dataset.label_names)]


def feature_leaks(dataset: Dataset) -> Iterator[Problem]:
    """Sort the patients by a feature: it leaks if the label then hardly ever changes.

    This finds thresholds, ranges, categories and telling gaps alike. Ties fall in random order.
    """
    rows = _sample(dataset)
    targets = [(words, y[rows].astype(np.int16)) for words, y in _targets(dataset)]
    targets = [target for target in targets if _beyond_chance(target[1], dataset.X.shape[1])]
    leaks: list[tuple[int, str]] = []
    for columns, values in _strips(dataset.X[rows]) if targets else ():
        order = np.argsort(values, axis=1, kind="stable")
        for words, y in targets:
            ordered, counts = y[order], np.bincount(y)
            changes = np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1)
            by_chance = len(y) - counts @ counts / len(y)
            spare = changes - (np.count_nonzero(counts) - 1)
            leaks += [(j, words) for j in columns[spare <= _MOST_CHANGES * by_chance]]
    copies = {j for j, _ in leaks[:50] if _is_copy(dataset, j)}
    if copies:
        names = some(dataset.feature_names[j] for j in sorted(copies))
        yield Problem("error", f"The label is among the features, as {names}. List it in `ignore`.")
    if found := [
        f"{dataset.feature_names[j]!r} ({words})" for j, words in leaks if j not in copies
    ]:
        yield Problem(
            "warning",
            f"One feature alone gives the answer away: {some(found, quote=False)}. If it is known "
            "only with the outcome, list it in `ignore`.",
        )


def _sample(dataset: Dataset) -> np.ndarray:
    """Rows in random order: one of each patient and class, and no class crowded out."""
    random = np.random.default_rng(0)
    rows = random.permutation(len(dataset.y))
    classes = np.zeros_like(rows) if dataset.multilabel else dataset.y[rows]
    frame = pd.DataFrame({"group": dataset.groups[rows], "class": classes}).drop_duplicates()
    each = max(_SAMPLE // frame["class"].nunique(), 20)
    return random.permutation(rows[frame.groupby("class").head(each).index])


def _beyond_chance(y: np.ndarray, n_features: int) -> bool:
    """Whether the labels have so many orders that no feature would sort them by luck."""
    counts = np.bincount(y)
    log_orders = gammaln(len(y) + 1) - gammaln(counts + 1).sum()
    return bool(len(y) - counts.max() >= 8 and log_orders > np.log(n_features) + 8)


def _strips(X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A few features at a time, one a row. A sparse feature needs several entries to tell much."""
    columns = np.arange(X.shape[1])
    if sparse.issparse(X):
        X = sparse.csc_array(X)
        columns = columns[np.diff(X.indptr) >= 7]
    for start in range(0, len(columns), 256):
        strip = X[:, columns[start : start + 256]].T
        yield (
            columns[start : start + 256],
            strip.toarray() if sparse.issparse(strip) else strip.copy(),
        )


def _is_copy(dataset: Dataset, column: int) -> bool:
    """Whether a feature is the class under other names or codes."""
    if dataset.multilabel or sparse.issparse(dataset.X):
        return False
    values, n_classes = dataset.X[:, column], len(np.unique(dataset.y))
    if not np.isin(values, np.arange(-1, n_classes + 1)).all():
        return False
    return len(np.unique(values)) == len(np.unique(values * n_classes + dataset.y)) == n_classes


def site_leaks(dataset: Dataset, site_columns: Sequence[str]) -> Iterator[Problem]:
    """Of the named side columns, and of features that are called a site."""
    columns = {name: np.asarray(dataset.columns[name]) for name in site_columns}
    if not sparse.issparse(dataset.X):
        columns |= {n: dataset.X[:, j] for j, n in enumerate(dataset.feature_names) if is_site(n)}
    for column, values in columns.items():
        sites = pd.factorize(values, use_na_sentinel=False)[0]
        strength, words = max((_association(sites, y), words) for words, y in _targets(dataset))
        if strength >= _LEAST_ASSOCIATION:
            yield Problem(
                "warning",
                f"{column!r} gives {words} away (Cramér's V {strength:.2f}). A model can score "
                f"well by recognising {column!r}; judge it within each of its values.",
            )


def _association(sites: np.ndarray, y: np.ndarray) -> float:
    """Cramér's V, less what chance gives; 0 unless the chi-squared test has p < 0.001."""
    classes = np.unique(y, return_inverse=True)[1]
    shape = (sites.max() + 1, classes.max() + 1)
    if min(shape) < 2:
        return 0.0
    cells, counts = np.unique(np.ravel_multi_index((sites, classes), shape), return_counts=True)
    site, label = np.unravel_index(cells, shape)
    margins = np.bincount(sites)[site] * np.bincount(classes)[label]
    statistic = len(y) * ((counts**2 / margins).sum() - 1)
    freedom = (shape[0] - 1) * (shape[1] - 1)
    if not chdtrc(freedom, statistic) < 0.001:
        return 0.0
    return float(np.sqrt((statistic - freedom) / (len(y) * (min(shape) - 1) - freedom)))
