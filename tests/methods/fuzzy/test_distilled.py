import json

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs, make_circles
from sklearn.metrics import recall_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import DistilledTSK
from foldcube.methods.protocols import predict_with_scores

WINE = load_wine(return_X_y=True)


@parametrize_with_checks([DistilledTSK(n_rules=4)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("n_rules", "max_conditions"), [(3, 1), (6, 2), (12, 5), (2, 3)])
def test_limits_hold(n_rules, max_conditions):
    model = DistilledTSK(n_rules, max_conditions, random_state=0).fit(*WINE)
    assert len(model.consequents_) <= n_rules
    assert 1 <= model.conditions_.sum(axis=1).max() <= max_conditions


def test_a_feature_that_no_rule_names_cannot_change_an_output():
    X, y = WINE
    model = DistilledTSK(n_rules=3, max_conditions=2, random_state=0).fit(X, y)
    changed = np.where(model.conditions_.any(axis=0), X, -1e9)
    np.testing.assert_array_equal(model.decision_function(changed), model.decision_function(X))
    assert model.score(X, y) > 0.9


def test_pruning_finds_the_two_features_that_matter():
    rng = np.random.default_rng(0)
    rings, y = make_circles(900, noise=0.08, factor=0.3, random_state=0)
    X = np.column_stack([rng.lognormal(size=(900, 4)), rings, np.ones(900)])
    model = DistilledTSK(n_rules=4, max_conditions=2, random_state=0).fit(X[:700], y[:700])
    assert set(np.argsort(model.conditions_.sum(axis=0))[-2:]) == {4, 5}
    assert not model.conditions_[:, 6].any()
    assert model.score(X[700:], y[700:]) > 0.97


def test_a_larger_penalty_gives_shorter_rules():
    counts = [
        DistilledTSK(max_conditions=None, alpha=alpha, random_state=0).fit(*WINE).conditions_.sum()
        for alpha in (0, 3e-4, 1e-2)
    ]
    assert counts[0] > counts[1] > counts[2]


def test_the_description_alone_gives_the_outputs():
    X, y = WINE
    model = DistilledTSK(n_rules=5, max_conditions=3, random_state=0).fit(X[::2], y[::2])
    rules = json.loads(json.dumps(model.describe(), default=np.ndarray.tolist, allow_nan=False))
    firing = np.ones((len(X), len(rules["centres"])))
    for k, j in np.argwhere(rules["conditions"]):
        z = np.interp(X[:, j], rules["knots"][j], rules["normal_scores"][j])
        firing[:, k] *= np.exp(-((z - rules["centres"][k][j]) ** 2) / 2 / rules["variances"][k][j])
    outputs = firing / firing.sum(axis=1, keepdims=True) @ rules["consequents"]
    np.testing.assert_allclose(model.decision_function(X), outputs, atol=1e-10)


def test_balanced_weights_find_more_of_a_rare_class():
    X, y = make_blobs([2700, 300], centers=[[0, 0], [1.2, 0]], random_state=0)
    recalls = {}
    for weight in ("balanced", None):
        model = DistilledTSK(class_weight=weight, random_state=0).fit(X[:400], y[:400])
        recalls[weight] = recall_score(y[400:], model.predict(X[400:]))
    assert recalls["balanced"] > 0.6 > 0.35 > recalls[None]


def test_grid_path_equals_refitting():
    X, y = WINE
    groups = np.arange(len(y)) // 3
    base = DistilledTSK(random_state=1)
    candidates = [{"n_rules": 3}, {"max_conditions": 2}, {"class_weight": None}, {"alpha": 0.01}]
    path = base.grid_path(X, y, X[::7], candidates, groups)
    for index, candidate in enumerate(candidates):
        plain = predict_with_scores(clone(base).set_params(**candidate).fit(X, y, groups), X[::7])
        np.testing.assert_allclose(path.score[index], plain.score, atol=1e-9)
        np.testing.assert_array_equal(path.predicted[index], plain.predicted)
    assert not hasattr(base, "classes_")


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([[0.0], [1.0], [2.0]], ["a", "a", "a"], ["a", "a", "a"]),
        ([[0.0], [0.0], [1.0], [1.0]], ["a", "a", "b", "b"], ["a", "a", "b", "b"]),
        ([[0.0, 5.0], [1.0, 5.0], [2.0, 5.0]], ["a", "b", "c"], ["a", "b", "c"]),
        ([[3.0]] * 4, ["a", "b", "b", "b"], ["b"] * 4),
    ],
)
def test_degenerate_folds(X, y, expected):
    model = DistilledTSK(class_weight=None, random_state=0).fit(X, y)
    assert model.predict(X).tolist() == expected


@pytest.mark.parametrize(
    "bad", [{"n_rules": 0}, {"max_conditions": 0}, {"alpha": -1}, {"alpha": np.nan}]
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        DistilledTSK(**bad).fit(*WINE)
