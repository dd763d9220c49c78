import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from foldcube.methods import Logistic
from tests.methods.single_label import cohort


def converged(C=1.0):
    return LogisticRegression(alpha=1 / C, solver="newton-cg", tol=1e-10, max_iter=1000)


@pytest.mark.parametrize("C", [0.001, 1, 1000])
@pytest.mark.parametrize("shape", [(90, 6, 2), (90, 6, 4), (30, 80, 3)])
def test_it_is_the_optimum_of_scikit_learn(shape, C):
    X, y, new = cohort(*shape)
    model, peer = Logistic(C).fit(X, y), converged(C).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(new), peer.predict_proba(new), atol=1e-6)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-5)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_so_is_a_large_problem(n_classes):
    X, y, new = cohort(280, 280, n_classes)
    expected = converged().fit(X, y).predict_proba(new)
    np.testing.assert_allclose(Logistic().fit(X, y).predict_proba(new), expected, atol=1e-3)


def test_sparse_labels_get_a_model_each_even_if_constant():
    X, y, new = cohort()
    Y = np.column_stack([y == 0, y > 0, y < 0, y >= 0]).astype(int)
    found = Logistic().fit(sparse.csr_array(X), Y).predict_proba(sparse.csr_array(new))
    first = converged().fit(X, y == 0).predict_proba(new)[:, 1]
    expected = np.column_stack([first, 1 - first, np.zeros(30), np.ones(30)])
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("n_cases", [270, 470])
def test_many_features_in_very_different_units_reach_the_optimum(n_cases):
    X, y, _ = cohort(n_cases, 300, 2)
    X[:, -10:] *= 1e9
    model = Logistic().fit(X, y)
    slopes = X.T @ (y - model.predict_proba(X)[:, 1])
    np.testing.assert_allclose((slopes - model.coef_[0]) / X.std(axis=0), 0, atol=1e-4)


def test_too_many_unscaled_features_bring_a_warning():
    X, y, _ = cohort(1100, 1100, 3)
    with pytest.warns(ConvergenceWarning, match="unscaled"):
        Logistic().fit(X * 1e12, y)
