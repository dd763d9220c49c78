import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs

from benchmarks.speed import fuzzy_plain as plain
from foldcube.methods import ZeroTSK
from foldcube.methods.fuzzy.clustering import FuzzyCMeans, fuzzy_c_means
from foldcube.methods.fuzzy.power import negative_power
from tests.methods.single_label import cohort


def objective(X, centres, memberships, m):
    return (memberships**m * cdist(X, centres, "sqeuclidean")).sum()


@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([1.02, 1.3, 2.0, 3.0]))
def test_the_result_is_a_fixed_point_of_the_textbook_round(seed, n_clusters, m):
    X, *_ = cohort(seed=seed)
    found = fuzzy_c_means(X, n_clusters, m, seed)
    centres, memberships = plain.c_means_round(X, found.memberships, m)
    np.testing.assert_allclose(found.memberships.sum(axis=1), 1)
    np.testing.assert_allclose(found.centres, centres, atol=1e-5)
    np.testing.assert_allclose(found.memberships, memberships, atol=1e-4)


def test_clear_clusters_are_those_of_the_textbook_solver():
    X, _ = make_blobs(120, 4, centers=3, random_state=1)
    expected, _ = plain.c_means(X, 3, 2.0, seed=0)
    assert cdist(fuzzy_c_means(X, 3, 2.0, 0).centres, expected).min(axis=0).max() < 1e-4


def test_its_local_optima_are_as_good_as_the_textbook_solvers():
    ratios = []
    for seed in range(12):
        X, *_ = cohort(seed=seed)
        textbook = objective(X, *plain.c_means(X, 10, 1.3, seed), 1.3)
        ratios.append(objective(X, *fuzzy_c_means(X, 10, 1.3, seed)) / textbook)
    assert np.mean(ratios) < 1.01


def test_the_objective_never_rises():
    X, *_ = cohort()
    table = FuzzyCMeans(X)
    values = [objective(X, *table.cluster(8, 1.3, 0, rounds)) for rounds in range(40)]
    assert np.diff(values).max() < 1e-9
    assert values[-1] < 0.8 * values[0]


def test_one_cluster_is_the_mean():
    X, *_ = cohort()
    np.testing.assert_allclose(fuzzy_c_means(X, 1).centres, [X.mean(axis=0)])


def test_there_are_no_more_clusters_than_distinct_rows():
    X = np.repeat([[0.0, 0], [1, 0], [0, 1]], 5, axis=0)
    found = fuzzy_c_means(X, 10, random_state=0)
    assert cdist(found.centres, X[::5]).min(axis=0) == pytest.approx([0, 0, 0], abs=1e-5)
    assert found.memberships.shape == (15, 3)


def test_the_automatic_fuzzifier_stays_halfway_below_collapse():
    X = np.random.default_rng(0).random((100, 60))
    halfway = 1 + (plain.collapse_point(X) - 1) / 2
    assert halfway < 1.3
    assert fuzzy_c_means(X, 3).m == pytest.approx(halfway)
    assert fuzzy_c_means(X[:, :2], 3).m == 1.3


def test_the_customary_fuzzifier_collapses_on_digits_and_the_default_does_not():
    X, y = load_digits(return_X_y=True)
    X, y = X[:600] / 16, y[:600]
    default, customary = (ZeroTSK(m=m, random_state=0).fit(X, y) for m in ("auto", 2))
    assert default.describe()["distinct_centres"] == 10
    assert default.score(X, y) > 0.75
    assert customary.describe()["distinct_centres"] == 1


@pytest.mark.parametrize("exponent", [1.01, 4.3, 51.0])
def test_the_vector_power_is_numpys(exponent):
    bases = np.geomspace(1, 1e30, 5000)
    found = np.empty_like(bases)
    negative_power(bases, exponent, found)
    np.testing.assert_allclose(found, np.maximum(bases**-exponent, 2.0**-400), rtol=1e-9)
