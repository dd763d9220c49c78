import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from foldcube.methods import RBFSVM, LinearSVM
from foldcube.methods.baselines import svm_path
from foldcube.methods.baselines.svm_path import Cases, Kernel, Ladder, cost_path
from tests.methods.single_label import cohort

TWINS = [
    (LinearSVM(C=0.01), {"kernel": "linear"}),
    (LinearSVM(C=30), {"kernel": "linear"}),
    (RBFSVM(), {}),
    (RBFSVM(C=100, sigma=0.5), {"gamma": 2}),
    (RBFSVM(C=0.1, sigma=0.1), {"gamma": 50}),
]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("model", "settings"), TWINS)
def test_it_is_the_machine_of_libsvm(model, settings, n_classes):
    X, y, new = cohort(n_classes=n_classes)
    peer = SVC(C=model.C, tol=1e-9, break_ties=True, **settings).fit(X, y)
    model.fit(X, y)
    # libsvm keeps its kernel in single precision.
    np.testing.assert_allclose(model.decision_function(new), peer.decision_function(new), atol=5e-4)
    np.testing.assert_array_equal(model.predict(new), peer.predict(new))


def test_a_worked_example():
    """The margin between 1 and 3 gives the line x - 2."""
    model = LinearSVM(C=10).fit([[0], [1], [3], [7]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.decision_function([[0], [2.5]]), [-2, 0.5])


@given(
    seed=st.integers(0, 10**6),
    n_features=st.integers(1, 8),
    levels=st.sampled_from([2, 1000]),
    steepness=st.sampled_from([None, 1e-6, 1.0, 1e3]),
    cost=st.sampled_from([1e-3, 0.7, 10.0, 1e4]),
)
def test_the_duality_gap_closes(seed, n_features, levels, steepness, cost):
    random = np.random.default_rng(seed)
    points = random.integers(levels, size=(60, n_features)) / levels
    signs = np.r_[1.0, -1.0, random.choice([1.0, -1.0], 58, p=[0.3, 0.7])]
    kernel = Kernel(Cases(points), steepness)
    [dual], [bias] = cost_path(kernel, signs, [cost], Ladder(1.0, 10.0))
    assert abs(dual.sum()) < 1e-9 * cost
    assert (dual * signs).min() >= 0 and np.abs(dual).max() <= cost
    outputs = kernel.matrix @ dual
    primal = dual @ outputs / 2 + cost * np.maximum(1 - signs * (outputs + bias), 0).sum()
    assert primal - (dual @ signs - dual @ outputs / 2) < 1e-6 * max(primal, cost)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [model for model, _ in TWINS])
@pytest.mark.parametrize("most_free", [36, 300])
def test_working_sets_reach_the_same_optimum(model, most_free, monkeypatch):
    X, y, new = cohort(300)
    whole = model.fit(X, y).outputs(new)
    for name, size in {"WHOLE_MATRIX": 48, "NEWCOMERS": 6, "MOST_FREE": most_free}.items():
        monkeypatch.setattr(svm_path, name, size)
    np.testing.assert_allclose(model.fit(X, y).outputs(new), whole, atol=1e-5)
