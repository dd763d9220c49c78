import itertools

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from foldcube.methods import MLPRDF, PCCMLRF, MultiLabelDeepForest
from foldcube.methods.metrics import METRICS
from foldcube.methods.multilabel.layer import Layer, Output, least_squares_weights
from foldcube.methods.multilabel.measures import MEASURES
from foldcube.methods.protocols import predict_with_scores
from tests.methods.multilabel.cohorts import cohort

X, Y = cohort()


def cascade(kind=MultiLabelDeepForest, **params):
    return kind(**{"n_estimators": 8, "folds": 3, "random_state": 0, **params})


def test_one_published_layer_is_the_mean_of_two_cross_fitted_forests():
    model = MultiLabelDeepForest(preset="paper", max_layers=1, random_state=0).fit(X, Y)
    forests = [forest for member in model.layers_[0].members for forest in member.models]
    shapes = [(forest.splitter, forest.n_estimators, forest.max_depth) for forest in forests]
    assert shapes == [("best", 40, 3)] * 5 + [("random", 40, 3)] * 5
    expected = np.mean([forest.predict_proba(X) for forest in forests], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("name", MEASURES)
def test_growth_keeps_the_best_layer_and_stops_three_after_it(name):
    model = cascade(measure=name, preset="paper").fit(X, Y)
    merits, kept = MEASURES[name].sign * np.array(model.layer_scores_), len(model.layers_)
    assert len(merits) == kept + 3
    assert merits[kept - 1] >= max(merits[0], merits.max() - 1e-4)
    scores = model.oof_scores_
    assert METRICS[name](Y, scores, scores > 0.5) == pytest.approx(model.layer_scores_[kept - 1])
    assert model.describe()["reuse_thresholds"][0] == 0
    assert model.layers_[-1].members[0].models[0].max_depth == 3 * kept


def test_prediction_replays_the_layers_with_their_stored_thresholds():
    X, Y = cohort(200)
    model = cascade(measure="one_error", preset="paper", depth_per_layer=1).fit(X[:150], Y[:150])
    blocks, n_reused = [], 0
    for layer in model.layers_:
        own = np.array([member.scores(np.hstack([X, *blocks])) for member in layer.members])
        unsure = own.mean(axis=0).max(axis=1) < np.exp(layer.log_threshold)
        if unsure.any():
            own[:, unsure], n_reused = blocks[:, unsure], n_reused + unsure.sum()
        blocks = own
    assert n_reused
    np.testing.assert_allclose(model.predict_proba(X), blocks.mean(axis=0), atol=1e-9)
    without = clone(model).set_params(feature_reuse=False).fit(X, Y)
    assert not without.describe()["reuse_thresholds"].any()


def test_reused_labels_are_fixed_in_training():
    measure, layer = MEASURES["hamming_loss"], Layer([], np.ones(1))
    last = layer.blend(np.full((1, 2, 3), 0.99))
    own = layer.blend(np.array([[[0.4, 0.1, 0.9]] * 2]))
    assert layer.reuse(measure, own, last) is own
    layer.learn_reuse(measure, np.ones((2, 3), dtype=bool), own, last)  # The mean is 0.75.
    sure = Output(np.zeros((1, 2, 3)), np.zeros((2, 3)))
    reused = layer.reuse(measure, sure, last)
    assert reused.scores.tolist() == reused.members[0].tolist() == [[0.99, 0, 0]] * 2


def test_no_blend_has_less_squared_error_than_the_chosen_one():
    noise = np.random.default_rng(0).normal(size=(3, *Y.shape))
    scores = Y + np.array([noise[0], 2 * noise[1], 3 * noise[0] + noise[2]])
    grid = np.array([w for w in itertools.product(range(21), repeat=3) if sum(w) == 20]) / 20
    weights = least_squares_weights(Y, scores)
    errors = ((np.tensordot([weights, *grid], scores, 1) - Y) ** 2).sum(axis=(1, 2))
    assert errors.argmin() == 0 and weights.min() == 0 and weights.sum() == pytest.approx(1)


def test_the_weight_goes_to_the_member_that_fits_the_data():
    X = np.random.default_rng(0).random((400, 3))
    bands = np.sin(12 * X) > 0
    assert cascade(max_layers=1).fit(X, bands).describe()["member_weights"][0, 2] < 0.1
    assert cascade(max_layers=1).fit(*cohort(200, 30)).describe()["member_weights"][0, 2] > 0.7


@pytest.mark.parametrize("kind", [MultiLabelDeepForest, MLPRDF])
def test_a_patients_other_rows_never_score_it(kind):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(50), 4)
    X, Y = rng.random((50, 10))[groups], rng.integers(2, size=(50, 4))[groups]
    model = cascade(kind, measure="macro_auc", max_layers=1)
    assert model.fit(X, Y, groups).layer_scores_[0] < 0.6
    assert model.fit(X, Y).layer_scores_[0] > 0.9


