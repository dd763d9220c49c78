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
    inner_kernel,
)
from foldcube.methods.compiled import kernel

_TOLERANCE = 1e-9
_RISE, _FALL = 0, 1
_BLOCKED = 1e300
# Added to the factored diagonal, as a share of it. Along dependent cases a step then becomes very
# long instead of undefined, and ends at a bound.
_DAMPING = 1e-13


@inner_kernel
def _set_barriers(barriers: np.ndarray, i: int, value: float, limit: float) -> int:
    """Mark which ways unknown ``i`` may move between 0 and ``limit``. Return 1 if both, else 0."""
    may_rise, may_fall = value < max(limit, 0.0), value > min(limit, 0.0)
    barriers[_RISE, i] = 0.0 if may_rise else _BLOCKED
    barriers[_FALL, i] = 0.0 if may_fall else _BLOCKED
    return 1 if may_rise and may_fall else 0


@inner_kernel
def _position_of_largest(values: np.ndarray) -> int:
    """The position of the largest positive value, to 12 digits, among at most 4,096.

    Positive floats order as their bits do, and the low bits can carry the position. That makes
    this an integer maximum, which runs in vector registers.
    """
    best = 0
    for i in range(len(values)):
        best = max(best, (int(np.float64(values[i]).view(np.int64)) & ~4095) | (4095 - i))
    return 4095 - (best & 4095) if best > 4095 else -1


@kernel(fastmath=REORDER)
def _step_in_pairs(
    gram: np.ndarray,
    diagonal: np.ndarray,
    limits: np.ndarray,
    dual: np.ndarray,
    residuals: np.ndarray,
    barriers: np.ndarray,
    tolerance: float,
) -> bool:
    """SMO with second-order choice of pairs, until it converges (True) or stops paying (False)."""
    n_cases, n_free = len(dual), 0
    for i in range(n_cases):
        n_free += _set_barriers(barriers, i, dual[i], limits[i])
    merits = np.empty(n_cases)
    spent, reference = 0.0, -1e300
    for i in range(n_cases):
        if barriers[_RISE, i] == 0.0:
            reference = residuals[i] - tolerance
    # Give up when the steps that changed no bound have cost about as much as a Cholesky factor.
    while spent < 4.0 + 0.01 * n_free * n_free * (1.0 + 0.5 * n_free / n_cases):
        for i in range(n_cases):
            merits[i] = residuals[i] - barriers[_RISE, i] - reference
        up = _position_of_largest(merits)
        if up < 0:
            return True
        top, own = residuals[up], diagonal[up]
        for i in range(n_cases):
            gap = top - residuals[i] - barriers[_FALL, i]
            gap = gap if gap > tolerance else 0.0
            curvature = own + diagonal[i] - 2.0 * gram[up, i]
            merits[i] = gap * gap / (curvature if curvature > 1e-100 else 1e-100)
        down = _position_of_largest(merits)
        if down < 0:
            return True
        curvature = max(own + diagonal[down] - 2.0 * gram[up, down], 1e-100)
        highest, lowest = max(limits[up], 0.0), min(limits[down], 0.0)
        room_up, room_down = highest - dual[up], dual[down] - lowest
        step = min((top - residuals[down]) / curvature, room_up, room_down)
        n_free -= (barriers[_FALL, up] == 0.0) + (barriers[_RISE, down] == 0.0)
        dual[up] = highest if step == room_up else dual[up] + step
        dual[down] = lowest if step == room_down else dual[down] - step
        still_free = _set_barriers(barriers, up, dual[up], limits[up])
        still_free += _set_barriers(barriers, down, dual[down], limits[down])
        n_free += still_free
        spent += 1.0 if still_free == 2 else 0.05
        for i in range(n_cases):
            residuals[i] -= step * (gram[up, i] - gram[down, i])
        reference = residuals[down] - tolerance
    return False


