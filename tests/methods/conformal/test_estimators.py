"""The estimators' contract, and their guarantee."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import (
    MLKNN,
    ConformalClassifier,
    ConformalForest,
    ConformalKNN,
    ConformalNB,
    Forest,
)
from foldcube.methods.protocols import Calibrated, GridPath, LeaveOneOutPath, predict_with_scores
from tests.methods.conformal import reference

DEFAULTS = [
    ConformalForest(n_estimators=20),
    ConformalKNN(),
    ConformalNB(),
    ConformalClassifier(Forest(10)),
]
EVERY_MODE = [
    clone(model).set_params(mode=mode, random_state=0)
    for model in DEFAULTS
    for mode in model._modes
]


@parametrize_with_checks(DEFAULTS)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([model for model in EVERY_MODE if model.mode != "split"])
def test_scikit_learn_contract_in_other_modes(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", EVERY_MODE, ids=repr)
@pytest.mark.parametrize("multilabel", [False, True])
def test_grid_path_equals_refitting(model, multilabel):
    X, Y, groups = reference.cohort(0, n=50, grouped=True)
    y = Y if multilabel else np.array(list("abc"))[Y.sum(axis=1) % 3]
    candidates = [{}, {"confidence": 0.5, "smoothed": True}, {"class_conditional": True}]
    if "n_neighbors" in model.get_params():
        candidates += [{"n_neighbors": 90}, {"n_neighbors": 1, "twins": "drop"}, {"n_neighbors": 2}]
    assert all(isinstance(model, kind) for kind in (Calibrated, GridPath, LeaveOneOutPath))
    mask = clone(model).set_params(random_state=1).calibration_rows(y[10:], groups[10:])
    path = model.grid_path(X[10:], y[10:], X[:10], candidates, groups[10:], calibration=mask)
    assert not hasattr(model, "classes_")
    for i, candidate in enumerate(candidates):
        fitted = clone(model).set_params(**candidate).fit(X[10:], y[10:], groups[10:], mask)
        expected = predict_with_scores(fitted, X[:10])
        np.testing.assert_array_equal(path.score[i], expected.score)
        np.testing.assert_array_equal(path.predicted[i], expected.predicted)
        np.testing.assert_array_equal(fitted.p_values(X[4:5]), expected.score[4:5])


@pytest.mark.parametrize("model", EVERY_MODE, ids=repr)
def test_p_values_are_bounded_and_regions_nested(model):
    X, Y, _ = reference.cohort(1, n=40)
    Y = np.column_stack([Y, np.zeros(40), np.ones(40)])
    model = clone(model).fit(sparse.csr_array(X[:30]), Y[:30])
    size = {"split": 9, "paper": Y[:30].sum()}.get(model.mode, 30)
    p = model.p_values(X[30:])
    np.testing.assert_allclose(p * (size + 1), np.round(p * (size + 1)))
    assert p.min() >= 1 / (size + 1) and p.max() <= 1
    levels = [0, 0.3, 0.6, 0.85, 1 - 0.99 / (size + 1)]
    regions = np.array([model.predict_set(X[30:], level) for level in levels])
    assert regions.dtype == bool and (regions[:-1] <= regions[1:]).all()
    assert regions[-1].all() and not regions[0].any()


def draw(rng, n_patients, rows_each=1):
    """Patients with three labels that depend on noisy features."""
    groups = np.repeat(np.arange(n_patients), rows_each)
    Y = rng.random((n_patients, 3)) < 0.5
    Y[np.arange(n_patients), rng.integers(3, size=n_patients)] = True
    X = Y + rng.normal(scale=0.6, size=Y.shape)
    return X[groups] + rng.normal(scale=0.3, size=(len(groups), 3)), Y[groups], groups


def assert_guarantee(shares, confidence, n_calibration):
    error = 3 * np.std(shares, ddof=1) / np.sqrt(len(shares))
    assert confidence - error <= np.mean(shares) <= confidence + 1 / (n_calibration + 1) + error


@pytest.mark.parametrize(
    ("model", "rows_each"),
    [
        (ConformalForest(n_estimators=60, n_neighbors=15), 1),
        (ConformalKNN(), 1),
        (ConformalKNN(), 3),
        (ConformalNB(), 1),
        (ConformalClassifier(MLKNN(), smoothed=True), 1),
    ],
    ids=repr,
)
def test_a_region_holds_a_patients_whole_label_set_at_its_confidence(model, rows_each):
    rng, levels, shares = np.random.default_rng(0), np.array([0.8, 0.9, 0.95]), []
    for seed in range(150):
        X, Y, _ = draw(rng, 100, rows_each)
        p = clone(model).set_params(random_state=seed).fit(*draw(rng, 130, rows_each)).p_values(X)
        weakest = np.where(Y, p, 1).reshape(100, -1).min(axis=1)
        shares.append((weakest[:, None] > np.round(1 - levels, 12)).mean(axis=0))
    for confidence, column in zip(levels, np.transpose(shares), strict=True):
        assert_guarantee(column, confidence, 39)


def test_class_conditional_regions_hold_the_rare_class_too():
    rng, shares = np.random.default_rng(0), {False: [], True: []}
    for seed in range(100):
        y = (rng.random(600) < 0.15).astype(int)
        X, X_rare = rng.normal(size=(600, 1)) + y[:, None], rng.normal(size=(100, 1)) + 1
        for conditional, found in shares.items():
            model = ConformalNB(class_conditional=conditional, random_state=seed).fit(X, y)
            found.append(model.predict_set(X_rare, 0.8)[:, 1].mean())
    assert_guarantee(shares[True], 0.8, 27)
    assert np.mean(shares[False]) < 0.4


@pytest.mark.parametrize(
    "estimator", [None, LinearSVC(), LogisticRegression(), RandomForestClassifier(10)], ids=repr
)
def test_the_wrapper_takes_any_scoring_estimator(estimator):
    X, y = load_wine(return_X_y=True)
    X, names = (X - X.mean(axis=0)) / X.std(axis=0), np.array(["c", "a", "b"])[y]
    model = ConformalClassifier(estimator, random_state=0)
    for target in (names, y == 0):
        assert model.fit(X[::2], target[::2]).score(X[1::2], target[1::2]) > 0.85
    Y = np.column_stack([y == 0, y < 2, y == 2, y < 0])
    region = model.fit(X[::2], Y[::2]).predict_set(X[1::2], 0.8)
    assert (region >= Y[1::2]).all(axis=1).mean() > 0.6 and (region > Y[1::2]).mean() < 0.05


@pytest.mark.parametrize("model", [*DEFAULTS[:3], ConformalClassifier(LogisticRegression())])
@pytest.mark.parametrize("n_seen", [1, 2])
def test_a_class_seen_only_in_calibration_is_never_the_prediction(model, n_seen):
    y = np.array([1, n_seen] * 10 + [0] + [1, n_seen] * 5)
    X = y[:, None] + np.random.default_rng(0).normal(scale=0.1, size=(31, 1))
    model = clone(model).set_params(class_conditional=True).fit(X, y, None, np.arange(31) >= 20)
    assert model.p_values(X).shape == (31, n_seen + 1)
    np.testing.assert_array_equal(model.predict(X[:20]), y[:20])


def test_calibration_rows_take_whole_patients_whatever_their_labels():
    groups, model = np.arange(100) % 40, ConformalKNN(random_state=0)
    mask = model.calibration_rows(np.arange(100) % 2, groups)
    assert len(set(groups[mask])) == 12 and not set(groups[mask]) & set(groups[~mask])
    np.testing.assert_array_equal(mask, model.calibration_rows(np.arange(100) > 90, groups))
    assert not model.calibrates_on_every_row
    assert model.set_params(mode="cross").calibration_rows(groups, groups) is None
    assert model.calibrates_on_every_row


@pytest.mark.parametrize(
    ("params", "calibration", "words"),
    [
        ({"mode": "oob"}, None, "mode of ConformalKNN must be one of 'split', 'cross', 'paper'"),
        ({"twins": "both"}, None, "twins"),
        ({"n_neighbors": 0}, None, "n_neighbors"),
        ({"confidence": 90}, None, "confidence"),
        ({"calibration_size": 1}, None, "calibration_size"),
        ({}, [0, 1], "boolean mask"),
        ({}, [True] * 4, "both to fit"),
        ({}, [True, False, False, False], "all of a patient's rows"),
    ],
)
def test_bad_input_is_named(params, calibration, words):
    with pytest.raises(ValueError, match=words):
        ConformalKNN(**params).fit([[0], [1], [2], [3]], [0, 1, 0, 1], [0, 0, 1, 2], calibration)


def test_smoothing_ignores_the_sign_of_a_zero():
    model = ConformalKNN(smoothed=True, random_state=0).fit(*load_wine(return_X_y=True))
    zeros = np.zeros((1, 13))
    np.testing.assert_array_equal(model.p_values(-zeros), model.p_values(zeros))
