"""The score of CP-NBC: the log odds against a label, under naive Bayes.

Columns of 0 and 1 are categorical, with add-one smoothing. The others are Gaussian.
"""

from typing import Any, NamedTuple

import numpy as np

from foldcube.methods.compiled import kernel
from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.tally import Tally, tally_each
from foldcube.methods.neighbours import dense

VARIANCE_FLOOR = 1e-9


class Features(NamedTuple):
    binary: np.ndarray
    continuous: np.ndarray

    @classmethod
    def of(cls, X: Any, is_binary: np.ndarray) -> Features:
        X = dense(X)
        kinds = (is_binary, ~is_binary)
        binary, continuous = (X if kind.all() else X.compress(kind, axis=1) for kind in kinds)
        return cls(binary.clip(0, 1), continuous)


class Counts(NamedTuple):
    """What naive Bayes keeps of each class. ``scatter`` sums squared distances from the mean."""

    size: np.ndarray  # (n_classes, 1)
    ones: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray
    floor: float

    @classmethod
    def of(cls, features: Features, members: np.ndarray) -> Counts:
        """``members`` (n_rows, n_classes) is boolean, and a row may be in several classes."""
        weights = members.T.astype(np.float64)
        size, ones = weights.sum(axis=1, keepdims=True), weights @ features.binary
        centre = features.continuous.mean(axis=0)
        centred = features.continuous - centre
        sums = weights @ centred
        squares = weights @ np.square(centred, out=centred)
        offset, total = sums / np.maximum(size, 1), max(size.sum(), 1)
        share = ones.sum(axis=0) / total
        variances = [share * (1 - share), squares.sum(0) / total - (sums.sum(0) / total) ** 2]
        floor = VARIANCE_FLOOR * (float(np.concatenate(variances).max()) or 1)
        return cls(size, ones, centre + offset, squares - sums * offset, floor)

    def joined_by(self, binary: np.ndarray, continuous: np.ndarray) -> Counts:
        """Every class with one more member."""
        size, step = self.size + 1, continuous - self.mean
        scatter = self.scatter + step**2 * self.size / size
        return Counts(size, self.ones + binary, self.mean + step / size, scatter, self.floor)

    def log_joint(self, features: Features) -> np.ndarray:
        """(n_cases, n_classes), up to a constant; -∞ for a class without members."""
        chance = (self.ones + 1) / (self.size + 2)
        variance = np.maximum(self.scatter / np.maximum(self.size, 1), self.floor)
        size, log_absent = self.size[:, 0], np.log1p(-chance)
        base = np.log(size + 1) + log_absent.sum(axis=1) - np.log(variance).sum(axis=1) / 2
        base[size == 0] = -np.inf
        terms = (*features, np.log(chance) - log_absent, self.mean, 0.5 / variance)
        log_joint = np.empty((len(features.binary), len(base)))
        _log_joint(*map(dense, terms), base, log_joint)
        return log_joint


@kernel(fastmath={"reassoc"}, _nrt=False)
def _log_joint(
    binary: np.ndarray,
    continuous: np.ndarray,
    log_odds: np.ndarray,
    mean: np.ndarray,
    steepness: np.ndarray,
    base: np.ndarray,
    result: np.ndarray,
) -> None:
    """base + Σ x · log_odds - Σ steepness · (x - mean)², row by row, so no batch can change it."""
    for i in range(len(binary)):
        for c in range(len(mean)):
            total = 0.0
            for j in range(binary.shape[1]):
                total += binary[i, j] * log_odds[c, j]
            for j in range(continuous.shape[1]):
                step = continuous[i, j] - mean[c, j]
                total -= steepness[c, j] * step * step
            result[i, c] = base[c] + total


