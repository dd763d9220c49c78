import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

import foldcube
from foldcube.harness.analysis import Results, curves
from foldcube.harness.analysis.headline import enter
from foldcube.methods.metrics import METRICS
from tests.harness.analysis.cubes import design_of, scores_of

DESIGN = design_of("given", 1000)
PREDICTIONS = scores_of(DESIGN).predictions
Y, PROBABILITY = DESIGN.truth[:, 1], PREDICTIONS.score[0, 0, :, 1]


def test_the_roc_curve_is_scikit_learns():
    x, y = curves.roc(DESIGN, PREDICTIONS)
    alarms, hits, _ = roc_curve(Y, PROBABILITY)
    np.testing.assert_allclose(y[1:], [hits[alarms <= rate + 1e-9].max() for rate in x[1:]])


def test_the_calibration_curve_is_scikit_learns_without_its_thin_bins():
    observed, predicted = calibration_curve(Y, PROBABILITY, n_bins=10, strategy="uniform")
    kept = np.histogram(PROBABILITY, np.linspace(0, 1, 11))[0] >= 5
    expected = predicted[kept], observed[kept]
    np.testing.assert_allclose(curves.calibration(DESIGN, PREDICTIONS), expected)


def test_confusion_counts_and_label_aucs_are_scikit_learns():
    expected = confusion_matrix(Y, PROBABILITY > 0.5)
    np.testing.assert_allclose(curves.confusion(DESIGN, PREDICTIONS), expected)
    np.testing.assert_allclose(
        curves.label_aucs(DESIGN, PREDICTIONS), roc_auc_score(Y, PROBABILITY)
    )


def test_net_benefit_on_a_worked_example():
    positive, probability = np.array([1, 1, 0, 0, 0], bool), np.array([0.9, 0.2, 0.6, 0.3, 0.1])
    benefit = dict(zip(*curves.net_benefit(positive, probability), strict=True))
    assert benefit[0.2] == pytest.approx(2 / 5 - 2 / 5 * 0.25)
    assert benefit[0.5] == pytest.approx(1 / 5 - 1 / 5)


def test_one_neighbour_is_perfect_on_its_training_cases(sample):
    method = Results(foldcube.load(sample("swept"))).methods["plain"]
    one, many = (enter(method, {"n_neighbors": count}) for count in (1, 15))
    assert curves.training_score(one, METRICS["accuracy"]) == 1
    assert 0.6 < curves.training_score(many, METRICS["accuracy"]) < 1
