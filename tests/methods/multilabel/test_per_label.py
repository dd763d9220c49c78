import numpy as np
import pytest
from scipy import sparse
from sklearn import multioutput
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from foldcube.methods import BinaryRelevance, ClassifierChain
from foldcube.methods.multilabel.logistic import LabelRegressions
from tests.methods.multilabel.cohorts import cohort


def exact(C):
    return LogisticRegression(alpha=1 / C, solver="newton-cholesky", tol=1e-12)


def peer_scores(C, X, Y, X_new):
    return np.column_stack([exact(C).fit(X, y).predict_proba(X_new)[:, 1] for y in Y.T])


@pytest.mark.parametrize("C", [0.01, 1, 1000])
@pytest.mark.parametrize("kind", ["tall", "wide", "sparse", "unscaled"])
def test_the_regressions_match_scikit_learn(kind, C):
    X, Y = cohort(80, *{"wide": (100,), "sparse": (60, 4, 0.08)}.get(kind, ()))
    X = X * np.geomspace(1e-2, 1e3, 8) + 100 if kind == "unscaled" else X
    form = sparse.csr_array if kind == "sparse" else np.asarray
    found = BinaryRelevance(C=C).fit(form(X[:60]), Y[:60]).predict_proba(form(X))
    np.testing.assert_allclose(found, peer_scores(C, X[:60], Y[:60], X), atol=5e-4)


@pytest.mark.parametrize("params", [{"C": 10}, {"estimator": exact(10)}])
@pytest.mark.parametrize("density", [0.1, 1])
def test_the_chain_matches_scikit_learn(params, density):
    X, Y = cohort(120, 20, density=density)
    peer = multioutput.ClassifierChain(exact(10), order=[2, 0, 3, 1]).fit(X[:80], Y[:80])
    chain = ClassifierChain(order=[2, 0, 3, 1], **params).fit(X[:80], Y[:80])
    np.testing.assert_allclose(chain.predict_proba(X), peer.predict_proba(X), atol=5e-4)
    np.testing.assert_array_equal(chain.predict(X), peer.predict(X))


def test_the_chosen_penalty_has_the_least_out_of_fold_loss():
    X, Y = cohort(120, 20)
    fold = np.arange(120) % 2
    C, found = LabelRegressions(X, Y).cross_validate(fold)

    def out_of_fold(C):
        scores = np.empty(Y.shape)
        for rows in (fold == 0, fold == 1):
            scores[rows] = peer_scores(C, X[~rows], Y[~rows], X[rows])
        return scores

    np.testing.assert_allclose(found, out_of_fold(C), atol=0.01)
    losses = [log_loss(Y.ravel(), out_of_fold(c).ravel()) for c in (C / 3, C, 3 * C)]
    assert np.argmin(losses) == 1


def test_a_patients_other_rows_do_not_choose_the_penalty():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    X, Y = rng.random((40, 60))[groups], rng.integers(2, size=(40, 3))[groups]
    model = BinaryRelevance(random_state=0)
    assert 100 * model.fit(X, Y, groups).C_ < model.fit(X, Y).C_


@pytest.mark.parametrize(
    "params", [{"C": 0}, {"C": 1, "estimator": exact(1)}, {"order": [0, 0, 1, 2]}, {"order": "x"}]
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        ClassifierChain(**params).fit(*cohort())


@pytest.mark.parametrize("model", [BinaryRelevance, ClassifierChain])
@pytest.mark.parametrize("density", [0.08, 0.3])
@pytest.mark.parametrize(("mean", "spread"), [(60, 12), (250_000, 70_000), (2020, 1)])
def test_a_column_in_large_units_does_not_hide_the_symptoms(model, density, mean, spread):
    rng = np.random.default_rng(0)
    symptoms = rng.random((400, 30)) < density
    X = np.column_stack([symptoms, rng.normal(mean, spread, 400)])
    Y = symptoms[:, :3] | symptoms[:, 3:6]
    assert (model(random_state=0).fit(X[:300], Y[:300]).predict(X[300:]) == Y[300:]).mean() > 0.99
