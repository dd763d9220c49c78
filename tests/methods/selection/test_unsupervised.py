import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import PrincipalComponents, TopVariance

forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


@parametrize_with_checks([TopVariance(2), PrincipalComponents(2)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@forms
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_variance_ranks_with_ties_to_the_first(form, unit):
    X = unit * np.array([[0.1, 5, 0.3, 0], [0.2, 5, 0.4, 9], [0.1, 5, 0.3, 0]])
    fitted = TopVariance(3).fit(form(X))
    assert list(fitted.order_) == [3, 0, 2]
    np.testing.assert_allclose(fitted.weights_ / unit**2, (X / unit).var(axis=0), atol=1e-12)


@forms
@pytest.mark.parametrize("shape", [(40, 8), (9, 30), (60, 40)])
def test_components_match_scikit_learn(form, shape):
    X, X_new = np.random.default_rng(0).random((2, *shape))
    fitted, peer = PrincipalComponents(5).fit(form(X)), PCA(5, svd_solver="full").fit(X)
    np.testing.assert_allclose(fitted.transform(form(X_new)), peer.transform(X_new), atol=1e-9)
    np.testing.assert_allclose(fitted.explained_variance_, peer.explained_variance_)


@forms
def test_components_are_nested_despite_ties_and_stop_at_the_rank(form):
    X = form(np.eye(20))
    every = PrincipalComponents(50).fit_transform(X)
    assert every.shape == (20, 19)
    np.testing.assert_allclose(PrincipalComponents(3).fit_transform(X), every[:, :3], atol=1e-12)
    assert PrincipalComponents(2).fit_transform(form(np.ones((3, 4)))).tolist() == [[0]] * 3


def test_a_large_offset_does_not_blur_the_variance():
    X = np.random.default_rng(0).normal(1e9, [1, 2, 3], (500, 3))
    np.testing.assert_allclose(TopVariance().fit(X).weights_, X.var(axis=0), rtol=1e-9)
