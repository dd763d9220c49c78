import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldcube.methods import MLKNN
from foldcube.methods.protocols import predict_with_scores
from tests.methods.conformal.reference import cohort, distances

CANDIDATES = [{"n_neighbors": 4}, {"n_neighbors": 1, "threshold": 0.3}, {"smoothing": 0.5}]
cases = given(seed=st.integers(0, 10**6), binary=st.booleans(), grouped=st.booleans())


@parametrize_with_checks([MLKNN()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def plain_scores(X, Y, groups, X_new, k, s):
    among = np.where(groups[:, None] == groups, np.inf, distances(X, X))
    old, new = (
        Y[np.argsort(matrix, axis=1, kind="stable")[:, :k]].sum(axis=1)
        for matrix in (among, distances(X_new, X))
    )
    scores = np.empty(new.shape)
    for label, has in enumerate(Y.T):
        joint = []
        for side in (has, ~has):
            chances = (s + np.bincount(old[side, label], minlength=k + 1)) / (
                s * (k + 1) + side.sum()
            )
            assert chances.sum() == pytest.approx(1)
            joint.append((s + side.sum()) / (2 * s + len(X)) * chances[new[:, label]])
        scores[:, label] = joint[0] / sum(joint)
    return scores


@settings(max_examples=15)
@cases
def test_fit_and_grid_path_equal_the_definition(seed, binary, grouped):
    X, Y, groups = cohort(seed, n=40, binary=binary, grouped=grouped)
    training = X[8:], Y[8:], groups[8:]
    path = MLKNN().grid_path(X[8:], Y[8:], X[:8], CANDIDATES, groups[8:])
    assert path.score.min() > 0 and path.score.max() < 1
    for i, candidate in enumerate(CANDIDATES):
        model = MLKNN(**candidate).fit(*training)
        expected = plain_scores(*training, X[:8], model.n_neighbors or 10, model.smoothing)
        np.testing.assert_allclose(path.score[i], expected)
        np.testing.assert_array_equal(model.predict_proba(X[:8]), path.score[i])
        np.testing.assert_array_equal(model.predict(X[:8]), path.score[i] > model.threshold)


@settings(max_examples=10)
@cases
def test_leave_one_out_equals_refitting(seed, binary, grouped):
    X, Y, groups = cohort(seed, n=30, binary=binary, grouped=grouped)
    y = Y if seed % 2 else np.arange(30) % 3
    rows = np.arange(29, -1, -3)
    found = MLKNN().leave_one_out_path(X, y, groups, CANDIDATES).predict_left_out(rows)
    for i, candidate in enumerate(CANDIDATES):
        for j, row in enumerate(rows):
            others = groups != groups[row]
            model = MLKNN(**candidate).fit(X[others], y[others], groups[others])
            expected = predict_with_scores(model, X[[row]])
            np.testing.assert_array_equal(found.score[i, j], expected.score[0])
            np.testing.assert_array_equal(found.predicted[i, j], expected.predicted[0])


def test_k_must_leave_enough_neighbours():
    X, Y, groups = cohort(0, n=10)
    with pytest.raises(ValueError, match="n_neighbors is 10"):
        MLKNN(10).fit(X, Y)
    assert MLKNN(9).leave_one_out_path(X, Y, groups, [{}]) is None
    assert MLKNN(8).leave_one_out_path(X, Y, groups, [{}]) is not None


@pytest.mark.parametrize("params", [{"n_neighbors": 0}, {"smoothing": 0}, {"threshold": 50}])
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        MLKNN(**params).fit(*cohort(0))
