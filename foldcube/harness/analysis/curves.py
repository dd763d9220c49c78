"""ROC, calibration and decision curves, confusion counts and training scores of one method."""

from typing import NamedTuple

import numpy as np

from foldcube.harness.analysis.design import Design
from foldcube.harness.analysis.headline import Entry
from foldcube.harness.analysis.predictions import Predictions
from foldcube.harness.analysis.significance import defined_mean
from foldcube.methods.metrics import Metric, label_auc

FALSE_POSITIVE_RATES = np.linspace(0, 1, 101)
FEWEST_IN_A_BIN = 5


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray


def roc(design: Design, predictions: Predictions) -> Curve | None:
    """Sensitivity at each false positive rate, averaged over folds, points and classes.

    Of two classes only the second counts. There is none if no fold holds two classes.
    """
    curves = []
    for repeat, rows in design.parts:
        for label in range(design.truth.shape[1] == 2, design.truth.shape[1]):
            positive = design.truth[rows, label]
            if 0 < positive.sum() < rows.size:
                scores = predictions.score[repeat][:, rows, label]
                curves += [_sensitivities(positive, score) for score in scores]
    if not curves:
        return None
    return Curve(np.r_[0, FALSE_POSITIVE_RATES], np.r_[0, np.mean(curves, axis=0)])


def _sensitivities(positive: np.ndarray, score: np.ndarray) -> np.ndarray:
    order = np.argsort(-score)
    cuts = np.r_[score[order][1:] != score[order][:-1], True]
    hits, alarms = (np.r_[0, np.cumsum(side[order])[cuts]] for side in (positive, ~positive))
    return np.interp(FALSE_POSITIVE_RATES + 1e-9, alarms / alarms[-1], hits / hits[-1])


def pooled(design: Design, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The truth and (repeats, points, cases, labels) values of every test, as (tests, labels)."""
    repeat, case = np.nonzero(design.test_fold >= 0)
    truth = np.repeat(design.truth[case], values.shape[1], axis=0)
    return truth, values[repeat, :, case].reshape(truth.shape)


def calibration(design: Design, predictions: Predictions) -> Curve:
    """Mean probability and observed frequency in ten bins; thin bins are left out.

    It is of the second of two classes, of the likeliest of more, and of every label of many.
    """
    truth, score = pooled(design, predictions.score)
    tests_a_case = len(truth) / design.tested.sum()
    if not design.multilabel:
        label = np.ones(len(score), int) if truth.shape[1] == 2 else score.argmax(1)
        truth, score = (values[np.arange(len(score)), label] for values in (truth, score))
    bins = np.searchsorted(np.arange(1, 10) / 10, score.ravel())
    sizes, x, y = (np.bincount(bins, w, 10) for w in (None, score.ravel(), truth.ravel()))
    kept = sizes >= FEWEST_IN_A_BIN * tests_a_case
    return Curve(x[kept] / sizes[kept], y[kept] / sizes[kept])


def net_benefit(positive: np.ndarray, probability: np.ndarray) -> Curve:
    """Vickers and Elkin's TP/n - FP/n t/(1 - t), for treating at a probability of t or more."""
    thresholds = np.arange(1, 100) / 100
    hits, alarms = (
        side.sum() - np.searchsorted(np.sort(probability[side]), thresholds)
        for side in (positive, ~positive)
    )
    return Curve(thresholds, (hits - alarms * thresholds / (1 - thresholds)) / positive.size)


def confusion(design: Design, predictions: Predictions) -> np.ndarray:
    """(true class, predicted class): the mean number of cases in one repeat."""
    truth, predicted = pooled(design, predictions.predicted)
    return truth.T.astype(float) @ predicted / (design.repeats * len(predictions.points))


def label_aucs(design: Design, predictions: Predictions) -> np.ndarray:
    """Each label's AUC, averaged over the parts that have a case with it and one without."""
    areas = [
        label_auc(design.truth[rows], predictions.score[repeat][:, rows]).mean(0)
        for repeat, rows in design.parts
    ]
    return defined_mean(np.array(areas), axis=0)


def training_score(entry: Entry, metric: Metric) -> float:
    """The metric on the cases that each model was fitted on; NaN if they are not stored."""
    stored = "train_score" in entry.method.node and entry.finished
    if not stored or not entry.method.offers(metric) or metric.needs == "region":
        return np.nan
    truth, values = entry.method.results.design.truth, []
    for scores, labels in zip(
        entry.read("train_score"), entry.read("train_predicted"), strict=True
    ):
        rows = ~np.isnan(scores).any((0, 2))
        values.append(metric(truth[rows], scores[:, rows], labels[:, rows] == 1).mean())
    return float(defined_mean(np.array(values)))
