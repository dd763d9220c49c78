"""The teacher of the distilled TSK classifier: kernel ridge, and the points that it labels."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack, solve
from sklearn.utils import gen_batches

SHARPNESSES = (0.5, 1.0, 2.0)
RIDGES = (0.03, 0.1, 0.3, 1.0, 3.0)
MOST_BASIS_ROWS = 600  # Keeps the cost linear in the number of cases.
N_POINTS = 8192
BLOCK = 512  # Rows of a kernel matrix held at once.


class Teacher(NamedTuple):
    """f(z) = prior + sum_i coefficients_i exp(-gamma |z - basis_i|^2)."""

    basis: np.ndarray
    gamma: float
    coefficients: np.ndarray
    prior: np.ndarray

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        """Shape (n_cases, n_classes), in the precision of ``Z``."""
        basis, coefficients = self.basis.astype(Z.dtype), self.coefficients.astype(Z.dtype)
        blocks = gen_batches(len(Z), BLOCK)
        sums = [gaussian(Z[rows], basis, self.gamma) @ coefficients for rows in blocks]
        return np.vstack(sums) + self.prior.astype(Z.dtype)


def gaussian(A: np.ndarray, B: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-gamma |a - b|^2) for every pair of rows."""
    exponent = (2 * gamma * A) @ B.T
    exponent -= gamma * np.einsum("ij,ij->i", A, A)[:, None]
    exponent -= gamma * np.einsum("ij,ij->i", B, B)
    return np.exp(exponent, out=exponent)


def fit_teacher(
    Z: np.ndarray,
    one_hot: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> Teacher:
    """Weighted kernel ridge, its width and ridge chosen by leaving out one group at a time.

    With many cases a random subset makes that choice and is the basis; all cases are fitted.
    """
    prior = np.average(one_hot, axis=0, weights=weights)
    roots = np.sqrt(weights)[:, None]
    targets = roots * (one_hot - prior)
    kept = np.sort(rng.permutation(len(Z))[:MOST_BASIS_ROWS])
    basis = Z[kept]
    gamma, ridge = best_setting(basis, targets[kept], roots[kept], groups[kept])

    # The small diagonal term keeps the system solvable when cases are duplicated.
    normal = ridge * (gaussian(basis, basis, gamma) + 1e-5 * np.eye(len(basis)))
    moments = np.zeros((len(basis), one_hot.shape[1]))
    for rows in gen_batches(len(Z), BLOCK):
        design = roots[rows] * gaussian(Z[rows], basis, gamma)
        normal += design.T @ design
        moments += design.T @ targets[rows]
    return Teacher(basis, gamma, solve(normal, moments, assume_a="pos"), prior)


def best_setting(
    Z: np.ndarray, targets: np.ndarray, roots: np.ndarray, groups: np.ndarray
) -> tuple[float, float]:
    """The (gamma, ridge) of least left-out error. ``roots`` are the weights' square roots."""
    mean_squared_distance = float(2 * Z.var(axis=0).sum()) or 1.0
    members = members_by_group_size(groups)
    errors = {}
    for sharpness in SHARPNESSES:
        gamma = sharpness / mean_squared_distance
        gram = (roots * gaussian(Z, Z, gamma) * roots.T).astype(np.float32)
        for ridge in RIDGES:
            errors[gamma, ridge] = left_out_error(gram, ridge, targets, members)
    return min(errors, key=errors.__getitem__)


def members_by_group_size(groups: np.ndarray) -> list[np.ndarray]:
    """For each size of group, the rows of those groups, of shape (n_groups, size)."""
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rows = np.argsort(numbers, kind="stable")
    return [rows[sizes[numbers[rows]] == size].reshape(-1, size) for size in np.unique(sizes)]


def left_out_error(
    gram: np.ndarray, ridge: float, targets: np.ndarray, members: list[np.ndarray]
) -> float:
    """The squared error of kernel ridge on each group when it is fitted on the others.

    With H = (gram + ridge I)^-1, group g's residuals are H_gg^-1 (H targets)_g. Single precision
    is enough to rank the settings.
    """
    shifted = gram.copy(order="K").T  # Symmetric, and now in LAPACK's order.
    shifted[np.diag_indices_from(shifted)] += ridge
    lower = cholesky(shifted, lower=True, overwrite_a=True, check_finite=False)
    factor = lapack.strtri(lower, lower=True, overwrite_c=True)[0].T  # H = factor factor'
    dual = factor @ (factor.T @ targets.astype(np.float32))
    error = 0.0
    for rows in members:
        part = factor[rows]
        error += float(np.square(np.linalg.solve(part @ part.mT, dual[rows])).sum())
    return error


def practice_points(
    Z: np.ndarray, one_hot: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Training cases, drawn by weight, plus noise with half the within-class spread.

    A random case's distance from its class mean, times a normal number, has the within-class
    covariance, which therefore need not be formed.
    """
    class_means = one_hot.T @ Z / one_hot.sum(axis=0)[:, None]
    residuals = (Z - one_hot @ class_means).astype(np.float32)
    points = residuals[rng.integers(len(Z), size=N_POINTS)]
    points *= 0.5 * rng.standard_normal((N_POINTS, 1), dtype=np.float32)
    points += 0.1 * rng.standard_normal(points.shape, dtype=np.float32)
    points += Z.astype(np.float32, order="C")[
        rng.choice(len(Z), N_POINTS, p=weights / weights.sum())
    ]
    return points
