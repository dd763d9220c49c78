import numpy as np

from foldcube.methods import Prior

X = np.arange(8.0).reshape(4, 2)


def test_classes_get_their_frequencies():
    model = Prior().fit(X, list("abbc"))
    assert model.predict_proba(X[:1]).tolist() == [[0.25, 0.5, 0.25]]
    assert model.predict(X[:2]).tolist() == ["b", "b"]


def test_a_label_is_predicted_if_more_than_half_have_it():
    model = Prior().fit(X, [[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]])
    assert model.predict_proba(X[:1]).tolist() == [[0.75, 0.5, 0.25]]
    assert model.predict(X[:1]).tolist() == [[1, 0, 0]]
