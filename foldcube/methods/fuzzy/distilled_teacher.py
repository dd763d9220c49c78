"""The teacher of the distilled TSK classifier: kernel ridge, and the points that it labels."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack, solve
from sklearn.utils import gen_batches

RIDGES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
MOST_BASIS_ROWS = 600  # Keeps the cost linear in the number of cases.
N_POINTS = 8192
BLOCK = 512  # Rows of a kernel matrix held at once.


class Teacher(NamedTuple):
    """f(z) = prior + sum_i coefficients_i exp(-|z - basis_i| / reach)."""

    basis: np.ndarray
    reach: float
    coefficients: np.ndarray
    prior: np.ndarray

    def outputs(self, Z: np.ndarray) -> np.ndarray:
        """Shape (n_cases, n_classes), in the precision of ``Z``."""
        basis, coefficients = self.basis.astype(Z.dtype), self.coefficients.astype(Z.dtype)
        blocks = gen_batches(len(Z), BLOCK)
        sums = [similarity(Z[rows], basis, self.reach) @ coefficients for rows in blocks]
        return np.vstack(sums) + self.prior.astype(Z.dtype)


def similarity(A: np.ndarray, B: np.ndarray, reach: float) -> np.ndarray:
    """exp(-|a - b| / reach) for every pair of rows."""
    squares = (-2 * A) @ B.T
    squares += np.einsum("ij,ij->i", A, A)[:, None]
    squares += np.einsum("ij,ij->i", B, B)
    distances = np.sqrt(np.abs(squares, out=squares), out=squares)  # Rounding can pass below 0.
    distances *= -1 / reach
    return np.exp(distances, out=distances)


def fit_teacher(
    Z: np.ndarray,
    one_hot: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> Teacher:
    """Weighted kernel ridge, its ridge chosen by leaving out one group at a time.

    With many cases a random subset makes that choice and is the basis; all cases are fitted.
    """
    prior = np.average(one_hot, axis=0, weights=weights)
    roots = np.sqrt(weights)[:, None]
    targets = roots * (one_hot - prior)
    kept = np.sort(rng.permutation(len(Z))[:MOST_BASIS_ROWS])
    basis = Z[kept]
    reach = 2 * float(basis.var(axis=0).sum()) ** 0.5 or 1.0
    gram = similarity(basis, basis, reach)
    ridge = best_ridge(roots[kept] * gram * roots[kept].T, targets[kept], groups[kept])

    # The small diagonal term keeps the system solvable when cases are duplicated.
    normal = ridge * (gram + 1e-5 * np.eye(len(basis)))
    moments = np.zeros((len(basis), one_hot.shape[1]))
    for rows in gen_batches(len(Z), BLOCK):
        design = roots[rows] * similarity(Z[rows], basis, reach)
        normal += design.T @ design
        moments += design.T @ targets[rows]
    return Teacher(basis, reach, solve(normal, moments, assume_a="pos"), prior)


def best_ridge(gram: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> float:
    """The ridge with the least error on left-out groups."""
    gram, members = gram.astype(np.float32), members_by_group_size(groups)
    return min(RIDGES, key=lambda ridge: left_out_error(gram, ridge, targets, members))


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
