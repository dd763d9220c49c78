"""The upstream task: a split's rows and learned steps, for its outer and inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from foldcube.harness.engine.encoding import Table
from foldcube.harness.engine.jobs import Failure
from foldcube.harness.engine.recipe import Branch, Cohort, unpack
from foldcube.harness.engine.seeds import derive_seed
from foldcube.harness.engine.splits import draw
from foldcube.harness.engine.steps import FittedSteps, fit_steps
from foldcube.harness.engine.watchdog import cpu_clock, time_limit
from foldcube.methods.splits import nested_subset


class Fold(NamedTuple):
    """``calibration`` marks the rows of ``train`` that the steps have not seen."""

    train: np.ndarray
    test: np.ndarray
    calibration: np.ndarray | None
    steps: FittedSteps

    @property
    def learning(self) -> np.ndarray:
        return rows_to_learn_from(self.train, self.calibration)


@dataclass(frozen=True)
class PreparedSplit:
    """Inner folds that cannot be drawn fail only the methods that tune."""

    outer: Fold
    inner: list[Fold] | Failure
    seconds: float


def rows_to_learn_from(train: np.ndarray, calibration: np.ndarray | None) -> np.ndarray:
    return train if calibration is None else train[~calibration]


def prepare_split(cohort: Cohort, branch: Branch, table: Table, split: int) -> PreparedSplit:
    start = cpu_clock()
    y, groups = cohort.dataset.y, cohort.dataset.groups
    labels, seed = cohort.splits.labels(split), cohort.random_state(split)

    def fold(train: np.ndarray, test: np.ndarray) -> Fold:
        calibration = None
        if branch.calibrated:
            recipe, point = branch.calibrated
            calibration = recipe.unfitted(seed, point).calibration_rows(y[train], groups[train])
        rows = rows_to_learn_from(train, calibration)
        return Fold(train, test, calibration, fit_steps(branch.steps, table, rows, y, groups, seed))

    train, test = cohort.splits.rows(split)
    if branch.train_fraction < 1:
        subset_seed = derive_seed(cohort.seed, "subset", *labels)
        train = train[nested_subset(y[train], groups[train], branch.train_fraction, subset_seed)]
    outer, inner = fold(train, test), []
    if branch.tunes:
        rows = outer.learning
        try:
            splits = draw(cohort.inner, y[rows], groups[rows], "inner", *labels, seed=cohort.seed)
            parts = map(splits.rows, range(len(splits)))
            inner = [fold(rows[inner_train], rows[inner_test]) for inner_train, inner_test in parts]
        except ValueError as error:
            return PreparedSplit(outer, Failure(f"validation.inner: {error}"), cpu_clock() - start)
    return PreparedSplit(outer, inner, cpu_clock() - start)


def prepare_splits(cohort: Cohort, packed_branch: bytes, splits: Sequence[int]) -> dict[int, Any]:
    """A PreparedSplit or a Failure for each split."""
    branch = unpack(packed_branch)
    table = cohort.table(branch)
    prepared: dict[int, Any] = {}
    for split in splits:
        try:
            with time_limit(cohort.time_limit):
                prepared[split] = prepare_split(cohort, branch, table, split)
        except Exception as error:
            prepared[split] = Failure.of(error)
    return prepared