def _odds_against(own: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Their difference. Posteriors would round to 0 or 1, and make false ties."""
    possible = own > -np.inf
    return np.where(possible, rivals - np.where(possible, own, 0), np.inf)


def _log_sum_of_others(log_joint: np.ndarray) -> np.ndarray:
    """For each column, log Σ exp over all other columns."""
    before, after = np.full((2, *log_joint.T.shape), -np.inf)
    before[1:], after[:-1] = log_joint.T[:-1], log_joint.T[1:]
    for c in range(2, len(before)):
        np.logaddexp(before[c], before[c - 1], out=before[c])
        np.logaddexp(after[-c - 1], after[-c], out=after[-c - 1])
    np.logaddexp(before[1:-1], after[1:-1], out=before[1:-1])
    before[0] = after[0]
    return before.T


def _binary_columns(X: np.ndarray) -> np.ndarray:
    is_binary = (X[0] == 0) | (X[0] == 1)
    suspects = X if is_binary.all() else X[:, is_binary]
    is_binary[is_binary] = ((suspects == 0) | (suspects == 1)).all(axis=0)
    return is_binary


class BayesScorer(NamedTuple):
    """One model over the classes, or a two-class model for each label."""

    is_binary: np.ndarray
    counts: Counts
    multilabel: bool

    @classmethod
    def fit(cls, cohort: Cohort) -> BayesScorer:
        X, Y = dense(cohort.X), cohort.Y
        is_binary, members = _binary_columns(X), np.hstack([Y, ~Y]) if cohort.multilabel else Y
        return cls(is_binary, Counts.of(Features.of(X, is_binary), members), cohort.multilabel)

    def strangeness(self, X: Any) -> np.ndarray:
        log_joint = self.counts.log_joint(Features.of(X, self.is_binary))
        if self.multilabel:
            return _odds_against(*np.hsplit(log_joint, 2))[None]
        return _odds_against(log_joint, _log_sum_of_others(log_joint))[None]


class PaperBayes(NamedTuple):
    """One model over the copies. The candidate joins its label's counts, and all are rescored."""

    is_binary: np.ndarray
    features: Features
    counts: Counts
    copy_row: np.ndarray
    alike: np.ndarray  # (n_copies, n_labels): the copy's label.
    own: np.ndarray  # (n_copies, 1): the log joint of that label.
    rivals: np.ndarray  # Log Σ exp of the log joints but for that label and the column's.
    by_label: bool

    @classmethod
    def fit(cls, cohort: Cohort, plan: Plan) -> PaperBayes:
        X, (row, label) = dense(cohort.X), np.nonzero(cohort.Y)
        is_binary, alike = _binary_columns(X), label[:, None] == np.arange(cohort.Y.shape[1])
        features = Features.of(X, is_binary)
        counts = Counts.of(features, cohort.Y)
        log_joint = counts.log_joint(features)[row]
        own, rivals = log_joint[alike], _log_sum_of_others(np.where(alike, -np.inf, log_joint))
        return cls(is_binary, features, counts, row, alike, own[:, None], rivals, plan.by_label)

    def tally(self, X: Any) -> Tally:
        new = Features.of(X, self.is_binary)
        rivals = _log_sum_of_others(self.counts.log_joint(new))
        return Tally.joined(map(self._tally_one, *new, rivals, strict=True))

    def _tally_one(self, binary: np.ndarray, continuous: np.ndarray, rivals: np.ndarray) -> Tally:
        joined = self.counts.joined_by(binary, continuous)
        own = joined.log_joint(Features(binary[None], continuous[None]))
        strangeness = _odds_against(np.where(self.counts.size.T > 0, own, -np.inf), rivals)
        changed = joined.log_joint(self.features)[self.copy_row]
        scores = np.where(self.alike, self.rivals - changed, np.nan)
        if not self.by_label:
            # log(e^a + e^b) is within log 2 of the larger, which settles most comparisons.
            rough = np.maximum(self.rivals, changed) - self.own
            close = np.nonzero((rough > strangeness - 0.75) & (rough < strangeness + 0.05))
            rough[close] = np.logaddexp(self.rivals[close], changed[close]) - self.own[close[0], 0]
            scores = np.where(self.alike, scores, rough)
        return tally_each(np.ascontiguousarray(scores.T)[None, None], strangeness[None])


class PaperBayesLeftOut(NamedTuple):
    """Exact leave-one-out. Counting the others afresh costs no more than rescoring them."""

    cohort: Cohort
    plan: Plan

    def tally(self, rows: np.ndarray) -> Tally:
        return Tally.joined(map(self._tally_one, rows))

    def _tally_one(self, row: int) -> Tally:
        others = self.cohort.take(self.cohort.patient != self.cohort.patient[row])
        return PaperBayes.fit(others, self.plan).tally(self.cohort.X[row : row + 1])
