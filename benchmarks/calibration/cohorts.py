"""Simulated cohorts, validated in each way, as the objects that ``foldcube compare`` tests."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.learners import LEARNERS
from foldcube.harness.analysis.design import Design
from foldcube.harness.analysis.predictions import Predictions
from foldcube.methods import splits

FEATURES = 5
PATIENT_SHARE = 0.5  # of the variance within a class
NEW_PATIENTS = 1_000  # who give a fitted model's true score
BATCH = 100
# name: (kind, repeats, folds)
DESIGNS = {
    "one hold-out": ("holdout", 1, 1),
    "10 hold-outs": ("holdout", 10, 1),
    "30 hold-outs": ("holdout", 30, 1),
    "5-fold": ("kfold", 1, 5),
    "10 x 5-fold": ("kfold", 10, 5),
    "5 x 2-fold": ("kfold", 5, 2),
    "leave-one-out": ("loo", 1, 0),
}


class Scenario(NamedTuple):
    """One learner on two sets of features. In each set, the means of two Gaussian classes lie one
    of the ``separations`` apart, in standard deviations."""

    learner: str
    patients: int
    rows: int
    separations: tuple[float, float]


class Trial(NamedTuple):
    """Cohorts that share their labels and splits. Each is one point of the predictions."""

    design: Design
    first: Predictions
    second: Predictions


class Batch(NamedTuple):
    """``unseen`` is the first model of the single hold-out, tested on new patients."""

    trials: dict[str, Trial]
    unseen: tuple[Design, Predictions]


def simulate(
    scenario: Scenario, cohorts: int, seed: int, store: Path | None = None
) -> Iterator[Batch]:
    """Predictions are kept in ``store``, so that a changed test needs no new fit."""
    group = np.repeat(np.arange(scenario.patients), scenario.rows)
    for start in range(0, cohorts, BATCH):
        size = min(BATCH, cohorts - start)
        key = zlib.crc32(repr((scenario, DESIGNS, seed, start, size)).encode())
        generator = np.random.default_rng(key)
        designs = {name: _design(group, *shape, generator) for name, shape in DESIGNS.items()}
        file = store and store / f"{key:08x}.npz"
        if file and file.exists():
            scores = dict(np.load(file))
        else:
            scores = _fit(scenario, size, designs, generator)
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
                np.savez(file, **scores)
        ends = np.cumsum([design.repeats for design in designs.values()])[:-1]
        sides = (map(_predictions, np.split(scores[side], ends)) for side in ("first", "second"))
        trials = dict(zip(designs, map(Trial, designs.values(), *sides, strict=True), strict=True))
        new = np.arange(NEW_PATIENTS)
        everyone = Design("given", _truth(new), new, np.zeros((1, NEW_PATIENTS), int))
        yield Batch(trials, (everyone, _predictions(scores["unseen"])))


def _fit(
    scenario: Scenario, cohorts: int, designs: dict[str, Design], generator: np.random.Generator
) -> dict[str, np.ndarray]:
    learner, holdout = LEARNERS[scenario.learner], designs["one hold-out"]
    group, new = holdout.group, np.arange(NEW_PATIENTS)
    test_fold = np.concatenate([design.test_fold for design in designs.values()])
    first, second = (_features(group, cohorts, gap, generator) for gap in scenario.separations)
    trained = holdout.test_fold[0] < 0
    unseen = learner(
        np.hstack([first[:, trained], _features(new, cohorts, scenario.separations[0], generator)]),
        np.r_[group[trained], new] % 2,
        np.r_[holdout.test_fold[0, trained], 0 * new][None],
    )
    return {
        "first": learner(first, group % 2, test_fold),
        "second": learner(second, group % 2, test_fold),
        "unseen": unseen[..., -NEW_PATIENTS:],
    }


def _features(
    group: np.ndarray, cohorts: int, separation: float, generator: np.random.Generator
) -> np.ndarray:
    patient = generator.normal(size=(cohorts, group.max() + 1, FEATURES))
    row = generator.normal(size=(cohorts, len(group), FEATURES))
    noise = PATIENT_SHARE**0.5 * patient[:, group] + (1 - PATIENT_SHARE) ** 0.5 * row
    return np.ascontiguousarray(noise + (group % 2)[:, None] * separation / FEATURES**0.5)


def _design(
    group: np.ndarray, kind: str, repeats: int, folds: int, generator: np.random.Generator
) -> Design:
    seeds, y = generator.integers(2**31, size=repeats).tolist(), group % 2
    if kind == "holdout":
        test_fold = [splits.holdout(y, group, 0.3, seed) - 1 for seed in seeds]
    elif kind == "kfold":
        test_fold = [splits.kfold(y, group, folds, seed) for seed in seeds]
    else:
        test_fold = [group]
    return Design(kind, _truth(group), group, np.array(test_fold, np.int64))


def _truth(group: np.ndarray) -> np.ndarray:
    return np.eye(2, dtype=bool)[group % 2]


def _predictions(probability: np.ndarray) -> Predictions:
    score, cohorts = np.stack([1 - probability, probability], -1), probability.shape[1]
    return Predictions(score, score > 0.5, "probability", [{}] * cohorts, [""] * cohorts)
