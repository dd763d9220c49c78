"""BP-MLL's network, trained case by case at a cost that follows the non-zero inputs."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from foldcube.methods.compiled import kernel

# An input is its *lift* plus this. A feature at its least value has no lift.
LOW = -0.8


class Network(NamedTuple):
    input_weights: np.ndarray  # (n_features, n_hidden)
    hidden_bias: np.ndarray
    output_weights: np.ndarray  # (n_labels, n_hidden)
    output_bias: np.ndarray

    def outputs(self, X: Any) -> np.ndarray:
        hidden = _activate(X @ self.input_weights, self.hidden_bias)
        return _activate(hidden @ self.output_weights.T, self.output_bias)

    def on_features(self, least: np.ndarray, gain: np.ndarray) -> Network:
        """The same network for unscaled features, whose lift is (x - least) × gain."""
        bias = self.hidden_bias + (LOW - least * gain) @ self.input_weights
        return self._replace(input_weights=gain[:, None] * self.input_weights, hidden_bias=bias)


def descend(
    network: Network,
    lift: sparse.csr_array,
    Y: np.ndarray,
    cases: np.ndarray,
    rate: float,
    decay: float,
) -> float:
    """Take a gradient step on each of ``cases`` in turn, in place, and return their total loss."""
    shrink, loss = 1 - rate * decay, 0.0
    rows = lift.indptr.astype(np.uint64), lift.indices.astype(np.uint32), lift.data
    weights = network.input_weights
    # The kernel keeps the weights' decay as one factor, which must not come near 0.
    for piece in np.array_split(cases, 1 + int(-len(cases) * math.log(shrink) / 10)):
        common, scratch = np.zeros(weights.shape[1]), np.empty((2, weights.shape[1]))
        loss += _steps(network, common, weights.sum(axis=0), rows, Y, piece, rate, shrink, scratch)
        weights += common
        weights *= shrink ** len(piece)
    return loss


@kernel(fastmath={"reassoc", "contract"})
def _steps(
    network: Network,
    common: np.ndarray,
    column_sum: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray, np.ndarray],
    Y: np.ndarray,
    cases: np.ndarray,
    rate: float,
    shrink: float,
    scratch: np.ndarray,
) -> float:
    """Feature f's true weights are ``scale × (input_weights[f] + common)``.

    Inputs without lift are all equal, so their part of a step goes to ``common``, once.
    ``scale × column_sum`` is the true weights' sum over the features.
    """
    weights, bias = network.input_weights, network.hidden_bias
    start, feature, lift = rows
    hidden, error, output = scratch[0], scratch[1], np.empty(Y.shape[1])
    scale, loss, width = 1.0, 0.0, len(bias)
    for case in cases:
        total_lift = 0.0
        for unit in range(width):
            hidden[unit] = LOW * column_sum[unit]
        for entry in range(start[case], start[case + 1]):
            row, value = feature[entry], lift[entry]
            total_lift += value
            for unit in range(width):
                hidden[unit] += value * weights[row, unit]
        for unit in range(width):
            hidden[unit] = _tanh(scale * (hidden[unit] + total_lift * common[unit]) + bias[unit])
        loss += _output_step(network, hidden, Y[case], rate, shrink, output, error)
        scale *= shrink
        for unit in range(width):
            step = rate * error[unit] * (1 - hidden[unit] ** 2)
            bias[unit] -= step
            error[unit] = step / scale
            common[unit] -= LOW * error[unit]
            column_sum[unit] -= (LOW * len(weights) + total_lift) * error[unit]
        for entry in range(start[case], start[case + 1]):
            row, value = feature[entry], lift[entry]
            for unit in range(width):
                weights[row, unit] -= value * error[unit]
    return loss


@kernel(fastmath={"reassoc", "contract"})
def _output_step(
    network: Network,
    hidden: np.ndarray,
    has: np.ndarray,
    rate: float,
    shrink: float,
    output: np.ndarray,
    error: np.ndarray,
) -> float:
    """Step the output layer, put the loss's gradient at ``hidden`` in ``error``, return the loss.

    The loss is the mean of exp(-o) over the case's labels times that of exp(o) over the others.
    ``output`` ends up holding each label's term times its slope.
    """
    weights, bias = network.output_weights, network.output_bias
    sum_true, sum_false, n_true = 0.0, 0.0, 0
    for label in range(len(bias)):
        total = bias[label]
        for unit in range(len(hidden)):
            total += weights[label, unit] * hidden[unit]
        value = _tanh(total)
        term = math.exp(-value if has[label] else value)
        output[label] = term * (1 - value**2)
        sum_true += term * has[label]
        sum_false += term * (not has[label])
        n_true += has[label]
    n_pairs = n_true * (len(bias) - n_true)
    for unit in range(len(hidden)):
        error[unit] = 0.0
    for label in range(len(bias)):
        gradient = output[label] * (-sum_false if has[label] else sum_true) / n_pairs
        bias[label] -= rate * gradient
        for unit in range(len(hidden)):
            error[unit] += gradient * weights[label, unit]
            weights[label, unit] = shrink * weights[label, unit] - rate * gradient * hidden[unit]
    return sum_true * sum_false / n_pairs


@kernel
def _activate(sums: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Overwrite ``sums`` with tanh(sums + bias)."""
    flat = sums.reshape(sums.size)
    for case in range(len(sums)):
        for unit in range(len(bias)):
            sums[case, unit] += bias[unit]
    for i in range(len(flat)):
        flat[i] = _tanh(flat[i])
    return sums


@kernel(fastmath={"contract"})
def _tanh(x: float) -> float:
    """Within 1e-15 of the C library's. It calls nothing, so loops over it are vectorised.

    A continued fraction gives tanh(x / 16) as a ratio, and four doublings give tanh(x).
    """
    x = min(max(x, -20.0), 20.0) / 16
    square = x * x
    above = x * (135135 + square * (17325 + square * (378 + square)))
    below = 135135 + square * (62370 + square * (3150 + square * 28))
    for _ in range(4):
        above, below = 2 * above * below, above * above + below * below
    return above / below
