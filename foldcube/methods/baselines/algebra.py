"""Linear algebra for kernels, on arrays so small that a call to LAPACK would cost more."""

import numpy as np

from foldcube.methods.compiled import kernel

# Lets sums run in vector registers. Unlike full fastmath, it respects infinities.
REORDER = {"reassoc", "contract"}


def as_kernel_input(array: np.ndarray) -> np.ndarray:
    """Float64, C-ordered and writable, so that a kernel is compiled for one signature only."""
    return np.require(array, np.float64, ["C", "W", "E"])


@kernel(fastmath=REORDER)
def dot(left: np.ndarray, right: np.ndarray, size: int) -> float:
    """The inner product of the first ``size`` entries."""
    total = 0.0
    for i in range(size):
        total += left[i] * right[i]
    return total


@kernel(fastmath=REORDER)
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray, size: int) -> None:
    """``target[:size] += factor * source[:size]``."""
    for i in range(size):
        target[i] += factor * source[i]


@kernel(fastmath=REORDER)
def forward_substitute(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite ``vector`` with L⁻¹ ``vector``, for L in the lower triangle of ``factor``."""
    for i in range(size):
        total = 0.0
        for j in range(i):
            total += factor[i, j] * vector[j]
        vector[i] = (vector[i] - total) * (1.0 / factor[i, i])


@kernel(fastmath=REORDER)
def back_substitute(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite ``vector`` with L⁻ᵀ ``vector``."""
    for i in range(size - 1, -1, -1):
        value = vector[i] * (1.0 / factor[i, i])
        vector[i] = value
        for j in range(i):
            vector[j] -= value * factor[i, j]


@kernel(fastmath=REORDER)
def extend_cholesky(factor: np.ndarray, row: int, least_pivot: float) -> None:
    """Turn ``factor[row, :row + 1]`` from a row of the matrix into that of its Cholesky factor.

    The rows above are already the factor's. ``least_pivot`` bounds the squared diagonal below.
    """
    entries = factor[row]
    forward_substitute(factor, entries, row)
    pivot = entries[row] - dot(entries, entries, row)
    entries[row] = np.sqrt(pivot if pivot > least_pivot else least_pivot)
