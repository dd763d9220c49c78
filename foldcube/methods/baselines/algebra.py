"""Linear algebra for kernels, on arrays so small that a call to LAPACK would cost more."""

import numpy as np

from foldcube.methods.compiled import kernel

# Lets sums run in vector registers. Unlike full fastmath, it respects infinities.
REORDER = {"reassoc", "contract"}
# For kernels that allocate nothing and that only other kernels call. They compile in half the time.
inner_kernel = kernel(fastmath=REORDER, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def as_kernel_input(array: np.ndarray) -> np.ndarray:
    """Float64, C-ordered and writable, so that a kernel is compiled for one signature only."""
    array = np.ascontiguousarray(array, np.float64)
    return array if array.flags.writeable else array.copy()


@inner_kernel
def dot(left: np.ndarray, right: np.ndarray, size: int) -> float:
    """The inner product of the first ``size`` entries."""
    total = 0.0
    for i in range(size):
        total += left[i] * right[i]
    return total


@inner_kernel
def add_multiple(target: np.ndarray, factor: float, source: np.ndarray, size: int) -> None:
    """``target[:size] += factor * source[:size]``."""
    for i in range(size):
        target[i] += factor * source[i]


@inner_kernel
def forward_substitute(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite ``vector`` with L⁻¹ ``vector``, for L in the lower triangle of ``factor``."""
    blocked = size - size % 4
    for i in range(0, blocked, 4):  # Four rows at once share each load and each loop's overhead.
        a = b = c = d = 0.0
        for j in range(i):
            a += factor[i, j] * vector[j]
            b += factor[i + 1, j] * vector[j]
            c += factor[i + 2, j] * vector[j]
            d += factor[i + 3, j] * vector[j]
        a = (vector[i] - a) / factor[i, i]
        b = (vector[i + 1] - b - a * factor[i + 1, i]) / factor[i + 1, i + 1]
        c += a * factor[i + 2, i] + b * factor[i + 2, i + 1]
        c = (vector[i + 2] - c) / factor[i + 2, i + 2]
        d += a * factor[i + 3, i] + b * factor[i + 3, i + 1] + c * factor[i + 3, i + 2]
        d = (vector[i + 3] - d) / factor[i + 3, i + 3]
        vector[i], vector[i + 1], vector[i + 2], vector[i + 3] = a, b, c, d
    for i in range(blocked, size):
        vector[i] = (vector[i] - dot(factor[i], vector, i)) / factor[i, i]


@inner_kernel
def back_substitute(factor: np.ndarray, vector: np.ndarray, size: int) -> None:
    """Overwrite ``vector`` with L⁻ᵀ ``vector``."""
    blocked = size - size % 4
    for i in range(size - 1, blocked - 1, -1):
        vector[i] /= factor[i, i]
        add_multiple(vector, -vector[i], factor[i], i)
    for i in range(blocked - 4, -1, -4):
        d = vector[i + 3] / factor[i + 3, i + 3]
        c = (vector[i + 2] - d * factor[i + 3, i + 2]) / factor[i + 2, i + 2]
        b = vector[i + 1] - d * factor[i + 3, i + 1] - c * factor[i + 2, i + 1]
        b /= factor[i + 1, i + 1]
        a = vector[i] - d * factor[i + 3, i] - c * factor[i + 2, i] - b * factor[i + 1, i]
        a /= factor[i, i]
        vector[i], vector[i + 1], vector[i + 2], vector[i + 3] = a, b, c, d
        first, second, third, fourth = factor[i], factor[i + 1], factor[i + 2], factor[i + 3]
        for j in range(i):
            vector[j] -= a * first[j] + b * second[j] + c * third[j] + d * fourth[j]


@inner_kernel
def extend_cholesky(factor: np.ndarray, row: int, least_pivot: float) -> None:
    """Turn ``factor[row, :row + 1]`` from a row of the matrix into that of its Cholesky factor.

    The rows above are already the factor's. ``least_pivot`` bounds the squared diagonal below.
    """
    entries = factor[row]
    forward_substitute(factor, entries, row)
    pivot = entries[row] - dot(entries, entries, row)
    entries[row] = np.sqrt(pivot if pivot > least_pivot else least_pivot)
