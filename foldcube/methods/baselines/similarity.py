"""Gaussian similarities between cases, in pieces of bounded size."""

from collections.abc import Iterator
from math import factorial, log

import numpy as np

from foldcube.methods.baselines.algebra import as_kernel_input
from foldcube.methods.compiled import kernel

_BLOCK_ENTRIES = 2**18
# Below 2 to this power a similarity adds nothing to any sum. Making it exactly 0 keeps subnormal
# numbers, which are slow, out of the solvers.
_NEGLIGIBLE = -100.0
_EXACT_SERIES = tuple(log(2) ** order / factorial(order) for order in range(12, -1, -1))
MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023


def row_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cuts the rows of a matrix into pieces that stay in the processor's cache."""
    height = max(32, _BLOCK_ENTRIES // max(n_columns, 1))
    return (slice(first, first + height) for first in range(0, n_rows, height))


def _lifted(points: np.ndarray, left: bool) -> np.ndarray:
    """Rows whose products, left by right, are squared distances.

    The norms are shaved, so that equal points come out just below 0 in spite of round-off.
    """
    terms = np.ones((len(points), points.shape[1] + 2))
    np.multiply(points, -2.0 if left else 1.0, out=terms[:, 2:])
    terms[:, int(left)] = (1 - 1e-14) * np.einsum("ij,ij->i", points, points)
    return terms


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Between all rows, by one matrix product. Centre the data first, or digits cancel."""
    return _lifted(left, left=True) @ _lifted(right, left=False).T


@kernel(fastmath={"contract"}, inline="always")
def power_of_two(exponent: float, series: tuple[float, ...]) -> float:
    """By ``series``, a polynomial for 2^r on ±1/2. Unlike the C library's, it runs in vectors."""
    whole, value = np.rint(exponent), 0.0
    for coefficient in series:
        value = value * (exponent - whole) + coefficient
    return value * np.int64((np.int32(whole) + _EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)


@kernel(fastmath={"contract"})
def _decay(values: np.ndarray, rate: float) -> None:
    for i in range(len(values)):
        exponent = 0.0 if values[i] <= 0.0 else -rate * values[i]
        counts = exponent > _NEGLIGIBLE
        value = power_of_two(exponent if counts else 0.0, _EXACT_SERIES)
        values[i] = value if counts else 0.0


def into_gaussian(distances: np.ndarray, steepness: float) -> np.ndarray:
    """``exp(-steepness * max(distances, 0))``, which may overwrite ``distances``."""
    distances = as_kernel_input(distances)
    _decay(distances.ravel(), steepness / log(2))
    return distances


def gaussian_similarity(left: np.ndarray, right: np.ndarray, steepness: float) -> np.ndarray:
    """``exp(-steepness * |x - x'|²)`` between all rows."""
    return into_gaussian(squared_distances(left, right), steepness)


def similarity_blocks(
    left: np.ndarray, right: np.ndarray, steepness: float
) -> Iterator[np.ndarray]:
    """``gaussian_similarity``, a few rows at a time."""
    left, right = _lifted(left, left=True), _lifted(right, left=False).T.copy()
    for rows in row_blocks(len(left), right.shape[1]):
        yield into_gaussian(left[rows] @ right, steepness)
