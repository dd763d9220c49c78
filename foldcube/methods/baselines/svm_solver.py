"""The dual of a soft-margin SVM on a kernel matrix that fits in memory.

The unknowns are signed: ``dual[i]`` lies between 0 and ``signs[i] * C``, and their sum is fixed.
``residuals`` is ``signs - gram @ dual``. At the optimum there is a bias that no residual exceeds
whose unknown may rise, and that none falls short of whose unknown may fall.

Steps on pairs (SMO) are cheap and find roughly which unknowns sit at a bound, but on nearly
collinear cases they then crawl. An active-set method takes over and ends at the exact optimum.
"""

import numpy as np

from foldcube.methods.baselines.algebra import (
    REORDER,
    add_multiple,
    back_substitute,
    dot,
    extend_cholesky,
    forward_substitute,
)
from foldcube.methods.compiled import kernel

TOLERANCE = 1e-9
RISE, FALL = 0, 1
_BLOCKED = 1e300
# Added to the factored diagonal, as a share of it. Along dependent cases a step then becomes very
# long instead of undefined, and ends at a bound.
_DAMPING = 1e-13


@kernel
def set_barriers(barriers: np.ndarray, i: int, value: float, limit: float) -> int:
    """Mark which ways unknown ``i`` may move between 0 and ``limit``. Return 1 if both, else 0."""
    may_rise, may_fall = value < max(limit, 0.0), value > min(limit, 0.0)
    barriers[RISE, i] = 0.0 if may_rise else _BLOCKED
    barriers[FALL, i] = 0.0 if may_fall else _BLOCKED
    return 1 if may_rise and may_fall else 0


@kernel
def position_of_largest(values: np.ndarray) -> int:
    """The position of the largest positive value, to 12 digits, among at most 4,096.

    Positive floats order as their bits do, and the low bits can carry the position. That makes
    this an integer maximum, which runs in vector registers.
    """
    best = 0
    for i in range(len(values)):
        best = max(best, (np.float64(values[i]).view(np.int64) & ~4095) | (4095 - i))
    return 4095 - (best & 4095) if best > 4095 else -1


@kernel(fastmath=REORDER)
def step_in_pairs(gram, diagonal, limits, dual, residuals, barriers, tolerance, P) -> bool:
    """SMO with second-order choice of pairs, until it converges (True) or stops paying (False)."""
    n_cases, n_free = len(dual), 0
    for i in range(n_cases):
        n_free += set_barriers(barriers, i, dual[i], limits[i])
    merits = np.empty(n_cases)
    spent, reference = 0.0, -1e300
    for i in range(n_cases):
        if barriers[RISE, i] == 0.0:
            reference = residuals[i] - tolerance
    while spent < P[0] * n_free**3 / n_cases + P[1] * n_free + P[2]:
        P[5] += 1
        for i in range(n_cases):
            merits[i] = residuals[i] - barriers[RISE, i] - reference
        up = position_of_largest(merits)
        if up < 0:
            return True
        top, own = residuals[up], diagonal[up]
        for i in range(n_cases):
            gap = top - residuals[i] - barriers[FALL, i]
            gap = gap if gap > tolerance else 0.0
            curvature = own + diagonal[i] - 2.0 * gram[up, i]
            merits[i] = gap * gap / (curvature if curvature > 1e-100 else 1e-100)
        down = position_of_largest(merits)
        if down < 0:
            return True
        curvature = max(own + diagonal[down] - 2.0 * gram[up, down], 1e-100)
        highest, lowest = max(limits[up], 0.0), min(limits[down], 0.0)
        room_up, room_down = highest - dual[up], dual[down] - lowest
        step = min((top - residuals[down]) / curvature, room_up, room_down)
        n_free -= (barriers[FALL, up] == 0.0) + (barriers[RISE, down] == 0.0)
        dual[up] = highest if step == room_up else dual[up] + step
        dual[down] = lowest if step == room_down else dual[down] - step
        still_free = set_barriers(barriers, up, dual[up], limits[up])
        still_free += set_barriers(barriers, down, dual[down], limits[down])
        n_free += still_free
        spent += 1.0 if still_free == 2 else P[3]
        for i in range(n_cases):
            residuals[i] -= step * (gram[up, i] - gram[down, i])
        reference = residuals[down] - tolerance
    return False


@kernel(fastmath=REORDER)
def _remove_row(factor: np.ndarray, position: int, size: int, rotations: np.ndarray) -> None:
    """Delete one row and column of the matrix behind a Cholesky factor, by Givens rotations."""
    for row in range(position, size - 1):
        for j in range(position):
            factor[row, j] = factor[row + 1, j]
        carried = factor[row + 1, position]
        for j in range(position, row):
            cosine, sine, entry = rotations[0, j], rotations[1, j], factor[row + 1, j + 1]
            factor[row, j] = cosine * carried + sine * entry
            carried = cosine * entry - sine * carried
        entry = factor[row + 1, row + 1]
        length = np.sqrt(carried * carried + entry * entry)
        factor[row, row] = length
        rotations[0, row], rotations[1, row] = carried / length, entry / length


