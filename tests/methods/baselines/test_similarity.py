import numpy as np
import pytest
from scipy.spatial.distance import cdist

from foldcube.methods.baselines.similarity import gaussian_similarity, into_gaussian


def test_the_vector_exponential_is_numpys():
    distances = np.r_[0, np.geomspace(1e-12, 69, 5000)]
    np.testing.assert_allclose(into_gaussian(distances.copy(), 1), np.exp(-distances), rtol=3e-14)
    assert into_gaussian(np.array([-1e-9, 70, 1e300, np.inf]), 1).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("steepness", [1e-6, 1, 5e5])
def test_a_case_is_exactly_like_itself(steepness):
    points = np.random.default_rng(0).normal(size=(50, 7))
    found = gaussian_similarity(points, points, steepness)
    assert (found.diagonal() == 1).all()
    expected = np.exp(-steepness * cdist(points, points, "sqeuclidean"))
    np.testing.assert_allclose(found, expected, atol=1e-13)
