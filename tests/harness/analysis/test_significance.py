import itertools

import baycomp
import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from foldcube.harness.analysis import significance
from foldcube.harness.analysis.ranks import friedman, range_tail

FIVE_FOLDS = np.array([0.02, 0.05, -0.01, 0.03, 0.04])
seeds = pytest.mark.parametrize("seed", range(4))


def two_samples(seed, size=10):
    return np.random.default_rng(seed).normal([[0.8], [0.78]], [[0.03], [0.05]], (2, size))


def test_the_worked_example_of_the_plain_and_the_corrected_t():
    for ratio, t, p in [(0, 2.5253, 0.0650), (1 / 4, 1.6836, 0.1676)]:
        student = significance.resampled_t(FIVE_FOLDS, ratio)
        assert student.estimate / student.error == pytest.approx(t, abs=5e-5)
        assert student.outcome().p == pytest.approx(p, abs=5e-5)


@seeds
def test_the_paired_t_and_welch_match_scipy(seed):
    a, b = two_samples(seed)
    for ours, theirs in [
        (significance.resampled_t(a - b), stats.ttest_rel(a, b)),
        (significance.welch(a, b[:7]), stats.ttest_ind(a, b[:7], equal_var=False)),
    ]:
        np.testing.assert_allclose(
            ours.outcome()[1:], [*theirs.confidence_interval(), theirs.pvalue]
        )


@seeds
def test_the_corrected_t_is_symmetric_and_never_bolder_than_the_plain(seed):
    a, b = two_samples(seed)
    forth, back = (significance.resampled_t(d, 3 / 7).outcome() for d in (a - b, b - a))
    np.testing.assert_allclose(back, [-forth.difference, -forth.high, -forth.low, forth.p])
    assert forth.p > significance.resampled_t(a - b).outcome().p


@seeds
def test_the_posterior_matches_baycomp(seed):
    a, b = two_samples(seed, size=50)
    student = significance.resampled_t(a - b, 1 / 4)
    theirs = baycomp.two_on_single(a, b, rope=0.01, runs=10)
    np.testing.assert_allclose(student.posterior(0.01)[::-1], theirs)
    below, _, above = student.posterior(0)
    assert min(below, above) == pytest.approx(student.outcome().p / 2)


def test_no_difference_has_p_one_and_a_constant_one_has_none():
    differences = np.array([[0.0] * 10, [0.1] * 10, [0.1] + [np.nan] * 9])
    p = significance.resampled_t(differences).outcome().p
    np.testing.assert_array_equal(p, [1, np.nan, np.nan])
    np.testing.assert_array_equal(significance.five_by_two(differences[:2]).p, [1, np.nan])


def test_an_undefined_fold_is_left_out_and_not_counted_as_zero():
    with_gap = significance.resampled_t(np.r_[FIVE_FOLDS, np.nan], 0.25).outcome()
    assert with_gap == significance.resampled_t(FIVE_FOLDS, 0.25).outcome()


def test_the_5x2cv_tests_on_a_worked_example():
    # In hundredths, the five s² are 2, 2, 0, 8 and 2, and the squares add up to 74.
    differences = np.array([3, 1, 2, 4, 2, 2, 5, 1, 1, 3]) / 100
    assert significance.five_by_two(differences).p == pytest.approx(stats.f.sf(74 / 28, 10, 5))
    t = 3 / np.sqrt(14 / 5)
    assert significance.five_by_two(differences, False).p == pytest.approx(2 * stats.t.sf(t, 5))


@pytest.mark.parametrize(("b", "c"), [(2, 10), (10, 2), (0, 0), (0, 6), (5, 5), (4, 5), (90, 130)])
def test_mcnemar_matches_statsmodels(b, c):
    outcome = significance.mcnemar(np.array(b), np.array(c), 400)
    assert outcome.p == pytest.approx(mcnemar([[1, b], [c, 1]], exact=True).pvalue)
    assert outcome.low < outcome.difference == (b - c) / 400 < outcome.high


def test_mcnemars_interval_on_a_worked_example():
    # With a half added to each cell, b = 2.5, c = 10.5 and n = 52.
    margin = stats.norm.isf(0.025) * np.sqrt(13 - 8**2 / 52) / 52
    outcome = significance.mcnemar(np.array(2), np.array(10), 50)
    np.testing.assert_allclose(outcome[1:3], [-8 / 52 - margin, -8 / 52 + margin])
    assert outcome.p == pytest.approx(0.0386, abs=5e-5)


