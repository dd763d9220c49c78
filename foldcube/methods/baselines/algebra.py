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
