"""A small copy of benchmarks/calibration. Its bounds allow for the chance of 500 cohorts."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.calibration.cohorts import Scenario, simulate
from benchmarks.calibration.learners import LEARNERS
from benchmarks.calibration.rates import DEFAULT, measure
from tests.harness.analysis.cubes import design_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "peer"), [("logistic", LogisticRegression(tol=1e-8)), ("5-NN", KNeighborsClassifier())]
)
def test_the_learners_are_scikit_learns(name, peer):
    designs = [design_of(kind, 30, rows=2) for kind in ("holdout", "kfold", "loo")]
    test_fold, y = np.vstack([design.test_fold for design in designs]), designs[0].group % 2
    X = np.random.default_rng(0).normal(size=(60, 5)) + y[:, None] / 2
    for folds, (ours,) in zip(test_fold, LEARNERS[name](X[None], y, test_fold), strict=True):
        for fold in range(folds.max() + 1):
            tested = folds == fold
            theirs = peer.fit(X[~tested], y[~tested]).predict_proba(X[tested])[:, 1]
            np.testing.assert_allclose(ours[tested], theirs, atol=0.005)


@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("learner", LEARNERS)
def test_the_defaults_keep_their_level_and_the_plain_t_does_not(learner, rows):
    batches = simulate(Scenario(learner, 100, rows, (1.0, 1.0)), 500, seed=4)
    rates = measure(batches, ["accuracy"])["accuracy"]
    assert max(rate for (_, test), rate in rates.rejected.items() if test == DEFAULT) < 0.09
    assert rates.rejected["10 hold-outs", "paired-t"] > 0.25
    assert rates.covered["one hold-out"] > 0.92


def test_every_default_finds_fifteen_points_on_600_cases():
    batches = simulate(Scenario("logistic", 600, 1, (2.1, 1.08)), 100, seed=4)
    rates = measure(batches, ["accuracy"])["accuracy"]
    assert rates.gap["10 x 5-fold"] == pytest.approx(0.15, abs=0.01)
    assert min(rate for (_, test), rate in rates.rejected.items() if test == DEFAULT) >= 0.8
