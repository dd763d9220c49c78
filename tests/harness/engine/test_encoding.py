import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, QuantileTransformer, StandardScaler

from foldcube.harness.engine.encoding import Table, learn_encoding

TRAIN, TEST = np.arange(20), np.arange(20, 30)


def table_of(X, levels=None, terms=False):
    names = tuple(f"x{j}" for j in range(X.shape[1]))
    missing = not sparse.issparse(X) and np.isnan(X).any()
    return Table(X, np.arange(X.shape[1]), names, levels or {}, terms, missing)


@given(st.integers(0, 10**6), st.sampled_from(["minmax", "standard", "quantile"]))
def test_numbers_are_imputed_and_scaled_as_scikit_learn_does(seed, scale):
    random = np.random.default_rng(seed)
    X = random.normal(5, 3, size=(30, 4))
    X[random.integers(30, size=4), np.arange(4)] = np.nan
    scaler = {
        "minmax": MinMaxScaler(),
        "standard": StandardScaler(),
        "quantile": QuantileTransformer(n_quantiles=20),
    }[scale]
    expected = make_pipeline(SimpleImputer(strategy="median"), scaler).fit(X[TRAIN])
    table = table_of(X)
    ours = learn_encoding(table, TRAIN, scale, True).apply(table, TEST)
    np.testing.assert_allclose(ours, expected.transform(X[TEST]), atol=1e-6)


@given(st.integers(0, 10**6))
def test_terms_are_weighted_as_scikit_learn_does_and_unseen_ones_ignored(seed):
    X = (np.random.default_rng(seed).random((30, 40)) < 0.08).astype(float)
    seen = X[TRAIN].any(axis=0)
    expected = TfidfTransformer().fit(X[TRAIN][:, seen]).transform(X[TEST][:, seen])
    table = table_of(sparse.csr_array(X), terms=True)
    ours = learn_encoding(table, TRAIN, "minmax", True).apply(table, TEST)
    np.testing.assert_allclose(ours.toarray(), expected.toarray())


def test_categories_come_from_training_rows_alone():
    codes = np.array([[0, 1], [1, 1], [1, 0], [2, 1], [np.nan, np.nan], [3, 0]])
    table = table_of(codes, {0: ("a", "b", "c", "new"), 1: ("f", "m")})
    encoding = learn_encoding(table, np.arange(4), "standard", True)
    assert encoding.names(table) == ["x0 = a", "x0 = b", "x0 = c", "x1 = m"]
    assert encoding.apply(table, np.array([4, 5])).tolist() == [[0, 1, 0, 1], [0, 0, 0, 0]]


@pytest.mark.parametrize("scale", ["minmax", "standard", "quantile"])
def test_yes_or_no_columns_are_spared_and_constant_ones_become_zero(scale):
    table = table_of(np.array([[0, 7], [1, 7], [1, 7], [1, 900.0]]))
    scaled = learn_encoding(table, np.arange(3), scale, True).apply(table, np.arange(4))
    np.testing.assert_allclose(scaled, [[0, 0], [1, 0], [1, 0], [1, 0]], atol=1e-200)
