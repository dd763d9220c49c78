"""The contract of every classifier built on PathClassifier, the fuzzy ones among them."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import (
    L2TSK,
    RBFSVM,
    FuzzySVM,
    LinearSVM,
    Logistic,
    Prior,
    SoftLabelTSK,
    ZeroTSK,
)
from foldcube.methods.protocols import predict_with_scores
from tests.methods.single_label import cohort

RULES = {"n_rules": [7, 2], "h": [1, 10]}
COSTS = [100, 0.01, 3, 1, 0.125, 1000]
GRIDS = [
    (ZeroTSK(random_state=0), {**RULES, "alpha": [1, 0.01], "m": ["auto", 2]}),
    (SoftLabelTSK(random_state=0), {**RULES, "alpha": [1, 0.01], "gamma": [1, 0.001, 0]}),
    (L2TSK(random_state=0), {**RULES, "tau": [10, 0.01, 1e-4]}),
    (FuzzySVM(random_state=0), {**RULES, "C": COSTS}),
    (FuzzySVM(mode="online", random_state=0), {**RULES, "threshold": [0.2, 0.8], "C": [8, 0.3]}),
    (LinearSVM(), {"C": COSTS}),
    (RBFSVM(), {"C": COSTS, "sigma": [1000, 1, 0.001, "scale"]}),
    (Logistic(), {"C": COSTS}),
    (Prior(), {}),
]
MODELS = [model for model, _ in GRIDS]
every_model = pytest.mark.parametrize("model", MODELS, ids=repr)


@parametrize_with_checks(MODELS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("model", "grid"), GRIDS, ids=map(repr, MODELS))
def test_a_path_equals_refitting_whatever_else_is_on_it(model, grid, n_classes):
    X, y, new = cohort(n_classes=n_classes)
    points = list(ParameterGrid(grid))
    path = model.grid_path(X, y, new, points)
    assert not hasattr(model, "classes_")
    for point, score, predicted in zip(points, *path, strict=True):
        refit = predict_with_scores(clone(model).set_params(**point).fit(X, y), new)
        np.testing.assert_allclose(score, refit.score, rtol=0, atol=1e-9)
        np.testing.assert_array_equal(predicted, refit.predicted)
    few = model.grid_path(X, y, new, points[::-3])
    np.testing.assert_allclose(few.score, path.score[::-3], rtol=0, atol=1e-9)


@every_model
def test_a_new_case_does_not_depend_on_the_others(model):
    X, y, new = cohort()
    fitted = clone(model).fit(X, y)
    with_outlier = fitted.outputs(np.vstack([new, np.full(6, 1e6)]))
    assert np.isfinite(with_outlier).all()
    np.testing.assert_allclose(with_outlier[:1], fitted.outputs(new[:1]), atol=1e-9)


@every_model
def test_the_layout_in_memory_changes_nothing(model):
    X, y, new = cohort()
    other = clone(model).fit(np.asfortranarray(X), y.astype(str)).outputs(np.asfortranarray(new))
    np.testing.assert_allclose(other, clone(model).fit(X, y).outputs(new), atol=1e-6)


def awkward_cohorts():
    X, y, _ = cohort(40)
    random = np.random.default_rng(0)
    return {
        "constant": (np.ones_like(X), y),
        "one class": (X, np.zeros_like(y)),
        "a class of one": (X, np.r_[3, y[1:]]),
        "a case a class": (X[:3], np.arange(3)),
        "repeated rows": (np.tile(X[:4], (10, 1)), y),
        "binary": (X.round(), y),
        "wide": (random.random((40, 1000)), y),
        "unscaled": (X * np.logspace(-6, 3, 6) + 1e4, y),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", awkward_cohorts())
@every_model
def test_awkward_cohorts_give_finite_outputs(model, kind):
    X, y = awkward_cohorts()[kind]
    fitted = clone(model).fit(X, y)
    assert np.isfinite(fitted.outputs(X)).all()
    assert set(fitted.predict(X)) <= set(y)


@every_model
def test_without_information_the_commonest_class_is_predicted(model):
    X, y = np.zeros((12, 2)), np.array(list("abbbbbbbbcca"))
    assert set(clone(model).fit(X, y).predict(X)) == {"b"}


@pytest.mark.parametrize(
    ("model", "point", "message"),
    [
        (ZeroTSK(), {"n_rules": 2.5}, "n_rules of ZeroTSK must be a whole number from 1; got 2.5"),
        (ZeroTSK(), {"m": 1}, "'auto' or a number above 1"),
        (ZeroTSK(), {"rules": 3}, "Did you mean 'n_rules'"),
        (SoftLabelTSK(), {"gamma": -1}, "a number from 0"),
        (FuzzySVM(), {"mode": "batch"}, "'fcm' or 'online'"),
        (RBFSVM(), {"C": np.inf}, "a number above 0"),
        (Logistic(), {"C": np.nan}, "a number above 0"),
        (LinearSVM(), {"C": "1"}, "a number above 0; got '1'"),
    ],
)
def test_bad_parameters_are_named(model, point, message):
    with pytest.raises(ValueError, match=message):
        model.grid_path(*cohort(), [{}, point])
