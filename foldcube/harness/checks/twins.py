"""One patient, or one record, that could lie on both sides of a split."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from foldcube.datasets.dataset import Dataset
from foldcube.datasets.selection import SPLIT
from foldcube.datasets.similar import as_points, identical_groups, likely_pairs
from foldcube.datasets.tables.kinds import is_site
from foldcube.datasets.tables.words import counted, some
from foldcube.harness.checks.problem import Problem

_NEAR_JACCARD, _NEAR_DISTANCE = 0.8, 0.95
_LEAST_FEATURES = 10
_SAMPLE = 1000


def loose_identifiers(dataset: Dataset) -> Iterator[Problem]:
    """Side columns with a value for every few rows, which the groups do not keep together."""
    for name, texts in dataset.columns.items():
        rows = pd.DataFrame({"key": texts, "group": dataset.groups})
        groups_of_key = rows[rows["key"] != ""].groupby("key")["group"].nunique()
        torn = groups_of_key.index[groups_of_key > 1]
        if len(torn) and len(groups_of_key) > max(10, len(rows) / 20):
            yield Problem(
                "warning",
                f"{name!r} looks like an identifier, and repeats across groups: {some(torn, 3)}. "
                "If it names the patient, set `group` to it under [data].",
            )


def shared_patients(dataset: Dataset, columns: Sequence[str]) -> Iterator[Problem]:
    """Patients in two cohorts, or at two sites, who may be different people with one number."""
    for name in dict.fromkeys([SPLIT, *filter(is_site, columns)]):
        if name not in dataset.columns:
            continue
        values = np.asarray(dataset.columns[name])
        first = np.unique(dataset.groups, return_index=True)[1][dataset.groups]
        if len(torn := np.unique(first[values != values[first]])):
            yield Problem(
                "warning",
                f"{counted(len(torn), 'group')} of cases with more than one {name!r}: "
                f"{some((dataset.case_ids[i] for i in torn), 3)}. If each {name!r} numbers its own "
                f'patients, set `id_within = "{name}"` under [data].',
            )


def twin_cases(dataset: Dataset) -> Iterator[Problem]:
    same = identical_groups(dataset.X)
    first_of_same = np.unique(same, return_index=True)[1][same]
    if pairs := _telling_pairs(dataset, first_of_same, np.arange(len(same))):
        yield Problem(
            "warning",
            f"Identical features under different patients: {pairs}. If they are one record, "
            "remove the copies, or set `group_similar = 1` to keep them in one fold.",
        )
    if dataset.X.shape[1] < _LEAST_FEATURES:
        return
    points = as_points(dataset, np.float32)
    threshold = _NEAR_JACCARD if points.typical is None else _NEAR_DISTANCE
    left, right = map(
        np.concatenate, zip(*likely_pairs(points, threshold, dataset.groups, same), strict=True)
    )
    if pairs := _telling_pairs(dataset, left, right):
        yield Problem(
            "warning",
            f"Near-identical features under different patients: {pairs}. That flatters every "
            f"score; `group_similar = {threshold}` keeps them in one fold.",
        )


def _telling_pairs(dataset: Dataset, left: np.ndarray, right: np.ndarray) -> str:
    """In words, the pairs from different groups that are too unusual to be alike by chance."""
    pairs = np.unique(
        np.sort([left, right], axis=0)[:, dataset.groups[left] != dataset.groups[right]], axis=1
    )
    sampled = pairs.shape[1] > _SAMPLE
    pairs = pairs[:, :: pairs.shape[1] // _SAMPLE + 1]
    if pairs.size:
        n_cases = len(dataset.y)
        pairs = pairs[:, _surprise(dataset.X, pairs) > 2 * np.log(n_cases) + np.log(1000)]
    if not pairs.size:
        return ""
    examples = [f"{dataset.case_ids[a]!r} and {dataset.case_ids[b]!r}" for a, b in pairs.T[:3]]
    count = "at least " * sampled + counted(pairs.shape[1], "pair")
    return f"{count} ({'; '.join(examples)}{'; ...' * (pairs.shape[1] > 3)})"


def _surprise(X: Any, pairs: np.ndarray) -> np.ndarray:
    """-log of the chance that a random case lies as near the first of a pair as the second does.

    Features count as independent. One in which the two are far apart adds next to nothing.
    """
    cohort, one, other = X[:: max(X.shape[0] // _SAMPLE, 1)], X[pairs[0]], X[pairs[1]]
    if sparse.issparse(X):
        share = ((cohort != 0).sum(axis=0) + 1) / (cohort.shape[0] + 1)
        return (one != 0).multiply(other != 0) @ -np.log(share)
    low, high = np.minimum(one, other).T, np.maximum(one, other).T
    surprise = np.zeros(pairs.shape[1])
    for column, lows, highs in zip(np.sort(cohort.T, axis=1), low, high, strict=True):
        between = np.searchsorted(column, highs, "right") - np.searchsorted(column, lows, "left")
        surprise -= np.log((between + 1) / (len(column) + 1))
    return surprise
