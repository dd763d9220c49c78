import numpy as np
from sklearn.dummy import DummyClassifier

from foldcube.methods import LabelPowerset
from tests.methods.multilabel.cohorts import cohort


def test_it_predicts_the_likeliest_set_and_scores_labels_by_their_sets():
    Y = np.repeat([[1, 0, 0], [0, 1, 1], [0, 1, 0]], [4, 3, 3], axis=0)
    model = LabelPowerset(DummyClassifier()).fit(np.zeros((10, 1)), Y)
    assert model.predict([[0]]).tolist() == [[1, 0, 0]]
    np.testing.assert_allclose(model.predict_proba([[0]]), [[0.4, 0.6, 0.3]])


def test_only_seen_sets_are_predicted(recwarn):
    X, Y = cohort(120, q=12)
    predicted = LabelPowerset(random_state=0).fit(X[:40], Y[:40]).predict(X)
    assert set(map(tuple, predicted)) == set(map(tuple, Y[:40]))
    assert not recwarn