@kernel(fastmath=REORDER)
def finish_exactly(gram, scale, limits, dual, residuals, barriers, tolerance, P) -> bool:
    """Newton steps on the free unknowns, freeing the worst violator after each full step.

    ``factor`` belongs to the free block of ``gram + scale``: with the sum of the unknowns fixed
    the constant changes nothing, and it makes the block definite. Returns whether it converged.
    """
    n_cases, size, factored = len(dual), 0, 0
    free, factor = np.empty(n_cases, np.int64), np.empty((n_cases, n_cases))
    work = np.empty((5, n_cases))
    step, ones, merits, settled = work[0], work[1], work[2], work[3]
    rotations = np.empty((2, n_cases))
    own = work[4]
    for i in range(n_cases):
        settled[i] = dual[i]
        if set_barriers(barriers, i, dual[i], limits[i]):
            free[size], own[size] = i, residuals[i]
            size += 1
    bias = 0.0
    for _ in range(100 * n_cases + 1000):
        P[6] += 1
        for row in range(factored, size):
            for j in range(row + 1):
                factor[row, j] = gram[free[row], free[j]] + scale
            factor[row, row] += _DAMPING * scale
            extend_cholesky(factor, row, _DAMPING * scale)
        factored = size
        for j in range(size):
            step[j], ones[j] = own[j] - bias, 1.0
        forward_substitute(factor, step, size)
        forward_substitute(factor, ones, size)
        shift = dot(step, ones, size) / dot(ones, ones, size) if size else 0.0
        add_multiple(step, -shift, ones, size)
        back_substitute(factor, step, size)
        bias += shift

        length, blocker, stop = 1.0, -1, 0.0
        for j in range(size if size > 1 else 0):
            limit = limits[free[j]]
            bound = max(limit, 0.0) if step[j] > 0.0 else min(limit, 0.0)
            room = bound - dual[free[j]]
            if abs(room) < length * abs(step[j]):
                length, blocker, stop = max(room / step[j], 0.0), j, bound
        for j in range(size if size > 1 else 0):
            dual[free[j]] += length * step[j]
            own[j] += length * (bias - own[j])
        if blocker >= 0:
            i = free[blocker]
            dual[i] = stop
            set_barriers(barriers, i, stop, limits[i])
            add_multiple(residuals, settled[i] - stop, gram[i], n_cases)
            settled[i] = stop
            _remove_row(factor, blocker, size, rotations)
            size = factored = size - 1
            for j in range(blocker, size):
                free[j], own[j] = free[j + 1], own[j + 1]
            continue

        for j in range(size):
            i = free[j]
            change = settled[i] - dual[i]
            for other in range(n_cases):
                residuals[other] += change * gram[i, other]
            settled[i] = dual[i]
        for i in range(n_cases):
            excess = residuals[i] - bias
            rise, fall = excess - barriers[RISE, i], -excess - barriers[FALL, i]
            merits[i] = (rise if rise > fall else fall) - tolerance
        worst = position_of_largest(merits)
        if worst < 0:
            return True
        if barriers[RISE, worst] != barriers[FALL, worst]:
            barriers[RISE, worst] = barriers[FALL, worst] = 0.0
            free[size] = worst
            size += 1
        for j in range(size):
            own[j] = residuals[free[j]]
    return False


@kernel(fastmath=REORDER)
def solve(gram, signs, cost, growth, dual, residuals, P) -> float:
    """Move ``dual`` and ``residuals`` to the optimum and return the bias.

    They arrive feasible for ``cost / growth``. If the bias is not unique, it is the middle of its
    range, as in libsvm.
    """
    n_cases = len(dual)
    limits, diagonal, barriers = np.empty(n_cases), np.empty(n_cases), np.empty((2, n_cases))
    scale, mass, at_limit = 1e-100, 0.0, 0
    for i in range(n_cases):
        at_limit += abs(dual[i]) * growth >= cost * (1.0 - 1e-12)
    if at_limit <= P[4]:
        growth = 1.0
    for i in range(n_cases):
        limits[i], diagonal[i] = signs[i] * cost, gram[i, i]
        grown = dual[i] * growth
        dual[i] = limits[i] if abs(grown) >= cost * (1.0 - 1e-12) else grown
        residuals[i] = signs[i] + growth * (residuals[i] - signs[i])
        scale, mass = max(scale, diagonal[i]), mass + abs(grown) * diagonal[i]
    tolerance = TOLERANCE + 1e-16 * mass
    if not step_in_pairs(gram, diagonal, limits, dual, residuals, barriers, tolerance, P):
        if not finish_exactly(gram, scale, limits, dual, residuals, barriers, tolerance, P):
            P[7] += 1
    return middle_bias(signs, cost, dual, residuals)


@kernel
def middle_bias(signs: np.ndarray, cost: float, dual: np.ndarray, residuals: np.ndarray) -> float:
    """The middle of the range of biases that the optimality conditions allow."""
    lowest, highest, largest = -np.inf, np.inf, 0.0
    for i in range(len(dual)):
        largest = max(largest, abs(dual[i]))
    for i in range(len(dual)):
        limit = signs[i] * cost
        if dual[i] < max(limit, 0.0) - 1e-11 * largest:
            lowest = max(lowest, residuals[i])
        if dual[i] > min(limit, 0.0) + 1e-11 * largest:
            highest = min(highest, residuals[i])
    return (lowest + highest) / 2.0
