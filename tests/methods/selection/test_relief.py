import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import PCCMLRF, MLReliefF
from foldcube.methods.matrices import range_gain
from foldcube.methods.selection.relief_weights import relief_weights

X = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [1, 0.5, 0, 1], [0, 1, 1, 0], [0, 0, 1, 1]])
Y = np.array([[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]])


@parametrize_with_checks([PCCMLRF(), MLReliefF()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def similarity(a, b, pearson):
    if not pearson:
        return max(round(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1), 10), 0)
    rho = np.corrcoef(a, b)[0, 1] if np.ptp(a) and np.ptp(b) else float(np.array_equal(a, b))
    return 1 / max(1 - round(rho, 10), 1e-6)


def plain_weights(X, Y, visits, k, pearson):
    ranges, total = np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1), np.zeros(X.shape[1])
    for t, own in enumerate(Y):
        sims = np.array([similarity(X[t], row, pearson) for row in X])
        distance = {}
        for label, has in enumerate(Y.T):
            near = [j for j in np.argsort(-sims, kind="stable") if has[j] and j != t][:k]
            if near:
                weights = sims[near] if sims[near].any() else None
                distance[label] = np.average(abs(X[near] - X[t]) / ranges, 0, weights)
        if hits := [distance[c] for c in distance if own[c]]:
            total -= visits[t] * np.mean(hits, axis=0)
        if misses := [c for c in distance if not own[c]]:
            total += visits[t] * np.average([distance[c] for c in misses], 0, Y.sum(0)[misses])
    return total / visits.sum()


@given(st.integers(0, 999), st.sampled_from([0.03, 0.1, 0.5, 1]), st.booleans(), st.integers(1, 30))
def test_weights_equal_the_formula_with_duplicates_and_empty_rows(seed, density, pearson, k):
    rng = np.random.default_rng(seed)
    X = rng.choice([-1, 1, 1, 2.5], (16, 14)) * (rng.random((16, 14)) < density)
    X[0], X[1], X[2], X[3], X[4] = 0, 0, 2, X[5], 2 * X[5]
    Y, visits = rng.random((16, 5)) < [0, 0.1, 0.3, 0.5, 0.6], rng.integers(3, size=16)
    expected = plain_weights(X, Y, visits, k, pearson)
    assert np.abs(expected).max() <= 1
    for form in (np.asarray, sparse.csr_array, sparse.csr_matrix):
        found = relief_weights(form(X), sparse.csr_array(Y), visits, k, pearson)
        np.testing.assert_allclose(found * range_gain(form(X)), expected, atol=1e-9)


def test_worked_example():
    def weights(Y, mode):
        return PCCMLRF(n_neighbors=2, mode=mode).fit(X, Y).weights_

    assert weights(Y, "label") == pytest.approx([0.4239, -0.0236, 0.4239, -0.1056], abs=5e-5)
    assert weights(Y, "labelset") == pytest.approx([0.6667, 0.1329, 0.6667, 0.6667], abs=5e-5)
    cosine = relief_weights(X, sparse.csr_array(Y), np.ones(5), 2, pearson=False)
    assert cosine == pytest.approx([0.3974, -0.0345, 0.3974, -0.1131], abs=5e-5)
    classes = np.array([0, 0, 0, 1, 2])
    for y in (classes, np.eye(3)[classes]):
        for mode in ("label", "labelset"):
            assert weights(y, mode) == pytest.approx([0.9, 0.0839, 0.9, 0.0985], abs=5e-5)


def test_many_draws_approach_a_visit_to_every_case():
    found = MLReliefF(n_neighbors=2, n_draws=10**6, random_state=0).fit(X, Y).weights_
    assert found == pytest.approx([0.3974, -0.0345, 0.3974, -0.1131], abs=2e-3)


def test_constant_columns_come_last_equal_ones_tie_and_row_order_is_irrelevant():
    rng = np.random.default_rng(0)
    X = rng.random((900, 12))  # Enough rows for several blocks.
    X[:, 0], X[:, 2] = 3, X[:, 1]
    Y = X[:, [1, 5]] > 0.5
    fitted, rows = PCCMLRF(n_features=12).fit(X, Y), rng.permutation(900)
    assert fitted.weights_[0] == 0 and fitted.weights_[1] == fitted.weights_[2]
    assert set(fitted.order_[:3]) == {1, 2, 5} and fitted.order_[-1] == 0
    np.testing.assert_allclose(PCCMLRF().fit(X[rows], Y[rows]).weights_, fitted.weights_)
    np.testing.assert_array_equal(PCCMLRF().fit(X, Y).order_, fitted.order_[:5])
    np.testing.assert_array_equal(PCCMLRF(3).fit_transform(X, Y), X[:, [1, 2, 5]])


@pytest.mark.parametrize("params", [{"mode": "set"}, {"n_neighbors": 0}, {"n_features": 0.5}])
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        PCCMLRF(**params).fit(X, Y)


@pytest.mark.slow
def test_twenty_thousand_cases_need_little_memory():
    rng = np.random.default_rng(0)
    X = sparse.random_array((20_000, 1000), density=0.015, format="csr", rng=rng)
    Y = X[:, :30].toarray() > 0
    tracemalloc.start()
    order = PCCMLRF(30).fit(X, Y).order_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(order) == set(range(30))
    assert peak < 100e6