@seeds
def test_midranks_match_scipy(seed):
    values = np.random.default_rng(seed).integers(6, size=(3, 15))
    np.testing.assert_array_equal(significance.midranks(values), stats.rankdata(values, axis=1))


@seeds
def test_wilcoxon_matches_scipy_and_with_ties_every_sign_pattern(seed):
    random = np.random.default_rng(seed)
    untied, many = random.normal(0.3, size=25), random.integers(-4, 6, 60) / 10
    assert significance.wilcoxon(untied) == pytest.approx(stats.wilcoxon(untied).pvalue)
    assert significance.wilcoxon(many) == pytest.approx(stats.wilcoxon(many).pvalue)
    few = many[:11][many[:11] != 0]
    ranks = stats.rankdata(abs(few))
    sums = np.array(list(itertools.product([-1, 1], repeat=few.size))) @ ranks
    exact = np.mean(abs(sums) >= abs(np.sign(few) @ ranks))
    assert significance.wilcoxon(many[:11]) == pytest.approx(exact)


def test_wilcoxon_at_its_limits():
    p = significance.wilcoxon(np.array([[1.0, 2, 3, 4, 5], [0] * 5, [np.nan] * 5]))
    np.testing.assert_array_equal(p, [0.0625, 1, np.nan])


@seeds
def test_the_sign_flip_test_nears_scipys_exact_one(seed):
    shares = np.random.default_rng(seed).integers(-2, 4, 12) / 7
    exact = stats.permutation_test([shares], np.sum, permutation_type="samples").pvalue
    assert significance.sign_flip(shares) == pytest.approx(exact, abs=0.015)
    assert significance.sign_flip(np.ones(40)) == 1 / 10_000


@seeds
def test_delong_matches_its_definition_over_all_pairs(seed):
    random = np.random.default_rng(seed)
    positive = random.permutation(40) < 15
    scores = (random.normal(size=(2, 40)) + positive * np.array([[1.5], [0.5]])).round(1)
    wins = (np.sign(scores[:, positive, None] - scores[:, None, ~positive]) + 1) / 2
    covariance = np.cov(wins.mean(2)) / 15 + np.cov(wins.mean(1)) / 25
    gap = roc_auc_score(positive, scores[0]) - roc_auc_score(positive, scores[1])
    z = gap / np.sqrt([1, -1] @ covariance @ [1, -1])
    first, second = significance.placements(positive, scores)
    student = significance.delong(positive, first - second)
    sides = (wins[0] - wins[1]).mean(1), (wins[0] - wins[1]).mean(0)
    assert student.df == pytest.approx(stats.ttest_ind(*sides, equal_var=False).df)
    outcome = student._replace(df=np.inf).outcome()
    np.testing.assert_allclose([outcome.difference, outcome.p], [gap, 2 * stats.norm.sf(abs(z))])


@seeds
def test_holm_matches_statsmodels(seed):
    p = (np.random.default_rng(seed).random(12) ** 3).round(2)
    np.testing.assert_allclose(significance.holm(p), multipletests(p, method="holm")[1])


def test_holm_counts_a_missing_test():
    np.testing.assert_allclose(significance.holm([0.04, np.nan, 0.01]), [0.08, np.nan, 0.03])


@seeds
def test_friedman_matches_scipy_with_ties(seed):
    scores = np.random.default_rng(seed).integers(5, size=(8, 4)) + np.arange(4)
    test, chi_square = friedman(scores), stats.friedmanchisquare(*scores.T).statistic
    assert test.chi_square == pytest.approx(chi_square)
    assert test.p == pytest.approx(stats.f.sf(7 * chi_square / (24 - chi_square), 3, 21))
    np.testing.assert_allclose(test.mean_ranks, stats.rankdata(-scores, axis=1).mean(0))


def test_friedman_where_all_data_sets_agree_or_all_methods_tie():
    assert friedman(np.tile([3.0, 2, 1], (4, 1))).p == pytest.approx(stats.chi2.sf(8, 2))
    assert friedman(np.ones((4, 3))).p == 1


@pytest.mark.parametrize(("k", "q"), [(2, 1.960), (3, 2.344), (4, 2.569), (5, 2.728), (6, 2.850)])
def test_nemenyis_critical_difference_matches_the_table(k, q):
    test = friedman(np.random.default_rng(0).random((9, k)))
    assert test.critical_difference() / np.sqrt(k * (k + 1) / 54) == pytest.approx(q, abs=5e-4)
    widths = np.array([0.5, 3, 5])
    np.testing.assert_allclose(
        range_tail(widths, k), stats.studentized_range.sf(widths, k, np.inf), rtol=1e-6
    )
