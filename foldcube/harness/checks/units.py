"""Measurements that two sites or cohorts give in different units."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.selection import SPLIT
from foldcube.datasets.tables.words import some
from foldcube.harness.checks.problem import Problem

_FEWEST_CASES, _MOST_CASES = 10, 500


def other_units(dataset: Dataset, site_columns: Sequence[str]) -> Iterator[Problem]:
    """A positive feature whose largest value at one site is under half its smallest at another."""
    if sparse.issparse(dataset.X):
        return
    for column in (name for name in dataset.columns if name == SPLIT or name in site_columns):
        values = np.asarray(dataset.columns[column])
        sites, counts = np.unique(values, return_counts=True)
        sites = sites[counts >= _FEWEST_CASES][:100]
        if len(sites) < 2:
            continue
        parts = (dataset.X[np.flatnonzero(values == site)[:_MOST_CASES]] for site in sites)
        ends = np.array([(np.fmin.reduce(X), np.fmax.reduce(X)) for X in parts]).swapaxes(0, 1)
        low, high = np.where((ends[0] >= 0) & (ends[0] < ends[1]), ends, np.nan)
        found = []
        for j in np.flatnonzero(np.fmin.reduce(high) < np.fmax.reduce(low) / 2):
            if dataset.feature_names[j] not in dataset.categories:
                pair = np.nanargmin(high[:, j]), np.nanargmax(low[:, j])
                spans = (f"{low[i, j]:g} to {high[i, j]:g} in {str(sites[i])!r}" for i in pair)
                found.append(f"{dataset.feature_names[j]!r} ({', '.join(spans)})")
        if found:
            yield Problem(
                "warning",
                f"Features whose units may differ by {column!r}: {some(found, quote=False)}. "
                "Convert them, or list them in `ignore`.",
            )
