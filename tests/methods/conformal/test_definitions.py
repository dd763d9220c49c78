"""Worked examples, and each mode beside its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from foldcube.methods import ConformalClassifier, ConformalForest, ConformalKNN, ConformalNB
from foldcube.methods.conformal.held_out import shuffled_places
from foldcube.methods.conformal.pools import joined_scores
from foldcube.methods.forest.growth import draw_patients, tree_seeds
from tests.methods.conformal import reference

WORKED_X, WORKED_Y = [[0], [1], [3], [7], [9]], [[1, 0], [1, 0], [1, 1], [0, 1], [0, 1]]
cases = given(
    seed=st.integers(0, 10**6),
    binary=st.booleans(),
    grouped=st.booleans(),
    k=st.sampled_from([1, 2, 5, 100]),
    conditional=st.booleans(),
)
few = settings(max_examples=15)


class Given(ClassifierMixin, BaseEstimator):
    """Its features are its strangeness, through an increasing function."""

    def __init__(self, transform=np.positive):
        self.transform = transform

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return -self.transform(X)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@pytest.mark.parametrize(
    ("twins", "twin_scores", "sevenths", "region"),
    [("keep", [np.inf, np.inf], [3, 6], [True, True]), ("drop", [1 / 2, 2], [1, 6], [False, True])],
)
def test_worked_example_of_paper_mode(twins, twin_scores, sevenths, region):
    model = ConformalKNN(mode="paper", n_neighbors=1, twins=twins).fit(WORKED_X, WORKED_Y)
    np.testing.assert_allclose(model.p_values([[8.5]]) * 7, [sevenths])
    assert model.predict_set([[8.5]], 0.8).tolist() == [region]
    scorer, copies, plan = model.ranker_
    np.testing.assert_allclose(scorer.strangeness(np.array([[8.5]])), [[[11, 1 / 11]]])
    to_new = 8.5 - np.ravel(WORKED_X)[copies.row]
    as_same, as_other = joined_scores(copies.near, np.abs(to_new), plan.ks, False)[:, 0]
    for label, last in enumerate([[4 / 3, 4], [3 / 8, 1 / 12]]):
        scores = np.where(copies.label == label, as_same, as_other)
        np.testing.assert_allclose(scores, [1 / 3, 1 / 2, *twin_scores, *last])


@pytest.mark.parametrize("transform", [np.positive, np.exp, np.log])
def test_worked_example_of_split_mode_under_increasing_transforms(transform):
    X = [[1, 1, 1], [0.2, 0.1, 9], [9, 0.5, 9], [0.3, 9, 0.9], [1.4, 9, 9]]
    Y = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [1, 0, 1], [1, 0, 0]]
    model = ConformalClassifier(Given(transform)).fit(X, Y, calibration=np.arange(5) > 0)
    np.testing.assert_allclose(model.p_values([[0.4, 1.0, 2.0]]), [[0.8, 0.4, 0.2]])
    assert model.predict_set([[0.4, 1.0, 2.0]], 0.8).tolist() == [[True, True, False]]
    assert model.predict([[0.4, 1.0, 2.0]]).tolist() == [[1, 1, 1]]
    assert model.predict_set([[0.4, 1.0, 2.0]], 0.1).tolist() == [[False] * 3]
    model.set_params(at_least_one=True)
    assert model.predict_set([[3.0, 2.0, 4.0]], 0.1).tolist() == [[False, True, False]]


def nearness(model, scorer, left, right):
    if isinstance(model, ConformalKNN):
        return reference.distances(left, right)
    return reference.proximities(*map(scorer.space.trees.leaves, (left, right)))


def neighbour_models(**params):
    return ConformalKNN(**params), ConformalForest(n_estimators=12, **params)


@pytest.mark.parametrize("n_classes", [None, 4])
@few
@cases
def test_split_and_cross_modes(n_classes, seed, binary, grouped, k, conditional):
    X, y, groups = reference.cohort(seed, binary=binary, grouped=grouped)
    y = y @ [1, 2, 3] % n_classes if n_classes else y
    Y = y[:, None] == np.unique(y) if n_classes else y
    X_new = np.vstack([X[:3], reference.cohort(seed + 1, binary=binary)[0][:3]])
    for mode in ("split", "cross"):
        params = {"n_neighbors": k, "class_conditional": conditional, "random_state": seed}
        for by_proximity, model in enumerate(neighbour_models(mode=mode, **params)):
            model.fit(X, y, groups)
            fold = shuffled_places(np.unique(groups, return_inverse=True)[1], model.plan_.seed) % 5
            masks = [fold == i for i in range(5)]
            masks = masks if mode == "cross" else [model.calibration_rows(Y, groups)]
            counts = sizes = 0
            for held, (scorer, _) in zip(masks, model.ranker_.parts, strict=True):
                near = [nearness(model, scorer, rows, X[~held]) for rows in (X[held], X_new)]
                old, new = (reference.pool_scores(n, Y[~held], k, by_proximity) for n in near)
                p = reference.split_p_values(old, Y[held], groups[held], new, conditional)
                counted = (Y if conditional else np.ones_like(Y)) & held[:, None]
                size = np.array([len(set(groups[column])) for column in counted.T])
                counts, sizes = counts + p * (size + 1) - 1, sizes + size
            np.testing.assert_allclose(model.p_values(X_new), (counts + 1) / (sizes + 1))


@few
@cases
def test_paper_mode(seed, binary, grouped, k, conditional):
    X, Y, groups = reference.cohort(seed, binary=binary, grouped=grouped)
    for twins, x in [("keep", X[2]), ("drop", X[2]), ("keep", 1 - X[7])]:
        params = {"n_neighbors": k, "class_conditional": conditional, "twins": twins}
        for by_proximity, model in enumerate(neighbour_models(mode="paper", **params)):
            model.set_params(random_state=seed).fit(X, Y, groups)
            near = nearness(model, model.ranker_.scorer, *[np.vstack([X, x])] * 2)
            p = reference.paper_p_values(near, Y, groups, k, twins, by_proximity, conditional)
            np.testing.assert_allclose(model.p_values([x])[0], p)


@few
@cases
def test_out_of_bag_mode(seed, binary, grouped, k, conditional):
    X, Y, groups = reference.cohort(seed, binary=binary, grouped=grouped)
    model = ConformalForest("oob", k, 20, class_conditional=conditional, random_state=seed)
    leaves = model.fit(X, Y, groups).ranker_.parts[0][0].space.trees.leaves(X)
    patient = np.unique(groups, return_inverse=True)[1]
    missed = draw_patients(tree_seeds(model.plan_.seed, 20), patient, patient.max() + 1) == 0
    scores = []
    for row, trees in enumerate(missed.T):
        others = groups != groups[row]
        near = reference.proximities(leaves[trees][:, [row]], leaves[trees][:, others])
        scores.append(reference.pool_scores(near, Y[others], k, True)[0])
    new = reference.pool_scores(reference.proximities(leaves, leaves), Y, k, True)
    expected = reference.split_p_values(np.array(scores), Y, groups, new, conditional)
    np.testing.assert_allclose(model.p_values(X), expected)


def test_proximity_is_symmetric_with_a_unit_diagonal():
    X, Y, _ = reference.cohort(0)
    model = ConformalForest("paper", n_estimators=30, random_state=0).fit(X, Y)
    proximity = -model.ranker_.scorer.space.keys(X) / 30
    np.testing.assert_array_equal(proximity, proximity.T)
    np.testing.assert_array_equal(np.diag(proximity), 1)
    assert proximity.min() == 0 and proximity.max() == 1


@few
@given(seed=st.integers(0, 10**6), binary=st.booleans(), conditional=st.booleans())
def test_bayes_in_paper_mode(seed, binary, conditional):
    X, Y, _ = reference.cohort(seed, binary=binary)
    X_new = np.vstack([X[:3], reference.cohort(seed + 1, binary=binary)[0][:3]])
    expected = [reference.paper_bayes_p_values(X, Y, x, conditional) for x in X_new]
    model = ConformalNB("paper", class_conditional=conditional).fit(X, Y)
    np.testing.assert_allclose(model.p_values(X_new), expected)


@pytest.mark.parametrize(("binary", "peer"), [(True, BernoulliNB), (False, GaussianNB)])
@pytest.mark.parametrize("multilabel", [False, True])
def test_bayes_scores_are_the_log_odds_of_scikit_learn(binary, peer, multilabel):
    X, Y, _ = reference.cohort(0, n=200, binary=binary)
    X, y = X[:, 2:], Y[:, :2].astype(int) if multilabel else Y[:, :2].sum(axis=1)
    held = np.arange(200) >= 150
    scorer = ConformalNB().fit(X, y, calibration=held).ranker_.parts[0][0]
    posteriors = []
    for target in y[~held].T if multilabel else [y[~held]]:
        prior = (np.bincount(target) + 1) / (len(target) + target.max() + 1)
        model = peer(**{"class_prior" if binary else "priors": prior}).fit(X[~held], target)
        posteriors.append(model.predict_proba(X)[:, int(multilabel) :])
    posterior = np.hstack(posteriors)
    expected = np.log((1 - posterior) / posterior)
    np.testing.assert_allclose(scorer.strangeness(X)[0], expected, atol=1e-6)


def test_bayes_tells_apart_posteriors_that_round_to_one():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 50)) + 5 * y[:, None]
    p = ConformalNB(random_state=0).fit(X[:100], y[:100]).p_values(X[100:])
    assert len(np.unique(p[np.arange(100), y[100:]])) > 15


@pytest.mark.parametrize("conditional", [False, True])
def test_the_wrapper_gives_the_p_values_of_crepes(conditional):
    crepes = pytest.importorskip("crepes")
    X, Y, _ = reference.cohort(0, n=200)
    y, held = Y[:, :2].sum(axis=1), np.arange(200) % 3 == 0
    peer = crepes.WrapClassifier(KNeighborsClassifier(8).fit(X[~held], y[~held]))
    peer.calibrate(X[held], y[held], class_cond=conditional)
    model = ConformalClassifier(KNeighborsClassifier(8), class_conditional=conditional)
    found = model.fit(X, y, calibration=held).p_values(X)
    np.testing.assert_allclose(found, peer.predict_p(X, smoothing=False))
