"""Gaussian similarities between cases, in pieces of bounded size."""

from collections.abc import Iterator

import numpy as np

_BLOCK_ENTRIES = 2**18
_NEGLIGIBLE = -100.0  # Lower exponents end in subnormal numbers, which are slow.


def row_blocks(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Cuts the rows of a matrix into pieces that stay in the processor's cache."""
    height = max(32, _BLOCK_ENTRIES // max(n_columns, 1))
    return (slice(first, first + height) for first in range(0, n_rows, height))


def squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Between all rows, by one matrix product. Centre the data first, or digits cancel."""
    left_terms = np.empty((len(left), left.shape[1] + 2))
    right_terms = np.empty((len(right), right.shape[1] + 2))
    left_terms[:, 2:], right_terms[:, 2:] = -2 * left, right
    # Shaving the norms makes the distance between equal rows exactly 0 in spite of round-off.
    left_terms[:, 0], right_terms[:, 0] = (1 - 1e-14) * np.einsum("ij,ij->i", left, left), 1
    left_terms[:, 1], right_terms[:, 1] = 1, (1 - 1e-14) * np.einsum("ij,ij->i", right, right)
    distances = left_terms @ right_terms.T
    return np.maximum(distances, 0, out=distances)


def gaussian(distances: np.ndarray, steepness: float) -> np.ndarray:
    """``exp(-steepness * distances)``."""
    exponents = distances * -steepness
    return np.exp(np.maximum(exponents, _NEGLIGIBLE, out=exponents), out=exponents)


def gaussian_similarity(left: np.ndarray, right: np.ndarray, steepness: float) -> np.ndarray:
    """``exp(-steepness * |x - x'|²)`` between all rows."""
    return gaussian(squared_distances(left, right), steepness)
