"""What every multi-label classifier promises."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import (
    BPMLL,
    MLPRDF,
    BinaryRelevance,
    ClassifierChain,
    LabelPowerset,
    MultiLabelDeepForest,
)
from foldcube.methods.metrics import METRICS
from foldcube.methods.multilabel.measures import MEASURES
from foldcube.methods.protocols import predict_with_scores
from tests.methods.multilabel.cohorts import cohort

SMALL = {"n_estimators": 5, "folds": 2}
DEFAULTS = [
    BinaryRelevance(),
    ClassifierChain(),
    LabelPowerset(),
    BPMLL(n_hidden=6, n_epochs=30),
    MultiLabelDeepForest(**SMALL, max_layers=2),
    MLPRDF(**SMALL, max_layers=1, n_features=1.0),
]
WRAPPERS = [
    wrapper(base)
    for wrapper in (BinaryRelevance, ClassifierChain, LabelPowerset)
    for base in (GaussianNB(), LinearSVC())
]
CASCADES = [MLPRDF(**SMALL), *(MultiLabelDeepForest(m, "paper", **SMALL) for m in MEASURES)]


@pytest.fixture(params=DEFAULTS + WRAPPERS + CASCADES, ids=str)
def model(request):
    return clone(request.param).set_params(random_state=0)


@parametrize_with_checks(DEFAULTS)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_it_learns_and_one_case_equals_a_batch(model, form):
    X, Y = cohort(160, density=0.6)
    model.fit(form(X[:120]), Y[:120])
    score, predicted = predict_with_scores(model, form(X[120:]))
    assert METRICS["macro_auc"](Y[120:], score, predicted) > 0.65
    for row in range(4):
        alone = predict_with_scores(model, form(X[[120 + row]]))
        np.testing.assert_allclose(alone.score[0], score[row], atol=1e-9)
        np.testing.assert_array_equal(alone.predicted[0], predicted[row])


def test_constant_labels_one_feature_and_few_patients(model):
    X, Y = cohort(24, d=1)
    Y[:, 0], Y[:, 2] = 0, 1
    score, predicted = predict_with_scores(model.fit(X, Y, groups=np.arange(24) % 2), X)
    assert np.isfinite(score).all() and score.shape == Y.shape
    assert not predicted[:, 0].any() and predicted[:, 2].all()


@pytest.mark.parametrize("model", [*DEFAULTS, MLPRDF(**SMALL)], ids=str)
def test_nothing_to_learn_from(model):
    X = np.ones((6, 3))
    assert not clone(model).fit(X, np.zeros((6, 2))).predict_proba(X).max() > 0.5
