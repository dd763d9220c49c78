"""The conformal scores and p-values as their definitions read, slowly."""

import math

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm


def cohort(seed, n=24, binary=False, grouped=False, n_labels=3):
    """A small table with repeated rows, an unlabelled case and a label that one case has."""
    rng = np.random.default_rng(seed)
    Y = rng.random((n, n_labels)) < 0.5
    Y[0], Y[:, -1] = False, np.arange(n) == 1
    X = rng.normal(size=(n, 5)) + Y @ rng.normal(size=(n_labels, 5))
    X[:, :2] = X[:, :2] > 0
    X = (X > 0).astype(float) if binary else X
    X[-4:] = X[2:6]
    return X, Y, rng.integers(n // 2, size=n) if grouped else np.arange(n)


def distances(left, right):
    return np.round(np.linalg.norm(left[:, None] - right, axis=2), 10)


def proximities(left, right):
    """Between columns of leaves."""
    return (left[:, :, None] == right[:, None, :]).sum(axis=0)


def ratio(same, other, k, by_proximity):
    same, other = (sorted(pool, reverse=by_proximity)[:k] for pool in (same, other))
    if not same:
        return math.inf
    if not other:
        return 0.0
    above, below = np.mean(same), np.mean(other)
    above, below = (below, above) if by_proximity else (above, below)
    return above / below if below else math.inf if above else 1.0


def p_value(calibration, score):
    stranger = sum(s >= score or math.isclose(s, score, rel_tol=1e-9) for s in calibration)
    return (1 + stranger) / (len(calibration) + 1)


def pool_scores(nearness, Y, k, by_proximity):
    """Of each new case and label, given its nearness to the rows of ``Y``."""
    return np.array(
        [[ratio(line[has], line[~has], k, by_proximity) for has in Y.T] for line in nearness]
    )


def calibration_scores(scores, Y, groups, label=None):
    """One for each patient; with ``label``, for each patient who has it."""
    counted = Y if label is None else Y & (np.arange(Y.shape[1]) == label)
    mine = [scores[groups == group][counted[groups == group]] for group in np.unique(groups)]
    return [max(own, default=-math.inf) for own in mine if len(own) or label is None]


def split_p_values(scores, Y, groups, new_scores, conditional=False):
    labels = range(Y.shape[1])
    sets = [calibration_scores(scores, Y, groups, y if conditional else None) for y in labels]
    return np.array([[p_value(sets[y], new[y]) for y in labels] for new in new_scores])


def paper_p_values(nearness, Y, groups, k, twins, by_proximity, conditional=False):
    """For the last row of the square ``nearness``; ``Y`` and ``groups`` are the other rows'."""
    p, groups = [], [*groups, "new"]
    for candidate in range(Y.shape[1]):
        copies, scores = [*zip(*np.nonzero(Y), strict=True), (len(Y), candidate)], []
        for row, label in copies:
            same, other = [], []
            for r, y in copies:
                if (r, y) != (row, label) and (twins == "keep" or groups[r] != groups[row]):
                    (same if y == label else other).append(nearness[row, r])
            if label == candidate or not conditional:
                scores.append(ratio(same, other, k, by_proximity))
        p.append(p_value(scores[:-1], scores[-1]))
    return np.array(p)


def bayes_scores(X, classes, n_classes, X_new, binary, floor):
    """The log odds against each class."""
    log_joint = np.full((len(X_new), n_classes), -np.inf)
    for c in np.unique(classes):
        own = X[classes == c]
        chance = (own[:, binary].sum(axis=0) + 1) / (len(own) + 2)
        spread = np.sqrt(np.maximum(own[:, ~binary].var(axis=0), floor))
        log_joint[:, c] = (
            np.log((len(own) + 1) / (len(X) + n_classes))
            + np.log(np.where(X_new[:, binary] == 1, chance, 1 - chance)).sum(axis=1)
            + norm.logpdf(X_new[:, ~binary], own[:, ~binary].mean(axis=0), spread).sum(axis=1)
        )
    others = [logsumexp(np.delete(log_joint, c, axis=1), axis=1) for c in range(n_classes)]
    return np.column_stack(others) - log_joint


def paper_bayes_p_values(X, Y, x, conditional=False):
    rows, labels = np.nonzero(Y)
    binary, floor, p = np.isin(X, [0, 1]).all(axis=0), 1e-9 * X[rows].var(axis=0).max(), []
    for candidate in range(Y.shape[1]):
        copies, classes = np.vstack([X[rows], x]), np.append(labels, candidate)
        scores = bayes_scores(copies, classes, Y.shape[1], copies, binary, floor)
        scores = scores[np.arange(len(classes)), classes]
        calibration = scores[:-1][labels == candidate] if conditional else scores[:-1]
        p.append(p_value(calibration, scores[-1] if candidate in labels else math.inf))
    return np.array(p)