@inner_kernel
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
def _finish_exactly(
    gram: np.ndarray,
    scale: float,
    limits: np.ndarray,
    dual: np.ndarray,
    residuals: np.ndarray,
    barriers: np.ndarray,
    tolerance: float,
) -> bool:
    """Newton steps on the free unknowns, freeing the worst violator after each full step.

    ``factor`` belongs to the free block of ``gram + scale``: with the sum of the unknowns fixed
    the constant changes nothing, and it makes the block definite. Returns whether it converged.
    """
    # A literal 0 would have every callee compiled twice.
    n_cases, size, factored = len(dual), np.intp(0), np.intp(0)
    free, factor = np.empty(n_cases, np.int64), np.empty((n_cases, n_cases))
    step, ones, merits = np.empty(n_cases), np.empty(n_cases), np.empty(n_cases)
    rotations = np.empty((2, n_cases))
    # Between full steps only the free cases' residuals, ``own``, are kept up to date. The others
    # belong to ``settled``, an earlier value of ``dual``.
    own, settled = np.empty(n_cases), np.empty(n_cases)
    for i in range(n_cases):
        settled[i] = dual[i]
        if _set_barriers(barriers, i, dual[i], limits[i]):
            free[size], own[size] = i, residuals[i]
            size += 1
    bias = 0.0
    for _ in range(100 * n_cases + 1000):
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

        length, blocker, stop = 1.0, int(np.intp(-1)), 0.0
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
            _set_barriers(barriers, i, stop, limits[i])
            add_multiple(residuals, settled[i] - stop, gram[i], n_cases)
            settled[i] = stop
            _remove_row(factor, blocker, size, rotations)
            size = factored = size - 1
            for j in range(blocker, size):
                free[j], own[j] = free[j + 1], own[j + 1]
            continue

        for j in range(size):
            i = free[j]
            add_multiple(residuals, settled[i] - dual[i], gram[i], n_cases)
            settled[i] = dual[i]
        for i in range(n_cases):
            excess = residuals[i] - bias
            rise, fall = excess - barriers[_RISE, i], -excess - barriers[_FALL, i]
            merits[i] = (rise if rise > fall else fall) - tolerance
        worst = _position_of_largest(merits)
        if worst < 0:
            return True
        if barriers[_RISE, worst] != barriers[_FALL, worst]:
            barriers[_RISE, worst] = barriers[_FALL, worst] = 0.0
            free[size] = worst
            size += 1
        for j in range(size):
            own[j] = residuals[free[j]]
    return False


@kernel(fastmath=REORDER)
def _rescale(
    diagonal: np.ndarray,
    limits: np.ndarray,
    growth: float,
    dual: np.ndarray,
    residuals: np.ndarray,
) -> tuple[float, float]:
    """Grow the unknowns as their limits grew. Return the largest diagonal entry and a tolerance."""
    scale, mass, at_limit, nearly = 1e-100, 0.0, 0, abs(limits[0]) * (1.0 - 1e-12)
    for i in range(len(dual)):
        at_limit += abs(dual[i]) * growth >= nearly
    if at_limit == 0:  # The cost binds nowhere, so a higher one changes nothing.
        growth = 1.0
    for i in range(len(dual)):
        grown, sign = dual[i] * growth, 1.0 if limits[i] > 0.0 else -1.0
        dual[i] = limits[i] if abs(grown) >= nearly else grown
        residuals[i] = sign + growth * (residuals[i] - sign)
        scale, mass = max(scale, diagonal[i]), mass + abs(grown) * diagonal[i]
    return scale, _TOLERANCE + 1e-16 * mass


def solve(
    gram: np.ndarray,
    signs: np.ndarray,
    cost: float,
    growth: float,
    dual: np.ndarray,
    residuals: np.ndarray,
    slack: float = 0.0,
) -> bool:
    """Move ``dual`` and ``residuals``, feasible for ``cost / growth``, to the optimum for ``cost``.

    ``slack`` loosens the conditions of optimality. Returns False if the cap on steps came first.
    """
    diagonal, limits = gram.diagonal().copy(), signs * cost
    scale, tolerance = _rescale(diagonal, limits, growth, dual, residuals)
    state = limits, dual, residuals, np.empty((2, len(dual))), tolerance + slack
    return _step_in_pairs(gram, diagonal, *state) or _finish_exactly(gram, scale, *state)


@kernel
def middle_bias(signs: np.ndarray, cost: float, dual: np.ndarray, residuals: np.ndarray) -> float:
    """The middle of the range of optimal biases, as in libsvm."""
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
