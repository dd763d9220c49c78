import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits, make_classification, make_multilabel_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import Forest
from foldcube.methods.forest.cuts import Rules
from foldcube.methods.forest.gini import Targets
from foldcube.methods.forest.growth import UNLIMITED_DEPTH, draw_patients, grow, tree_seeds


@parametrize_with_checks(
    [Forest(5), Forest(5, splitter="random")],
    expected_failed_checks=lambda _: {
        "check_classifiers_multilabel_output_format_predict_proba": "a share may be exactly 0 or 1"
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def mixed_table(rng, n):
    """Continuous, tied, binary, sparse and constant columns, with some rows repeated."""
    X = np.column_stack(
        [
            rng.normal(size=n),
            rng.integers(-2, 3, n),
            rng.random(n) < 0.4,
            rng.random(n) * (rng.random(n) < 0.1),
            np.full(n, 3.0),
        ]
    )
    X[: n // 5] = X[-(n // 5) :]
    return X


def purity(labels, mass):
    return (labels.sum(axis=0) ** 2).sum() / mass.sum()


def cut_purity(labels, mass, high):
    return purity(labels[high], mass[high]) + purity(labels[~high], mass[~high])


def check_subtree(trees, node, X, labels, mass, least):
    """Every cut is the best that trying all of them finds; a leaf is pure or cannot be cut."""
    cuts = [column > value for column in X.T for value in np.unique(column)[:-1]]
    cuts = [high for high in cuts if least <= high.sum() <= len(X) - least]
    if (leaf := trees.leaf[node]) >= 0:
        entries = slice(*trees.share_start[leaf : leaf + 2].astype(int))
        shares = np.zeros(labels.shape[1])
        shares[trees.share_label[entries]] = trees.share[entries]
        np.testing.assert_allclose(shares, labels.sum(axis=0) / mass.sum())
        assert not cuts or np.isin(shares, [0, 1]).all()
        return
    column, threshold = X[:, trees.feature[node]], trees.threshold[node]
    high = column > threshold
    assert least <= high.sum() <= len(X) - least
    assert threshold == pytest.approx((column[high].min() + column[~high].max()) / 2, abs=1e-7)
    best = max(cut_purity(labels, mass, cut) for cut in cuts)
    assert cut_purity(labels, mass, high) == pytest.approx(best, rel=1e-6)
    for child, side in enumerate([~high, high], trees.low[node]):
        check_subtree(trees, child, X[side], labels[side], mass[side], least)


@given(
    seed=st.integers(0, 10**6),
    n_labels=st.sampled_from([2, 5, 16, 17]),
    copy_per_label=st.booleans(),
    least=st.sampled_from([1, 3]),
)
def test_every_cut_is_the_best_by_brute_force(seed, n_labels, copy_per_label, least):
    rng = np.random.default_rng(seed)
    X, labels = mixed_table(rng, 50), rng.random((50, n_labels)) < 0.4
    seeds, targets = tree_seeds(seed, 1), Targets.of_labels(labels, copy_per_label)
    draws = draw_patients(seeds, np.arange(50), 50)
    trees = grow(X, targets, draws, seeds, Rules(False, 5, UNLIMITED_DEPTH, least))
    weight = draws[0].astype(int)
    mass = weight * targets.copies
    used = mass > 0
    weighted = (labels * weight[:, None])[used]
    check_subtree(trees, trees.root[0], X[used], weighted, mass[used], least)


def test_small_nodes_of_a_long_table_are_cut_exactly():
    rng = np.random.default_rng(0)
    X, classes = rng.normal(size=(9000, 2)), rng.integers(3, size=9000)
    draws = (rng.random((1, 9000)) < 0.01).astype(np.uint8)
    rules = Rules(False, 2, UNLIMITED_DEPTH, 1)
    trees = grow(X, Targets.of_classes(classes, 3), draws, tree_seeds(0, 1), rules)
    used = draws[0] > 0
    check_subtree(trees, trees.root[0], X[used], np.eye(3)[classes[used]], np.ones(used.sum()), 1)


@pytest.mark.parametrize(
    ("splitter", "peer"), [("best", RandomForestClassifier), ("random", ExtraTreesClassifier)]
)
@pytest.mark.parametrize("table", ["digits", "continuous"])
def test_accuracy_and_size_match_scikit_learn(splitter, peer, table):
    X, y = (
        load_digits(return_X_y=True)
        if table == "digits"
        else make_classification(1800, 30, n_informative=8, n_classes=3, random_state=0)
    )
    ours = Forest(splitter=splitter, random_state=0).fit(X[:500], y[:500])
    theirs = peer(random_state=0).fit(X[:500], y[:500])
    assert ours.score(X[500:], y[500:]) == pytest.approx(theirs.score(X[500:], y[500:]), abs=0.025)
    leaves = np.mean([tree.get_n_leaves() for tree in theirs])
    assert ours.apply(X[:500]).max(axis=0).mean() + 1 == pytest.approx(leaves, rel=0.04)


def test_sparse_label_sets_match_a_regression_forest():
    X, y = make_multilabel_classification(900, 300, n_classes=20, length=15, random_state=0)
    ours = Forest(random_state=0).fit(sparse.csr_array(X[:300]), y[:300]).predict_proba(X[300:])
    theirs = RandomForestRegressor(max_features="sqrt", random_state=0).fit(X[:300], y[:300])
    precision = [
        label_ranking_average_precision_score(y[300:], score)
        for score in (ours, theirs.predict(X[300:]))
    ]
    assert precision[0] == pytest.approx(precision[1], abs=0.025)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("signed", [False, True])
def test_results_ignore_storage_scaling_and_batch(splitter, signed):
    rng = np.random.default_rng(1)
    X, y = mixed_table(rng, 5000), rng.random((200, 3)) < 0.4
    X = X if signed else np.abs(X)
    forest = Forest(10, splitter=splitter, random_state=0)
    expected = forest.fit(X[:200], y).predict_proba(X)
    np.testing.assert_array_equal(forest.predict_proba(X[4500:4501]), expected[4500:4501])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forest)).predict_proba(X), expected)
    for table in (sparse.csr_array(X), np.asfortranarray(X), X / 3 + 0.1):
        np.testing.assert_array_equal(forest.fit(table[:200], y).predict_proba(table), expected)


