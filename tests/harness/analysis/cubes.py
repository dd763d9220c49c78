"""Designs and predictions made by hand, with no run behind them."""

import numpy as np

from foldcube.harness.analysis import Pair
from foldcube.harness.analysis.design import Design
from foldcube.harness.analysis.predictions import Predictions
from foldcube.harness.analysis.scoring import Scores
from foldcube.methods import splits
from foldcube.methods.metrics import METRICS


def design_of(kind, patients=60, rows=1, repeats=1, folds=5):
    group = np.repeat(np.arange(patients), rows)
    y = group % 2
    test_fold = {
        "holdout": lambda seed: splits.holdout(y, group, 0.3, seed) - 1,
        "kfold": lambda seed: splits.kfold(y, group, folds, seed),
        "loo": lambda seed: group,
        "given": lambda seed: 0 * group,
    }[kind]
    test_folds = np.array([test_fold(seed) for seed in range(repeats)])
    return Design(kind, np.eye(2, dtype=bool)[y], group, test_folds)


def scores_of(design, metric="accuracy", skill=1.0, seed=0, kind="probability"):
    """A patient's rows all get one score, in every repeat."""
    noise = np.random.default_rng(seed).normal(size=design.group.max() + 1)[design.group]
    positive = 1 / (1 + np.exp(-noise - skill * (design.truth[:, 1] - 0.5)))
    score = np.tile(np.column_stack([1 - positive, positive]), (design.repeats, 1, 1, 1))
    return Scores(design, Predictions(score, score > 0.5, kind, [{}], [""]), METRICS[metric])


def pair_of(design, metric="accuracy"):
    return Pair(scores_of(design, metric, 2.0, seed=1), scores_of(design, metric, 0.7, seed=2))
