import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from benchmarks.speed.fuzzy_plain import PlainMRMR, three_states
from foldcube.methods import MRMR
from foldcube.methods.selection.mrmr import VARIANTS
from tests.methods.single_label import cohort

X, y, _ = cohort(130, 12)
every_variant = pytest.mark.parametrize("variant", VARIANTS)


def order(X, y=y, variant="MID", count=None):
    return MRMR(count, variant).fit(X, y).order_.tolist()


@parametrize_with_checks([MRMR(2), MRMR(2, "FCQ")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_variant
def test_the_order_follows_the_definition(variant):
    if variant.startswith("MI"):
        states = three_states(X).T
        relevance = np.array([mutual_info_score(each, y) for each in states])
        redundancy = np.array([[mutual_info_score(a, b) for a in states] for b in states])
    else:
        relevance, redundancy = f_classif(X, y)[0], np.abs(np.corrcoef(X.T))
    picked = [relevance.argmax()]
    while len(picked) < 12:
        mean = redundancy[picked].mean(axis=0)
        scores = relevance / mean if variant.endswith("Q") else relevance - mean
        scores[picked] = -np.inf
        picked.append(scores.argmax())
    model = MRMR(None, variant).fit(X, y)
    assert model.order_.tolist() == picked
    np.testing.assert_allclose(model.weights_, relevance)


@given(st.integers(0, 10**6), st.integers(40, 200))
def test_wide_tables_agree_with_the_plain_twin(seed, n_cases):
    X, y, _ = cohort(n_cases, 400, seed=seed)
    assert order(X, y, count=8) == PlainMRMR(8).fit(X, y).order_


@pytest.mark.slow
def test_it_agrees_with_mrmr_selection():
    peer = pytest.importorskip("mrmr").mrmr_classif
    expected = peer(pd.DataFrame(X), pd.Series(y), 12, n_jobs=1, show_progress=False)
    assert order(X, variant="FCQ") == expected


@every_variant
def test_fewer_features_are_a_prefix_and_units_do_not_matter(variant):
    whole = order(X, variant=variant)
    assert order(X * np.logspace(-9, 9, 12), variant=variant, count=5) == whole[:5]
    kept = MRMR(5, variant).fit_transform(X, y)
    np.testing.assert_array_equal(kept, X[:, sorted(whole[:5])])


@every_variant
def test_constant_features_come_last_and_ties_go_to_the_first(variant):
    found = order(np.column_stack([np.full(130, 0.1), X[:, 0], y, y]), variant=variant)
    assert (found[0], found[-1]) == (2, 0)


def test_a_copy_of_the_first_pick_is_passed_over():
    assert order(np.column_stack([X, X[:, order(X)[0]]]))[:2] == order(X)[:2]


def test_a_rare_binary_feature_keeps_both_states():
    for column in (np.arange(130) < 3, np.arange(130) % 2, np.arange(130) % 3):
        weights = MRMR().fit(column[:, None], y).weights_
        assert weights == pytest.approx([mutual_info_score(column, y)])


@every_variant
def test_sparse_input_and_label_sets(variant):
    thin, Y = X * (X > 0.55), np.eye(3, dtype=int)[y]
    assert order(sparse.csr_array(thin), Y, variant) == order(thin, Y, variant)
    each = [MRMR(1, variant).fit(thin, label).weights_ for label in Y.T]
    np.testing.assert_allclose(MRMR(1, variant).fit(thin, Y).weights_, np.mean(each, axis=0))


@pytest.mark.parametrize("settings", [{"variant": "MIX"}, {"n_features": 0}, {"n_features": 1.5}])
def test_bad_parameters_are_named(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} must be"):
        MRMR(**settings).fit(X, y)
