"""The exact solver of LR-ZERO-TSK-FS.

With the relaxation eliminated, each class minimises the strongly convex, piecewise quadratic
``J(δ) = Σ (s (y - θ·δ))₊² + δᵀRδ``, where ``y`` is 0 or 1 and ``s = 2y - 1``.
"""

import numpy as np

from foldcube.methods.baselines.algebra import (
    REORDER,
    back_substitute,
    extend_cholesky,
    forward_substitute,
    inner_kernel,
)
from foldcube.methods.compiled import kernel

_MOST_STEPS = 200
_ON_KINK = 1e-12  # An output this close to its target may count as either side of it.


@inner_kernel
def _solve_piece(
    hessian: np.ndarray,
    moment: np.ndarray,
    by_rule: np.ndarray,
    factor: np.ndarray,
    stale: bool,
    solution: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Minimise one quadratic piece, and give the cases' outputs there."""
    n_rules = len(moment)
    for k in range(n_rules):
        solution[k] = moment[k]
        if stale:
            for j in range(k + 1):
                factor[k, j] = hessian[k, j]
            extend_cholesky(factor, k, 1e-15 * abs(hessian[k, k]) + 1e-100)
    forward_substitute(factor, solution, n_rules)
    back_substitute(factor, solution, n_rules)
    for i in range(len(outputs)):
        outputs[i] = 0.0
    for k in range(n_rules):
        value = solution[k]
        for i in range(len(outputs)):
            outputs[i] += value * by_rule[k, i]


@inner_kernel
def _objective(
    truth: np.ndarray, outputs: np.ndarray, penalty: np.ndarray, solution: np.ndarray
) -> float:
    total = 0.0
    for i in range(len(truth)):
        shortfall = (2.0 * truth[i] - 1.0) * (truth[i] - outputs[i])
        total += shortfall * shortfall if shortfall > 0.0 else 0.0
    for k in range(len(solution)):
        for j in range(len(solution)):
            total += solution[k] * penalty[k, j] * solution[j]
    return total


@kernel(fastmath=REORDER)
def minimise_squared_hinge(
    by_case: np.ndarray,
    by_rule: np.ndarray,
    truth: np.ndarray,
    gram: np.ndarray,
    moments: np.ndarray,
    penalty: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill ``out`` (n_classes, n_rules) by Newton's method from the ridge solution.

    ``by_case`` is Θ and ``by_rule`` Θᵀ, ``truth`` Yᵀ, ``gram`` ΘᵀΘ, ``moments`` YᵀΘ, ``penalty`` R.
    The optimum is reached when a full step leaves the set of penalised cases as it was.
    """
    n_cases, n_rules = by_case.shape
    hessian, factor = np.empty((n_rules, n_rules)), np.empty((n_rules, n_rules))
    ridge_factor = np.empty((n_rules, n_rules))
    moment, trial = np.empty(n_rules), np.empty(n_rules)
    outputs, trial_outputs, sides = np.empty(n_cases), np.empty(n_cases), np.empty(n_cases)
    for label in range(len(truth)):
        targets, solution = truth[label], out[label]
        for k in range(n_rules):
            moment[k] = moments[label, k]
            for j in range(k + 1):
                hessian[k, j] = gram[k, j] + penalty[k, j]
        for i in range(n_cases):
            sides[i] = 1.0  # 1 for a case inside the Hessian, -1 for one left out.
        _solve_piece(hessian, moment, by_rule, ridge_factor, label == 0, solution, outputs)
        objective, full_step = _objective(targets, outputs, penalty, solution), True
        for _ in range(_MOST_STEPS):
            switched = False
            for i in range(n_cases):
                if sides[i] * (2.0 * targets[i] - 1.0) * (targets[i] - outputs[i]) < -_ON_KINK:
                    sides[i], switched = -sides[i], True
                    for k in range(n_rules):
                        strength = sides[i] * by_case[i, k]
                        moment[k] += strength * targets[i]
                        if abs(strength) > 1e-16:
                            for j in range(k + 1):
                                hessian[k, j] += strength * by_case[i, j]
            if full_step and not switched:
                break
            _solve_piece(hessian, moment, by_rule, factor, np.bool_(True), trial, trial_outputs)
            for halvings in range(50):
                value = _objective(targets, trial_outputs, penalty, trial)
                full_step = halvings == 0
                if value <= objective * (1.0 + 1e-13):
                    break
                for k in range(n_rules):
                    trial[k] = (trial[k] + solution[k]) / 2.0
                for i in range(n_cases):
                    trial_outputs[i] = (trial_outputs[i] + outputs[i]) / 2.0
            objective = value
            for k in range(n_rules):
                solution[k] = trial[k]
            outputs, trial_outputs = trial_outputs, outputs
