import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score
from statsmodels.api import OLS
from statsmodels.stats.contingency_tables import mcnemar

from foldcube.errors import InputError
from foldcube.harness.analysis import Pair, choose_test
from foldcube.harness.analysis.paired import TESTS
from foldcube.harness.analysis.scoring import WIDENING
from tests.harness.analysis.cubes import design_of, pair_of, scores_of


def predicted(pair):
    return [side.predictions.predicted[0, 0, :, 1] for side in (pair.first, pair.second)]


def right(pair):
    return [labels == pair.design.truth[:, 1] for labels in predicted(pair)]


@pytest.mark.parametrize(
    ("design", "metric", "name"),
    [
        (design_of("holdout"), "accuracy", "mcnemar"),
        (design_of("given"), "auc", "delong"),
        (design_of("holdout"), "auc", "delong-t"),
        (design_of("holdout"), "brier", "permutation"),
        (design_of("holdout"), "macro_f1", "bootstrap"),
        (design_of("holdout", rows=4), "accuracy", "permutation"),
        (design_of("holdout", rows=4), "auc", "bootstrap"),
        (design_of("holdout", repeats=10), "accuracy", "corrected-t"),
        (design_of("holdout", repeats=10), "auc", "widened-t"),
        (design_of("holdout", repeats=10, rows=4), "accuracy", "widened-t"),
        (design_of("kfold", repeats=2), "accuracy", "widened-t"),
        (design_of("loo"), "macro_f1", "widened-t"),
    ],
)
def test_the_design_picks_the_test(design, metric, name):
    choice = choose_test([pair_of(design, metric)])
    assert choice.name == name
    assert ("approximate" in choice.why) == (name == "widened-t")


@pytest.mark.parametrize(
    ("design", "name", "message"),
    [
        (design_of("holdout", rows=4), "mcnemar", "one row a patient.*get permutation"),
        (design_of("kfold"), "mcnemar", "a single hold-out"),
        (design_of("holdout"), "delong", "the metric auc"),
        (design_of("loo"), "paired-t", "repeated hold-outs or k-fold"),
        (design_of("kfold", repeats=2), "5x2cv-f", "folds = 2, repeats = 5"),
        (design_of("kfold"), "mcnemer", "Did you mean 'mcnemar'"),
    ],
)
def test_a_test_that_does_not_apply_is_refused(design, name, message):
    with pytest.raises(InputError, match=message):
        choose_test([pair_of(design)], name)


def test_the_plain_t_comes_with_a_warning():
    assert "far too small" in choose_test([pair_of(design_of("kfold"))], "paired-t").why


@pytest.mark.parametrize("name", TESTS)
def test_every_test_is_symmetric_and_finds_nothing_between_equals(name):
    one_test_set = name.startswith(("mcnemar", "delong"))
    design = design_of("given") if one_test_set else design_of("kfold", repeats=5, folds=2)
    pair = pair_of(design, "auc" if "delong" in name else "accuracy")
    test = choose_test([pair], name)
    forth, back = test.run(pair), test.run(Pair(pair.second, pair.first))
    np.testing.assert_allclose(back, [-forth.difference, -forth.high, -forth.low, forth.p])
    assert forth.low < forth.difference == pytest.approx(pair.first.value - pair.second.value)
    assert test.run(Pair(pair.first, pair.first)).p == pytest.approx(1)


def test_mcnemar_counts_the_tested_cases_alone():
    pair = pair_of(design_of("holdout", 200))
    first, second = (hits[pair.design.tested] for hits in right(pair))
    table = stats.contingency.crosstab(first, second).count
    assert TESTS["mcnemar"].run(pair).p == pytest.approx(mcnemar(table).pvalue)


def test_delongs_difference_is_scikit_learns():
    pair = pair_of(design_of("given"), "auc")
    a, b = (side.predictions.score[0, 0, :, 1] for side in (pair.first, pair.second))
    y = pair.design.truth[:, 1]
    normal, student, drawn = (TESTS[n].run(pair) for n in ("delong", "delong-t", "bootstrap"))
    assert normal.difference == pytest.approx(roc_auc_score(y, a) - roc_auc_score(y, b))
    assert student.p > normal.p
    np.testing.assert_allclose(drawn[1:3], normal[1:3], atol=0.02)


def test_the_widened_t_is_statsmodels_clustered_t_with_a_wider_variance():
    pair = pair_of(design_of("loo", rows=3))
    pair = Pair(*(replace(side, design=uneven(pair.design)) for side in (pair.first, pair.second)))
    gaps = np.subtract(*right(pair), dtype=float)
    fit = OLS(gaps, np.ones(180)).fit(cov_type="cluster", cov_kwds={"groups": pair.design.group})
    expected = 2 * stats.t.sf(abs(fit.tvalues[0]) / WIDENING**0.5, pair.design.patients - 1)
    assert TESTS["widened-t"].run(pair).p == pytest.approx(expected)


def uneven(design):
    group = np.minimum(design.group, 55)
    return replace(design, group=group, test_fold=group[None])


def test_one_collapsed_fit_is_no_evidence():
    good = scores_of(design_of("kfold", 600), skill=50)
    wrong = good.predictions.predicted ^ (good.design.test_fold[0] == 0)[:, None]
    collapsed = replace(good, predictions=replace(good.predictions, predicted=wrong))
    assert TESTS["widened-t"].run(Pair(good, collapsed)).p > 0.3


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_the_permutation_test_nears_every_swap_of_whole_patients(metric):
    pair = pair_of(design_of("given", 6, rows=2), metric)
    y, (a, b) = pair.design.truth[:, 1], predicted(pair)
    average = "macro" if metric == "macro_f1" else "micro"
    swaps = np.repeat(list(itertools.product([False, True], repeat=6)), 2, axis=1)
    scores = np.array([f1_score(y, np.where(swap, b, a), average=average) for swap in swaps])
    gaps = abs(scores - scores[::-1])
    exact = np.mean(gaps >= gaps[0] - 1e-9)
    assert exact < 1
    assert TESTS["permutation"].run(pair).p == pytest.approx(exact, abs=0.015)


def test_the_bootstrap_interval_nears_scipys():
    pair = pair_of(design_of("given", 300))
    gaps = np.subtract(*right(pair), dtype=float)
    theirs = stats.bootstrap([gaps], np.mean, method="percentile", random_state=0)
    ours = TESTS["bootstrap"].run(pair)
    np.testing.assert_allclose(np.ravel(ours[1:3]), theirs.confidence_interval, atol=0.008)
