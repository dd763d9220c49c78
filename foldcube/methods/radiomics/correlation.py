"""The maximal correlation coefficient (MCC) of a co-occurrence matrix.

It is the second-largest absolute eigenvalue of A = p(i, j) / sqrt(p(i) p(j)). The largest is 1,
with the eigenvector sqrt(p). Lanczos iteration at right angles to that vector finds the next
from the filled cells alone, where a full decomposition would take the cube of the levels.
"""

import math

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.radiomics.bits import at

SCRATCH_ROWS = 6
SPARE_STEPS = 32


@kernel
def maximal_correlation(cells: np.ndarray, counts: np.ndarray, top: int, work: np.ndarray) -> float:
    """``cells`` are (higher, lower, count), and ``counts`` is their marginal, by level.

    ``work`` is scratch, of shape (SCRATCH_ROWS, 2 top + SPARE_STEPS). The iteration runs on
    v / sqrt(counts), where A becomes a weighted mean and its known eigenvector a constant.
    """
    previous, current, following, product = work[0], work[1], work[2], work[3]
    diagonal, couplings = work[4], work[5]
    total = 0.0
    for level in range(top + 1):
        total += counts[level]
        current[level] = product[level] = 0.0
        # Any start will do that shares no pattern with the matrix.
        noise = (level * level * 7919 + level * 104729) % 10007 / 10007 - 0.5
        following[level] = noise / math.sqrt(counts[level]) if counts[level] else 0.0
    highest = lowest = -1.0
    for steps in range(len(diagonal)):
        mean = length = 0.0
        for level in range(top + 1):
            mean += counts[level] * following[level]
        mean /= total
        for level in range(top + 1):
            following[level] -= mean
            length += counts[level] * following[level] * following[level]
        length = couplings[steps] = math.sqrt(length)
        if length < 1e-10 and not steps:
            return 0.0
        if length < 1e-10 or (steps and steps % 4 == 0):
            upper = _largest_eigenvalue(diagonal, couplings, steps, 1.0)
            lower = _largest_eigenvalue(diagonal, couplings, steps, -1.0)
            # Stop when neither end, at a thousand times its last gain, would move the answer.
            bound = max(upper + 1e3 * (upper - highest), lower + 1e3 * (lower - lowest))
            highest, lowest = upper, lower
            if length < 1e-10 or bound < max(upper, lower) + 1e-8:
                break
        for level in range(top + 1):
            previous[level], current[level] = current[level], following[level] / length
            product[level] = 0.0
        for cell in range(len(cells)):
            i, j, count = at(cells[cell, 0]), at(cells[cell, 1]), cells[cell, 2]
            product[i] += count * current[j]
            product[j] += count * current[i]
        along = 0.0
        for level in range(top + 1):
            along += current[level] * product[level]
        diagonal[steps] = along
        for level in range(top + 1):
            known = along * current[level] + length * previous[level]
            following[level] = product[level] / counts[level] - known if counts[level] else 0.0
    return max(highest, lowest)


@kernel
def _largest_eigenvalue(
    diagonal: np.ndarray, couplings: np.ndarray, size: int, sign: float
) -> float:
    """Of ``sign`` times a tridiagonal matrix, by Newton's method on its determinant, from above."""
    guess = 1.0 + 1e-12
    while True:
        slope = inverse = ratio = 0.0
        for k in range(size):
            pull = couplings[k] * couplings[k] * inverse
            pivot = guess - sign * diagonal[k] - pull
            if not pivot > 0:
                return guess
            inverse = 1 / pivot
            ratio = (1 + pull * ratio) * inverse
            slope += ratio
        guess -= 1 / slope
        if slope > 1e13:
            return guess
