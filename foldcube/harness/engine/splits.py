"""The outer and inner splits that a study asks for."""

from collections.abc import Iterator

import numpy as np

from foldcube.datasets.dataset import Dataset
from foldcube.errors import InputError
from foldcube.harness.engine.seeds import derive_seed
from foldcube.harness.store.layout import Splits
from foldcube.harness.study.schema import Outer, Resampling
from foldcube.methods.splits import holdout, kfold

MOST_ASSIGNMENTS = 200_000_000


def draw(
    rule: Resampling, y: np.ndarray, groups: np.ndarray, *labels: str | int, seed: int
) -> Splits:
    """Random splits. A repeat does not depend on how many there are."""

    def repeats() -> Iterator[np.ndarray]:
        for repeat in range(rule.repeats):
            own_seed = derive_seed(seed, *labels, repeat)
            if rule.kind == "kfold":
                yield kfold(y, groups, rule.folds, own_seed, rule.stratify)
            else:
                yield np.where(holdout(y, groups, rule.test_size, own_seed, rule.stratify), 0, -1)

    return Splits(np.array(list(repeats()), dtype=np.int32))


def outer_splits(dataset: Dataset, rule: Outer, seed: int) -> Splits:
    if rule.repeats * len(dataset.y) > MOST_ASSIGNMENTS:
        raise InputError(
            f"validation.outer: {rule.repeats:,} repeats of {len(dataset.y):,} cases are more than "
            f"the limit of {MOST_ASSIGNMENTS:,}. Use fewer repeats."
        )
    if rule.kind in ("holdout", "kfold"):
        try:
            return draw(rule, dataset.y, dataset.groups, "outer", seed=seed)
        except ValueError as error:
            raise InputError(f"validation.outer: {error}") from error
    if rule.kind == "loo":
        fold = np.unique(dataset.groups, return_inverse=True)[1]
    elif rule.kind == "site":
        fold = site_folds(dataset, str(rule.column))
    else:
        fold = given_fold(dataset, rule.column or "split")
    if fold.min() == fold.max():
        raise InputError(
            f"validation.outer: kind = {rule.kind!r} puts every case on one side, so nothing is "
            "left to train or to test on. Check the column, or choose another kind."
        )
    require_whole_groups(dataset, fold)
    return Splits(fold[None].astype(np.int32))


def site_folds(dataset: Dataset, column: str) -> np.ndarray:
    sites = np.array(list(dataset.columns[column]), dtype=str)
    if (unknown := np.flatnonzero(sites == "")).size:
        raise InputError(
            f"validation.outer: case {dataset.case_ids[unknown[0]]!r} has no {column!r}, nor have "
            f"{unknown.size - 1} others. Fill in each case's site."
        )
    return np.unique(sites, return_inverse=True)[1]


def given_fold(dataset: Dataset, column: str) -> np.ndarray:
    if column not in dataset.columns:
        raise InputError(
            'validation.outer: kind = "given" needs a column that says train or test '
            '(column = "..."), or a test_table under [data].'
        )
    words = {"train": -1, "training": -1, "test": 0, "testing": 0}
    values = [str(value) for value in dataset.columns[column]]
    for case, value in zip(dataset.case_ids, values, strict=True):
        if value.strip().casefold() not in words:
            raise InputError(
                f"validation.outer: column {column!r} says {value!r} for case {case!r}. "
                "Write train or test."
            )
    return np.array([words[value.strip().casefold()] for value in values])


def require_whole_groups(dataset: Dataset, fold: np.ndarray) -> None:
    _, first_rows, group = np.unique(dataset.groups, return_index=True, return_inverse=True)
    first = first_rows[group]
    if (torn := np.flatnonzero(fold != fold[first])).size:
        one, other = dataset.case_ids[first[torn[0]]], dataset.case_ids[torn[0]]
        raise InputError(
            f"validation.outer: cases {one!r} and {other!r} are one patient or one image, but "
            f"lie on different sides of the split ({torn.size} such cases). Put them on one side."
        )
