"""Each classifier's THEN parts, held to its published objective on the rules that it found."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from benchmarks.speed import fuzzy_plain as plain
from foldcube.harness.study.registry import build
from foldcube.methods import L2TSK, FuzzySVM, SoftLabelTSK, ZeroTSK
from foldcube.methods.baselines import similarity
from foldcube.methods.fuzzy import soft_label
from foldcube.methods.fuzzy.soft_label import ClassGraph, alternate
from tests.methods.single_label import cohort

X, y, NEW = cohort()
Y = np.eye(3)[y]


def strengths(model, cases=X):
    return plain.strengths_of(cases, model.centres_, model.variances_)


def shortfalls(design, consequents, truth=Y):
    return np.maximum((2 * truth - 1) * (truth - design @ consequents), 0)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "settings", "tolerance"),
    [
        ("zero-tsk", {"alpha": 0.03}, 1e-10),
        ("lr-zero-tsk", {"gamma": 0}, 1e-8),
        ("lr-zero-tsk", {"alpha": 0.3, "gamma": 0.1}, 1e-8),
        ("l2-tsk", {"n_rules": 3}, 2e-3),
        ("l2-tsk", {"n_rules": 12, "tau": 1}, 2e-3),
    ],
)
def test_outputs_are_those_of_the_plain_twin(name, settings, tolerance, n_classes):
    X, y, new = cohort(n_classes=n_classes)
    model = build("estimator", name, {**settings, "random_state": 0}).fit(X, y)
    twin = plain.PlainTSK(name, **settings).fit_consequents(X, y, model.centres_, model.variances_)
    np.testing.assert_allclose(model.outputs(new), twin.outputs(new), atol=tolerance)


def test_one_rule_holds_the_shrunken_class_frequencies():
    model = ZeroTSK(n_rules=1, alpha=1).fit(X[:4], list("abbb"))
    np.testing.assert_allclose(model.describe()["consequents"], [[1 / 5, 3 / 5]])


@given(
    seed=st.integers(0, 10**6),
    n_rules=st.integers(1, 30),
    alpha=st.sampled_from([1e-4, 0.01, 1]),
    gamma=st.sampled_from([0, 0.001, 1]),
    h=st.sampled_from([0.1, 1, 100]),
)
def test_the_soft_label_gradient_vanishes(seed, n_rules, alpha, gamma, h):
    X, y, _ = cohort(seed=seed)
    model = SoftLabelTSK(n_rules, alpha, gamma, h=h, random_state=seed).fit(X, y)
    design, truth, found = strengths(model, X), np.eye(3)[y], model.consequents_
    penalty = alpha * np.eye(n_rules) + gamma * plain.roughness(X, truth, design)
    pull = (2 * truth - 1) * shortfalls(design, found, truth)
    assert np.abs(penalty @ found - design.T @ pull).max() < 1e-8


def test_the_published_solver_descends_to_the_same_optimum():
    exact = SoftLabelTSK(5, alpha=0.1, random_state=0).fit(X, y)
    published = SoftLabelTSK(5, alpha=0.1, solver="published", tol=1e-18, random_state=0).fit(X, y)
    np.testing.assert_allclose(published.consequents_, exact.consequents_, atol=1e-6)
    design = strengths(exact)
    rounds = islice(alternate(design, Y, np.eye(5), np.ones_like(Y)), 30)
    values = [(shortfalls(design, each) ** 2).sum() + (each**2).sum() for each in rounds]
    assert np.diff(values).max() < 1e-12
    with pytest.warns(ConvergenceWarning, match="solver='exact'"):
        published.set_params(max_rounds=2).fit(X, y)


def test_without_relaxation_or_graph_it_is_the_zero_order_model():
    model = ZeroTSK(5, alpha=0.1, random_state=0).fit(X, y)
    first = next(alternate(strengths(model), Y, 0.1 * np.eye(5), np.zeros_like(Y)))
    np.testing.assert_allclose(first, model.consequents_)


def test_a_graph_too_large_to_keep_gives_the_same_roughness(monkeypatch):
    monkeypatch.setattr(soft_label, "_LARGEST_KEPT_GRAPH", 0)
    monkeypatch.setattr(similarity, "_BLOCK_ENTRIES", 1)
    X, y, _ = cohort(250)
    design, truth = strengths(ZeroTSK(random_state=0).fit(X, y), X), np.eye(3)[y]
    expected = plain.roughness(X, truth, design)
    np.testing.assert_allclose(ClassGraph(X, truth).roughness(design), expected, atol=1e-9)


@pytest.mark.parametrize("n_rules", [2, 15], ids=["by weight", "by case"])
@pytest.mark.parametrize("tau", [1e-4, 0.01, 10])
def test_the_tube_meets_its_dual(n_rules, tau):
    model = L2TSK(n_rules, tau, random_state=0).fit(X, y)
    twin = plain.PlainTSK("l2-tsk")
    twin.rules_ = model.centres_, model.variances_
    design, targets = twin.design(X), 2 * Y[:, 0] - 1
    weights = model.consequents_[..., 0].ravel()

    def primal(epsilon):
        return plain.tube_objective(np.append(weights, epsilon), design, targets, tau)[0]

    best = minimize(primal, [0], method="Nelder-Mead", options={"xatol": 1e-9})
    residuals = targets - design @ weights
    slacks = np.maximum([residuals - best.x, -residuals - best.x], 0)
    assert slacks.sum() / len(X) == pytest.approx(1)
    dual = slacks / slacks.sum()
    signed = dual[0] - dual[1]
    value = tau * signed @ targets - ((signed @ design) ** 2).sum()
    value -= len(X) * tau / 2 * (dual**2).sum()
    assert best.fun == pytest.approx(2 * value / tau**2, rel=1e-7)


@pytest.mark.parametrize("mode", ["fcm", "online"])
@pytest.mark.parametrize("C", [0.125, 5, 128])
def test_the_fuzzy_svm_is_a_linear_svm_on_the_strengths(mode, C):
    model = FuzzySVM(8, C, mode, threshold=0.8, random_state=0).fit(X, y)
    for own, found in zip(Y.T, model.outputs(NEW).T, strict=True):
        peer = SVC(C=C, kernel="linear", tol=1e-5).fit(strengths(model), own)
        np.testing.assert_allclose(found, peer.decision_function(strengths(model, NEW)), atol=2e-3)


@pytest.mark.parametrize(("threshold", "most"), [(1e-9, 9), (0.6, 90), (0.8, 90), (0.8, 4)])
def test_online_rules_come_from_one_pass(threshold, most):
    first, *rest = np.random.default_rng(3).permutation(X)
    centres, deviations = [first], [0.3]
    for row in rest:
        distances = np.linalg.norm(row - np.array(centres), axis=1)
        best = np.exp(-((distances / deviations) ** 2) / (2 * len(row))).max()
        if best < threshold and len(centres) < most:
            centres.append(row)
            deviations.append(max(0.5 * distances.min() / np.sqrt(len(row)), 0.01))
    model = FuzzySVM(most, mode="online", threshold=threshold, random_state=3).fit(X, y)
    np.testing.assert_array_equal(model.centres_, centres)
    np.testing.assert_allclose(model.variances_[:, 0], np.square(deviations))
