"""Logistic regression and 5-NN, small enough to fit a million times.

Each takes features (cohorts, rows, features), labels (rows,) and ``test_fold`` (repeats, rows), and
gives each tested row's probability of class 1, (repeats, cohorts, rows).
"""

import numpy as np
from numba import njit

NEIGHBOURS = 5
CANDIDATES = 40


def logistic(features, y, test_fold):
    """scikit-learn's model at C = 1. All the folds of a cohort take Newton's steps together."""
    repeats, folds = np.array(
        [(r, f) for r, row in enumerate(test_fold) for f in range(row.max() + 1)]
    ).T
    tested = (test_fold[repeats] == folds[:, None]).T
    trained, target = (~tested).astype(np.float32), y.astype(np.float32)[:, None]
    rows, fits = np.nonzero(tested)
    score = np.full((len(test_fold), len(features), len(y)), np.nan, np.float32)
    penalty = np.diag(np.float32([1] * features.shape[2] + [0]))
    for cohort, table in enumerate(features):
        X = np.column_stack([table, np.ones(len(y))]).astype(np.float32)
        products = (X[:, :, None] * X[:, None]).reshape(len(X), -1)
        weights = np.zeros((X.shape[1], len(folds)), np.float32)
        for step in range(60):
            p = 0.5 + 0.5 * np.tanh(X @ weights / 2)
            gradient = X.T @ ((p - target) * trained) + penalty @ weights
            if np.abs(gradient).max() < 0.01:
                break
            if step % 3 == 0:
                hessian = ((p * (1 - p) * trained).T @ products).reshape(-1, *penalty.shape)
                inverse = np.linalg.inv(hessian + penalty)
            weights -= np.einsum("fij,jf->if", inverse, gradient)
        score[repeats[fits], cohort, rows] = p[rows, fits]
    return score


@njit(cache=True, fastmath=True)
def _nearest(X, i, pool, count):
    """The ``count`` rows of the pool that lie nearest to row i, nearest first."""
    rows, distances = np.zeros(count, np.int64), np.full(count, 1e30)
    for other in pool:
        distance = 0.0
        for j in range(X.shape[1]):
            distance += (X[i, j] - X[other, j]) ** 2
        place = count - 1
        if distance < distances[place]:
            while place and distances[place - 1] > distance:
                rows[place], distances[place] = rows[place - 1], distances[place - 1]
                place -= 1
            rows[place], distances[place] = other, distance
    return rows


@njit(cache=True)
def neighbours(features, y, test_fold):
    score = np.full((len(test_fold), len(features), len(y)), np.nan, np.float32)
    trained = np.zeros(len(y), np.bool_)
    for folds in test_fold:
        trained |= (folds != 0) | (folds.max() > 0)
    pool = np.flatnonzero(trained)
    for cohort, X in enumerate(features):
        for i in range(len(y)):
            near = _nearest(X, i, pool, CANDIDATES if len(test_fold) > 1 else NEIGHBOURS)
            for repeat, folds in enumerate(test_fold):
                if folds[i] < 0:
                    continue
                votes, voters = 0, 0
                for other in near:
                    if folds[other] != folds[i] and voters < NEIGHBOURS:
                        votes, voters = votes + y[other], voters + 1
                if voters < NEIGHBOURS:
                    votes = y[_nearest(X, i, np.flatnonzero(folds != folds[i]), NEIGHBOURS)].sum()
                score[repeat, cohort, i] = votes / NEIGHBOURS
    return score


LEARNERS = {"logistic": logistic, "5-NN": neighbours}