@pytest.mark.parametrize("estimator", [GaussianNB(), RandomForestClassifier(5)])
def test_any_classifier_can_join_a_layer(estimator):
    labels = np.column_stack([Y, np.zeros(len(Y), int), np.arange(len(Y)) == 0])
    model = cascade(learners=[], estimator=estimator).fit(X, labels)
    assert model.describe()["members"] == [type(estimator).__name__]
    assert METRICS["macro_auc"](Y, model.predict_proba(X)[:, :4], None) > 0.8


def test_a_tuned_threshold_and_a_forced_label_fill_empty_sets():
    X, Y = cohort(q=8)
    Y &= np.random.default_rng(0).random(Y.shape) < 0.4
    plain, tuned = (cascade(threshold=t).fit(X, Y) for t in (0.5, "tuned"))
    f1 = [METRICS["ml_f1"](Y, None, m.oof_scores_ > m.threshold_) for m in (plain, tuned)]
    assert tuned.threshold_ < 0.5 and f1[1] > f1[0]
    assert not plain.predict(X).any(axis=1).all()
    assert cascade(at_least_one=True).fit(X, Y).predict(X).any(axis=1).all()


@pytest.mark.parametrize("y", [Y, Y[:, 0] + Y[:, 1]])
def test_the_grid_path_equals_refitting(y):
    model = cascade(preset="paper", max_layers=2)
    candidates = [{"threshold": 0.2}, {"folds": 2}, {"at_least_one": True}, {"threshold": "tuned"}]
    path = model.grid_path(X[:60], y[:60], X, candidates)
    for index, candidate in enumerate(candidates):
        refit = predict_with_scores(clone(model).set_params(**candidate).fit(X[:60], y[:60]), X)
        np.testing.assert_array_equal(path.score[index], refit.score)
        np.testing.assert_array_equal(path.predicted[index], refit.predicted)


def test_ml_prdf_is_the_cascade_on_the_selected_features():
    for count in (3, 8):
        kept = PCCMLRF(count).fit_transform(X, Y)
        found = cascade(MLPRDF, n_features=count).fit(X, Y).predict_proba(X)
        np.testing.assert_array_equal(found, cascade().fit(kept, Y).predict_proba(kept))


def test_ml_prdf_keeps_a_half_of_what_varies_or_what_helps():
    X = np.random.default_rng(0).random((200, 30))
    X[:, 20:] = 0
    Y = X[:, :2] > 0.5
    assert len(cascade(MLPRDF, preset="paper", max_layers=1).fit(X, Y).kept_) == 10
    tuned = cascade(MLPRDF, measure="hamming_loss", max_layers=1).fit(X, Y)
    assert {0, 1} <= set(tuned.describe()["kept"]) and len(tuned.kept_) <= 6


@pytest.mark.parametrize(
    "params",
    [
        {"measure": "accuracy"},
        {"preset": "fast"},
        {"learners": ["svm"]},
        {"learners": []},
        {"estimator": LinearSVC()},
        {"blend": "vote"},
        {"threshold": 50},
        {"depth_per_layer": -1},
        {"n_estimators": "many"},
        {"n_features": 1.5},
        {"folds": 1},
        {"learners": 3},
        {"feature_reuse": "no"},
        {"at_least_one": "false"},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        cascade(MLPRDF, **params).fit(X, Y)
