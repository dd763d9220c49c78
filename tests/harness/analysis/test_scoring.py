from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from foldcube.harness.analysis.scoring import WIDENING
from tests.harness.analysis.cubes import design_of, scores_of


def exact_interval(scores):
    cases = len(scores.design.truth)
    return stats.binomtest(round(scores.value[0] * cases), cases).proportion_ci()


def width(scores):
    low, high = scores.interval()
    return high[0] - low[0]


@pytest.mark.parametrize("skill", [-50, 1, 50])
def test_accuracy_on_one_test_set_gets_the_exact_binomial_interval(skill):
    scores = scores_of(design_of("given"), skill=skill)
    np.testing.assert_allclose(np.ravel(scores.interval()), exact_interval(scores), atol=1e-9)


def test_left_out_containment_gets_the_exact_binomial_interval():
    scores = scores_of(design_of("loo"), "containment", kind="p_value")
    np.testing.assert_allclose(np.ravel(scores.interval()), exact_interval(scores))


@pytest.mark.parametrize("metric", ["accuracy", "brier", "auc", "mcc", "balanced_accuracy"])
def test_copies_of_a_patients_row_do_not_narrow_an_interval(metric):
    once, copied = (scores_of(design_of("given", rows=rows), metric) for rows in (1, 4))
    np.testing.assert_allclose(copied.value, once.value)
    assert 1 <= width(copied) / width(once) < 1.03


def test_repeats_do_not_narrow_an_interval_and_overlap_widens_it():
    once, often = (scores_of(design_of("kfold", 600, repeats=repeats)) for repeats in (1, 5))
    assert width(often) == pytest.approx(width(once), rel=0.02)
    alone = scores_of(design_of("given", 600))
    assert width(once) == pytest.approx(width(alone) * WIDENING**0.5, rel=0.02)


def test_the_variance_of_a_mean_is_the_limit_of_the_bootstraps():
    scores = scores_of(design_of("holdout", 300, rows=2, repeats=4), "brier")
    assert (scores.deviations**2).sum() == pytest.approx(scores.resampled.var(), rel=0.1)


def test_a_resample_is_the_metric_on_whole_drawn_patients():
    design = design_of("given", 20, rows=3)
    scores = scores_of(design, "macro_f1")
    y, predicted = design.truth[:, 1], scores.predictions.predicted[0, 0, :, 1]
    (weights,) = design.bootstrap_weights(np.arange(60), 5)
    assert (weights == weights[:, ::3].repeat(3, 1)).all()
    assert (weights.sum(1) == 60).all()
    drawn = [np.repeat(np.arange(60), counts.astype(int)) for counts in weights]
    expected = [f1_score(y[rows], predicted[rows], average="macro") for rows in drawn]
    np.testing.assert_allclose(scores.resample(5)[0], expected)


def test_a_fold_without_a_value_is_left_out_with_its_reason():
    design = design_of("kfold")
    test_fold = np.where(np.arange(60) < 40, 0, 1 + np.arange(60) % 2)[None]
    scores = scores_of(replace(design, test_fold=test_fold), "sensitivity")
    assert np.isnan(scores.by_part[0]).tolist() == [False, True, False]
    assert scores.value[0] == scores.by_part[0, [0, 2]].mean()
    assert scores.notes() == [
        "undefined when no case is positive, so the mean leaves out 1 of 3 folds"
    ]


@pytest.mark.parametrize("design", [design_of("loo"), design_of("kfold", folds=60)])
def test_leave_one_out_has_no_auc(design):
    scores = scores_of(design, "auc")
    assert np.isnan([scores.value, *scores.interval()]).all()
    assert "biased" in scores.notes()[0]
