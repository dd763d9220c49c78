"""The TSK classifiers and mRMR as one would write them from their formulas.

No library offers these classifiers, so this is their peer in the races and their twin in the tests.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import softmax, xlogy
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.linear_model import ridge_regression
from sklearn.svm import SVC


def three_states(X):
    """Cut at the mean ± one standard deviation."""
    offsets, deviations = X - X.mean(axis=0), X.std(axis=0)
    return 1 + (offsets > deviations).astype(int) - (offsets < -deviations)


class PlainMRMR(TransformerMixin, BaseEstimator):
    """The MID variant, with a running sum of redundancies."""

    def __init__(self, n_features=10):
        self.n_features = n_features

    def fit(self, X, y):
        states = three_states(X)
        flags = np.array([states == state for state in range(3)], dtype=float)

        def information(values):
            joint = (values == np.unique(values)[:, None]) @ flags / len(X)
            apart = joint.sum(axis=0) * joint.sum(axis=1, keepdims=True)
            return (xlogy(joint, joint) - xlogy(joint, apart)).sum(axis=(0, 1))

        relevance, redundancy, self.order_ = information(y), 0, []
        for picked in range(self.n_features):
            scores = (relevance - redundancy / max(picked, 1)).round(10)
            scores[self.order_] = -np.inf
            self.order_.append(scores.argmax())
            redundancy += information(states[:, self.order_[-1]])
        return self

    def transform(self, X):
        return X[:, np.sort(self.order_)]


def collapse_point(X):
    """The fuzzifier above which all centres run to the mean."""
    centred = X - X.mean(axis=0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    top = np.linalg.eigvalsh(unit.T @ unit / len(X))[-1]
    return 1 / (1 - 2 * top) if top < 0.5 else np.inf


def c_means_round(X, memberships, m):
    weights = memberships**m
    centres = weights.T @ X / weights.sum(axis=0)[:, None]
    distances = np.maximum(cdist(X, centres, "sqeuclidean"), 1e-300)
    return centres, softmax(-np.log(distances) / (m - 1), axis=1)


def c_means(X, n_clusters, m, seed):
    memberships = np.random.default_rng(seed).random((n_clusters, len(X))).T
    memberships /= memberships.sum(axis=1, keepdims=True)
    for _ in range(300):
        before = memberships
        centres, memberships = c_means_round(X, memberships, m)
        if np.abs(memberships - before).max() < 1e-6:
            break
    return centres, memberships


def rule_variances(X, centres, memberships):
    spread = [u @ (X - centre) ** 2 for u, centre in zip(memberships.T, centres, strict=True)]
    return np.array(spread) / memberships.sum(axis=0)[:, None] + 1e-8


def strengths_of(X, centres, variances):
    logs = [(X - c) ** 2 @ (-0.5 / v) for c, v in zip(centres, variances, strict=True)]
    return softmax(logs, axis=0).T


def roughness(X, Y, strengths):
    """G = ΘᵀLΘ."""
    distances = [pdist(X[own == 1], "sqeuclidean") for own in Y.T]
    sigma, total = np.concatenate(distances).mean(), 0
    for own, within in zip(Y.T, distances, strict=True):
        weights, rows = squareform(np.exp(-within / sigma)), strengths[own == 1]
        total += rows.T @ (np.diag(weights.sum(axis=1)) - weights) @ rows
    return total


class PlainTSK(ClassifierMixin, BaseEstimator):
    """``kind`` is foldcube's name for the model. Each reads only its own parameters."""

    def __init__(self, kind="zero-tsk", n_rules=10, alpha=0.01, gamma=0.01, tau=0.01, C=1.0):
        self.kind, self.n_rules = kind, n_rules
        self.alpha, self.gamma, self.tau, self.C = alpha, gamma, tau, C

    def fit(self, X, y):
        m = min(1.3, 1 + (collapse_point(X) - 1) / 2)
        centres, memberships = c_means(X, self.n_rules, m, seed=0)
        return self.fit_consequents(X, y, centres, rule_variances(X, centres, memberships))

    def fit_consequents(self, X, y, centres, variances):
        self.rules_, self.classes_ = (centres, variances), np.unique(y)
        design, Y = self.design(X), (y[:, None] == self.classes_).astype(float)
        if self.kind == "zero-tsk":
            columns = ridge_regression(design, Y, self.alpha)
        elif self.kind == "lr-zero-tsk":
            penalty = self.alpha * np.eye(len(centres)) + self.gamma * roughness(X, Y, design)
            columns = [_squared_hinge(design, own, penalty) for own in Y.T]
        elif self.kind == "l2-tsk":
            columns = [_learned_tube(design, 2 * own - 1, self.tau) for own in Y.T]
        else:
            machine = SVC(C=self.C, kernel="linear", max_iter=100_000)
            columns = [machine.fit(design, own).coef_[0] + machine.intercept_ for own in Y.T]
        self.consequents_ = np.transpose(columns)
        return self

    def design(self, X):
        strengths = strengths_of(X, *self.rules_)
        if self.kind != "l2-tsk":
            return strengths
        inputs = np.column_stack([np.ones(len(X)), X])
        return (strengths[:, :, None] * inputs[:, None]).reshape(len(X), -1)

    def outputs(self, X):
        return self.design(X) @ self.consequents_

    def predict(self, X):
        return self.classes_[self.outputs(X).argmax(axis=1)]


def _squared_hinge(design, own, penalty):
    """Newton's method on the cases that fall short, with halved steps."""
    signs = 2 * own - 1

    def objective(weights):
        shortfall = np.maximum(signs * (own - design @ weights), 0)
        return shortfall @ shortfall + weights @ penalty @ weights

    weights = np.linalg.solve(design.T @ design + penalty, own @ design)
    for _ in range(100):
        short = signs * (own - design @ weights) > 0
        rows = design[short]
        step = np.linalg.solve(rows.T @ rows + penalty, own[short] @ rows) - weights
        if np.abs(step).max() < 1e-9:
            break
        while objective(weights + step) > objective(weights):
            step /= 2
        weights = weights + step
    return weights


def tube_objective(unknowns, design, targets, tau):
    """The primal of L2-TSK-FS and its gradient. The last unknown is ε."""
    weights, epsilon, share = unknowns[:-1], unknowns[-1], 1 / (tau * len(targets))
    residuals = targets - design @ weights
    above, below = np.maximum(residuals - epsilon, 0), np.maximum(-residuals - epsilon, 0)
    value = weights @ weights / 2 + 2 * epsilon / tau + share * (above @ above + below @ below)
    slopes = weights - 2 * share * (above - below) @ design
    return value, np.append(slopes, 2 / tau - 2 * share * (above + below).sum())


def _learned_tube(design, targets, tau):
    start = np.zeros(design.shape[1] + 1)
    return minimize(tube_objective, start, (design, targets, tau), "L-BFGS-B", jac=True).x[:-1]