@pytest.mark.parametrize("splitter", ["best", "random"])
def test_row_order_does_not_matter_and_a_small_forest_begins_a_large_one(splitter):
    rng = np.random.default_rng(4)
    X, y, groups = mixed_table(rng, 150), rng.integers(3, size=150), np.arange(150) // 2
    order = rng.permutation(150)
    small = Forest(5, splitter, random_state=0).fit(X, y, groups)
    large = Forest(9, splitter, random_state=0).fit(X[order], y[order], groups[order])
    np.testing.assert_array_equal(small.apply(X), large.apply(X)[:, :5])


@pytest.mark.parametrize("n_rows", [1, 7, 8, 9, 203])
def test_rows_reach_the_leaves_that_a_plain_walk_reaches(n_rows):
    rng = np.random.default_rng(n_rows)
    X, y = rng.normal(size=(80, 400)), rng.integers(3, size=80)
    trees, new = Forest(3, random_state=0).fit(X, y).trees_, rng.normal(size=(n_rows, 400))
    for root, leaves in zip(trees.root, trees.leaves(new), strict=True):
        for row, leaf in zip(new, leaves, strict=True):
            node = root
            while trees.leaf[node] < 0:
                node = trees.low[node] + (row[trees.feature[node]] > trees.threshold[node])
            assert trees.leaf[node] == leaf


def test_a_patient_is_drawn_whole_and_undrawn_labels_do_not_matter():
    rng = np.random.default_rng(2)
    X, y, groups = rng.normal(size=(120, 4)), rng.integers(2, size=120), np.arange(120) % 40
    forest = Forest(300, random_state=0).fit(X, y, groups=[f"p{group}" for group in groups])
    out_of_bag = forest.out_of_bag_
    np.testing.assert_array_equal(out_of_bag[:40], out_of_bag[80:])
    assert out_of_bag.mean() == pytest.approx((39 / 40) ** 40, abs=0.015)
    flipped = Forest(300, random_state=0).fit(X, y ^ (groups == 0), [f"p{g}" for g in groups])
    same = (forest.apply(X) == flipped.apply(X)).all(axis=0)
    assert same[out_of_bag[0]].all()
    assert not same[~out_of_bag[0]].all()


def test_constant_labels_depth_and_extreme_values():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(60, 1))
    y = np.column_stack([np.ones(60), np.zeros(60), rng.integers(2, size=60)])
    forest = Forest(7, max_depth=2, random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest.predict_proba(X)[:, :2], y[:, :2])
    assert forest.apply(X).max() == 3
    X = np.array([[-1.7e308], [0], [5e-324], [1], [np.nextafter(1, 2)], [1.7e308]])
    for splitter in ("best", "random"):
        forest = Forest(3, splitter=splitter, bootstrap=False).fit(X, np.arange(6))
        np.testing.assert_array_equal(forest.predict(X), np.arange(6))


@pytest.mark.parametrize(
    "params",
    [
        {"splitter": "extra"},
        {"n_estimators": 0},
        {"n_estimators": 2.5},
        {"max_features": 1.5},
        {"max_depth": 0},
        {"min_samples_leaf": 0},
        {"bootstrap": "yes"},
    ],
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        Forest(**params).fit([[0], [1]], [0, 1])
