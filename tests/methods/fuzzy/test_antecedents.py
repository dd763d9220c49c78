import numpy as np

from benchmarks.speed import fuzzy_plain as plain
from foldcube.methods.fuzzy.antecedents import antecedents_from_clusters, firing_strengths
from foldcube.methods.fuzzy.clustering import fuzzy_c_means
from tests.methods.single_label import cohort


def rules(X, h=1.0):
    return antecedents_from_clusters(X, fuzzy_c_means(X, 4, random_state=0), h)


def test_variances_are_weighted_by_membership():
    X, *_ = cohort()
    centres, memberships, _ = fuzzy_c_means(X, 4, random_state=0)
    expected = plain.rule_variances(X, centres, memberships)
    np.testing.assert_allclose(rules(X).variances, expected)
    np.testing.assert_allclose(rules(X, h=10).variances, 10 * expected, rtol=1e-5)


def test_strengths_are_the_normalised_products_of_memberships():
    X, _, new = cohort(n_features=3)
    centres, variances = rules(X)
    products = np.exp(-((new[:, None] - centres) ** 2) / (2 * variances)).prod(axis=2)
    expected = products / products.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(firing_strengths(new, centres, variances), expected, atol=1e-14)


def test_strengths_sum_to_one_where_every_product_underflows():
    X = np.random.default_rng(0).random((30, 1000))
    far = np.vstack([X, np.full(1000, 1e6), np.full(1000, 1e200)])
    np.testing.assert_allclose(firing_strengths(far, *rules(X)).sum(axis=1), 1)


def test_very_wide_rules_fire_alike():
    X, _, new = cohort()
    np.testing.assert_allclose(firing_strengths(new, *rules(X, h=1e12)), 1 / 4)
