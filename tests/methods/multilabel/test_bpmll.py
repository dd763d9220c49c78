import copy

import numpy as np
import pytest
from scipy import sparse

from foldcube.methods import BPMLL
from foldcube.methods.multilabel.bpmll import best_thresholds
from foldcube.methods.multilabel.bpmll_training import Network, descend
from tests.methods.multilabel.cohorts import cohort


def pairwise_loss(network, x, has):
    hidden = np.tanh(x @ network.input_weights + network.hidden_bias)
    output = np.tanh(network.output_weights @ hidden + network.output_bias)
    return np.mean([np.exp(false - true) for true in output[has] for false in output[~has]])


def gradients(network, x, has):
    """By finite differences of the double sum."""
    for array in network:
        gradient = np.empty_like(array)
        for index in np.ndindex(array.shape):
            array[index] += 1e-6
            above = pairwise_loss(network, x, has)
            array[index] -= 2e-6
            gradient[index] = (above - pairwise_loss(network, x, has)) / 2e-6
            array[index] += 1e-6
        yield gradient


@pytest.mark.parametrize("decay", [0, 0.1, 4.9])
def test_steps_equal_plain_gradient_descent_on_the_double_sum(decay):
    rng = np.random.default_rng(0)
    network = Network(*(rng.normal(0, 0.5, shape) for shape in [(5, 3), 3, (4, 3), 4]))
    lift = 1.6 * rng.random((3, 5)) * (rng.random((3, 5)) < 0.5)
    Y = np.array([[1, 0, 0, 0], [1, 0, 1, 0], [0, 1, 1, 1]], dtype=bool)
    plain, cases, loss = copy.deepcopy(network), np.array([2, 0, 1, 0]), 0
    for case in cases:
        loss += pairwise_loss(plain, lift[case] - 0.8, Y[case])
        steps = list(gradients(plain, lift[case] - 0.8, Y[case]))
        for array, gradient in zip(plain, steps, strict=True):
            array -= 0.2 * (gradient + decay * array * (array.ndim == 2))
    assert descend(network, sparse.csr_array(lift), Y, cases, 0.2, decay) == pytest.approx(loss)
    for found, expected in zip(network, plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-7)
    output = network.outputs(lift - 0.8)[0]
    assert np.exp(output[1:] - output[0]).mean() == pytest.approx(
        pairwise_loss(plain, lift[0] - 0.8, Y[0])
    )


def test_equal_outputs_give_a_loss_of_one():
    network = Network(*map(np.zeros, [(2, 2), 2, (3, 2), 3]))
    Y = np.array([[True, False, False]])
    assert descend(network, sparse.csr_array(np.ones((1, 2))), Y, np.array([0]), 0.1, 0) == 1


@pytest.mark.parametrize(
    ("outputs", "has", "threshold"),
    [
        ([0.9, -0.5, 0.1], [1, 0, 1], -0.2),
        ([0.9, -0.5, 0.1], [0, 0, 0], 1.0),
        ([0.9, -0.5, 0.1], [1, 1, 1], -0.6),
        ([-0.9, -0.8, 0.0, 0.6], [0, 1, 0, 1], 0.3),  # Two gaps misplace one label.
        ([0.1, 0.11], [1, 0], 0.0),  # Both ends misplace one label.
        ([0.7, 0.71], [1, 0], 0.6),
        ([0.2, 0.2, 0.8], [0, 1, 1], 0.5),  # Equal outputs cannot be parted.
    ],
)
def test_a_training_threshold_misplaces_fewest_labels(outputs, has, threshold):
    found = best_thresholds(np.array([outputs]), np.array([has], dtype=bool))
    assert found == pytest.approx([threshold], abs=1e-9)


def test_the_result_depends_on_neither_units_nor_sparse_storage():
    X, Y = cohort(density=0.4)
    model = BPMLL(n_epochs=5, random_state=0)
    expected = model.fit(X, Y).predict_proba(X)
    assert model.network_.input_weights.shape == (8, 2)
    for same in (sparse.csr_array(X), 50 * X - 3, sparse.csr_array(X - 0.5)):
        np.testing.assert_allclose(model.fit(same, Y).predict_proba(same), expected, atol=1e-8)


def test_the_activation_is_tanh():
    x = np.r_[np.linspace(-25, 25, 20_001), 1e-9, -1e300, 1e300][:, None]
    network = Network(np.ones((1, 1)), np.zeros(1), np.full((1, 1), 3.0), np.zeros(1))
    np.testing.assert_allclose(network.outputs(x), np.tanh(3 * np.tanh(x)), rtol=1e-12)


def test_a_network_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="Select fewer features"):
        BPMLL().fit(sparse.eye_array(4, 30_000), np.eye(4))


@pytest.mark.parametrize(
    "params", [{"learning_rate": "fast"}, {"alpha": -1}, {"n_hidden": 0.2}, {"n_epochs": 0}]
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        BPMLL(**params).fit(*cohort())


def test_the_default_rate_is_the_published_one_on_narrow_data():
    X, Y = cohort()
    own, published = (BPMLL(None, rate, n_epochs=3, random_state=0) for rate in (None, 0.05))
    np.testing.assert_array_equal(own.fit(X, Y).loss_curve_, published.fit(X, Y).loss_curve_)


def test_it_learns_from_long_symptom_lists_on_which_the_published_rate_diverges():
    rng = np.random.default_rng(0)
    label = rng.integers(20, size=200)
    X, Y = rng.random((200, 1200)) < 0.005, np.eye(20)[label]
    X[:, :100] |= np.repeat(Y, 5, axis=1) > 0
    losses = [BPMLL(None, rate, random_state=0).fit(X, Y).loss_curve_[-1] for rate in (None, 0.05)]
    assert losses[0] < 0.3 and losses[1] > 0.6
