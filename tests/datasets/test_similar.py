import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from foldcube.datasets import similar
from foldcube.datasets.dataset import Dataset
from foldcube.errors import InputError
from tests.datasets.sheets import read, refusal


def cases(X):
    n_cases, n_features = X.shape
    names = tuple(map(str, range(max(X.shape))))
    rows = np.arange(n_cases)
    return Dataset(X, rows % 2, names[:n_features], ("a", "b"), names[:n_cases], rows)


def together(groups):
    return groups[:, None] == groups


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("threshold", [0.6, 0.7, 0.8, 1])
def test_groups_are_the_components_of_the_jaccard_graph(monkeypatch, container, threshold):
    monkeypatch.setattr(similar, "_PAIRS_AT_ONCE", 1000)
    random = np.random.default_rng(0)
    X = (random.random((30, 25)) < 0.3).repeat(4, axis=0) ^ (random.random((120, 25)) < 0.04)
    X = random.permutation(X)
    graph = 1 - squareform(pdist(X, "jaccard")) >= threshold - 1e-12
    count, expected = connected_components(graph)
    assert 20 < count < 120
    groups = similar.similar_groups(cases(container(X.astype(float))), threshold)
    np.testing.assert_array_equal(together(groups), together(expected))


def test_measurements_are_compared_whatever_their_units():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 12)).repeat(2, axis=0) + random.normal(0, 0.01, (80, 12))
    groups = similar.similar_groups(cases(X * 10.0 ** np.arange(12) + 1e3), 0.95)
    assert groups.tolist() == np.arange(40).repeat(2).tolist()


def test_identical_rows_have_equal_gaps():
    X = np.array([[0, np.nan], [-0.0, np.nan], [0, 1], [np.nan, 0], [0, 1]])
    assert similar.identical_groups(X).tolist() == [0, 0, 1, 2, 1]


def test_similar_cases_join_the_patients_groups(tmp_path):
    lists = ["a;b;c;d", "a;b;c;d;e", "f;g", "h;i", "j;k"]
    rows = [["ward", "label", "signs"], *zip("12234", "xyxyx", lists, strict=True)]
    keys = {"terms": "signs", "label": "label", "group": "ward"}
    assert read(tmp_path, rows, group_similar=0.8, **keys).groups.tolist() == [0, 0, 0, 1, 2]
    assert read(tmp_path, rows, group_similar=0.81, **keys).groups.tolist() == [0, 1, 1, 2, 3]
    assert "too few to split" in refusal(tmp_path, rows[:4], group_similar=0.8, **keys)


def test_too_many_cases_for_all_pairs_are_refused():
    with pytest.raises(InputError, match="at most 100,000 cases"):
        similar.similar_groups(cases(np.zeros((similar.MOST_CASES + 1, 1))), 0.9)
