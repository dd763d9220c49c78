import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldcube.methods.splits import holdout, kfold, nested_subset


@st.composite
def cohorts(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    n = draw(st.integers(6, 80))
    multilabel = (rng.random((n, 5)) < [0, 0.05, 0.3, 0.6, 1]).astype(int)
    y = draw(st.sampled_from([multilabel, rng.choice(3, n, p=[0.7, 0.25, 0.05]), np.zeros(n)]))
    uneven = np.r_[np.arange(5), rng.geometric(0.2, n - 5)]
    return y, draw(st.sampled_from([np.arange(n), uneven, uneven.astype(str)]))


def is_whole(part, groups):
    return all(len(set(part[groups == group])) == 1 for group in set(groups))


@given(cohorts(), st.integers(2, 5), st.booleans())
def test_folds_are_whole_groups_and_never_empty(cohort, folds, stratify):
    fold = kfold(*cohort, folds, 1, stratify)
    assert set(fold) == set(range(folds))
    assert is_whole(fold, cohort[1])
    np.testing.assert_array_equal(fold, kfold(*cohort, folds, 1, stratify))


@given(cohorts(), st.sampled_from([0.01, 0.3, 0.5, 0.99]))
def test_holdout_is_whole_groups_and_exact_without_them(cohort, test_size):
    y, groups = cohort
    test = holdout(y, groups, test_size, 2)
    assert 0 < test.sum() < len(y)
    assert is_whole(test, groups)
    expected = min(math.ceil(round(test_size * len(y), 9)), len(y) - 1)
    assert holdout(y, None, test_size, 2).sum() == expected


@given(cohorts())
def test_subsets_are_nested_whole_groups(cohort):
    masks = np.array([nested_subset(*cohort, f, 3) for f in (0.01, 0.2, 0.5, 0.8, 1)])
    assert masks[0].any() and masks[-1].all()
    assert (masks[:-1] <= masks[1:]).all()
    assert all(is_whole(mask, cohort[1]) for mask in masks)


@pytest.mark.parametrize("seed", range(10))
def test_each_class_is_split_to_within_one_case(seed):
    sizes = np.array([100, 37, 11, 3, 1])
    y = np.repeat(np.arange(5), sizes)
    fold = kfold(y, None, 5, seed)
    table = np.array([np.bincount(y[fold == f], minlength=5) for f in range(5)])
    assert np.ptp(table, axis=0).max() == np.ptp(table.sum(axis=1)) == 1
    test = holdout(y, None, 0.25, seed)
    assert np.abs(np.bincount(y[test], minlength=5) - sizes / 4).max() < 1
    subset = np.bincount(y[nested_subset(y, None, 0.25, seed)], minlength=5)
    assert subset.min() >= 1 and subset.sum() == 38
    assert np.abs(subset - sizes / 4).max() <= 2


@pytest.mark.parametrize("n", [400, 20_000])
def test_labels_are_spread_far_more_evenly_than_by_chance(n):
    y = np.random.default_rng(0).random((n, 20)) < np.geomspace(0.01, 0.4, 20)

    def spread(stratify):
        fold = kfold(y, None, 5, 0, stratify)
        assert np.ptp(np.bincount(fold)) == 0
        return np.ptp([y[fold == f].sum(axis=0) for f in range(5)], axis=0).mean()

    assert spread(True) < spread(False) / 4


def test_uneven_groups_give_even_folds_and_classes():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(121), [90, *rng.integers(1, 6, 120)])
    y = (rng.random(121) < 0.3)[groups]
    y[:90] = np.arange(90) < 27
    for seed in range(5):
        fold = kfold(y, groups, 5, seed)
        assert np.abs(np.bincount(fold) - len(y) / 5).max() <= 6
        assert np.abs(np.bincount(fold, y) - y.sum() / 5).max() <= 5


@pytest.mark.parametrize("form", ["classes", "labels", "groups"])
def test_seeds_give_different_splits_that_test_every_case(form):
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(30), rng.integers(1, 8, 30)) if form == "groups" else np.arange(60)
    y = rng.integers(2, size=60)[groups]
    if form == "labels":
        y = np.column_stack([rng.random((60, 3)) < 0.3, np.arange(60) == 0])
    tests = np.array([holdout(y, groups, 0.3, seed) for seed in range(300)])
    assert len(np.unique(tests, axis=0)) >= 295
    assert np.abs(tests.mean(axis=0) - 0.3).max() < 0.12
    folds = np.array([kfold(y, groups, 3, seed) for seed in range(100)])
    together = (folds[:, :, None] == folds[:, None]).mean(axis=0)
    assert together[groups[:, None] != groups].max() < 0.6


@pytest.mark.parametrize(
    ("split", "groups", "amount", "message"),
    [
        (kfold, [0, 0, 1, 1], 3, "3 folds cannot be made from 2 groups"),
        (kfold, None, 1, "at least 2 folds"),
        (kfold, [0, 1], 2, "4 rows, but groups"),
        (holdout, [7, 7, 7, 7], 0.5, "not 1 group"),
        (holdout, None, 30, "between 0 and 1"),
        (nested_subset, None, 0, "above 0"),
    ],
)
def test_an_impossible_split_is_refused(split, groups, amount, message):
    with pytest.raises(ValueError, match=message):
        split(np.array([0, 1, 0, 1]), groups, amount, 0)
