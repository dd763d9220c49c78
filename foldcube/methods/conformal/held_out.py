"""Calibration on patients that the score has not learned from: split, cross and out-of-bag."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from foldcube.methods.conformal.cohort import Cohort, Plan
from foldcube.methods.conformal.tally import (
    Tallied,
    Tally,
    patient_scores,
    tally_in_turn,
    tally_sorted,
)


class Scorer(Protocol):
    def strangeness(self, X: Any) -> np.ndarray:
        """How strange each label looks for each case, of shape (n_ks, n_cases, n_labels)."""


FitScorer = Callable[[Cohort, Plan], Scorer]


class HeldOut(NamedTuple):
    """Scorers, each with the sorted scores of patients that it has not seen."""

    parts: Sequence[tuple[Scorer, np.ndarray]]

    @classmethod
    def fit(
        cls, fit_scorer: FitScorer, cohort: Cohort, plan: Plan, masks: Sequence[np.ndarray]
    ) -> HeldOut:
        """For each mask, fit outside it and calibrate within it."""
        parts = []
        for mask in masks:
            scorer, held = fit_scorer(cohort.take(~mask), plan), cohort.take(mask)
            scores = patient_scores(scorer.strangeness(held.X), held.Y, held.patient, plan.by_label)
            parts.append((scorer, np.sort(scores, axis=1)))
        return cls(parts)

    def tally(self, X: Any) -> Tally:
        tallies = [tally_sorted(scores, scorer.strangeness(X)) for scorer, scores in self.parts]
        if len(tallies) == 1:
            return tallies[0]
        greater, at_least, total = np.sum([tally[:3] for tally in tallies], axis=0)
        return Tally(greater, at_least, total, np.max([tally[3] for tally in tallies], axis=0))


def shuffled_places(patient: np.ndarray, seed: int) -> np.ndarray:
    """The place of each row's patient in a shuffle.

    Labels play no part: a stratified calibration set is not exchangeable with a new patient.
    """
    return np.random.default_rng(seed).permutation(patient.max() + 1)[patient]


def calibration_count(n_patients: int, share: float) -> int:
    return min(max(math.ceil(round(share * n_patients, 9)), 1), n_patients - 1)


def split_left_out(fit_scorer: FitScorer, cohort: Cohort, plan: Plan, share: float) -> Tallied:
    """Leave-one-out in split mode, equal in distribution to refitting.

    Blocks of N + 1 shuffled patients cover the cohort. One fit outside a block serves all its
    patients, each calibrated by the other N.
    """
    n_patients, place = cohort.n_patients, shuffled_places(cohort.patient, plan.seed)
    size = calibration_count(n_patients - 1, share) + 1
    tallies, rows = [], []
    for start in range(0, n_patients, size):
        # The last block wraps around, and serves only the patients that are still to do.
        inside = (place - start) % n_patients < size
        served = place[inside] >= start
        scorer = fit_scorer(cohort.take(~inside), plan)
        tallies.append(_among_the_others(scorer, cohort.take(inside), plan).take(served))
        rows.append(np.flatnonzero(inside)[served])
    return Tallied(Tally.joined(tallies).take(np.argsort(np.concatenate(rows))))


def _among_the_others(scorer: Scorer, block: Cohort, plan: Plan) -> Tally:
    strangeness = scorer.strangeness(block.X)
    scores = patient_scores(strangeness, block.Y, block.patient, plan.by_label)
    everyone = tally_sorted(np.sort(scores, axis=1), strangeness)
    own = tally_in_turn([scores[:, block.patient]], strangeness)
    greater, at_least, total = np.subtract(everyone[:3], own[:3])
    return Tally(greater, at_least, total, strangeness)
