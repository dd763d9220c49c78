"""The cohort and its splits: all that the statistics need to know besides predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Part(NamedTuple):
    """Test cases that are scored together: one fold, or a whole repeat."""

    repeat: int
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Design:
    """``truth`` is (cases, labels), ``group`` (cases,) and ``test_fold`` (repeats, cases).

    ``kind`` is the study's ``validation.outer.kind``. A fold of -1 is not tested.
    """

    kind: str
    truth: np.ndarray
    group: np.ndarray
    test_fold: np.ndarray
    multilabel: bool = False
    pool_folds: bool = False
    _resamples: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def repeats(self) -> int:
        return len(self.test_fold)

    @cached_property
    def tested(self) -> np.ndarray:
        """Which cases any repeat tests."""
        return self.test_fold.max(0) >= 0

    @cached_property
    def patient(self) -> np.ndarray:
        """Numbers the tested patients from 0, for each case. Other cases have -1."""
        numbers = np.full(len(self.group), -1)
        numbers[self.tested] = np.unique(self.group[self.tested], return_inverse=True)[1]
        return numbers

    @cached_property
    def patients(self) -> int:
        return int(self.patient.max()) + 1

    @property
    def one_row_a_patient(self) -> bool:
        return self.patients == self.tested.sum()

    @cached_property
    def leaves_one_out(self) -> bool:
        """Also true of k-fold with as many folds as patients."""
        each_alone = self.kind == "kfold" and self.test_fold.max() + 1 >= np.unique(self.group).size
        return self.kind == "loo" or bool(each_alone)

    @property
    def single_holdout(self) -> bool:
        return self.kind in ("holdout", "given") and self.repeats == 1

    @cached_property
    def parts(self) -> list[Part]:
        """A metric is computed on each part and averaged. One patient is too few to score."""
        pooled = self.pool_folds or self.leaves_one_out
        folds = np.minimum(self.test_fold, 0) if pooled else self.test_fold
        return [
            Part(repeat, np.flatnonzero(row == fold))
            for repeat, row in enumerate(folds)
            for fold in np.unique(row[row >= 0])
        ]

    @property
    def test_to_train(self) -> float:
        """The mean size of a test part over that of its training part."""
        size = np.mean([part.rows.size for part in self.parts])
        return float(size / (len(self.truth) - size))

    def within(self, members: np.ndarray, pool_folds: bool) -> Design:
        """The same design, scoring only the cases of one subgroup."""
        return replace(self, test_fold=np.where(members, self.test_fold, -1), pool_folds=pool_folds)

    def sum_by_patient(self, values: np.ndarray) -> np.ndarray:
        """(..., cases) to (..., tested patients)."""
        order = np.argsort(self.patient, kind="stable")[(~self.tested).sum() :]
        if self.one_row_a_patient:
            return values[..., order]
        starts = np.searchsorted(self.patient[order], np.arange(self.patients))
        return np.add.reduceat(values[..., order], starts, axis=-1)

    def bootstrap_weights(self, rows: np.ndarray, resamples: int) -> Iterator[np.ndarray]:
        """How often each resample of the patients holds each row, in blocks of (resamples, rows).

        Every method, metric and part sees the same resamples, so differences are paired.
        """
        if resamples not in self._resamples:
            self._resamples[resamples] = _draw_patients(self.patients, resamples)
        block = max(1, 500_000 // rows.size)
        for start in range(0, resamples, block):
            counts = self._resamples[resamples][:, start : start + block]
            yield counts[self.patient[rows]].astype(float).T


def _draw_patients(patients: int, resamples: int) -> np.ndarray:
    """(patients, resamples): how often each is drawn. A block of draws fits the CPU's cache."""
    generator, block = np.random.default_rng(0), max(1, 30_000 // patients)
    counts = np.empty((resamples, patients), np.uint8)
    for start in range(0, resamples, block):
        part = counts[start : start + block]
        drawn = generator.integers(patients, size=part.shape)
        drawn += patients * np.arange(len(part))[:, None]
        part[:] = np.bincount(drawn.ravel(), minlength=part.size).reshape(part.shape)
    return np.ascontiguousarray(counts.T)
